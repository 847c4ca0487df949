"""fastml under other tools: scikit-learn, boosters and compiled code."""

import numpy as np

from fastml import integrations, kernels, metrics

from ..registry import Contest, case
from ..tables import labels, table


def grid_search(X, y):
    # Imported at each call, so that the names are whatever the patch has made them.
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


@case("get_scorer('roc_auc') on a linear model", rows=1000, goal=1, survey=True)
@case("get_scorer('roc_auc') on a linear model", rows=1_000_000, survey=True)
def scorer(rows):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import get_scorer

    X, y = table(rows, 2), labels(rows)
    model = LogisticRegression().fit(X[:1000], y[:1000])
    ours, theirs = metrics.get_scorer("roc_auc"), get_scorer("roc_auc")
    return Contest(lambda: ours(model, X, y), {"scikit-learn": lambda: theirs(model, X, y)})


@case("XGBoostMetric, AUC", rows=1000, goal=1, survey=True)
@case("XGBoostMetric, AUC", rows=1_000_000, survey=True)
def xgboost_round(rows):
    """One round's evaluation, against the library's own AUC."""
    import xgboost

    data, callback = (
        xgboost.DMatrix(table(rows, 4), labels(rows)),
        integrations.XGBoostMetric("roc_auc_score"),
    )
    silent, builtin = (
        xgboost.train({"objective": "binary:logistic", **parameters}, data, 10)
        for parameters in ({"disable_default_eval_metric": True}, {"eval_metric": "auc"})
    )

    def figure(booster, feval=None):
        return float(booster.eval_set([(data, "rows")], feval=feval, output_margin=False).rpartition(":")[2])

    return Contest(lambda: figure(silent, callback), {"XGBoost": lambda: figure(builtin)}, to_six_places)


@case("LightGBMMetric, AUC", rows=1000, goal=1, survey=True)
@case("LightGBMMetric, AUC", rows=1_000_000, survey=True)
def lightgbm_round(rows):
    """One round's evaluation, against the library's own AUC."""
    import lightgbm

    data, callback = (
        lightgbm.Dataset(table(rows, 4), labels(rows)),
        integrations.LightGBMMetric("roc_auc_score"),
    )
    silent, builtin = (
        lightgbm.train(
            {"objective": "binary", "metric": name, "verbose": -1}, data, 10, keep_training_booster=True
        )
        for name in ("None", "auc")
    )
    return Contest(
        lambda: silent.eval_train(callback)[0][2], {"LightGBM": lambda: builtin.eval_train()[0][2]}
    )


def to_six_places(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-6)


@case("kernels.sorted_auc", rows=1_000_000, survey=True)
def sorted_auc(rows):
    negatives, positives = np.sort(table(rows // 2, 2, way="column-major").T)

    def numpy():
        below = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
        return below / (2 * len(negatives) * len(positives))

    return Contest(lambda: kernels.sorted_auc(negatives, positives), {"NumPy": numpy})


@case("kernels.counts_at_thresholds, 100 thresholds", rows=1000, goal=1, survey=True)
@case("kernels.counts_at_thresholds, 100 thresholds", rows=1_000_000, survey=True)
def counts_at_thresholds(rows):
    positive, scores, thresholds = labels(rows) == 1, table(rows, 1).ravel(), np.linspace(0, 5, 100)

    def numpy():
        classes = [np.sort(scores[positive == label]) for label in (False, True)]
        below = [(own.searchsorted(thresholds), len(own)) for own in classes]
        return np.array([count for under, size in below for count in (under, size - under)])

    return Contest(lambda: kernels.counts_at_thresholds(positive, scores, thresholds), {"NumPy": numpy})
