"""Integer codes, one a row and feature, as columns of binary digits, most significant first."""

import numpy as np

from fastml._primitives.arrays.table import Table
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.preprocessing._encoding.indicators import CodeSource

MARKED = -1
INVALID = -2


def to_digits(codes_of: CodeSource, n_rows: int, widths: Array, symbols: Array) -> Array:
    """`widths[j]` digits for feature j, written with the `symbols` for 0, 1 and a `MARKED` code."""
    features = np.arange(len(widths), dtype=np.uint64).repeat(widths)
    width = len(features)
    shifts = widths.cumsum().repeat(widths) - 1 - np.arange(width)
    refuse_oversize(n_rows * width * symbols.itemsize, f"A binary code of {n_rows:,} x {width:,}")
    out = np.empty((n_rows, width), symbols.dtype)
    bits = f"u{symbols.itemsize}"

    def write(rows: slice) -> None:
        _write_digits(codes_of(rows), features, shifts, symbols.view(bits), out[rows].view(bits))

    run(write, row_chunks(n_rows, width))
    return out


def from_digits(table: Table, widths: Array, marker: float) -> Array:
    """The codes that `table` spells: `MARKED` where all digits are `marker`, and below that if invalid."""
    codes = np.empty((table.shape[0], len(widths)), np.int64)
    chunks = row_chunks(*table.shape)
    run(lambda rows: _read_digits(table.by_row(rows), widths, float(marker), codes[rows]), chunks)
    return codes


@kernel
def _write_digits(codes: Array, features: Array, shifts: Array, symbols: Array, out: Array) -> None:
    """Column k is bit `shifts[k]` of feature `features[k]`, as `symbols[bit]`, or `symbols[2]` if marked."""
    for i in range(len(codes)):
        row, digits = codes[i], out[i]
        for k in range(len(digits)):
            code = row[features[k]]
            digits[k] = symbols[np.uint64(2 if code < 0 else (code >> shifts[k]) & 1)]


@kernel
def _read_digits(digits: Array, widths: Array, marker: float, codes: Array) -> None:
    """Each feature's code; `MARKED` if all its digits are `marker`, and `INVALID` for other non-digits."""
    for i in range(len(digits)):
        start = 0
        for j in range(len(widths)):
            code, binary, marked = 0, True, True
            for digit in digits[i, start : start + widths[j]]:
                code = 2 * code + (digit == 1)
                binary &= (digit == 0) | (digit == 1)
                marked &= (digit == marker) | ((digit != digit) & (marker != marker))
            codes[i, j] = code if binary else MARKED if marked else INVALID
            start += widths[j]
