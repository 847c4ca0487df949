import numpy as np
import pandas as pd
import pytest
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone

import fastml.dask as fd
from fastml.feature_selection import VarianceThreshold
from fastml.impute import SimpleImputer
from fastml.preprocessing import (
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from tests.dask.spread import array, frame

pytestmark = pytest.mark.filterwarnings("ignore:.*(too many ties|constant or empty|without any observed)")

N = 900
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "skewed": RNG.lognormal(size=N),
        "gaps": np.where(np.arange(N) < N // 2, np.nan, RNG.normal(size=N)),
        "nearly constant": np.where(np.arange(N) % 300, -1, np.arange(N) + 5),
        "constant": 3.3,
        "empty": np.nan,
    }
)
WEIGHTS = RNG.integers(0, 4, N)
TRANSFORMERS = [
    StandardScaler(ddof=1),
    MinMaxScaler((-1, 1)),
    MaxAbsScaler(),
    RobustScaler(quantile_range=(10, 80)),
    KBinsDiscretizer(4, strategy="uniform", encode="ordinal"),
    KBinsDiscretizer([9, 3, 4, 2, 2], encode="onehot-dense"),
    SimpleImputer(add_indicator=True),
    SimpleImputer(strategy="median", missing_values=-1, keep_empty_features=True),
    VarianceThreshold(0.5),
]


def assert_same_fit(ours, expected):
    assert vars(ours).keys() == vars(expected).keys()
    for name, wanted in vars(expected).items():
        found = getattr(ours, name)
        if name == "bin_edges_":
            assert list(map(list, found)) == list(map(list, wanted))
        elif name.endswith("_") and np.asarray(wanted).dtype.kind == "f":
            assert_allclose(found, wanted, rtol=1e-12, strict=True, err_msg=name)
        elif name.endswith("_"):
            assert_array_equal(found, wanted, strict=True, err_msg=name)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_the_fit_is_that_in_memory(transformer):
    assert_same_fit(fd.fit(clone(transformer), frame(TABLE)), clone(transformer).fit(TABLE))
    X = TABLE.to_numpy(np.float32)
    ours, expected = fd.fit(clone(transformer), array(X)), clone(transformer).fit(X)
    assert_same_fit(ours, expected)
    applied = array(X, (400, 500)).map_blocks(ours.transform, meta=X[:0]).compute()
    assert_allclose(applied, expected.transform(X), rtol=1e-6)


@pytest.mark.parametrize("transformer", [TRANSFORMERS[i] for i in (0, 4, 5)], ids=repr)
def test_weights(transformer):
    ours = fd.fit(clone(transformer), frame(TABLE), sample_weight=array(WEIGHTS))
    assert_same_fit(ours, clone(transformer).fit(TABLE, sample_weight=WEIGHTS))


def test_partial_fit_goes_on_from_there():
    scaler = fd.fit(StandardScaler(), frame(TABLE[:700])).partial_fit(TABLE[700:])
    assert_same_fit(scaler, StandardScaler().fit(TABLE))


@pytest.mark.parametrize("transformer", [MinMaxScaler(), RobustScaler(), KBinsDiscretizer(), SimpleImputer()])
def test_integers_that_float64_would_blur_are_refused(transformer):
    with pytest.raises(ValueError, match="integers"):
        fd.fit(transformer, array(2**60 + np.array([[0], [0], [3], [3]]), (2, 2)))


@pytest.mark.parametrize(
    ("transformer", "error", "message"),
    [
        (OneHotEncoder(), TypeError, "takes fastml's"),
        (sklearn.preprocessing.StandardScaler(), TypeError, "got sklearn"),
        (KBinsDiscretizer(strategy="kmeans"), ValueError, "'uniform' or 'quantile'"),
        (KBinsDiscretizer(subsample=100), ValueError, "subsample"),
        (SimpleImputer(strategy="most_frequent"), ValueError, "'mean' or 'median'"),
        (StandardScaler(ddof=-1), ValueError, "ddof"),
    ],
)
def test_what_needs_more_than_summaries_is_refused(transformer, error, message):
    with pytest.raises(error, match=message):
        fd.fit(transformer, frame(TABLE))


def test_a_failed_fit_changes_nothing():
    scaler = StandardScaler().fit([[1.0], [3.0]])
    with pytest.raises(ValueError, match="infinity"):
        fd.fit(scaler, frame(TABLE.assign(gaps=np.inf)))
    with pytest.raises(ValueError, match="zero on every row"):
        fd.fit(scaler, frame(TABLE), sample_weight=array(0 * WEIGHTS))
    with pytest.raises(TypeError, match="no sample_weight"):
        fd.fit(MinMaxScaler(), frame(TABLE), sample_weight=array(WEIGHTS))
    assert (scaler.n_features_in_, scaler.mean_) == (1, [2])


@pytest.mark.parametrize(
    "transformer", [StandardScaler(with_mean=False), MaxAbsScaler(), VarianceThreshold()]
)
def test_sparse_blocks(transformer):
    X = RNG.normal(size=(50, 3)).clip(0)
    blocks = array(X).map_blocks(csr_array, meta=csr_array(X[:0]))
    assert_same_fit(fd.fit(clone(transformer), blocks), clone(transformer).fit(X))
    assert_allclose(fd.describe(blocks).mean, X.mean(axis=0))
