"""Our metrics as evaluation callbacks for LightGBM and XGBoost. Neither library is imported."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from fastml import metrics
from fastml._inputs.parameters import NONE, Rule, one_of
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array
from fastml.metrics._registry import METRICS, Metric, lookup

# XGBoost parses its log at spaces and colons.
_NAME = Rule(
    "a string with no space or colon",
    lambda name: isinstance(name, str) and name.split() == [name] and ":" not in name,
)
_SCORE_TYPE = one_of("probability", "logit", "rank") | NONE
_ONLY_TWO = "threshold is for two classes; with more, the most likely one is predicted."
_XGBOOST_MAXIMISES = ("auc", "map", "ndcg", "pre")


def least_expected_cost(
    y_true: Array, y_score: Array, *, cost_fp: float = 1, cost_fn: float = 1, sample_weight: Array | None
) -> float:
    best = metrics.best_threshold(
        y_true, y_score, cost_fp=cost_fp, cost_fn=cost_fn, sample_weight=sample_weight
    )
    return float(best.cost)


_LEAST_COST = Metric("least_expected_cost", least_expected_cost, "ranking", greater_is_better=False)


class _BoosterMetric(Stored):
    # What a callback that was stored without them has.
    name: str | None = None
    score_type: str | None = None

    def __init__(
        self,
        metric: str | Callable[..., Any],
        *,
        threshold: float | None = None,
        name: str | None = None,
        score_type: str | None = None,
        **options: Any,
    ) -> None:
        owner = type(self).__name__
        record = _LEAST_COST if metric == _LEAST_COST.name else lookup(metric, owner)
        (_NAME | NONE).check(name, "name", owner)
        _SCORE_TYPE.check(score_type, "score_type", owner)
        self.metric = metric if isinstance(metric, str) else metric.__name__
        if threshold is not None and record.input != "labels":
            raise ValueError(f"{self.metric} is computed from scores, so it takes no threshold.")
        if score_type == "rank" and record.input == "probabilities":
            raise ValueError(f"{self.metric} needs probabilities or logits, not score_type='rank'.")
        # A misspelt option fails here, and not after the training data has been loaded and binned.
        signature(record.function).bind(None, None, sample_weight=None, **_without_pos_label(options))
        self.threshold, self.name, self.score_type, self.options = threshold, name, score_type, options

    def __repr__(self) -> str:
        settings = {"threshold": self.threshold, "name": self.name, "score_type": self.score_type}
        given = {key: value for key, value in settings.items() if value is not None} | self.options
        arguments = [repr(self.metric), *(f"{key}={value!r}" for key, value in given.items())]
        return f"{type(self).__name__}({', '.join(arguments)})"

    @property
    def _record(self) -> Metric:
        return _LEAST_COST if self.metric == _LEAST_COST.name else METRICS[self.metric]

    @property
    def _maximised(self) -> bool:
        return self._record.greater_is_better or self._record.negated

    def _measure(
        self, y_true: Array, output: Array, weights: Array | None, *, classes: bool = False
    ) -> float:
        """The metric of a booster's output, which with `classes` is the predicted labels."""
        record = self._record
        options = {**record.options, **self.options}
        multilabel = output.ndim == 2 and y_true.size == output.size
        if multilabel:
            y_true = y_true.reshape(output.shape)  # XGBoost flattens them
        if not classes:
            convert = self._predicted if record.input == "labels" else self._scores
            output = convert(output, multilabel)
        if multilabel:
            if record.input == "probabilities":  # each label is a two-class problem, and they are averaged
                weights = None if weights is None else weights.repeat(output.shape[1])
                y_true, output = y_true.ravel(), output.ravel()
            elif options.get("pos_label") not in (1, None):
                raise ValueError("Of multilabel targets, 1 is the positive label; leave pos_label out.")
        if output.ndim == 2:
            if not multilabel and record.input != "labels" and record.takes("labels"):
                options.setdefault("labels", np.arange(output.shape[1]))  # these rows may lack a class
        elif record.input != "labels" or output.dtype == bool:
            y_true, output, options = self._two_classes(y_true, output, options)
        value = float(record.function(y_true, output, sample_weight=weights, **options))
        return -value if record.negated else value

    def _predicted(self, output: Array, multilabel: bool) -> Array:
        """The most likely of several classes, or whether each row is of class 1."""
        if output.ndim == 2 and not multilabel:
            if self.threshold is None:
                return output.argmax(axis=1) == 1 if output.shape[1] == 2 else output.argmax(axis=1)
            if output.shape[1] > 2:
                raise ValueError(_ONLY_TWO)
            output = self._of_class_one(output)
        if self.threshold is not None:
            return output >= np.float64(self.threshold)  # exact, also with XGBoost's float32 output
        if self.score_type != "logit":
            remedy = "Give score_type='logit', or say where to cut it, such as threshold=0."
            self._check_probabilities(output, remedy)
        return output > (0 if self.score_type == "logit" else 0.5)  # the boosters break a tie this way

    def _scores(self, output: Array, multilabel: bool) -> Array:
        """What the metric takes: a score for each class or label, or of two classes that of class 1."""
        of_classes, probable = output.ndim == 2 and not multilabel, self._record.input == "probabilities"
        if self.score_type == "probability" or (self.score_type is None and (of_classes or probable)):
            self._check_probabilities(output, "Name its score_type: 'logit' or 'rank'.")
        if of_classes and output.shape[1] == 2:
            output, of_classes = self._of_class_one(output), False
        if not (of_classes or probable):
            return output
        # The metrics would clip float32 probabilities at 1e-7, long before the boosters do.
        scores = output.astype(np.float64, copy=False)
        if self.score_type == "logit":
            from scipy.special import expit, softmax

            return softmax(scores, axis=1) if of_classes else expit(scores)
        if of_classes and output.dtype == np.float32 and np.allclose(totals := scores.sum(axis=1), 1):
            return scores / totals[:, None]
        return scores

    def _of_class_one(self, output: Array) -> Array:
        return output[:, 1] - output[:, 0] if self.score_type == "logit" else output[:, 1]

    def _check_probabilities(self, output: Array, remedy: str) -> None:
        if self.score_type == "rank" or not 0 <= output.min() <= output.max() <= 1:
            raise ValueError(
                f"{self.metric} takes the booster's output for probabilities, but it is not, as happens "
                f"with a custom, raw or ranking objective. {remedy}"
            )

    def _two_classes(
        self, y_true: Array, output: Array, options: dict[str, Any]
    ) -> tuple[Array, Array, dict[str, Any]]:
        """The metric's arguments, for output that is about class 1: to the boosters, any label above 0."""
        record, truth, pos_label = self._record, y_true > 0, options.get("pos_label")
        if np.count_nonzero(y_true != truth):
            labels = np.unique(y_true)
            if len(labels) > 2 or labels.max() > 1 or (labels % 1).any() or "labels" in options:
                raise ValueError(
                    f"The booster gives one score a row, so the labels must be 0 and 1, or -1 and +1 with "
                    f"no labels= option. They include {labels[:5].tolist()}."
                )
        if pos_label is not None:
            rivals = y_true[truth == (pos_label > 0)]
            if (rivals != pos_label).any():
                raise ValueError(
                    f"pos_label={pos_label!r} is not among the labels, {np.unique(y_true).tolist()}."
                )
            options = _without_pos_label(options)
            if record.input == "labels" and record.takes("pos_label"):
                options["pos_label"] = int(pos_label > 0)
            elif record.input == "ranking" and pos_label <= 0:  # a loss is the same for either class
                truth, output = ~truth, -output
        if record.input == "probabilities" and record.takes("labels"):
            options["labels"] = [False, True]  # these rows may lack one
        return truth, output, options


