"""Numbers as integer keys with the same order."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import LARGEST_KEY, Bits
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array

_NO_NARROW, _NO_WIDE = frozen(np.empty(0, np.int32)), frozen(np.empty(0, np.int64))


def has_big_integers(values: Array) -> bool:
    """Whether an array of any dtype and shape holds an integer that float64 might round."""
    if values.dtype.kind not in "iu" or values.itemsize < 8 or not values.size:
        return False
    chunks = row_chunks(len(values), values.size // len(values))
    return any(run(lambda rows: max(-int(values[rows].min()), values[rows].max()) > EXACT_IN_FLOAT64, chunks))


def clip_to_int64(key: int) -> int:
    """The nearest key that a kernel can take."""
    return min(max(key, ~LARGEST_KEY), LARGEST_KEY)


class Keying:
    """How numbers of one dtype map to keys. Get one from `keying`."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.source = dtype.newbyteorder("=")
        self.is_float = dtype.kind == "f"
        width = min(dtype.itemsize, 8) if self.is_float else 4 if np.can_cast(dtype, "i4") else 8
        self.bits_dtype = np.dtype(f"i{width}")
        self.dtype = np.dtype(f"f{width}") if self.is_float else self.bits_dtype
        self.sign_bit = -(1 << (8 * width - 1))
        self.sign_mask = self.sign_bit if self.is_float else 0
        self._offset = self.sign_bit if self.source == np.uint64 else 0
        # The magnitude of any finite number's key is below this.
        self.infinity = int(np.array(np.inf, self.dtype).view(self.bits_dtype)) if self.is_float else 1 << 64
        self.zero, self.one = self.ceiling(0), self.ceiling(1)

    def bits(self, values: Array) -> Array:
        """The values as the integers that `order_key(bits, self.sign_mask)` takes; a view if possible."""
        bits = frozen(values, self.dtype).view(self.bits_dtype)
        return frozen(bits ^ self._offset) if self._offset else bits

    def keys(self, values: Array) -> Array:
        """The int64 keys of some values."""
        bits = self.bits(values).astype(np.int64)
        return np.where(bits < 0, self.sign_mask - bits, bits) if self.is_float else bits

    def values(self, keys: Array) -> Array:
        """The values that have these keys."""
        if self.is_float:
            keys = np.where(keys < 0, self.sign_mask - keys, keys) if keys.min(initial=0) < 0 else keys
            return keys.astype(self.bits_dtype, copy=False).view(self.dtype).astype(self.source, copy=False)
        return (keys ^ self._offset).astype(self.source)

    def ceiling(self, threshold: Any) -> int:
        """The least key of a value that is `>= threshold`. For integers it may lie beyond int64."""
        threshold = threshold.item() if isinstance(threshold, np.generic) else threshold
        if not self.is_float:
            return int(math.ceil(min(max(threshold, -(1 << 65)), 1 << 65)) + self._offset)
        with np.errstate(over="ignore"):
            nearest = np.array([threshold]).astype(self.dtype)
        return int(self.keys(nearest)[0]) + bool(nearest.item() < threshold)  # Python compares exactly

    def reaching(self, values: Array, threshold: Any) -> Array:
        """`values >= threshold`, with neither side rounded."""
        if self.is_float:  # the least such value of the dtype compares without a conversion
            return values >= _least_reaching(self, threshold)
        return self.keys(values) >= self.ceiling(threshold)

    def ceilings(self, thresholds: Array) -> tuple[Array, Array]:
        """`ceiling` of each threshold, clipped to int64, and which of them no value can reach."""
        if thresholds.dtype.kind != "f" and not has_big_integers(thresholds):
            thresholds = thresholds.astype(np.float64)
        if self.is_float and thresholds.dtype.kind == "f":
            with np.errstate(over="ignore"):
                nearest = thresholds.astype(self.dtype)
            return self.keys(nearest) + (nearest < thresholds), np.zeros(len(thresholds), bool)
        if thresholds.dtype.kind == "f" and not self._offset and (abs(thresholds) < np.float64(2**63)).all():
            return np.ceil(thresholds).astype(np.int64), np.zeros(len(thresholds), bool)
        exact = np.array([self.ceiling(threshold) for threshold in thresholds.tolist()], object)
        return exact.clip(~LARGEST_KEY, LARGEST_KEY).astype(np.int64), exact > LARGEST_KEY


keying = cache(Keying)


@lru_cache(64, typed=True)
def _least_reaching(keys: Keying, threshold: Any) -> Any:
    return keys.values(np.array([keys.ceiling(threshold)]))[0]


def as_bits(bits: Array, sign_mask: int) -> Bits:
    """What `Keying.bits` gave, in the one form that the large kernels take."""
    if bits.itemsize == 8:
        return Bits(_NO_NARROW, bits, sign_mask)
    return Bits(bits if bits.itemsize == 4 else frozen(bits, np.int32), _NO_WIDE, sign_mask)
