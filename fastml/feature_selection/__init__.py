"""Pruning columns. Every other name of `sklearn.feature_selection` resolves to scikit-learn's own."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.feature_selection._anova import f_classif
from fastml.feature_selection._thresholds import CorrelationThreshold, FrequencyThreshold, VarianceThreshold

__all__ = ["CorrelationThreshold", "FrequencyThreshold", "VarianceThreshold", "f_classif"]

publish(globals())
if TYPE_CHECKING:
    from fastml.feature_selection._mirrored import *  # noqa: F403
else:
    __getattr__, __dir__ = mirror_sklearn(__name__)
