"""Evaluation in fixed memory: a sketch of each class's scores in each slice, and sums that simply add."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.counting.factorize import recode
from fastml._primitives.ranking.ranking import rank
from fastml._runtime.types import Array
from fastml.evaluation._assembly import (
    check_total_weight,
    facts_of,
    refuse_too_many_slices,
    warn_if_one_class,
)
from fastml.evaluation._notes import Notes
from fastml.evaluation._reading.batch import Keys, Schema, count_keys, united_keys
from fastml.evaluation._reading.problem import Problem
from fastml.evaluation._result import Evaluation
from fastml.evaluation._sample import Sample
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Facts, Statistics
from fastml.evaluation._streaming.sketch import Entries, as_ties, coarsen, into_bins
from fastml.metrics._inference.design import sort_rows

_ADDITIVE = {
    "binary": ("losses",),
    "multiclass": ("losses", "class_losses", "confusion", "ranks"),
    "multilabel": ("losses", "class_losses"),
}


class Part(NamedTuple):
    """Entries, numbered `slice * classes + class` unless there is one of each; and sums for each slice."""

    entries: Entries
    keys: Keys
    sums: dict[str, Array]
    shifts: Array  # (slices, classes)

    @property
    def size(self) -> int:
        return len(self.entries.truth) + sum(each.size for each in self.sums.values())

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"entries": self.entries._asdict()}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Part":
        return cls(Entries(**state["entries"]), state["keys"], state["sums"], state["shifts"])


def additive_sums(sample: Sample, problem: Problem, facts: Facts) -> dict[str, Array]:
    """For each slice, all that neither a sketch nor a ranking can give. The sums of more rows just add."""
    whole, sliced = kinds.of_rows(problem.kind, sample, 0, problem.settings[0], facts)
    statistics, has_losses = sliced or whole, problem.settings[0].score_type != "rank"
    names = [name for name in _ADDITIVE[problem.kind] if has_losses or "losses" not in name]
    sums = {name: getattr(statistics, name) for name in names}
    if problem.kind == "multiclass" and has_losses:
        sums["unnormalized"] = np.full(len(facts.n_rows), not statistics.has("log_loss"), np.int64)
    return sums | {"n_rows": facts.n_rows}


def summary_statistics(problem: Problem, sample: Sample, facts: Facts, known: dict[Any, Any]) -> Statistics:
    """`known` has `additive_sums`, and anything else that the sample can't give."""
    known = dict(known)
    if "unnormalized" in known:
        known["normalized"] = not known.pop("unnormalized").any()
    facts = facts._replace(n_rows=known.pop("n_rows"))
    return kinds.of_summary(problem.kind, sample, problem.settings[0], facts, known)


def part_of(sample: Sample, keys: Keys, sums: dict[str, Array], n_classes: int) -> Part:
    """The rows of a sample, as an entry for each class."""
    shifts, slices = np.zeros((sample.n_slices, max(n_classes, 1)), np.int64), sample.slices
    if n_classes:
        rows = 0 if slices is None else slices.astype(np.int32) * n_classes
        numbers = np.arange(n_classes, dtype=np.int32)[:, None] + rows
        slices = np.broadcast_to(numbers, sample.scores[0].shape).ravel()
        sample = sample.classes(0, slice(0, n_classes), n_classes)
    entries = Entries(sample.truth, sample.scores[0], sample.weights, sample.squares, slices)
    return Part(entries, keys, sums, shifts)


