"""Labels and groups, as the strata that splitters and samplers draw from."""

import numpy as np

from fastml._inputs.columns import as_array, frame_columns, library_of, read_column
from fastml._inputs.labels import factorize_column, factorize_complete, read_labels
from fastml._inputs.rows import take_rows
from fastml._inputs.tables import refuse_sparse
from fastml._inputs.vectors import check_lengths
from fastml._primitives.arrays.partition import changed_input_error
from fastml._primitives.counting.factorize import factorize_pairs, recode
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.types import Array, Container, Data


def factorize_labels(y: Data, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes of the labels of a table `X`, and each row's code."""
    labels = read_labels(y, "y")
    check_lengths(X=range(n_rows), y=labels)
    return factorize_column(labels)


def class_strata(y: Data, name: str = "y") -> Strata:
    """One column of class labels."""
    return _strata(*factorize_column(read_labels(_given(y, name), name)))


def group_strata(groups: Data) -> Strata:
    """One column of values of any kind, none missing."""
    return _strata(*factorize_complete(read_column(_given(groups, "groups"), "groups")))


def row_strata(data: Container, name: str) -> Strata:
    """A column of values of any kind, or a table, each of whose distinct rows is a stratum."""
    library = library_of(_given(data, name))
    if not (library or isinstance(data, np.ndarray)):
        data = as_array(data, name)
    if len(getattr(data, "shape", ())) != 2 or not data.shape[1]:
        return _strata(*factorize_complete(read_column(data, name)))
    codes: Array = np.zeros(len(data), np.int8)
    for column in frame_columns(data) if library else data.T:
        values, column_codes = factorize_complete(read_column(column, name))
        combinations, _, codes = factorize_pairs(codes, column_codes, len(values))
    examples = np.zeros(len(combinations), np.intp)
    examples[codes] = np.arange(len(codes))
    # scikit-learn orders such strata as text, and the order decides which rows a seed picks.
    texts = np.array([" ".join(row) for row in np.asarray(take_rows(data, examples)).astype(str)])
    order = texts.argsort(kind="stable")
    return _strata(texts[order], recode(codes, order.argsort().astype(codes.dtype)))


def _strata(values: Array, codes: Array) -> Strata:
    """Kernels rely on each row being in a stratum, and on each stratum having a row."""
    strata = Strata(values, codes)
    if strata.counts.sum() != len(codes) or not strata.counts.all():
        raise changed_input_error()
    return strata


def _given(data: Data, name: str) -> Container:
    if data is None:
        raise ValueError(f"{name} is needed here, with a value for each row, but it is None.")
    refuse_sparse(data, name)
    return data
