"""Top-k accuracy. Nothing is sorted: a row's rank is a count of the scores above its class's."""

from typing import Any

import numpy as np

from fastml._inputs.binary import read_classes, read_scores, weights_for
from fastml._inputs.parameters import BOOLEAN, integer
from fastml._inputs.score_matrices import class_columns
from fastml._inputs.vectors import check_lengths, refuse_nonfinite
from fastml._primitives.counting.factorize import count_codes
from fastml._runtime.arrays import frozen, nonfinite_error
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn_undefined
from fastml.metrics._agreement import share_of
from fastml.metrics._registry import register

_K = integer(1)
_CHUNK_VALUES = 1 << 20


@kernel
def count_above(codes: Array, scores: Array, ranks: Array) -> bool:
    """Count the classes that outrank each row's. Returns whether all the scores are finite."""
    finite, last = True, np.uint64(scores.shape[1] - 1)
    for i in range(len(scores)):
        column = min(np.uint64(codes[i]), last)
        target, above, n_finite = scores[i, column], np.int32(0), np.int32(0)  # 32 bits fill a vector
        for j in range(scores.shape[1]):
            score = scores[i, j]
            above = np.int32(
                above + ((score > target) | ((score == target) & (np.int32(j) > np.int32(column))))
            )
            n_finite = np.int32(n_finite + (score - score == 0))
        ranks[i] = above
        finite &= n_finite == scores.shape[1]
    return finite


def class_ranks(codes: Array, scores: Array) -> Array:
    """How many columns outrank each row's own. Of tied ones the later ranks higher, as in scikit-learn."""
    ranks, dtype = np.empty(len(scores), np.int32), np.float32 if scores.dtype.char in "?e" else None

    def count(rows: slice) -> bool:
        return count_above(frozen(codes[rows], np.int32), frozen(scores[rows], dtype), ranks[rows])

    if not all(run(count, row_chunks(len(scores), scores.shape[1], _CHUNK_VALUES))):
        raise nonfinite_error(scores, "y_score")
    return ranks


def _hits(y_true: Data, y_score: Data, k: int, labels: Data, **_: Any) -> Array:
    """Which rows have their class among the top `k`."""
    classes, scores = read_classes(y_true), read_scores(y_score)
    check_lengths(y_true=classes, y_score=scores)
    if scores.ndim == 1:
        refuse_nonfinite(scores, "y_score")
        positive = scores > (0.5 if 0 <= scores.min() <= scores.max() <= 1 else 0)
        scores = np.column_stack([~positive, positive])
    names, codes = class_columns(classes, scores, labels, y_score=y_score, sorted_only=True)
    if k >= len(names):
        warn_undefined(f"k={k} takes in all {len(names)} classes, so the score is perfect and means nothing.")
    return class_ranks(codes, scores) < k


@register("ranking", True, of_rows=_hits)
def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
) -> float:
    """The share of rows whose class is among the `k` with the highest scores.

    Of classes with equal scores, the one in the later column ranks higher.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_score : array-like of shape (n_samples, n_classes) or (n_samples,)
        A column for each class, sorted or, in a frame, named for it. A lone column favours the greater
        of two classes above 0.5 or, if any score is outside [0, 1], above 0.
    k : int, default=2
        How many classes a row may guess.
    normalize : bool, default=True
        If False, give the number, or weight, of those rows.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    labels : array-like, optional
        The classes of the columns, in order, when `y_true` lacks some.

    Returns
    -------
    float
        The share, or the total, of those rows.

    Examples
    --------
    >>> from fastml.metrics import top_k_accuracy_score
    >>> top_k_accuracy_score([0, 1, 2, 2], [[3, 2, 1], [3, 2, 1], [3, 2, 1], [1, 2, 3]])
    0.75
    """
    _K.check(k, "k", "top_k_accuracy_score")
    BOOLEAN.check(normalize, "normalize", "top_k_accuracy_score")
    hits = _hits(y_true, y_score, k, labels)
    weights = weights_for(hits, hits, sample_weight, negative_ok=True)
    missed, hit = count_codes(hits.view(np.int8), 2, weights).tolist()
    return share_of(hit, missed) if normalize else float(hit)
