"""`to_sklearn` gives the same output from scikit-learn's own objects, or says why it can't."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import fastml
from fastml import impute, metrics, model_selection, to_sklearn
from fastml import preprocessing as pre
from fastml.feature_selection import VarianceThreshold, f_classif
from fastml.integrations._export_steps import CONVERTERS
from fastml.integrations._sklearn import GROUP_OF, shared_names
from tests.integrations.test_sklearn import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"), index=np.arange(80)[::-1])
y = (X.a + rng.normal(size=80) > 0).astype(int).to_numpy()
INCOMPLETE = X.mask(X > 1).assign(c=X.c)
TIED = X.round().assign(constant=1.0, rare=(X.a > 1.5) * 1.0)
GRADES = pd.Categorical(rng.choice(["low", "mid", "high"], 80), ["low", "mid", "high"], ordered=True)
WORDS = pd.DataFrame(
    {"word": rng.choice(list("aaaabbbcd"), 80), "grade": GRADES, "n": rng.choice([1, 1, 2, 5, np.nan], 80)}
)
NEW_WORDS = WORDS.assign(word=rng.choice(["a", "d", "z", None], 80), n=rng.choice([1, 7, np.nan], 80))
SPELLINGS = np.array([["a", "x"], [None, "x"], [np.nan, None], ["a", "y"]], object)
EMPTY = INCOMPLETE.assign(empty=np.nan)
EVEN = np.repeat(["a", "b", "c"], [7, 90, 3]).astype(object)[:, None]

# A transformer, its training data, and other data that it takes.
CASES = [
    (pre.StandardScaler(ddof=1), INCOMPLETE, X * 3),
    (pre.StandardScaler(with_mean=False), TIED * 1e-20, TIED),
    (pre.MinMaxScaler([-1, 2], clip=True), INCOMPLETE, X * 3),
    (pre.MaxAbsScaler(), INCOMPLETE, X.astype(np.float32)),
    (pre.RobustScaler(unit_variance=True), INCOMPLETE, X.astype(np.float32)),
    (pre.QuantileTransformer(n_quantiles=20), INCOMPLETE, X * 3),
    (pre.QuantileTransformer(n_quantiles=50, output_distribution="normal"), TIED, TIED / 2),
    (pre.KBinsDiscretizer(4), TIED, TIED * 2),
    (pre.KBinsDiscretizer([2, 3, 9], encode="ordinal"), X * 1e-12, X.astype(np.float32) * 1e-12),
    (pre.KBinsDiscretizer(3, encode="onehot-dense", strategy="kmeans"), X, X * 3),
    (pre.PolynomialFeatures((2, 3), include_bias=False), X, X.astype(int)),
    (pre.OneHotEncoder(sparse_output=False, drop="first"), WORDS, WORDS[:5]),
    (pre.OneHotEncoder(handle_unknown="ignore", dtype=np.int8), WORDS, NEW_WORDS),
    (pre.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3), WORDS, NEW_WORDS),
    (pre.OneHotEncoder(max_categories=1), WORDS, WORDS[:5]),
    (pre.OneHotEncoder(max_categories=4, drop=["b", "mid", 1]), WORDS, WORDS[:5]),
    (pre.OneHotEncoder(min_frequency=0.07), EVEN, EVEN[:5]),
    (pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), WORDS, NEW_WORDS),
    (pre.OrdinalEncoder(max_categories=2, encoded_missing_value=-2, dtype=np.int16), WORDS, WORDS[:5]),
    (impute.SimpleImputer(add_indicator=True), EMPTY, EMPTY.mask(X < -1)),
    (impute.SimpleImputer(strategy=np.max, keep_empty_features=True), EMPTY, EMPTY.astype(np.float32)),
    (impute.SimpleImputer(strategy="most_frequent", missing_values=-1), X.astype(int), -X.astype(int)),
    (impute.SimpleImputer(strategy="most_frequent"), X.astype(int), INCOMPLETE),
    (impute.SimpleImputer(strategy="constant", fill_value=2.5), INCOMPLETE, X.mask(X < 0)),
    (impute.SimpleImputer(strategy="constant"), SPELLINGS, SPELLINGS[::-1]),
    (impute.SimpleImputer(strategy="most_frequent"), WORDS[["word"]], NEW_WORDS[["word"]]),
    (impute.KNNImputer(n_neighbors=3, add_indicator=True), INCOMPLETE, X.mask(X < -1)),
    (VarianceThreshold(0.5, ddof=1), TIED, TIED.astype(int)),
]


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-6)
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12, strict=True)
    else:
        assert_same_bits(found, expected)


def exported(fitted):
    """The copy after a round trip through pickle."""
    before = pickle.dumps(fitted)
    saved = pickle.dumps(to_sklearn(fitted))
    assert b"fastml" not in saved
    assert pickle.dumps(fitted) == before
    return pickle.loads(saved)


def test_every_shared_transformer_has_a_converter_and_a_case():
    shared = [
        getattr(getattr(fastml, package), name) for package in GROUP_OF for name in shared_names(package)
    ]
    names = {kind.__name__ for kind in shared if hasattr(kind, "transform")}
    assert names == CONVERTERS.keys() == {"LabelEncoder", *(type(case[0]).__name__ for case in CASES)}


@pytest.mark.parametrize(("template", "train", "new"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_the_copy_gives_the_same_output(template, train, new):
    ours = clone(template).fit(train)
    is_dense = isinstance(ours.transform(train), np.ndarray)
    for output in ("default", "pandas")[: 1 + is_dense]:
        theirs = exported(ours.set_output(transform=output))
        assert type(getattr(theirs, "steps", [("", theirs)])[0][1]).__name__ == type(ours).__name__
        assert_same(theirs.get_feature_names_out(), ours.get_feature_names_out())
        for data in (train, new):
            assert_same(theirs.transform(data), ours.transform(data))


def test_indicators_of_text_flag_none_and_nan():
    ours = impute.SimpleImputer(strategy="most_frequent", add_indicator=True).fit(SPELLINGS)
    assert_same(exported(ours).transform(SPELLINGS), ours.transform(SPELLINGS))


def test_labels_keep_their_codes():
    theirs = exported(pre.LabelEncoder().fit(["spam", "ham"]))
    assert theirs.transform(["ham", "spam"]).tolist() == [0, 1]


def test_the_copy_shares_no_array():
    ours = pre.StandardScaler().fit(X)
    assert not np.shares_memory(to_sklearn(ours).mean_, ours.mean_)


def model():
    numbers = make_union(pre.StandardScaler(), pre.KBinsDiscretizer(3, encode="onehot-dense"))
    columns = make_column_transformer(
        (make_pipeline(impute.SimpleImputer(), numbers), ["a", "b", "c"]),
        (pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["word"]),
        (pre.OrdinalEncoder(), ["grade"]),
    )
    return make_pipeline(columns, SelectKBest(f_classif, k=12), LogisticRegression())


TABLE = INCOMPLETE.assign(word=WORDS.word.to_numpy(), grade=GRADES)


def test_a_search_is_converted_throughout_and_can_be_fitted_again():
    imputer = impute.SimpleImputer(strategy="median").set_output(transform="pandas")
    grid = {"columntransformer__pipeline__simpleimputer": [imputer]}
    cv = model_selection.StratifiedKFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(
        model().set_output(transform="pandas"), grid, cv=cv, scoring=metrics.get_scorer("roc_auc")
    ).fit(TABLE, y)
    theirs = exported(search)
    assert_same(theirs.predict_proba(TABLE), search.predict_proba(TABLE))
    assert theirs.score(TABLE, y) == pytest.approx(search.score(TABLE, y))
    assert repr(theirs.cv) == repr(cv)
    assert clone(theirs).fit(TABLE, y).best_score_ > 0.5


def test_a_lambda_is_passed_on():
    ours = make_pipeline(FunctionTransformer(lambda table: table * 2), pre.StandardScaler()).fit(X)
    assert_same(to_sklearn(ours).transform(X), ours.transform(X))


def test_onnxruntime_gives_the_same_probabilities():
    # skl2onnx lags behind the newest scikit-learn, so it is the run at the lowest versions that tests this.
    skl2onnx, onnxruntime = (
        pytest.importorskip(name, exc_type=ImportError) for name in ("skl2onnx", "onnxruntime")
    )
    table = TABLE.astype({**dict.fromkeys("abc", np.float32), "grade": object, "word": object})
    ours = model().fit(table.assign(grade=GRADES), y)
    table[list("abc")] += np.float32(0.001)  # off the edges, which ONNX rounds to float32
    types = skl2onnx.common.data_types
    inputs = [
        (name, (types.FloatTensorType if name in X else types.StringTensorType)([None, 1])) for name in table
    ]
    graph = skl2onnx.to_onnx(
        to_sklearn(ours), initial_types=inputs, options={LogisticRegression: {"zipmap": False}}
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    found = session.run(None, {name: table[[name]].to_numpy() for name in table})[1]
    np.testing.assert_allclose(found, ours.predict_proba(table), atol=1e-5)


def test_skops_stores_the_copy():
    io = pytest.importorskip("skops.io")
    words = make_pipeline(impute.SimpleImputer(strategy="constant"), pre.OneHotEncoder(sparse_output=False))
    for ours, data in ((model()[:-1].fit(TABLE, y), TABLE), (words.fit(SPELLINGS), SPELLINGS)):
        saved = io.dumps(to_sklearn(ours))
        unknown = io.get_untrusted_types(data=saved)
        assert not any("fastml" in name for name in unknown)
        assert_same(io.loads(saved, trusted=unknown).transform(data), ours.transform(data))


class Subclass(pre.StandardScaler):
    pass


DESCENDING = pd.DataFrame({"n": pd.Categorical([1, 2, 3], [3, 1, 2], ordered=True)})
MIXED = pd.DataFrame({"word": ["a", None], "n": [1.0, 2.0]})


@pytest.mark.parametrize(
    ("step", "data", "reason"),
    [
        (pre.BinaryEncoder(), WORDS, "no equivalent"),
        (Subclass(), X, "no equivalent"),
        (pre.KBinsDiscretizer(missing_bin=True), X, "no missing_bin=True"),
        (pre.KBinsDiscretizer(dtype=np.float32), X, "across the edges"),
        (pre.MinMaxScaler(), X + 1e13, "scikit-learn gives"),
        (pre.QuantileTransformer(output_distribution="normal"), X * 1e-9, "scikit-learn gives"),
        (pre.OneHotEncoder(handle_unknown="ignore"), SPELLINGS, "None from NaN"),
        (pre.OrdinalEncoder(), DESCENDING, "declared order"),
        (pre.OrdinalEncoder(), [[2**60], [2**60 + 1]], r"above 2\^53"),
        (impute.SimpleImputer(strategy="constant", missing_values="?"), SPELLINGS, "let None through"),
        (impute.SimpleImputer(strategy="most_frequent").set_output(transform="pandas"), MIXED, "objects"),
        (impute.KNNImputer(aggregate="median"), X, "no aggregate='median'"),
        (impute.KNNImputer(), TIED, "other donors"),
        (impute.KNNImputer(), X + 1e9, "scikit-learn gives"),
        (VarianceThreshold(feature_groups=[0, 1, 2, 3, 3]), TIED, "keeps columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_step_that_would_differ_is_refused_by_name(step, data, reason):
    name = type(step).__name__
    with pytest.raises(ValueError, match=rf"{name} \(step '{name.lower()}'\) can't .*{reason}"):
        to_sklearn(make_pipeline(step).fit(data))


def test_rounding_before_bin_edges_is_refused():
    with pytest.raises(ValueError, match=r"MinMaxScaler .* 'kbinsdiscretizer'"):
        to_sklearn(make_pipeline(pre.MinMaxScaler(), pre.KBinsDiscretizer()).fit(TIED))


def test_a_metric_that_is_only_ours_is_refused():
    with pytest.raises(ValueError, match=r"specificity_score .* no equivalent"):
        to_sklearn(make_scorer(metrics.specificity_score))


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        to_sklearn(pre.StandardScaler())
