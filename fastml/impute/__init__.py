"""Filling the missing values in a table, or dropping the rows that have them."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.impute._by_class.imputer import ClassConditionalImputer
from fastml.impute._drop import drop_missing
from fastml.impute._knn.imputer import KNNImputer
from fastml.impute._linear.em import EMImputer
from fastml.impute._linear.regression import RegressionImputer
from fastml.impute._simple import SimpleImputer

__all__ = [
    "ClassConditionalImputer",
    "EMImputer",
    "KNNImputer",
    "RegressionImputer",
    "SimpleImputer",
    "drop_missing",
]
publish(globals())
if TYPE_CHECKING:
    from fastml.impute._mirrored import *  # noqa: F403
else:
    __getattr__, __dir__ = mirror_sklearn(__name__)
