"""Exact machine-learning evaluation and data preparation at the speed of memory."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import lazy_names
from fastml._runtime.pool import threads

if TYPE_CHECKING:
    from fastml.evaluation import Evaluation, evaluate

__version__ = "0.1.0"
__all__ = ["Evaluation", "evaluate", "threads"]

__getattr__, __dir__ = lazy_names(
    __name__,
    {"fastml.evaluation": ["Evaluation", "evaluate"]},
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
