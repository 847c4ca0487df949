"""Rows that lie in consecutive runs, such as slices, and sums over each run."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastml._runtime.pool import run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

_PIECES, _LEAST_ROWS = 48, 1 << 17
_MOST_ROWS = 3 << 16  # two floats of each fill a scratch buffer


class Piece(NamedTuple):
    """A task's rows, the runs that they reach into, and where those begin and end among its rows."""

    rows: slice
    runs: slice
    bounds: Array

    def scratch(self, count: int) -> Array:
        """Room for so many floats of each row: (count, rows)."""
        return scratch(count * (self.rows.stop - self.rows.start), np.float64).reshape(count, -1)


class Runs:
    """Run `i` is the rows `bounds[i]:bounds[i + 1]`. No piece parts neighbours that share a group."""

    def __init__(self, bounds: Array, groups: Array | None = None) -> None:
        self.bounds, n_rows = bounds, int(bounds[-1])
        step = scaled_size(min(max(n_rows // _PIECES, _LEAST_ROWS), _MOST_ROWS))
        if 0 < n_rows <= step and len(bounds) == 2:
            self.pieces = [Piece(slice(0, n_rows), slice(0, 1), bounds)]
            return
        cuts = np.arange(0, n_rows, step)
        firsts = bounds.searchsorted(cuts, "right") - 1
        if groups is not None:  # they ascend within a run
            starts = bounds[firsts]
            cuts = np.array([at + groups[at:cut].searchsorted(groups[cut]) for at, cut in zip(starts, cuts)])
        self.pieces = []
        for (start, stop), first in zip(pairwise([*cuts.tolist(), n_rows]), firsts.tolist()):
            if start < stop:
                after = int(bounds.searchsorted(stop))
                inner = np.minimum(np.maximum(bounds[first : after + 1], start), stop) - start
                self.pieces.append(Piece(slice(start, stop), slice(first, after), inner))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def sum(self, add: Callable[[Piece, Array], object], *shape: int) -> Array:
        """Sums of this `shape` for each run. `add` puts a piece's into a zeroed table with a row a run."""
        total = np.zeros((len(self), *shape))
        if len(self.pieces) == 1:
            add(self.pieces[0], total[self.pieces[0].runs])
            return total

        def visit(piece: Piece) -> Array:
            table = np.zeros((len(piece.bounds) - 1, *shape))
            add(piece, table)
            total[piece.runs][1:] = table[1:]  # only the first run may have begun in another piece
            return table[0].copy()

        for piece, first in zip(self.pieces, run(visit, self.pieces)):
            total[piece.runs.start] += first
        return total
