"""The panels of a figure. Each draws any number of models, or of classes, on one pair of axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from fastml._primitives.ranking.sums import Costs
from fastml._runtime.report import amount
from fastml._runtime.types import Array
from fastml.evaluation._display.thinning import ThinnedCurve, calibration_points

# The first is for a lone curve; the first seven stay apart under colour blindness.
COLORS = ("#1f6fb2", "#e08a00", "#00936b", "#c8453b", "#b566a0", "#4fb0e0", "#4d4d4d", "#8f9a2b", "#8c5a3c")
GREY = "#8a9099"
# Users' labels are never formulas.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
CHOSEN: dict[str, Any] = {"marker": "o", "markersize": 8, "markeredgecolor": "white", "linestyle": ""}
CHEAPEST: dict[str, Any] = {"marker": "D", "markersize": 5, "markerfacecolor": "white", "linestyle": ""}

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
_UNIT_RANGE = (-0.02, 1.02)
_CALIBRATION_BINS = 10
_LABELLED_CLASSES = 20
_COUNTED_CLASSES = 8


class Curve(NamedTuple):
    """One score for two classes. `chosen` and `cheapest` are single points of it."""

    name: str
    color: str
    points: ThinnedCurve
    chosen: ThinnedCurve | None
    cheapest: ThinnedCurve
    costs: Costs
    of_probabilities: bool

    def fpr(self, at: ThinnedCurve) -> Array:
        rate: Array = at.fps / self.points.fps[-1]
        return rate

    def tpr(self, at: ThinnedCurve) -> Array:
        rate: Array = at.tps / self.points.tps[-1]
        return rate

    def flagged(self, at: ThinnedCurve) -> Array:
        rate: Array = (at.fps + at.tps) / (self.points.fps[-1] + self.points.tps[-1])
        return rate

    def cost(self, at: ThinnedCurve) -> Array:
        cost: Array = self.costs[0] * at.fps + self.costs[1] * (self.points.tps[-1] - at.tps)
        return cost

    def marks(self) -> list[tuple[ThinnedCurve, dict[str, Any]]]:
        """The marked points, each with its style."""
        marks = [(self.chosen, CHOSEN), (self.cheapest, CHEAPEST)]
        return [
            (at, {"color": self.color, "zorder": 3, "clip_on": False, **style}) for at, style in marks if at
        ]


class Estimate(NamedTuple):
    name: str
    color: str
    value: float
    low: float
    high: float


def draw_roc(axes: Axes, curves: Sequence[Curve]) -> None:
    _dress(axes, "ROC", "False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for curve in curves:
        axes.plot(curve.fpr(curve.points), curve.tpr(curve.points), color=curve.color)
        for at, style in curve.marks():
            axes.plot(curve.fpr(at), curve.tpr(at), **style)
    axes.set(xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)


def draw_precision_recall(axes: Axes, curves: Sequence[Curve]) -> None:
    _dress(axes, "Precision and recall", "Recall", "Precision")
    for curve in curves:
        precision = _precision(curve.points)
        precision[0] = precision[1]
        axes.plot(curve.tpr(curve.points), precision, color=curve.color, drawstyle="steps-pre")
        for at, style in curve.marks():
            axes.plot(curve.tpr(at), _precision(at), **style)
    if len(chance := {_precision(curve.points)[-1].round(9) for curve in curves}) == 1:
        axes.axhline(chance.pop(), **_GUIDE)
    axes.set(xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)


def draw_calibration(axes: Axes, curves: Sequence[Curve]) -> None:
    if not (curves := [curve for curve in curves if curve.of_probabilities]):
        draw_note(axes, "Calibration", "The scores are not probabilities.")
        return
    _dress(axes, "Calibration", "Mean predicted probability", "Observed rate")
    binned = [calibration_points(curve.points, _CALIBRATION_BINS) for curve in curves]
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for curve, (predicted, observed) in zip(curves, binned):
        axes.plot(predicted, observed, color=curve.color, marker=".")
    limits = np.multiply(_UNIT_RANGE, min(1.25 * np.hstack(binned).max(), 1) or 1)
    axes.set(xlim=limits, ylim=limits)


def draw_cost(axes: Axes, curves: Sequence[Curve]) -> None:
    """Against the threshold or, where the curves' scores may be on different scales, the share flagged."""
    by_score = len(curves) == 1 or all(curve.of_probabilities for curve in curves)
    cost_fp, cost_fn = (amount(cost) for cost in curves[0].costs)
    title = f"Cost, at {cost_fp} per FP and {cost_fn} per FN"
    _dress(axes, title, "Threshold" if by_score else "Share of rows flagged", "Cost")
    top = 1.08 * max(map(_cost_worth_showing, curves)) or 1
    left, right = _score_range(curves, top) if by_score else _UNIT_RANGE
    for curve in curves:
        cost = curve.cost(curve.points)
        if by_score:
            scores = np.append(curve.points.scores, left).clip(left, right)
            axes.plot(scores, np.append(cost, cost[-1]), color=curve.color, drawstyle="steps-post")
        else:
            axes.plot(curve.flagged(curve.points), cost, color=curve.color)
        for at, style in curve.marks():
            axes.plot(at.scores.clip(left, right) if by_score else curve.flagged(at), curve.cost(at), **style)
    axes.set(xlim=(left, right), ylim=(0, top))
    axes.yaxis.set_major_formatter(lambda cost, _: amount(cost))


