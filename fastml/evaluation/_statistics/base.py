"""What the statistics of every kind of problem share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fastml._primitives.arrays.order_keys import Keying, keying
from fastml._runtime.types import Array
from fastml.evaluation._sample import Sample
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics.losses import (
    CALIBRATION_BINS,
    LOSS_NAMES,
    LossSums,
    as_record,
)
from fastml.metrics._inference.design import EVERYONE, Cells, Design, Influence, OfRows, Spread
from fastml.metrics._inference.elementwise import Numbers, maximum, minimum, where
from fastml.metrics._inference.intervals import Limits, loss_interval, total_squares
from fastml.metrics._inference.paired import Difference, mean_difference
from fastml.metrics._inference.student import critical_value

AREAS = ("roc_auc", "average_precision")  # in the order of a ranking's influences

_CONFIDENT_LOG_LOSS = 3.0  # of giving the true class one chance in twenty
_FALSE_MISCALIBRATION = 0.001  # the share of calibrated models that may be called otherwise
_PLAIN_BIAS = 0.1  # of the rarer class's share
_PLAIN_CALIBRATION_ERROR = 0.05


if TYPE_CHECKING:
    kept = property
else:

    def kept(compute):
        """A cached sum that may have come ready, and that is shared across thresholds."""
        return cached_property(lambda self: self.remember(compute.__name__, lambda: compute(self)))


class Facts(NamedTuple):
    """What is known of a sample without arranging it."""

    n_rows: Array  # of each run
    dtype: str  # of the scores
    n_classes: int  # 0 for one score a row
    weighted: bool
    counted: bool
    grouped: bool
    summary: bool = False  # the sample holds bins or thinned curves, and not the rows


class Statistics(ABC):
    """One model's metrics on each run of a sample. Undefined ones are NaN.

    `known` holds sums that the sample can't give, as when it is only a summary of the rows.
    """

    paired = False  # whether another model's rows will be set against these
    lone = False  # whether all the rows are one run, so that metrics of two classes are scalars

    def __init__(
        self,
        sample: Callable[[], Sample],
        model: int,
        settings: Settings,
        facts: Facts,
        known: dict[Any, Any],
    ) -> None:
        self._sample, self.model, self.settings, self.facts = sample, model, settings, facts
        self.known, self._kept = known, dict(known)
        self._values: dict[str, Numbers] = {}

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The metrics that these scores have."""

    @property
    @abstractmethod
    def interval_names(self) -> list[str]:
        """Those with an interval."""

    @property
    @abstractmethod
    def cells(self) -> Cells:
        """Any cells of the rows, which tell their weight and effective number."""

    @property
    @abstractmethod
    def losses(self) -> Array:
        """The sums of the losses, as floats."""

    @abstractmethod
    def influence(self, name: str) -> Influence:
        """Each row's influence on a metric that models are compared by: on both areas, or both losses."""

    @abstractmethod
    def _value(self, name: str) -> Numbers: ...

    @abstractmethod
    def _interval(self, name: str, confidence: float) -> Limits: ...

    @kept
    def sample(self) -> Sample:
        return self._sample()

    @property
    def design(self) -> Design:
        return self.sample.design

    @cached_property
    def keying(self) -> Keying:
        return keying(np.dtype(self.facts.dtype))

    @cached_property
    def n_units(self) -> Numbers:
        """The effective number of clusters in each run, or of rows if they are independent."""
        return self.cells.n_units()

    @cached_property
    def loss_sums(self) -> LossSums:
        return LossSums(self.numbers(as_record(self.losses)))

    @property
    def logits(self) -> bool:
        return self.settings.score_type == "logit"

    def remember[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Threads that race here compute the same value, so there is no lock."""
        if key not in self._kept:
            with np.errstate(all="ignore"):
                self._kept[key] = compute()
        return self._kept[key]

    def has(self, name: str) -> bool:
        return name in self.names

    def knows(self, key: Hashable) -> bool:
        return key in self._kept

    def value(self, name: str) -> Numbers:
        """It is kept, so don't change it."""
        if name not in self._values:
            self._values[name] = self._any_value(name)
        return self._values[name]

    def numbers(self, table: Array) -> Numbers:
        """What a table with a row for each run holds, in the form that the formulas are quickest on."""
        return table[0] if self.lone and not self.facts.n_classes else table

    @np.errstate(all="ignore")
    def _any_value(self, name: str) -> Numbers:
        if name == "n_rows":
            return self.facts.n_rows
        if name == "weight":
            return self.cells.weight_of(EVERYONE)
        if name in LOSS_NAMES:
            return self.loss_sums.mean(LOSS_NAMES.index(name))
        return self._value(name)

    @np.errstate(all="ignore")
    def interval(self, name: str, confidence: float) -> Limits:
        if name not in LOSS_NAMES:
            return self._interval(name, confidence)
        if self.cells.products is None:
            spread = self.loss_sums.spread(LOSS_NAMES.index(name))
        else:
            spread = self.spread(name)
        low, high = loss_interval(self.value(name), spread, self.n_units, self.blunder(name), confidence)
        return low, minimum(high, self.ceiling(name))

    def ceiling(self, name: str) -> Numbers:
        """The most that a metric which models are compared by can be."""
        return np.inf if name == "log_loss" else 1.0

    def blunder(self, name: str) -> Numbers:
        """How far one confident error moves such a metric, times the effective number of units."""
        return _CONFIDENT_LOG_LOSS if name == "log_loss" else self.ceiling(name)

    @np.errstate(all="ignore")
    def minus(self, other: Self, name: str) -> Difference:
        """The paired difference from another model on the same sample."""
        return self._difference(other, name, self.spread(name, other))

    def spread(self, name: str, other: Self | None = None) -> Spread:
        """Of a metric, or of its difference from another model's."""

        def sum_up() -> list[Spread]:
            influence = self.influence(name)
            return self.design.spread(influence - other.influence(name) if other else influence, self.cells)

        for pair in (AREAS, LOSS_NAMES):
            if name in pair:
                return self.remember(("spreads", pair, other and other.model), sum_up)[pair.index(name)]
        return sum_up()[0]

    def _difference(self, other: Self, name: str, spread: Spread) -> Difference:
        estimate, size = self.value(name) - other.value(name), self.n_units
        if name not in LOSS_NAMES:
            return mean_difference(estimate, spread, size, self.blunder(name) / size)
        # Losses may differ by any small amount, so only a sample without variance is taken to lack an error.
        one_event = where(total_squares(spread) > (1e-12 * estimate) ** 2, 0, self.blunder(name) / size)
        n_errors = (self._n_errors() + other._n_errors()) / 2
        return mean_difference(estimate, spread, size, one_event)._replace(n_events=n_errors)

    def _n_errors(self) -> Numbers:
        """The effective number of units on which a loss hinges."""
        return self.n_units * self.value("brier_score") / self.blunder("brier_score")

    @np.errstate(all="ignore")
    def miscalibrated(self) -> Numbers:
        """Whether the probabilities (of several classes, the highest) are plainly not calibrated."""
        return off_calibration(self.loss_sums, self.cells)

    def in_blocks(self) -> list["Statistics"]:
        """Those of consecutive runs, few enough at a time that their temporaries stay in the cache."""
        return [self]

    def at(self, threshold: float) -> Self:
        settings = self.settings._replace(threshold=threshold)
        moved = type(self)(self._sample, self.model, settings, self.facts, self.known)
        moved._kept, moved.paired = self._kept, self.paired
        return moved

    def _mean_influence(self, name: str, terms: OfRows) -> Influence:
        """The influence on a metric that is the mean of its rows' terms."""
        names = LOSS_NAMES if name in LOSS_NAMES else (name,)
        return Influence(terms, list(map(self.value, names)), [1 / self.value("weight")] * len(names))


def off_calibration(sums: LossSums, cells: Cells, n_tests: int = 1) -> Numbers:
    """Whether probabilities are off by more than chance explains, and by enough to matter."""
    weight, n_units = cells.weight_of(EVERYONE), cells.n_units()
    z = critical_value(1 - _FALSE_MISCALIBRATION / n_tests)
    noise = np.sqrt(sums["binomial_variance"] * cells.n_rows() / n_units) / weight
    surprises = z**2 / 4 / n_units  # a count of rare events has a longer tail than the normal
    bias = sums["residuals"].sum(axis=0) / weight
    observed = sums["predicted"] / weight + bias
    plain_bias = _PLAIN_BIAS * minimum(observed, 1 - observed)
    biased = abs(bias) > maximum(z * noise + surprises, plain_bias)
    chance_error = (np.sqrt(CALIBRATION_BINS) + z) * noise + surprises
    return biased | (sums.calibration_error() > maximum(chance_error, _PLAIN_CALIBRATION_ERROR))


def entropy(weights: Array) -> Numbers:
    """The log loss of always predicting the observed shares of the classes, which are the first axis."""
    shares = weights / weights.sum(axis=0)
    value = -np.fmin(shares * np.log(shares), 0).sum(axis=0)
    return where(value > 0, value, np.nan)
