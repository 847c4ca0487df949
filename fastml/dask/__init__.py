"""Exact evaluation, statistics and fitting for Dask arrays and data frames, on any scheduler.

Each function computes at once, and returns what its in-memory namesake does.
"""

from importlib.util import find_spec

if find_spec("dask") is None:
    raise ImportError("fastml.dask needs Dask. Install fastml with its dask extra: fastml[dask].")

from fastml._runtime.stored import publish
from fastml.dask._areas import average_precision_score, roc_auc_score
from fastml.dask._confusion import confusion_matrix, confusion_matrix_at_thresholds
from fastml.dask._evaluate import evaluate
from fastml.dask._fit import fit
from fastml.dask._stats import describe, quantiles

__all__ = [
    "average_precision_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "describe",
    "evaluate",
    "fit",
    "quantiles",
    "roc_auc_score",
]

publish(globals())
