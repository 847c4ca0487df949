"""Lloyd's k-means on sorted columns, where a cluster is a slice and its mean two range sums."""

import math

import numpy as np

from fastml._primitives.selection.order_statistics_kernels import count_up_to
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# scikit-learn's stopping rule: the centres' squared moves, as a share of the variance.
_TOLERANCE = 1e-4
_MAX_ROUNDS = 300
LEAF = 128


@kernel(fastmath={"reassoc"})
def _sums(values: Array, weights: Array, start: int, stop: int) -> tuple[float, float, float]:
    """The sums of w, w x and w x^2 over a slice. No weights means ones."""
    part, part_weights = values[start:stop], weights[start:stop]
    mass = moment = square = 0.0
    for i in range(len(part)):
        weight = part_weights[i] if len(weights) else 1.0
        mass += weight
        moment += weight * part[i]
        square += weight * part[i] * part[i]
    return mass, moment, square


@kernel
def _fill_tree(values: Array, weights: Array, tree: Array) -> float:
    """Pairwise sums, which unlike prefix sums lose nothing to an outlier. Returns the variance."""
    n_leaves = len(tree) // 2
    squares = 0.0
    for leaf in range(n_leaves):
        mass, moment, square = _sums(values, weights, leaf * LEAF, (leaf + 1) * LEAF)
        tree[n_leaves + leaf, 0], tree[n_leaves + leaf, 1] = mass, moment
        squares += square
    for node in range(n_leaves - 1, 0, -1):
        tree[node, 0] = tree[2 * node, 0] + tree[2 * node + 1, 0]
        tree[node, 1] = tree[2 * node, 1] + tree[2 * node + 1, 1]
    return float(squares / tree[1, 0] - (tree[1, 1] / tree[1, 0]) ** 2)


@kernel
def _mean(values: Array, weights: Array, tree: Array, start: int, stop: int) -> float:
    low, high = -(-start // LEAF), stop // LEAF
    mass, moment, _ = _sums(values, weights, start, min(low * LEAF, stop))
    tail_mass, tail_moment, _ = _sums(values, weights, max(low, high) * LEAF, stop)
    mass, moment = mass + tail_mass, moment + tail_moment
    low, high = low + len(tree) // 2, high + len(tree) // 2
    while low < high:
        if low & 1:
            mass, moment = mass + tree[low, 0], moment + tree[low, 1]
        if high & 1:
            mass, moment = mass + tree[high - 1, 0], moment + tree[high - 1, 1]
        low, high = (low + 1) >> 1, high >> 1
    return float(min(max(moment / mass, values[start]), values[stop - 1]))


@kernel
def _reseed(values: Array, centres: Array, slices: Array) -> bool:
    """Give the first empty cluster the value that is farthest from its centre. False if none is off it."""
    farthest, empty, donor, from_top = 0.0, -1, -1, False
    for cluster in range(len(centres)):
        start, stop = slices[cluster, 0], slices[cluster, 1]
        if start == stop:
            empty = cluster if empty < 0 else empty
            continue
        below, above = centres[cluster] - values[start], values[stop - 1] - centres[cluster]
        if max(below, above) >= farthest:
            farthest, donor, from_top = max(below, above), cluster, above >= below
    if not farthest:
        return False
    start, stop = slices[donor, 0], slices[donor, 1]
    if from_top:
        split = count_up_to(values, 0, len(values), np.nextafter(values[stop - 1], -np.inf))
        slices[empty, 0], slices[empty, 1], slices[donor, 1] = split, stop, split
    else:
        split = count_up_to(values, 0, len(values), values[start])
        slices[empty, 0], slices[empty, 1], slices[donor, 0] = start, split, split
    centres[empty] = values[slices[empty, 0]]
    return True


@kernel
def _lloyd(values: Array, weights: Array, tree: Array, slices: Array, centres: Array) -> None:
    """Move sorted centres until they rest. Those that have no values wait at infinity."""
    tolerance = _TOLERANCE * _fill_tree(values, weights, tree)
    for _ in range(_MAX_ROUNDS):
        stop = n_empty = 0
        for cluster in range(len(centres)):
            bound = (centres[cluster] + centres[cluster + 1]) / 2 if cluster + 1 < len(centres) else np.inf
            slices[cluster, 0] = stop
            stop = slices[cluster, 1] = count_up_to(values, 0, len(values), bound)
            n_empty += slices[cluster, 0] == stop
        kept, moved = 0, 0.0
        while n_empty and _reseed(values, centres, slices):
            n_empty, moved = n_empty - 1, np.inf
        for cluster in range(len(centres)):
            if slices[cluster, 0] < slices[cluster, 1]:
                centre = _mean(values, weights, tree, slices[cluster, 0], slices[cluster, 1])
                moved += (centre - centres[cluster]) ** 2
                place = kept
                while place and centres[place - 1] > centre:  # only after reseeding
                    centres[place] = centres[place - 1]
                    place -= 1
                centres[place] = centre
                kept += 1
        for cluster in range(kept, len(centres)):
            centres[cluster] = np.inf
        if moved <= tolerance:
            break


@kernel
def cluster_columns(
    columns: Array, weights: Array, counts: Array, n_bins: Array, tree: Array, slices: Array, edges: Array
) -> None:
    """Write the edges between each sorted column's clusters, from `edges[:, 1]` on. Overwrites `columns`.

    The centres start evenly spaced. `tree` and `slices` are scratch.
    """
    for column in range(len(columns)):
        values = columns[column, : counts[column]]
        if not len(values) or values[0] == values[-1]:
            continue
        # Around the median and in a power-of-two unit, no offset costs digits and no square overflows.
        scale = math.ldexp(1.0, -max(math.frexp(max(-values[0], values[-1]))[1], -1000))
        median = values[len(values) // 2] * scale
        for i in range(len(values)):
            values[i] = values[i] * scale - median
        centres = edges[column, 1 : n_bins[column] + 1]
        for cluster in range(len(centres)):
            centres[cluster] = values[0] + (values[-1] - values[0]) / len(centres) * (cluster + 0.5)
        _lloyd(values, weights[column, : len(values)], tree, slices, centres)
        for cluster in range(len(centres)):
            following = centres[cluster + 1] if cluster + 1 < len(centres) else np.inf
            between = (centres[cluster] + following) / 2 if following < np.inf else np.nan
            centres[cluster] = (between + median) / scale
