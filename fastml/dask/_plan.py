"""Which entries are ranked together: ranges of about equal size, in order of run and then of score.

A run is what has one ranking: the rows of a slice, with one class against the rest.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.order_keys import keying
from fastml._runtime.types import Array
from fastml.evaluation._sample import Sample
from fastml.evaluation._streaming.sketch import Entries

# A task that ranks this many entries needs about 250 MB, or twice that with weights and slices.
RANGE_ROWS = 1 << 23
_LEAST_RANGES = 8
_KEYS = np.iinfo(np.int64)


class Layout(NamedTuple):
    """How rows become two-class entries. Runs are numbered by class and then by slice."""

    classes: range  # none for one score a row
    n_slices: int
    pooled: bool  # all the classes share each slice's run

    def entries(self, sample: Sample) -> Entries:
        """With the run of each as its slice, if there are several runs."""
        runs, width = sample.slices, len(self.classes)
        if width > 1 and not self.pooled:
            firsts = np.arange(width, dtype=np.int32) * self.n_slices
            runs = firsts.repeat(sample.bounds[-1]) if runs is None else np.add.outer(firsts, runs).ravel()
        elif width > 1 and runs is not None:
            runs = np.tile(runs, width)
        if width:
            sample = sample.classes(0, slice(self.classes.start, self.classes.stop), len(sample.scores[0]))
        return Entries(sample.truth, sample.scores[0], sample.weights, sample.squares, runs)

    def run_sizes(self, slice_sizes: Array) -> Array:
        width = max(len(self.classes), 1)
        return slice_sizes * width if self.pooled else np.tile(slice_sizes, width)


class Assignment(NamedTuple):
    """One large run, cut by score into some ranges; or several small ones that share a range."""

    runs: range
    ranges: range
    is_cut: bool


class Plan(NamedTuple):
    """An entry's range is the first of its run, plus the number of that run's cuts that its score reaches."""

    layout: Layout
    assignments: list[Assignment]
    edges: Array  # the keys at which any run is cut
    first_ranges: Array  # of each run
    cuts_reached: Array  # (ways to cut, intervals between the edges); the first way doesn't cut
    ways: Array  # of each run
    tied: list[bool]  # whether each range holds a single score

    def ranges_of(self, entries: Entries) -> Array:
        """The range of each entry, as uint32."""
        keys, runs = keying(entries.scores.dtype), entries.slices
        intervals = Grid(self.edges).locate(keys.bits(entries.scores), keys.sign_mask)
        if runs is None:
            return intervals
        return self.first_ranges[runs] + self.cuts_reached[self.ways[runs], intervals]


def plan_ranges(layout: Layout, drawn: Sample, slice_sizes: Array, n_partitions: int) -> Plan:
    """From `drawn` rows, whose weights are the numbers of rows that they stand for."""
    sample, sizes = layout.entries(drawn), layout.run_sizes(slice_sizes)
    assert sample.weights is not None
    range_rows = min(RANGE_ROWS, sizes.sum() / min(n_partitions, _LEAST_RANGES))
    keys = keying(sample.scores.dtype).keys(sample.scores)
    large = sizes > range_rows / 2
    buckets = (sizes.cumsum() - sizes) // range_rows
    opens = np.append(True, large[1:] | large[:-1] | (buckets[1:] > buckets[:-1]))

    assignments: list[Assignment] = []
    all_cuts: list[list[int]] = [[]]
    tied: list[bool] = []
    first_ranges, ways = np.empty(len(sizes), np.uint32), np.zeros(len(sizes), np.uint32)
    for start, stop in pairwise([*opens.nonzero()[0].tolist(), len(sizes)]):
        cuts: list[int] = []
        if large[start]:
            in_run = slice(None) if sample.slices is None else sample.slices == start
            cuts = _cut(keys[in_run], sample.weights[in_run], range_rows)
            ways[start] = len(all_cuts)
            all_cuts.append(cuts)
        first_ranges[start:stop] = first = len(tied)
        tied += [high - low == 1 for low, high in pairwise([_KEYS.min, *cuts, _KEYS.max + 1])]
        assignments.append(Assignment(range(start, stop), range(first, len(tied)), bool(large[start])))

    edges = np.array(sorted(set().union(*all_cuts)), np.int64)
    reached = [np.append(0, np.array(cuts, np.int64).searchsorted(edges, "right")) for cuts in all_cuts]
    return Plan(layout, assignments, edges, first_ranges, np.array(reached, np.uint32), ways, tied)


def _cut(keys: Array, rows: Array, range_rows: float) -> list[int]:
    """Where to cut one run. A common score gets a range to itself, whose rows are only counted."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    masses = np.bincount(inverse, rows)
    common = masses >= range_rows / 2
    rest = np.where(common, 0, masses)
    n_ranges = max(np.ceil(rest.sum() / range_rows), 1)
    places = rest.cumsum().searchsorted(np.arange(1, n_ranges) * rest.sum() / n_ranges, "right")
    ties = distinct[common].tolist()
    return sorted({*distinct[places].tolist(), *ties, *(key + 1 for key in ties)} - {_KEYS.max + 1})
