"""Weight, mean, squared deviations and extremes, in one read of the data.

A state is a float64 vector of `N_FIELDS`, and all zeros is the empty one. The mean is kept as two
floats, so that the difference between two means is accurate at any offset. States merge by the
formula of Chan, Golub and LeVeque.
"""

from typing import NamedTuple

import numpy as np

from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

WEIGHT, MISSING, MEAN, MEAN_LOW, M2, MIN, MAX = range(7)
N_FIELDS = 7

# Values are summed in lanes, each of which sees one column. LLVM vectorises across lanes, whereas
# it vectorises a plain minimum only if told that there is no NaN.
_LANES = 256
_PITCH = _LANES + 8  # keeps the rows of the scratch off each other's cache sets
_SHIFT, _SUM, _SQUARES, _LOW, _HIGH, _ABSENT, _PRESENT, _WEIGHTS = range(0, 8 * _PITCH, _PITCH)
_DEPTH = 4  # values added to a lane for each load and store of it
_BLOCK = 128 * _DEPTH  # values added to a lane before it is merged into a state
SCRATCH_SIZE = _WEIGHTS + _DEPTH * _PITCH
_TOLERATED_CANCELLATION = 16


class _Block(NamedTuple):
    """Rows `start` to `stop` of `span` columns from `column`, in a matrix of `width` columns."""

    width: int
    start: int
    stop: int
    column: int
    span: int
    abreast: int  # rows in a run of lanes: more than one only if they are whole rows


@kernel
def _absorb(
    state: Array, weight: float, mean: float, mean_low: float, m2: float, lowest: float, highest: float
) -> None:
    if weight == 0:
        return
    if state[WEIGHT] == 0:
        base, step = mean, mean_low
    else:
        total = state[WEIGHT] + weight
        difference = (mean - state[MEAN]) + (mean_low - state[MEAN_LOW])
        # Stepping from the heavier side keeps a lone outlier from swamping the others' digits.
        if weight > state[WEIGHT]:
            base, step = mean, mean_low - difference * (state[WEIGHT] / total)
        else:
            base, step = state[MEAN], state[MEAN_LOW] + difference * (weight / total)
        m2 += state[M2] + difference * difference * (state[WEIGHT] * (weight / total))
        weight, lowest, highest = total, min(lowest, state[MIN]), max(highest, state[MAX])
    rounded = base + step
    taken = rounded - base
    state[MEAN], state[MEAN_LOW] = rounded, (base - (rounded - taken)) + (step - taken)  # Knuth's two-sum
    state[WEIGHT], state[M2], state[MIN], state[MAX] = weight, m2, lowest, highest


@kernel
def add_value(state: Array, value: float, weight: float = 1.0) -> None:
    """Add one value to a state. NaN counts as missing."""
    value = np.float64(value)
    if value != value:
        state[MISSING] += weight
    else:
        _absorb(state, np.float64(weight), value, 0.0, 0.0, value, value)


@kernel
def merge_state(state: Array, other: Array) -> None:
    """Add to a state all that another has seen."""
    state[MISSING] += other[MISSING]
    _absorb(state, other[WEIGHT], other[MEAN], other[MEAN_LOW], other[M2], other[MIN], other[MAX])


@kernel
def merge_states(states: Array, others: Array) -> None:
    """Merge into some states, in order, one or more sets of as many others."""
    for first in range(0, len(others), max(len(states), 1)):
        for i in range(len(states)):
            merge_state(states[i], others[first + i])


@kernel
def add_zeros(states: Array, weights: Array) -> None:
    for i in range(len(states)):
        _absorb(states[i], weights[i], 0.0, 0.0, 0.0, 0.0, 0.0)


@kernel(inline=True)
def _store_extremes(scratch: Array, lane: int, lowest: float, highest: float) -> None:
    # Adding zero stops LLVM from storing only what changed, with masked stores that are slow on AMD.
    scratch[_LOW + lane], scratch[_HIGH + lane] = lowest + 0.0, highest + 0.0


