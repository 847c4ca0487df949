"""Importing this module gives `sklearn.metrics.pairwise` itself."""

import sys

from sklearn.metrics import pairwise

sys.modules[__name__] = pairwise
