"""`compare` and `Comparer`: several models' scores on the same rows, at once or in batches."""

from collections.abc import Mapping
from typing import Any, Self

from fastml._inputs.binary import listed
from fastml._inputs.columns import column_names, frame_columns, is_frame
from fastml._inputs.parameters import CONFIDENCE
from fastml._runtime.types import Container, Data
from fastml.evaluation._assembly import evaluations_of
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._evaluate import evaluate_models, from_data, refuse_without_data
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Reading, ScoreType, Settings
from fastml.evaluation._streaming.accumulator import Accumulator


def compare(
    y_true: Data,
    scores: Data,
    *,
    data: Any = None,
    baseline: Any = None,
    threshold: float | Mapping[Any, float] | None = None,
    cost_fp: float = 1,
    cost_fn: float = 1,
    pos_label: Any = None,
    score_type: ScoreType | Mapping[Any, ScoreType] | None = None,
    sample_weight: Data = None,
    counts: Data = None,
    groups: Data = None,
    by: Data = None,
    labels: Data = None,
    ignore_label: Any = None,
    class_axis: int | None = None,
    confidence: float = 0.95,
    drop_missing: bool = False,
    progress: bool = False,
) -> Comparison:
    """Set models against a baseline row by row, overall and by slice, and rank them by AUC.

    Parameters
    ----------
    y_true : array-like
        True labels, as for :func:`evaluate`.
    scores : dict or data frame
        Each model's name and its scores, which may be a matrix. With `data`, a list of the models'
        columns, or a dict of each model's column or list of columns.
    data : table, stream, path or list of paths, optional
        As for :func:`evaluate`.
    baseline : optional
        The name of the model that the others are set against. The default is the first.
    threshold : float or dict, optional
        As for :func:`evaluate`, for all the models or by name.
    cost_fp, cost_fn : float, default=1
        As for :func:`evaluate`.
    pos_label, ignore_label : label, optional
        As for :func:`evaluate`.
    score_type : {"probability", "logit", "rank"} or dict, optional
        As for :func:`evaluate`, for all the models or by name.
    sample_weight, counts, groups, by, labels : array-like, optional
        As for :func:`evaluate`.
    class_axis : int, optional
        As for :func:`evaluate`.
    confidence : float, default=0.95
        The level of the intervals, and of ``regressions``.
    drop_missing, progress : bool, default=False
        As for :func:`evaluate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fastml
    >>> comparison = fastml.compare([0, 0, 1, 1], {"old": [1, 3, 2, 4], "new": [1, 2, 3, 4]})
    >>> comparison.ranking, comparison.differences["difference"][0].item(), comparison.regressions()
    (['new', 'old'], 0.25, [])
    """
    comparer = Comparer(
        baseline=baseline,
        threshold=threshold,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        score_type=score_type,
        confidence=confidence,
        **Reading.read(pos_label, labels, ignore_label, class_axis, "compare")._asdict(),
    )
    extras = {"sample_weight": sample_weight, "counts": counts, "groups": groups, "by": by}
    if data is not None:
        return from_data(comparer, data, drop_missing, progress, y_true=y_true, y_score=scores, **extras)
    refuse_without_data(y_true, drop_missing)
    models = _read_models(scores)
    evaluations = evaluate_models(comparer._reading, y_true, models, extras, comparer._settings(list(models)))
    return comparer._comparison(list(models), evaluations)


