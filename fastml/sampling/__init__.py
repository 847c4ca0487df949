"""Samplers, which pick rows and never change them. They work in imbalanced-learn's `Pipeline`."""

from fastml._runtime.stored import publish
from fastml.sampling._balancing import RandomOverSampler, RandomUnderSampler
from fastml.sampling._cleaning import EditedNearestNeighbours, OutlierRemover
from fastml.sampling._random import RandomSampler, StratifiedSampler

__all__ = [
    "EditedNearestNeighbours",
    "OutlierRemover",
    "RandomOverSampler",
    "RandomSampler",
    "RandomUnderSampler",
    "StratifiedSampler",
]

publish(globals())
