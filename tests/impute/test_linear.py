"""RegressionImputer and EMImputer, which both fill from a Gaussian."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from fastml.impute import EMImputer, RegressionImputer
from fastml.impute._linear.gaussian import bounded_blocks
from tests.impute.data import correlated, punched

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("Imputer", [RegressionImputer, EMImputer])


def naive_em(X, n_iterations):
    mean, covariance = np.nanmean(X, axis=0), np.diag(np.nanvar(X, axis=0))
    for _ in range(n_iterations):
        filled, doubt = X.copy(), np.zeros_like(covariance)
        for row, gaps in zip(filled, np.isnan(X)):
            slopes = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
            row[gaps] = mean[gaps] + (row - mean)[~gaps] @ slopes
            doubt[np.ix_(gaps, gaps)] += covariance[gaps][:, gaps] - covariance[gaps][:, ~gaps] @ slopes
        mean, covariance = filled.mean(axis=0), np.cov(filled.T, ddof=0) + doubt / len(X)
    return filled, mean, covariance


def test_each_gap_is_least_squares_on_the_columns_of_its_row(either_path):
    X = punched(correlated(80, 4), 0.2)
    complete, expected = X[~np.isnan(X).any(axis=1)], X.copy()
    design = np.c_[complete, np.ones(len(complete))]
    for row, gaps in zip(expected, np.isnan(X)):
        slopes = np.linalg.lstsq(design[:, [*~gaps, True]], complete[:, gaps])[0]
        row[gaps] = np.append(row[~gaps], 1) @ slopes
    imputer = RegressionImputer()
    assert_allclose(imputer.fit_transform(X), expected, rtol=1e-9)
    assert imputer.n_complete_rows_ == len(complete)


def test_em_is_the_textbook_algorithm(either_path):
    X = punched(correlated(60, 5), 0.3)
    imputer = EMImputer(tol=1e-3).fit(X)
    _, mean, covariance = naive_em(X, imputer.n_iter_)
    assert imputer.converged_
    assert_allclose(imputer.mean_, mean, rtol=1e-9)
    assert_allclose(imputer.covariance_, covariance, rtol=1e-9)
    assert_allclose(imputer.transform(X), naive_em(X, imputer.n_iter_ + 1)[0], rtol=1e-8)


def test_em_needs_no_complete_row():
    truth = correlated(900, 3)
    X = np.where(np.arange(900)[:, None] % 3 == np.arange(3), nan, truth)
    assert_allclose(EMImputer().fit(X).covariance_, np.cov(truth.T), atol=0.4)
    with pytest.raises(ValueError, match=r"too few complete rows.*0 of n_samples=900.*EMImputer"):
        RegressionImputer().fit(X)


def test_doubtful_fits_warn():
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        assert not EMImputer(max_iter=2).fit(punched(correlated(50, 3), 0.3)).converged_
    with pytest.warns(UserWarning, match=r"too few complete rows.*noisy"):
        RegressionImputer().fit(correlated(6, 5))
    with pytest.warns(UserWarning, match="4 rows for 5 variables"):
        EMImputer().fit(correlated(4, 5))


@both
def test_units_and_offsets_do_not_matter(Imputer):
    X = punched(correlated(200, 4))
    expected = Imputer().fit_transform(X)
    units = np.array([1e-200, 1e-9, 1e9, 1e200])
    assert_allclose(Imputer().fit_transform(X * units) / units, expected, atol=1e-4)
    assert_allclose(Imputer().fit_transform(X + 1e11) - 1e11, expected, atol=1e-3)


@both
def test_constant_and_collinear_columns(Imputer):
    a, b = correlated(300, 2).T
    truth = np.c_[a, b, a - 2 * b, 1000 * a, np.full(300, 0.1)]
    X = np.where(np.arange(300)[:, None] % 10 == np.arange(5), nan, truth)
    filled = Imputer().fit_transform(X)
    assert_allclose(filled / truth.std(axis=0).clip(1), truth / truth.std(axis=0).clip(1), atol=1e-4)
    assert_array_equal(filled[:, 4], 0.1)


@both
def test_nearly_collinear_columns(Imputer):
    base = correlated(400, 3)
    noise = np.random.default_rng(2).normal(size=(400, 12)) * 10.0 ** -np.arange(3, 15)
    truth = np.tile(base, 4) + noise
    X = np.where(np.arange(400)[:, None] % 30 == np.arange(12), nan, truth)
    assert_allclose(Imputer().fit_transform(X), truth, atol=5e-3)


def test_the_threads_of_blas_change_no_bit():
    X = punched(correlated(400, 80), 0.002)
    expected = RegressionImputer().fit_transform(X)
    with threadpool_limits(1):
        assert_array_equal(RegressionImputer().fit_transform(X), expected)


def sized():
    rng = np.random.default_rng(0)
    level = rng.choice(3, 600, p=[0.5, 0.2, 0.3])
    frame = pd.DataFrame(correlated(600, 2) + 4 * level[:, None], columns=["x", "z"])
    return frame.assign(size=np.array(["S", "M", "L"])[level])


def test_a_category_is_chosen_by_discriminant_analysis():
    train, test = sized()[:400], sized()[400:]
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(train[["x", "z"]], train["size"])
    for imputer in (RegressionImputer(), EMImputer()):
        filled = imputer.fit(train).transform(test.assign(size=None))
        assert_array_equal(filled[:, 2], expected.predict(test[["x", "z"]]))


@both
def test_categories_predict_numbers(Imputer):
    frame = sized()
    features = pd.get_dummies(frame[["z", "size"]])
    expected = LinearRegression().fit(features, frame["x"]).predict(features)
    assert_allclose(
        Imputer().fit(frame).transform(frame.assign(x=nan))[:, 0].astype(float), expected, atol=1e-6
    )


@both
def test_gaps_in_numbers_and_categories_together(Imputer):
    truth = sized()
    gaps = np.random.default_rng(1).random(truth.shape) < 0.15
    filled = Imputer().fit_transform(truth.mask(gaps).assign(id=np.arange(600).astype(str)))
    assert np.mean(filled[gaps[:, 2], 2] == truth["size"][gaps[:, 2]]) > 0.75
    assert np.std(filled[gaps[:, 0], 0] - truth["x"][gaps[:, 0]]) < 0.5 * truth["x"].std()


def test_any_regressor_and_classifier(either_path):
    x = np.arange(-5.0, 6).repeat(4)
    truth = pd.DataFrame({"x": x, "square": x**2, "parity": np.where(x % 2, "odd", "even")})
    test = truth[::4].assign(square=nan), truth[::4].assign(parity=None)
    imputer = RegressionImputer(DecisionTreeRegressor(), classifier=DecisionTreeClassifier()).fit(truth)
    for gappy in test:
        assert_array_equal(imputer.transform(gappy), truth[::4])
    assert not pd.isna(imputer.transform(truth.assign(square=nan, parity=None))).any()
    assert not hasattr(imputer.estimator, "tree_")
    assert list(imputer.set_params(skip_complete=True).fit(pd.concat([truth, test[0]])).estimators_) == [1]


def test_no_classifier_is_fitted_to_identifiers():
    frame = sized().assign(id=np.arange(600).astype(str))
    assert list(RegressionImputer(classifier=DecisionTreeClassifier()).fit(frame).estimators_) == [2]


@both
def test_too_many_columns_are_refused(Imputer):
    with pytest.raises(ValueError, match="limit of 2,000"):
        Imputer().fit(np.zeros((2, 2001)))


def test_rows_with_many_gaps_come_in_small_blocks():
    X = np.zeros((300, 1000))
    X[100:110] = nan
    blocks = bounded_blocks(X.__getitem__, *X.shape)
    assert_array_equal(np.concatenate([np.arange(300)[rows] for rows in blocks]), np.arange(300))
    assert max(np.isnan(X[rows, 0]).sum() for rows in blocks) == 1
    assert len(blocks) < 15
