"""What precision, recall and their kin share: choosing classes, dividing counts, averaging."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from fastml._inputs.binary import positive_label
from fastml._inputs.labels import common_dtype
from fastml._inputs.parameters import NONE, Rule, one_of
from fastml._inputs.targets import IndicatorPair, Targets, check_counted_coding, read_chosen
from fastml._inputs.vectors import shown
from fastml._primitives.counting.confusion import ClassCounts
from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._primitives.counting.factorize import encode
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined

# No `type` statements, so that signatures show the choices.
Average = Literal["binary", "micro", "macro", "weighted", "samples"] | None
ZeroDivision = Literal["warn"] | float

_AVERAGE = one_of("binary", "micro", "macro", "weighted", "samples") | NONE
_BETA = Rule("a number of at least 0", lambda value: isinstance(value, Real) and float(value) >= 0)
ZERO_DIVISION = one_of("warn") | Rule(
    "0, 1 or NaN", lambda value: isinstance(value, Real) and (value in (0, 1) or math.isnan(value))
)


class Rate(NamedTuple):
    """The share of the `hits` cells among the hits and `misses`, of which two may count for less."""

    name: str
    hits: tuple[int, ...]
    misses: tuple[int, ...]
    lack: str = ""  # what a class or row has none of when the rate is undefined
    miss_weights: tuple[float, ...] = (1, 1)

    def terms(self, *cells: Any) -> tuple[Any, Any]:
        """The numerator and denominator, from TN, FP, FN and TP."""
        hits, misses = cells[self.hits[0]], cells[self.misses[0]]
        if len(self.hits) > 1:
            hits = hits + cells[self.hits[1]]
        if len(self.misses) > 1:
            misses = self.miss_weights[0] * misses + self.miss_weights[1] * cells[self.misses[1]]
        return hits, hits + misses

    def __call__(self, tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
        return np.divide(*self.terms(tn, fp, fn, tp))

    def from_share(self, share: Any) -> Any:
        """The rate at this unweighted share of hits. It maps a binomial interval to one of F1."""
        return share / (share + self.miss_weights[0] * (1 - share))


PRECISION = Rate("precision", (TP,), (FP,), "predicted")
RECALL = Rate("recall", (TP,), (FN,), "true")
SPECIFICITY = Rate("specificity", (TN,), (FP,), "negative")
JACCARD = Rate("jaccard", (TP,), (FP, FN), "true or predicted")
F1 = Rate("f-score", (TP,), (FP, FN), "true nor predicted", (0.5, 0.5))
RATES = {
    "accuracy": Rate("accuracy", (TN, TP), (FP, FN)),
    "error_rate": Rate("error rate", (FP, FN), (TN, TP)),
    "precision": PRECISION,
    "recall": RECALL,
    "specificity": SPECIFICITY,
    "npv": Rate("negative predictive value", (TN,), (FN,)),
    "f1": F1,
    "iou": JACCARD,
    "observed_rate": Rate("observed rate", (FN, TP), (TN, FP)),
}


def mcc(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    """Matthews' correlation of two classes, from shares alone so that no product leaves float64's range."""
    positives, negatives, flagged, unflagged = tp + fn, tn + fp, tp + fp, tn + fn
    agreement = (tp / positives) * (tn / negatives) * (tp / flagged) * (tn / unflagged)
    disagreement = (fn / positives) * (fp / negatives) * (fp / flagged) * (fn / unflagged)
    return np.sqrt(agreement) - np.sqrt(disagreement)


def lift(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    """Precision over the observed rate."""
    return PRECISION(tn, fp, fn, tp) / RATES["observed_rate"](tn, fp, fn, tp)


# Each takes TN, FP, FN and TP, as arrays. Call it with NumPy's warnings off: undefined is NaN.
OF_CELLS: dict[str, Any] = {**RATES, "mcc": mcc, "lift": lift}


def f_score(beta: float, owner: str) -> Rate:
    """The F-score that values recall `beta` times as much as precision."""
    _BETA.check(beta, "beta", owner)
    square = float(beta) * float(beta)
    of_fp, of_fn = 1 / (1 + square), square / (1 + square) if square < math.inf else 1
    lack = "predicted" if not of_fn else F1.lack if of_fp else "true"
    return F1._replace(lack=lack, miss_weights=(of_fp, of_fn))


class Selection(NamedTuple):
    """The cells of the classes or rows that a rate covers, and how to make one number of them."""

    cells: Array  # one-dimensional when the classes are pooled, or there is only the positive one
    average: Average
    weights: Array | None = None

    def rate(self, rate: Rate, zero_division: ZeroDivision) -> Any:
        """The rate as a float, or as an array if there is no average."""
        if self.cells.ndim == 1:
            numerator, denominator = rate.terms(*self.cells.tolist())
            return numerator / denominator if denominator else self._undefined(rate, zero_division)
        numerators, denominators = rate.terms(*self.cells.T)
        if denominators.all():
            values = numerators / denominators
        else:
            values = np.full(len(numerators), self._undefined(rate, zero_division))
            np.divide(numerators, denominators, out=values, where=denominators != 0)
        return values if self.average is None else _mean(values, self.weights)

    def _undefined(self, rate: Rate, zero_division: ZeroDivision) -> float:
        if not isinstance(zero_division, str):
            return float(zero_division)
        unit, members = ("samples", "labels") if self.average == "samples" else ("labels", "samples")
        where = "due to" if self.cells.size == 4 else f"in {unit} with"
        warn_undefined(
            f"{rate.name.capitalize()} is ill-defined, and set to 0.0, {where} no {rate.lack} {members}. "
            "`zero_division` chooses the value and silences this warning."
        )
        return 0.0


def select(
    owner: str, targets: Targets, labels: Data, pos_label: Any, average: Average, zero_division: ZeroDivision
) -> Selection:
    """Check a rate's options, count, and choose what `average` covers."""
    _AVERAGE.check(average, "average", owner)
    ZERO_DIVISION.check(zero_division, "zero_division", owner)
    if average != "binary" and pos_label not in (None, 1):
        warn(
            f"pos_label={shown(pos_label)} is ignored with average={average!r}. "
            "To score one class, pass it in `labels`."
        )
    if average == "samples":
        cells, weights = row_cells(targets, labels)
        return Selection(cells, average, weights)
    counts = targets.per_class()
    # A name that scikit-learn has must accept what it accepts.
    check_counted_coding(counts, labels, refuse=owner == "specificity_score")
    if average == "binary":
        return Selection(_positive_cells(targets, counts, pos_label), average)
    return over_classes(class_cells(targets, counts, labels), average)


