import json

import numpy as np
import pytest
import sklearn.model_selection as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

from benchmarks.model_tests import FOLD_CASES, fold_alarms
from fastml.model_selection import KFold, cross_compare
from fastml.model_selection._cross_compare import corrected_t_tests
from tests.estimator_checks import assert_plain_pickle

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
Y = (X[:, 0] + RNG.normal(size=120) > 0).astype(int)
GROUPS = np.arange(120) % 12
MODELS = {"<dummy>": DummyClassifier(), "bayes": GaussianNB(), 3: LogisticRegression()}


@pytest.mark.parametrize("scoring", [None, "roc_auc", "neg_log_loss", "f1_macro"])
def test_scores_are_cross_validates_and_tests_are_corrected(scoring):
    result = cross_compare(MODELS, X, Y, cv=4, scoring=scoring)
    for name, model in MODELS.items():
        assert_allclose(result.scores[name], theirs.cross_val_score(model, X, Y, cv=4, scoring=scoring))
        assert result.learning_times[name].shape == result.prediction_times[name].shape == (4,)
    differences = np.array(
        [result.scores[a] - result.scores[b] for a, b in zip(*map(result.pairs.get, "ab"))]
    )
    mean, error = differences.mean(axis=1), np.sqrt(differences.var(axis=1, ddof=1) * (1 / 4 + 30 / 90))
    assert (mean >= 0).all() and list(result.scores)[-1] == "<dummy>"
    assert_allclose([result.pairs["low"], result.pairs["high"]], stats.t.interval(0.95, 3, mean, error))
    unadjusted = np.sort(2 * stats.t.sf(mean / error, 3))
    assert_allclose(np.sort(result.pairs["pvalue"]), np.maximum.accumulate(unadjusted * [3, 2, 1]).clip(0, 1))


def test_an_unseeded_splitter_gives_every_model_the_same_folds():
    result = cross_compare({"a": Ridge(), "b": Ridge()}, X, X[:, 0] + Y, cv=KFold(3, shuffle=True))
    assert_array_equal(result.scores["a"], result.scores["b"])
    assert result.pairs["pvalue"] == 1


def test_a_constant_difference_is_no_certainty():
    scores = np.array([0.7, 0.8, 0.6, 0.9])
    pairs = corrected_t_tests({"a": scores + 0.1, "b": scores}, 1 / 3)
    assert pairs["pvalue"] == 0.125 and np.isnan(pairs["low"])


def test_groups_stay_whole():
    expected = theirs.cross_val_score(GaussianNB(), X, Y, groups=GROUPS, cv=theirs.StratifiedGroupKFold(3))
    assert_allclose(cross_compare(MODELS, X, Y, cv=3, groups=GROUPS).scores["bayes"], expected)


def test_report_json_pickle_and_progress(capsys):
    result = cross_compare(MODELS, X, Y, cv=3, progress=True)
    assert "3/3" in capsys.readouterr().err
    assert "bayes vs <dummy>" in repr(result) and "<dummy>" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert result.to_dict()["scores"]["3"] == result.scores[3].tolist()
    assert repr(assert_plain_pickle(result)) == repr(result)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": [GaussianNB()]}, "a dict"),
        ({"estimators": {"a": GaussianNB()}}, "at least 2 models"),
        ({"estimators": {"a": GaussianNB(), "b": Ridge()}}, "Give scoring"),
        ({"cv": theirs.ShuffleSplit(1)}, "at least 2 splits"),
        ({"cv": KFold(3), "groups": GROUPS}, "on both sides"),
        ({"y": Y[1:]}, "X has 120, y has 119"),
        ({"y": np.sort(Y), "cv": KFold(4), "scoring": "roc_auc"}, "'<dummy>' is undefined on split 0"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(ValueError, match=message):
        cross_compare(**{"estimators": MODELS, "X": X, "y": Y} | options)


def test_equal_models_seldom_differ():
    corrected, plain = fold_alarms(FOLD_CASES[0], trials=400)
    assert corrected <= 0.06 and corrected < plain
