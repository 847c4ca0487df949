"""Decimal columns, read through the integers that Arrow and Polars store."""

from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array

_MAX_SCALE = 22  # of the last power of ten that float64 holds
_FAITHFUL = 1e15  # float64 tells apart all decimals of 15 digits
_TWO_FLOATS = 2.0**105  # smaller integers are exactly a sum of two floats


class Decimals(NamedTuple):
    """Row i is the 128-bit integer with the signed halves `high[i]` and `low[i]`, over `10 ** scale`."""

    high: Array
    low: Array
    scale: int

    @classmethod
    def of_arrow(cls, array: Any) -> "Decimals":
        """The rows of an array of 128-bit decimals without nulls, uncopied."""
        words = np.frombuffer(array.buffers()[1], np.int64, 2 * len(array), 16 * array.offset)
        return cls(words[1::2], words[::2], array.type.scale)

    @classmethod
    def of_polars(cls, series: Any) -> "Decimals":
        """The rows of a series of decimals, with zero for null."""
        import polars as pl

        integers = series.to_physical().fill_null(0)
        narrow = integers.cast(pl.Int64, strict=False)
        if not narrow.has_nulls():
            return cls(narrow.to_numpy() >> 63, narrow.to_numpy(), series.dtype.scale)
        high, low = (
            half.cast(pl.Int64, wrap_numerical=True) for half in (integers // 2**32 // 2**32, integers)
        )
        return cls(high.to_numpy(), low.to_numpy(), series.dtype.scale)

    def floats(self) -> tuple[Array | None, bool]:
        """The nearest floats, and whether other decimals may have the same ones.

        There are none if that would merge two rows, or round a whole number.
        """
        if not 0 <= self.scale <= _MAX_SCALE:
            return None, True
        values, largest = self._nearest()
        if largest < _FAITHFUL:
            return values, False
        if largest >= min(_TWO_FLOATS, EXACT_IN_FLOAT64 * 10.0**self.scale) or self._merges(values):
            return None, True
        return values, True

    def _nearest(self) -> tuple[Array, float]:
        values, divisor = np.empty(len(self.low)), float(10**self.scale)

        def divide(rows: slice) -> float:
            return _divide(frozen(self.high[rows]), frozen(self.low[rows]), divisor, values[rows])

        return values, max(run(divide, row_chunks(len(values), values=1 << 16)), default=0)

    def _merges(self, values: Array) -> bool:
        if np.array_equal(self.high, self.low >> 63):  # a sort takes a fraction of the time of an argsort
            low = np.sort(self.low)
            values, _ = Decimals(low >> 63, low, self.scale)._nearest()
        else:
            order = values.argsort()
            low, values = self.low[order], values[order]
        return bool(((values[1:] == values[:-1]) & (low[1:] != low[:-1])).any())


@kernel(inline=True)
def _split(value: float) -> tuple[float, float]:
    """Two halves whose products are exact (Dekker, 1971)."""
    scaled = value * (2.0**27 + 1)
    upper = scaled - (scaled - value)
    return upper, value - upper


@kernel
def _divide(high: Array, low: Array, divisor: float, out: Array) -> float:
    """Write the float nearest to each integer over `divisor`, and return the largest integer's size."""
    largest, (d1, d2) = 0.0, _split(divisor)
    for i in range(len(out)):
        # The integer is `head + tail`. A negative low half has borrowed one from the high half.
        upper = (float(high[i]) + (low[i] < 0)) * 2.0**64 + float(low[i] >> 52) * 2.0**52
        lower = float(low[i] & (2**52 - 1))
        head = upper + lower
        tail = lower - (head - upper)
        quotient = head / divisor
        product, (q1, q2) = quotient * divisor, _split(quotient)
        rounding = ((q1 * d1 - product) + q1 * d2 + q2 * d1) + q2 * d2
        out[i] = quotient + (((head - product) - rounding) + tail) / divisor
        largest = max(largest, abs(head))
    return largest