def align(parts: Sequence[Part]) -> tuple[Part, list[Entries]]:
    """The keys and sums of all the parts, with no entries, and each part's entries under those keys.

    A sum that some part lacks, as the losses of scores that are not probabilities, is dropped.
    """
    keys, places = united_keys([part.keys for part in parts])
    n_slices, width = count_keys(keys), parts[0].shifts.shape[1]
    shared = {name: each for name, each in parts[0].sums.items() if all(name in part.sums for part in parts)}
    sums = {name: np.zeros((n_slices, *each.shape[1:]), each.dtype) for name, each in shared.items()}
    shifts, entries = np.zeros((n_slices, width), np.int64), []
    for (rows, _, part_sums, part_shifts), place in zip(parts, places):
        shifts[place] = np.maximum(shifts[place], part_shifts)
        for name, total in sums.items():
            total[place] += part_sums[name]
        if rows.slices is not None and len(place) < n_slices:
            numbers = np.add.outer(place.astype(np.int32) * width, np.arange(width, dtype=np.int32))
            rows = rows._replace(slices=recode(rows.slices, numbers.ravel()))
        entries.append(rows)
    return Part(entries[0].take(slice(0)), keys, sums, shifts), entries


def absorb(new: Part, held: Part | None, max_bins: int, threshold: float) -> Part:
    """The bins of a part's rows or bins, with those that are held."""
    whole, (rows, *bins) = align([new, held] if held else [new])
    entries, shifts = into_bins(rows, (bins or [whole.entries])[0], whole.shifts.ravel(), max_bins, threshold)
    return whole._replace(entries=entries, shifts=shifts.reshape(whole.shifts.shape))


def evaluation_of(
    part: Part, schema: Schema, problem: Problem, threshold: float, n_dropped: int
) -> Evaluation:
    check_total_weight(part.entries.weights)
    refuse_too_many_slices(schema, len(part.shifts))
    facts = facts_of(schema, problem, part.sums["n_rows"], part.entries.scores.dtype)
    pooled = _pooled(part.entries, part.shifts, 0, threshold)
    totals = {name: each.sum(axis=0, keepdims=True) for name, each in part.sums.items()}
    coarsest = part.shifts.max(axis=0, keepdims=True)
    whole = _of_bins(Part(pooled, {}, totals, coarsest), problem, facts, threshold)
    lows, highs = pooled.scores[::2], pooled.scores[1::2]
    classes, wide = np.zeros(len(lows), int) if pooled.slices is None else pooled.slices[::2], lows < highs
    notes = Notes(n_dropped=n_dropped, bins=(lows[wide], highs[wide], classes[wide]))
    sliced = _of_bins(part, problem, facts, threshold) if part.keys else None
    warn_if_one_class(evaluation := Evaluation(whole, sliced, part.keys, problem.labels, notes), schema)
    return evaluation


def _pooled(bins: Entries, shifts: Array, axis: int, threshold: float) -> Entries:
    """The bins of all the slices (axis 0) or classes (1) together. Each lies within one of the coarsest."""
    if shifts.shape[axis] == 1 or bins.slices is None:
        return bins
    slices = divmod(bins.slices, shifts.shape[1])[1 - axis]
    return coarsen(bins._replace(slices=slices), shifts.max(axis=axis), threshold)


def _as_sample(ties: Entries, shape: tuple[int, ...]) -> Sample:
    """With the runs of one class after another."""
    slices, classes = divmod(np.zeros(len(ties.truth), int) if ties.slices is None else ties.slices, shape[1])
    runs = classes * shape[0] + slices
    bounds, (truth, scores, weights, squares) = sort_rows(runs, shape[0] * shape[1], ties[:4])
    return Sample(truth, [scores], bounds, weights, squares)


def _of_bins(part: Part, problem: Problem, facts: Facts, threshold: float) -> Statistics:
    shape = part.shifts.shape
    ties, unordered = as_ties(part.entries, part.shifts.size)
    known = part.sums | {"unordered": unordered.reshape(shape) if facts.n_classes else unordered}
    if problem.kind == "multilabel":
        micro_ties, _ = as_ties(_pooled(part.entries, part.shifts, 1, threshold), shape[0])
        micro = _as_sample(micro_ties, (shape[0], 1))
        known["micro_sums"] = rank(micro.rows(0), micro.bounds).sums
    return summary_statistics(problem, _as_sample(ties, shape), facts, known)
