"""Labels and scores for benchmarks: kinds of data, and the ways in which users bring them."""

import numpy as np
from scipy.special import expit, softmax

KINDS = {
    "probabilities": expit,
    "logits": lambda logits: logits,
    "heavy ties": lambda logits: expit(logits).round(2),
    "sorted": lambda logits: np.sort(expit(logits)),
    "reversed": lambda logits: np.sort(expit(logits))[::-1].copy(),
    "0.1% positives": expit,
    "float32": lambda logits: expit(logits).astype(np.float32),
    "confident": lambda logits: expit(12 * logits),
    "heavy tails": lambda logits: np.sinh(8 * logits),
    "one outlier": lambda logits: np.append(1e300, logits[1:]),
    "half one value": lambda logits: logits.clip(0),
    "integers": lambda logits: (logits * 1e6).astype(np.int64),
}


def _pandas(column):
    import pandas as pd

    return pd.Series(column)


def _polars(column):
    import polars as pl

    return pl.Series(column)


WAYS = {
    "NumPy": lambda y, scores: (y, scores),
    "strided": lambda y, scores: (y, np.column_stack([scores, scores])[:, 1]),
    "pandas": lambda y, scores: (_pandas(y), _pandas(scores)),
    "Polars": lambda y, scores: (_polars(y), _polars(scores)),
    "lists": lambda y, scores: (y.tolist(), scores.tolist()),
    "string labels": lambda y, scores: (np.array(["no", "yes"])[y], scores),
    "pandas string labels": lambda y, scores: (_pandas(np.array(["no", "yes"])[y]), _pandas(scores)),
}


def scored(rows, kind="probabilities", seed=0):
    """Int64 labels, the same for every seed, and one model's scores."""
    y = np.random.default_rng(0).random(rows) < (0.001 if kind == "0.1% positives" else 0.3)
    y[:2] = [False, True][:rows]
    return y.astype(np.int64), KINDS[kind](np.random.default_rng([1, seed]).normal(1.2 * y - 1))


def scored_classes(rows, classes):
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) % classes
    return y, softmax(rng.normal(size=(rows, classes)) + np.eye(classes)[y], axis=1)
