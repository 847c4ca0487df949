"""Sorting rows by score without an argsort, and adding up the classes along the result.

A row is one *word*: its score's key shifted left, with its class in the lowest bit. The shift
drops the key's sign, so words are only compared within a *block* of keys of one sign.
"""

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def to_word(key: int, positive: bool, sign_bit: int) -> int:
    return (key << 1 | positive) ^ sign_bit


@kernel
def pack_by_sign(
    bits: Array, fold: int, sign_bit: int, positives: Array, words: Array, rows: Array | None
) -> int:
    """Words of negative keys to the front and the others to the back; returns where they meet."""
    negatives = 0
    for i in range(len(bits)):
        key = order_key(bits[i], fold)
        words[i] = to_word(key, positives[i], sign_bit)
        negatives += key < 0
    if rows is None and not negatives:  # as with probabilities; unlike the next loop, that one vectorises
        return 0
    front, back = 0, len(bits) - 1
    for i in range(len(bits)):
        key = order_key(bits[i], fold)
        place = np.uint64(front if key < 0 else back)
        words[place] = to_word(key, positives[i], sign_bit)
        if rows is not None:
            rows[place] = i
        front += key < 0
        back -= key >= 0
    return front


@kernel
def scatter_words(
    bits: Array, fold: int, sign_bit: int, positives: Array, ids: Array, cursors: Array, words: Array
) -> None:
    for i in range(len(bits)):
        place = cursors[ids[i]]
        cursors[ids[i]] = place + 1
        words[np.uint64(place)] = to_word(order_key(bits[i], fold), positives[i], sign_bit)


@kernel
def gather(values: Array, order: Array, out: Array) -> None:
    for i in range(len(order)):
        out[i] = values[np.uint64(order[i])]


@kernel
def put(values: Array, order: Array, out: Array) -> None:
    for i in range(len(order)):
        out[np.uint64(order[i])] = values[i]


@kernel
def survey(words: Array) -> tuple[int, int]:
    """The numbers of distinct scores and of positives in a sorted block."""
    distinct, positives = 1, words[0] & 1
    later = words[1:]
    for i in range(len(later)):
        distinct += later[i] | 1 != words[i] | 1
        positives += later[i] & 1
    return distinct, positives


@kernel
def tally(words: Array, bias: int, keys: Array, sums: Array, at: int) -> int:
    """Walk a sorted block from the top. Append each distinct key, and the counts down to it.

    `sums` has a row for negatives and one for positives; its column `at` holds what lies above the
    block, and column `j + 1` belongs to `keys[j]`. Returns the last column written.
    """
    fps, tps = sums[0], sums[1]
    tp = np.int64(tps[at])
    seen = np.int64(fps[at]) + tp
    previous = np.int64(0)  # even, so unlike any `word | 1`
    for i in range(len(words) - 1, -1, -1):
        word = words[np.uint64(i)]
        at += word | 1 != previous
        previous = word | 1
        tp += word & 1
        seen += 1
        keys[np.uint64(at - 1)] = (word >> 1) + bias
        fps[np.uint64(at)], tps[np.uint64(at)] = seen - tp, tp
    return at


@kernel
def tally_weights(
    words: Array, weights: Array, squares: Array | None, bias: int, keys: Array, sums: Array, at: int
) -> int:
    """`tally` for weights, with two more rows of `sums` for their squares. Weightless rows are skipped."""
    fp0, tp0, fp0_squared, tp0_squared = sums[0, at], sums[1, at], sums[2, at], sums[3, at]
    fp = tp = fp_squared = tp_squared = 0.0
    previous = np.int64(0)
    for i in range(len(words) - 1, -1, -1):
        word, weight = words[np.uint64(i)], weights[np.uint64(i)]
        if weight == 0:
            continue
        square = weight * weight if squares is None else squares[np.uint64(i)]
        at += word | 1 != previous
        previous = word | 1
        positive = np.float64(word & 1)  # multiplying, since a branch on the class is unpredictable
        fp += weight * (1 - positive)
        tp += weight * positive
        fp_squared += square * (1 - positive)
        tp_squared += square * positive
        keys[np.uint64(at - 1)] = (word >> 1) + bias
        column = np.uint64(at)
        sums[0, column], sums[1, column] = fp0 + fp, tp0 + tp
        sums[2, column], sums[3, column] = fp0_squared + fp_squared, tp0_squared + tp_squared
    return at
