from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn import preprocessing as theirs
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from fastml.preprocessing import (
    ConjunctionFeatures,
    PolynomialFeatures,
    SignedLogTransformer,
    TreePathFeatures,
)
from fastml.preprocessing._expansion import apriori as conjunctions
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense

SHAPES = st.tuples(st.integers(1, 30), st.integers(1, 5))
WAYS = st.sampled_from([np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix])


@pytest.mark.parametrize("transformer", [PolynomialFeatures(), SignedLogTransformer(), TreePathFeatures()])
def test_estimator_checks(transformer):
    check_transformer(transformer)


@pytest.mark.parametrize(
    "transformer",
    [
        PolynomialFeatures(),
        ConjunctionFeatures(),
        SignedLogTransformer(),
        TreePathFeatures(),
    ],
)
def test_pickles_are_plain(transformer):
    X = np.array([[0, 1], [1, 1], [1, 0]])
    out = transformer.fit_transform(X, [0, 1, 0])
    assert_array_equal(dense(assert_plain_pickle(transformer).transform(X)), dense(out))


class TestPolynomial:
    @given(
        shape=SHAPES,
        way=WAYS,
        degrees=st.tuples(st.integers(0, 4), st.integers(1, 4)).map(sorted),
        flags=st.tuples(st.booleans(), st.booleans()),
        order=st.sampled_from("CF"),
        dtype=st.sampled_from([np.float64, np.float32]),
    )
    def test_equals_scikit_learn_to_the_bit(self, either_path, shape, way, degrees, flags, order, dtype):
        rng = np.random.default_rng(shape)
        X = (rng.normal(size=shape) * (rng.random(shape) < 0.7)).astype(dtype)
        options = {"interaction_only": flags[0], "include_bias": flags[1], "order": order}
        ours, reference = (
            PolynomialFeatures(degrees, **options),
            theirs.PolynomialFeatures(degrees, **options),
        )
        out = ours.fit_transform(way(X))
        assert out.shape == (len(X), reference.fit(X).n_output_features_)
        if out.shape[1]:
            assert_array_equal(dense(out), reference.transform(X), strict=True)
            assert_array_equal(ours.powers_, reference.powers_)
            assert_array_equal(ours.get_feature_names_out(), reference.get_feature_names_out())
        assert out.format == way(X).format if sparse.issparse(out) else out.flags[order]

    def test_sparse_columns_are_numbered_beyond_32_bits(self):
        n = 3_000_000
        out = PolynomialFeatures((3, 3), include_bias=False).fit_transform(
            sparse.csr_array(([2.0], ([0], [n - 1])))
        )
        assert (out.data.tolist(), out.indices.tolist()) == ([8], [n * (n + 1) * (n + 2) // 6 - 1])

    @pytest.mark.parametrize("way", [np.asarray, sparse.csr_array])
    def test_oversize_output_is_refused_with_its_size(self, way):
        with pytest.raises(ValueError, match=r"would need .* GiB"):
            PolynomialFeatures(5).fit_transform(way(np.ones((10, 1000))))

    def test_a_gap_is_named(self):
        with pytest.raises(ValueError, match="Column 'b' contains NaN"):
            PolynomialFeatures().fit(pd.DataFrame({"a": [1], "b": [nan]}))


class TestConjunctions:
    @given(shape=SHAPES, way=WAYS, order=st.integers(1, 4), least=st.integers(1, 6))
    def test_equals_trying_every_set(self, either_path, shape, way, order, least):
        train, test = np.random.default_rng(shape).random((2, *shape)) < 0.6
        sets = [found for size in range(1, order + 1) for found in combinations(range(shape[1]), size)]
        support = {found: train[:, found].all(axis=1).sum() for found in sets}
        kept = [found for found in sets if len(found) == 1 or support[found] >= least]
        fitted = ConjunctionFeatures(order, min_support=least).fit(way(train))
        assert fitted.conjunctions_ == kept
        assert fitted.support_.tolist() == [support[found] for found in kept]
        expected = np.column_stack([test[:, found].all(axis=1) for found in kept])
        assert_array_equal(dense(fitted.transform(way(test))), expected)

    def test_short_rows_among_many_features(self):
        X = np.random.default_rng(0).random((300, 120)) < 0.03
        X[:, 0] = np.arange(300) % 2
        fitted = ConjunctionFeatures(3).fit(X[:200])
        expected = np.column_stack([X[:, found].all(axis=1) for found in fitted.conjunctions_])
        assert_array_equal(dense(fitted.transform(sparse.csr_array(X))), expected)

    def test_a_perceptron_learns_xor(self):
        X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, -1]
        assert np.sign(ConjunctionFeatures().fit_transform(X) @ [2, 2, -4] - 1).tolist() == y
        assert make_pipeline(ConjunctionFeatures(), Perceptron(tol=None)).fit(X, y).predict(X).tolist() == y

    @pytest.mark.parametrize(("fraction", "width"), [(0.07, 3), (0.071, 2)])
    def test_a_fraction_that_is_just_met(self, fraction, width):
        X = np.repeat([[1, 1], [0, 0]], [7, 93], axis=0)
        assert len(ConjunctionFeatures(min_support=fraction).fit(X).support_) == width

    def test_stored_zeros_are_false(self):
        X = sparse.csr_array(([1, 0], [0, 1], [0, 2]))
        assert dense(ConjunctionFeatures().fit([[1, 1]]).transform(X)).tolist() == [[1, 0, 0]]

    @pytest.mark.parametrize("way", [np.asarray, sparse.csc_array])
    @pytest.mark.parametrize(("value", "text"), [(2, "2.0"), (nan, "NaN")])
    def test_other_values_are_named(self, either_path, way, value, text):
        with pytest.raises(ValueError, match=f"Column 1 must be 0 or 1, but row 2 is {text}"):
            ConjunctionFeatures().fit(way(np.array([[0, 1], [0, 0], [1, value]], float)))

    @pytest.mark.parametrize("least", [1, 2])
    def test_the_limit_counts_conjunctions_exactly(self, monkeypatch, least):
        X, n_conjunctions = np.ones((2, 10)), 45 + 120
        monkeypatch.setattr(conjunctions, "MOST_CONJUNCTIONS", n_conjunctions)
        assert len(ConjunctionFeatures(3, min_support=least).fit(X).support_) == 10 + n_conjunctions
        monkeypatch.setattr(conjunctions, "MOST_CONJUNCTIONS", n_conjunctions - 1)
        with pytest.raises(ValueError, match="limit of 164"):
            ConjunctionFeatures(3, min_support=least).fit(X)

    def test_frames_in_and_out(self):
        frame = pd.DataFrame({"a": [True, False], "b": pd.array([1, 1], "Int8")})
        out = ConjunctionFeatures().set_output(transform="pandas").fit_transform(frame)
        assert out.to_dict("list") == {"a": [1, 0], "b": [1, 1], "a & b": [1, 0]}


def noisy_classes(gaps=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)).round(1)
    y = X[:, 0] * X[:, 1] + rng.normal(size=300) > 0
    X[:, 1:][rng.random((300, 3)) < gaps] = nan
    return X, y


