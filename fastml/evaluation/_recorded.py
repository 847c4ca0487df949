"""The statistics of evaluations that format 1 stored without their rows. What it didn't keep is NaN."""

from typing import Any, NoReturn

import numpy as np

from fastml._runtime.types import Array
from fastml.evaluation._sample import Sample
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.binary import BinaryStatistics
from fastml.evaluation._statistics.kinds import KINDS
from fastml.evaluation._statistics.losses import LOSS_NAMES
from fastml.evaluation._statistics.multiclass import MulticlassStatistics
from fastml.metrics._inference.design import Cells, Spread
from fastml.metrics._inference.intervals import Limits

RECORDED_BINARY, RECORDED_MULTICLASS = "recorded binary", "recorded multiclass"


def _not_kept(what: str) -> ValueError:
    return ValueError(f"Version 0.1.0 pickled this evaluation without {what}. Evaluate the scores again.")


class _Recorded(Statistics):
    """`known["values"]` has the metrics that no longer follow from any sums."""

    def has_limits(self, name: str) -> bool:
        raise NotImplementedError

    def value(self, name: str) -> Array:
        return self.known["values"][name] if name in self.known["values"] else super().value(name)

    def interval(self, name: str, confidence: float) -> Limits:
        if self.has_limits(name):
            return super().interval(name, confidence)
        return np.full(len(self.facts.n_rows), np.nan), np.full(len(self.facts.n_rows), np.nan)


class _NoRows:
    """An empty sample that can be stored, but that nobody can mistake for the rows."""

    def __init__(self, empty: Sample) -> None:
        self.stored = empty.stored

    def __getattr__(self, name: str) -> NoReturn:
        raise _not_kept("the scores, which stayed on the Dask cluster")


class _RecordedBinary(_Recorded, BinaryStatistics):
    @property
    def sample(self) -> Any:
        return _NoRows(self._sample())

    def has_limits(self, name: str) -> bool:
        return name not in ("average_precision", *LOSS_NAMES)


class _RecordedMulticlass(_Recorded, MulticlassStatistics):
    """The sample has every class's scores, but not which of them are of one row."""

    @property
    def cells(self) -> Cells:
        return Cells.of(*self.known["outcomes"])

    @property
    def ranks(self) -> NoReturn:
        raise _not_kept("the order of each row's classes")

    def has_limits(self, name: str) -> bool:
        if name in ("roc_auc", "average_precision", "accuracy", "error_rate"):
            return True
        return name not in LOSS_NAMES and self.knows("confusion") and not self.facts.weighted

    def _area_spread(self, name: str) -> Spread:
        bound = super()._area_spread(name)
        if name != "roc_auc":
            return bound
        recorded = self.known["auc_variance"]  # of the mean over all the classes
        complete = self.sums["weight"].min(axis=(1, 2)) > 0
        return Spread([np.where(complete, recorded, bound.of_rows[0])])


KINDS.update({RECORDED_BINARY: _RecordedBinary, RECORDED_MULTICLASS: _RecordedMulticlass})
