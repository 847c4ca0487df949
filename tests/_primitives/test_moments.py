from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import njit
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import fastml
from benchmarks.tables import KINDS, WAYS
from fastml._inputs.tables import Source
from fastml._primitives.moments.moments import ColumnMoments, class_moments, column_moments
from fastml._primitives.moments.moments_kernels import N_FIELDS, add_value, merge_state

LAYOUTS = ["row-major", "column-major", "Polars", "CSR", "CSC"]


def exact(column, weights):
    """Weight, missing, mean, variance, min and max, in rational arithmetic."""
    missing = weights[np.isnan(column)].sum()
    pairs = [(Fraction(x), Fraction(w)) for x, w in zip(column.tolist(), weights.tolist()) if x == x and w]
    if not pairs:
        return [0, missing, nan, nan, nan, nan]
    total = sum(w for _, w in pairs)
    mean = sum(w * x for x, w in pairs) / total
    variance = sum(w * (x - mean) ** 2 for x, w in pairs) / total
    return [float(figure) for figure in (total, missing, mean, variance, min(pairs)[0], max(pairs)[0])]


def assert_exact(moments, X, weights=None, way="row-major"):
    # The weight of the zeros that are not stored is a difference of sums.
    tolerance = 1e-11 if weights is not None and way in ("CSR", "CSC") else 1e-13
    weights = np.ones(len(X)) if weights is None else weights
    weight, missing, mean, variance, lowest, highest = np.array([exact(c, weights) for c in X.T]).T
    assert_allclose([moments.count, moments.missing], [weight, missing], rtol=tolerance)
    assert_array_equal([moments.min, moments.max], [lowest, highest])
    assert_allclose(moments.variance(), variance, rtol=tolerance)
    size = np.sqrt(variance) + np.abs(mean) + 1e-300
    assert_allclose(moments.mean / size, mean / size, rtol=0, atol=tolerance / 50)


@st.composite
def tables(draw):
    shape = draw(st.integers(1, 70)), draw(st.integers(1, 4))
    X = draw(arrays(float, shape, elements=st.sampled_from([0, 0, nan, 1, -3.3, 0.1, 250])))
    weights = draw(st.none() | arrays(float, len(X), elements=st.sampled_from([0, 0.1, 1, 7])))
    return X + draw(st.sampled_from([0, 0, 1e12])), weights


@pytest.mark.parametrize("way", LAYOUTS)
@given(data=tables())
def test_columns_match_exact_arithmetic(way, data, either_path):
    X, weights = data
    assert_exact(column_moments(Source(WAYS[way](X)).numbers(), weights), X, weights, way)


@pytest.mark.parametrize("way", LAYOUTS)
@given(data=tables(), seed=st.integers(0, 9))
def test_classes_match_exact_arithmetic(way, data, seed, either_path):
    X, weights = data
    codes = np.random.default_rng(seed).integers(-(seed % 2), 3, len(X)).astype(np.int8)
    moments = class_moments(Source(WAYS[way](X)).numbers(), codes, 4, weights)
    for code, states in enumerate(moments.states):
        rows = codes == code
        assert_exact(ColumnMoments(states, True), X[rows], None if weights is None else weights[rows], way)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(70_001, 1), (9_001, 7), (601, 300)])
def test_many_blocks_match_extended_precision(kind, shape):
    rng = np.random.default_rng(0)
    X, weights = KINDS[kind](rng, shape) + 1e6, rng.random(shape[0])
    X[1:][rng.random(X[1:].shape) < 0.1] = nan
    wide = np.ma.masked_invalid(np.asfortranarray(X, np.longdouble))
    for given_weights in (None, weights):
        mean = np.ma.average(wide, 0, given_weights)
        variance = np.ma.average((wide - mean) ** 2, 0, given_weights)
        for way in LAYOUTS[:2]:
            moments = column_moments(Source(WAYS[way](X)).dense(), given_weights)
            assert_allclose(moments.mean, mean.astype(float), rtol=1e-14)
            assert_allclose(moments.variance(), variance.astype(float), rtol=1e-13)
            assert_array_equal([moments.min, moments.max], [np.nanmin(X, 0), np.nanmax(X, 0)])


def test_any_thread_count_gives_the_same_bits(tiny_chunks):
    table = Source(np.random.default_rng(0).lognormal(size=(900, 3))).dense()
    with fastml.threads(1):
        alone = column_moments(table)
    assert_array_equal(column_moments(table).states, alone.states)


def test_scalar_kernels_work_in_compiled_code():
    @njit
    def summarize(values):
        halves = np.zeros((2, N_FIELDS))
        for i, value in enumerate(values):
            add_value(halves[i % 2], value)
        merge_state(halves[0], halves[1])
        return halves[:1]

    values = np.r_[nan, np.random.default_rng(0).normal(1e14, 1, 300)]
    assert_exact(ColumnMoments(summarize(values)), values[:, None])
