"""Quantiles: which order statistics each of NumPy's methods needs, and how it mixes them."""

import numpy as np
from numpy.typing import ArrayLike

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.selection.order_statistics import order_statistics
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array

# Hyndman and Fan's plotting positions (1996), as alpha and beta.
_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
WEIGHTED_METHODS = ("inverted_cdf", "averaged_inverted_cdf")
HYNDMAN_FAN_METHODS = (*WEIGHTED_METHODS, "closest_observation", "linear", *_POSITIONS)
METHODS = (*HYNDMAN_FAN_METHODS, *_ROUNDINGS, "midpoint")
UNMIXED_METHODS = ("inverted_cdf", "closest_observation", *_ROUNDINGS)

# Sums of fractional weights are rounded, so one this close to a wanted rank, in proportion, meets it.
_WEIGHT_SLACK = 2.0**-40
_BYTES_PER_QUANTILE = 64  # with what it takes to find and use it


def check_room(count: int, n_columns: int) -> None:
    """Raise unless there is memory for `count` quantiles of each column."""
    refuse_oversize(count * n_columns * _BYTES_PER_QUANTILE, f"{count:,} quantiles of {n_columns:,} columns")


def check_weighted(method: str) -> None:
    """Raise unless the method takes weights."""
    if method not in WEIGHTED_METHODS:
        raise ValueError(
            f"With sample_weight, the quantile method must be one of {WEIGHTED_METHODS}, got {method!r}."
        )


def weight_slack(weights: Array | None) -> float:
    """The `slack` for `quantile_ranks`, which is zero if all sums of the weights are exact."""
    exact = weights is None or (weights.sum() < 2**53 and (np.trunc(weights) == weights).all())
    return 0 if exact else _WEIGHT_SLACK


def quantile_ranks(
    counts: Array, q: ArrayLike, method: str, parts: Array | int = 1, slack: float = 0
) -> tuple[Array, Array]:
    """The (columns, 2 m) ranks that m quantiles need, and the (columns, m) fractions for `interpolate`.

    The quantiles are at `q / parts`. Whole numbers there make a third of 90 rows exactly 30.
    `parts` may be a (columns, 1) array. With weights, `counts` are their totals.
    """
    n, q = np.asarray(counts, np.float64)[:, None], np.minimum(q, parts)
    if method in WEIGHTED_METHODS:
        mass = np.where(q < parts, n * q / parts, np.inf)
        lower = np.nextafter(mass * (1 - slack), 0)
        upper = mass * (1 + slack) if method == "averaged_inverted_cdf" else lower
        return np.hstack([lower, upper]), np.full(lower.shape, 0.5)
    if method == "closest_observation":
        index = np.rint(n * q / parts) - 1
    elif method in _POSITIONS:
        alpha, beta = _POSITIONS[method]
        index = n * q / parts + (alpha + q / parts * (1 - alpha - beta)) - 1
    else:
        index = (n - 1) * q / parts
    index = np.maximum(_ROUNDINGS[method](index) if method in _ROUNDINGS else index, 0)
    lower = np.floor(index)
    fractions = np.full(index.shape, 0.5) if method == "midpoint" else index - lower
    return np.hstack([lower, np.ceil(index)]), fractions


def interpolate(statistics: Array, fractions: Array) -> Array:
    """The (columns, m) quantiles, from the values at the ranks of `quantile_ranks`."""
    lower, upper = statistics[:, : fractions.shape[1]], statistics[:, fractions.shape[1] :]
    nearer = np.where(fractions < 0.5, lower, upper)
    share = np.where(fractions < 0.5, fractions, fractions - 1)
    with np.errstate(over="ignore"):
        difference = upper - lower
    overflows = np.isinf(difference)
    if overflows.any():
        difference, share = np.where(overflows, upper / 2 - lower / 2, difference), share * (1 + overflows)
    return nearer + difference * share


def column_quantiles(
    table: Table | SparseTable,
    q: ArrayLike,
    method: str = "linear",
    weights: Array | None = None,
    parts: Array | None = None,
) -> Array:
    """The float64 quantiles at `q`, as (len(q), columns); NaN for a column without values.

    `parts`, one a column, divides `q`. `weights` need a dense table.
    """
    if weights is not None:
        check_weighted(method)
    q = np.asarray(q, np.float64)
    fractions = np.empty((table.shape[1], len(q)))
    slack = weight_slack(weights)

    def ranks_of(counts: Array, columns: slice) -> Array:
        divisors = 1 if parts is None else parts[columns, None]
        ranks, fractions[columns] = quantile_ranks(counts, q, method, divisors, slack)
        return ranks

    return interpolate(order_statistics(table, ranks_of, weights), fractions).T
