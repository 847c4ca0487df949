import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import feature_selection as reference
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.tables import WAYS
from fastml.feature_selection import (
    CorrelationThreshold,
    FrequencyThreshold,
    SelectKBest,
    VarianceThreshold,
    f_classif,
)
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense

SELECTORS = [VarianceThreshold(), FrequencyThreshold(), CorrelationThreshold()]
TABLES = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=25),
    elements=st.sampled_from([0, 0, 1, 1, nan, -3.25]),
)
ANY_WAY = st.sampled_from(list(WAYS.values()))


def feature_of(name):
    return name.partition("_")[0]


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_estimator_checks(selector):
    check_transformer(selector)
    assert_plain_pickle(clone(selector).fit([[1, 2], [2, 4], [4, 8]]))


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
@pytest.mark.parametrize("way", ["row-major", "Polars", "CSR", "CSC"])
def test_infinity_is_named(selector, way):
    with pytest.raises(ValueError, match=r"1'? contains infinity at row 2"):
        clone(selector).fit(WAYS[way](np.array([[1, 0], [0, 1], [1, inf]])))


@given(X=TABLES, way=ANY_WAY, threshold=st.sampled_from([0, 0.2137]), ddof=st.integers(0, 1))
def test_variance(X, way, threshold, ddof, either_path):
    variances = pd.DataFrame(X).var(ddof=ddof).to_numpy()
    keep = variances > threshold
    assume(keep.any())
    selector = VarianceThreshold(threshold, ddof=ddof)
    kept = selector.fit_transform(way(X))
    assert_allclose(selector.variances_, variances)
    assert_array_equal(dense(kept), X[:, keep])
    assert_array_equal(dense(selector.inverse_transform(kept)), np.where(keep, X, 0))


def test_constants_go_exactly_and_variances_are_variances():
    selector = VarianceThreshold().fit(np.c_[np.full(6, 0.1), [0, 100] * 3, [0, 1e-200] * 3])
    assert_array_equal(selector.get_support(indices=True), [1, 2])
    assert_array_equal(selector.variances_, [0, 2500, 0])
    with pytest.raises(ValueError, match="No column of X has a variance above"):
        selector.fit([[1], [1]])


def test_big_integers_that_differ_are_not_constant():
    ids = np.array([[2**60, 2**60], [2**60 + 1, 2**60]])
    top = np.iinfo(np.uint64).max - (ids % 2).astype(np.uint64)
    mixed = {"id": ids[:, 0], "x": [0.5, 0.5]}
    for X in (ids, -ids, top, ids.astype(object), pd.DataFrame(mixed), pl.DataFrame(mixed)):
        assert_array_equal(VarianceThreshold().fit(X).variances_, [0.25, 0])