@kernel(inline=True, fastmath={"contract"})
def _sweep(
    values: Array, weights: Array | None, at: int, stride: int, n_lanes: int, depth: int, scratch: Array
) -> None:
    """Add to the lanes `depth` runs of values, `stride` apart. Their weights are in the scratch."""
    for j in range(n_lanes):
        shift, lowest, highest = scratch[_SHIFT + j], scratch[_LOW + j], scratch[_HIGH + j]
        total, squares, absent = scratch[_SUM + j], scratch[_SQUARES + j], scratch[_ABSENT + j]
        present = 0.0
        for k in range(depth):
            value: float = np.float64(values[np.uint64(at + k * stride + j)])
            weight = 1.0 if weights is None else scratch[np.uint64(_WEIGHTS + k * _PITCH + j)]
            if weights is not None:
                value = value if weight > 0 else np.nan
                present += weight if value == value else 0.0
            deviation = value - shift if value == value else 0.0
            absent += 0.0 if value == value else weight
            total += weight * deviation
            squares += weight * deviation * deviation
            lowest = value if value < lowest else lowest
            highest = value if value > highest else highest
        scratch[_SUM + j], scratch[_SQUARES + j], scratch[_ABSENT + j] = total, squares, absent
        _store_extremes(scratch, j, lowest, highest)
        if weights is not None:
            scratch[_PRESENT + j] += present


@kernel(inline=True)
def _spread(weights: Array, row: int, n_rows: int, span: int, run: int, scratch: Array) -> None:
    """Give each lane of one run the weight of its row."""
    to = _WEIGHTS + run * _PITCH
    if span == 1:
        for i in range(n_rows):
            scratch[np.uint64(to + i)] = weights[np.uint64(row + i)]
    else:
        for i in range(n_rows):
            weight = weights[row + i]
            for j in range(span):
                scratch[np.uint64(to + i * span + j)] = weight


