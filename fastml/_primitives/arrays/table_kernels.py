"""Finding values that are not finite."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def has_nonfinite(values: Array, nan_ok: bool) -> bool:
    """Whether a vector holds an infinity or, unless `nan_ok`, a NaN."""
    infinite = missing = False
    for i in range(len(values)):
        infinite |= abs(values[i]) == np.inf
        missing |= values[i] != values[i]
    return infinite or (missing and not nan_ok)
