"""`compare`: several models' scores on the same rows."""

from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from fastml._inputs.binary import in_safe_range, positive_label, read_classes, read_vector, weights_for
from fastml._inputs.columns import column_names, frame_columns, library_of
from fastml._inputs.slices import read_groups
from fastml._inputs.vectors import check_lengths, shown
from fastml._primitives.arrays.order_keys import keying
from fastml._runtime.report import Report, Section, as_text, counted, cutoff, share, span, strict_json
from fastml._runtime.types import Array, Data
from fastml.evaluation._binary import BinaryEvaluation, measure, two_labels
from fastml.evaluation._evaluate import checked
from fastml.evaluation._result import CONFIDENCE, Evaluation
from fastml.evaluation._settings import Settings
from fastml.metrics._inference.paired import auc_difference, holm, mcnemar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Report):
    """Models ranked by AUC, with a test of each pair. :func:`~fastml.compare` makes it.

    Attributes
    ----------
    evaluations : dict
        Each model's :class:`Evaluation`, best first. ``comparison[name]`` gives one.
    ranking : list
        The models' names, best first.
    pairs : dict of ndarray
        Columns with a row for each pair, in which ``a`` ranks above ``b``: the AUC ``difference``
        with its interval ``low`` to ``high``; ``delong_pvalue`` and ``mcnemar_pvalue``, adjusted
        by Holm's method; and each before that, as ``delong_unadjusted`` and
        ``mcnemar_unadjusted``. McNemar's test is NaN unless both models have a threshold.
    confidence : float
        The level of the intervals, which are not adjusted.
    """

    def __init__(
        self, evaluations: dict[Any, Evaluation], pairs: dict[str, Array], confidence: float
    ) -> None:
        self.evaluations, self.pairs, self.confidence = evaluations, pairs, confidence
        self.ranking = list(evaluations)

    def __getitem__(self, name: Any) -> Evaluation:
        return self.evaluations[name]

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Overlay the models' curves, and draw their AUCs and the best one's lead, with intervals.

        It needs matplotlib. Pass an empty `figure` to draw in; the default is a new one from pyplot.
        """
        from fastml.evaluation._display.plots import plot_comparison

        return plot_comparison(self, figure)

    def to_dict(self) -> dict[str, Any]:
        """The ranking, each model's figures and the pairs, as strict JSON values."""
        return {
            "ranking": strict_json(self.ranking),
            "evaluations": [evaluation.to_dict() for evaluation in self.evaluations.values()],
            "pairs": strict_json(self.pairs),
            "confidence": self.confidence,
        }

    def _heading(self) -> str:
        best = self[self.ranking[0]]
        rows = counted(best.n_rows, "row")
        return f"Comparison of {len(self.ranking)} models on {rows}, positive class {shown(best.pos_label)}"

    def _sections(self) -> list[Section]:
        level = f"{100 * self.confidence:g}% interval"
        models = [["model", "ROC AUC", level, "threshold", "accuracy"]]
        for name, own in self.evaluations.items():
            decided = ["", ""] if own.accuracy is None else [cutoff(own.threshold), share(own.accuracy)]
            interval = span(own.interval("roc_auc", self.confidence))
            models.append([as_text(name), share(own.roc_auc), interval, *decided])
        pairs = [["pair", "AUC lead", level, "DeLong p", "McNemar p"]]
        columns = ("a", "b", "difference", "low", "high", "delong_pvalue", "mcnemar_pvalue")
        for a, b, difference, low, high, *pvalues in zip(*map(self.pairs.__getitem__, columns)):
            tests = ["" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in pvalues]
            pairs.append([f"{as_text(a)} vs {as_text(b)}", share(difference), span((low, high)), *tests])
        return [
            Section(self._heading(), models, "<><>>", headed=True),
            Section("Each pair, with Holm-adjusted p-values", pairs, "<><>>", headed=True),
        ]


