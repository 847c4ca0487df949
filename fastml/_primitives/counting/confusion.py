"""True against predicted labels, summed up so that no metric needs the rows again.

Each chunk finds its own labels and counts them while it is in cache; summaries merge by label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fastml._primitives.counting import confusion_kernels as kernels
from fastml._primitives.counting.confusion_kernels import TN
from fastml._primitives.counting.factorize import encode, factorize, tabulate, wrapped
from fastml._primitives.counting.factorize_kernels import tally_pairs
from fastml._runtime.arrays import frozen
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array, Container

MAX_CLASSES = 1 << 15

_CHUNK_TABLE_CELLS = 1 << 17  # a larger table costs more to clear and merge than its chunk to count
_INT64 = np.dtype(np.int64)
_MAX_TASKS = 128
_PROBE_ROWS = 1 << 10
_SHARED_TABLE_ROWS = 1 << 21

# Some rows' true and predicted labels: frozen, of one dtype, none of them NaN.
ReadPair = Callable[[slice], tuple[Array, Array]]


@dataclass(slots=True)
class ClassCounts:
    """For each of the labels against the rest, a row of `cells`: TN, FP, FN, TP."""

    labels: Array
    cells: Array


@dataclass(slots=True)
class Confusion:
    """Sorted labels and their confusion matrix, with the truth down the side."""

    labels: Array
    table: Array

    def per_class(self) -> ClassCounts:
        cells = np.zeros((len(self.labels), 4), self.table.dtype)
        kernels.split_table(frozen(self.table), cells)
        return ClassCounts(self.labels, cells)

    def without_truth(self, label: Any) -> "Confusion":
        """The unweighted counts of the rows whose true label is another."""
        table = self.table * np.array([other != label for other in self.labels.tolist()])[:, None]
        seen = table.any(axis=0) | table.any(axis=1)
        return Confusion(self.labels[seen], table[np.ix_(seen, seen)])

    def absorb(self, other: "Confusion") -> bool:
        """Add another's counts in place, unless that takes a new label or dtype. Returns whether it did."""
        labels, (_, place) = _united([self.labels, other.labels])
        fits = len(labels) == len(self.labels) and np.can_cast(other.table.dtype, self.table.dtype)
        if fits:
            _add_at(self.table, place, other.table)
        return fits


class ManyClassesError(Exception):
    """A chunk has too many classes for a table of its own."""


