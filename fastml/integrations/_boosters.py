"""Our metrics as evaluation callbacks for LightGBM and XGBoost. Neither library is imported."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from fastml import metrics
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array

_LEAST_COST = "least_expected_cost"
_OF_SCORES = {"average_precision_score", "brier_score_loss", "log_loss", "roc_auc_score", _LEAST_COST}
_OF_LABELS = {
    "accuracy_score",
    "balanced_accuracy_score",
    "cohen_kappa_score",
    "f1_score",
    "fbeta_score",
    "matthews_corrcoef",
    "precision_score",
    "recall_score",
    "specificity_score",
    "zero_one_loss",
}
_LOSSES = {"brier_score_loss", "log_loss", "zero_one_loss", _LEAST_COST}


def _least_expected_cost(
    y_true: Array, y_score: Array, *, cost_fp: float = 1, cost_fn: float = 1, sample_weight: Array | None
) -> float:
    costs = {"cost_fp": cost_fp, "cost_fn": cost_fn}
    return float(metrics.best_threshold(y_true, y_score, sample_weight=sample_weight, **costs).cost)


def _function_named(metric: str) -> Any:
    return _least_expected_cost if metric == _LEAST_COST else getattr(metrics, metric)


class _BoosterMetric(Stored):
    def __init__(
        self, metric: str | Callable[..., Any], *, threshold: float | None = None, **options: Any
    ) -> None:
        # Only the name is kept, so a user's own function of that name must not be taken for ours.
        is_known = getattr(metric, "__module__", "").startswith(("fastml.metrics", "sklearn.metrics"))
        name = getattr(metric, "__name__", metric) if is_known else metric
        if name not in _OF_SCORES | _OF_LABELS:
            choices = ", ".join(sorted(_OF_SCORES | _OF_LABELS))
            raise ValueError(f"metric must be one of ours that gives one figure ({choices}), got {name!r}.")
        self.metric = str(name)
        if threshold is not None and self.metric in _OF_SCORES:
            raise ValueError(f"{name} is computed from scores, so it takes no threshold.")
        # A misspelt option fails here, and not after the training data has been loaded and binned.
        signature(_function_named(self.metric)).bind(None, None, sample_weight=None, **options)
        self.threshold = threshold
        self.options = options

    def __repr__(self) -> str:
        given = self.options if self.threshold is None else {"threshold": self.threshold, **self.options}
        arguments = [repr(self.metric), *(f"{name}={value!r}" for name, value in given.items())]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _measure(self, y_true: Array, output: Array, weights: Array | None) -> float:
        function, options = _function_named(self.metric), self.options
        if y_true.size == output.size:
            y_true = y_true.reshape(output.shape)  # XGBoost flattens multilabel targets
        elif output.shape[1] == 2:  # two classes under a multiclass objective
            output = output[:, 1]
        elif self.metric in _OF_SCORES and "labels" in signature(function).parameters:
            options = {"labels": np.arange(output.shape[1]), **options}  # these rows may lack a class
        if self.metric in _OF_LABELS:
            output = self._predicted_labels(y_true, output)
        return float(function(y_true, output, sample_weight=weights, **options))

    def _predicted_labels(self, y_true: Array, output: Array) -> Array:
        is_matrix = output.ndim > y_true.ndim
        if is_matrix or y_true.max() > 1:  # the second is XGBoost's multi:softmax, which gives classes
            if self.threshold is not None:
                raise ValueError("threshold is for two classes; with more, the most likely one is predicted.")
            return output.argmax(axis=1) if is_matrix else output
        if self.threshold is None and not 0 <= output.min() <= output.max() <= 1:
            raise ValueError(
                f"{self.metric} needs predicted labels, but the booster's output is not a probability, as "
                "happens with a custom objective. Say where to cut it, such as threshold=0."
            )
        # A float64 threshold is compared exactly, also with XGBoost's float32 output.
        return output >= np.float64(0.5 if self.threshold is None else self.threshold)


class LightGBMMetric(_BoosterMetric):
    """A metric for LightGBM: ``feval=`` of `train` and `cv`, or ``eval_metric=`` of an estimator's `fit`.

    It uses the validation set's weights. LightGBM stops early on whichever metric stalls first, its
    default one included, so give it the parameter ``metric="None"`` to stop on this one.

    Parameters
    ----------
    metric : callable or str
        A function of `fastml.metrics` that gives one figure, or its name; or ``"least_expected_cost"``,
        the cost at the best threshold, with the options ``cost_fp`` and ``cost_fn``.
    threshold : float, optional
        For metrics of predicted labels, the output at or above which a row is positive; by default a
        probability of 0.5. With more than two classes, the most likely one is predicted.
    **options
        Passed to the metric, such as ``average="macro"``.

    Examples
    --------
    >>> import lightgbm
    >>> from fastml.integrations import LightGBMMetric
    >>> import numpy as np
    >>> rows = lightgbm.Dataset(np.arange(100.0)[:, None], label=np.arange(100) >= 50)
    >>> booster = lightgbm.train(
    ...     {"objective": "binary", "metric": "None", "verbose": -1},
    ...     rows,
    ...     num_boost_round=2,
    ...     valid_sets=[rows],
    ...     feval=LightGBMMetric("roc_auc_score"),
    ... )
    >>> round(booster.best_score["training"]["roc_auc_score"], 1)
    1.0
    """

    def __call__(self, first: Any, second: Any, weight: Array | None = None) -> tuple[str, float, bool]:
        """Takes (output, Dataset) from the native interface, or (labels, output, weights)."""
        if hasattr(second, "get_label"):
            first, second, weight = second.get_label(), first, second.get_weight()
        return self.metric, self._measure(np.asarray(first), second, weight), self.metric not in _LOSSES


class XGBoostMetric(_BoosterMetric):
    """A metric for XGBoost: ``custom_metric=`` of `train` and `cv`, or an estimator's ``eval_metric=``.

    It uses the validation set's weights. XGBoost guesses from a metric's name which way is better, and
    would minimise ``roc_auc_score``. So a figure to maximise is logged as ``prefer_high_<metric>``,
    which it reads the right way. It keeps six decimals, and of equal figures takes the earliest.

    Parameters
    ----------
    metric : callable or str
        A function of `fastml.metrics` that gives one figure, or its name; or ``"least_expected_cost"``,
        the cost at the best threshold, with the options ``cost_fp`` and ``cost_fn``.
    threshold : float, optional
        For metrics of predicted labels, the output at or above which a row is positive; by default a
        probability of 0.5. With more than two classes, the most likely one is predicted.
    **options
        Passed to the metric, such as ``average="macro"``.

    Examples
    --------
    >>> import numpy as np
    >>> from xgboost import XGBClassifier
    >>> from fastml.integrations import XGBoostMetric
    >>> X, y = np.arange(100.0)[:, None], np.arange(100) >= 50
    >>> model = XGBClassifier(eval_metric=XGBoostMetric("roc_auc_score"), early_stopping_rounds=5)
    >>> model.fit(X, y, eval_set=[(X, y)], verbose=False).best_score
    1.0
    """

    @property
    def __name__(self) -> str:
        # XGBoost maximises the names that start with "auc", "map", "ndcg" or "pre".
        return self.metric if self.metric in _LOSSES else f"prefer_high_{self.metric}"

    def __call__(self, first: Any, second: Any, sample_weight: Array | None = None) -> Any:
        """Takes (output, DMatrix) from the native interface, or (labels, output, weights)."""
        if not hasattr(second, "get_label"):
            return self._measure(first, second, sample_weight)
        weights = second.get_weight()
        return self.__name__, self._measure(second.get_label(), first, weights if len(weights) else None)