@kernel
def _sum_block(
    values: Array,
    weights: Array | None,
    block: _Block,
    scratch: Array,
) -> None:
    """Sum a block's columns about the shifts in the first lanes, and leave the sums there."""
    width, row, stop, column, span, abreast = block
    n_lanes = abreast * span
    for j in range(span, n_lanes):
        scratch[np.uint64(_SHIFT + j)] = scratch[np.uint64(_SHIFT + j - span)]
    for j in range(n_lanes):
        scratch[_SUM + j] = scratch[_SQUARES + j] = scratch[_ABSENT + j] = scratch[_PRESENT + j] = 0.0
        scratch[_LOW + j], scratch[_HIGH + j] = np.inf, -np.inf
    while row + _DEPTH * abreast <= stop:
        for run in range(_DEPTH, 2 * _DEPTH):  # the CPU doesn't foresee runs that are read side by side
            for lane in range(0, n_lanes, 64 // values.itemsize):
                prefetch(values, (row + run * abreast) * width + column + lane)
        if weights is not None:
            for run in range(_DEPTH):
                _spread(weights, row + run * abreast, abreast, span, run, scratch)
        _sweep(values, weights, row * width + column, abreast * width, n_lanes, _DEPTH, scratch)
        row += _DEPTH * abreast
    while row < stop:
        n_rows = min(abreast, stop - row)
        if weights is not None:
            _spread(weights, row, n_rows, span, 0, scratch)
        _sweep(values, weights, row * width + column, 0, n_rows * span, 1, scratch)
        row += n_rows
    while n_lanes > span:
        n_lanes //= 2
        upper = scratch[n_lanes:]
        for j in range(n_lanes):
            for field in (_SUM, _SQUARES, _ABSENT, _PRESENT):
                scratch[np.uint64(field + j)] += upper[np.uint64(field + j)]
            lowest = min(scratch[_LOW + j], upper[_LOW + j])
            _store_extremes(scratch, j, lowest, max(scratch[_HIGH + j], upper[_HIGH + j]))
    if weights is None:
        for j in range(span):
            scratch[_PRESENT + j] = (stop - block.start) - scratch[_ABSENT + j]


@kernel(inline=True)
def _typical(first: float, second: float, third: float) -> float:
    """The median of three values, or else one that is not NaN, or else zero."""
    if first == first and second == second and third == third:
        return max(min(first, second), min(max(first, second), third))
    return second if second == second else first if first == first else third if third == third else 0.0


@kernel
def _recentre(span: int, scratch: Array) -> bool:
    """Move each shift that cost its variance too many digits to its mean. Returns whether any moved."""
    moved = False
    for j in range(span):
        step, squares = scratch[_SUM + j] / scratch[_PRESENT + j], scratch[_SQUARES + j]
        m2 = squares - step * scratch[_SUM + j]
        if scratch[_PRESENT + j] > 0 and not squares <= _TOLERATED_CANCELLATION * m2:
            scratch[_SHIFT + j] = min(max(scratch[_SHIFT + j] + step, scratch[_LOW + j]), scratch[_HIGH + j])
            moved = True
    return moved


@kernel
def segment_moments(
    values: Array, weights: Array | None, width: int, bounds: Array, scratch: Array, states: Array
) -> None:
    """Write the states of the `width` columns of each segment of a flattened row-major matrix.

    Segment i is rows `bounds[i]` to `bounds[i + 1]`, and its states start at `i * width`. A block
    is summed about a typical value of each column, and again, from cache, if that was a bad guess.
    """
    for i in range(len(states)):
        for field in range(N_FIELDS):
            states[i, field] = 0.0
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        abreast = 1
        while 2 * abreast * width <= _LANES and 8 * _DEPTH * abreast <= stop - start:
            abreast *= 2
        for row in range(start, stop, _BLOCK * abreast):
            end = min(row + _BLOCK * abreast, stop)
            first, middle, last = row * width, (row + end) // 2 * width, (end - 1) * width
            for column in range(0, width, _LANES):
                span = min(_LANES, width - column)
                for j in range(column, column + span):
                    guess = _typical(values[first + j], values[middle + j], values[last + j])
                    scratch[_SHIFT + j - column] = guess
                for retries_left in range(2, -1, -1):
                    _sum_block(values, weights, _Block(width, row, end, column, span, abreast), scratch)
                    if not (retries_left and _recentre(span, scratch)):
                        break
                for j in range(span):
                    state, weight = states[segment * width + column + j], scratch[_PRESENT + j]
                    step = scratch[_SUM + j] / weight
                    m2 = max(scratch[_SQUARES + j] - step * scratch[_SUM + j], 0.0)
                    state[MISSING] += scratch[_ABSENT + j]
                    _absorb(
                        state, weight, scratch[_SHIFT + j], step, m2, scratch[_LOW + j], scratch[_HIGH + j]
                    )


@kernel
def scatter_moments(values: Array, weights: Array | None, targets: Array, states: Array) -> None:
    """Fill empty states from values that each name their state, by the corrected two-pass method."""
    last = np.uint64(len(states) - 1)  # the indices may be a user's, and have changed since they were checked
    for s in range(len(states)):
        states[s, MIN], states[s, MAX] = np.inf, -np.inf
    for i in range(len(values)):
        at, value = min(np.uint64(targets[i]), last), values[i]
        weight = 1.0 if weights is None else weights[i]
        if value != value:
            states[at, MISSING] += weight
        elif weight > 0:
            states[at, WEIGHT] += weight
            states[at, MEAN] += weight * value
            states[at, MIN], states[at, MAX] = min(states[at, MIN], value), max(states[at, MAX], value)
    for s in range(len(states)):
        mean = states[s, MEAN] / states[s, WEIGHT]
        states[s, MEAN] = min(max(mean, states[s, MIN]), states[s, MAX])
    for i in range(len(values)):
        at, value = min(np.uint64(targets[i]), last), values[i]
        weight = 1.0 if weights is None else weights[i]
        if value == value and weight > 0:
            deviation = value - states[at, MEAN]
            states[at, MEAN_LOW] += weight * deviation
            states[at, M2] += weight * deviation * deviation
    for s in range(len(states)):
        step = states[s, MEAN_LOW] / states[s, WEIGHT]
        states[s, M2] = max(states[s, M2] - step * states[s, MEAN_LOW], 0.0)
        states[s, MEAN_LOW] = step


@kernel
def scatter_rows(rows: Array, slots: Array, cursors: Array, out: Array) -> None:
    """Copy each row, of any strides, to its slot's cursor, and advance that."""
    for i in range(len(rows)):
        place = np.uint64(cursors[slots[i]])
        cursors[slots[i]] += 1
        for j in range(rows.shape[1]):
            out[place, j] = rows[i, j]