def compare(
    y_true: Data,
    scores: Data,
    *,
    threshold: float | Mapping[Any, float] | None = None,
    cost_fp: float = 1,
    cost_fn: float = 1,
    pos_label: Any = None,
    sample_weight: Data = None,
    groups: Data = None,
    confidence: float = 0.95,
) -> Comparison:
    """Rank models by AUC on the same rows, and test whether each pair really differs.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels, of two classes.
    scores : dict or data frame
        Each model's name and its scores.
    threshold : float or dict, optional
        The threshold for McNemar's test, for all models or by name. The default is that of
        :func:`evaluate`.
    cost_fp, cost_fn, pos_label, sample_weight, groups
        As for :func:`evaluate`.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fastml
    >>> fastml.compare([0, 0, 1, 1], {"old": [1, 3, 2, 4], "new": [1, 2, 3, 4]}).ranking
    ['new', 'old']
    """
    CONFIDENCE.check(confidence, "confidence", "compare")
    models = _read_models(scores)
    thresholds = threshold if isinstance(threshold, Mapping) else dict.fromkeys(models, threshold)
    if unknown := [name for name in thresholds if name not in models]:
        raise ValueError(f"threshold names the model {unknown[0]!r}, but scores doesn't.")
    classes = read_classes(y_true)
    n_rows = check_lengths(y_true=classes, **{_title(name): own for name, own in models.items()})
    weights = weights_for(classes, next(iter(models.values())), sample_weight, negative_ok=False)
    weights, groups = in_safe_range(weights, rescale=False), read_groups(groups, n_rows)
    positive = positive_label(classes.levels, pos_label)

    evaluations, influence, right = {}, {}, {}
    for name, own in models.items():
        rows = classes.rows(positive, own, weights, _title(name))
        settings = Settings.read(thresholds.get(name), cost_fp, cost_fn, "compare")
        measured, (influence[name],) = measure(rows, settings, groups, None, influences=True)
        evaluations[name] = checked(BinaryEvaluation(measured, two_labels(classes.levels, positive)))
        if (cut := evaluations[name].threshold) is not None:
            right[name] = keying(own.dtype).reaching(own, cut) == rows.positives()
    evaluations = dict(sorted(evaluations.items(), key=lambda item: -item[1].roc_auc))

    pairs, table = list(combinations(evaluations, 2)), []
    for a, b in pairs:
        gap = evaluations[a].roc_auc - evaluations[b].roc_auc
        lead = auc_difference(gap, influence[a], influence[b], rows, measured.figures.summary, groups)
        decided = mcnemar(right[a], right[b], weights, groups, True)[1] if {a, b} <= right.keys() else np.nan
        table.append((lead.estimate, *lead.interval(confidence), lead.pvalue(), decided))
    difference, low, high, delong, decided_pvalues = np.array(table).T
    columns = {
        **{side: np.fromiter(names, object) for side, names in zip("ab", zip(*pairs))},
        "difference": difference,
        "low": low,
        "high": high,
        "delong_pvalue": holm(delong),
        "mcnemar_pvalue": holm(decided_pvalues),
        "delong_unadjusted": delong,
        "mcnemar_unadjusted": decided_pvalues,
    }
    return Comparison(evaluations, columns, confidence)


def _title(name: Any) -> str:
    return f"scores[{name!r}]"


def _read_models(scores: Data) -> dict[Any, Array]:
    if isinstance(scores, Mapping):
        named = list(scores.items())
    elif library_of(scores) and len(getattr(scores, "shape", ())) == 2:
        named = list(zip(column_names(scores), frame_columns(scores)))
    else:
        raise TypeError(f"scores must be a dict or frame of models' scores, got {type(scores).__name__}.")
    models = {name: read_vector(data, _title(name)) for name, data in named}
    if len(models) < max(len(named), 2):
        raise ValueError(f"scores needs two or more models with distinct names, got {[n for n, _ in named]}.")
    return models
