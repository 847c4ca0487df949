"""Folds, hold-outs and an honest tuning protocol. Every other name is scikit-learn's own."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.model_selection._cross_compare import CrossComparison, cross_compare
from fastml.model_selection._holdout import (
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedShuffleSplit,
    train_test_split,
    train_tune_test_split,
)
from fastml.model_selection._kfold import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    fold_ids,
)
from fastml.model_selection._result import TuningResult
from fastml.model_selection._threshold import ThresholdClassifier
from fastml.model_selection._tuning import tune_and_test

__all__ = [
    "CrossComparison",
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "ThresholdClassifier",
    "TuningResult",
    "cross_compare",
    "fold_ids",
    "train_test_split",
    "train_tune_test_split",
    "tune_and_test",
]

publish(globals())
if TYPE_CHECKING:
    from fastml.model_selection._mirrored import *  # noqa: F403
else:
    __getattr__, __dir__ = mirror_sklearn(__name__)
