"""scikit-learn's named scorers, computed by our metrics."""

from typing import Any

from fastml.metrics._registry import find


def get_scorer(scoring: Any) -> Any:
    """A scikit-learn scorer by its name, on our metric where we have one.

    Nothing is patched: pass the result as ``scoring=``.

    Parameters
    ----------
    scoring : str, callable or None
        Any name in ``get_scorer_names()``, or that of any metric of ours, such as ``"specificity"``. A
        loss is negated, with or without ``neg_`` in its name. A callable or None is returned as it is.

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
