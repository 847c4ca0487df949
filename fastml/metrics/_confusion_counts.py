"""A confusion matrix that grows as batches arrive."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastml._inputs.labels import common_dtype
from fastml._inputs.parameters import NONE, Rule, check_parameters, integer
from fastml._inputs.targets import Counted, Scales
from fastml._primitives.counting.confusion import Confusion, merge_confusions
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml.metrics._masks import count_batch
from fastml.metrics._registry import METRICS, Metric

_RULES = {
    "ignore_label": NONE | Rule("a label", lambda value: np.isscalar(value) and value == value),
    "class_axis": NONE | integer(-64, 63),
}


class ConfusionCounts(Stored):
    """Counts of true against predicted labels, gathered batch by batch.

    Each metric of predicted labels is a method, which equals the function of the same name on all the
    rows, however they were cut into batches or spread over accumulators that were then merged. It takes
    that function's keyword options, except `sample_weight`, which belongs to `update`.

    A class may first appear in any batch, up to 32,768 of them. No row is kept, a batch that is refused
    changes nothing, and threads may share an accumulator. Integer weights are summed in int64, so give
    them as floats if their total may pass 2^63.

    Parameters
    ----------
    ignore_label : label, optional
        Rows, or pixels, with this true label are left out, and so is its class from macro averages.
    class_axis : int, optional
        `y_pred` holds scores, with the classes 0, 1, 2... along this axis. The highest is the prediction.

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

    The mean intersection over union of segmentation masks:

    >>> masks, predicted = [[[0, 0], [1, 255]]], [[[0, 1], [1, 0]]]
    >>> ConfusionCounts(ignore_label=255).update(masks, predicted).jaccard_score(average="macro")
    0.5
    """

    ignore_label: Any = None
    class_axis: int | None = None
    _scales: Scales = frozenset()

    def __init__(self, *, ignore_label: Any = None, class_axis: int | None = None) -> None:
        self.ignore_label, self.class_axis = ignore_label, class_axis
        check_parameters(self, _RULES)
        self._labels: Array = np.empty(0, np.int64)
        self._table: Array = np.empty((0, 0), np.int64)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = super().__getstate__() | {"_table": self._table.copy()}
        del state["_lock"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._table = self._table.copy()  # it is updated in place, but may arrive shared or read-only
        self._lock = threading.Lock()

    @property
    def labels(self) -> Array:
        """The labels seen so far, sorted."""
        return self._labels.copy()

    @property
    def matrix(self) -> Array:
        """A copy of their confusion matrix, with the truth down the side."""
        return self._snapshot().confusion().table

    def __repr__(self) -> str:
        with self._lock:
            return f"<ConfusionCounts of {len(self._labels):,} classes, totalling {self._table.sum():,}>"

    def update(self, y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> Self:
        """Count a batch, which may be empty.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,), or of three or more dimensions
            True labels, or masks of them. Contiguous masks are not copied.
        y_pred : array-like
            Predicted labels in the same shape or, with `class_axis`, scores with that one axis more.
        sample_weight : array-like in the shape of `y_true`, optional
            What each row, or pixel, counts for. Masks may have one weight for each image.

        Returns
        -------
        ConfusionCounts
            This accumulator.
        """
        if batch := count_batch(y_true, y_pred, sample_weight, self.ignore_label, self.class_axis):
            self._add(batch)
        return self

    def merge(self, other: "ConfusionCounts") -> Self:
        """Add the counts of another accumulator.

        Parameters
        ----------
        other : ConfusionCounts
            It is left as it is.

        Returns
        -------
        ConfusionCounts
            This accumulator.
        """
        if not isinstance(other, ConfusionCounts):
            raise TypeError(f"Only a ConfusionCounts can be merged into one, got {type(other).__name__}.")
        if self.ignore_label not in (None, other.ignore_label):
            raise ValueError(
                f"The other counts have ignore_label={other.ignore_label!r}, not {self.ignore_label!r}."
            )
        if len(other._labels):
            self._add(other._snapshot())  # one lock at a time, so that crossed merges can't deadlock
        return self

    def _snapshot(self) -> Counted:
        with self._lock:
            return Counted(Confusion(self._labels, self._table.copy()), self._scales)

    def _add(self, counted: Counted) -> None:
        total = new = counted.confusion()
        with self._lock:
            if len(self._labels):
                dtype = common_dtype(**{"what was counted before": self._labels, "the new batch": new.labels})
                total = Confusion(self._labels.astype(dtype), self._table)
                new = Confusion(new.labels.astype(dtype), new.table)
                if not total.absorb(new):
                    total = merge_confusions([total, new])
            self._labels, self._table = total.labels, total.table
            self._scales |= counted.scales

    if TYPE_CHECKING:  # the methods that `add_methods` makes

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def add_methods() -> None:
    """Give `ConfusionCounts` a method for each registered function that follows from counts."""
    for metric in METRICS.values():
        if metric.of_counts and not metric.options:
            setattr(ConfusionCounts, metric.function.__name__, _method(metric))


def _method(metric: Metric) -> Callable[..., Any]:
    def method(self: ConfusionCounts, **options: Any) -> Any:
        if "sample_weight" in options:
            raise TypeError("The rows are counted already; pass sample_weight to `update`.")
        counted = self._snapshot()
        if not counted.confusion().table.any():
            raise ValueError("No row with any weight has been counted yet; call `update` first.")
        labels = counted.confusion().labels.tolist()
        averages_all = options.get("average") == "macro" and options.get("labels") is None
        if averages_all and self.ignore_label in labels:
            # It was predicted, but can never be right, so it would count as a class with a score of 0.
            options["labels"] = [label for label in labels if label != self.ignore_label]
        return metric.bound(options)(counted)

    name = method.__name__ = metric.function.__name__
    method.__qualname__ = f"ConfusionCounts.{name}"
    method.__doc__ = f""":func:`{name}` of all the rows so far.

    Parameters
    ----------
    **options
        That function's keyword options, except `sample_weight`.

    Returns
    -------
    object
        What that function returns.
    """
    return method
