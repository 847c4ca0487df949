"""The words and layout of an evaluation's report. It reads only the metrics that it shows."""

import numpy as np

from fastml._runtime.report import Section, amount, counted, cutoff, share, span
from fastml._runtime.types import Array
from fastml.evaluation._display import weak_spots, wording
from fastml.evaluation._display.wording import caption, class_name, class_nouns, key_texts, rough_amount
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.base import AREAS
from fastml.evaluation._statistics.binary import BinaryStatistics
from fastml.evaluation._statistics.matrix import MatrixStatistics
from fastml.evaluation._statistics.multiclass import MulticlassStatistics

_METRICS = "<><<"  # name, value, interval and remark
_LONGEST_TABLE = 10
_TOP_K = 5


def sections(evaluation: Evaluation, longest: int = _LONGEST_TABLE) -> list[Section]:
    """No list of classes or slices has more than `longest` rows."""
    whole = evaluation._whole
    if isinstance(whole, BinaryStatistics):
        parts = [_ranking(evaluation), *_at_threshold(evaluation), *_probabilities(evaluation)]
    elif isinstance(whole, MulticlassStatistics):
        parts = [_ranking(evaluation), _at_highest_score(evaluation, whole), *_probabilities(evaluation)]
        parts += _errors(evaluation, whole, longest // 2)
    else:
        parts = _label_means(evaluation)
    if isinstance(whole, MatrixStatistics):
        parts.append(_classes(evaluation, whole, longest))
    if evaluation._sliced is not None:
        parts += _slices(evaluation, longest)
    return [Section(f"{heading(evaluation)}, with 95% intervals", notes=_notes(evaluation)), *parts]


def heading(evaluation: Evaluation) -> str:
    binary = isinstance(evaluation._whole, BinaryStatistics)
    rate = f" ({100 * evaluation._value('observed_rate'):.3g}%)" if binary else ""
    return f"Evaluation of {wording.subject(evaluation)}{rate}"


def _notes(evaluation: Evaluation) -> list[str]:
    scores = f"Scores are read as {wording.SCORE_TYPES[evaluation._whole.settings.score_type or 'rank']}"
    if wording.is_miscalibrated(evaluation):
        scores += ", but are plainly not calibrated"
        if evaluation.threshold is not None and not evaluation.chosen_by:
            scores += ". The default threshold assumes that they are"
    return [f"{scores}.", *wording.reading_notes(evaluation)]


def _line(evaluation: Evaluation, name: str, remark: str = "", *, interval: bool = True) -> list[str]:
    limits = span(evaluation.interval(name)) if interval else ""
    return [caption(name), share(evaluation._value(name)), limits, remark]


def _aside(evaluation: Evaluation, name: str) -> str:
    return f"{caption(name)}: {share(evaluation._value(name))}"


def _binning(evaluation: Evaluation) -> tuple[str, str]:
    """A remark on each area."""
    low, high = evaluation.roc_auc_bounds
    binned = f"binned; off by at most {(high - low) / 2:.1e}", "of the binned scores"
    return binned if low < high else ("", "")


def _ranking(evaluation: Evaluation) -> Section:
    rows = [_line(evaluation, name, remark) for name, remark in zip(AREAS, _binning(evaluation))]
    if isinstance(evaluation._whole, MatrixStatistics):
        return Section("Ranking, as the mean over classes", rows, _METRICS)
    nobody = "flags nobody; " if evaluation.best_threshold == np.inf else ""
    remark = f"{nobody}cost {amount(evaluation.best_cost)}; chosen on these rows"
    best = ["best threshold", cutoff(evaluation.best_threshold), "", remark]
    return Section("Ranking", [*rows, _line(evaluation, "ks", interval=False), best], _METRICS)


def _accuracy(evaluation: Evaluation, class_weights: Array) -> list[str]:
    majority = class_weights.max() / class_weights.sum()
    return _line(evaluation, "accuracy", f"always guessing the majority: {share(majority)}")


def _at_threshold(evaluation: Evaluation) -> list[Section]:
    matrix, costs = evaluation.confusion_matrix, evaluation._whole.settings.costs
    if matrix is None:
        return [Section("The scores are not probabilities: pass threshold= for accuracy and the rates.")]
    rows = [
        _accuracy(evaluation, matrix.sum(axis=1)),
        _line(evaluation, "precision", f"lift: {rough_amount(evaluation._value('lift'))}"),
        *(_line(evaluation, name) for name in ("recall", "specificity", "npv")),
        _line(evaluation, "f1", _aside(evaluation, "iou")),
        _line(evaluation, "mcc"),
    ]
    cost = amount(evaluation._value("expected_cost"))
    limits = span(evaluation.interval("expected_cost"), rough_amount)
    total = f"in total, at {amount(costs.fp)} per FP and {amount(costs.fn)} per FN"
    rows.append(["expected cost", cost, limits, total])
    chosen = f", chosen on these rows by {evaluation.chosen_by}" if evaluation.chosen_by else ""
    title = f"At threshold {cutoff(evaluation.threshold)}{chosen}"
    return [Section(title, rows, _METRICS), _confusion(evaluation)]


def _at_highest_score(evaluation: Evaluation, whole: MulticlassStatistics) -> Section:
    rows = [_accuracy(evaluation, weak_spots.class_weights(whole))]
    if whole.n_classes > _TOP_K and (whole.knows("ranks") or not whole.facts.summary):
        rows.append([f"top-{_TOP_K} accuracy", share(evaluation.top_k_accuracy(_TOP_K)), "", ""])
    for name in ("precision", "recall", "f1", "iou"):
        rows.append(_line(evaluation, name, "mean over classes", interval=name in ("f1", "iou")))
    return Section("At the highest score", [*rows, _line(evaluation, "mcc", interval=False)], _METRICS)


def _label_means(evaluation: Evaluation) -> list[Section]:
    def line(name: str, limits: str = "", remark: str = "") -> list[str]:
        macro, micro = (share(evaluation._value(each)) for each in (name, f"micro_{name}"))
        return [caption(name), macro, limits, micro, remark]

    header = ["", "macro", "95% interval", "micro", ""]
    rows = [line(name, span(evaluation.interval(name)), on) for name, on in zip(AREAS, _binning(evaluation))]
    if evaluation.threshold is None:
        notes = ["The scores are not probabilities: pass threshold= for the rates."]
    else:
        where, notes = f"at threshold {cutoff(evaluation.threshold)}", []
        rows += [line(name, "", where) for name in ("precision", "recall", "f1")]
    return [Section("Means over labels", [header, *rows], "<><><", True, notes)]


def _probabilities(evaluation: Evaluation) -> list[Section]:
    if not wording.has_cheap_losses(evaluation):
        return []
    binary = isinstance(evaluation._whole, BinaryStatistics)
    rows = [
        _line(evaluation, "log_loss", _aside(evaluation, "normalized_entropy")),
        _line(evaluation, "brier_score", interval=binary),
        _line(evaluation, "calibration_error", "" if binary else "of the top class", interval=False),
    ]
    if binary:
        rows.append(_line(evaluation, "mean_prediction", _aside(evaluation, "observed_rate"), interval=False))
    return [Section("Probabilities", rows, _METRICS)]


def _confusion(evaluation: Evaluation) -> Section:
    matrix = np.asarray(evaluation.confusion_matrix).tolist()
    names = [class_name(evaluation, j) for j in range(len(matrix))]
    rows = [[f"actually {name}", *map(amount, counts)] for name, counts in zip(names, matrix)]
    return Section("Confusion matrix", [["predicted", *names], *rows], "<" + ">" * len(names), headed=True)


def _errors(evaluation: Evaluation, whole: MulticlassStatistics, longest: int) -> list[Section]:
    if whole.n_classes <= _LONGEST_TABLE:
        return [_confusion(evaluation)]
    rows = [
        [class_name(evaluation, true), class_name(evaluation, guess), amount(weight), f"{part:.1%}"]
        for true, guess, weight, part in zip(*weak_spots.confused_pairs(whole, longest))
    ]
    header = ["actually", "predicted", _size_heading(whole), "of the class"]
    return [Section("Most confused pairs", [header, *rows], "<<>>", headed=True)] if rows else []


def _size_heading(whole: MatrixStatistics) -> str:
    return "weight" if whole.facts.weighted else "rows"


def _classes(evaluation: Evaluation, whole: MatrixStatistics, longest: int) -> Section:
    names = ["average_precision", *(name for name in ("precision", "recall", "iou") if whole.has(name))]
    aucs, *columns = (whole.of_classes(name)[0] for name in ("roc_auc", *names))
    weights, (one, many) = weak_spots.class_weights(whole), class_nouns(evaluation)
    bare = whole.facts.grouped  # then a class's interval means ranking it again
    rows = [[one, _size_heading(whole), "ROC AUC", "" if bare else "95% interval", *map(caption, names)]]
    for j in weak_spots.weak_classes(whole, longest):
        limits = "" if bare else span(evaluation._class(j).interval("roc_auc"))
        others = (share(column[j]) for column in columns)
        rows.append([class_name(evaluation, j), amount(weights[j]), share(aucs[j]), limits, *others])
    which = f"The {longest} weakest {many}" if whole.n_classes > longest else f"Each {one}"
    return Section(f"{which}, lowest AUC first", rows, "<>><" + ">" * len(names), headed=True)


def _slices(evaluation: Evaluation, longest: int) -> list[Section]:
    sliced, keys = evaluation._sliced, evaluation._keys
    assert sliced is not None and evaluation.mean_slice_auc is not None
    values = {"roc_auc": (aucs := sliced.value("roc_auc"))}
    summary = [["mean ROC AUC", share(evaluation.mean_slice_auc), "", "weighted by the slices' sizes"]]
    if lacking := np.count_nonzero(np.isnan(aucs)):
        summary.append(["without an AUC", f"{lacking:,}", "", "a class is absent"])

    weak = weak_spots.weak_slices(evaluation, longest)
    n_worse = int(np.count_nonzero(weak.surely))
    listed = weak.order if len(aucs) <= longest else weak.order[:n_worse]
    verdict = {0: "No slice is", 1: "1 slice is"}.get(n_worse, f"{n_worse:,} slices are")
    notes = [f"{verdict} surely worse than the rest, by {' or '.join(map(caption, weak.worse))}."]
    overview = Section(counted(len(aucs), "slice"), summary, _METRICS, notes=notes)
    if not len(listed):
        return [overview]

    values |= {name: sliced.value(name) for name in list(weak.worse)[1:]}
    low, high = sliced.interval("roc_auc", 0.95)
    header = [*key_texts(keys), "rows", *map(caption, values), "worse by" if n_worse else ""]
    header.insert(-len(values), "95% interval")
    rows = [header]
    for i in listed:
        auc, *losses = (share(column[i]) for column in values.values())
        reasons = ", ".join(caption(name) for name, worse in weak.worse.items() if worse[i])
        where, size = key_texts(key[i] for key in keys.values()), f"{sliced.facts.n_rows[i]:,}"
        rows.append([*where, size, auc, span((low[i], high[i])), *losses, reasons])
    align = "<" * len(key_texts(keys)) + ">><" + ">" * (len(values) - 1) + "<"
    return [overview, Section("Slices, the most surely worse first", rows, align, headed=True)]
