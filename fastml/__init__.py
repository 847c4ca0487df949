"""Exact machine-learning evaluation and data preparation at the speed of memory."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import lazy_names
from fastml._runtime.pool import threads

__version__ = "0.2.0"
__all__ = [
    "Comparer",
    "Comparison",
    "Evaluation",
    "Evaluator",
    "ModelRanking",
    "compare",
    "evaluate",
    "patch_sklearn",
    "rank_models",
    "threads",
    "to_sklearn",
    "unpatch_sklearn",
    "warmup",
]

if TYPE_CHECKING:
    from fastml import dask, feature_selection, impute, integrations, kernels, metrics
    from fastml import model_selection, preprocessing, sampling, stats
    from fastml.evaluation import *
    from fastml.integrations import patch_sklearn, to_sklearn, unpatch_sklearn, warmup
else:  # a type checker that saw `__getattr__` would pass any misspelt name
    __getattr__, __dir__ = lazy_names(__name__, ["evaluation", "integrations"])
