"""Sampling weights and counts of identical rows, as the two sums that estimates and variances need."""

from typing import NamedTuple

import numpy as np

from fastml._inputs.binary import in_safe_range
from fastml._inputs.labels import is_whole
from fastml._inputs.vectors import read_numbers, read_weights, shown
from fastml._runtime.types import Array, Data

_MAX_ROWS = 2**53


class Weighting(NamedTuple):
    """For each entry, the sum of its rows' weights and of their squares, and how many they are."""

    weights: Array | None
    squares: Array | None = None
    counts: Array | None = None


def read_weighting(sample_weight: Data, counts: Data, n_rows: int, *, rescale: bool = False) -> Weighting:
    """Weights are checked against the upper limit alone, unless they are to be rescaled."""
    weights = read_weights(sample_weight, n_rows)
    if weights is not None and (rescale or weights.max(initial=0) > 1):
        weights = in_safe_range(weights, rescale=rescale)
    if counts is None:
        return Weighting(weights)
    repeats = read_numbers(counts, "counts").astype(np.float64)
    if len(repeats) != n_rows:
        raise ValueError(f"counts has {len(repeats)} rows, but the data has {n_rows}.")
    if not (valid := is_whole(repeats) & (repeats >= 0)).all():
        raise ValueError(
            f"counts must be whole numbers of at least 0, but row {valid.argmin()} is "
            f"{shown(repeats[valid.argmin()])}. For sampling weights, use sample_weight."
        )
    if repeats.sum() >= _MAX_ROWS:
        raise ValueError(f"counts add up to {repeats.sum():g}, over the limit of 2**53.")
    if weights is None:
        return Weighting(repeats, repeats, repeats)
    return Weighting(repeats * weights, repeats * weights**2, repeats)
