"""`describe` of real tables, wherever they lie."""

import datetime
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from fastml.stats import describe
from tests.sources import SOURCES

TABLE = pa.table(
    {
        "age": [30, None, 40, 20] * 50,
        "ward": ["A", None, None, "B"] * 50,
        "day": [datetime.date(2026, 3, 1)] * 199 + [None],
        "ill": [True, False, False, False] * 50,
        "w": [1.0, 2.0, 0.0, 3.0] * 50,
    }
)
WAYS = SOURCES | {"Dask": lambda table, _: dd.from_pandas(table.to_pandas(), npartitions=3)}


@pytest.mark.parametrize("way", WAYS)
def test_numbers_are_described_and_the_rest_counted(way, tmp_path, either_path):
    moments = pickle.loads(pickle.dumps(describe(WAYS[way](TABLE, tmp_path))))
    assert moments.names == TABLE.column_names
    assert_array_equal([moments.count, moments.missing], [[150, 100, 199, 200, 200], [50, 100, 1, 0, 0]])
    assert_allclose([moments.mean, moments.max], [[30, nan, nan, 0.25, 1.5], [40, nan, nan, 1, 3]])
    assert_allclose(moments.var(), [200 / 3, nan, nan, 3 / 16, 1.25])
    assert repr(moments).splitlines()[2].split() == ["ward", "100", "100"]
    assert moments.to_dict()["min"] == [20, None, None, 0, 0]


@pytest.mark.parametrize("way", WAYS)
def test_weights_by_name(way, tmp_path):
    moments = describe(WAYS[way](TABLE, tmp_path), "W")
    assert_allclose([moments.count[:2], moments.mean[:2]], [[200, 200], [22.5, nan]])


def test_weights_as_an_array(tmp_path, tiny_chunks):
    assert describe(TABLE, TABLE["w"]).mean[0] == pytest.approx(22.5)
    with pytest.raises(TypeError, match="must be a column's name"):
        describe(SOURCES["CSV"](TABLE, tmp_path), np.ones(200))


def test_lists_and_text_that_comes_late():
    assert_array_equal(describe(pa.table({"a": [[1], None], "b": [1, 2]})).count, [1, 2])
    moments = describe([pd.DataFrame({"a": [1.0, None]}), pd.DataFrame({"a": ["x"]})])
    assert_array_equal([moments.count, moments.missing, moments.mean], [[2], [1], [nan]])


def test_a_dirty_cell_is_pointed_out(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\n1,0.5\n2,#REF!\n3,n/a\n4,2\n")
    with pytest.warns(UserWarning, match="column 'x' looks like numbers.*'#REF!'"):
        assert_allclose(describe(tmp_path).mean, [2.5, nan])


def test_infinity_is_traced_to_its_row(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\na,0.5\nb,1\nc,inf\nd,2\n")
    with pytest.raises(ValueError, match=r"a\.csv, row 3: .*'x' contains infinity"):
        describe(tmp_path)


def test_a_header_alone(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\n")
    assert describe(tmp_path).to_dict()["count"] == [0, 0]
