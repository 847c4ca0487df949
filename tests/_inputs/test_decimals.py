import random
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from fastml._inputs.columns import read_column
from fastml._inputs.vectors import read_numbers
from fastml.preprocessing import LabelEncoder, OneHotEncoder, OrdinalEncoder, StandardScaler

CLOSE = [Decimal("1.000000000000000002"), Decimal("1.000000000000000001")]
TENTH = Decimal("0.1")
LIBRARIES = {
    "objects": lambda values, scale: pd.Series(values, dtype=object),
    "Polars": lambda values, scale: pl.Series(values, dtype=pl.Decimal(38, scale)),
    "Arrow": lambda values, scale: pa.array([0, *values], pa.decimal128(38, scale))[1:],
    "chunks": lambda values, scale: pa.chunked_array([values[:1], values[1:]], pa.decimal256(38, scale)),
}


@pytest.fixture(params=LIBRARIES)
def column_of(request):
    return lambda values, scale=18: LIBRARIES[request.param](values, scale)


@pytest.mark.parametrize(("digits", "scale"), [(6, 6), (15, 0), (18, 18), (24, 18), (31, 22), (35, 30)])
def test_decimals_become_the_nearest_floats(column_of, digits, scale):
    draw = random.Random(0).randrange
    values = [Decimal(f"{draw(-(10**digits), 10**digits)}e-{scale}") for _ in range(2000)]
    found = read_column(column_of([None, Decimal(0), *values], scale), "x").values
    assert_array_equal(found, [float("nan"), 0, *map(float, values)])


@pytest.mark.parametrize("offset", [0, -1000])
def test_decimals_that_floats_would_merge_are_ranked_or_refused(column_of, offset):
    column = column_of([value + offset for value in [*CLOSE, TENTH, CLOSE[0]]])
    assert read_numbers(column, "x", ranks_ok=True).tolist() == [2, 1, 0, 2]
    with pytest.raises(ValueError, match="64-bit"):
        read_numbers(column, "x")


def test_a_decimal_matches_only_itself_whatever_its_neighbours(column_of):
    encoder = LabelEncoder().fit(column_of([*CLOSE, TENTH]))
    assert [encoder.transform(column_of([value]))[0] for value in [*CLOSE, TENTH]] == [2, 1, 0]
    for seen in CLOSE[1], Decimal(1):
        with pytest.raises(ValueError, match="not seen"):
            LabelEncoder().fit(column_of([seen])).transform(column_of(CLOSE[:1]))


@pytest.mark.parametrize("prices", [[Decimal("5.10"), Decimal("19.99")], [TENTH, *CLOSE[::-1]]])
def test_listed_decimals_match_themselves(prices):
    X = pd.DataFrame({"price": prices})
    assert OrdinalEncoder(categories=[prices]).fit_transform(X[:2]).ravel().tolist() == [0, 1]
    dropping = OneHotEncoder(drop=prices[:1], sparse_output=False).fit(X[:2])
    assert dropping.transform(X[:2]).ravel().tolist() == [0, 1]


@pytest.mark.parametrize("values", [CLOSE, [2**100, 2**100 + 1]])
def test_a_range_that_floats_would_blur_is_not_scaled(values):
    with pytest.raises(ValueError, match="too close together"):
        StandardScaler().fit(pd.DataFrame({"x": values}))
