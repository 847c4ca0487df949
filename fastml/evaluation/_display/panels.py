"""The panels of a figure. Each draws any number of models, or of classes, on one pair of axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._runtime.report import amount
from fastml._runtime.types import Array
from fastml.evaluation._display.canvas import Axes, colors, ticker
from fastml.evaluation._display.curves import Curve
from fastml.evaluation._display.thinning import ThinnedCurve

# The first is for a lone curve; the first seven stay apart under colour blindness.
COLORS = ("#1f6fb2", "#e08a00", "#00936b", "#c8453b", "#b566a0", "#4fb0e0", "#4d4d4d", "#8f9a2b", "#8c5a3c")
GREY = "#8a9099"
# Users' labels are never formulas.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
CHOSEN: dict[str, Any] = {"marker": "o", "markersize": 8, "markeredgecolor": "white", "linestyle": ""}
CHEAPEST: dict[str, Any] = {"marker": "D", "markersize": 5, "markerfacecolor": "white", "linestyle": ""}

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
_UNIT_RANGE = (-0.02, 1.02)
_RARE = 0.05  # below this share of positives, the false-positive rates that matter hug the axis
_FEWEST_LINES = 4
_COUNTED_CLASSES = 8


class Estimate(NamedTuple):
    name: str
    color: str
    value: float
    low: float
    high: float


def draw_roc(axes: Axes, curves: Sequence[Curve]) -> None:
    _dress(axes, "ROC", "False positive rate", "True positive rate")
    axes.set(xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)
    least = 0.0
    if 0 < (prevalence := max(curve.prevalence for curve in curves)) < _RARE:
        first = min(curve.fpr(curve.points)[curve.points.fps > 0][0] for curve in curves)
        least = 10 ** np.floor(np.log10(np.clip(first, max(prevalence / 100, 1e-7), 0.01)))
        axes.set(xlim=(least, 1.1), xscale="log", xlabel="False positive rate, on a log scale")
        axes.xaxis.set(major_formatter=ticker.FormatStrFormatter("%g"), minor_locator=ticker.NullLocator())
    chance = np.geomspace(least, 1) if least else [0, 1]
    axes.plot(chance, chance, **_GUIDE)
    for curve in curves:
        axes.plot(curve.fpr(curve.points).clip(least), curve.tpr(curve.points), color=curve.color)
        for at, style in _markers(curve):
            axes.plot(curve.fpr(at).clip(least), curve.tpr(at), **style)


def draw_precision_recall(axes: Axes, curves: Sequence[Curve]) -> None:
    _dress(axes, "Precision and recall", "Recall", "Precision")
    for curve in curves:
        precision = _precision(curve.points)
        precision[0] = precision[1]
        axes.plot(curve.tpr(curve.points), precision, color=curve.color, drawstyle="steps-pre")
        for at, style in _markers(curve):
            axes.plot(curve.tpr(at), _precision(at), **style)
    if len(chance := {round(curve.prevalence, 9) for curve in curves}) == 1:
        axes.axhline(chance.pop(), **_GUIDE)
    axes.set(xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)


def draw_calibration(axes: Axes, curves: Sequence[Curve]) -> None:
    if not (drawn := [(curve.color, curve.calibration) for curve in curves if curve.calibration]):
        draw_note(axes, "Calibration", "The scores are not probabilities.")
        return
    _dress(axes, "Calibration, with a 95% band", "Mean predicted probability", "Observed rate")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for color, (observed, predicted, low, high) in drawn:
        axes.fill_between(predicted, low, high, color=color, alpha=0.2 / len(drawn) ** 0.5, linewidth=0)
        axes.plot(predicted, observed, color=color, marker=".")
    highest = max(np.max([bins.observed, bins.predicted]) for _, bins in drawn)
    limits = np.multiply(_UNIT_RANGE, min(1.25 * highest, 1) or 1)
    axes.set(xlim=limits, ylim=limits)


def draw_cost(axes: Axes, curves: Sequence[Curve]) -> None:
    """Against the threshold or, where the curves' scores may be on different scales, the share flagged."""
    by_score = len(curves) == 1 or {curve.score_type for curve in curves} in ({"probability"}, {"logit"})
    cost_fp, cost_fn = (amount(cost) for cost in curves[0].costs)
    title = f"Cost, at {cost_fp} per FP and {cost_fn} per FN"
    _dress(axes, title, "Threshold" if by_score else "Share of rows flagged", "Cost")
    top = 1.08 * max(map(_cost_worth_showing, curves)) or 1
    left, right = _score_range(curves, top) if by_score else _flagged_range(curves, top)
    for curve in curves:
        cost = curve.cost(curve.points)
        if by_score:
            scores = np.append(curve.points.scores, left).clip(left, right)
            axes.plot(scores, np.append(cost, cost[-1]), color=curve.color, drawstyle="steps-post")
        else:
            axes.plot(curve.flagged(curve.points), cost, color=curve.color)
        for at, style in _markers(curve):
            axes.plot(at.scores.clip(left, right) if by_score else curve.flagged(at), curve.cost(at), **style)
    axes.set(xlim=(left, right), ylim=(0, top))
    axes.yaxis.set_major_formatter(_cost_label)


