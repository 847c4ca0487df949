"""fastml as the backend of other tools: scikit-learn, LightGBM and XGBoost."""

from fastml._runtime.stored import publish
from fastml.integrations._sklearn import PatchedFunction, patch_sklearn, unpatch_sklearn

__all__ = ["PatchedFunction", "patch_sklearn", "unpatch_sklearn"]

publish(globals())
