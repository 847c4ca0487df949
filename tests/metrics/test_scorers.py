import pickle
import warnings

import pytest
import sklearn.metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from fastml import metrics
from fastml.metrics._scorers import RECIPES


@pytest.mark.parametrize("name", sklearn.metrics.get_scorer_names())
def test_every_name_gives_the_same_scorer_on_our_metric_where_we_have_one(name):
    ours, theirs = metrics.get_scorer(name), sklearn.metrics.get_scorer(name)
    assert vars(ours) | {"_score_func": None} == vars(theirs) | {"_score_func": None}
    metric = theirs._score_func.__name__
    assert ours._score_func is (getattr(metrics, metric) if metric in vars(metrics) else theirs._score_func)


@pytest.mark.parametrize("name", [name for name in RECIPES if not name.endswith("samples")])
def test_scores_agree_after_pickling(name):
    X, y = make_classification(200, random_state=0)
    model, weights = LogisticRegression().fit(X, y), 1 + X[:, 0] ** 2
    scorer = pickle.loads(pickle.dumps(metrics.get_scorer(name)))
    expected = sklearn.metrics.get_scorer(name)(model, X, y, sample_weight=weights)
    with warnings.catch_warnings(action="error"):
        assert scorer(model, X, y, sample_weight=weights) == pytest.approx(expected, rel=1e-12)


def test_callables_and_none_pass_through_and_unknown_names_are_refused():
    assert metrics.get_scorer(len) is len
    assert metrics.get_scorer(None) is None
    with pytest.raises(ValueError, match="'rock_auc'"):
        metrics.get_scorer("rock_auc")
