import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import sklearn
from sklearn import metrics, model_selection, preprocessing
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastml
from fastml.integrations import PatchedFunction, patch_sklearn, unpatch_sklearn
from fastml.integrations._sklearn import GROUP_OF, shared_names

X, y = make_classification(300, 6, random_state=0)


@pytest.fixture(autouse=True)
def unpatched_afterwards():
    yield
    unpatch_sklearn()


def snapshot():
    """Every function and class in scikit-learn's modules, and the metric of every scorer."""
    patch_sklearn([])  # only imports
    return {
        (module_name, name): value
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("sklearn.")
        for name, value in vars(module).items()
        if callable(value)
    } | {("scorers", name): metrics.get_scorer(name)._score_func for name in metrics.get_scorer_names()}


def changed_since(before):
    now = snapshot()
    return {key for key, value in before.items() if now[key] is not value}


@pytest.mark.parametrize(
    ("only", "places"),
    [
        (None, {"sklearn.metrics", "scorers", "sklearn.model_selection"}),
        ("transformers", {"sklearn.preprocessing", "sklearn.impute", "sklearn.feature_selection"}),
        (["scorers", "impute"], {"scorers", "sklearn.impute"}),
        ("all", {"scorers", *(f"sklearn.{package}" for package in GROUP_OF)}),
    ],
)
def test_only_public_packages_change_and_all_is_restored(only, places):
    before, split = snapshot(), fastml.model_selection.KFold.split
    patch_sklearn(only)
    patch_sklearn(only)
    assert {place for place, _ in changed_since(before)} == places
    unpatch_sklearn()
    assert not changed_since(before)
    assert fastml.model_selection.KFold.split is split


def test_single_names_and_nested_blocks():
    before = snapshot()
    with patch_sklearn("KFold"):
        with pytest.raises(KeyError), patch_sklearn(["KFold", "StandardScaler"]):
            assert preprocessing.StandardScaler is fastml.preprocessing.StandardScaler
            raise KeyError
        assert changed_since(before) == {("sklearn.model_selection", "KFold")}
    assert not changed_since(before)


def test_the_label_encoder_is_replaced_only_by_name():
    patch_sklearn("all")
    assert preprocessing.LabelEncoder is not fastml.preprocessing.LabelEncoder
    patch_sklearn("LabelEncoder")
    assert preprocessing.LabelEncoder is fastml.preprocessing.LabelEncoder


def test_an_unknown_name_is_refused_and_nothing_changes():
    before = snapshot()
    with pytest.raises(ValueError, match="no replacement for 'r2_score'"):
        patch_sklearn(["metrics", "r2_score"])
    assert not changed_since(before)


def test_their_functions_and_classes_still_pickle():
    theirs = [getattr(getattr(sklearn, p), name) for p in GROUP_OF for name in shared_names(p)]
    with patch_sklearn("all"):
        assert pickle.loads(pickle.dumps(theirs)) == theirs


def search(n_jobs=None):
    model = make_pipeline(preprocessing.StandardScaler(), LogisticRegression())
    cv = model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
    scoring = ["roc_auc", "f1_macro", "neg_log_loss"]
    grid = {"logisticregression__class_weight": [None, {0: 5, 1: 1}]}
    return model_selection.GridSearchCV(
        model, grid, scoring=scoring, refit="roc_auc", cv=cv, n_jobs=n_jobs, error_score="raise"
    ).fit(X, y)


def scores(fitted):
    return [values for name, values in fitted.cv_results_.items() if name.startswith("split")]


def test_a_search_agrees_with_the_original_and_across_processes():
    original = search()
    with patch_sklearn("all"):
        serial, parallel = search(n_jobs=1), search(n_jobs=2)
        saved = pickle.dumps(serial)
    np.testing.assert_array_equal(scores(serial), scores(parallel))
    np.testing.assert_allclose(scores(serial), scores(original), rtol=1e-9)
    loaded = pickle.loads(saved)
    assert isinstance(loaded.scorer_["roc_auc"]._score_func, PatchedFunction)
    assert loaded.score(X, y) == pytest.approx(original.score(X, y))


def test_a_patched_metric_is_ours():
    with patch_sklearn(), pytest.raises(ValueError, match=r"y_score .* at row 1"):
        metrics.roc_auc_score([0, 1], [0.5, np.nan])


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


def test_modules_that_scikit_learn_imports_late_keep_its_own_classes():
    script = (
        "import fastml.integrations as i; i.patch_sklearn('all'); "
        "import sklearn.ensemble._forest as forest; print(forest.OneHotEncoder.__module__)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(fastml.__file__).parents[1])
    assert output.startswith(b"sklearn.")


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
