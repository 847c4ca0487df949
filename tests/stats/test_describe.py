import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.tables import WAYS
from fastml.stats import Moments, describe
from tests.estimator_checks import assert_plain_pickle

GLUCOSE = [30, 22, 40, 22, 45, 21, 26, 46]
X = np.random.default_rng(0).integers(0, 9, (40, 3)).astype(float)


@pytest.mark.parametrize("vector", [list, np.array, pd.Series, pl.Series, pa.array])
def test_patients(vector):
    moments = describe(vector(GLUCOSE))
    assert_array_equal([moments.count, moments.mean, moments.min, moments.max], [[8], [31.5], [21], [46]])
    assert_allclose([moments.var(), moments.var(ddof=1), moments.std() ** 2], [[98.5], [788 / 7], [98.5]])
    assert moments.count.dtype == moments.missing.dtype == np.int64


@pytest.mark.parametrize("way", WAYS)
def test_batches_of_any_kind(way):
    batches = [WAYS[way](part) for part in (X[:1], X[1:1], X[1:30], X[30:])]
    for moments in (describe(batches), describe(iter(batches))):
        assert_allclose([moments.mean, moments.var()], [X.mean(0), X.var(0)], rtol=1e-14)


@pytest.mark.parametrize("first", [1e12, 1e18])
def test_row_by_row_at_an_offset(first):
    noise = np.r_[first - 1e12, np.random.default_rng(0).integers(0, 9, 500) / 8]
    moments = describe(np.split((noise + 1e12)[:, None], len(noise)))
    assert_allclose([moments.mean[0], moments.var()[0]], [noise.mean() + 1e12, noise.var()], rtol=1e-14)


def test_weights_are_repeats():
    weights, gappy = np.arange(40) % 3, np.where(X == 4, nan, X)
    weighted = describe(np.split(gappy, 2), np.split(weights, 2))
    repeated = describe(gappy.repeat(weights, axis=0))
    for figure in ("count", "missing", "mean", "min", "max"):
        assert_allclose(getattr(weighted, figure), getattr(repeated, figure))
    assert_allclose(weighted.var(ddof=1), repeated.var(ddof=1))


def test_merging_shares_nothing():
    other = describe(X[:10])
    merged = Moments().merge(other).merge(Moments()).update(X[10:])
    assert_allclose(assert_plain_pickle(merged).var(), X.var(0))
    assert_array_equal(other.count, 10)
    assert_array_equal(other.merge(other).count, 20)


def test_too_few_values_give_nan():
    moments = describe([[nan, 1]])
    assert_array_equal([moments.mean, moments.max, moments.var(ddof=1)], [[nan, 1], [nan, 1], [nan, nan]])
    assert Moments().update([]).update(pd.DataFrame()).mean.shape == (0,)


@pytest.mark.parametrize(
    ("batch", "weights", "message"),
    [
        (pd.DataFrame({"a": [1], "b": [inf]}), None, "'b' contains infinity"),
        (pd.DataFrame({"a": [1], "b": [inf]}), [0], "'b' contains infinity"),
        (pd.DataFrame({"a": ["x"], "b": [1]}), None, "'a' must hold numbers"),
        (pd.DataFrame({"b": [1], "a": [1]}), None, "Column 0 is 'b', but was 'a'"),
        ([[1, 2, 3]], None, "3 columns"),
        ([[1, 2]], [-1], "negative"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, weights, message):
    moments = describe(pd.DataFrame({"a": [1], "b": [2]}))
    before = pickle.dumps(moments)
    with pytest.raises(ValueError, match=message):
        moments.update(batch, weights)
    assert pickle.dumps(moments) == before


def test_a_wide_table_prints_its_first_columns():
    assert repr(describe(np.ones((2, 1060)))).endswith("and 1,000 more columns")


def test_no_heavy_import():
    script = "import sys, fastml; fastml.stats.describe([[1.0]]); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
