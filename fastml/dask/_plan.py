"""Which rows are ranked together: ranges of about equal size, in order of slice and then of score."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import Grid, keying
from fastml._runtime.types import Array
from fastml.evaluation._streaming.sketch import Entries

# A task that ranks this many rows needs about 250 MB, or twice that with weights and slices.
RANGE_ROWS = 1 << 23
_LEAST_RANGES = 8
_KEYS = np.iinfo(np.int64)


class Span(NamedTuple):
    """One large slice, cut by score into some ranges; or several small ones that share a range."""

    slices: range
    ranges: range
    is_cut: bool


class Plan(NamedTuple):
    """A row's range is the first of its slice, plus the step that its score's cell takes there."""

    spans: list[Span]
    edges: Array  # the keys at which any slice is cut
    firsts: Array
    steps: Array  # (ways to cut, cells); the first way doesn't cut
    ways: Array
    tied: list[bool]  # whether each range holds a single score

    def ranges_of(self, entries: Entries) -> Array:
        """The range of each entry, as uint32."""
        keys = keying(entries.scores.dtype)
        cells = Grid(self.edges).locate(keys.bits(entries.scores), keys.sign_mask)
        if entries.slices is None:
            return cells
        ranges: Array = self.firsts[entries.slices] + self.steps[self.ways[entries.slices], cells]
        return ranges


def plan_ranges(sample: Entries, sizes: Array, n_partitions: int) -> Plan:
    """Ranges for slices of these `sizes`, from a sample whose weights are the rows that it stands for."""
    assert sample.weights is not None
    range_rows = min(RANGE_ROWS, sizes.sum() / min(n_partitions, _LEAST_RANGES))
    keys = keying(sample.scores.dtype).keys(sample.scores)
    large = sizes > range_rows / 2
    buckets = (sizes.cumsum() - sizes) // range_rows
    opens = np.append(True, large[1:] | large[:-1] | (buckets[1:] > buckets[:-1]))

    spans: list[Span] = []
    cuts: list[list[int]] = [[]]
    tied: list[bool] = []
    firsts, ways = np.empty(len(sizes), np.uint32), np.zeros(len(sizes), np.uint32)
    for start, stop in pairwise([*opens.nonzero()[0].tolist(), len(sizes)]):
        own: list[int] = []
        if large[start]:
            drawn = slice(None) if sample.slices is None else sample.slices == start
            own = _cut(keys[drawn], sample.weights[drawn], range_rows)
            ways[start] = len(cuts)
            cuts.append(own)
        firsts[start:stop] = first = len(tied)
        tied += [high - low == 1 for low, high in pairwise([_KEYS.min, *own, _KEYS.max + 1])]
        spans.append(Span(range(start, stop), range(first, len(tied)), bool(large[start])))

    edges = np.array(sorted(set().union(*cuts)), np.int64)
    steps = [np.append(0, np.array(own, np.int64).searchsorted(edges, "right")) for own in cuts]
    return Plan(spans, edges, firsts, np.array(steps, np.uint32), ways, tied)


def _cut(keys: Array, rows: Array, range_rows: float) -> list[int]:
    """Where to cut one slice. A common score gets a range to itself, whose rows are only counted."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    masses = np.bincount(inverse, rows)
    common = masses >= range_rows / 2
    rest = np.where(common, 0, masses)
    n_ranges = max(np.ceil(rest.sum() / range_rows), 1)
    marks = rest.cumsum().searchsorted(np.arange(1, n_ranges) * rest.sum() / n_ranges, "right")
    ties = distinct[common].tolist()
    return sorted({*distinct[marks].tolist(), *ties, *(key + 1 for key in ties)} - {_KEYS.max + 1})
