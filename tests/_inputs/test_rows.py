import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastml._inputs.rows import common_rows, take_rows

pytestmark = pytest.mark.usefixtures("either_path")

TABLE = np.arange(240).reshape(40, 6) % 7
PICKED = np.random.default_rng(0).integers(40, size=55)


@pytest.fixture(params=[PICKED, PICKED.astype(np.uint32), PICKED[:3], PICKED[:0]], ids=len)
def rows(request):
    return request.param


@pytest.mark.parametrize(
    "array",
    [
        TABLE,
        np.asfortranarray(TABLE),
        TABLE[::-1, ::2],
        TABLE[:, 1],
        TABLE[:, :0],
        TABLE.reshape(40, 2, 3),
        TABLE.astype(">f4"),
        TABLE.astype("U3"),
        TABLE.astype("T"),
        TABLE.astype(object),
        TABLE.astype("M8[s]"),
        np.ma.masked_equal(TABLE, 3),
    ],
)
def test_arrays(array, rows):
    taken = take_rows(array, rows)
    assert (type(taken), taken.dtype, taken.shape) == (type(array), array.dtype, array[rows].shape)
    assert taken.tolist() == array[rows].tolist()
    assert not np.shares_memory(taken, array)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, sparse.csc_array, sparse.coo_matrix])
@pytest.mark.parametrize("dtype", [bool, np.float32, np.complex128])
def test_sparse_matrices_keep_their_format(kind, dtype, rows):
    dense = (TABLE * (TABLE[:, :1] > 2)).astype(dtype)
    taken = take_rows(kind(dense), rows)
    assert (type(taken), taken.dtype) == (kind, dtype)
    assert taken.tocsr().indices.dtype == np.int32
    assert_array_equal(taken.toarray(), dense[rows])


def test_pandas_keeps_dtypes_labels_and_attributes(rows):
    mixed = pd.DataFrame(
        {
            "id": 2**53 + np.arange(40),
            "gaps": pd.array([1, None] * 20, "Int64"),
            "text": ["a", None] * 20,
            "objects": pd.Series(["a", "b"] * 20, dtype=object),
            "level": pd.Categorical(["x", "y"] * 20, ["y", "x", "z"]),
            "when": pd.date_range("2020", periods=40, tz="UTC"),
            "wait": pd.to_timedelta([None] * 40),
        }
    ).set_axis([f"r{row % 30}" for row in range(40)])
    mixed.attrs["source"] = "survey"
    for frame in (mixed, mixed[["id", "text", "id"]], mixed[["objects"]], pd.DataFrame(TABLE)):
        pd.testing.assert_frame_equal(taken := take_rows(frame, rows), frame.take(rows))
        assert taken.attrs == frame.attrs
    for _, column in mixed.items():
        pd.testing.assert_series_equal(take_rows(column, rows), column.take(rows))
    pd.testing.assert_index_equal(take_rows(mixed.index, rows), mixed.index[rows])


def test_polars_and_arrow(rows):
    values = [2**60 + row if row % 3 else None for row in range(40)]
    expected = [values[row] for row in rows]
    assert take_rows(pl.DataFrame({"a": values}), rows)["a"].to_list() == expected
    assert take_rows(pl.Series(values), rows).to_list() == expected
    assert take_rows(pa.table({"a": values}), rows)["a"].to_pylist() == expected
    assert take_rows(pa.array(values), rows).to_pylist() == expected


@pytest.mark.parametrize("data", [TABLE.tolist(), tuple("ab" * 20), range(40), [[0] * n for n in range(40)]])
def test_sequences_become_lists(data, rows):
    assert take_rows(data, rows) == [data[row] for row in rows]


def test_lengths_must_agree():
    assert common_rows(X=sparse.eye(3), y=[1, 2, 3], groups=None) == 3
    with pytest.raises(ValueError, match="X has 3, y has 2"):
        common_rows(X=sparse.eye(3), y=[1, 2])


@pytest.mark.parametrize("data", [None, 3, np.array(3), {1, 2}, iter([1])])
def test_what_has_no_rows_is_refused(data):
    with pytest.raises(TypeError, match="X must be a list"):
        common_rows(X=data)
