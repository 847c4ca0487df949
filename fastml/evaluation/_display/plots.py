"""Which panels show an evaluation or a comparison, and their layout in one figure."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fastml._runtime.report import brief, cutoff
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._display import comparison_report, panels, report, weak_spots, wording
from fastml.evaluation._display.canvas import Axes, Figure, Line2D, laid_out
from fastml.evaluation._display.curves import Curve, curve_of
from fastml.evaluation._display.panels import COLORS, GREY, VERBATIM, Estimate
from fastml.evaluation._display.wording import caption, class_name, interval_title
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.base import AREAS
from fastml.evaluation._statistics.binary import BinaryStatistics
from fastml.evaluation._statistics.matrix import MatrixStatistics
from fastml.evaluation._statistics.multiclass import MulticlassStatistics
from fastml.evaluation._statistics.names import direction

Panel = Callable[[Axes], None]

_RATES = ("accuracy", "precision", "recall", "specificity", "f1")
_ALARM = COLORS[3]
_LONGEST_LIST = 12
_LARGEST_MATRIX = 20
_LONGEST_NAME = 22
_LONGEST_PART = 11  # of a name that shares its line with another
_PANELS_ACROSS = 3
_ROW_INCHES = 3.4


class Sheet(NamedTuple):
    """All that is drawn of a result. A figure has it in a grid, and a page lets it flow."""

    title: str
    scope: str  # which classes or models have curves, unless that is plain
    curves: list[Curve]
    overall: list[Panel]
    by_slice: list[Panel]

    def legend(self) -> list[tuple[str, dict[str, Any]]]:
        """The text and the style of each entry."""
        if not (curves := self.curves):
            return []
        alone = len(curves) == 1
        color = curves[0].color if alone else GREY
        lines = [(curve.name, {"color": curve.color, "linewidth": 2.5}) for curve in curves]
        entries = [] if alone else lines
        if chosen := {curve.chosen.scores.item() for curve in curves if curve.chosen}:
            text = f"threshold {cutoff(chosen.pop())}" if len(chosen) == 1 else "threshold"
            entries.append((text, {"color": color, **panels.CHOSEN}))
        text = f"least cost, at {cutoff(curves[0].cheapest.scores.item())}" if alone else "least cost"
        return [*entries, (text, {"color": color, **panels.CHEAPEST})]


def plot_evaluation(evaluation: Evaluation, figure: Figure | None) -> Figure:
    return _draw(evaluation_sheet(evaluation), figure)


def plot_comparison(comparison: Comparison, figure: Figure | None) -> Figure:
    return _draw(comparison_sheet(comparison), figure)


@np.errstate(all="ignore")  # what is undefined is NaN, and isn't drawn
def _draw(sheet: Sheet, figure: Figure | None) -> Figure:
    rows = [sheet.overall[i : i + _PANELS_ACROSS] for i in range(0, len(sheet.overall), _PANELS_ACROSS)]
    rows += [sheet.by_slice] if sheet.by_slice else []
    figure = laid_out(figure, 12, 0.8 + _ROW_INCHES * len(rows))
    figure.suptitle("; ".join(filter(None, (sheet.title, sheet.scope))), size=13, **VERBATIM)
    # Each row is laid out by itself, so that long names in one don't narrow the curves in another.
    for row, strip in zip(rows, figure.subfigures(len(rows), squeeze=False).flat):
        for panel, axes in zip(row, strip.subplots(1, len(row), squeeze=False).flat):
            panel(axes)
    if entries := sheet.legend():
        # The texts are set afterwards, since a legend may drop a label that starts with an underscore.
        handles, blanks = [Line2D([], [], **style) for _, style in entries], [" "] * len(entries)
        legend = figure.legend(handles, blanks, loc="outside lower center", ncols=6, frameon=False)
        for label, (text, _) in zip(legend.get_texts(), entries):
            label.set(text=text, **VERBATIM)
    return figure


def evaluation_sheet(evaluation: Evaluation) -> Sheet:
    whole, title = evaluation._whole, report.heading(evaluation)
    if not isinstance(whole, MatrixStatistics):
        curves, names = [curve_of("", COLORS[0], evaluation)], [*AREAS, *filter(whole.has, _RATES)]
        estimates = [_estimate(caption(name), COLORS[0], evaluation, name) for name in names]
        others = [_confusion(evaluation), _intervals("Metrics", "95% intervals", estimates)]
        return Sheet(title, "", curves, _curve_panels(curves) + others, _slices(evaluation))

    multiclass = isinstance(whole, MulticlassStatistics)
    scope, shown = "", np.arange(whole.n_classes)
    if whole.n_classes > len(COLORS):
        scope = f"curves of the {len(COLORS)} with the lowest AUC"
        shown = weak_spots.weak_classes(whole, len(COLORS))
    if multiclass:
        scope += f"{', ' if scope else ''}each against the rest"
    classes = [
        (_text(class_name(evaluation, j)), color, evaluation._class(j))
        for j, color in zip(shown.tolist(), COLORS)
    ]
    curves = [curve_of(*each, thresholded=not multiclass) for each in classes]
    errors = _confusion(evaluation) if multiclass else _area(classes, "average_precision")
    overall = [*_curve_panels(curves), errors, _area(classes, "roc_auc")]
    return Sheet(title, scope, curves, overall, _slices(evaluation))


def comparison_sheet(comparison: Comparison) -> Sheet:
    title = comparison_report.heading(comparison)
    names = comparison_report.shown_models(comparison, len(COLORS))
    scope = "the best and the baseline" if len(names) < len(comparison.ranking) else ""
    models = [(_text(name), color, comparison[name]) for name, color in zip(names, COLORS)]
    areas: Sequence[str]
    if isinstance(comparison[comparison.baseline]._whole, BinaryStatistics):
        curves, areas = [curve_of(*each) for each in models], AREAS[:1]
    else:
        curves, areas = [], AREAS
    overall = _curve_panels(curves) + [_area(models, name, comparison.confidence) for name in areas]
    if not comparison._paired:
        return Sheet(title, scope, curves, [*overall, _leads(comparison)], [])

    rivals = {name: color for name, color in zip(names, COLORS) if name != comparison.baseline}
    # A total cost would dwarf the other metrics on their axis.
    metrics = [name for name in comparison_report.shown_metrics(comparison) if name != "expected_cost"]
    possible = set(comparison._compared())
    compared = [pair for pair in product(rivals, metrics) if pair in possible]
    by_slice = [
        _slice_differences(comparison, {model: rivals[model] for model in having}, metric)
        for metric in ("roc_auc", "log_loss")
        if comparison._keys and (having := [model for model, name in compared if name == metric])
    ]
    return Sheet(title, scope, curves, [*overall, _differences(comparison, rivals, compared)], by_slice)


def _curve_panels(curves: Sequence[Curve]) -> list[Panel]:
    draws = panels.draw_roc, panels.draw_precision_recall, panels.draw_calibration, panels.draw_cost
    return [partial(draw, curves=curves) for draw in draws] if curves else []


def _intervals(
    title: str, about: str, estimates: Sequence[Estimate], guide: float | None = None, form: str = ".3f"
) -> Panel:
    return partial(
        panels.draw_intervals, title=title, about=about, estimates=estimates, guide=guide, form=form
    )


def _estimate(text: str, color: str, evaluation: Evaluation, name: str, confidence: float = 0.95) -> Estimate:
    return Estimate(text, color, evaluation._value(name), *evaluation.interval(name, confidence))


def _area(named: Sequence[tuple[str, str, Evaluation]], name: str, confidence: float = 0.95) -> Panel:
    estimates = [_estimate(*each, name, confidence) for each in named]
    return _intervals(_title(name), f"{interval_title(confidence)}s", estimates)


def _confusion(evaluation: Evaluation) -> Panel:
    whole, threshold = evaluation._whole, evaluation.threshold
    if isinstance(whole, MulticlassStatistics) and whole.n_classes > _LARGEST_MATRIX:
        pairs = weak_spots.confused_pairs(whole, _LONGEST_LIST)
        if not len(pairs.weight):
            return partial(panels.draw_note, title="Most confused", note="Every row is predicted rightly.")
        ends = (
            [brief(class_name(evaluation, j), _LONGEST_PART) for j in pair]
            for pair in zip(pairs.truth, pairs.predicted)
        )
        return partial(panels.draw_errors, names=list(map(" → ".join, ends)), weights=pairs.weight)
    if (matrix := evaluation.confusion_matrix) is None:
        return partial(panels.draw_note, title="Confusion matrix", note="Choose a threshold to see it.")
    where = "" if threshold is None else f" at {cutoff(threshold)}"
    names = [_text(class_name(evaluation, j)) for j in range(len(matrix))]
    return partial(panels.draw_confusion, title=f"Confusion matrix{where}", matrix=matrix, names=names)


def _slices(evaluation: Evaluation) -> list[Panel]:
    """The weakest slices, against a line for all the rows."""
    if (sliced := evaluation._sliced) is None:
        return []
    weak, drawn = weak_spots.weak_slices(evaluation, _LONGEST_LIST), []
    for name, worse in weak.worse.items():
        columns = sliced.value(name), *sliced.interval(name, 0.95)
        estimates = [
            Estimate(_slice_name(evaluation, i), _ALARM if worse[i] else COLORS[0], *(c[i] for c in columns))
            for i in weak.order
        ]
        about = "Dashes: all rows" + ("; red: surely worse" if worse.any() else "")
        drawn.append(_intervals(f"{_title(name)} by slice", about, estimates, evaluation._value(name)))
    return drawn


def _differences(comparison: Comparison, colors: dict[Any, str], compared: list[tuple[Any, str]]) -> Panel:
    """Of each metric, if there is room, or else of the AUC."""
    only_auc = len(compared) > _LONGEST_LIST
    estimates = []
    for model, name in compared:
        if name == "roc_auc" or not only_auc:
            text = _text(model) if only_auc else caption(name)
            if len(colors) > 1 and not only_auc:
                text = f"{brief(model, _LONGEST_PART)}, {text}"
            difference = comparison._columns(model, comparison.baseline, name, False)[:3, 0]
            estimates.append(Estimate(text, colors[model], *difference))
    about = f"{_text(next(iter(colors))) if len(colors) == 1 else 'each'} minus {_text(comparison.baseline)}"
    return _intervals("Differences in AUC" if only_auc else "Differences", about, estimates, 0, "+.4f")


@np.errstate(all="ignore")
def _slice_differences(comparison: Comparison, colors: dict[Any, str], name: str) -> Panel:
    """The models and slices that are most surely worse than the baseline."""
    models, baseline = list(colors), comparison.baseline
    statistics = np.array([comparison._difference(each, baseline, name, True).statistic() for each in models])
    columns = [comparison._columns(model, baseline, name, True) for model in models]
    worst, estimates = weak_spots.lowest(direction(name) * statistics.ravel(), _LONGEST_LIST), []
    for m, i in zip(*np.unravel_index(worst, statistics.shape)):
        text = _slice_name(comparison[baseline], i)
        text += f" ({brief(models[m], _LONGEST_PART)})" if len(models) > 1 else ""
        estimates.append(Estimate(text, colors[models[m]], *columns[m][:3, i]))
    about = f"Difference from {_text(baseline)}, worst first"
    return _intervals(f"{_title(name)} by slice", about, estimates, 0, "+.4f")


def _leads(comparison: Comparison) -> Panel:
    """For a comparison that was stored without its rows. The first pairs are those of the best model."""
    best, *others = comparison.ranking
    columns = (comparison.pairs[name][: len(others)] for name in ("b", "difference", "low", "high"))
    leads = [Estimate(_text(name), color, *lead) for color, name, *lead in zip(COLORS[1:], *columns)]
    return _intervals("Differences in AUC", f"{_text(best)} minus each", leads, 0, "+.4f")


def _slice_name(evaluation: Evaluation, i: int) -> str:
    return _text(", ".join(wording.key_texts(key[i] for key in evaluation._keys.values())))


def _title(name: str) -> str:
    text = caption(name)
    return text[0].upper() + text[1:]


def _text(label: Any) -> str:
    return brief(label, _LONGEST_NAME)
