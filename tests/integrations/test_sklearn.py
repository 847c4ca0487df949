"""Under the patch, scikit-learn's objects reach our code and stay what they were."""

import inspect
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from sklearn import impute, metrics, model_selection, preprocessing
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import fastml
from fastml.integrations import _sklearn_methods, patch_sklearn, unpatch_sklearn
from fastml.integrations._sklearn import GROUP_OF, _draws_as_we_do, shared_names

X, y = make_classification(300, 6, random_state=0)
SHARED = [getattr(getattr(sklearn, package), name) for package in GROUP_OF for name in shared_names(package)]
SPLITTERS = [kind for kind in SHARED if hasattr(kind, "split")]


@pytest.fixture(autouse=True)
def patched_at_any_size_and_then_unpatched(monkeypatch):
    monkeypatch.setattr(_sklearn_methods, "_LEAST_VALUES", 1)
    yield
    unpatch_sklearn()


@contextmanager
def answers():
    """The names of our functions outside `integrations` that return an array or a number in the block."""
    names = set()

    def note(frame, event, result):
        module = frame.f_globals.get("__name__", "")
        is_ours = module.startswith("fastml.") and not module.startswith("fastml.integrations")
        if event == "return" and is_ours and result is not None:
            names.add(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        yield names
    finally:
        sys.setprofile(None)


def snapshot():
    """Every shared name, the members of the classes, and what each function's decorator holds."""
    members = [value for kind in SHARED if isinstance(kind, type) for value in vars(kind).values()]
    functions = [value for value in SHARED + members if inspect.isfunction(value)]
    return functions + [id(cell.cell_contents) for value in functions for cell in value.__closure__ or ()]


def test_names_keep_their_objects_and_all_is_restored():
    before, signatures = snapshot(), [inspect.signature(kind.split) for kind in SPLITTERS]
    patch_sklearn("all")
    patch_sklearn("all")
    assert snapshot() != before
    assert [getattr(getattr(sklearn, p), name) for p in GROUP_OF for name in shared_names(p)] == SHARED
    assert [inspect.signature(kind.split) for kind in SPLITTERS] == signatures
    saved = SHARED + [kind.split for kind in SPLITTERS]
    assert pickle.loads(pickle.dumps(saved)) == saved
    assert type(model_selection.check_cv(5, y, classifier=True)) is model_selection.StratifiedKFold
    unpatch_sklearn()
    assert snapshot() == before


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        (None, {"roc_auc_score", "roc_curve", "_splits"}),
        ("scorers", {"roc_auc_score"}),
        (["roc_auc", "StandardScaler"], {"roc_auc_score", "transform"}),
        ("splitters", {"_splits"}),
        ("impute", set()),
        ("all", {"roc_auc_score", "roc_curve", "_splits", "transform"}),
    ],
)
def test_only_chooses_what_reaches_our_code(only, expected):
    model = make_pipeline(preprocessing.StandardScaler(), LogisticRegression())
    with patch_sklearn(only), answers() as names:
        model_selection.cross_val_score(model, X, y, cv=5, scoring="roc_auc")
        metrics.roc_curve(y, X[:, 0])
    assert names & {"roc_auc_score", "roc_curve", "_splits", "transform"} == expected


def test_every_shared_metric_is_patched():
    for name in set(shared_names("metrics")) - {"get_scorer"}:
        before = snapshot()
        with patch_sklearn(name):
            assert snapshot() != before, name


def test_earlier_imports_and_displays_reach_our_code():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    with patch_sklearn(), answers() as names:
        roc_auc_score(y, X[:, 0])
        metrics.RocCurveDisplay.from_predictions(y, X[:, 0], ax=Figure().subplots())
        metrics.PrecisionRecallDisplay.from_predictions(y, X[:, 0], ax=Figure().subplots())
        metrics.ConfusionMatrixDisplay.from_predictions(y, y, ax=Figure().subplots())
    assert names >= {"roc_auc_score", "roc_curve", "precision_recall_curve", "confusion_matrix"}


def test_nested_blocks_undo_their_own_part():
    before = snapshot()
    with patch_sklearn("KFold"):
        outer = snapshot()
        with pytest.raises(KeyError), patch_sklearn(["KFold", "StandardScaler", "LabelEncoder"]):
            assert snapshot() != outer
            raise KeyError
        assert snapshot() == outer != before
    assert snapshot() == before