def empty_table(n_classes: int, dtype: Any) -> Array:
    """A zeroed confusion matrix, if it is within the limits."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"A confusion matrix is limited to {MAX_CLASSES:,} classes, but there are {n_classes:,}. "
            "Choose some with `labels`, or use the per-class metrics, which have no limit."
        )
    if n_classes**2 > _CHUNK_TABLE_CELLS:  # its user needs room for a copy
        refuse_oversize(16 * n_classes**2, f"A confusion matrix of {n_classes:,} classes")
    return np.zeros((n_classes, n_classes), dtype)


def count_classes(read: ReadPair, n_rows: int, weights: Array | None) -> ClassCounts:
    """The counts of each class, in memory that grows with the classes alone."""

    def count(rows: slice) -> ClassCounts:
        (truth, guess), part = read(rows), None if weights is None else frozen(weights[rows])
        if two := _two_classes(truth, guess, part):
            return two.per_class()
        labels, coded = _coded(truth, guess, max(256, len(truth) // 16))
        if len(labels) ** 2 <= len(truth) >> 6:  # a row then takes one addition, not two
            return _table_of(labels, coded, part).per_class()
        seen, cells = np.zeros(len(labels), bool), np.zeros((len(labels), 4), _count_dtype(weights))
        kernels.tally_cells(*coded, part, seen, cells)
        return _completed(labels[seen], cells[seen])

    return _reduce(count, _merge_classes, n_rows)


def count_confusion(read: ReadPair, n_rows: int, weights: Array | None) -> Confusion:
    """The confusion matrix. Raises `ManyClassesError` when `count_among` is the way to get it."""
    most = max(int(scaled_size(_CHUNK_TABLE_CELLS) ** 0.5), 3)

    def count(rows: slice) -> Confusion:
        (truth, guess), part = read(rows), None if weights is None else frozen(weights[rows])
        if two := _two_classes(truth, guess, part):
            return two
        labels, coded = _coded(truth, guess, most)
        if len(labels) > most:
            raise ManyClassesError
        return _table_of(labels, coded, part)

    def merge(parts: Sequence[Confusion]) -> Confusion:
        if len(_united([part.labels for part in parts])[0]) > most:
            raise ManyClassesError
        return merge_confusions(parts)

    try:
        if n_rows > _PROBE_ROWS << 6:
            count(slice(_PROBE_ROWS))  # which fails sooner
        return _reduce(count, merge, n_rows)
    except ManyClassesError:
        if confusion := _count_in_range(read, n_rows, weights):
            return confusion
        raise


def count_zeros_and_ones(truth: Any, guess: Any) -> Array | None:
    """The matrix of two short integer arrays with both 0 and 1 and nothing else, which need no reading."""
    if not (type(truth) is type(guess) is np.ndarray and truth.ndim == 1 and truth.shape == guess.shape):
        return None
    if not (truth.dtype is guess.dtype is _INT64 and 0 < len(truth) < scaled_size(CHUNK_VALUES)):
        return None
    two = _two_classes(frozen(truth), frozen(guess), None)
    return two.table if two and two.labels.tolist() == [0, 1] else None


def _count_in_range(read: ReadPair, n_rows: int, weights: Array | None) -> Confusion | None:
    """The confusion matrix in one shared table, if the labels are integers of a range that suits one."""
    chunks = row_chunks(n_rows, values=_SHARED_TABLE_ROWS)
    if (dtype := read(slice(0, 1))[0].dtype).kind not in "iu":
        return None
    ends = run(lambda rows: kernels.joint_range(*read(rows)), row_chunks(n_rows))
    lowest, highest = int(min(ends)[0]), int(max(high for _, high in ends))
    if (highest - lowest + 1) ** 2 > _SHARED_TABLE_ROWS:
        return None
    labels = np.arange(lowest, highest + 1, dtype=dtype)
    seen, table = np.zeros(len(labels), bool), empty_table(len(labels), _count_dtype(weights))
    for rows in chunks:
        part = None if weights is None else frozen(weights[rows])
        kernels.tally_table(*read(rows), wrapped(lowest), part, seen, table)
    return _without_unseen(labels, table, seen)


def count_among(read: ReadPair, n_rows: int, weights: Array | None, labels: Array) -> Confusion:
    """The confusion matrix of the rows whose two labels are both among these, in one shared table."""
    table = empty_table(len(labels), _count_dtype(weights))
    for rows in row_chunks(n_rows, values=_SHARED_TABLE_ROWS):
        truth, guess = (encode(values, labels) for values in read(rows))
        part = None if weights is None else weights[rows]
        if min(truth.min(), guess.min()) < 0:
            kept = (truth >= 0) & (guess >= 0)
            truth, guess, part = truth[kept], guess[kept], None if part is None else part[kept]
        tally_pairs(frozen(truth), frozen(guess), None if part is None else frozen(part), table)
    return Confusion(labels, table)


def merge_confusions(parts: Sequence[Confusion]) -> Confusion:
    """One new summary of all the parts' rows. Their labels share a dtype."""
    labels, places = _united([part.labels for part in parts])
    table = empty_table(len(labels), np.result_type(*(part.table for part in parts)))
    for part, place in zip(parts, places):
        _add_at(table, place, part.table)
    return Confusion(labels, table)


def count_indicators(
    read: ReadPair, shape: tuple[int, int], weights: Array | None, *, by_row: bool = False
) -> Array:
    """The cells of each column of two boolean matrices, or the unweighted cells of each row."""
    n_rows, n_columns = shape
    if by_row:
        cells = np.empty((n_rows, 4), np.int64)
        run(
            lambda rows: kernels.tally_indicator_rows(*read(rows), cells[rows]), row_chunks(n_rows, n_columns)
        )
        return cells

    def fill(rows: slice, chunk_weights: Array | None, cells: Array) -> None:
        kernels.tally_indicator_columns(*read(rows), chunk_weights, cells)

    return tabulate(fill, n_rows, (n_columns, 4), weights, width=n_columns)


