"""True and predicted labels, checked and ready to be counted."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import column_names, is_frame
from fastml._inputs.labels import (
    check_labels,
    common_dtype,
    encode_column,
    factorize_column,
    is_whole,
    read_labels,
    sort_order,
)
from fastml._inputs.matrices import read_dense
from fastml._inputs.tables import Source, is_sparse
from fastml._inputs.vectors import check_lengths, read_numbers, read_weights, refuse_zero_weight, shown
from fastml._primitives.counting import confusion as core
from fastml._primitives.counting.confusion import ClassCounts, Confusion
from fastml._primitives.counting.factorize import cast_exactly, code_dtype, encode, integer_range, recode
from fastml._runtime.arrays import frozen
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn

# The orders that ordered categoricals declare.
Scales = frozenset[tuple[Any, ...]]


def read_targets(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = ("y_true", "y_pred")
) -> "LabelPair | IndicatorPair":
    """Two columns of labels or two indicator matrices, ready to be counted."""
    truth, guess = _read_side(y_true, names[0]), _read_side(y_pred, names[1])
    targets: LabelPair | IndicatorPair
    if isinstance(truth, Column) and isinstance(guess, Column):
        targets = LabelPair(truth, guess, sample_weight)
    elif isinstance(truth, Column) or isinstance(guess, Column):
        vector, matrix = names if isinstance(truth, Column) else names[::-1]
        raise ValueError(
            f"{vector} is one column of labels but {matrix} is a matrix. Pass two columns of labels, "
            "or two indicator matrices; a matrix of scores is neither."
        )
    else:
        targets = IndicatorPair(truth, aligned(guess, y_pred, y_true), sample_weight, names)
    refuse_zero_weight(targets.weights)
    return targets


def _read_side(data: Container, name: str) -> Column | Container:
    """One column as a `Column`; several as an array of numbers, or as the sparse matrix that they are."""
    if type(data) is not np.ndarray and is_sparse(data):
        if data.ndim < 2 or data.shape[1] < 2:
            raise TypeError(f"{name} is sparse with shape {data.shape}; only an indicator matrix may be.")
        return data
    return read_dense(data, name)


def read_indicators(matrix: Array, name: str, rows: slice) -> Array:
    """Some rows of a multilabel matrix, as frozen booleans."""
    chunk = matrix[rows]
    if chunk.dtype == bool:
        return frozen(chunk)
    ones = chunk == 1
    if np.count_nonzero(chunk != 0) != np.count_nonzero(ones):
        row, column = np.argwhere(chunk != ones)[0]
        raise _indicator_error(name, rows.start + row, column, chunk[row, column])
    return frozen(ones)


def frame_names(data: Data) -> list[Any]:
    """The names of a frame's columns; none for other data, one column, or names that are just positions."""
    if not is_frame(data) or len(names := column_names(data)) < 2:
        return []
    return [] if all(str(name) == str(j) for j, name in enumerate(names)) else names


def aligned(matrix: Container, frame: Container, y_true: Container) -> Container:
    """The `matrix` read from `frame`, in the order of a multilabel `y_true` with the same column names."""
    if not (wanted := frame_names(y_true)):
        return matrix
    names = frame_names(frame)
    if names == wanted or set(names) != set(wanted) or not len(set(names)) == len(names) == len(wanted):
        return matrix
    return matrix[:, [names.index(name) for name in wanted]]


def check_coding(true: Iterable[Any], predicted: Iterable[Any], *, refuse: bool) -> None:
    """Warn or raise if one side's labels are among -1/+1 and the other's among 0/1."""
    if {frozenset(true) - {1}, frozenset(predicted) - {1}} == {frozenset([-1]), frozenset([0])}:
        message = (
            "The true and predicted labels are coded in two ways, -1/+1 and 0/1, so no negative row can be "
            "right. Code them alike, for instance with `labels > 0`."
        )
        if refuse:
            raise ValueError(message)
        warn(message)


def check_counted_coding(
    counted: ClassCounts | Confusion, labels: Data = None, *, refuse: bool = False
) -> None:
    """`check_coding` from counts. Listing both -1 and 0 in `labels` says that they are two classes."""
    if counted.labels[:2].tolist() != [-1, 0]:
        return
    if labels is None or not {-1, 0} <= set(read_chosen(labels).tolist()):
        _, fp, fn, tp = (counted.per_class() if isinstance(counted, Confusion) else counted).cells.T
        check_coding(*(counted.labels[tp + errors != 0].tolist() for errors in (fn, fp)), refuse=refuse)


def read_chosen(labels: Data, *, distinct: bool = False) -> Array:
    """The `labels` argument of a metric."""
    column = read_labels(labels, "labels").decoded()
    if not len(column):
        raise ValueError("labels is empty, but it must name at least one label.")
    ascending = column.values.dtype.kind in "iu" and (column.values[1:] > column.values[:-1]).all()
    if distinct and not ascending and len(set(column.values.tolist())) < len(column):
        raise ValueError(f"labels must be distinct, got {column.values}.")
    return column.values


