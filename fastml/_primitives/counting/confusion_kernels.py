"""Counts of true against predicted labels.

`cells` has a row for each class, set against the rest, with the columns below: twice the truth plus
the prediction.
"""

from typing import Any

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

TN, FP, FN, TP = range(4)

_BLOCK = 1024


@kernel(fastmath={"reassoc"})
def count_two_classes(truth: Array, guess: Array, weights: Array | None, labels: Array, table: Array) -> int:
    """Fill in two labels and their table. Returns how many classes there are, or 0 on meeting a third."""
    first = other = truth[0]
    for i in range(len(truth)):
        other = truth[i] if truth[i] != first else guess[i]
        if other != first:
            break
    low, high = (first, other) if first < other else (other, first)
    tn = fp = fn = tp = 0
    for start in range(0, len(truth), _BLOCK):
        truths, guesses = truth[start : start + _BLOCK], guess[start : start + _BLOCK]
        n_known = 0
        for i in range(len(truths)):
            is_true, is_guessed = truths[i] != low, guesses[i] != low
            n_known += (is_true == (truths[i] == high)) & (is_guessed == (guesses[i] == high))
            if weights is None:  # the sums of the two sides, from which the other cells follow
                fn += is_true
                fp += is_guessed
                tp += is_true & is_guessed
            else:  # each cell by itself, so that a light one is never the difference of heavy ones
                weight = weights[np.uint64(start + i)]
                tn += weight * (not (is_true | is_guessed))
                fp += weight * (is_true < is_guessed)
                fn += weight * (is_true > is_guessed)
                tp += weight * (is_true & is_guessed)
        if n_known < len(truths) and low != high:
            return 0
    if weights is None:
        tn, fp, fn = len(truth) - fn - fp + tp, fp - tp, fn - tp
    labels[0], labels[1] = low, high
    table[0, 0], table[0, 1], table[1, 0], table[1, 1] = tn, fp, fn, tp
    return 1 if low == high else 2


@kernel
def joint_range(truth: Array, guess: Array) -> tuple[Any, Any]:
    lowest = highest = truth[0]
    for i in range(len(truth)):
        lowest = min(lowest, min(truth[i], guess[i]))
        highest = max(highest, max(truth[i], guess[i]))
    return lowest, highest


@kernel(inline=True)
def _position(label: Any, lowest: np.uint64, seen: Array) -> np.uint64:
    """Held in range, since another thread may have refilled the labels after their range was found."""
    return min(np.uint64(label) - lowest, np.uint64(len(seen) - 1))


@kernel
def tally_table(
    truth: Array, guess: Array, lowest: np.uint64, weights: Array | None, seen: Array, table: Array
) -> None:
    """Add each row to its cell. `seen` tells a class without weight from one without rows."""
    flat, places = table.reshape(-1), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(truth), _BLOCK):
        truths, guesses = truth[start : start + _BLOCK], guess[start : start + _BLOCK]
        for i in range(len(truths)):
            row, column = _position(truths[i], lowest, seen), _position(guesses[i], lowest, seen)
            places[i] = np.uint32(row) * np.uint32(len(seen)) + np.uint32(column)
        for i in range(len(truths)):
            flat[places[i]] += 1 if weights is None else weights[np.uint64(start + i)]
        for i in range(len(truths) if weights is not None else 0):
            seen[_position(truths[i], lowest, seen)] = seen[_position(guesses[i], lowest, seen)] = True
    for i in range(len(seen) if weights is None else 0):
        if table[i, i]:  # as for nearly every class, which spares reading its row and column
            seen[i] = True
        for j in range(0 if seen[i] else len(seen)):
            seen[i] |= (table[i, j] != 0) | (table[j, i] != 0)


@kernel
def tally_cells(
    truth: Array, guess: Array, lowest: np.uint64, weights: Array | None, seen: Array, cells: Array
) -> None:
    """Add each row to its two classes. To save a branch, hits also land in the `TN` column."""
    for i in range(len(truth)):
        actual, guessed = _position(truth[i], lowest, seen), _position(guess[i], lowest, seen)
        seen[actual] = seen[guessed] = True
        weight = 1 if weights is None else weights[i]
        cells[actual, np.uint64(FN + (actual == guessed))] += weight
        cells[guessed, np.uint64(FP - (actual == guessed))] += weight


@kernel
def fill_true_negatives(cells: Array) -> None:
    """Take each class's false positives from the rows of the others.

    Those are summed from both ends: a heavy class taken from the total would leave only rounding.
    """
    before = after = 0
    for i in range(len(cells)):
        cells[i, TN] = before
        before += cells[i, TP] + cells[i, FN]
    for i in range(len(cells) - 1, -1, -1):
        negatives = cells[i, TN] + after
        after += cells[i, TP] + cells[i, FN]
        left = negatives - cells[i, FP]
        cells[i, TN] = 0 if -1e-9 * negatives < left < 0 else left
    if len(cells) == 2:
        cells[0, TN], cells[1, TN] = cells[1, TP], cells[0, TP]


@kernel
def split_table(table: Array, cells: Array) -> None:
    """Fill zeroed cells from a confusion matrix."""
    for row in range(len(table)):
        for column in range(len(table)):
            if row == column:
                cells[row, TP] = table[row, column]
            else:
                cells[row, FN] += table[row, column]
                cells[column, FP] += table[row, column]
    fill_true_negatives(cells)


@kernel
def tally_indicator_columns(truth: Array, guess: Array, weights: Array | None, cells: Array) -> None:
    for i in range(truth.shape[0]):
        weight = 1 if weights is None else weights[i]
        for j in range(truth.shape[1]):
            cells[j, np.uint64(2 * truth[i, j] + guess[i, j])] += weight


@kernel
def tally_indicator_rows(truth: Array, guess: Array, cells: Array) -> None:
    for i in range(truth.shape[0]):
        n_true = n_guessed = n_both = 0
        for j in range(truth.shape[1]):
            n_true += truth[i, j]
            n_guessed += guess[i, j]
            n_both += truth[i, j] & guess[i, j]
        cells[i, TN], cells[i, FP] = truth.shape[1] - n_true - n_guessed + n_both, n_guessed - n_both
        cells[i, FN], cells[i, TP] = n_true - n_both, n_both


@kernel
def tally_sparse_indicators(
    true_starts: Array,
    true_columns: Array,
    guess_starts: Array,
    guess_columns: Array,
    weights: Array | None,
    by_row: bool,
    cells: Array,
) -> None:
    """Merge the sorted columns of two CSR patterns, row by row. The `TN` column is left alone."""
    last, past = np.uint64(len(cells) - 1), np.uint64(1 << 62)
    for i in range(len(true_starts) - 1):
        weight = 1 if weights is None else weights[i]
        a, a_stop = _row_bounds(true_starts, i, true_columns)
        b, b_stop = _row_bounds(guess_starts, i, guess_columns)
        while (a < a_stop) | (b < b_stop):
            actual = np.uint64(true_columns[a]) % past if a < a_stop else past
            guessed = np.uint64(guess_columns[b]) % past if b < b_stop else past
            is_true, is_guessed = actual <= guessed, guessed <= actual
            cells[np.uint64(i) if by_row else min(actual, guessed, last), 2 * is_true + is_guessed] += weight
            a += is_true
            b += is_guessed


@kernel(inline=True)
def _row_bounds(starts: Array, row: int, columns: Array) -> tuple[Any, Any]:
    """Held in range, since the arrays of a sparse matrix are its user's to edit."""
    return max(np.int64(starts[row]), 0), min(np.int64(starts[row + 1]), len(columns))