def holds(rule, X):
    """Evaluate a column's name as Python, on each row in float32."""
    code = rule.replace(" & ", " and ").replace("no rows", "False")
    for j in range(X.shape[1]):
        code = code.replace(f"x{j} is missing", f"x{j} != x{j}").replace(
            f"x{j} is not missing", f"x{j} == x{j}"
        )
    compiled = compile(code, "rule", "eval")
    return [eval(compiled, {f"x{j}": value for j, value in enumerate(row)}) for row in X.astype(np.float32)]


class TestTreePaths:
    @pytest.mark.parametrize(
        "estimator",
        [
            DecisionTreeClassifier(random_state=0),
            ensemble.ExtraTreesClassifier(3, random_state=0),
            ensemble.RandomForestRegressor(3, max_leaf_nodes=9, random_state=0),
        ],
    )
    def test_rows_reach_the_leaves_that_scikit_learn_finds(self, either_path, estimator):
        X, y = noisy_classes(gaps=0.2)
        test = np.vstack([X + 0.05, np.full(4, nan)])
        paths = TreePathFeatures(estimator).fit(X, y)
        expected = [
            tree.apply(test)[:, None] == np.flatnonzero(tree.tree_.children_left < 0)
            for tree in getattr(estimator.fit(X, y), "estimators_", [estimator])
        ]
        assert_array_equal(dense(paths.transform(test)), np.hstack(expected))
        assert paths.n_leaves_.tolist() == [own.shape[1] for own in expected]

    @pytest.mark.parametrize("tree", [DecisionTreeClassifier, ExtraTreeClassifier])
    def test_names_are_the_rules(self, tree):
        X, y = noisy_classes(gaps=0.2)
        paths = TreePathFeatures(tree(random_state=0), sparse_output=False).fit(X, y)
        test = np.vstack([X, (X + 0.05).round(2)])
        expected = [holds(name, test) for name in paths.get_feature_names_out()]
        assert_array_equal(paths.transform(test).T, expected)

    def test_members_that_see_some_columns(self):
        X, y = noisy_classes()
        bagging = ensemble.BaggingClassifier(n_estimators=3, max_features=2, random_state=0).fit(X, y)
        hot = TreePathFeatures(FrozenEstimator(bagging)).fit_transform(X)
        leaves = [
            tree.apply(X[:, own]) for tree, own in zip(bagging.estimators_, bagging.estimators_features_)
        ]
        assert_array_equal(dense(hot), dense(theirs.OneHotEncoder().fit_transform(np.column_stack(leaves))))

    def test_boosted_trees_are_named_apart(self):
        boosting = ensemble.GradientBoostingClassifier(n_estimators=2, max_depth=1)
        names = (
            TreePathFeatures(boosting).fit(pd.DataFrame({"age": [20, 66]}), [0, 1]).get_feature_names_out()
        )
        assert names.tolist() == [f"tree {k}: {rule}" for k in (0, 1) for rule in ("43 >= age", "age > 43")]

    def test_default_tree_suits_the_target(self):
        X = [[1], [2], [3]]
        for y in (["a", "a", "b"], [0.5, 0.5, 0.7]):
            assert TreePathFeatures().fit(X, y).get_feature_names_out().tolist() == ["2.5 >= x0", "x0 > 2.5"]
        assert TreePathFeatures().fit(X, [1, 1, 1]).get_feature_names_out().tolist() == ["all rows"]

    def test_estimators_that_do_not_match_are_refused(self):
        X, y = noisy_classes()
        with pytest.raises(TypeError, match="must be a scikit-learn tree"):
            TreePathFeatures(Perceptron()).fit(X, y)
        with pytest.raises(ValueError, match="fitted to 4 columns, but X has 2"):
            TreePathFeatures(FrozenEstimator(DecisionTreeClassifier().fit(X, y))).fit(X[:, :2])


class TestSignedLog:
    @given(shape=SHAPES, way=WAYS)
    def test_formula_and_inverse(self, either_path, shape, way):
        rng = np.random.default_rng(shape)
        X = rng.choice([0, 1, -1, nan], shape) * 10.0 ** rng.integers(-300, 300, shape)
        given_X, log = way(X.copy()), SignedLogTransformer()
        logs = log.fit_transform(given_X)
        assert sparse.issparse(logs) == sparse.issparse(given_X)
        assert_allclose(dense(logs), np.sign(X) * np.log1p(np.abs(X)), rtol=1e-15)
        assert_allclose(dense(log.inverse_transform(logs)), X, rtol=1e-12)
        assert_array_equal(dense(given_X), X)

    def test_infinity_is_named(self):
        with pytest.raises(ValueError, match="Column 0 contains infinity at row 1"):
            SignedLogTransformer().fit([[1]]).transform([[nan], [-np.inf]])


def test_signed_logarithms_are_as_accurate_as_log1p():
    values = np.exp(np.random.default_rng(0).uniform(-60, 60, (2000, 1)))
    assert_allclose(SignedLogTransformer().fit_transform(-values), -np.log1p(values), rtol=5e-16)
