import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import impute

from fastml.impute import SimpleImputer
from tests.estimator_checks import check_transformer
from tests.impute.data import correlated, punched

STRATEGIES = ["mean", "median", "most_frequent", "constant"]


def test_estimator_checks():
    check_transformer(SimpleImputer())


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("way", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_matrix])
def test_matches_scikit_learn(strategy, way, either_path):
    X = punched(correlated(101, 5).round() * [1, 1, 1, -1, 0.5], 0.2)
    options = {"strategy": strategy, "fill_value": 7, "add_indicator": True}
    ours, theirs = SimpleImputer(**options), impute.SimpleImputer(**options)
    table = way(X)
    filled, expected = ours.fit_transform(table), theirs.fit_transform(table)
    assert sparse.issparse(filled) == sparse.issparse(expected) and filled.dtype == expected.dtype
    assert abs(filled - expected).max() < 1e-14
    assert_allclose(ours.statistics_.astype(float), theirs.statistics_.astype(float), atol=1e-14)
    assert_array_equal(table.toarray() if sparse.issparse(table) else table, X)
    assert_array_equal(ours.inverse_transform(filled), X)


def test_a_long_float32_column_keeps_its_mean():
    X = np.full((400_000, 2), 0.3, np.float32)
    X[1] = nan
    imputer = SimpleImputer()
    assert imputer.fit_transform(X).dtype == np.float32
    assert_array_equal(imputer.statistics_, X[0])


@pytest.mark.parametrize(("strategy", "fill"), [("mean", 4), ("median", 3), ("most_frequent", 1)])
def test_big_integers_are_exact(strategy, fill):
    offsets = [1, 1, 3, 5, 10]
    frame = pd.DataFrame({"id": pd.array([*(2**62 + n for n in offsets), None], "Int64")})
    filled = SimpleImputer(strategy=strategy).fit_transform(frame)
    assert (filled.ravel() - 2**62).tolist() == [*offsets, fill] and filled.dtype == np.int64


def test_the_smallest_of_equally_frequent_values_wins():
    frame = pl.DataFrame({"text": ["v", "u", "v", "u", None], "number": [3, 3, -1, -1, None]})
    assert SimpleImputer(strategy="most_frequent").fit_transform(frame)[-1].tolist() == ["u", -1]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["u", None], dtype="category"),
        pd.Series([4, None], dtype="category"),
        pd.Series([True, None], dtype=object),
        pd.Series([True, None], dtype="boolean"),
        pd.Series([None, None], dtype="str"),
        pl.Series([None, None], dtype=pl.String),
    ],
)
def test_unknown_as_a_value_of_its_own(column):
    imputer = SimpleImputer(strategy="constant", fill_value="unknown", keep_empty_features=True)
    assert imputer.fit_transform(column.to_frame())[1, 0] == "unknown"


def test_a_list_of_numbers_with_none_is_numeric():
    filled = SimpleImputer(strategy="constant").fit_transform([[1, None], [None, 2.5]])
    assert filled.dtype == float and filled.tolist() == [[1, 0], [0, 2.5]]


def test_a_fill_is_never_truncated():
    half = SimpleImputer(strategy="constant", fill_value=0.5)
    whole = pd.DataFrame({"n": pd.array([1, 2], "Int64")})
    assert half.fit_transform(whole).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="cannot be cast"):
        half.fit(np.array([[1], [2]]))
    imputer = SimpleImputer(strategy="most_frequent", missing_values=-1).fit([[2.5]])
    assert imputer.transform(np.array([[-1], [3]])).tolist() == [[2.5], [3]]


def test_a_mean_of_text_names_the_column():
    with pytest.raises(ValueError, match=r"Column 'city' must hold numbers.*most_frequent"):
        SimpleImputer().fit(pd.DataFrame({"age": [1.0, nan], "city": ["Oslo", None]}))


def test_a_function_sees_the_zeros_of_a_sparse_column():
    X = np.array([[0], [0], [6], [nan]])
    for table in (X, sparse.csr_array(X)):
        assert SimpleImputer(strategy=np.mean).fit(table).statistics_ == [2]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_sparse_column_of_zeros_is_not_empty(strategy):
    filled = SimpleImputer(strategy=strategy).fit_transform(sparse.csr_array([[0, 0], [0, 0], [nan, 0]]))
    assert isinstance(filled, sparse.csc_array) and filled.toarray().tolist() == [[0, 0]] * 3


@pytest.mark.parametrize("marker", [nan, -1])
def test_overwriting_is_all_or_nothing(marker):
    imputer = SimpleImputer(missing_values=marker, copy=False).fit([[2.0, 4.0]])
    X = np.array([[marker, 1], [3, np.inf]])
    with pytest.raises(ValueError, match="infinity"):
        imputer.transform(X)
    assert_array_equal(X[0], [marker, 1])
    X[1, 1] = marker
    assert imputer.transform(X) is X and X.tolist() == [[2, 1], [3, 4]]


@pytest.mark.parametrize("gap", [None, nan])
def test_a_gap_among_the_levels_of_an_arrow_dictionary(gap):
    column = pa.array([7, gap, 7, 9]).dictionary_encode(null_encoding="encode")
    filled = SimpleImputer(strategy="most_frequent", add_indicator=True).fit_transform(
        pa.table({"a": column})
    )
    assert_array_equal(filled, [[7, 0], [7, 1], [7, 0], [9, 0]])


def test_arrow_times_in_pandas_keep_their_zone():
    times = pd.Series(
        [5, None, 5, 9], dtype=pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo")), index=[3, 1, 1, 0]
    )
    imputer = SimpleImputer(strategy="most_frequent").set_output(transform="pandas")
    filled = imputer.fit_transform(times.to_frame("at"))["at"]
    assert str(filled.dt.tz) == "Asia/Tokyo"
    assert filled.tolist() == times.iloc[[0, 0, 2, 3]].tolist()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_declared_order_stays_unless_the_fill_is_new(library):
    sizes, order = ["small", None, "large", "small"], ["small", "large"]
    if library == "pandas":
        X = pd.DataFrame({"size": pd.Categorical(sizes, order, ordered=True)})
    else:
        X = pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Enum(order))})
    imputer = SimpleImputer(strategy="most_frequent").set_output(transform=library)
    filled = imputer.fit_transform(X)["size"]
    assert (filled.dtype, list(filled)) == (X["size"].dtype, ["small", "small", "large", "small"])
    filled = imputer.set_params(strategy="constant", fill_value="unknown").fit_transform(X)["size"]
    assert list(filled) == ["small", "unknown", "large", "small"]