def _without_pos_label(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key != "pos_label"}


class LightGBMMetric(_BoosterMetric):
    """A metric for LightGBM: ``feval=`` of `train` and `cv`, or ``eval_metric=`` of an estimator's `fit`.

    It uses the validation set's weights. LightGBM stops early on whichever metric stalls first, its
    default one included, so give it the parameter ``metric="None"`` to stop on this one.

    Parameters
    ----------
    metric : callable or str
        A function of `fastml.metrics` that gives one number, or its name; or ``"least_expected_cost"``,
        the cost at the best threshold, with the options ``cost_fp`` and ``cost_fn``.
    threshold : float, optional
        For metrics of predicted labels, the output at or above which a row is of class 1. By default
        the most likely class is predicted.
    name : str, optional
        What the log calls it, so that two variants of one metric log apart. The default is `metric`.
    score_type : {"probability", "logit", "rank"}, optional
        What the booster's output is. A custom or raw objective needs it, except to rank two classes.
    **options
        Passed to the metric, such as ``average="macro"``. Any metric of two classes takes ``pos_label``.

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
        """Measure one round.

        Parameters
        ----------
        first, second : ndarray or Dataset
            The output and the Dataset from the native interface, or else the labels and the output.
        weight : ndarray of shape (n_samples,), optional
            The weights that go with labels.

        Returns
        -------
        tuple of (str, float, bool)
            The name, the value, and whether higher is better.
        """
        if hasattr(second, "get_label"):
            first, second, weight = second.get_label(), first, second.get_weight()
        return self.name or self.metric, self._measure(np.asarray(first), second, weight), self._maximised


class XGBoostMetric(_BoosterMetric):
    """A metric for XGBoost: ``custom_metric=`` of `train` and `cv`, or an estimator's ``eval_metric=``.

    It uses the validation set's weights. XGBoost guesses from a metric's name which way is better, and
    would minimise ``roc_auc_score``. So a metric to maximise is logged as ``prefer_high_<name>``,
    which it reads the right way. It keeps six decimals, and of equal values takes the earliest.

    Parameters
    ----------
    metric : callable or str
        A function of `fastml.metrics` that gives one number, or its name; or ``"least_expected_cost"``,
        the cost at the best threshold, with the options ``cost_fp`` and ``cost_fn``.
    threshold : float, optional
        For metrics of predicted labels, the output at or above which a row is of class 1. By default
        the most likely class is predicted.
    name : str, optional
        What the log calls it, so that two variants of one metric log apart. The default is `metric`.
    score_type : {"probability", "logit", "rank"}, optional
        What the booster's output is. A custom or raw objective needs it, except to rank two classes.
    **options
        Passed to the metric, such as ``average="macro"``. Any metric of two classes takes ``pos_label``.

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
        name = self.name or self.metric
        if not self._maximised:
            return f"low_{name}" if name.startswith(_XGBOOST_MAXIMISES) else name
        reads_right = self.name and name.startswith(_XGBOOST_MAXIMISES) and name != "mape"
        return name if reads_right else f"prefer_high_{name}"

    def __call__(self, first: Any, second: Any, sample_weight: Array | None = None) -> Any:
        """Measure one round.

        Parameters
        ----------
        first, second : ndarray or DMatrix
            The output and the DMatrix from the native interface, or else the labels and the output.
        sample_weight : ndarray of shape (n_samples,), optional
            The weights that go with labels.

        Returns
        -------
        float or tuple of (str, float)
            The value; for the native interface, after its name.
        """
        if not hasattr(second, "get_label"):
            return self._measure(first, second, sample_weight, classes=self._are_classes(second))
        weights = second.get_weight()
        if len(weights) not in (0, len(first)):  # ranking data has one for each query
            weights = weights.repeat(second.get_group())
        return self.__name__, self(second.get_label(), first, weights if len(weights) else None)

    def _are_classes(self, output: Array) -> bool:
        """Whether it is the output of multi:softmax or binary:hinge, which give no scores."""
        if self.score_type or output.flat[0] % 1 or (output % 1).any() or output.min() < 0:
            return False
        if self.threshold is not None:
            if output.max() > 1:
                raise ValueError(_ONLY_TWO)
            return False
        if self._record.input != "labels":
            raise ValueError(
                f"{self.metric} needs scores, but the booster gives classes. Use multi:softprob or "
                "binary:logistic, or name the score_type if these whole numbers are scores."
            )
        return True
