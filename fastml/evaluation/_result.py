"""What `evaluate` returns."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from fastml._inputs.parameters import one_of, real
from fastml._runtime.pool import run
from fastml._runtime.report import Report, Section, strict_json
from fastml._runtime.types import Array
from fastml._runtime.warn import warn_undefined
from fastml.evaluation._statistics import Figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONFIDENCE = real(0, 1, "neither")

Value = TypeVar("Value")


class _Figure(Generic[Value]):
    """A read-only attribute with one figure, or None if the scores don't have it."""

    def __init__(self, doc: str, *, zero_if_undefined: bool = False) -> None:
        self.__doc__, self._zero_if_undefined = doc, zero_if_undefined

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, evaluation: "Evaluation | None", owner: type) -> Value:
        value: Any = self if evaluation is None else evaluation._values.get(self._name)
        if self._zero_if_undefined and value != value:
            warn_undefined(
                f"{self._name} is undefined here, as no row counts towards it; it is taken to be 0."
            )
            value = 0.0
        result: Value = value
        return result


class Evaluation(Report, ABC):
    """The figures of one model's scores on one set of rows. :func:`~fastml.evaluate` makes it.

    It prints as a report. A figure that needs a threshold or probabilities is None without them.
    With more than two classes, the areas and rates are means over the classes, and rows are
    predicted to be of the class with the highest score.
    """

    labels: list[Any]
    """The classes, in the order of the confusion matrix; of two, the positive one is last."""
    pos_label: Any = None
    """The positive class, if there are two."""
    threshold: float | None = None
    """A row is predicted positive when its score is at least this."""

    n_rows = _Figure[int]("The number of rows.")
    roc_auc = _Figure[float]("The area under the ROC curve; NaN if a class is absent.")
    average_precision = _Figure[float]("The area under the precision-recall curve.", zero_if_undefined=True)
    best_threshold = _Figure[Any]("The threshold of least cost on these very rows; infinity flags nobody.")
    best_cost = _Figure[Any]("The cost at the best threshold.")
    accuracy = _Figure[float | None]("The share of rows predicted rightly.")
    error_rate = _Figure[float | None]("The share of rows predicted wrongly.")
    precision = _Figure[float | None]("The share of flagged rows that are positive.", zero_if_undefined=True)
    recall = _Figure[float | None]("The share of positives that are flagged.", zero_if_undefined=True)
    specificity = _Figure[float | None](
        "The share of negatives that are not flagged.", zero_if_undefined=True
    )
    f1 = _Figure[float | None]("The harmonic mean of precision and recall.", zero_if_undefined=True)
    expected_cost = _Figure[float | None]("``cost_fp * fp + cost_fn * fn``, for two classes.")
    log_loss = _Figure[float | None]("The mean negative log-likelihood.")
    brier_score = _Figure[float | None]("The mean squared error of the probabilities.")
    mean_prediction = _Figure[float | None]("The mean probability of the positive class.")
    observed_rate = _Figure[float | None]("The share of rows that are positive.")

    def __init__(self, figures: Figures, sliced: Figures | None, keys: dict[str, Array]) -> None:
        self._figures, self._sliced, self._keys = figures, sliced, keys
        with np.errstate(all="ignore"):
            self._values: dict[str, Any] = {name: value.item() for name, value in figures.values().items()}

    @property
    @abstractmethod
    def confusion_matrix(self) -> Array | None:
        """Rows are true classes and columns are predicted ones, in the order of `labels`."""

    @property
    def per_class(self) -> "dict[Any, Evaluation] | None":
        """With more than two classes, the evaluation of each one's scores against the rest."""
        return None

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """Limits that contain the exact AUC of these rows. They differ only for binned scores."""
        values, auc = self._values, self.roc_auc
        return values.get("roc_auc_at_least", auc), values.get("roc_auc_at_most", auc)

    def interval(self, name: str, confidence: float = 0.95) -> tuple[float, float]:
        """The confidence interval of ``"roc_auc"`` or of a rate such as ``"recall"``."""
        CONFIDENCE.check(confidence, "confidence", "interval")
        if name not in (known := self._figures.intervals()):
            lacking = self.accuracy is None and isinstance(vars(Evaluation).get(name), _Figure)
            raise ValueError(
                f"There is no interval for {name!r}; name must be {one_of(*known).text}. "
                f"{'The rates need a threshold. ' if lacking else ''}See metrics.bootstrap for others."
            )
        with np.errstate(all="ignore"):
            low, high = self._figures.interval(name, confidence)
        return low.item(), high.item()

    @cached_property
    def slices(self) -> dict[str, Array] | None:
        """With ``by``, a dict of columns: the keys, counts and figures of each slice, with 95% intervals.

        An interval is the columns ``<name>_low`` and ``<name>_high``. An undefined figure is NaN.
        """
        if (sliced := self._sliced) is None:
            return None
        columns, names = {}, sliced.intervals()
        with np.errstate(all="ignore"):
            figures = sliced.values()
            limits = dict(zip(names, run(lambda name: sliced.interval(name, 0.95), names)))
        for name, values in figures.items():
            columns[name] = values.copy()
            if name in limits:
                columns[f"{name}_low"], columns[f"{name}_high"] = limits[name]
        keys = {f"key_{name}" if name in columns else name: key.copy() for name, key in self._keys.items()}
        return keys | columns

    @cached_property
    def mean_slice_auc(self) -> float | None:
        """With ``by``, the mean AUC of the slices that have one, each weighted by its rows' weight."""
        if self.slices is None:
            return None
        slices, known = self.slices, ~np.isnan(self.slices["roc_auc"])
        weights = slices["weight"] if "weight" in slices else slices["negatives"] + slices["positives"]
        return (
            float(np.average(slices["roc_auc"][known], weights=weights[known])) if known.any() else math.nan
        )

    @abstractmethod
    def at(self, threshold: float) -> Self:
        """The evaluation of the same rows at another threshold, without ranking them again."""

    @abstractmethod
    def roc_curve(self, *, drop_intermediate: bool = True) -> Any:
        """``(fpr, tpr, thresholds)``; with more than two classes, a dict of them."""

    @abstractmethod
    def precision_recall_curve(self, *, drop_intermediate: bool = False) -> Any:
        """``(precision, recall, thresholds)``; with more than two classes, a dict of them."""

    @abstractmethod
    def calibration_curve(self, n_bins: int = 10, strategy: str = "uniform") -> Any:
        """``(observed rate, mean prediction)`` in each bin that has rows, as scikit-learn's.

        `strategy` is ``"uniform"`` or ``"quantile"``. With more than two classes, a dict of them.
        """

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw ROC, precision-recall, calibration, cost, the confusion matrix and the intervals.

        It needs matplotlib. Pass an empty `figure` to draw in; the default is a new one from pyplot.
        """
        from fastml.evaluation._display.plots import plot_evaluation

        return plot_evaluation(self, figure)

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values. Whatever is undefined or infinite is None."""
        names = [name for name, value in vars(Evaluation).items() if isinstance(value, _Figure)]
        result = {
            "labels": self.labels,
            "pos_label": self.pos_label,
            "threshold": self.threshold,
            **{name: self._values.get(name) for name in names},
            "confusion_matrix": self.confusion_matrix,
            "roc_auc_bounds": self.roc_auc_bounds,
            "intervals": {name: self.interval(name) for name in self._figures.intervals()},
        }
        if self.per_class is not None:
            result["per_class"] = [evaluation.to_dict() for evaluation in self.per_class.values()]
        if self.slices is not None:
            result |= {"mean_slice_auc": self.mean_slice_auc, "slices": self.slices}
        return {name: strict_json(value) for name, value in result.items()}

    def _sections(self) -> list[Section]:
        from fastml.evaluation._display.report import sections

        return sections(self)
