"""Unedited scikit-learn code, with and without the patch."""

import numpy as np

from ..registry import Contest, case
from ..tables import table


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
    from fastml.integrations import patch_sklearn

    X = table(rows)
    y = (np.log(X[:, :3]).sum(axis=1) > np.random.default_rng(1).logistic(size=rows)).astype(np.int64)

    def patched():
        with patch_sklearn("all"):
            return grid_search(X, y)

    return Contest(patched, {"scikit-learn": lambda: grid_search(X, y)})
