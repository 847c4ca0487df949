from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from fastml._inputs.columns import read_column
from fastml._inputs.labels import factorize_column

BIG = 2**60 + 1
TEXT = ["b", None, "a", "b"]


def as_list(data):
    """The column's values as Python objects, with None for each gap."""
    column = read_column(data, "y")
    gaps = column.missing()
    values = column.decoded().values.tolist()
    return values if gaps is None else [None if gap else value for value, gap in zip(values, gaps)]


@pytest.mark.parametrize(
    "data",
    [
        [BIG, None, 3],
        [BIG, np.nan, 3],
        [BIG, pd.NA, 3.0],
        np.ma.masked_array([BIG, 0, 3], [0, 1, 0]),
        *(pd.Series([BIG, None, 3], dtype=kind) for kind in ("Int64", object, "int64[pyarrow]")),
        pd.Categorical.from_codes([1, -1, 0], [3, BIG]),
        *(pl.Series([BIG, None, 3], dtype=kind) for kind in (pl.Int64, pl.Int128)),
        pl.DataFrame({"y": [BIG, None, 3]}),
        pa.array([0, BIG, None, 3])[1:],
        pa.array([BIG, None, 3]).dictionary_encode(),
        pc.run_end_encode(pa.array([BIG, None, 3])),
        pa.chunked_array([pc.run_end_encode(pa.array([0, BIG, None, 3]))[1:]]),
        pa.array([BIG, None, 3], pa.decimal128(38)),
        pl.Series([BIG, None, 3]).cast(pl.Decimal(38, 0)),
        pa.table({"y": pa.chunked_array([[BIG], [None, 3]])}),
    ],
)
def test_a_big_integer_beside_a_gap_stays_exact(data):
    assert as_list(data) == [BIG, None, 3]


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        ["b", np.nan, "a", "b"],
        np.array(TEXT, np.dtypes.StringDType(na_object=None)),
        np.ma.masked_array(["b", "x", "a", "b"], [0, 1, 0, 0]),
        *(pd.Series(TEXT, dtype=kind) for kind in (object, "str", "string[python]", "category")),
        pd.Index(TEXT),
        *(pl.Series(TEXT, dtype=kind) for kind in (pl.String, pl.Categorical, pl.Enum(["z", "a", "b"]))),
        *(pa.array(TEXT, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
        pa.array(TEXT).dictionary_encode(null_encoding="encode"),
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (TEXT[:2], TEXT[2:])]),
        pa.chunked_array(
            [pa.array(part).dictionary_encode(null_encoding="encode") for part in (TEXT[:2], TEXT[2:])]
        ),
        pc.run_end_encode(pa.array(TEXT)),
        pa.DictionaryArray.from_arrays([0, None, 1, 2], ["b", "a", "b"]),
    ],
)
def test_text_with_a_gap(either_path, data):
    assert as_list(data) == TEXT


@pytest.mark.parametrize("wrap", [list, pd.array, pl.Series, pa.array])
@pytest.mark.parametrize("values", [[True, None, False], [0.5, None, -2.0], [None, None], []])
def test_other_types_with_gaps(wrap, values):
    assert as_list(wrap(values)) == values


@pytest.mark.parametrize(
    "values", [[2**64 - 1, 1], [2**64 - 1, -1], [2**70, 1], [BIG, 0.5], [1, "1"], [Decimal("0.5"), 1]]
)
def test_no_value_of_a_list_is_rounded_or_turned_into_text(values):
    assert as_list(values) == values


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, lambda values: values[:, None]])
def test_plain_numbers_are_not_copied(wrap):
    data = wrap(np.arange(5.0))
    assert np.shares_memory(read_column(data, "y").values, read_column(data, "y").values)


def test_a_declared_order_is_kept():
    order = ["low", "high"]
    for data in (pd.Categorical(["high"], order, ordered=True), pl.Series(["high"], dtype=pl.Enum(order))):
        column = read_column(data, "y")
        assert (column.ordered, column.categories.tolist()) == (True, order)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (3, "y must be a list"),
        ("abc", "y must be a list"),
        ({1, 2}, "y must be a list"),
        ([[1, 2], [3, 4]], r"one column, got shape \(2, 2\)"),
        (pd.DataFrame({"a": [1], "b": [2]}), "one column"),
        ([[1], [2, 3]], "y is not a rectangular array"),
        ([1j], "Complex data"),
    ],
)
def test_what_is_no_column_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read_column(data, "y")


def test_large_decimals_and_durations_are_not_rounded():
    assert read_column([Decimal(2**60), Decimal(2**60 + 1)], "x").values.tolist() == [2**60, 2**60 + 1]
    halves = [Decimal(2**60), Decimal(2**60) + Decimal("0.5")]
    assert read_column(halves, "x").decoded().values.tolist() == halves
    durations = np.array([np.timedelta64(1, "us"), np.timedelta64(2, "ns")], object)
    assert list(read_column(durations, "x").decoded().values) == list(durations)


def test_a_polars_name_is_never_a_pattern():
    assert read_column(pl.Series("^a$", [1.0, None]), "x").missing().tolist() == [False, True]
    assert read_column(pl.Series("^a$", ["b", None]), "x").missing().tolist() == [False, True]


@pytest.mark.parametrize("value", [1.5, BIG, "a"])
def test_rows_of_a_masked_array_keep_their_mask(value):
    assert as_list(list(np.ma.array([[value], [value]], mask=[[0], [1]]))) == [value, None]


def test_dictionaries_may_outgrow_their_index_type():
    words = [[f"{prefix}{i}" for i in range(100)] for prefix in "ab"]
    chunks = [pa.DictionaryArray.from_arrays(np.arange(100, dtype=np.int8), part) for part in words]
    assert as_list(pa.chunked_array(chunks)) == words[0] + words[1]


@pytest.mark.parametrize("wrap", [pl.Series, pa.array, pd.array])
@pytest.mark.parametrize("rare", ["a", "rare", None])
def test_long_text_with_a_rare_value(wrap, rare):
    text = ["a", "b"] * 40_000
    text[70_001] = rare
    assert as_list(wrap(text)) == text


@pytest.mark.parametrize(
    "wrap", [pd.Series, pd.Categorical, pl.from_pandas, pa.array, lambda t: pa.array(t).dictionary_encode()]
)
def test_the_two_sides_of_a_clock_change_stay_distinct(wrap):
    times = pd.to_datetime(["2020-10-25 01:30", "2020-10-25 00:30"], utc=True).tz_convert("Europe/Oslo")
    assert factorize_column(read_column(wrap(pd.Series(times.as_unit("us"))), "t"))[1].tolist() == [1, 0]


def test_times_of_day_are_not_cut_to_microseconds():
    assert len(set(as_list(pl.Series([1000, 2000]).cast(pl.Time)))) == 2
    with pytest.raises(ValueError, match="nanoseconds"):
        read_column(pl.Series([1, 2]).cast(pl.Time), "t")
