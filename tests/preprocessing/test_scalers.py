import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy import float32, inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as reference
from sklearn.base import clone

from benchmarks.tables import WAYS
from fastml.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense

SCALERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    MinMaxScaler(),
    MinMaxScaler((-2, 0.7), clip=True),
    MaxAbsScaler(clip=True),
]
TABLES = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=40),
    elements=st.sampled_from([0, 0, nan, 1, -3.25, 0.125, 250]),
)
X = np.random.default_rng(0).integers(-3, 9, (50, 3)).astype(float)


def column(values, dtype=float):
    return np.array(values, dtype).reshape(-1, 1)


@pytest.mark.parametrize("scaler", [*SCALERS[:2], *SCALERS[-2:]], ids=repr)
def test_estimator_checks(scaler):
    # scikit-learn 1.6.0 runs this check without asking whether sparse input is taken.
    blind = sklearn.__version__ == "1.6.0" and getattr(scaler, "with_mean", False)
    check_transformer(scaler, ["check_sample_weight_equivalence_on_sparse_data"] if blind else [])
    assert_array_equal(assert_plain_pickle(clone(scaler).fit(X)).transform(X), clone(scaler).fit_transform(X))


@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn")
@given(scaler=st.sampled_from(SCALERS), X=TABLES, way=st.sampled_from(list(WAYS)))
def test_matches_sklearn(scaler, X, way, either_path):
    if way in ("CSR", "CSC") and not scaler.__sklearn_tags__().input_tags.sparse:
        way = "row-major"
    params = {name: value for name, value in scaler.get_params().items() if name != "ddof"}
    if not hasattr(getattr(reference, type(scaler).__name__)(), "clip"):  # MaxAbsScaler's came in 1.8
        assume(not params.pop("clip", False))
    ours, theirs = clone(scaler).fit(WAYS[way](X)), getattr(reference, type(scaler).__name__)(**params).fit(X)
    for name, value in vars(theirs).items():
        if name.endswith("_") and value is not None:
            assert_allclose(getattr(ours, name), value, rtol=1e-12, atol=1e-12, err_msg=name)
    new = WAYS[way](2 * X)
    assert_allclose(dense(ours.transform(new)), theirs.transform(2 * X), rtol=1e-6, atol=1e-12)
    assert_allclose(
        dense(ours.inverse_transform(new)), theirs.inverse_transform(2 * X), rtol=1e-6, atol=1e-12
    )


@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
def test_batches_equal_the_whole(scaler):
    streamed = clone(scaler)
    for batch in (np.full((2, 3), nan), X[:1], X[1:20], np.full((1, 3), nan), X[20:]):
        streamed.partial_fit(batch)
    assert_allclose(streamed.transform(X), clone(scaler).fit_transform(X), atol=1e-14)


def test_weights_and_ddof():
    weights = np.arange(50) % 3
    scaler = StandardScaler(ddof=1).fit(X, sample_weight=weights).partial_fit(X, sample_weight=0 * weights)
    assert_allclose(scaler.scale_, X.repeat(weights, axis=0).std(0, ddof=1))
    assert StandardScaler(ddof=1).fit([[3]]).transform([[4]]) == 1
    with pytest.raises(ValueError, match="ddof=1"):
        scaler.fit(X, sample_weight=np.full(50, 0.01))


@pytest.mark.parametrize("way", ["row-major", "column-major", "float32", "CSR"])
def test_copy_false_overwrites_unless_the_input_is_bad(way, either_path):
    scaler, data = MaxAbsScaler(copy=False).fit(X), WAYS[way](X.copy())
    assert scaler.transform(data) is data
    assert_allclose(dense(data), X / 8)
    bad = np.vstack([X, [1, inf, 1]])
    data = WAYS[way](bad.copy())
    with pytest.raises(ValueError, match="Column 1 contains infinity at row 50"):
        scaler.transform(data)
    assert_array_equal(dense(data), bad)


@pytest.mark.parametrize("method", ["fit", "partial_fit", "transform"])
@pytest.mark.parametrize(
    ("value", "message"), [(-inf, "'b' contains infinity"), ("x", "'b' must hold numbers")]
)
def test_bad_input_changes_nothing(method, value, message):
    scaler = StandardScaler().fit(pd.DataFrame({"a": [1, 2], "b": [3, 5]}))
    before = pickle.dumps(scaler)
    with pytest.raises(ValueError, match=message):
        getattr(scaler, method)(pd.DataFrame({"a": [1], "b": [value]}))
    assert pickle.dumps(scaler) == before


def test_refusals():
    with pytest.raises(ValueError, match="Cannot center"):
        StandardScaler().fit(sparse.csr_array(X))
    with pytest.raises(ValueError, match="'feature_range' parameter"):
        MinMaxScaler((1, 1)).fit(X)
    for scaler in (StandardScaler(), MinMaxScaler()):
        for values in ([-1e308, 1e308], [-1e308, 0, 1e308], [0, 0, 0, 1e308, -1e308] * 50):
            with pytest.raises(ValueError, match=r"Column 0 has a \w+ too large"):
                scaler.fit(column(values))


def test_float32_neither_drifts_nor_loses_an_offset():
    scaler = StandardScaler().fit(np.full((300_000, 2), 83.7, float32))
    assert (scaler.mean_[0], scaler.scale_[0]) == (float(float32(83.7)), 1)
    scaled = MinMaxScaler().fit_transform(column([16_000_001, 16_000_002, 16_000_008], float32))
    assert_array_equal(scaled, column([0, 1 / 7, 1], float32), strict=True)


def test_units_and_offsets_do_not_matter():
    assert StandardScaler().fit(column([1e12 - 50, 1e12 + 50] * 999)).scale_ == 50
    for scaler in (StandardScaler(), MinMaxScaler(), MaxAbsScaler()):
        assert_allclose(scaler.fit_transform(X * 1e-100), scaler.fit_transform(X), atol=1e-14)


def test_rounding_noise_is_not_variance():
    assert_array_equal(StandardScaler().fit_transform(np.full((700, 1), 3.3)), 0)
    assert StandardScaler().fit(column([0.3, 0.1 + 0.2])).scale_ == 1


@given(
    X=arrays(float, 2, elements=st.floats(-1e9, 1e9), unique=True), ends=st.sampled_from([(0, 1), (-1, 0.1)])
)
def test_the_training_range_lands_on_the_ends(X, ends):
    assert_array_equal(MinMaxScaler(ends).fit_transform(column(sorted(X))).ravel(), ends)


@pytest.mark.parametrize("way", ["row-major", "column-major", "pandas", "Polars"])
def test_only_the_output_is_allocated(way):
    data = WAYS[way](np.ones((50_000, 10)))
    scaler = StandardScaler()
    scaler.fit_transform(data)
    tracemalloc.start()
    scaler.fit(data)
    _, fit_peak = tracemalloc.get_traced_memory()
    n_bytes = scaler.transform(data).nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert fit_peak < 0.1 * n_bytes and peak < 1.1 * n_bytes


@pytest.mark.parametrize("unit", [1e-158, 1e-200, 5e-324])
def test_a_spread_whose_square_underflows_is_not_taken_for_none(unit):
    frame = pd.DataFrame({"constant": unit, "empty": nan, "tiny": X[:, 0] * unit})
    with pytest.raises(ValueError, match="Column 'tiny' has a variance too small"):
        StandardScaler().fit(frame)
    assert StandardScaler().fit(frame[["constant"]]).scale_ == 1
    assert StandardScaler(with_std=False).fit(frame).scale_ is None
