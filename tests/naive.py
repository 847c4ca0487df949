"""Plainly right, exact and slow versions of the ranking figures, and inputs to try them on."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st

LABELS = [1, 1, -1, 1, 1, -1, -1, 1, -1, -1]
SCORES = [0.99, 0.98, 0.72, 0.70, 0.65, 0.51, 0.39, 0.24, 0.11, 0.01]


def exact_rows(y, scores, weights):
    weights = [1] * len(y) if weights is None else weights.tolist()
    return list(zip(np.asarray(y).tolist(), np.asarray(scores).tolist(), map(Fraction, weights)))


def auc(y, scores, weights=None):
    rows = exact_rows(y, scores, weights)
    pairs = [(u * v, (a > b) + Fraction(a == b, 2)) for p, a, u in rows if p for n, b, v in rows if not n]
    return sum(weight * credit for weight, credit in pairs) / sum(weight for weight, _ in pairs)


def counts(y, scores, threshold, weights=None):
    """tn, fp, fn, tp."""
    cells = [0] * 4
    for label, score, weight in exact_rows(y, scores, weights):
        cells[2 * label + (score >= threshold)] += weight
    return cells


def delong_covariance(y, *models):
    placements = []
    for scores in models:
        wins = np.sign(scores[y == 1, None] - scores[y == 0]) / 2 + 0.5
        placements.append((wins.mean(axis=1), wins.mean(axis=0)))
    return sum(np.atleast_2d(np.cov(side)) / len(side[0]) for side in zip(*placements))


SCORE_KINDS = {
    "probabilities": lambda rng, n: rng.random(n),
    "logits": lambda rng, n: rng.normal(0, 3, n),
    "float32": lambda rng, n: rng.normal(0, 3, n).astype(np.float32),
    "ties": lambda rng, n: rng.choice([-2.0, -0.0, 0.0, 2.0, 0.5], n),
    "extremes": lambda rng, n: rng.choice([-1e308, -5e-324, 0, 5e-324, 1, 1 + 2e-16, 1e308], n),
    "cluster": lambda rng, n: np.append(1 + rng.integers(0, 99, n - 2) * 2.0**-52, [1e-300, 1e300]),
    "small integers": lambda rng, n: rng.integers(-3, 4, n, dtype=np.int8),
    "big integers": lambda rng, n: rng.choice([-(2**63), -(2**62), 2**62, 2**62 + 1, 2**63 - 1], n),
    "unsigned": lambda rng, n: rng.choice(np.array([0, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1], "u8"), n),
}
PLAIN_KINDS = ["probabilities", "logits", "float32", "ties", "small integers"]


@st.composite
def scored(draw, kinds=tuple(SCORE_KINDS), max_rows=60):
    """Labels with both classes, scores, and None or weights in quarters, whose sums are exact."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(2, max_rows))
    y = np.append([0, 1], rng.random(n - 2) < draw(st.sampled_from([0.1, 0.5]))).astype(np.int64)
    weights = np.append([1, 0.25], rng.integers(0, 9, n - 2) / 4) if draw(st.booleans()) else None
    return y, SCORE_KINDS[draw(st.sampled_from(kinds))](rng, n), weights


def binormal(rng, negatives, positives, shift=1.0):
    y = np.repeat([0, 1], [negatives, positives])
    return y, rng.normal(size=len(y)) + shift * y


def assert_same_json(ours, theirs, where=""):
    """Equal, but for the rounding of floats."""
    if isinstance(theirs, dict | list):
        assert len(ours) == len(theirs), where
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same_json(ours[key], theirs[key], f"{where}/{key}")
    elif not isinstance(theirs, float):
        assert ours == theirs, where
    else:
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-9), where
