"""Score-type confidence limits."""

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_HALVINGS = 48


@kernel
def score_limits(estimates: Array, flat: Array, curved: Array, end: float, limits: Array) -> None:
    """From each estimate towards `end`, the t where `(t - estimate)^2 = t (1 - t) g(t)`, by bisection.

    `g(t) = flat + curved ((1 - t) / (2 - t) + t / (1 + t))`, as in Hanley and McNeil's variance of an AUC.
    """
    for i in range(len(limits)):
        limits[i] = estimates[i]
    share = 1.0
    for _ in range(_HALVINGS):
        share /= 2
        for i in range(len(limits)):
            t = limits[i] + (end - estimates[i]) * share
            common = (2 - t) * (1 + t)  # multiplied out, to spare the divisions
            g = flat[i] * common + curved[i] * (1 + 2 * t * (1 - t))
            limits[i] = t if (t - estimates[i]) ** 2 * common <= t * (1 - t) * g else limits[i]
