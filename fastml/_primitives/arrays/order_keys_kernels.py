"""Integer keys that sort as their numbers do."""

from typing import NamedTuple

import numpy as np

from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

LARGEST_KEY = (1 << 63) - 1


class Bits(NamedTuple):
    """Numbers of 32 or of 64 bits; the other array is empty. One compilation then serves every dtype."""

    narrow: Array
    wide: Array
    sign_mask: int


@kernel(inline=True)
def order_key(bits: int, sign_mask: int) -> int:
    """An integer that sorts as the number with these bits does; -0.0 and 0.0 share a key.

    `sign_mask` is the sign bit for floats, whose negative half runs backwards, and 0 for integers.
    """
    return sign_mask - bits if (bits < 0) & (sign_mask != 0) else bits


@kernel(inline=True)
def key_at(bits: Bits, row: int) -> int:
    at = np.uint64(row)
    return order_key(bits.wide[at] if len(bits.wide) else bits.narrow[at], bits.sign_mask)


@kernel(inline=True)
def prefetch_key(bits: Bits, row: int) -> None:
    prefetch(bits.wide, row) if len(bits.wide) else prefetch(bits.narrow, row)


@kernel
def key_range(bits: Array, sign_mask: int) -> tuple[int, int]:
    lowest, highest = LARGEST_KEY, ~LARGEST_KEY
    for i in range(len(bits)):
        key = order_key(bits[i], sign_mask)
        lowest, highest = min(lowest, key), max(highest, key)
    return lowest, highest
