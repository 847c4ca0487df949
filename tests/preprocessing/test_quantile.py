import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as theirs

from fastml.preprocessing import QuantileTransformer
from tests.estimator_checks import check_transformer, dense


def rows(seed, n_rows):
    rng = np.random.default_rng(seed)
    columns = rng.lognormal(0, 3, n_rows), rng.poisson(2, n_rows), rng.random(n_rows), np.full(n_rows, 7)
    return np.where(rng.random((n_rows, 4)) < 0.05, np.nan, np.column_stack(columns))


def test_estimator_checks():
    check_transformer(QuantileTransformer(), ["check_sample_weight_equivalence_on_sparse_data"])  # refused


@pytest.mark.parametrize("distribution", ["uniform", "normal"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("n_quantiles", "n_rows"), [(2, 20), (33, 20), (33, 3000)])
def test_agrees_with_scikit_learn(distribution, layout, n_quantiles, n_rows):
    options = {"n_quantiles": n_quantiles, "output_distribution": distribution, "subsample": None}
    X, new = layout(rows(0, 400)), layout(rows(1, n_rows))
    ours, reference = QuantileTransformer(**options).fit(X), theirs.QuantileTransformer(**options).fit(X)
    expected = np.nanquantile(dense(X), reference.references_, axis=0, method="averaged_inverted_cdf")
    assert_allclose(ours.quantiles_, expected)
    reference.quantiles_ = ours.quantiles_  # before 1.10, its own are linear
    out = ours.transform(new)
    assert_allclose(dense(out), dense(reference.transform(new)), atol=1e-9)
    assert_allclose(dense(ours.inverse_transform(out)), dense(reference.inverse_transform(out)), atol=1e-9)


def test_units_do_not_matter(either_path):
    X, transformer = rows(0, 200), QuantileTransformer(n_quantiles=50, output_distribution="normal")
    assert_array_equal(transformer.fit_transform(X * 2.0**-60), transformer.fit_transform(X))


def test_weights_are_repeats(either_path):
    X, repeats = rows(0, 200), np.random.default_rng(0).integers(4, size=200)
    weighted = QuantileTransformer(n_quantiles=50).fit(X, sample_weight=repeats)
    repeated = QuantileTransformer(n_quantiles=50).fit(X.repeat(repeats, axis=0))
    assert_array_equal(weighted.quantiles_, repeated.quantiles_)


def test_a_subsample_draws_no_row_without_weight():
    transformer = QuantileTransformer(n_quantiles=3, subsample=50, random_state=0)
    transformer.fit(np.arange(100.0)[:, None], sample_weight=np.arange(100) < 10)
    assert transformer.quantiles_.max() < 10


def test_a_generator_seeds_the_subsample():
    def quantiles(seed):
        transformer = QuantileTransformer(
            n_quantiles=5, subsample=20, random_state=np.random.default_rng(seed)
        )
        return transformer.fit(rows(0, 200)).quantiles_.tolist()

    assert quantiles(0) == quantiles(0) != quantiles(1)


def test_overwrites_only_when_asked():
    X = rows(0, 50)
    expected = QuantileTransformer(n_quantiles=9).fit_transform(X)
    assert_array_equal(X, rows(0, 50))
    assert QuantileTransformer(n_quantiles=9, copy=False).fit_transform(X) is X
    assert_array_equal(X, expected)


def test_one_row_maps_everything_to_zero_and_back():
    transformer = QuantileTransformer(n_quantiles=1).fit([[5.0]])
    assert transformer.transform([[4], [5], [6]]).ravel().tolist() == [0, 0, 0]
    assert transformer.inverse_transform([[0], [1]]).ravel().tolist() == [5, 5]
