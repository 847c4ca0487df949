"""The table of each class's precision, recall and F1."""

from typing import Any

from fastml._inputs.parameters import BOOLEAN, integer
from fastml._inputs.targets import (
    IndicatorPair,
    LabelPair,
    Targets,
    check_counted_coding,
    read_chosen,
    read_targets,
)
from fastml._primitives.counting.factorize import encode
from fastml._runtime.types import Container, Data
from fastml._runtime.warn import warn
from fastml.metrics._rates import (
    F1,
    PRECISION,
    RECALL,
    ZERO_DIVISION,
    Selection,
    ZeroDivision,
    class_cells,
    over_classes,
    row_cells,
    supports,
)
from fastml.metrics._registry import register

_HEADINGS = ("precision", "recall", "f1-score", "support")
_DIGITS = integer(0)

# A name, then a value for each heading; None is a blank.
Line = tuple[Any, ...]


def _report(
    targets: Targets,
    labels: Container,
    target_names: Container,
    digits: int,
    output_dict: bool,
    zero_division: ZeroDivision,
) -> Any:
    _DIGITS.check(digits, "digits", "classification_report")
    BOOLEAN.check(output_dict, "output_dict", "classification_report")
    ZERO_DIVISION.check(zero_division, "zero_division", "classification_report")
    counts = targets.per_class()
    check_counted_coding(counts, labels)
    listed = counts.labels if labels is None else read_chosen(labels)
    if labels is None and isinstance(targets, LabelPair):
        listed = targets.spelt_as_truth(listed)
    cells = class_cells(targets, counts, labels)
    support = supports(cells)
    names = list(map(str, listed)) if target_names is None else list(target_names)
    if len(names) != len(listed):
        mismatch = f"There are {len(listed)} classes to report, but target_names has {len(names)} names."
        if labels is None:
            raise ValueError(f"{mismatch} Pass `labels` to say which classes they name.")
        warn(mismatch)

    def rates_of(chosen: Selection) -> list[Any]:
        return [chosen.rate(rate, zero_division) for rate in (PRECISION, RECALL, F1)]

    columns = [*rates_of(over_classes(cells, None)), support]
    classes = list(zip(names, *(column.tolist() for column in columns)))
    averaged = [over_classes(cells, average) for average in ("micro", "macro", "weighted")]
    if multilabel := isinstance(targets, IndicatorPair):
        by_row, weights = row_cells(targets, labels)
        averaged.append(Selection(by_row, "samples", weights))
    total = support.sum().item()
    averages = [(f"{chosen.average} avg", *rates_of(chosen), total) for chosen in averaged]
    if not multilabel and (labels is None or encode(counts.labels, listed).min() >= 0):
        averages[0] = ("accuracy", None, None, *averages[0][3:])
    return _as_dict(classes + averages) if output_dict else _as_text(classes, averages, digits)


@register("labels", None, of_counts=_report)
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Each class's precision, recall, F1 and support, with their averages.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to show, in order. By default, all that occur, sorted.
    target_names : list of str, optional
        What to call those classes.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    digits : int, default=2
        Decimal places in the text.
    output_dict : bool, default=False
        Give a dictionary of unrounded values in place of text.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        As in :func:`precision_recall_fscore_support`.

    Returns
    -------
    str or dict
        A line, or an entry, for each class and each average.

    Examples
    --------
    >>> from fastml.metrics import classification_report
    >>> print(classification_report(["cat", "cat", "dog"], ["cat", "dog", "dog"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             cat       1.00      0.50      0.67         2
             dog       0.50      1.00      0.67         1
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    <BLANKLINE>
    """
    targets = read_targets(y_true, y_pred, sample_weight)
    return _report(targets, labels, target_names, digits, output_dict, zero_division)


def _as_dict(lines: list[Line]) -> dict[Any, Any]:
    return {
        name: values[2] if values[0] is None else dict(zip(_HEADINGS, map(float, values)))
        for name, *values in lines
    }


def _as_text(classes: list[Line], averages: list[Line], digits: int) -> str:
    width = max(digits, *(len(str(name)) for name, *_ in classes + averages))

    def row(name: Any, *entries: Any) -> str:
        return f"{name!s:>{width}} " + "".join(f" {entry:>9}" for entry in entries) + "\n"

    def block(lines: list[Line]) -> str:
        return "".join(
            row(name, *("" if rate is None else f"{rate:.{digits}f}" for rate in rates), support)
            for name, *rates, support in lines
        )

    return "\n".join([row("", *_HEADINGS), block(classes), block(averages)])