def over_classes(cells: Array, average: Average) -> Selection:
    """The classes' cells, made ready for a micro, macro or weighted average, or for none."""
    if average == "micro":
        return Selection(cells.sum(axis=0, dtype=np.float64), average)  # true negatives can overflow
    return Selection(cells, average, supports(cells) if average == "weighted" else None)


def supports(cells: Array) -> Array:
    """The true rows of each class."""
    _, _, fn, tp = cells.T
    return fn + tp


def class_cells(targets: Targets, counts: ClassCounts, labels: Data) -> Array:
    """The cells of every class, or of `labels`; a label that never occurs has only true negatives."""
    if labels is None:
        return counts.cells
    chosen = read_chosen(labels)
    if isinstance(targets, IndicatorPair):
        places = targets.columns(chosen)
    else:
        common_dtype(y_true=counts.labels, labels=chosen)
        places = encode(chosen, counts.labels)
    return np.vstack([counts.cells, _absent(counts)])[np.maximum(places, -1)]


def row_cells(targets: Targets, labels: Data) -> tuple[Array, Array | None]:
    """The unweighted cells of each row, and the rows' weights."""
    if not isinstance(targets, IndicatorPair):
        raise ValueError("Metrics of each sample need multilabel targets, given as indicator matrices.")
    return targets.per_row(None if labels is None else read_chosen(labels)), targets.weights


def _absent(counts: ClassCounts) -> Array:
    return np.array([counts.cells[0].sum(), 0, 0, 0], counts.cells.dtype)


def _positive_cells(targets: Targets, counts: ClassCounts, pos_label: Any) -> Array:
    if (multilabel := isinstance(targets, IndicatorPair)) or len(counts.labels) > 2:
        found = "are multilabel" if multilabel else f"have {len(counts.labels)} classes"
        others = "'micro', 'macro', 'weighted'" + ", 'samples'" * multilabel
        raise ValueError(
            f"average='binary' needs two classes, but the targets {found}. Use {others} or None."
        )
    present = counts.labels.tolist()
    if len(present) == 2 or pos_label is None:  # beside a lone class, scikit-learn takes any label
        pos_label = positive_label(present, pos_label)
    return counts.cells[present.index(pos_label)] if pos_label in present else _absent(counts)


def _mean(values: Array, weights: Array | None) -> float:
    """The mean of the values that are not NaN; a plain one if they have no weight."""
    if math.isnan(total := values.sum()):
        kept = ~np.isnan(values)
        return _mean(values[kept], None if weights is None else weights[kept]) if kept.any() else math.nan
    if weights is None or not (weight := weights.sum()):
        return float(total) / len(values)
    return float((values * weights).sum() / weight)