class Counted:
    """Labels that have been counted already. A metric may return the table, so nobody else must hold it."""

    def __init__(self, confusion: Confusion, scales: Scales = frozenset()) -> None:
        self._confusion, self.scales = confusion, scales

    def per_class(self) -> ClassCounts:
        return self._confusion.per_class()

    def confusion(self, among: Array | None = None) -> Confusion:
        return self._confusion

    def truth_has_any(self, labels: Array) -> bool:
        return bool(self._confusion.table[encode(self._confusion.labels, labels) >= 0].any())


class LabelPair:
    """One true and one predicted label a row. They are checked as they are counted."""

    __slots__ = ("_dtype", "_guess", "_guess_ids", "_names", "_truth", "n_rows", "weights")

    def __init__(self, truth: Column, guess: Column, sample_weight: Data) -> None:
        self.n_rows = len(truth.values)
        if not 0 < self.n_rows == len(guess.values):
            check_lengths(**{truth.name: truth, guess.name: guess})
        self.weights = _read_count_weights(sample_weight, self.n_rows)
        self._truth, self._guess = truth, guess
        self._names: Array | None = None
        self._guess_ids: Array | None = None
        if truth.mask is not None or guess.mask is not None:
            self._check()
        if truth.categories is not None or guess.categories is not None:
            self._share_categories()
            return
        dtype = truth.values.dtype
        if dtype.kind not in "biu" or dtype != guess.values.dtype or not dtype.isnative:
            dtype = common_dtype(**{truth.name: truth.values, guess.name: guess.values})
            if dtype.kind in "mMO" or (dtype.kind == "f" and dtype.itemsize > 8):
                self._share_categories()
                return
            dtype = np.dtype(np.float32) if dtype == np.float16 else dtype
        self._dtype = dtype

    @property
    def scales(self) -> Scales:
        declared = (side.categories for side in (self._truth, self._guess) if side.ordered)
        return frozenset(tuple(categories.tolist()) for categories in declared if categories is not None)

    def per_class(self) -> ClassCounts:
        """The counts of each label that occurs, in sorted order."""
        counts = core.count_classes(self._read, self.n_rows, self._float_weights())
        if self._names is None:
            return counts
        labels, order = self._named(counts.labels)
        return ClassCounts(labels, counts.cells[order])

    def confusion(self, among: Array | None = None) -> Confusion:
        """The confusion matrix. It may leave out the labels that are not `among` these."""
        try:
            confusion = core.count_confusion(self._read, self.n_rows, self.weights)
        except core.ManyClassesError:
            found = core.count_classes(self._read, self.n_rows, None).labels
            labels, order = (found, slice(None)) if self._names is None else self._named(found)
            kept = slice(None) if among is None else encode(labels, among) >= 0
            table = core.count_among(self._read, self.n_rows, self.weights, found[order][kept]).table
            return Confusion(labels[kept], table)
        if self._names is None:
            return confusion
        labels, order = self._named(confusion.labels)
        return Confusion(labels, confusion.table[np.ix_(order, order)])

    def truth_has_any(self, labels: Array) -> bool:
        return bool(encode_column(self._truth, labels).max() >= 0)

    def spelt_as_truth(self, labels: Array) -> Array:
        """The labels in the truth's own type of number, if it holds them all: True, 1 or 1.0."""
        dtype = (self._truth.values if self._truth.categories is None else self._truth.categories).dtype
        if dtype == labels.dtype or not {dtype.kind, labels.dtype.kind} <= set("biuf"):
            return labels
        cast, exact = cast_exactly(labels, dtype)
        return cast if exact.all() else labels

    def _float_weights(self) -> Array | None:
        return None if self.weights is None else self.weights.astype(np.float64, copy=False)

    def _check(self) -> None:
        check_labels(self._truth)
        check_labels(self._guess)

    def _read(self, rows: slice) -> tuple[Array, Array]:
        truth, guess = self._truth.values[rows], self._guess.values[rows]
        if self._guess_ids is not None:
            guess = recode(guess, self._guess_ids)
        if self._dtype.kind == "f":
            for values in (truth, guess):
                if values.dtype.kind == "f" and not is_whole(values).all():
                    self._check()
        return frozen(truth, self._dtype), frozen(guess, self._dtype)

    def _share_categories(self) -> None:
        """Count ids in place of labels: the truth's own codes, then the categories that it lacks."""
        (self._truth, known), (self._guess, guessed) = _as_coded(self._truth), _as_coded(self._guess)
        dtype = common_dtype(**{self._truth.name: known, self._guess.name: guessed})
        ids = encode(guessed, known).astype(code_dtype(len(known) + len(guessed)))
        new = ids < 0
        ids[new] = len(known) + np.arange(np.count_nonzero(new))
        self._names = np.concatenate([known.astype(dtype), guessed[new].astype(dtype)])
        self._dtype = np.result_type(ids, self._truth.values)
        if (ids != np.arange(len(ids))).any():
            self._guess_ids = ids

    def _named(self, ids: Array) -> tuple[Array, Any]:
        """The labels of sorted ids, sorted in turn, and the order that did it."""
        assert self._names is not None
        if ids[0] < 0:
            self._check()
        order = sort_order(self._names[ids], f"{self._truth.name} and {self._guess.name}")
        return self._names[ids[order]], order


