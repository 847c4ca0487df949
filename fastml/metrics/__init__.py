"""Classification metrics with scikit-learn's signatures and results.

Every other public name of ``sklearn.metrics`` resolves to scikit-learn's own.
"""

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish

__all__ = []

publish(globals())
__getattr__, __dir__ = mirror_sklearn(__name__)