def test_an_unknown_name_is_refused_and_nothing_changes():
    before = snapshot()
    with pytest.raises(ValueError, match="no replacement for 'r2_score'"):
        patch_sklearn(["metrics", "r2_score"])
    assert snapshot() == before


def search(n_jobs=None):
    bins = preprocessing.KBinsDiscretizer(4, subsample=None)
    model = make_pipeline(preprocessing.StandardScaler(), bins, LogisticRegression())
    cv = model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
    scoring = ["roc_auc", "f1_macro", "neg_log_loss"]
    grid = {"logisticregression__class_weight": [None, {0: 5, 1: 1}]}
    return model_selection.GridSearchCV(
        model, grid, scoring=scoring, refit="roc_auc", cv=cv, n_jobs=n_jobs, error_score="raise"
    ).fit(X, y)


def scores(fitted):
    return [values for name, values in fitted.cv_results_.items() if name.startswith("split")]


def test_a_search_agrees_with_the_original_and_is_saved_without_us():
    original = search()
    with patch_sklearn("all"):
        serial, parallel = search(n_jobs=1), search(n_jobs=2)
        saved = pickle.dumps(serial)
    np.testing.assert_allclose(scores(serial), scores(parallel), rtol=1e-9)
    np.testing.assert_allclose(scores(serial), scores(original), rtol=1e-9)
    assert b"fastml" not in saved
    assert pickle.loads(saved).score(X, y) == pytest.approx(original.score(X, y))


@pytest.mark.parametrize("kind", SPLITTERS, ids=lambda kind: kind.__name__)
def test_splitters_draw_the_same_rows_and_leave_subclasses_alone(kind):
    groups = np.arange(300) ** 2 // 2500 if "Group" in kind.__name__ else None
    options = {"shuffle": True} if "shuffle" in inspect.signature(kind).parameters else {}

    def splits(kind):
        rng = np.random.RandomState(0)
        drawn = kind(n_splits=3, random_state=rng, **options).split(X, y, groups)
        return [rows.tolist() for pair in drawn for rows in pair], rng.rand()

    expected = splits(kind)
    with patch_sklearn(kind.__name__):
        with answers() as names:
            assert splits(type("Subclass", (kind,), {})) == expected
        assert "_splits" not in names
        with answers() as names:
            assert splits(kind) == expected
        assert ("_splits" in names) == _draws_as_we_do(kind)


