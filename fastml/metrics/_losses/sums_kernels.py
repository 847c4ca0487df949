"""Sums over predicted probabilities."""

import math

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# This many probabilities of at least 2^-52 multiply without underflow, and share one logarithm.
FACTORS = 16


@kernel(inline=True)
def likelihood(positive: bool, score: float, floor: float) -> float:
    """What a row's log loss is minus the logarithm of: its class's probability, held `floor` from 0 and 1."""
    return min(max(score if positive else 1 - score, floor), 1 - floor)


@kernel(inline=True)
def squared_error(positive: bool, score: float) -> float:
    """A row's term of the two-class Brier score."""
    miss = 1 - score if positive else score
    return miss * miss


@kernel(fastmath={"reassoc"})
def sum_two_classes(
    positive: Array, scores: Array, weights: Array | None, floor: float, products: Array
) -> tuple[float, float, float, int]:
    """Weight, log loss, squared error, and how many scores are no probabilities.

    `products` is scratch space: ones, a `FACTORS`th as many as the scores.
    """
    weight = log_loss = squared = 0.0
    outside = 0
    for start in range(0, len(scores), len(products)):
        labels, part = positive[start : start + len(products)], scores[start : start + len(products)]
        for i in range(len(part)):
            score = part[i] * 1.0
            outside += not ((score >= 0) & (score <= 1))
            if weights is None:
                products[i] *= likelihood(labels[i], score, floor)
                share = 1.0
            else:
                share = weights[start + i]
                log_loss -= share * math.log(likelihood(labels[i], score, floor))
            weight += share
            squared += share * squared_error(labels[i], score)
    if weights is None:
        for product in products:
            log_loss -= math.log(product)
    return weight, log_loss, squared, outside


@kernel(fastmath={"reassoc"})
def sum_many_classes(
    truth: Array, scores: Array, weights: Array | None, floor: float
) -> tuple[float, float, float, float, int]:
    """Weight, log loss, squared error, the rows' largest distance from a sum of one, and non-probabilities.

    `truth` holds each row's column, or is an indicator matrix.
    """
    weight = log_loss = squared = drift = 0.0
    outside, product, last = 0, 1.0, np.uint64(scores.shape[1] - 1)
    for i in range(len(scores)):
        row_sum = row_squared = 0.0
        for j in range(scores.shape[1]):
            score = scores[i, j] * 1.0
            outside += not ((score >= 0) & (score <= 1))
            miss = score - (truth[i] == j if truth.ndim == 1 else truth[i, j])
            row_sum += score
            row_squared += miss * miss
        share = 1.0 if weights is None else weights[i]
        if truth.ndim == 2:
            for j in range(scores.shape[1]):
                if truth[i, j]:
                    log_loss -= share * math.log(likelihood(True, scores[i, j], floor))
        elif weights is not None:
            log_loss -= share * math.log(likelihood(True, scores[i, min(np.uint64(truth[i]), last)], floor))
        else:
            product *= likelihood(True, scores[i, min(np.uint64(truth[i]), last)], floor)
            if i % FACTORS == FACTORS - 1:
                log_loss -= math.log(product)
                product = 1.0
        weight += share
        squared += share * row_squared
        drift = max(drift, abs(row_sum - 1))
    return weight, log_loss - math.log(product), squared, drift, outside
