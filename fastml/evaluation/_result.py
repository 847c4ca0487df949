"""What `evaluate` returns."""

import os
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from fastml._inputs.parameters import CONFIDENCE, integer, one_of
from fastml._runtime.report import Report, Section, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array
from fastml.evaluation._calibration import checked_calibration
from fastml.evaluation._notes import Notes
from fastml.evaluation._reading.problem import no_threshold_error
from fastml.evaluation._settings import read_threshold
from fastml.evaluation._slices import mean_auc, slice_table
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.binary import BOUNDS, BinaryStatistics
from fastml.evaluation._statistics.matrix import MatrixStatistics
from fastml.evaluation._statistics.multiclass import MulticlassStatistics
from fastml.evaluation._statistics.names import canonical_name
from fastml.metrics._curves import precision_recall_curve_of, roc_curve_of
from fastml.metrics._operating_points import Criterion

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Metric[Value]:
    """A read-only attribute with one metric, or None if the scores don't have it."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, evaluation: "Evaluation | None", owner: type) -> Value:
        return self if evaluation is None else evaluation._value(self._name)  # type: ignore[return-value]


class Evaluation(Report, Stored):
    """The metrics of one model's scores on one set of rows. :func:`~fastml.evaluate` makes it.

    It prints as a report, and works each metric out when that is first read. An undefined metric is NaN,
    and one that needs a threshold or probabilities is None without them. With several classes or labels,
    the areas and rates are means over those that have rows.
    """

    labels: list[Any]
    """The classes, in the order of the confusion matrix; of two, the positive one is last."""

    n_rows = _Metric[int]("The number of rows, each as often as ``counts`` says.")
    roc_auc = _Metric[float]("The area under the ROC curve.")
    average_precision = _Metric[float]("The area under the precision-recall curve.")
    ks = _Metric[float]("The Kolmogorov-Smirnov distance between the scores of the two classes.")
    best_threshold = _Metric[Any]("The threshold of least cost on these very rows; infinity flags nobody.")
    best_cost = _Metric[Any]("The cost at the best threshold.")
    accuracy = _Metric[float | None]("The share of rows predicted rightly.")
    error_rate = _Metric[float | None]("The share of rows predicted wrongly.")
    precision = _Metric[float | None]("The share of flagged rows that are positive.")
    recall = _Metric[float | None]("The share of positives that are flagged.")
    specificity = _Metric[float | None]("The share of negatives that are not flagged.")
    npv = _Metric[float | None]("The share of unflagged rows that are negative.")
    f1 = _Metric[float | None]("The harmonic mean of precision and recall.")
    iou = _Metric[float | None]("Intersection over union of the positive and the flagged rows (Jaccard).")
    mcc = _Metric[float | None]("Matthews' correlation of true and predicted classes.")
    lift = _Metric[float | None]("Precision over the observed rate.")
    expected_cost = _Metric[float | None]("``cost_fp * fp + cost_fn * fn``, in total, for two classes.")
    log_loss = _Metric[float | None]("The mean negative log-likelihood.")
    brier_score = _Metric[float | None]("The mean squared error of the probabilities.")
    normalized_entropy = _Metric[float | None]("Log loss over that of always predicting the observed rate.")
    calibration_error = _Metric[float | None]("The expected calibration error over 15 bins of equal width.")
    mean_prediction = _Metric[float | None]("The mean probability of the positive class.")
    observed_rate = _Metric[float | None]("The share of rows that are positive.")
    micro_roc_auc = _Metric[float | None]("Of several labels, the AUC of all their rows together.")
    micro_average_precision = _Metric[float | None]("Likewise their average precision.")
    micro_precision = _Metric[float | None]("Likewise their precision.")
    micro_recall = _Metric[float | None]("Likewise their recall.")
    micro_f1 = _Metric[float | None]("Likewise their F1.")

    def __init__(
        self,
        whole: Statistics,
        sliced: Statistics | None,
        keys: dict[str, Array],
        labels: list[Any],
        notes: Notes,
    ) -> None:
        self._whole, self._sliced, self._keys, self.labels, self._notes = whole, sliced, keys, labels, notes
        whole.lone = True

    @property
    def pos_label(self) -> Any:
        """The positive class, if there are two."""
        return self.labels[1] if isinstance(self._whole, BinaryStatistics) else None

    @property
    def threshold(self) -> float | None:
        """A row is predicted positive when its score is at least this. None for several classes."""
        return None if isinstance(self._whole, MulticlassStatistics) else self._whole.settings.threshold

    @property
    def chosen_by(self) -> str | None:
        """The rule by which :meth:`at` chose the threshold on these very rows, if it did."""
        return self._notes.chosen_by

    @property
    def score_type(self) -> str | None:
        """How the scores were read: ``"probability"``, ``"logit"`` or ``"rank"``."""
        return self._whole.settings.score_type

    @property
    def n_dropped(self) -> int:
        """How many incomplete rows ``drop_missing`` left out."""
        return self._notes.n_dropped

    @property
    def absent_classes(self) -> list[Any]:
        """The classes or labels that have no rows, and that the means leave out."""
        if not isinstance(self._whole, MatrixStatistics):
            return []
        return [label for label, has_rows in zip(self.labels, self._whole.has_rows[0]) if not has_rows]

    @property
    def confusion_matrix(self) -> Array | None:
        """True classes down and predicted ones across, in the order of `labels`; or one for each label."""
        whole, dtype = self._whole, np.float64 if self._whole.facts.weighted else np.int64
        if isinstance(whole, MulticlassStatistics):
            return whole.confusion[0, ..., 0].astype(dtype)
        if self.threshold is None:
            return None
        if isinstance(whole, MatrixStatistics):
            return whole.class_cells.weight[:, 0].T.reshape(-1, 2, 2).astype(dtype, "C")
        return np.array(whole.cells.weight).astype(dtype).reshape(2, 2)

    @property
    def per_class(self) -> "dict[Any, Evaluation] | None":
        """With several classes or labels, the evaluation of each one against the rest."""
        return None if isinstance(self._whole, BinaryStatistics) else dict(self._per_class)

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """Limits that contain the exact AUC of these rows. They differ only for binned scores."""
        low, high = (self._value(name if self._whole.has(name) else "roc_auc") for name in BOUNDS)
        return low, high

    def top_k_accuracy(self, k: int) -> float:
        """The share of rows whose true class is among their `k` highest scores.

        Parameters
        ----------
        k : int
            How many classes a row may be given. Ties fall as in :func:`~fastml.metrics.top_k_accuracy_score`.

        Returns
        -------
        float
        """
        integer(1).check(k, "k", "top_k_accuracy")
        if not isinstance(self._whole, MulticlassStatistics):
            raise ValueError("top_k_accuracy needs one label a row, and scores of more than two classes.")
        found = self._whole.ranks[0].cumsum()
        return float(found[min(k, len(found)) - 1] / found[-1])

    def interval(self, name: str, confidence: float = 0.95) -> tuple[float, float]:
        """The confidence interval of a metric.

        Parameters
        ----------
        name : str
            An area, a rate, a loss or ``"expected_cost"``.
        confidence : float, default=0.95
            Its level.

        Returns
        -------
        low, high : float
        """
        CONFIDENCE.check(confidence, "confidence", "interval")
        known = self._whole.interval_names
        if (
            name := canonical_name(name, known, macro=isinstance(self._whole, MatrixStatistics))
        ) not in known:
            lacking = self.accuracy is None and name in _METRICS
            raise ValueError(
                f"There is no interval for {name!r}; name must be {one_of(*known).text}. "
                f"{'The rates need a threshold. ' if lacking else ''}See metrics.bootstrap for others."
            )
        low, high = self._whole.interval(name, confidence)
        return low.item(), high.item()

    @cached_property
    def slices(self) -> dict[str, Array] | None:
        """With ``by``, a dict of columns: the keys, counts and metrics of each slice, with 95% intervals.

        An interval is the columns ``<name>_low`` and ``<name>_high``.
        """
        return None if self._sliced is None else slice_table(self._sliced, self._keys)

    @property
    def mean_slice_auc(self) -> float | None:
        """With ``by``, the mean AUC of the slices that have one, each weighted by its rows' weight."""
        return None if self._sliced is None else mean_auc(self._sliced)

    def at(
        self,
        threshold: float | None = None,
        *,
        max_fpr: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        top: float | None = None,
        youden: bool = False,
    ) -> "Evaluation":
        """The same rows at another threshold, given or chosen on them. One threshold serves every slice.

        Parameters
        ----------
        threshold : float, optional
            Predict positive at or above this score.
        max_fpr, min_precision : float, optional
            Choose the best recall within these limits.
        min_recall : float, optional
            Choose the highest threshold with at least this recall, within any other limits.
        top : int or float, optional
            Flag this number (an int) or share (a float) of the rows, by weight, and any tied with the last.
        youden : bool, default=False
            Choose the best recall less false-positive rate.

        Returns
        -------
        Evaluation
        """
        criterion = Criterion(None, youden, min_precision, min_recall, max_fpr, top)
        criterion.check("at")
        if isinstance(self._whole, MulticlassStatistics):
            raise no_threshold_error()
        self._notes.refuse_thinned()
        if criterion.given():
            if threshold is not None:
                raise ValueError(
                    f"Give either a threshold or a rule that chooses one, not both: {criterion}."
                )
            threshold = self._chosen(criterion)
        threshold = read_threshold(threshold, "at")
        self._notes.refuse_inside_bin(threshold, self._whole.keying)
        whole, sliced = self._whole.at(threshold), self._sliced and self._sliced.at(threshold)
        notes = self._notes._replace(chosen_by=str(criterion) or None)
        return Evaluation(whole, sliced, self._keys, list(self.labels), notes)

    def roc_curve(self, *, drop_intermediate: bool = True) -> Any:
        """The ROC curve, as :func:`~fastml.metrics.roc_curve` gives it.

        Parameters
        ----------
        drop_intermediate : bool, default=True
            Drop points that lie midway between their neighbours.

        Returns
        -------
        tuple or dict
            ``(fpr, tpr, thresholds)``; with several classes or labels, a dict of them.
        """
        return self._of_each(lambda each: roc_curve_of(each.sorted_rows, drop_intermediate))

    def precision_recall_curve(self, *, drop_intermediate: bool = False) -> Any:
        """The precision-recall curve, as :func:`~fastml.metrics.precision_recall_curve` gives it.

        Parameters
        ----------
        drop_intermediate : bool, default=False
            Drop points that have the same recall as both neighbours.

        Returns
        -------
        tuple or dict
            ``(precision, recall, thresholds)``; with several classes or labels, a dict of them.
        """
        return self._of_each(lambda each: precision_recall_curve_of(each.sorted_rows, drop_intermediate))

    def calibration_curve(self, n_bins: int = 10, strategy: str = "uniform") -> Any:
        """The observed rate and the mean prediction in each bin that has rows, as scikit-learn's.

        Parameters
        ----------
        n_bins : int, default=10
            The number of bins.
        strategy : {"uniform", "quantile"}, default="uniform"
            Bins of equal width, or of equal weight.

        Returns
        -------
        tuple or dict
            ``(observed, predicted)``; with several classes or labels, a dict of them.
        """
        return self._of_each(lambda each: checked_calibration(each, n_bins, strategy)[:2])

    def calibration_band(self, n_bins: int = 10, strategy: str = "uniform", confidence: float = 0.95) -> Any:
        """The interval of the observed rate at each point of the calibration curve.

        Parameters
        ----------
        n_bins : int, default=10
            As for :meth:`calibration_curve`.
        strategy : {"uniform", "quantile"}, default="uniform"
            As for :meth:`calibration_curve`.
        confidence : float, default=0.95
            The level of each point's interval.

        Returns
        -------
        tuple or dict
            ``(low, high)``; with several classes or labels, a dict of them.
        """
        return self._of_each(lambda each: checked_calibration(each, n_bins, strategy, confidence)[2:])

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the curves, the confusion matrix, the intervals and any slices. It needs matplotlib.

        Parameters
        ----------
        figure : matplotlib.figure.Figure, optional
            An empty figure to draw in. The default is a new one from pyplot.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return display("plots").plot_evaluation(self, figure)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page with the report and its plots.

        Parameters
        ----------
        path : path-like, optional
            Also write the page there. If that fails, any file that was there is left as it was.

        Returns
        -------
        str
        """
        return display("page").evaluation_page(self, path)

    def to_dict(self) -> dict[str, Any]:
        """The metrics as strict JSON values. Whatever is undefined or infinite is None.

        Returns
        -------
        dict
        """
        names = ["labels", "pos_label", "score_type", "threshold", "chosen_by", "n_dropped"]
        names += [name for name in _METRICS if not name.startswith("micro_") or self._whole.has(name)]
        result = {name: getattr(self, name) for name in (*names, "confusion_matrix", "roc_auc_bounds")}
        result["intervals"] = {name: self.interval(name) for name in self._whole.interval_names}
        if (per_class := self.per_class) is not None:
            result["absent_classes"] = self.absent_classes
            result["per_class"] = [each.to_dict() for each in per_class.values()]
        if self.slices is not None:
            result |= {"mean_slice_auc": self.mean_slice_auc, "slices": self.slices}
        return {name: strict_json(value) for name, value in result.items()}

    def __getstate__(self) -> dict[str, Any]:
        state = kinds.stored(self._whole, self._sliced)
        state |= {"keys": self._keys, "labels": self.labels, "notes": self._notes._asdict()}
        return self._versioned(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._check_version(state)
        whole, sliced = kinds.restored(state)
        Evaluation.__init__(self, whole, sliced, state["keys"], state["labels"], Notes(**state["notes"]))

    def _sections(self) -> list[Section]:
        return display("report").sections(self)

    def _value(self, name: str) -> Any:
        if name.startswith("best_") and isinstance(self._whole, MatrixStatistics):
            return self._whole.of_classes(name)[0].copy()
        return self._whole.value(name).item() if self._whole.has(name) else None

    def _chosen(self, criterion: Criterion) -> Any:
        if not isinstance(whole := self._whole, BinaryStatistics):
            raise ValueError(
                f"Each label needs a threshold of its own: use per_class[label].at({criterion})."
            )
        profile = whole.ranking.profile if whole.knows("ranking") else None
        return criterion.choose(whole.rows, whole.settings.costs, profile).threshold

    def _class(self, j: int) -> "Evaluation":
        """One class against the rest."""

        def alone(statistics: Statistics) -> Statistics:
            assert isinstance(statistics, MatrixStatistics)
            return statistics.classes(slice(j, j + 1))

        whole, sliced = alone(self._whole), self._sliced and alone(self._sliced)
        return Evaluation(whole, sliced, self._keys, [None, self.labels[j]], self._notes.of_class(j))

    @cached_property
    def _per_class(self) -> "dict[Any, Evaluation]":
        assert isinstance(self._whole, MatrixStatistics)
        self._whole.sums  # noqa: B018  ranked together, which is far quicker than one by one
        return {label: self._class(j) for j, label in enumerate(self.labels)}

    def _of_each(self, curve: Callable[[BinaryStatistics], Any]) -> Any:
        if isinstance(self._whole, BinaryStatistics):
            return curve(self._whole)
        return {label: self._class(j)._of_each(curve) for j, label in enumerate(self.labels)}


_METRICS = [name for name, value in vars(Evaluation).items() if isinstance(value, _Metric)]


def display(module: str) -> Any:
    """A module that shows results. It reads them, and some need matplotlib, so it is loaded on use."""
    return import_module(f"fastml.evaluation._display.{module}")
