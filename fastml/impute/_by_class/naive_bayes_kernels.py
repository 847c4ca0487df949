"""Naive Bayes on rows with gaps."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(fastmath={"contract"})
def add_gaussian_evidence(
    lines: Array, start: int, columns: Array, means: Array, sharpness: Array, scores: Array
) -> None:
    """Add log densities, up to a constant, to `scores[class, row]` for the rows from `start` on.

    `lines` is (columns, rows). A gap adds nothing.
    """
    for c in range(len(scores)):
        own = scores[c]
        for term in range(len(columns)):
            values = lines[columns[term], start : start + len(own)]
            mean, factor = means[term, c], sharpness[term, c]
            height = np.log(factor)
            for i in range(len(values)):
                deviation = (values[i] - mean) * factor
                evidence = height - 0.5 * deviation * deviation
                own[i] += evidence if evidence == evidence else 0.0


@kernel
def best_classes(scores: Array, best: Array) -> None:
    """The first class with each row's highest score. `best` starts at zero; `scores[0]` is overwritten."""
    top = scores[0]
    for c in range(1, len(scores)):
        own = scores[c]
        for i in range(len(best)):
            higher = own[i] > top[i]
            best[i] = c if higher else best[i]
            top[i] = own[i] if higher else top[i]
