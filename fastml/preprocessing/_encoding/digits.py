"""Integer codes, one a row and feature, as columns of binary digits."""

import numpy as np

from fastml._primitives.arrays.table import Table
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.preprocessing._encoding.digits_kernels import MARKED, read_digits, write_digits
from fastml.preprocessing._encoding.indicators import CodeSource

__all__ = ["MARKED", "from_digits", "to_digits"]


def to_digits(codes_of: CodeSource, n_rows: int, widths: Array, symbols: Array) -> Array:
    """`widths[j]` digits for feature j, written with the `symbols` for 0, 1 and a `MARKED` code."""
    features = np.arange(len(widths), dtype=np.uint64).repeat(widths)
    width = len(features)
    shifts = widths.cumsum().repeat(widths) - 1 - np.arange(width)
    refuse_oversize(n_rows * width * symbols.itemsize, f"A binary code of {n_rows:,} x {width:,}")
    out = np.empty((n_rows, width), symbols.dtype)
    bits = f"u{symbols.itemsize}"

    def write(rows: slice) -> None:
        write_digits(codes_of(rows), features, shifts, symbols.view(bits), out[rows].view(bits))

    run(write, row_chunks(n_rows, width))
    return out


def from_digits(table: Table, widths: Array, marker: float) -> Array:
    """The codes that `table` spells: `MARKED` where all digits are `marker`, and below that if invalid."""
    codes = np.empty((table.shape[0], len(widths)), np.int64)
    run(
        lambda rows: read_digits(table.by_row(rows), widths, float(marker), codes[rows]),
        row_chunks(*table.shape),
    )
    return codes
