"""Codes to binary digits and back. Feature j has `widths[j]` digits, most significant first."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

MARKED = -1
INVALID = -2


@kernel
def write_digits(codes: Array, features: Array, shifts: Array, symbols: Array, out: Array) -> None:
    """Column k is bit `shifts[k]` of feature `features[k]`, as `symbols[bit]`, or `symbols[2]` if marked."""
    for i in range(len(codes)):
        row, digits = codes[i], out[i]
        for k in range(len(digits)):
            code = row[features[k]]
            digits[k] = symbols[np.uint64(2 if code < 0 else (code >> shifts[k]) & 1)]


@kernel
def read_digits(digits: Array, widths: Array, marker: float, codes: Array) -> None:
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
