"""The first pass over scored rows: check them, find their labels and slices, and draw a sample."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import listed, positive_label, read_classes, read_scores, read_vector
from fastml._inputs.score_matrices import ScoreMatrix
from fastml._inputs.slices import read_slicing
from fastml._inputs.vectors import read_weights, refuse_nonfinite, refuse_zero_weight
from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.counting.factorize import cast_exactly, count_codes
from fastml._runtime.types import Array, Data
from fastml.dask._partitions import Partitions, changed_error
from fastml.evaluation._assembly import facts_of
from fastml.evaluation._reading.arguments import Reading, read_batch
from fastml.evaluation._reading.problem import problem_of, sample_of
from fastml.evaluation._settings import Settings
from fastml.evaluation._streaming.binned import Part, additive_sums, align
from fastml.evaluation._streaming.sketch import Entries, concatenate

# One row in 16 is drawn until a partition has given 256, and never fewer than one in 2^14.
_DENSEST, _ENOUGH, _SPARSEST = 16, 256, 1 << 14


class Census(NamedTuple):
    """What is known of all the rows before any is moved."""

    labels: list[Any]
    heaviest: float  # the largest magnitude of a weight
    part: Part  # its entries are a sample, each weighing the rows that it stands for


class Reader(NamedTuple):
    """Reads any partition in the terms that a census found for all of them."""

    positive: Any
    dtype: np.dtype[Any]
    weight_unit: float
    slices: Part | None  # with the keys and no entries
    column: int | None = None  # of a score matrix

    @classmethod
    def after(
        cls, census: Census, positive: Any, weight_unit: float = 1, *, sliced: bool = False
    ) -> "Reader":
        slices = align([census.part])[0] if sliced else None
        return cls(positive, keying(census.part.entries.scores.dtype).source, weight_unit, slices)

    def read(self, y_true: Data, y_score: Data, sample_weight: Data, by: Data) -> Entries:
        scores = read_vector(y_score) if self.column is None else read_scores(y_score)[:, self.column].copy()
        if scores.dtype != self.dtype:
            scores, exact = cast_exactly(scores, self.dtype)
            if not exact.all():
                raise ValueError("y_score mixes dtypes between partitions, which would round big integers.")
        weights = read_weights(sample_weight, len(scores), negative_ok=True)
        if weights is not None and self.weight_unit != 1:
            weights = weights / self.weight_unit
        entries = Entries(read_classes(y_true).rows(self.positive, scores, None).positives(), scores, weights)
        if self.slices is None:
            return entries
        whole, (_, renumbered) = align([self.slices, _part_of(entries, by)])
        if len(whole.shifts) > len(self.slices.shifts):
            raise changed_error()
        return renumbered


def take_census(partitions: Partitions, *, evaluating: bool = False, pos_label: Any = None) -> Census:
    """One pass. If `evaluating`, it also sums the probabilities' losses, and refuses negative weights."""
    partitions.pin()
    census = partitions.fold(_survey, _merge, evaluating, pos_label)
    refuse_zero_weight(np.array([census.heaviest]))
    return census


def take_column_censuses(partitions: Partitions, *, probabilities: bool) -> list[Census]:
    """One pass, for every column of a score matrix. With `probabilities`, its rows must add up to one."""
    partitions.pin()
    censuses = partitions.fold(_survey_columns, _merge_columns, probabilities)
    refuse_zero_weight(np.array([censuses[0].heaviest]))
    return censuses


def united_labels(each: Sequence[list[Any]]) -> list[Any]:
    """The sorted labels of several partitions, of which there may be two."""
    return _at_most_two(_union(each))


def _union(each: Sequence[list[Any]]) -> list[Any]:
    labels = list(dict.fromkeys(chain.from_iterable(each)))
    return read_classes(labels).levels if len(labels) > 1 else labels


def _at_most_two(labels: list[Any]) -> list[Any]:
    if labels:
        positive_label(labels, labels[-1])
    return labels


def _within_columns(labels: list[Any], n_columns: int) -> list[Any]:
    if len(labels) > n_columns:
        raise ValueError(
            f"y_true has at least {len(labels)} classes ({listed(labels)}), but y_score has only "
            f"{n_columns} columns."
        )
    return labels


def _part_of(entries: Entries, by: Data) -> Part:
    n_rows = len(entries.scores)
    if by is None:
        return Part(entries, {}, {"n_rows": np.array([n_rows])}, np.zeros((1, 1), np.int64))
    slicing = read_slicing(by, n_rows)
    sizes = count_codes(slicing.codes, slicing.n_slices)
    return Part(
        entries._replace(slices=slicing.codes), slicing.keys, {"n_rows": sizes}, np.zeros_like(sizes)[:, None]
    )


def _survey(
    evaluating: bool, pos_label: Any, y_true: Data, y_score: Data, sample_weight: Data, by: Data = None
) -> Census:
    classes, scores = read_classes(y_true), read_vector(y_score)
    labels, n_rows = _at_most_two(classes.levels), len(scores)
    refuse_nonfinite(scores, "y_score")
    weights = read_weights(sample_weight, n_rows, negative_ok=not evaluating)
    part = _part_of(Entries(np.broadcast_to(False, n_rows), scores), by)
    if evaluating:
        extras = {"sample_weight": weights, "counts": None, "groups": None, "by": by}
        found = read_batch(reading := Reading(pos_label), y_true, {None: scores}, extras, copy=False)
        assert found is not None
        problem = problem_of(found[1], reading, [Settings.read(None, 1, 1, None, "evaluate")])
        facts = facts_of(found[1], problem, found[0].sizes, scores.dtype)
        part = part._replace(sums=additive_sums(sample_of(found[0], problem, None), problem, facts))
    return Census(labels, _heaviest(weights), _sampled(part))


def _survey_columns(probabilities: bool, y_true: Data, y_score: Data, sample_weight: Data) -> list[Census]:
    classes, scores = read_classes(y_true), read_scores(y_score)
    labels, nobody = _within_columns(classes.levels, scores.shape[1]), np.broadcast_to(False, len(scores))
    matrix = ScoreMatrix(nobody, scores, read_weights(sample_weight, len(scores), negative_ok=True))
    if probabilities and (row := matrix.unnormalized()) is not None:
        raise ValueError(f"y_score must hold probabilities, but row {row} adds up to {scores[row].sum():g}.")
    heaviest = _heaviest(matrix.weights)
    return [Census(labels, heaviest, _sampled(_part_of(Entries(nobody, own), None))) for own in scores.T]


def _heaviest(weights: Array | None) -> float:
    return 1.0 if weights is None else float(max(weights.max(), -weights.min()))


def _sampled(part: Part) -> Part:
    n_rows = len(part.entries.scores)
    count = max(min(-(-n_rows // _DENSEST), _ENOUGH), n_rows // _SPARSEST)
    stands_for: Array = np.full(count, n_rows / count)
    sample = part.entries.take(sample_positions(n_rows, count))._replace(weights=stands_for)
    return part._replace(entries=sample)


def join(parts: Sequence[Part]) -> Part:
    whole, entries = align(parts)
    return whole._replace(entries=concatenate(entries))


def _merge(censuses: list[Census]) -> Census:
    labels, heaviest, parts = zip(*censuses)
    return Census(united_labels(labels), max(heaviest), join(parts))


def _merge_columns(each: list[list[Census]]) -> list[Census]:
    labels = _within_columns(_union([own[0].labels for own in each]), len(each[0]))
    heaviest = max(own[0].heaviest for own in each)
    return [Census(labels, heaviest, join([census.part for census in column])) for column in zip(*each)]
