"""What `compare` returns."""

import os
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from fastml._inputs.parameters import one_of, real
from fastml._inputs.vectors import shown
from fastml._runtime.report import Report, Section, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array
from fastml.evaluation._result import Evaluation, Notes, display
from fastml.evaluation._sample import Sample
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.names import COMPARED, direction, own_name
from fastml.metrics._inference.paired import Difference, holm, mcnemar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Columns = dict[str, Array]
_TESTED = ("difference", "low", "high", "pvalue")


class Comparison(Report, Stored):
    """Models on the same rows, each set against a baseline. :func:`~fastml.compare` makes it.

    It prints as a report, and runs each test when that is first read.
    """

    baseline: Any
    """The name of the model that the others are set against."""
    confidence: float
    """The level of the intervals, which are not adjusted, and of :meth:`regressions`, which is."""

    def __init__(self, models: dict[Any, Evaluation], baseline: Any, confidence: float) -> None:
        self._models, self.baseline, self.confidence = models, baseline, confidence
        self._tested: dict[tuple[Any, Any, str, bool], Difference] = {}
        for evaluation in models.values():
            for statistics in filter(None, (evaluation._whole, evaluation._sliced)):
                statistics.paired = True

    def __getitem__(self, name: Any) -> Evaluation:
        return self._models[name]

    @property
    def evaluations(self) -> dict[Any, Evaluation]:
        """Each model's :class:`Evaluation`, best AUC first. ``comparison[name]`` gives one."""
        return dict(sorted(self._models.items(), key=lambda item: -item[1].roc_auc))

    @property
    def ranking(self) -> list[Any]:
        """The models' names, best AUC first."""
        return list(self.evaluations)

    @property
    def n_dropped(self) -> int:
        """How many incomplete rows ``drop_missing`` left out."""
        return self[self.baseline].n_dropped

    @cached_property
    def differences(self) -> Columns:
        """Columns with a row for each model and metric: its ``difference``, model minus baseline.

        ``low`` and ``high`` are its interval, and ``pvalue`` is two-sided. Neither is adjusted.
        """
        return self._table(sliced=False)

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
        tests = [
            (*test, sliced)
            for test in self._margins(margins)
            for sliced in ((False, True) if self._keys else (False,))
        ]
        found = [self._difference(model, self.baseline, name, sliced) for model, name, _, sliced in tests]
        if not found:
            return []
        with np.errstate(all="ignore"):
            signs = [-direction(name) for _, name, _, _ in tests]
            statistics = [
                sign * each.statistic(sign * test[2]) for each, sign, test in zip(found, signs, tests)
            ]
            pvalues = holm(np.concatenate(list(map(Difference.tail, found, statistics))))
        starts, alarms = np.cumsum([0, *map(len, statistics)]), np.flatnonzero(pvalues < 1 - self.confidence)
        regressions = []
        for at in alarms[np.lexsort((-np.concatenate(statistics)[alarms], pvalues[alarms]))]:
            test = starts.searchsorted(at, "right") - 1
            (model, metric, _, sliced), i = tests[test], at - starts[test]
            keys = {name: _plain(key[i]) for name, key in self._keys.items()} if sliced else None
            where = {"model": model, "metric": metric, "slice": keys}
            regressions.append(
                where | {"difference": found[test].estimate.item(i), "pvalue": pvalues.item(at)}
            )
        return regressions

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
        names = (
            "ranking",
            "baseline",
            "differences",
            "slice_differences",
            "pairs",
            "confidence",
            "n_dropped",
        )
        result = {name: strict_json(getattr(self, name)) for name in names}
        return result | {"evaluations": [evaluation.to_dict() for evaluation in self.evaluations.values()]}

    def __getstate__(self) -> dict[str, Any]:
        models = {name: evaluation.__getstate__() for name, evaluation in self._models.items()}
        return self._versioned({"models": models, "baseline": self.baseline, "confidence": self.confidence})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._check_version(state)
        each = list(state["models"].values())
        sample = Sample(**each[0]["sample"] | {"scores": [model["sample"]["scores"][0] for model in each]})
        evaluations = (
            Evaluation(
                *kinds.restored(model, sample, i), model["keys"], model["labels"], Notes(**model["notes"])
            )
            for i, model in enumerate(each)
        )
        Comparison.__init__(
            self, dict(zip(state["models"], evaluations)), state["baseline"], state["confidence"]
        )

    def _sections(self) -> list[Section]:
        return display("comparison_report").sections(self)

    @property
    def _keys(self) -> Columns:
        return self[self.baseline]._keys

    def _compared(self) -> list[tuple[Any, str]]:
        """Each model but the baseline, with each metric that both have."""
        shared = [name for name in COMPARED if self[self.baseline]._whole.has(name)]
        models = [model for model in self._models if model != self.baseline]
        return [(model, name) for model in models for name in shared if self[model]._whole.has(name)]

    def _margins(self, margins: dict[str, float]) -> list[tuple[Any, str, float]]:
        if not margins:
            return [(model, name, 0.0) for model, name in self._compared()]
        margins = read_margins(margins)
        for name in margins:
            if lacking := [
                model for model, evaluation in self._models.items() if not evaluation._whole.has(name)
            ]:
                raise ValueError(
                    f"Model {shown(lacking[0])} has no {name}: it needs probabilities, or a threshold."
                )
        return [(model, name, margins[name]) for model, name in self._compared() if name in margins]

    def _difference(self, model: Any, other: Any, name: str, sliced: bool) -> Difference:
        if (mirror := self._tested.get((other, model, name, sliced))) is not None:
            return mirror._replace(estimate=-mirror.estimate)
        if (key := (model, other, name, sliced)) not in self._tested:
            first, second = (self[each]._sliced if sliced else self[each]._whole for each in (model, other))
            assert first is not None and second is not None
            self._tested[key] = first.minus(second, name)
        return self._tested[key]

    @np.errstate(all="ignore")
    def _columns(self, model: Any, other: Any, name: str, sliced: bool) -> Array:
        """The rows difference, low, high and pvalue, with a column for each slice."""
        found, statistics = (
            self._difference(model, other, name, sliced),
            self[model]._sliced if sliced else self[model]._whole,
        )
        assert statistics is not None
        return np.array(
            [found.estimate, *found.interval(self.confidence, statistics.ceiling(name)), found.pvalue()]
        )

    def _table(self, *, sliced: bool) -> Columns:
        compared = self._compared()
        values = np.hstack([self._columns(model, self.baseline, name, sliced) for model, name in compared])
        n_slices = values.shape[1] // len(compared)
        names = {
            column: np.fromiter(each, object).repeat(n_slices)
            for column, each in zip(("model", "metric"), zip(*compared))
        }
        taken = {*names, *_TESTED}
        keys = {
            f"key_{name}" if name in taken else name: np.tile(key, len(compared))
            for name, key in self._keys.items()
        }
        return names | (keys if sliced else {}) | dict(zip(_TESTED, values))


def read_margins(margins: dict[str, float]) -> dict[str, float]:
    """The margins of `regressions`, checked, under the metrics' own names."""
    named = {own_name(name, COMPARED, macro=False): margin for name, margin in margins.items()}
    for name, margin in named.items():
        one_of(*COMPARED).check(name, "metric", "regressions")
        real(0).check(margin, name, "regressions")
    return named


@np.errstate(all="ignore")
def _mcnemar(first: Statistics, second: Statistics) -> float:
    if not all(each.has("accuracy") and hasattr(each, "right") for each in (first, second)):
        return np.nan
    return mcnemar(first.design.count(first.right, second.right), exact=True)[1]  # type: ignore[attr-defined]


def _plain(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) and key.dtype.kind not in "mM" else key