def draw_confusion(axes: Axes, title: str, matrix: Array, names: Sequence[str]) -> None:
    """Cells are shaded by their share of the true class, so that a rare class shows as clearly."""
    _dress(axes, title, "Predicted", "Actual")
    shares = np.nan_to_num(matrix / matrix.sum(axis=1, keepdims=True))
    shades = colors.LinearSegmentedColormap.from_list("shades", ["#f4f7fb", COLORS[0]])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1, aspect="auto")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    too_wide = len(names) * max(map(len, names)) > 36
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if too_wide else {}
    axes.set_xticks(range(len(names)), names, **slant, **VERBATIM)
    axes.set_yticks(range(len(names)), names, **VERBATIM)
    if len(names) > _COUNTED_CLASSES:
        return
    for (row, column), count in np.ndenumerate(matrix):
        share = shares[row, column]
        text = f"{amount(count)}\n{share:.1%}" if len(names) <= 4 else f"{share:.0%}"
        color, size = "white" if share > 0.7 else "#22262b", 11 if len(names) == 2 else 8
        axes.text(column, row, text, ha="center", va="center", color=color, size=size, usetex=False)


def draw_intervals(
    axes: Axes, title: str, about: str, estimates: Sequence[Estimate], guide: float | None, form: str
) -> None:
    """A line for each estimate, with its value in the format `form`, and a `guide` to hold them against."""
    _dress_list(axes, title, about, [estimate.name for estimate in estimates])
    for row, (_, color, value, low, high) in enumerate(estimates):
        axes.plot(value, row, color=color, marker="|", markersize=9, markeredgewidth=2)
        axes.plot([low, high], [row, row], color=color, linewidth=5, alpha=0.35, solid_capstyle="butt")
        _write_beside(axes, row, "undefined" if np.isnan(value) else format(value, form))
    if guide is not None:
        axes.axvline(guide, **_GUIDE)


def draw_errors(axes: Axes, names: Sequence[str], weights: Array) -> None:
    _dress_list(axes, "Most confused pairs", "Actual → predicted", names)
    axes.barh(range(len(names)), weights, 0.6, color=COLORS[0], alpha=0.6)
    for row, weight in enumerate(weights):
        _write_beside(axes, row, amount(weight))


def draw_note(axes: Axes, title: str, note: str) -> None:
    """Say why a panel is empty."""
    _dress(axes, title, "", "")
    axes.text(0.5, 0.5, note, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set_axis_off()


def _dress(axes: Axes, title: str, xlabel: str, ylabel: str) -> None:
    axes.set_title(title, loc="left", size=11, weight="bold", **VERBATIM)
    axes.set_xlabel(xlabel, size=9, **VERBATIM)
    axes.set_ylabel(ylabel, size=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(length=0, labelsize=9, pad=5)
    axes.grid(color=GREY, alpha=0.2, linewidth=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))


def _dress_list(axes: Axes, title: str, xlabel: str, names: Sequence[str]) -> None:
    _dress(axes, title, xlabel, "")
    axes.set_yticks(range(len(names)), names, **VERBATIM)
    padding = 0.5 + max(_FEWEST_LINES - len(names), 0) / 2
    axes.set_ylim(len(names) - 1 + padding, -padding)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)


def _write_beside(axes: Axes, row: int, text: str) -> None:
    axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", size=9)


def _markers(curve: Curve) -> list[tuple[ThinnedCurve, dict[str, Any]]]:
    """The marked points, each with its style."""
    common = {"color": curve.color, "zorder": 3, "clip_on": False}
    return [(at, common | style) for at, style in ((curve.chosen, CHOSEN), (curve.cheapest, CHEAPEST)) if at]


def _precision(at: ThinnedCurve) -> Array:
    return at.tps / (at.fps + at.tps)


def _cost_label(cost: float, _: float) -> str:
    """Not a lambda, which would keep the figure from being pickled."""
    return amount(cost)


def _cost_worth_showing(curve: Curve) -> float:
    """Costs far above that of flagging nobody, or everybody, would flatten the part that matters."""
    cost, marked = curve.cost(curve.points), (curve.cost(at).item() for at, _ in _markers(curve))
    return float(max(min(cost.max(), 2 * min(cost[0], cost[-1])), *marked))


def _score_range(curves: Sequence[Curve], top: float) -> tuple[float, float]:
    """The marked thresholds, and those with a cost up to `top`, but for a few outliers of either class."""
    shown = []
    for curve in curves:
        scores, *by_class = curve.points
        ends = np.concatenate([sums.searchsorted(sums[-1] * np.array([0.001, 0.999])) for sums in by_class])
        affordable = np.flatnonzero(curve.cost(curve.points) <= top)
        shown += [scores[ends.clip(1, affordable[-1] + 1)], *(at.scores for at, _ in _markers(curve))]
    every = np.concatenate(shown)
    low, high = every[np.isfinite(every)].min(), every[np.isfinite(every)].max()
    margin = (high - low or abs(high) or 1) / 50
    return low - margin, high + margin


def _flagged_range(curves: Sequence[Curve], top: float) -> tuple[float, float]:
    """Up to the greatest share flagged at a cost of `top` or less."""
    most = max(curve.flagged(curve.points)[curve.cost(curve.points) <= top].max() for curve in curves) or 1
    return _UNIT_RANGE[0] * most, _UNIT_RANGE[1] * most
