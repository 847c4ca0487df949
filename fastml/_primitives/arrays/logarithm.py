"""A logarithm for the inner loops of kernels."""

import numpy as np

from fastml._runtime.jit import kernel

_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))


@kernel(inline=True, fastmath={"contract"})
def vector_log(value: float) -> float:
    """The logarithm of a positive, normal number, to about an ulp. Unlike the C library's, it vectorises."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    square = ratio * ratio
    fourth = square * square  # the series of 2 atanh(ratio), as two short chains that run side by side
    even = 2 + fourth * (2 / 5 + fourth * (2 / 9 + fourth * (2 / 13 + fourth * (2 / 17))))
    odd = 2 / 3 + fourth * (2 / 7 + fourth * (2 / 11 + fourth * (2 / 15 + fourth * (2 / 19))))
    return np.int32(exponent) * 0.6931471805599453 + ratio * (even + odd * square)