def count_sparse_indicators(
    truth: Container, guess: Container, weights: Array | None, *, by_row: bool = False
) -> Array:
    """The same for two canonical CSR matrices that store no zero."""
    n_rows, n_columns = truth.shape
    width = 4 * (truth.nnz + guess.nnz) // n_rows + 1

    def fill(rows: slice, chunk_weights: Array | None, cells: Array) -> None:
        ends = slice(rows.start, rows.stop + 1)
        true_pattern, guess_pattern = ((frozen(m.indptr[ends]), frozen(m.indices)) for m in (truth, guess))
        kernels.tally_sparse_indicators(*true_pattern, *guess_pattern, chunk_weights, by_row, cells)

    if by_row:
        cells = np.zeros((n_rows, 4), np.int64)
        run(lambda rows: fill(rows, None, cells[rows]), row_chunks(n_rows, width))
        total = n_columns
    else:
        cells = tabulate(fill, n_rows, (n_columns, 4), weights, width=width)
        total = n_rows if weights is None else weights.sum()
    left = total - cells @ np.ones(4, cells.dtype)
    # What rounding leaves of a weight that the other three cells use up is no true negative.
    cells[:, TN] = left if cells.dtype.kind == "i" else np.where(abs(left) < 1e-12 * abs(total), 0, left)
    return cells


def _table_of(labels: Array, coded: tuple[Array, Array, np.uint64], weights: Array | None) -> Confusion:
    seen, table = np.zeros(len(labels), bool), empty_table(len(labels), _count_dtype(weights))
    kernels.tally_table(*coded, weights, seen, table)
    return _without_unseen(labels, table, seen)


def _without_unseen(labels: Array, table: Array, seen: Array) -> Confusion:
    return Confusion(labels, table) if seen.all() else Confusion(labels[seen], table[np.ix_(seen, seen)])


def _add_at(table: Array, place: Any, part: Array) -> None:
    if isinstance(place, slice):
        table += part
    else:
        table[np.ix_(place, place)] += part


def _count_dtype(weights: Array | None) -> Any:
    return np.int64 if weights is None else weights.dtype


def _two_classes(truth: Array, guess: Array, weights: Array | None) -> Confusion | None:
    if truth.dtype.kind not in "biuf":
        return None
    labels, table = np.empty(2, truth.dtype), np.empty((2, 2), _count_dtype(weights))
    found = kernels.count_two_classes(truth, guess, weights, labels, table)
    if found == 2:
        return Confusion(labels, table)
    return Confusion(labels[:1], table[:1, :1]) if found else None


def _coded(truth: Array, guess: Array, widest: int) -> tuple[Array, tuple[Array, Array, np.uint64]]:
    """Sorted labels, some maybe unused, and both sides as positions in them plus an offset."""
    if truth.dtype.kind in "biu":
        lowest, highest = map(int, kernels.joint_range(truth, guess))
        if highest - lowest < widest:
            labels = np.arange(lowest, highest + 1, dtype=np.uint64 if lowest >= 0 else np.int64)
            return labels.astype(truth.dtype), (truth, guess, wrapped(lowest))
    labels, codes = factorize(np.concatenate([truth, guess]))
    return labels, (frozen(codes[: len(truth)]), frozen(codes[len(truth) :]), wrapped(0))


def _completed(labels: Array, cells: Array) -> ClassCounts:
    kernels.fill_true_negatives(cells)
    return ClassCounts(labels, cells)


def _reduce[Summary: (ClassCounts, Confusion)](
    count: Callable[[slice], Summary], merge: Callable[[Sequence[Summary]], Summary], n_rows: int
) -> Summary:
    """Count the chunks on threads and merge them in order. A task merges its own, which bounds memory."""
    chunks = row_chunks(n_rows)
    if len(chunks) == 1:
        return count(chunks[0])
    step = -(-len(chunks) // _MAX_TASKS)

    def count_run(start: int) -> Summary:
        return reduce(lambda total, part: merge([total, part]), map(count, chunks[start : start + step]))

    return merge(run(count_run, range(0, len(chunks), step)))


def _merge_classes(parts: Sequence[ClassCounts]) -> ClassCounts:
    labels, places = _united([part.labels for part in parts])
    cells = np.zeros((len(labels), 4), parts[0].cells.dtype)
    for part, place in zip(parts, places):
        cells[place] += part.cells
    return _completed(labels, cells)


def _united(each: Sequence[Array]) -> tuple[Array, list[Any]]:
    """The union of sorted label sets, and an index that places each set in it."""
    joined = np.concatenate(each)
    if len(set(map(len, each))) == 1 and (joined.reshape(len(each), -1) == each[0]).all():
        return each[0], [slice(None)] * len(each)
    labels, codes = factorize(joined)
    places = np.split(codes, np.cumsum([len(labels) for labels in each[:-1]]))
    return labels, [slice(None) if len(place) == len(labels) else place for place in places]
