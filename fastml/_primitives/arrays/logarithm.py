"""A logarithm for the inner loops of kernels."""

import numpy as np

from fastml._runtime.jit import kernel

_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))


@kernel(inline=True, fastmath={"contract"})
def vector_log(value: float) -> float:
    """The logarithm of a positive, normal number, to about an ulp. Unlike the C library's, it vectorises."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio, even, odd = (near_one - 1) / (near_one + 1), 0.0, 0.0
    square = ratio * ratio
    for k in range(0, len(_ATANH_SERIES), 2):  # two short chains, which run side by side
        even = even * (square * square) + _ATANH_SERIES[k + 1] if k else _ATANH_SERIES[1]
        odd = odd * (square * square) + _ATANH_SERIES[k] if k else _ATANH_SERIES[0]
    return np.int32(exponent) * 0.6931471805599453 + ratio * (even + odd * square)
