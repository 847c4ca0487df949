"""What `compare` returns."""

import os
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastml._inputs.parameters import one_of, real
from fastml._inputs.vectors import shown
from fastml._runtime.report import Report, Section, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array
from fastml.evaluation._notes import Notes
from fastml.evaluation._result import Evaluation, display
from fastml.evaluation._sample import Sample
from fastml.evaluation._slices import key_name
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.names import COMPARED, canonical_name, direction
from fastml.metrics._inference.design import Cells
from fastml.metrics._inference.paired import Difference, holm, mcnemar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Columns = dict[str, Array]
_TESTED = ("difference", "low", "high", "pvalue")
_NEEDS = {
    "log_loss": "probabilities or logits",
    "brier_score": "probabilities or logits",
    "accuracy": "a threshold",
    "expected_cost": "two classes and a threshold",
}


class _Check(NamedTuple):
    """Whether a model is worse than the baseline by more than a margin: overall, or in each slice."""

    model: Any
    metric: str
    margin: float
    sliced: bool


class Comparison(Report, Stored):
    """Models on the same rows, each set against a baseline. :func:`~fastml.compare` makes it.

    It prints as a report, and runs each test when that is first read.
    """

    baseline: Any
    """The name of the model that the others are set against."""
    confidence: float
    """The level of the intervals, which are not adjusted, and of :meth:`regressions`, which is."""

    def __init__(
        self, models: dict[Any, Evaluation], baseline: Any, confidence: float, pairs: Columns | None = None
    ) -> None:
        self._models, self.baseline, self.confidence = models, baseline, confidence
        # Format 1 kept the tests of the pairs, and not which of the models' scores are of one row.
        self._recorded_pairs, self._paired = pairs, pairs is None
        self._tested: dict[tuple[Any, Any, str, bool], Difference] = {}
        for evaluation in models.values():
            for statistics in (evaluation._whole, evaluation._sliced):
                if statistics is not None:
                    statistics.paired = self._paired

    def __getitem__(self, name: Any) -> Evaluation:
        return self._models[name]

    @property
    def evaluations(self) -> dict[Any, Evaluation]:
        """Each model's :class:`Evaluation`, best AUC first. ``comparison[name]`` gives one."""
        return {name: self[name] for name in self._ranking}

    @property
    def ranking(self) -> list[Any]:
        """The models' names, best AUC first."""
        return list(self._ranking)

    @property
    def n_dropped(self) -> int:
        """How many incomplete rows ``drop_missing`` left out."""
        return self[self.baseline].n_dropped

    @cached_property
    def differences(self) -> Columns | None:
        """Columns with a row for each model and metric: its ``difference``, model minus baseline.

        ``low`` and ``high`` are its interval, and ``pvalue`` is two-sided. Neither is adjusted. It is None
        for a comparison that version 0.1.0 pickled.
        """
        return self._table(sliced=False) if self._paired else None

    @cached_property
    def slice_differences(self) -> Columns | None:
        """With ``by``, the same columns and the keys, with a row for each model, metric and slice."""
        return self._table(sliced=True) if self._keys else None

    @cached_property
    def pairs(self) -> Columns:
        """Columns with a row for each pair of models, in which ``a`` ranks above ``b``.

        They are the AUC ``difference`` with its interval ``low`` to ``high``; ``delong_pvalue`` and
        ``mcnemar_pvalue``, adjusted by Holm's method; and each before that, as ``delong_unadjusted`` and
        ``mcnemar_unadjusted``. McNemar's test is NaN unless both models predict one class a row.
        """
        if self._recorded_pairs is not None:
            return self._recorded_pairs
        pairs = list(combinations(self.ranking, 2))
        difference, low, high, delong = np.hstack([self._columns(a, b, "roc_auc", False) for a, b in pairs])
        decided = np.array([_mcnemar(self[a]._whole, self[b]._whole) for a, b in pairs])
        return {
            **{side: np.fromiter(names, object) for side, names in zip("ab", zip(*pairs))},
            "difference": difference,
            "low": low,
            "high": high,
            "delong_pvalue": holm(delong),
            "mcnemar_pvalue": holm(decided),
            "delong_unadjusted": delong,
            "mcnemar_unadjusted": decided,
        }

    def regressions(self, **margins: float) -> list[dict[str, Any]]:
        """Each place, overall or in a slice, where a model is shown to be worse than the baseline.

        The tests are one-sided, and adjusted by Holm's method for all the models, metrics and slices
        together: equally good models raise any alarm in at most ``1 - confidence`` of all runs.

        Parameters
        ----------
        **margins : float
            The metrics to check, each with how much worse a model may be, as in ``roc_auc=0.002``. They are
            ``roc_auc``, ``average_precision``, ``log_loss``, ``brier_score``, ``accuracy`` and
            ``expected_cost``. The default is all that the scores have, with no margin.

        Returns
        -------
        list of dict
            With ``model``, ``metric``, ``slice`` (a dict of keys, or None for all the rows), ``difference``
            and the adjusted ``pvalue``; the surest first.
        """
        self._need_pairing()
        checks = self._checks(margins)
        found = [self._difference(each.model, self.baseline, each.metric, each.sliced) for each in checks]
        with np.errstate(all="ignore"):
            losses = [_shortfall(check, difference) for check, difference in zip(checks, found)]
            pvalues = holm(np.concatenate([each.tail(loss) for each, loss in zip(found, losses)]))
        alarms, starts = np.flatnonzero(pvalues < 1 - self.confidence), np.cumsum([0, *map(len, losses)])

        def describe(alarm: int) -> dict[str, Any]:
            number = starts.searchsorted(alarm, "right") - 1
            check, i = checks[number], alarm - starts[number]
            return {
                "model": check.model,
                "metric": check.metric,
                "slice": {name: _plain(key[i]) for name, key in self._keys.items()} if check.sliced else None,
                "difference": found[number].estimate.item(i),
                "pvalue": pvalues.item(alarm),
            }

        surest_first = np.lexsort((-np.concatenate(losses)[alarms], pvalues[alarms]))
        return [describe(alarm) for alarm in alarms[surest_first]]

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Overlay the models' curves, and draw their differences with intervals. It needs matplotlib.

        Parameters
        ----------
        figure : matplotlib.figure.Figure, optional
            An empty figure to draw in. The default is a new one from pyplot.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return display("plots").plot_comparison(self, figure)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page with the report, its plots and the differences.

        Parameters
        ----------
        path : path-like, optional
            Also write the page there. If that fails, any file that was there is left as it was.

        Returns
        -------
        str
        """
        return display("page").comparison_page(self, path)

    def to_dict(self) -> dict[str, Any]:
        """The ranking, each model's metrics, the differences and the pairs, as strict JSON values.

        Returns
        -------
        dict
        """
        names = "ranking", "baseline", "differences", "slice_differences", "pairs", "confidence", "n_dropped"
        result = {name: strict_json(getattr(self, name)) for name in names}
        return result | {"evaluations": [evaluation.to_dict() for evaluation in self.evaluations.values()]}

    def __getstate__(self) -> dict[str, Any]:
        state = {"baseline": self.baseline, "confidence": self.confidence}
        if not self._paired:
            return self._versioned(state | {"evaluations": self._models, "pairs": self._recorded_pairs})
        models = {
            name: evaluation.__getstate__() | {"sample": None} for name, evaluation in self._models.items()
        }
        sample = self[self.baseline]._whole.sample.stored(
            *(each._whole.model for each in self._models.values())
        )
        return self._versioned(state | {"models": models, "sample": sample})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "fastml_format" not in state:
            state = self._versioned(state | {"baseline": state["ranking"][0]})
        self._check_version(state)
        models = state["evaluations"] if "pairs" in state else _restored(state["models"], state["sample"])
        Comparison.__init__(self, models, state["baseline"], state["confidence"], state.get("pairs"))

    def _sections(self) -> list[Section]:
        return display("comparison_report").sections(self)

    @property
    def _keys(self) -> Columns:
        return self[self.baseline]._keys

    @cached_property
    def _ranking(self) -> list[Any]:
        return sorted(self._models, key=lambda name: -self[name].roc_auc) if self._paired else [*self._models]

    def _statistics(self, model: Any, sliced: bool) -> Statistics:
        return (sliced and self[model]._sliced) or self[model]._whole

    def _compared(self) -> list[tuple[Any, str]]:
        """Each model but the baseline, with each metric that both have."""
        baseline = self[self.baseline]
        shared = [name for name in COMPARED if self._paired and baseline._whole.has(name)]
        models = [model for model, evaluation in self._models.items() if evaluation is not baseline]
        return [(model, name) for model in models for name in shared if self[model]._whole.has(name)]

    def _checks(self, margins: dict[str, float]) -> list[_Check]:
        """A metric that is asked for and can't be tested is an error, or a gate would pass unchecked."""
        margins = read_margins(margins)
        for name in margins:
            for model, evaluation in self._models.items():
                if (value := getattr(evaluation, name)) is None:
                    raise ValueError(f"Model {shown(model)} has no {name}, which needs {_NEEDS[name]}.")
                if np.isnan(value):
                    raise ValueError(f"{name} can't be checked: it is undefined, as a class has no rows.")
        return [
            _Check(model, name, margins.get(name, 0.0), sliced)
            for model, name in self._compared()
            if name in margins or not margins
            for sliced in ((False, True) if self._keys else (False,))
        ]

    def _need_pairing(self) -> None:
        if not self._paired:
            raise ValueError(
                "Version 0.1.0 pickled this comparison without the pairing of its rows, so its only tests "
                "are those in pairs. Compare the models again."
            )

    def _difference(self, model: Any, other: Any, name: str, sliced: bool) -> Difference:
        self._need_pairing()
        if (mirror := self._tested.get((other, model, name, sliced))) is not None:
            return mirror._replace(estimate=0 - mirror.estimate)  # unlike negation, never -0.0
        if (key := (model, other, name, sliced)) not in self._tested:
            self._tested[key] = self._statistics(model, sliced).minus(self._statistics(other, sliced), name)
        return self._tested[key]

    @np.errstate(all="ignore")
    def _columns(self, model: Any, other: Any, name: str, sliced: bool) -> Array:
        """The rows difference, low, high and pvalue, with a column for each slice."""
        found = self._difference(model, other, name, sliced)
        limits = found.interval(self.confidence, self._statistics(model, sliced).ceiling(name))
        return np.array([found.estimate, *limits, found.pvalue()]).reshape(len(_TESTED), -1)

    def _table(self, *, sliced: bool) -> Columns:
        compared = self._compared()
        values = np.hstack([self._columns(model, self.baseline, name, sliced) for model, name in compared])
        table = {
            column: np.fromiter(names, object).repeat(values.shape[1] // len(compared))
            for column, names in zip(("model", "metric"), zip(*compared))
        }
        for name, key in self._keys.items() if sliced else ():
            table[key_name(name, self._keys, (*table, *_TESTED))] = np.tile(key, len(compared))
        return table | dict(zip(_TESTED, values))


def read_margins(margins: dict[str, float]) -> dict[str, float]:
    """The margins of `regressions`, checked, under the metrics' own names."""
    named: dict[str, float] = {}
    for given, margin in margins.items():
        one_of(*COMPARED).check(name := canonical_name(given, COMPARED, macro=True), "metric", "regressions")
        real(0).check(margin, given, "regressions")
        if name in named:
            raise ValueError(f"{name} is given two margins, the second as {given}.")
        named[name] = float(margin)
    return named


def _shortfall(check: _Check, difference: Difference) -> Array:
    """The test statistic, which is positive where the model seems worse by more than the margin."""
    worse = -direction(check.metric)
    return np.atleast_1d(worse * difference.statistic(worse * check.margin))


def _restored(models: dict[Any, dict[str, Any]], stored: dict[str, Any]) -> dict[Any, Evaluation]:
    """Evaluations of one sample, which is what pairs their rows."""
    sample = Sample(**stored)
    return {
        name: Evaluation(
            *kinds.restored(state, sample, i), state["keys"], state["labels"], Notes(**state["notes"])
        )
        for i, (name, state) in enumerate(models.items())
    }


@np.errstate(all="ignore")
def _mcnemar(first: Statistics, second: Statistics) -> float:
    if not all(each.has("accuracy") and hasattr(each, "right") for each in (first, second)):
        return np.nan
    tables = first.design.count(first.right, second.right)  # type: ignore[attr-defined]
    return mcnemar(Cells.of(*tables, lone=True), exact=True)[1]


def _plain(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) and key.dtype.kind not in "mM" else key
