"""fastml as the backend of other tools: scikit-learn, LightGBM and XGBoost."""

from fastml._runtime.stored import publish
from fastml.integrations._boosters import LightGBMMetric, XGBoostMetric
from fastml.integrations._sklearn import PatchedFunction, patch_sklearn, unpatch_sklearn
from fastml.integrations._warmup import warmup

__all__ = ["LightGBMMetric", "PatchedFunction", "XGBoostMetric", "patch_sklearn", "unpatch_sklearn", "warmup"]

publish(globals())
