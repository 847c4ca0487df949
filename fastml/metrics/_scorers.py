"""scikit-learn's named scorers, computed by our metrics."""

from typing import Any

from fastml.metrics._registry import find

_RANKED = {"response_method": ("decision_function", "predict_proba")}
_PROBABLE = {"response_method": "predict_proba"}

# The metric behind each scorer name, and the other arguments of `make_scorer`.
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "accuracy": ("accuracy_score", {}),
    "balanced_accuracy": ("balanced_accuracy_score", {}),
    "matthews_corrcoef": ("matthews_corrcoef", {}),
    "average_precision": ("average_precision_score", _RANKED),
    "roc_auc": ("roc_auc_score", _RANKED),
    "roc_auc_ovo": ("roc_auc_score", {**_PROBABLE, "multi_class": "ovo"}),
    "roc_auc_ovr": ("roc_auc_score", {**_PROBABLE, "multi_class": "ovr"}),
    "roc_auc_ovo_weighted": ("roc_auc_score", {**_PROBABLE, "multi_class": "ovo", "average": "weighted"}),
    "roc_auc_ovr_weighted": ("roc_auc_score", {**_PROBABLE, "multi_class": "ovr", "average": "weighted"}),
    "neg_brier_score": ("brier_score_loss", {**_PROBABLE, "greater_is_better": False}),
    "neg_log_loss": ("log_loss", {**_PROBABLE, "greater_is_better": False}),
    **{rate: (f"{rate}_score", {"average": "binary"}) for rate in ("precision", "recall", "f1")},
    **{
        f"{rate}_{average}": (f"{rate}_score", {"pos_label": None, "average": average})
        for rate in ("precision", "recall", "f1")
        for average in ("macro", "micro", "samples", "weighted")
    },
}


def get_scorer(scoring: Any) -> Any:
    """A scikit-learn scorer by its name, on our metric where we have one.

    Nothing is patched: pass the result as ``scoring=``.

    Parameters
    ----------
    scoring : str, callable or None
        Any name in ``get_scorer_names()``, or that of any metric of ours, such as ``"specificity"``. A
        loss is negated, with or without "neg_" in its name. A callable or None is returned as it is.

    Returns
    -------
    callable
        A new scikit-learn scorer, called as ``scorer(estimator, X, y)``.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fastml.metrics import get_scorer
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    >>> get_scorer("roc_auc")(LogisticRegression().fit(X, y), X, y)
    0.75
    """
    if isinstance(scoring, str) and (metric := find(scoring)) and metric.greater_is_better is not None:
        return metric.scorer()
    import sklearn.metrics

    return sklearn.metrics.get_scorer(scoring)
