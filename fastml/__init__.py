"""Exact machine-learning evaluation and data preparation at the speed of memory."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import lazy_names
from fastml._runtime.pool import threads

if TYPE_CHECKING:
    from fastml.evaluation import (
        Comparer,
        Comparison,
        Evaluation,
        Evaluator,
        ModelRanking,
        compare,
        evaluate,
        rank_models,
    )
    from fastml.integrations import patch_sklearn, to_sklearn, unpatch_sklearn, warmup

__version__ = "0.1.0"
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

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "fastml.evaluation": [
            "Comparer",
            "Comparison",
            "Evaluation",
            "Evaluator",
            "ModelRanking",
            "compare",
            "evaluate",
            "rank_models",
        ],
        "fastml.integrations": ["patch_sklearn", "to_sklearn", "unpatch_sklearn", "warmup"],
    },
    submodules=[
        "dask",
        "feature_selection",
        "impute",
        "integrations",
        "kernels",
        "metrics",
        "model_selection",
        "preprocessing",
        "sampling",
        "stats",
    ],
)
