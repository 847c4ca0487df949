import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

from benchmarks.tables import WAYS
from fastml._inputs.tables import Source

X = np.arange(60.0).reshape(20, 3)
X[4, 1] = nan
DENSE = {
    **{name: way for name, way in WAYS.items() if name not in ("CSR", "CSC")},
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: np.where(np.isnan(X), None, X),
    "pd.NA": lambda X: np.where(np.isnan(X), pd.NA, X),
    "masked": lambda X: np.ma.array(np.where(np.isnan(X), 7, X), mask=np.isnan(X)),
}


def copied(table):
    def copy(values, out, tile):
        assert values.flags.c_contiguous and out.flags.c_contiguous and not values.flags.writeable
        out[:] = values

    return table.map(copy, table.empty())


@pytest.mark.parametrize("way", DENSE)
def test_every_way_in_gives_the_same_numbers(way, either_path):
    table = Source(DENSE[way](X)).dense()
    assert table.dtype == (np.float32 if way == "float32" else np.float64)
    assert_array_equal(copied(table), X)
    assert_array_equal(table.by_row(slice(3, 9)), X[3:9])
    assert_array_equal(table.by_column(slice(3, 9), slice(1, 3)), X[3:9, 1:].T)
    assert_array_equal(table.column(1), X[:, 1])


@pytest.mark.parametrize("way", [*DENSE, "CSR", "CSC"])
def test_infinity_and_gaps_are_found_by_column_and_row(way, either_path):
    bad = X.copy()
    bad[17, 2] = -np.inf
    bring = {**WAYS, **DENSE}[way]
    with pytest.raises(ValueError, match=r"Column ('c2'|2) contains infinity at row 17"):
        Source(bring(bad)).numbers().check_finite()
    with pytest.raises(ValueError, match=r"Column ('c1'|1) contains NaN .* at row 4"):
        Source(bring(X)).numbers().check_finite(nan_ok=False)


def test_large_frames_are_read_in_place():
    values = np.zeros((5000, 3))
    assert np.shares_memory(Source(pd.DataFrame(values, copy=False)).dense().matrix, values)
    for frame in (WAYS["mixed pandas"](values), WAYS["Polars"](values)):
        assert np.shares_memory(Source(frame).dense().column(2), frame["c2"].to_numpy())


@pytest.mark.parametrize("frame", [lambda data: pd.DataFrame(data).convert_dtypes(), pl.DataFrame, pa.table])
def test_nullable_integers_and_booleans(frame, either_path):
    source = Source(frame({"n": [1, None, 3], "flag": [None, True, False]}))
    assert source.names == ["n", "flag"]
    assert_array_equal(copied(source.dense()), [[1, nan], [nan, 1], [3, 0]])


def test_small_integers_with_a_gap_are_float64(either_path):
    assert Source(pl.DataFrame({"n": [1, None]}, {"n": pl.Int8})).dense().dtype == np.float64


def test_short_separate_columns_share_a_tile():
    table = Source(WAYS["Arrow"](X)).dense()
    assert table.matrix is None and len(table.tiles()) == 1


def test_matrix_never_rounds():
    big = [2**60 + 1, None]
    assert Source(pl.DataFrame({"id": big})).matrix() is None
    assert Source(pd.DataFrame({"id": pd.array(big, "Int64")})).matrix() is None
    assert Source(pd.DataFrame({"id": big[:1], "x": 0.5})).matrix() is None
    assert Source(pl.DataFrame({"id": big[:1]})).matrix().item() == big[0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_is_named(frame):
    with pytest.raises(ValueError, match="Column 'city' must hold numbers, but row 1 is 'Oslo'"):
        Source(frame({"n": [1, 2], "city": [None, "Oslo"]})).dense()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (None, "got NoneType"),
        (pl.LazyFrame({"a": [1]}), "got LazyFrame"),
        ([[1, 2], [3]], "not a rectangular"),
        (np.empty((0, 2)), "0 sample"),
        ([[1, "2"]], "Column 1 must hold numbers"),
        (np.array([["2020-01-01"]], "M8[D]"), "row 0 is 2020-01-01"),
        (sparse.csr_array(([1.0], [5], [0, 1]), shape=(1, 2)), "damaged"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(ValueError, match=message):
        Source(data).numbers()


def test_duplicate_sparse_entries_are_summed_in_a_copy():
    matrix = sparse.csr_array(([1.0, 2.0], [1, 1], [0, 2]), shape=(1, 2))
    assert Source(matrix).numbers().matrix.data.tolist() == [3]
    assert matrix.nnz == 2


def test_a_sparse_frame_too_large_to_densify_is_refused():
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.csc_array((2 * 10**9, 200), dtype=int))
    with pytest.raises(ValueError, match="over the limit"):
        Source(frame)