@pytest.mark.parametrize(("library", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_values_come_through_unchanged(library, frame):
    X = frame({"id": [2**53 + 1, 5], "same": [1, 1], "x": [0.5, 1.5], "flag": [True, False]})
    assert VarianceThreshold().fit_transform(X).tolist() == [[2**53 + 1, 0.5, True], [5, 1.5, False]]
    assert VarianceThreshold().set_output(transform=library).fit_transform(X).equals(X[["id", "x", "flag"]])


@pytest.mark.parametrize("dtype", [bool, np.int8, ">i4", np.float16, np.longdouble, object])
@pytest.mark.parametrize("order", ["C", "F"])
def test_dtype_is_kept(dtype, order, either_path):
    X = np.array([[0, 1, 1, 0], [1, 1, 0, 1]] * 3, dtype, order=order)
    assert_array_equal(VarianceThreshold().fit_transform(X), X[:, [0, 2, 3]], strict=True)


@given(X=TABLES, way=ANY_WAY)
def test_frequency(X, way, either_path):
    counts, present = (np.nan_to_num(X) != 0).sum(0), (X == X).sum(0)
    keep = (counts >= 2) & ((4 * counts <= 3 * present) | (X < 0).any(0))
    assume(keep.any() and len(X) > 2)
    selector = FrequencyThreshold(2, 0.75).fit(way(X))
    assert_array_equal(selector.counts_, counts)
    assert_array_equal(selector.get_support(), keep)


def test_frequency_bounds_are_inclusive():
    X = np.arange(100)[:, None] < [6, 7, 57, 58]
    for bounds in [(7, 57), (0.07, 0.57)]:
        assert_array_equal(FrequencyThreshold(*bounds).fit(X).get_support(indices=True), [1, 2])
    with pytest.raises(ValueError, match="Nothing lies between"):
        FrequencyThreshold(60, 0.5).fit(X)


def naive_duplicates(X, groups, threshold):
    present = (X == X).astype(int)
    shared = present.T @ present
    near = pd.DataFrame(X).corr().abs().to_numpy() >= threshold
    near &= (shared >= 3) & (2 * shared >= present.sum(0)[:, None])
    kept, found = [], {}
    for group in dict.fromkeys(groups):
        members = [j for j, label in enumerate(groups) if label == group]
        originals = [next((k for k in kept if near[j, k]), None) for j in members]
        if None in originals:
            kept += members
        else:
            found |= {f"x{j}": f"x{k}" for j, k in zip(members, originals)}
    return found


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    way=st.sampled_from(["row-major", "column-major", "CSR", "CSC"]),
    missing=st.sampled_from([0, 0.1, 0.5]),
    grouped=st.booleans(),
)
def test_correlation(seed, way, missing, grouped, either_path):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 6))[:, rng.integers(0, 6, 40)] * rng.choice([-1, 1], 40)
    X += rng.normal(size=X.shape) * rng.random(40) / 2
    X[np.abs(X) < 0.3] = 0
    X = (X * 256).round() / 256
    X[rng.random(X.shape) < missing] = nan
    groups = rng.integers(0, 30, 40).tolist() if grouped else None
    selector = CorrelationThreshold(0.9, feature_groups=groups).fit(WAYS[way](X + rng.choice([0, 1e12], 40)))
    assert selector.duplicate_of_ == naive_duplicates(X, groups or range(40), 0.9)


def test_exact_copies_reach_a_threshold_of_one_and_constants_stay():
    x = np.random.default_rng(0).normal(size=999)
    X = np.c_[np.full(999, 0.1), x, np.full(999, 0.7), 3 - 1e-9 * x * 1e9, x * 1e-50, x + np.sin(x) / 99]
    assert CorrelationThreshold(1).fit(X).duplicate_of_ == {"x3": "x1", "x4": "x1"}


@pytest.mark.parametrize(
    "selector", [VarianceThreshold(0.1), FrequencyThreshold(0.1, 0.9), CorrelationThreshold(0.8)], ids=repr
)
def test_groups_stay_together_after_an_encoder_in_a_search(selector):
    X = pd.DataFrame({"size": ["s", "l"] * 19 + ["s", "xl"], "site": ["a"] * 39 + ["b"]})
    pipeline = make_pipeline(
        OneHotEncoder(sparse_output=False, handle_unknown="ignore"),
        clone(selector).set_params(feature_groups=feature_of),
        LogisticRegression(),
    ).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"logisticregression__tol": [1e-3]}, cv=2, error_score="raise")
    names = search.fit(X, [0, 1] * 20).best_estimator_[:-1].get_feature_names_out()
    assert names.tolist() == ["size_l", "size_s", "size_xl"]


def test_groups_that_cannot_apply():
    with pytest.raises(ValueError, match="has 1 entries, but X has 3"):
        VarianceThreshold(feature_groups=["a"]).fit(np.eye(3))
    with pytest.warns(UserWarning, match="no column names"):
        VarianceThreshold(feature_groups=feature_of).fit(np.eye(3))


