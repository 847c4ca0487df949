import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastml.dask as fd
from fastml import stats
from fastml._primitives.selection.quantiles import METHODS, WEIGHTED_METHODS
from fastml.dask import _selection
from fastml.impute import SimpleImputer
from fastml.preprocessing import KBinsDiscretizer
from tests.dask.spread import array, frame

N = 3000
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "normal": RNG.normal(size=N),
        "offset": 1e12 + RNG.random(N),
        "half zero": RNG.standard_cauchy(N) * (RNG.random(N) < 0.5),
        "extreme": RNG.choice([-1, 1], N) * 10 ** RNG.uniform(-300, 150, N),
        "sorted, with gaps": np.where(np.arange(N) < N // 2, np.nan, np.arange(N)),
        "nullable": pd.array(np.where(RNG.random(N) < 0.2, None, RNG.integers(0, 5, N)), "Int64"),
        "constant": 3.3,
        "empty": np.nan,
    }
)
LEVELS = [0, 0.001, 0.25, 1 / 3, 0.5, 0.9, 1]


@pytest.mark.parametrize("weights", [None, RNG.random(N)])
def test_describe(weights):
    ours = fd.describe(frame(TABLE), None if weights is None else array(weights))
    expected = stats.describe(TABLE, weights)
    assert ours.names == list(TABLE)
    for name in ("count", "missing", "mean", "min", "max"):
        assert_allclose(getattr(ours, name), getattr(expected, name), rtol=1e-12)
    assert_allclose(ours.var(), expected.var(), rtol=1e-10)


def test_describe_a_vector_and_no_rows():
    assert fd.describe(frame(TABLE)["constant"]).mean == [3.3]
    assert_array_equal(fd.describe(frame(TABLE[:0], (0, 0))).count, [0] * TABLE.shape[1])


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_are_exact(method):
    ours = fd.quantiles(array(TABLE.to_numpy(float, na_value=np.nan)), LEVELS, method=method)
    assert_array_equal(ours, stats.quantiles(TABLE, LEVELS, method=method))


@pytest.mark.parametrize("method", WEIGHTED_METHODS)
@pytest.mark.parametrize("weights", [RNG.integers(0, 4, N), np.full(N, 0.1), RNG.random(N)])
def test_weighted_quantiles(method, weights):
    ours = fd.quantiles(frame(TABLE), LEVELS, method=method, sample_weight=array(weights))
    assert_array_equal(ours, stats.quantiles(TABLE, LEVELS, method=method, sample_weight=weights))


def test_quantiles_over_many_coarse_passes(monkeypatch):
    monkeypatch.setattr(_selection, "_BUCKETS_PER_PASS", 1)
    assert_array_equal(fd.quantiles(frame(TABLE), LEVELS), stats.quantiles(TABLE, LEVELS))


def test_quantiles_take_a_few_passes():
    reads, values = [], RNG.lognormal(size=400_000).astype(np.float32)
    counted = array(values).map_blocks(lambda block: reads.append(len(block)) or block, meta=values[:0])
    assert fd.quantiles(counted, 0.5) == np.median(values.astype(float))
    assert sum(reads) <= 3 * len(values)


@pytest.mark.parametrize(("start", "dtype"), [(0, np.int32), (2**60, np.int64), (2**63, np.uint64)])
def test_picked_integers_stay_exact(start, dtype):
    values = RNG.integers(start, start + 1000, (N, 2), dtype)
    ours = fd.quantiles(array(values), LEVELS, method="lower")
    assert ours.dtype == dtype
    assert_array_equal(ours, np.quantile(values, LEVELS, axis=0, method="lower"))


def test_bad_input_is_refused():
    X = frame(TABLE)
    for job in (fd.describe, lambda X: fd.quantiles(X, 0.5)):
        with pytest.raises(ValueError, match="'normal' contains infinity"):
            job(X.assign(normal=np.inf))
        with pytest.raises(ValueError, match="'name' must hold numbers"):
            job(X.assign(name="text"))
    with pytest.raises(ValueError, match="from 0 to 1"):
        fd.quantiles(X, 50)
    with pytest.raises(ValueError, match="With sample_weight"):
        fd.quantiles(X, 0.5, sample_weight=X.constant)
    with pytest.raises(ValueError, match="zero on every row"):
        fd.quantiles(X, 0.5, method="inverted_cdf", sample_weight=X.constant * 0)


@pytest.mark.parametrize(
    "job",
    [
        lambda rows: fd.quantiles(rows, 0.3),
        lambda rows: fd.fit(KBinsDiscretizer(3), rows),
        lambda rows: fd.fit(SimpleImputer(strategy="median"), rows),
    ],
)
def test_several_passes_run_a_shuffle_once(job):
    table, reads = pd.DataFrame(np.random.default_rng(0).random((3000, 2)), columns=["a", "b"]), []

    def read(part):
        reads.append(part)
        return table.iloc[part::3]

    job(dd.from_map(read, range(3), meta=table[:0]).shuffle("a"))
    assert sorted(reads) == [0, 1, 2]
