"""Models that hold fastml's scorers, functions or patch. `python models.py FOLDER` stores them.

The files of format 1 were written by version 0.1.0, with scikit-learn 1.9.
"""

import pickle
import pkgutil
import sys
from importlib import import_module
from inspect import isfunction
from pathlib import Path

import numpy as np

import fastml

X = np.random.RandomState(0).normal(size=(120, 4))
y = (X[:, 0] + X[:, 1] + np.random.RandomState(1).normal(size=120) > 0).astype(int)


def search(scorer=str):
    # Imported here, so that the names are whatever the patch has made them.
    from sklearn.feature_selection import SelectKBest, f_classif
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), SelectKBest(f_classif), GaussianNB())
    scoring = {name: scorer(name) for name in ("roc_auc", "neg_log_loss", "f1_macro", "accuracy")}
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    return GridSearchCV(model, {"selectkbest__k": [1, 2]}, scoring=scoring, refit="roc_auc", cv=cv).fit(X, y)


def answers(fitted):
    scores = [scorer(fitted, X, y) for scorer in fitted.scorer_.values()]
    return np.r_[scores, fitted.predict_proba(X)[:, 1], fitted.cv_results_["mean_test_neg_log_loss"]].tolist()


def public_functions():
    packages = [found.name for found in pkgutil.iter_modules(fastml.__path__) if found.name[0] != "_"]
    modules = [import_module(f"fastml.{package}") for package in packages]
    return {
        (module.__name__, name): getattr(module, name)
        for module in modules
        for name in module.__all__
        if isfunction(vars(module).get(name))
    }


def store(path, fitted):
    path.write_bytes(pickle.dumps((pickle.dumps(fitted), answers(fitted))))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    functions = {key: pickle.dumps(function) for key, function in public_functions().items()}
    (folder / "functions.pickle").write_bytes(pickle.dumps(functions))
    store(folder / "search-get_scorer.pickle", search(fastml.metrics.get_scorer))
    for only in (None, "all"):
        with fastml.patch_sklearn(only):
            store(folder / f"search-patch-{only or 'default'}.pickle", search())
