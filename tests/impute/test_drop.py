import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

from fastml.impute import drop_missing
from tests.impute.data import correlated, punched

X = np.array([[1, 2], [nan, 3], [4, 0]])
TEXT_AND_FLOATS = {"text": ["u", "v", "w"], "number": [1.0, nan, 3.0]}


@pytest.mark.parametrize(
    "data",
    [
        X,
        X[:, 0],
        X.astype(np.float16),
        X[:, :, None],
        X.tolist(),
        ["u", None, "w"],
        ["u", nan, "w"],
        np.array([1, pd.NA, "w"], object),
        np.array(["2020", "NaT", "2021"], "M8[Y]"),
        np.array(["u", None, "w"], np.dtypes.StringDType(na_object=None)),
        np.rec.fromarrays(X.T),
        np.ma.masked_equal([1, 2, 3], 2),
        sparse.csr_array(X),
        sparse.coo_matrix(X),
        pd.DataFrame(X, columns=["a", 1]),
        pd.DataFrame(TEXT_AND_FLOATS),
        pd.Series([1, None, 3], dtype="Int8"),
        pd.Series([1, None, 3], dtype="Float64"),
        pd.Series([1, None, 3], dtype="double[pyarrow]"),
        pd.Series(["u", None, "w"], dtype="category"),
        pl.DataFrame(TEXT_AND_FLOATS),
        pl.DataFrame({"n": [1, None, 3]}),
        pl.Series([1, None, 3.0], dtype=pl.Float32),
        pa.table(TEXT_AND_FLOATS),
        pa.array(["u", None, "w"]),
    ],
)
def test_every_spelling_of_a_gap(data):
    kept, rows = drop_missing(data, np.arange(3))
    assert type(kept) is type(data) and rows.tolist() == [0, 2]


@pytest.mark.parametrize("order", "CF")
def test_a_gap_in_any_argument_drops_the_row_from_all(order, either_path):
    table, y = np.array(punched(correlated(200, 3)), order=order), punched(np.arange(200), seed=2)
    complete = ~np.isnan(table).any(axis=1) & ~np.isnan(y)
    kept, labels, nothing = drop_missing(table, y, None)
    assert_array_equal(kept, table[complete])
    assert_array_equal(labels, y[complete])
    assert nothing is None


def test_rows_come_back_unconverted_with_their_index():
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None, 5], "Int64"), "c": list("uvw")}, index=[7, 3, 1])
    pd.testing.assert_frame_equal(drop_missing(frame), frame.loc[[7, 1]])


def test_no_rows_left_or_given():
    nothing = drop_missing(np.full((2, 3), nan))
    assert nothing.shape == drop_missing(nothing).shape == (0, 3)


def test_unequal_lengths_are_named():
    with pytest.raises(ValueError, match="X has 3, argument 2 has 2"):
        drop_missing(X, [0, 1])


def test_strings_that_polars_hands_to_arrow():
    pytest.importorskip("pyarrow", "18", reason="older versions cannot cast string views")
    table = pa.table(pl.DataFrame({"text": ["u", None, "w"], "number": [1, 2, 3]}))
    kept, column = drop_missing(table, table["text"])
    assert kept.schema == table.schema
    assert kept.to_pydict() == {"text": ["u", "w"], "number": [1, 3]}
    assert column.equals(kept["text"])


def test_nan_in_an_arrow_dictionary_inside_pandas():
    column = pd.arrays.ArrowExtensionArray(pa.array([1.0, nan, None]).dictionary_encode())
    assert drop_missing(pd.DataFrame({"a": column}), [0, 1, 2])[1] == [0]


def test_nan_among_polars_objects_and_in_masked_rows():
    objects = pl.Series("o", ["a", nan, None, (1, 2)], pl.Object)
    assert drop_missing(objects, range(4))[1] == [0, 3]
    assert drop_missing(pl.DataFrame([objects, pl.Series("x", [np.inf, 1, 2, -nan])]), range(4))[1] == [0]
    assert drop_missing(list(np.ma.array([[1], [2], [3]], mask=[[0], [1], [0]])), range(3))[1] == [0, 2]


def test_cells_that_hold_arrays_are_not_missing():
    frame = pd.DataFrame({"embedding": [np.array([1, 2]), None, np.array([3, 4])]})
    assert drop_missing(frame).index.tolist() == [0, 2]
    cells = frame["embedding"].to_numpy()
    for data in (cells, cells[:, None], pl.DataFrame([pl.Series("embedding", list(cells), pl.Object)])):
        assert drop_missing(data, np.arange(3))[1].tolist() == [0, 2]


def test_arrow_half_floats():
    assert drop_missing(pa.table({"half": np.array([1, nan], np.float16)})).num_rows == 1
