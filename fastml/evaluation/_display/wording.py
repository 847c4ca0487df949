"""The words that the reports, plots and pages of evaluations and comparisons share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastml._inputs.vectors import shown
from fastml._runtime.report import amount, brief, counted, share
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.binary import BinaryStatistics
from fastml.evaluation._statistics.multilabel import MultilabelStatistics

_CAPTIONS = {"roc_auc": "ROC AUC", "brier_score": "Brier score", "iou": "IoU"}
_INITIALS = ("f1", "ks", "mcc", "npv")
_MOST_KEYS = 8
SCORE_TYPES = {"probability": "probabilities", "logit": "logits", "rank": "a ranking"}


def caption(name: str) -> str:
    return name.upper() if name in _INITIALS else _CAPTIONS.get(name, name.replace("_", " "))


def rough_amount(value: float) -> str:
    """To three digits, or to the nearest whole number if that has more."""
    return amount(np.rint(value) if abs(value) >= 100 else float(f"{value:.3g}"))


def signed(name: str, difference: float) -> str:
    return ("+" if difference > 0 else "") + (rough_amount if name == "expected_cost" else share)(difference)


def interval_title(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def is_multilabel(evaluation: Evaluation) -> bool:
    return isinstance(evaluation._whole, MultilabelStatistics)


def class_nouns(evaluation: Evaluation) -> tuple[str, str]:
    return ("label", "labels") if is_multilabel(evaluation) else ("class", "classes")


def class_name(evaluation: Evaluation, j: int) -> str:
    return "other" if evaluation.labels[j] is None else brief(evaluation.labels[j])


def key_texts(keys: Iterable[Any]) -> list[str]:
    """The names of the slices' keys, or one slice's values of them."""
    return [brief(key) for key, _ in zip(keys, range(_MOST_KEYS))]


def subject(evaluation: Evaluation) -> str:
    """The rows and their classes."""
    rows = counted(evaluation.n_rows, "row")
    if not isinstance(evaluation._whole, BinaryStatistics):
        return f"{rows}, {len(evaluation.labels):,} {class_nouns(evaluation)[1]}"
    return f"{rows}, positive class {brief(shown(evaluation.pos_label))}"


def reading_notes(evaluation: Evaluation) -> list[str]:
    """How the rows were read, where that isn't one independent observation each."""
    facts, n_dropped = evaluation._whole.facts, evaluation.n_dropped
    n_absent, (one, many) = len(evaluation.absent_classes), class_nouns(evaluation)
    notes = [
        (facts.counted, "Counts are read as repeats: a row stands for that many identical observations."),
        (facts.weighted, "Weights are read as sampling weights, not as counts of repeated rows."),
        (facts.grouped, "Intervals and tests allow for the groups."),
        (n_dropped, f"Dropped {counted(n_dropped, 'row')} with missing values."),
        (n_absent, f"The means leave out {n_absent:,} {one if n_absent == 1 else many} with no rows."),
    ]
    return [note for applies, note in notes if applies]


def has_cheap_losses(evaluation: Evaluation) -> bool:
    """Those of several labels take a pass over every cell of the matrix, so no report waits for them."""
    return not is_multilabel(evaluation) and evaluation._whole.has("log_loss")


def is_miscalibrated(evaluation: Evaluation) -> bool:
    return has_cheap_losses(evaluation) and evaluation._whole.miscalibrated().item()