def draw_confusion(axes: Axes, title: str, matrix: Array, names: Sequence[str]) -> None:
    """Cells are shaded by their share of the true class, so that a rare class shows as clearly."""
    _dress(axes, title, "Predicted", "Actual")
    shares = np.nan_to_num(matrix / matrix.sum(axis=1, keepdims=True))
    shades = LinearSegmentedColormap.from_list("shades", ["#f4f7fb", COLORS[0]])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1, aspect="auto")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    if len(names) > _LABELLED_CLASSES:
        axes.set(xlabel="Predicted, by position in labels", ylabel="Actual, by position in labels")
        return
    crowded = len(names) * max(map(len, names)) > 36
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(names)), names, **slant, **VERBATIM)
    axes.set_yticks(range(len(names)), names, **VERBATIM)
    if len(names) > _COUNTED_CLASSES:
        return
    for (row, column), count in np.ndenumerate(matrix):
        share = shares[row, column]
        text = f"{amount(count)}\n{share:.1%}" if len(names) <= 4 else f"{share:.0%}"
        color, size = "white" if share > 0.7 else "#22262b", 11 if len(names) == 2 else 8
        axes.text(column, row, text, ha="center", va="center", color=color, size=size, usetex=False)


def draw_intervals(axes: Axes, title: str, estimates: Sequence[Estimate], *, zero: bool = False) -> None:
    _dress(axes, title, "", "")
    for row, (_, color, value, low, high) in enumerate(estimates):
        axes.plot([low, high], [row, row], color=color, linewidth=5, alpha=0.35, solid_capstyle="butt")
        axes.plot(value, row, color=color, marker="|", markersize=9, markeredgewidth=2)
        text = "undefined" if np.isnan(value) else f"{value:.3f}"
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", size=9)
    if zero:
        axes.axvline(0, **_GUIDE)
    axes.set_yticks(range(len(estimates)), [estimate.name for estimate in estimates], **VERBATIM)
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)


def draw_note(axes: Axes, title: str, note: str) -> None:
    """Say why a panel is empty."""
    _dress(axes, title, "", "")
    axes.text(0.5, 0.5, note, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set_axis_off()


def _dress(axes: Axes, title: str, xlabel: str, ylabel: str) -> None:
    axes.set_title(title, loc="left", size=11, weight="bold", **VERBATIM)
    axes.set_xlabel(xlabel, size=9)
    axes.set_ylabel(ylabel, size=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(length=0, labelsize=9, pad=5)
    axes.grid(color=GREY, alpha=0.2, linewidth=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _precision(at: ThinnedCurve) -> Array:
    precision: Array = at.tps / (at.fps + at.tps)
    return precision


def _cost_worth_showing(curve: Curve) -> float:
    """Costs far above that of flagging nobody, or everybody, would flatten the part that matters."""
    cost, marked = curve.cost(curve.points), (curve.cost(at).item() for at, _ in curve.marks())
    return float(max(min(cost.max(), 2 * min(cost[0], cost[-1])), *marked))


def _score_range(curves: Sequence[Curve], top: float) -> tuple[float, float]:
    """The marked thresholds, and those with a cost up to `top`, but for a few outliers of either class."""
    shown = []
    for curve in curves:
        scores, *by_class = curve.points
        ends = np.concatenate([own.searchsorted(own[-1] * np.array([0.001, 0.999])) for own in by_class])
        affordable = np.flatnonzero(curve.cost(curve.points) <= top)
        shown += [scores[ends.clip(1, affordable[-1] + 1)], *(at.scores for at, _ in curve.marks())]
    every = np.concatenate(shown)
    low, high = every[np.isfinite(every)].min(), every[np.isfinite(every)].max()
    margin = (high - low or abs(high) or 1) / 50
    return low - margin, high + margin
