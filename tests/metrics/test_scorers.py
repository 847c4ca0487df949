import functools
import pickle
import warnings

import pytest
import sklearn.metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from fastml import metrics
from fastml.metrics._registry import METRICS, find


@pytest.mark.parametrize("name", sklearn.metrics.get_scorer_names())
def test_every_name_gives_the_same_scorer_on_our_metric_where_we_have_one(name):
    ours, theirs = metrics.get_scorer(name), sklearn.metrics.get_scorer(name)
    for scorer in (ours, theirs):
        scorer._kwargs = {
            key: value for key, value in scorer._kwargs.items() if value != "binary"
        }  # the default
    assert vars(ours) | {"_score_func": None} == vars(theirs) | {"_score_func": None}
    metric = theirs._score_func.__name__
    assert ours._score_func is (getattr(metrics, metric) if metric in vars(metrics) else theirs._score_func)


@pytest.mark.parametrize(
    "name",
    [name for name in sklearn.metrics.get_scorer_names() if name in METRICS and not name.endswith("samples")],
)
def test_scores_agree_after_pickling(name):
    X, y = make_classification(200, random_state=0)
    model, weights = LogisticRegression().fit(X, y), 1 + X[:, 0] ** 2
    scorer = pickle.loads(pickle.dumps(metrics.get_scorer(name)))
    expected = sklearn.metrics.get_scorer(name)(model, X, y, sample_weight=weights)
    with warnings.catch_warnings(action="ignore" if name == "top_k_accuracy" else "error"):
        assert scorer(model, X, y, sample_weight=weights) == pytest.approx(expected, rel=1e-12)


def test_callables_and_none_pass_through_and_unknown_names_are_refused():
    assert metrics.get_scorer(len) is len
    assert metrics.get_scorer(None) is None
    with pytest.raises(ValueError, match="'rock_auc'"):
        metrics.get_scorer("rock_auc")


def test_our_own_names_make_scorers_and_a_loss_is_negated():
    X, y = make_classification(200, random_state=0)
    model = LogisticRegression().fit(X, y)
    assert metrics.get_scorer("specificity")(model, X, y) == metrics.specificity_score(y, model.predict(X))
    assert metrics.get_scorer("log_loss")(model, X, y) == metrics.get_scorer("neg_log_loss")(model, X, y) < 0


def test_a_metric_is_found_by_any_name_or_function_but_not_by_a_users_namesake():
    def f1_score(y_true, y_pred):
        return 0

    wrapper = functools.wraps(metrics.f1_score)(lambda *data: 0)
    for spelling in ("f1", "f1_score", metrics.f1_score, sklearn.metrics.f1_score):
        assert find(spelling) is METRICS["f1"]
    assert find(f1_score) is find(wrapper) is find("f2") is None
