"""fastml as the backend of other tools: scikit-learn, LightGBM and XGBoost."""

from fastml._runtime.stored import publish
from fastml.integrations._boosters import LightGBMMetric, XGBoostMetric
from fastml.integrations._export import to_sklearn
from fastml.integrations._sklearn import patch_sklearn, unpatch_sklearn
from fastml.integrations._warmup import warmup

__all__ = ["LightGBMMetric", "XGBoostMetric", "patch_sklearn", "to_sklearn", "unpatch_sklearn", "warmup"]

publish(globals())
