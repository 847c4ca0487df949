import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as theirs

from benchmarks.tables import table
from fastml.preprocessing import RobustScaler
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"with_centering": False},
        {"with_scaling": False},
        {"quantile_range": (5, 90), "unit_variance": True},
    ],
    ids=str,
)
def test_equals_scikit_learn(parameters, either_path):
    X = np.c_[table(50, 3, missing=0.1), np.full(50, 3.3)]
    ours = RobustScaler(**parameters)
    scaled = ours.fit_transform(X)
    assert_allclose(scaled, theirs.RobustScaler(**parameters).fit_transform(X), atol=1e-14)
    assert_allclose(ours.inverse_transform(scaled), X)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_equals_dense(layout, either_path):
    X, scaler = (
        table(80, 4, "mostly zero", missing=0.05),
        RobustScaler(with_centering=False, quantile_range=(1, 97)),
    )
    assert_array_equal(dense(scaler.fit_transform(layout(X))), scaler.fit_transform(X))
    with pytest.raises(ValueError, match="Cannot center sparse"):
        RobustScaler().fit(layout(X))


def test_small_units_are_scaled():
    scaled = RobustScaler().fit_transform(np.float32([[1], [2], [3]]) * np.float32(1e-20))
    assert scaled.dtype == np.float32
    assert_allclose(scaled.ravel(), [-1, 0, 1], rtol=1e-6)


@pytest.mark.parametrize("ends", [(-1, 50), (60, 40), (0, 101), (25,), (0, 100), (50, 50)])
def test_ranges_that_give_no_scale(ends):
    with pytest.raises(ValueError, match="quantile_range"):
        RobustScaler(quantile_range=ends, unit_variance=True).fit([[1], [2]])


@pytest.mark.parametrize("with_centering", [True, False])
def test_estimator_checks(with_centering):
    check_transformer(RobustScaler(with_centering=with_centering))
    assert_plain_pickle(RobustScaler(with_centering=with_centering).fit([[1], [2]]))
