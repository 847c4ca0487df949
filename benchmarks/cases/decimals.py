"""Scores that arrive as decimals, as they do from databases."""

import numpy as np

from benchmarks.registry import Contest, case
from fastml import metrics


@case("roc_auc_score, Arrow decimals", rows=1_000_000, goal=10)
@case("roc_auc_score, Arrow decimals of 18 places", rows=1_000_000, goal=5, places=18)
@case("roc_auc_score, Polars decimals", rows=1_000_000, goal=10, polars=True)
def decimal_auc(rows, places=6, polars=False):
    import polars as pl
    import pyarrow as pa
    from sklearn.metrics import roc_auc_score

    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.3
    decimals = pa.array(rng.beta(2 + y, 3)).cast(pa.decimal128(38, places))
    scores = pl.Series(decimals) if polars else decimals
    peers = {"scikit-learn": lambda: roc_auc_score(y, np.asarray(decimals.cast(pa.float64())))}
    return Contest(lambda: metrics.roc_auc_score(y, scores), peers)