@given(seed=st.integers(0, 99), way=ANY_WAY, n_classes=st.integers(2, 9))
def test_f_classif_matches_sklearn(seed, way, n_classes, either_path):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (60, 5)).astype(float), rng.integers(0, n_classes, 60).astype(str)
    assert_allclose(f_classif(way(X), y), reference.f_classif(X, y), rtol=1e-9, atol=1e-7)


def test_f_classif_at_an_offset_and_with_gaps():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 9, (300, 1)).astype(float), np.arange(300) % 3
    assert_allclose(f_classif(X + 1e14, y), reference.f_classif(X, y), rtol=1e-9)
    gappy = np.where(y[:, None] == 0, nan, X)
    assert_allclose(f_classif(gappy, y), reference.f_classif(X[y > 0], y[y > 0]), rtol=1e-9)


def test_f_classif_ranks_a_separating_column_first_and_a_constant_last():
    y = np.arange(30) % 2
    X = sparse.csr_array(np.c_[np.full(30, 0.1), y * 0.3, np.arange(30)])
    with pytest.warns(UserWarning, match=r"\[0\] are constant"):
        selector = SelectKBest(f_classif, k=1).fit(X, y)
    assert_array_equal([selector.scores_[:2], selector.pvalues_[:2]], [[nan, inf], [nan, 0]])
    with pytest.raises(ValueError, match="unequal numbers of rows"):
        f_classif(X, y[1:])


@pytest.mark.parametrize(("unit", "size"), [(1e-170, "small"), (1e170, "large")])
@pytest.mark.parametrize("way", [np.asarray, sparse.csr_array])
def test_a_spread_that_cannot_be_squared_is_refused(unit, size, way):
    X, y = way(np.c_[np.full(4, unit), [0, 0, unit, unit]]), [0, 0, 1, 1]
    for fit in (f_classif, CorrelationThreshold().fit):
        with pytest.raises(ValueError, match=f"Column 1 has a variance too {size}"):
            fit(X, y)


def test_f_classif_of_many_classes_and_sparse_columns_needs_little_memory():
    X = sparse.random_array((1000, 4000), density=0.01, format="csr", random_state=0)
    y = np.arange(1000) % 100
    expected = reference.f_classif(X, y)
    assert_allclose(f_classif(X, y), expected)
    tracemalloc.start()
    f_classif(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 8 * 100 * 4000  # all the summaries at once would be 7 floats a class and column, thrice
    X.data[-1] = np.inf
    with pytest.raises(ValueError, match=f"Column {X.indices[-1]} contains infinity at row 999"):
        f_classif(X, y)


@pytest.mark.parametrize("n_rows", [50, 2500])
def test_wide_correlations_are_exact_at_the_threshold(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 300))
    X[:, 290], X[:, 5] = X[:, 3] + 0.2 * X[:, 290], 1e9 - 2 * X[:, 4]
    r = np.corrcoef(X[:, 3], X[:, 290])[0, 1]
    assert CorrelationThreshold(r - 1e-10).fit(X).duplicate_of_ == {"x5": "x4", "x290": "x3"}
    assert CorrelationThreshold(r + 1e-10).fit(X).duplicate_of_ == {"x5": "x4"}


def test_an_edited_support_is_followed_or_refused():
    X = np.arange(12.0).reshape(4, 3)
    selector = VarianceThreshold().fit(X)
    selector.support_ = np.array([True, False, True])
    assert_array_equal(selector.transform(X), X[:, ::2])
    selector.support_ = np.ones(5000, bool)
    with pytest.raises(ValueError, match=r"support_ has shape \(5000,\)"):
        selector.transform(X)


@pytest.mark.parametrize("way", [np.asarray, np.asfortranarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_a_table_without_rows_passes_through(way):
    X = way(np.array([[1.0, 0, 2], [2, 0, 4], [4, 0, 1], [3, 0, 1]]))
    selector = VarianceThreshold().fit(X)
    assert selector.transform(X[:0]).shape == (0, 2)
    assert selector.inverse_transform(selector.transform(X[:0])).shape == (0, 3)