class Comparer(Accumulator):
    """Compares models on rows that arrive in batches. The result is that of :func:`compare` on all of them.

    Tests are paired row by row, so it keeps every model's scores. It can be pickled.

    Parameters
    ----------
    baseline : optional
        As for :func:`compare`.
    threshold : float or dict, optional
        As for :func:`compare`.
    cost_fp, cost_fn : float, default=1
        As for :func:`compare`.
    pos_label, ignore_label : label, optional
        As for :func:`compare`.
    score_type : {"probability", "logit", "rank"} or dict, optional
        As for :func:`compare`.
    labels : array-like, optional
        As for :func:`compare`.
    class_axis : int, optional
        As for :func:`compare`.
    confidence : float, default=0.95
        As for :func:`compare`.

    Examples
    --------
    >>> import fastml
    >>> comparer = fastml.Comparer().update([0, 1], {"old": [1, 2], "new": [1, 3]})
    >>> comparer.update([0, 1], {"old": [3, 4], "new": [2, 4]}).result().ranking
    ['new', 'old']
    """

    def __init__(
        self,
        *,
        baseline: Any = None,
        threshold: float | Mapping[Any, float] | None = None,
        cost_fp: float = 1,
        cost_fn: float = 1,
        pos_label: Any = None,
        score_type: ScoreType | Mapping[Any, ScoreType] | None = None,
        labels: Data = None,
        ignore_label: Any = None,
        class_axis: int | None = None,
        confidence: float = 0.95,
    ) -> None:
        CONFIDENCE.check(confidence, "confidence", "compare")
        super().__init__(Reading.read(pos_label, labels, ignore_label, class_axis, "compare"))
        self.threshold = dict(threshold) if isinstance(threshold, Mapping) else threshold
        self.score_type = dict(score_type) if isinstance(score_type, Mapping) else score_type
        self.baseline, self.cost_fp, self.cost_fn, self.confidence = baseline, cost_fp, cost_fn, confidence
        self._settings([None, *(model for _, model in self._named())])

    def update(
        self,
        y_true: Data,
        scores: Data,
        *,
        sample_weight: Data = None,
        counts: Data = None,
        groups: Data = None,
        by: Data = None,
    ) -> Self:
        """Add a batch. It is copied; if it is refused, nothing changes.

        Parameters
        ----------
        y_true : array-like
            As for :func:`compare`.
        scores : dict or data frame
            As for :func:`compare`, with the same models in every batch.
        sample_weight, counts, groups, by : array-like, optional
            As for :func:`compare`. A group may have rows in many batches.

        Returns
        -------
        Comparer
            Itself.
        """
        models, schema = _read_models(scores), self._schema
        if schema is not None and models.keys() == set(schema.models):
            models = {name: models[name] for name in schema.models}
        return self._update(y_true, models, sample_weight=sample_weight, counts=counts, groups=groups, by=by)

    def merge(self, other: "Comparer") -> Self:
        """Add the rows of another comparer.

        Parameters
        ----------
        other : Comparer
            It must have the same options, and keeps its own rows.

        Returns
        -------
        Comparer
            Itself.
        """
        return self._merge(other)

    def result(self) -> Comparison:
        """The comparison on all the rows so far. More may be added afterwards.

        Returns
        -------
        Comparison
        """
        return self._result(0)

    def _result(self, n_dropped: int) -> Comparison:
        with self._lock:
            schema, batch = self._known_schema(), self._all_rows()
        evaluations = evaluations_of(batch, schema, self._reading, self._settings(schema.models), n_dropped)
        return self._comparison(schema.models, evaluations)

    def _comparison(self, models: list[Any], evaluations: list[Evaluation]) -> Comparison:
        baseline = models[0] if self.baseline is None else models[models.index(self.baseline)]
        return Comparison(dict(zip(models, evaluations)), baseline, self.confidence)

    def _named(self) -> list[tuple[str, Any]]:
        """Each option that names a model, with that model."""
        options = {"threshold": self.threshold, "score_type": self.score_type}
        named = [
            (option, model) for option, each in options.items() if isinstance(each, dict) for model in each
        ]
        return named if self.baseline is None else [*named, ("baseline", self.baseline)]

    def _settings(self, models: list[Any]) -> list[Settings]:
        for option, model in self._named():
            if model not in models:
                raise ValueError(
                    f"{option} names the model {model!r}, but scores doesn't; it has {listed(models)}."
                )

        def of(model: Any, option: Any) -> Any:
            return option.get(model) if isinstance(option, dict) else option

        costs = self.cost_fp, self.cost_fn
        return [
            Settings.read(of(model, self.threshold), *costs, of(model, self.score_type), "compare")
            for model in models
        ]


def _read_models(scores: Data) -> dict[Any, Container]:
    if isinstance(scores, Mapping):
        named = list(scores.items())
    elif is_frame(scores):
        named = list(zip(column_names(scores), frame_columns(scores)))
    else:
        raise TypeError(f"scores must be a dict or frame of models' scores, got {type(scores).__name__}.")
    if len(models := dict(named)) < max(len(named), 2):
        raise ValueError(
            f"scores needs two or more models with distinct names, got {[name for name, _ in named]}."
        )
    return models
