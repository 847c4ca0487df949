"""A confusion matrix that grows as batches arrive."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fastml._inputs.columns import read_column
from fastml._inputs.labels import common_dtype
from fastml._inputs.targets import LabelPair
from fastml._primitives.counting.confusion import Confusion, merge_confusions
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml.metrics import _agreement, _classification_report, _precision_recall


class ConfusionCounts(Stored):
    """Counts of true against predicted labels, gathered batch by batch.

    However the rows are cut into batches, or spread over accumulators that are then merged, each
    metric equals the function of the same name on all the rows. The methods take that function's
    keyword options, except `sample_weight`, which belongs to `update`. A class may first appear in
    any batch, up to 32,768 of them. No row is kept, and a batch that is refused changes nothing.
    Integer weights are summed in int64, so give them as floats if their total may pass 2^63.

    Examples
    --------
    >>> from fastml.metrics import ConfusionCounts
    >>> counts = ConfusionCounts().update(["cat", "dog"], ["cat", "cat"])
    >>> counts.update(["owl", "dog"], ["owl", "dog"]).matrix
    array([[1, 0, 0],
           [1, 1, 0],
           [0, 0, 1]])
    >>> counts.accuracy_score(), counts.recall_score(average=None)
    (0.75, array([1. , 0.5, 1. ]))
    """

    def __init__(self) -> None:
        self._labels: Array = np.empty(0, np.int64)
        self._table: Array = np.empty((0, 0), np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._table = self._table.copy()  # it is updated in place, but may arrive shared or read-only

    @property
    def labels(self) -> Array:
        """The labels seen so far, sorted."""
        return self._labels.copy()

    @property
    def matrix(self) -> Array:
        """A copy of their confusion matrix, with the truth down the side."""
        return self._table.copy()

    def __repr__(self) -> str:
        return f"<ConfusionCounts of {len(self._labels):,} classes, totalling {self._table.sum():,}>"

    def update(self, y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> Self:
        """Count a batch, which may be empty.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_rows,)
            True and predicted labels.
        sample_weight : array-like of shape (n_rows,), optional
            What each row counts for.
        """
        truth, guess = read_column(y_true, "y_true"), read_column(y_pred, "y_pred")
        if len(truth) or len(guess):
            self._add(LabelPair(truth, guess, sample_weight).confusion())
        return self

    def merge(self, other: "ConfusionCounts") -> Self:
        """Add the counts of another accumulator.

        Parameters
        ----------
        other : ConfusionCounts
            It is left as it is.
        """
        if not isinstance(other, ConfusionCounts):
            raise TypeError(f"Only a ConfusionCounts can be merged into one, got {type(other).__name__}.")
        if len(other._labels):
            self._add(Confusion(other._labels, other._table))
        return self

    def confusion_matrix(self, **options: Any) -> Any:
        """:func:`confusion_matrix` of all the rows so far."""
        return self._score(_agreement.confusion_matrix, options)

    def multilabel_confusion_matrix(self, **options: Any) -> Any:
        """:func:`multilabel_confusion_matrix` of all the rows so far."""
        return self._score(_agreement.multilabel_confusion_matrix, options)

    def accuracy_score(self, **options: Any) -> Any:
        """:func:`accuracy_score` of all the rows so far."""
        return self._score(_agreement.accuracy_score, options)

    def zero_one_loss(self, **options: Any) -> Any:
        """:func:`zero_one_loss` of all the rows so far."""
        return self._score(_agreement.zero_one_loss, options)

    def balanced_accuracy_score(self, **options: Any) -> Any:
        """:func:`balanced_accuracy_score` of all the rows so far."""
        return self._score(_agreement.balanced_accuracy_score, options)

    def matthews_corrcoef(self, **options: Any) -> Any:
        """:func:`matthews_corrcoef` of all the rows so far."""
        return self._score(_agreement.matthews_corrcoef, options)

    def cohen_kappa_score(self, **options: Any) -> Any:
        """:func:`cohen_kappa_score` of all the rows so far."""
        return self._score(_agreement.cohen_kappa_score, options)

    def precision_score(self, **options: Any) -> Any:
        """:func:`precision_score` of all the rows so far."""
        return self._score(_precision_recall.precision_score, options)

    def recall_score(self, **options: Any) -> Any:
        """:func:`recall_score` of all the rows so far."""
        return self._score(_precision_recall.recall_score, options)

    def specificity_score(self, **options: Any) -> Any:
        """:func:`specificity_score` of all the rows so far."""
        return self._score(_precision_recall.specificity_score, options)

    def f1_score(self, **options: Any) -> Any:
        """:func:`f1_score` of all the rows so far."""
        return self._score(_precision_recall.f1_score, options)

    def fbeta_score(self, **options: Any) -> Any:
        """:func:`fbeta_score` of all the rows so far."""
        return self._score(_precision_recall.fbeta_score, options)

    def precision_recall_fscore_support(self, **options: Any) -> Any:
        """:func:`precision_recall_fscore_support` of all the rows so far."""
        return self._score(_precision_recall.precision_recall_fscore_support, options)

    def classification_report(self, **options: Any) -> Any:
        """:func:`classification_report` of all the rows so far."""
        return self._score(_classification_report.classification_report, options)

    def _add(self, new: Confusion) -> None:
        if len(self._labels):
            dtype = common_dtype(**{"what was counted before": self._labels, "the new batch": new.labels})
            total = Confusion(self._labels.astype(dtype), self._table)
            new = Confusion(new.labels.astype(dtype), new.table)
            if not total.absorb(new):
                total = merge_confusions([total, new])
        else:
            total = Confusion(new.labels, new.table.copy())
        self._labels, self._table = total.labels, total.table

    def _score(self, metric: Callable[..., Any], options: dict[str, Any]) -> Any:
        if "sample_weight" in options:
            raise TypeError("The rows are counted already; pass sample_weight to `update`.")
        if not self._table.any():
            raise ValueError("No row with any weight has been counted yet; call `update` first.")
        return metric(Confusion(self._labels, self._table), None, **options)
