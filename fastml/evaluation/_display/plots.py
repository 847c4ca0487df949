"""The figures of an evaluation and of a comparison."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError("Plots need matplotlib. Install it, or fastml's extra: fastml[plot].") from error

from fastml._runtime.report import as_text, cutoff
from fastml.evaluation._display import comparison_report, panels
from fastml.evaluation._display.panels import COLORS, VERBATIM, Curve, Estimate
from fastml.evaluation._display.report import heading
from fastml.evaluation._display.thinning import ThinnedCurve, outline
from fastml.evaluation._display.wording import caption, class_name
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.binary import BinaryStatistics

if TYPE_CHECKING:
    from fastml.evaluation._comparison import Comparison

_RATES = ("accuracy", "precision", "recall", "specificity", "f1")
_LONGEST_NAME = 22


@np.errstate(all="ignore")  # what is undefined is NaN, and isn't drawn
def plot_evaluation(evaluation: Evaluation, figure: Figure | None) -> Figure:
    title, classes = heading(evaluation), evaluation.per_class
    if classes is None:
        curves, about = _curves({"": evaluation}), "Figures"
        names = ["roc_auc", *(() if evaluation.threshold is None else _RATES)]
        estimates = [_estimate(caption(name), COLORS[0], evaluation, name) for name in names]
    else:
        title += ", each against the rest"
        if len(classes) > len(COLORS):
            title += f"; the {len(COLORS)} with the lowest AUC"
            classes = dict(sorted(classes.items(), key=lambda item: np.nan_to_num(item[1].roc_auc, nan=2)))
        # The highest score decides among classes, so no threshold is in force.
        curves = [curve._replace(chosen=None) for curve in _curves(classes)]
        about, estimates = "ROC AUC", _aucs(classes, 0.95)

    figure, (left, right) = _draw_curves(figure, title, curves)
    matrix, threshold = evaluation.confusion_matrix, evaluation.threshold
    if matrix is None:
        panels.draw_note(left, "Confusion matrix", "Choose a threshold to see it.")
    else:
        where = "" if threshold is None else f" at {cutoff(threshold)}"
        names = [_text(class_name(evaluation, j)) for j in range(len(matrix))]
        panels.draw_confusion(left, f"Confusion matrix{where}", matrix, names)
    panels.draw_intervals(right, f"{about}, with 95% intervals", estimates)
    return figure


@np.errstate(all="ignore")
def plot_comparison(comparison: "Comparison", figure: Figure | None) -> Figure:
    models, title = comparison.evaluations, comparison_report.heading(comparison)
    if len(models) > len(COLORS):
        title += f"; the best {len(COLORS)}"
    figure, (left, right) = _draw_curves(figure, title, _curves(models))
    level = f"{100 * comparison.confidence:g}% intervals"
    panels.draw_intervals(left, f"ROC AUC, with {level}", _aucs(models, comparison.confidence))
    # The first pairs are those of the best model.
    columns = (comparison.pairs[name][: len(models) - 1] for name in ("b", "difference", "low", "high"))
    leads = [Estimate(_text(name), color, *lead) for color, name, *lead in zip(COLORS[1:], *columns)]
    panels.draw_intervals(right, f"Lead of {_text(comparison.ranking[0])} in AUC", leads, zero=True)
    return figure


def _draw_curves(figure: Figure | None, title: str, curves: Sequence[Curve]) -> tuple[Figure, Sequence[Axes]]:
    """Draw the four panels of curves, and return the other two."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(12, 7.6))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    figure.suptitle(title, size=13, **VERBATIM)
    roc, precision_recall, calibration, cost, *others = figure.subplots(2, 3).flat
    panels.draw_roc(roc, curves)
    panels.draw_precision_recall(precision_recall, curves)
    panels.draw_calibration(calibration, curves)
    panels.draw_cost(cost, curves)
    _draw_legend(figure, curves)
    return figure, others


def _draw_legend(figure: Figure, curves: Sequence[Curve]) -> None:
    alone = len(curves) == 1
    color = curves[0].color if alone else panels.GREY
    entries: list[tuple[str, dict[str, Any]]]
    entries = [] if alone else [(curve.name, {"color": curve.color, "linewidth": 2.5}) for curve in curves]
    if chosen := {curve.chosen.scores.item() for curve in curves if curve.chosen}:
        text = f"threshold {cutoff(chosen.pop())}" if len(chosen) == 1 else "threshold"
        entries.append((text, {"color": color, **panels.CHOSEN}))
    text = f"least cost, at {cutoff(curves[0].cheapest.scores.item())}" if alone else "least cost"
    entries.append((text, {"color": color, **panels.CHEAPEST}))
    # The texts are set afterwards, since a legend may drop a label that starts with an underscore.
    handles = [Line2D([], [], **style) for _, style in entries]
    legend = figure.legend(handles, [" "] * len(entries), loc="outside lower center", ncols=6, frameon=False)
    for label, (text, _) in zip(legend.get_texts(), entries):
        label.set(text=text, **VERBATIM)


def _curves(evaluations: Mapping[Any, Evaluation]) -> list[Curve]:
    return [_curve(_text(name), color, own) for color, (name, own) in zip(COLORS, evaluations.items())]


def _curve(name: str, color: str, evaluation: Evaluation) -> Curve:
    whole = evaluation._whole
    assert isinstance(whole, BinaryStatistics)
    ranking, threshold = whole.sorted_rows, evaluation.threshold

    def point(score: float) -> ThinnedCurve:
        return ThinnedCurve(*np.array([[score, *whole.at(score).cells.weight[0, 1::2]]], np.float64).T)

    best, costs = evaluation.best_threshold, whole.settings.costs
    points = outline(ranking, [best] if threshold is None else [best, threshold])
    chosen = None if threshold is None else point(threshold)
    return Curve(name, color, points, chosen, point(best), costs, evaluation.log_loss is not None)


def _aucs(evaluations: Mapping[Any, Evaluation], confidence: float) -> list[Estimate]:
    return [
        _estimate(_text(name), color, own, "roc_auc", confidence)
        for color, (name, own) in zip(COLORS, evaluations.items())
    ]


def _estimate(text: str, color: str, evaluation: Evaluation, name: str, confidence: float = 0.95) -> Estimate:
    return Estimate(text, color, getattr(evaluation, name), *evaluation.interval(name, confidence))


def _text(label: Any) -> str:
    """A user's label on one short line. Its middle goes first, since names often differ at the end."""
    text, half = as_text(label), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"
