"""fastml under other tools: scikit-learn and compiled code."""

import numpy as np

from fastml import integrations, kernels, metrics

from ..registry import Contest, case
from ..tables import labels, table


def grid_search(X, y):
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.naive_bayes import BernoulliNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

    # On all rows, or the two would have different edges.
    bins = KBinsDiscretizer(8, encode="onehot", subsample=None)
    model = make_pipeline(StandardScaler(), bins, BernoulliNB())
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(model, {"bernoullinb__alpha": [0.1, 1]}, scoring="roc_auc", cv=cv)
    return search.fit(X, y).cv_results_["mean_test_score"]


@case("GridSearchCV of a scaler, one-hot bins and BernoulliNB, all patched", rows=2_000_000, goal=5)
def patched_grid_search(rows):
    X = table(rows)
    y = (np.log(X[:, :3]).sum(axis=1) > np.random.default_rng(1).logistic(size=rows)).astype(np.int64)

    def patched():
        with integrations.patch_sklearn("all"):
            return grid_search(X, y)

    return Contest(patched, {"scikit-learn": lambda: grid_search(X, y)})


@case("get_scorer('roc_auc') on a linear model", rows=1000, goal=1)
@case("get_scorer('roc_auc') on a linear model", rows=1_000_000)
def scorer(rows):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import get_scorer

    X, y = table(rows, 2), labels(rows)
    model = LogisticRegression().fit(X[:1000], y[:1000])
    ours, theirs = metrics.get_scorer("roc_auc"), get_scorer("roc_auc")
    return Contest(lambda: ours(model, X, y), {"scikit-learn": lambda: theirs(model, X, y)})


@case("kernels.sorted_auc", rows=1_000_000)
def sorted_auc(rows):
    negatives, positives = np.sort(table(rows // 2, 2, way="column-major").T)

    def numpy():
        below = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
        return below / (2 * len(negatives) * len(positives))

    return Contest(lambda: kernels.sorted_auc(negatives, positives), {"NumPy": numpy})


@case("kernels.counts_at_thresholds, 100 thresholds", rows=1000, goal=1)
@case("kernels.counts_at_thresholds, 100 thresholds", rows=1_000_000)
def counts_at_thresholds(rows):
    positive, scores, thresholds = labels(rows) == 1, table(rows, 1).ravel(), np.linspace(0, 5, 100)

    def numpy():
        classes = [np.sort(scores[positive == label]) for label in (False, True)]
        below = [(own.searchsorted(thresholds), len(own)) for own in classes]
        return np.array([count for under, size in below for count in (under, size - under)])

    return Contest(lambda: kernels.counts_at_thresholds(positive, scores, thresholds), {"NumPy": numpy})
