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
    return ((key << 1) | positive) ^ sign_bit


@kernel
def pack_by_sign(
    bits: Array, sign_mask: int, sign_bit: int, positives: Array, words: Array, order: Array | None
) -> int:
    """Words of negative keys to the front and the others to the back; returns where they meet."""
    negatives = 0
    for i in range(len(bits)):
        key = order_key(bits[i], sign_mask)
        words[i] = to_word(key, positives[i], sign_bit)
        negatives += key < 0
    if order is None and not negatives:  # as with probabilities; unlike the next loop, that one vectorises
        return 0
    front, back = 0, len(bits) - 1
    for i in range(len(bits)):
        key = order_key(bits[i], sign_mask)
        place = np.uint64(front if key < 0 else back)
        words[place] = to_word(key, positives[i], sign_bit)
        if order is not None:
            order[place] = i
        front += key < 0
        back -= key >= 0
    return front


@kernel
def pack(bits: Array, sign_mask: int, sign_bit: int, positives: Array, words: Array) -> None:
    for i in range(len(bits)):
        words[i] = to_word(order_key(bits[i], sign_mask), positives[i], sign_bit)


@kernel
def count_distinct(words: Array) -> tuple[int, int]:
    """The numbers of distinct scores and of positives in a sorted block."""
    distinct, positives = 1, words[0] & 1
    later = words[1:]
    for i in range(len(later)):
        distinct += (later[i] | 1) != (words[i] | 1)
        positives += later[i] & 1
    return distinct, positives


@kernel
def cumulate(words: Array, bias: int, keys: Array, sums: Array, at: int) -> int:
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
        at += (word | 1) != previous
        previous = word | 1
        tp += word & 1
        seen += 1
        keys[np.uint64(at - 1)] = (word >> 1) + bias
        fps[np.uint64(at)], tps[np.uint64(at)] = seen - tp, tp
    return at


@kernel
def cumulate_weights(words: Array, weights: Array, bias: int, keys: Array, sums: Array) -> int:
    """`cumulate` for weights, from column 0. Weightless rows are skipped."""
    fp_above, tp_above = sums[0, 0], sums[1, 0]
    fp = tp = 0.0
    at, previous = 0, np.int64(0)
    for i in range(len(words) - 1, -1, -1):
        word, weight = words[np.uint64(i)], weights[np.uint64(i)]
        if weight == 0:
            continue
        at += (word | 1) != previous
        previous = word | 1
        positive = np.float64(word & 1)  # multiplying, since a branch on the class is unpredictable
        fp += weight * (1 - positive)
        tp += weight * positive
        keys[np.uint64(at - 1)] = (word >> 1) + bias
        sums[0, np.uint64(at)], sums[1, np.uint64(at)] = fp_above + fp, tp_above + tp
    return at
