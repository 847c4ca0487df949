"""`Evaluator`: the evaluation of rows that arrive in batches."""

from typing import Any, Self

from fastml._inputs.parameters import NONE, integer
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Data
from fastml.evaluation._assembly import evaluations_of, facts_of, refuse_too_many_slices
from fastml.evaluation._migration import evaluator_state
from fastml.evaluation._reading.batch import Batch, Schema
from fastml.evaluation._reading.problem import check_schema, problem_of, sample_of
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Reading, ScoreType, Settings
from fastml.evaluation._streaming import binned
from fastml.evaluation._streaming.accumulator import Accumulator
from fastml.evaluation._streaming.held import BUFFER_VALUES, Buffer

_MAX_BINS = integer(4, 1 << 24) | NONE


class Evaluator(Accumulator):
    """Evaluates rows that arrive in batches, or that are spread over threads or processes.

    However the rows are cut up, the result is that of :func:`evaluate` on all of them. It keeps the
    scores and a byte a row, and less when rows without weights or groups are often tied. It can be pickled.

    Parameters
    ----------
    threshold : float, optional
        As for :func:`evaluate`.
    cost_fp, cost_fn : float, default=1
        As for :func:`evaluate`.
    pos_label, ignore_label : label, optional
        As for :func:`evaluate`.
    score_type : {"probability", "logit", "rank"}, optional
        As for :func:`evaluate`.
    labels : array-like, optional
        As for :func:`evaluate`.
    class_axis : int, optional
        As for :func:`evaluate`.
    max_bins : int, optional
        Keep at most this many bins of scores for each class in each slice, so that memory is fixed. The
        counts at the threshold and the losses stay exact, and ``roc_auc_bounds`` is certain to contain
        the exact AUC. Curves and the other metrics of the ranking treat each bin as a tie.

    Examples
    --------
    >>> import fastml
    >>> evaluator = fastml.Evaluator().update([0, 1], [0.1, 0.3]).update([0, 1], [0.6, 0.9])
    >>> evaluator.result().roc_auc
    0.75
    """

    def __init__(
        self,
        *,
        threshold: float | None = None,
        cost_fp: float = 1,
        cost_fn: float = 1,
        pos_label: Any = None,
        score_type: ScoreType | None = None,
        labels: Data = None,
        ignore_label: Any = None,
        class_axis: int | None = None,
        max_bins: int | None = None,
    ) -> None:
        settings = Settings.read(threshold, cost_fp, cost_fn, score_type, "Evaluator")
        _MAX_BINS.check(max_bins, "max_bins", "Evaluator")
        super().__init__(Reading.read(pos_label, labels, ignore_label, class_axis, "Evaluator"))
        self.threshold, (self.cost_fp, self.cost_fn), self.score_type = settings
        self.max_bins = max_bins and int(max_bins)
        self._bins: binned.Part | None = None
        self._buffer = Buffer()

    def update(
        self,
        y_true: Data,
        y_score: Data,
        *,
        sample_weight: Data = None,
        counts: Data = None,
        groups: Data = None,
        by: Data = None,
    ) -> Self:
        """Add a batch. It is copied; if it is refused, nothing changes.

        Parameters
        ----------
        y_true, y_score : array-like
            As for :func:`evaluate`.
        sample_weight, counts, groups, by : array-like, optional
            As for :func:`evaluate`. A group may have rows in many batches.

        Returns
        -------
        Evaluator
            Itself.
        """
        refuse_binned_groups(self.max_bins, groups)
        return self._update(
            y_true, {None: y_score}, sample_weight=sample_weight, counts=counts, groups=groups, by=by
        )

    def merge(self, other: "Evaluator") -> Self:
        """Add the rows of another evaluator.

        Parameters
        ----------
        other : Evaluator
            It must have the same options, and keeps its own rows.

        Returns
        -------
        Evaluator
            Itself.
        """
        return self._merge(other)

    def result(self) -> Evaluation:
        """The evaluation of all the rows so far. More may be added afterwards.

        Returns
        -------
        Evaluation
        """
        return self._result(0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._check_version(state)
        super().__setstate__(state := evaluator_state(state))
        self._bins, self._buffer = state["_bins"] and binned.Part.restored(state["_bins"]), Buffer()

    def _result(self, n_dropped: int) -> Evaluation:
        with self._lock:
            schema = self._known_schema()
            settings, held = self._settings(schema.models), self._flushed(schema) or self._all_rows()
        if isinstance(held, Batch):
            return evaluations_of(held, schema, self._reading, settings, n_dropped)[0]
        problem = problem_of(schema, self._reading, settings)
        return binned.evaluation_of(held, schema, problem, self._bin_edge(), n_dropped)

    def _settings(self, models: list[Any]) -> list[Settings]:
        return [Settings.read(self.threshold, self.cost_fp, self.cost_fn, self.score_type, "Evaluator")]

    def _held(self) -> dict[str, Any]:
        bins = self._schema and self._flushed(self._schema)
        return super()._held() | {"_bins": bins and bins.stored()}

    def _admit(self, new: Schema) -> Schema:
        schema = super()._admit(new)
        if self.max_bins and schema.n_columns and schema != self._schema:
            assumed = _with_columns(schema)
            check_schema(assumed, self._reading, self._settings(schema.models))
            if self._schema is not None:  # the rows so far were binned on their own assumption
                assumed.joined(_with_columns(self._schema))
            refuse_oversize(64 * _confusion_size(schema), f"Counting {schema.n_columns:,} classes")
        return schema

    def _add(self, batch: Batch, schema: Schema) -> None:
        if not self.max_bins:
            return super()._add(batch, schema)
        buffer = self._buffer.plus(batch)
        # A flush reads all that is held, and fills a confusion matrix; that must cost little a row.
        overhead = self._bins.size if self._bins else _confusion_size(schema)
        if buffer.n_values >= max(overhead, scaled_size(BUFFER_VALUES << (self.max_bins > 1 << 15))):
            self._bins, buffer = self._bins_with(self._part_of(buffer.whole(), schema)), Buffer()
        self._buffer = buffer
        return None

    def _add_held(self, held: dict[str, Any], schema: Schema) -> None:
        if self.max_bins:
            _with_columns(schema).joined(_with_columns(Schema(**held["_schema"])))
            self._bins = self._bins_with(binned.Part.restored(held["_bins"]))
        else:
            super()._add_held(held, schema)

    def _bin_edge(self) -> float:
        """The threshold, if the scores turn out to have one."""
        return self._settings([])[0].resolved(within_unit_range=True).threshold or 0.0

    def _flushed(self, schema: Schema) -> binned.Part | None:
        """The bins, with every buffered row in them."""
        if self._buffer.batches:
            self._bins, self._buffer = self._bins_with(self._part_of(self._buffer.whole(), schema)), Buffer()
        return self._bins

    def _part_of(self, batch: Batch, schema: Schema) -> binned.Part:
        refuse_too_many_slices(schema := _with_columns(schema), len(batch.sizes))
        problem = problem_of(schema, self._reading, self._settings([]))
        sample = sample_of(batch, problem, schema.columns)
        facts = facts_of(schema, problem, batch.sizes, sample.scores[0].dtype)
        sums = binned.additive_sums(sample, problem, facts)
        return binned.part_of(sample, batch.keys, sums, facts.n_classes)

    def _bins_with(self, part: binned.Part) -> binned.Part:
        assert self.max_bins
        return binned.absorb(part, self._bins, self.max_bins, self._bin_edge())


def refuse_binned_groups(max_bins: int | None, groups: Data) -> None:
    if max_bins and groups is not None:
        raise ValueError(
            "groups needs every row, and max_bins keeps only bins of them. Leave out one of the two."
        )


def _confusion_size(schema: Schema) -> int:
    return 0 if schema.multilabel else schema.n_columns**2


def _with_columns(schema: Schema) -> Schema:
    """Bins can't wait for every class to appear, so until then the labels are taken to number the columns."""
    return schema._replace(columns=schema.columns or list(range(schema.n_columns)) or None)
