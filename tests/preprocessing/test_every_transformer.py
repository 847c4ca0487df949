"""What all the transformers promise once they are fitted."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import preprocessing as pre
from fastml._runtime.lazy import implemented_names
from tests.estimator_checks import dense

pytestmark = pytest.mark.filterwarnings("ignore:.*(too many ties|constant or empty)")

X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (40, 3)), columns=["a", "b", "c"], dtype=float)
Y = X["c"].to_numpy(int)
NAMES = sorted(set(implemented_names(pre)) - {"LabelEncoder"})
ENCODERS = ["BinaryEncoder", "OneHotEncoder", "OrdinalEncoder"]
SCALERS = ["MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"]
OPTIONS = {"FixedBinsDiscretizer": {"edges": [0, 0.5, 1]}, "QuantileTransformer": {"n_quantiles": 5}}


def fitted(name, rows=X, **options):
    return getattr(pre, name)(**OPTIONS.get(name, {}), **options).fit(rows, Y)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wrap", [np.ascontiguousarray, pd.DataFrame, pl.from_pandas, pa.table])
def test_no_rows_give_no_rows(name, wrap):
    transformer = fitted(name, wrap(X))
    out = transformer.transform(wrap(X)[:0])
    assert out.shape == (0, len(transformer.get_feature_names_out()))
    if hasattr(transformer, "inverse_transform"):
        assert transformer.inverse_transform(out).shape == (0, 3)


@pytest.mark.parametrize(
    "name", ["ConjunctionFeatures", "MaxAbsScaler", "PolynomialFeatures", "QuantileTransformer"]
)
def test_no_sparse_rows_give_no_rows(name):
    rows = sparse.csr_array(X)
    assert fitted(name, rows).transform(rows[:0]).shape[0] == 0


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("n_rows", [0, 1, 3])
def test_a_few_rows_of_text_are_encoded_like_many(name, wrap, n_rows):
    text = X.assign(a=["x", "y", None, "z"] * 10, b=2**60 + Y)
    encoder = fitted(name, text)
    assert_array_equal(dense(encoder.transform(wrap(text)[:n_rows])), dense(encoder.transform(text))[:n_rows])


@pytest.mark.parametrize("name", [name for name in NAMES if hasattr(getattr(pre, name), "inverse_transform")])
def test_the_inverse_checks_column_names(name):
    transformer = fitted(name)
    out = pd.DataFrame(dense(transformer.transform(X)), columns=transformer.get_feature_names_out())
    assert transformer.inverse_transform(out).shape == X.shape
    with pytest.raises(ValueError, match="same order"):
        transformer.inverse_transform(out.iloc[:, ::-1])


@pytest.mark.parametrize("name", NAMES)
def test_names_have_no_sign_that_xgboost_refuses(name):
    transformer = getattr(pre, name)(**OPTIONS.get(name, {})).fit(X, Y)
    assert set("[]<").isdisjoint("".join(transformer.get_feature_names_out()))


def test_generated_names_are_unique():
    encoder = pre.OneHotEncoder().fit(pd.DataFrame({"c": ["nan", "nan.1", None]}))
    assert encoder.get_feature_names_out().tolist() == ["c_nan", "c_nan.1", "c_nan.2"]
    products = pre.PolynomialFeatures(interaction_only=True, include_bias=False).fit(X.to_numpy())
    assert len(set(products.get_feature_names_out(["a", "b", "a b"]))) == 6


@pytest.mark.parametrize("name", SCALERS)
@pytest.mark.parametrize("unit", [2.0**-80, 1])
def test_rounding_is_not_a_spread(name, unit):
    scaler = getattr(pre, name)().fit(np.array([[0.3], [0.1 + 0.2]] * 2) * unit)
    assert abs(scaler.transform([[0.31 * unit]])[0, 0]) < 1.1


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
@pytest.mark.parametrize("encode", ["ordinal", "onehot"])
def test_a_constant_column_comes_back_from_its_bin(strategy, encode):
    bins, rows = pre.KBinsDiscretizer(3, strategy=strategy, encode=encode), np.c_[np.arange(9), np.full(9, 4)]
    assert_allclose(bins.inverse_transform(bins.fit_transform(rows))[:, 1], 4)


@pytest.mark.parametrize(
    ("name", "options", "attribute", "edit"),
    [
        *((name, {}, "categories_", lambda listed: listed[:2]) for name in ENCODERS),
        *((name, {}, "categories_", lambda listed: [*listed[:2], listed[2][:0]]) for name in ENCODERS),
        ("OneHotEncoder", {"min_frequency": 20}, "categories_", lambda listed: [np.arange(9.0)] * 3),
        ("OneHotEncoder", {"drop": "first"}, "drop_idx_", lambda positions: positions + 2),
        ("KBinsDiscretizer", {}, "bin_edges_", lambda edges: [column[::-1] for column in edges]),
        ("KBinsDiscretizer", {}, "missing_bin", lambda _: -1),
        ("QuantileTransformer", {}, "quantiles_", lambda quantiles: quantiles[:, :1]),
        ("QuantileTransformer", {}, "references_", lambda references: references[:2]),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(name, options, attribute, edit):
    transformer = fitted(name, **options)
    setattr(transformer, attribute, edit(getattr(transformer, attribute)))
    with pytest.raises(ValueError, match=rf"{attribute}|edges"):
        transformer.transform(X)


@pytest.mark.parametrize("name", ["ConjunctionFeatures", "TreePathFeatures", "StandardScaler", *ENCODERS])
def test_an_edited_width_is_refused(name):
    transformer = fitted(name, X.to_numpy())
    transformer.n_features_in_ = 1
    with pytest.raises(ValueError, match=r"column|n_features_in_|broadcast"):
        transformer.transform(X.to_numpy()[:, :1])


def test_labels_are_sorted_whatever_order_is_declared():
    y = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    assert pre.LabelEncoder().fit_transform(y).tolist() == [1, 0]
