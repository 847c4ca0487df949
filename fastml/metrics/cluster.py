"""Importing this module gives `sklearn.metrics.cluster` itself."""

import sys

from sklearn.metrics import cluster

sys.modules[__name__] = cluster
