"""A grid that finds a key's range in O(1)."""

import numpy as np

from fastml._primitives.arrays.grid_kernels import Lookup, lay_out_grid, locate, new_lookup
from fastml._primitives.arrays.order_keys import as_bits
from fastml._runtime.intrinsics import WINDOW
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

_CELLS_PER_EDGE = 40
_MAX_CELLS = 1 << 20


class Grid:
    """The ranges between sorted, distinct int64 `edges`: a key's range is the number of edges <= it.

    With `slack`, edges move to the start of their cells (never across zero) if no cell has more than that.
    It saves the search, for callers who only need ordered ranges of similar size.
    """

    def __init__(self, edges: Array, slack: int = 0) -> None:
        self.n_ranges = len(edges) + 1
        n_cells = min(_CELLS_PER_EDGE * self.n_ranges, _MAX_CELLS)
        self._table, self._edges = np.empty(n_cells, np.uint32), np.empty(len(edges) + WINDOW, np.int64)
        cells = np.empty(len(edges), np.uint32)
        self.layout = lay_out_grid(edges.astype(np.int64), cells, self._table, self._edges)
        if slack:
            doubled = np.append(self._table[: self.layout.n_cells] & ~np.uint32(1), np.uint32(2 * len(edges)))
            if np.diff(doubled).max() <= 2 * slack:
                self._table = doubled[1:]

    def lookup(self) -> Lookup:
        """For one thread."""
        return new_lookup(self._table, self._edges)

    def locate(self, bits: Array, sign_mask: int) -> Array:
        """The range of each value in a chunk, as uint32."""
        return self.locate_checked(bits, sign_mask)[0]

    def locate_checked(self, bits: Array, sign_mask: int) -> tuple[Array, int]:
        """The same, and the largest magnitude of a key, which tells whether all the values are finite."""
        ids = scratch(len(bits), np.uint32)
        return ids, locate(as_bits(bits, sign_mask), self.lookup(), self.layout, ids)