class IndicatorPair:
    """Two matrices of 0 and 1, with a column for each label."""

    def __init__(
        self, truth: Container, guess: Container, sample_weight: Container, names: tuple[str, str]
    ) -> None:
        self.n_rows = check_lengths(**{names[0]: range(truth.shape[0]), names[1]: range(guess.shape[0])})
        if truth.shape != guess.shape:
            raise ValueError(f"{names[0]} has {truth.shape[1]} columns but {names[1]} has {guess.shape[1]}.")
        self.weights = read_weights(sample_weight, self.n_rows, negative_ok=True)
        self._sparse = is_sparse(truth) or is_sparse(guess)
        if self._sparse:
            truth, guess = _as_pattern(truth, names[0]), _as_pattern(guess, names[1])
        self._truth, self._guess, self._names = truth, guess, names

    def per_class(self) -> ClassCounts:
        """The counts of each column."""
        return ClassCounts(np.arange(self._truth.shape[1]), self._count(None, by_row=False))

    def per_row(self, labels: Array | None = None) -> Array:
        """The unweighted cells of each row, over all the columns or those in `labels`."""
        return self._count(None if labels is None else self.columns(labels), by_row=True)

    def columns(self, labels: Array) -> Array:
        """`labels` as column numbers."""
        n_columns = self._truth.shape[1]
        columns = encode(labels, np.arange(n_columns))
        if columns.min() < 0:
            raise ValueError(
                f"With indicator matrices, labels are column numbers from 0 to {n_columns - 1}, "
                f"but labels has {shown(labels[columns.argmin()])}."
            )
        return columns

    def _count(self, columns: Array | None, *, by_row: bool) -> Array:
        truth, guess = self._truth, self._guess
        if self._sparse:
            if columns is not None:
                truth, guess = truth[:, columns].sorted_indices(), guess[:, columns].sorted_indices()
            return core.count_sparse_indicators(truth, guess, self.weights, by_row=by_row)

        def read(rows: slice) -> tuple[Array, Array]:
            pair = read_indicators(truth, self._names[0], rows), read_indicators(guess, self._names[1], rows)
            return pair if columns is None else (frozen(pair[0][:, columns]), frozen(pair[1][:, columns]))

        return core.count_indicators(read, truth.shape, self.weights, by_row=by_row)


Targets = Counted | LabelPair | IndicatorPair


def _read_count_weights(sample_weight: Data, n_rows: int) -> Array | None:
    """Float64 weights, or int64 for integers whose sum must fit it."""
    if sample_weight is None:
        return None
    if not np.isscalar(sample_weight):
        sample_weight = read_numbers(sample_weight, "sample_weight")
        if sample_weight.dtype.kind in "biu" and len(sample_weight) == n_rows:
            largest = max(map(abs, integer_range(sample_weight)))
            if largest * n_rows < 2**63:
                return frozen(sample_weight, np.int64)
    return read_weights(sample_weight, n_rows, negative_ok=True)


def _as_coded(column: Column) -> tuple[Column, Array]:
    """The column as codes, and its categories. Only a missing value among the codes is still unchecked."""
    if column.categories is None:
        categories, codes = factorize_column(check_labels(column))
        return Column(column.name, codes, categories=categories), categories
    if column.categories.dtype.kind == "f" or not len(column.categories):
        check_labels(column)
    return column, column.categories


def _as_pattern(matrix: Container, name: str) -> Container:
    """Canonical CSR that stores only ones."""
    from scipy.sparse import csr_array

    if not is_sparse(matrix):
        return csr_array(read_indicators(matrix, name, slice(0, None)))
    matrix = Source(matrix).compressed().matrix.tocsr()
    if not (matrix.data == 1).all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
        if (odd := matrix.data != 1).any():
            row = matrix.indptr.searchsorted(at := odd.argmax(), "right") - 1
            raise _indicator_error(name, row, matrix.indices[at], matrix.data[at])
    return matrix


def _indicator_error(name: str, row: int, column: int, value: Any) -> ValueError:
    found = "missing" if value != value else shown(value)
    return ValueError(
        f"{name} is a matrix, so it must hold only 0 and 1, but row {row}, column {column} is {found}."
    )