def outcome(job):
    """What a job returns, or its error, and its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = job()
        except (IndexError, TypeError, ValueError) as error:
            result = repr(error)
    return result, {str(warning.message) for warning in caught}


PROBABILITIES = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]])
GRADES = pd.Series(pd.Categorical(["low", "mid", "high", "low"], ["low", "mid", "high"], ordered=True))


@pytest.mark.parametrize(
    "job",
    [
        lambda: metrics.roc_auc_score([0, 1], [0.5, np.nan]),
        lambda: metrics.f1_score([0, 1, 2], [0, 1, 2]),
        lambda: metrics.f1_score([0, 1], [0, 1], average="mean"),
        lambda: metrics.log_loss([0, 1, 2], PROBABILITIES, labels=[2, 0, 1]),
        lambda: metrics.log_loss([0, 1, 2], pd.DataFrame(PROBABILITIES, columns=[2, 0, 1])),
        lambda: metrics.cohen_kappa_score(GRADES, GRADES[::-1], weights="linear"),
        lambda: list(model_selection.KFold(5).split(X[:3])),
        lambda: len(list(model_selection.KFold(2).split(X, y, y))),
        lambda: model_selection.train_test_split(X, y[:5]),
        lambda: preprocessing.KBinsDiscretizer(subsample=None).fit(np.where(X > 2, np.nan, X)),
        lambda: preprocessing.KBinsDiscretizer().fit(X).transform(np.where(X > 2, np.nan, X)),
        lambda: preprocessing.StandardScaler().transform(X),
        lambda: preprocessing.StandardScaler().fit(X).transform(X[:, :3]),
        lambda: preprocessing.OneHotEncoder().fit(X[:5]).transform(X[:6]),
        lambda: (
            preprocessing.OneHotEncoder(drop="first", handle_unknown="ignore").fit(X[:5]).transform(X).nnz
        ),
    ],
)
def test_errors_and_readings_are_scikit_learns(job):
    expected = outcome(job)
    with patch_sklearn("all"):
        assert outcome(job) == expected


NAMES = list("abcdef")
INCOMPLETE = np.where(X > 1.5, np.nan, X)
TEXT = pd.DataFrame({"word": np.array(["b", "a", "c"])[y + (X[:, 0] > 0)], "count": y * 5})
NUMBERS = {
    "array": X,
    "float32": X.astype(np.float32),
    "pandas": pd.DataFrame(X, columns=NAMES, index=np.arange(300)[::-1]),
    "polars": pl.DataFrame(X, NAMES),
    "ties": np.c_[X.round(), np.ones(300), X[:, 0] > 1, X[:, 0] < 1],
    "tiny": X * 1e-17,
    "missing": INCOMPLETE,
    "integers": (X * 9).astype(int),
}
CATEGORIES = {
    "text": TEXT,
    "polars": pl.from_pandas(TEXT),
    "numbers": INCOMPLETE.round(),
    "declared order": pd.DataFrame({"grade": GRADES}),
    "None and NaN": np.array([["a"], [None], [np.nan], ["a"]], object),
    "nullable": pd.DataFrame({"n": pd.array([3, None, 1, 3])}),
}
OF_NUMBERS = [
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False, with_std=False),
    preprocessing.MinMaxScaler((-1, 2)),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.KBinsDiscretizer(2, encode="ordinal"),
    preprocessing.KBinsDiscretizer(4),
    preprocessing.KBinsDiscretizer(4, strategy="uniform", encode="onehot-dense", dtype=np.float32),
    preprocessing.PolynomialFeatures(3),
    impute.SimpleImputer(add_indicator=True),
    impute.SimpleImputer(strategy="median"),
]
OF_CATEGORIES = [
    preprocessing.OneHotEncoder(handle_unknown="ignore"),
    preprocessing.OneHotEncoder(drop="if_binary", sparse_output=False),
    preprocessing.OrdinalEncoder(),
    preprocessing.OrdinalEncoder(max_categories=2),
]


def assert_same_state(found, expected):
    assert type(found) is type(expected)
    if hasattr(expected, "get_params"):
        assert vars(found).keys() == vars(expected).keys()
        assert_same_state(*([vars(each)[name] for name in vars(expected)] for each in (found, expected)))
    elif isinstance(expected, list) or (isinstance(expected, np.ndarray) and expected.dtype == object):
        for pair in zip(found, expected, strict=True):
            assert_same_state(*pair)
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-30, strict=True)
    else:
        np.testing.assert_equal(found, expected)


def assert_same_bits(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    elif scipy.sparse.issparse(expected):
        np.testing.assert_array_equal(found.toarray(), expected.toarray(), strict=True)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("template", "data"),
    [
        pytest.param(template, data, id=f"{template}-{name}")
        for templates, tables in ((OF_NUMBERS, NUMBERS), (OF_CATEGORIES, CATEGORIES))
        for template in templates
        for name, data in tables.items()
    ],
)
def test_a_transformer_has_the_same_state_and_output(template, data):
    expected, expected_warnings = outcome(lambda: clone(template).fit(data))
    with patch_sklearn("all"):
        fitted, found_warnings = outcome(lambda: clone(template).fit(data))
    assert found_warnings == expected_warnings
    assert_same_state(fitted, expected)
    if isinstance(fitted, str):
        return
    for output in ("default", "pandas"):
        served = outcome(lambda: fitted.set_output(transform=output).transform(data))[0]  # noqa: B023
        with patch_sklearn("all"):
            patched = outcome(lambda: fitted.transform(data))[0]
        if isinstance(served, str):
            assert patched.startswith(served.partition("(")[0])
        else:
            assert_same_bits(patched, served)


@pytest.mark.parametrize("name", _sklearn_methods._METHODS)
def test_each_listed_method_is_ours_and_a_subclass_keeps_the_original(name, monkeypatch):
    results = []

    def recorded(step):
        return step and (lambda *args: results.append(step(*args)) or results[-1])

    steps = _sklearn_methods._METHODS[name]
    monkeypatch.setitem(_sklearn_methods._METHODS, name, tuple(map(recorded, steps)))
    kind = getattr(preprocessing, name, None) or getattr(impute, name)
    with patch_sklearn(name):
        type("Subclass", (kind,), {})().fit(X).transform(X)
        assert not results
        make_pipeline(kind(), LogisticRegression()).fit(X, y)
    assert sum(result is not NotImplemented for result in results) == sum(map(bool, steps))


def test_later_batches_continue_a_patched_fit():
    expected = preprocessing.StandardScaler().fit(INCOMPLETE)
    with patch_sklearn("all"):
        scaler = preprocessing.StandardScaler().partial_fit(INCOMPLETE[:100]).partial_fit(INCOMPLETE[100:])
    assert_same_state(scaler, expected)


def test_weights_are_routed_to_a_patched_scorer():
    def routed():
        scorer = metrics.get_scorer("roc_auc").set_score_request(sample_weight=True)
        model = LogisticRegression().set_fit_request(sample_weight=False)
        params = {"sample_weight": X[:, 0] ** 2}
        return model_selection.cross_val_score(model, X, y, scoring=scorer, params=params)

    with sklearn.config_context(enable_metadata_routing=True):
        expected = routed()
        with patch_sklearn():
            np.testing.assert_allclose(routed(), expected)


def test_a_metric_passed_as_a_scorer_is_still_refused():
    with patch_sklearn(), pytest.raises(ValueError, match="make_scorer"):
        metrics.check_scoring(LogisticRegression(), metrics.f1_score)


def test_their_estimators_work_with_everything_patched():
    table = np.column_stack([X, y * (X[:, 0] > 0)])
    model = HistGradientBoostingClassifier(
        max_iter=3, categorical_features=[6], class_weight="balanced", early_stopping=True, random_state=0
    )
    expected = model.fit(table, y).predict_proba(table)
    with patch_sklearn("all"):
        np.testing.assert_array_equal(model.fit(table, y).predict_proba(table), expected)


class OnGpu:
    """Says that it is on a GPU, and notes who reads it all the same."""

    def __init__(self, values):
        self.values, self.shape, self.readers = np.array(values), (len(values),), set()

    def __dlpack_device__(self):
        return 2, 0

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        self.readers.add(sys._getframe(1).f_globals["__name__"].partition(".")[0])
        return np.asarray(self.values, dtype)


def test_gpu_arrays_and_sparse_targets_go_to_the_original():
    labels, indicators = OnGpu([0, 1, 1, 0]), scipy.sparse.csr_array(np.eye(3))
    expected = list(model_selection.RepeatedStratifiedKFold(n_splits=2, random_state=0).split(X[:4], labels))
    with patch_sklearn():
        assert metrics.accuracy_score([0, 1, 1, 1], y_pred=labels) == 0.75
        assert metrics.f1_score(indicators, indicators, average="macro") == 1
        folds = model_selection.RepeatedStratifiedKFold(n_splits=2, random_state=0).split(X[:4], labels)
        np.testing.assert_array_equal(list(folds), expected)
    assert "fastml" not in labels.readers


def failures(package, folder, patched):
    """The tests that a package ships and that fail."""
    report, patch = folder / f"{patched}.xml", "import fastml; fastml.patch_sklearn('all'); " * patched
    small_too = "import fastml.integrations._sklearn_methods as m; m._LEAST_VALUES = 1; "
    script = f"import sys; sys.path.append({str(Path(fastml.__file__).parents[1])!r}); {small_too}{patch}"
    options = ["--pyargs", package, "-q", "-p", "no:cacheprovider", f"--junitxml={report}"]
    options += ["--continue-on-collection-errors", "-k", OFFLINE]
    command = [sys.executable, "-c", f"{script}import pytest; pytest.main({options})"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = [case for case in cases if {"failure", "error"} & {child.tag for child in case}]
    assert len(cases) > 2 * len(failed)
    return {(case.get("classname"), case.get("name")) for case in failed}


# Leaves out the tests that download data or models, or open a browser.
OFFLINE = "not (datasets or fetch or zenodo or text_encoder or TextEncoder or llm or serve or open)"


@pytest.mark.slow
@pytest.mark.parametrize("package", ["imblearn", "skrub"])
def test_other_libraries_fail_no_more_of_their_tests(package, tmp_path):
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    assert failures(package, tmp_path, patched=True) <= failures(package, tmp_path, patched=False)
