"""The words and layout of an evaluation's report."""

import numpy as np

from fastml._inputs.vectors import shown
from fastml._runtime.report import Section, amount, as_text, counted, cutoff, share, span
from fastml._runtime.types import Array
from fastml.evaluation._result import Evaluation

_FIGURES = "<><<"
_LONGEST_TABLE = 12
_CAPTIONS = {"roc_auc": "ROC AUC", "f1": "F1", "brier_score": "Brier score"}


def sections(evaluation: Evaluation) -> list[Section]:
    parts = [
        Section(f"{heading(evaluation)}, with 95% intervals"),
        _ranking(evaluation),
        *_decisions(evaluation),
    ]
    if evaluation.log_loss is not None:
        parts.append(_probabilities(evaluation))
    if evaluation.per_class is not None:
        parts.append(_classes(evaluation.per_class))
    if evaluation.slices is not None:
        parts += _slices(evaluation, evaluation.slices)
    return parts


def caption(name: str) -> str:
    return _CAPTIONS.get(name, name.replace("_", " "))


def class_names(evaluation: Evaluation) -> list[str]:
    return ["other" if label is None else as_text(label) for label in evaluation.labels]


def _line(evaluation: Evaluation, name: str, note: str = "") -> list[str]:
    interval = span(evaluation.interval(name)) if name in evaluation._whole.interval_names else ""
    return [caption(name), share(getattr(evaluation, name)), interval, note]


def heading(evaluation: Evaluation) -> str:
    if evaluation.observed_rate is None:
        about = f"{len(evaluation.labels)} classes"
    else:
        about = f"positive class {shown(evaluation.pos_label)} ({100 * evaluation.observed_rate:.3g}%)"
    return f"Evaluation of {counted(evaluation.n_rows, 'row')}, {about}"


def _ranking(evaluation: Evaluation) -> Section:
    low, high = evaluation.roc_auc_bounds
    binned = low < high
    rows = [
        _line(evaluation, "roc_auc", f"binned; off by at most {(high - low) / 2:.1e}" if binned else ""),
        _line(evaluation, "average_precision", "of the binned scores" if binned else ""),
    ]
    if evaluation.per_class is not None:
        return Section("Ranking, as the mean over classes", rows, _FIGURES)
    nobody = "flags nobody; " if evaluation.best_threshold == np.inf else ""
    note = f"{nobody}cost {amount(evaluation.best_cost)}; chosen on these rows"
    return Section(
        "Ranking", [*rows, ["best threshold", cutoff(evaluation.best_threshold), "", note]], _FIGURES
    )


def _decisions(evaluation: Evaluation) -> list[Section]:
    matrix = evaluation.confusion_matrix
    if matrix is None:
        return [Section("The scores are not probabilities: pass threshold= for accuracy and the rates.")]
    majority = matrix.sum(axis=1).max() / matrix.sum()
    rows = [_line(evaluation, "accuracy", f"always guessing the majority: {share(majority)}")]
    note = "" if evaluation.per_class is None else "mean over classes"
    rows += [_line(evaluation, name, note) for name in ("precision", "recall", "specificity", "f1")]
    if evaluation.expected_cost is not None:
        rows.append(["expected cost", amount(evaluation.expected_cost), "", ""])
    title = (
        "At the highest score"
        if evaluation.threshold is None
        else f"At threshold {cutoff(evaluation.threshold)}"
    )
    if len(matrix) > _LONGEST_TABLE:
        return [Section(title, rows, _FIGURES)]
    names = class_names(evaluation)
    cells = [[f"actually {name}", *map(amount, counts)] for name, counts in zip(names, matrix.tolist())]
    table = Section("Confusion matrix", [["predicted", *names], *cells], "<" + ">" * len(names), headed=True)
    return [Section(title, rows, _FIGURES), table]


def _probabilities(evaluation: Evaluation) -> Section:
    rows = [_line(evaluation, "log_loss"), _line(evaluation, "brier_score")]
    if evaluation.observed_rate is not None:
        rows.append(_line(evaluation, "mean_prediction", f"observed rate: {share(evaluation.observed_rate)}"))
    return Section("Probabilities", rows, _FIGURES)


def _classes(per_class: dict[object, Evaluation]) -> Section:
    lowest = sorted(per_class.items(), key=lambda item: np.nan_to_num(item[1].roc_auc))[:_LONGEST_TABLE]
    rows = [[as_text(label), *_line(own, "roc_auc")[1:]] for label, own in lowest]
    return Section("ROC AUC of each class against the rest, lowest first", rows, _FIGURES)


def _slices(evaluation: Evaluation, slices: dict[str, Array]) -> list[Section]:
    aucs, keys = slices["roc_auc"], evaluation._keys
    lacking = int(np.isnan(aucs).sum())
    rows = [["mean ROC AUC", share(evaluation.mean_slice_auc or 0), "", "weighted by the slices' sizes"]]
    if lacking:
        rows.append(["without an AUC", f"{lacking:,}", "", "a class is absent"])
    lowest = [
        [
            *(as_text(key[i]) for key in keys.values()),
            f"{slices['n_rows'][i]:,}",
            share(aucs[i]),
            span((slices["roc_auc_low"][i], slices["roc_auc_high"][i])),
        ]
        for i in aucs.argsort(kind="stable")[:_LONGEST_TABLE]
    ]
    header = [*map(as_text, keys), "rows", "ROC AUC", "95% interval"]
    return [
        Section(counted(len(aucs), "slice"), rows, _FIGURES),
        Section("Slices with the lowest AUC", [header, *lowest], "<" * len(keys) + ">><", headed=True),
    ]
