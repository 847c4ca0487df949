"""`Evaluator`: the evaluation of rows that arrive in batches."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastml._inputs.binary import Classes, in_safe_range, listed, positive_label, read_classes, read_scores
from fastml._inputs.columns import is_missing
from fastml._inputs.parameters import NONE, integer
from fastml._inputs.score_matrices import read_column_labels
from fastml._inputs.slices import Slicing, read_slicing
from fastml._inputs.vectors import check_lengths, read_weights, refuse_nonfinite, refuse_zero_weight
from fastml._primitives.arrays.order_keys import has_big_integers
from fastml._primitives.counting.factorize import code_dtype, recode
from fastml._primitives.ranking.ranking import Ranking
from fastml._primitives.ranking.slices import SlicedRanking, probability_sums
from fastml._runtime.pool import scaled_size
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml.evaluation._binary import BinaryEvaluation, Measured, Slices, summary_of, two_labels
from fastml.evaluation._evaluate import checked, evaluate_read, refuse_column_labels
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics import BinaryFigures
from fastml.evaluation._streaming.parts import Keys, Part, align, as_one_batch, join, part_of
from fastml.evaluation._streaming.sketch import Entries, as_ties, coarsen, concatenate, into_bins, merge_ties

_BUFFER_ROWS = 1 << 21
_BUFFER_ROWS_PER_BIN = 32
_BUFFER_BATCHES = 1 << 11  # each takes as much memory as some fifty rows
_MAX_BINS = integer(4, 1 << 24) | NONE


class _Seen(NamedTuple):
    """What all batches must agree on."""

    labels: list[Any]  # in order of appearance
    shape: tuple[int, ...]  # of one row's scores
    dtype: str
    big_integers: bool
    weighted: bool
    key_kinds: dict[str, str | None]

    def joined(self, other: "_Seen") -> "_Seen":
        if self == other:
            return self
        labels = [*self.labels, *(label for label in other.labels if label not in self.labels)]
        dtype, big = np.result_type(self.dtype, other.dtype), self.big_integers or other.big_integers
        if len({_kind(label) for label in labels}) > 1:
            raise ValueError(f"y_true mixes labels of different types between batches: {listed(labels)}.")
        if self.shape != other.shape:
            raise ValueError(f"A row of y_score had shape {self.shape} before, and now has {other.shape}.")
        if big and dtype.kind == "f":
            raise ValueError("y_score mixes dtypes between batches, which would round integers above 2**53.")
        if list(self.key_kinds) != list(other.key_kinds):
            raise ValueError(
                f"by had the columns {list(self.key_kinds)}, and now has {list(other.key_kinds)}."
            )
        kinds = {name: kind or other.key_kinds[name] for name, kind in self.key_kinds.items()}
        for name, kind in other.key_kinds.items():
            if kind not in (None, kinds[name]):
                raise ValueError(
                    f"by ({name}) held {kinds[name]} values before, and now holds {kind} values."
                )
        return _Seen(labels, self.shape, dtype.str, big, self.weighted or other.weighted, kinds)


def _kind(value: Any) -> str:
    return "numeric" if isinstance(value, int | float | np.number | np.bool_) else type(value).__name__


class Evaluator(Stored):
    """Evaluates rows that arrive in batches, or that are spread over processes.

    However the rows are cut up, the result is that of :func:`evaluate` on all of them. It keeps
    about one score a row, and less when many are tied. It can be pickled.

    Parameters
    ----------
    threshold, cost_fp, cost_fn, pos_label, labels
        As for :func:`evaluate`.
    max_bins : int, optional
        Keep at most this many bins of scores for each slice, so that memory is fixed. The counts
        at the threshold, log loss and Brier score stay exact, and ``roc_auc_bounds`` is certain
        to contain the exact AUC. Curves and the other figures treat each bin as a tie. For one
        score a row only.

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
        labels: Data = None,
        max_bins: int | None = None,
    ) -> None:
        self.threshold, (self.cost_fp, self.cost_fn) = Settings.read(threshold, cost_fp, cost_fn, "Evaluator")
        _MAX_BINS.check(max_bins, "max_bins", "Evaluator")
        self.pos_label = pos_label.item() if isinstance(pos_label, np.generic) else pos_label
        self.labels = None if labels is None else read_column_labels(labels)
        self.max_bins = max_bins and int(max_bins)
        self._seen: _Seen | None = None
        self._batches: list[tuple[Entries, Keys]] = []
        self._n_buffered = 0
        self._whole: list[Part] = []  # parts whose entries are single rows
        self._merged: list[Part] = []  # at most one, whose entries are ties or bins

    def update(self, y_true: Data, y_score: Data, *, sample_weight: Data = None, by: Data = None) -> Self:
        """Add a batch, with the arguments of :func:`evaluate`. It is copied; if refused, nothing changes."""
        classes, scores = read_classes(y_true), read_scores(y_score)
        if not len(classes) and not len(scores):
            return self
        n_rows = check_lengths(y_true=classes, y_score=scores)
        weights = read_weights(sample_weight, n_rows)
        if weights is not None and weights.max() > 1:  # whether they are too small depends on all the batches
            in_safe_range(weights, rescale=False)
        refuse_nonfinite(scores, "y_score")
        keys, slices = ({}, None) if by is None else read_slicing(by, n_rows)

        dtype, big = scores.dtype.newbyteorder("="), has_big_integers(scores)
        kinds = {name: next((_kind(v) for v in key if not is_missing(v)), None) for name, key in keys.items()}
        seen = self._admit(
            _Seen(classes.levels, scores.shape[1:], dtype.str, big, weights is not None, kinds)
        )
        if scores.ndim == 1:
            truth = classes.rows(positive_label(seen.labels, self.pos_label), scores, None).positives()
        else:
            truth = _relabelled(classes.codes(), classes.levels, seen)

        self._seen = seen
        copies = np.array(scores, dtype), None if weights is None else weights.copy()
        self._batches.append((Entries(truth, *copies, None, slices), keys))
        self._n_buffered += n_rows
        if self._n_buffered >= self._buffer_rows():
            self._flush()
        elif len(self._batches) >= _BUFFER_BATCHES:
            self._batches = [as_one_batch(self._batches)]
        return self

    def merge(self, other: "Evaluator") -> Self:
        """Add the rows of another evaluator, which must have the same settings and keeps its own rows."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"Only another Evaluator can be merged, got {type(other).__name__}.")
        for name in ("threshold", "cost_fp", "cost_fn", "pos_label", "labels", "max_bins"):
            if (mine := getattr(self, name)) != (theirs := getattr(other, name)):
                raise ValueError(
                    f"Evaluators with different {name} can't be merged: {mine!r} and {theirs!r}."
                )
        if other._seen is None:
            return self
        seen = self._admit(other._seen)
        other._flush()
        parts = other._whole
        if seen.shape:
            codes = [_relabelled(part.entries.truth, other._seen.labels, seen) for part in parts]
            parts = [
                part._replace(entries=part.entries._replace(truth=own)) for part, own in zip(parts, codes)
            ]
        for part in other._merged:
            self._absorb(part)
        self._seen, self._whole = seen, self._whole + parts
        return self

    def result(self) -> Evaluation:
        """The evaluation of all the rows so far. More may be added afterwards."""
        if self._seen is None:
            raise ValueError("The Evaluator has no rows yet; call update first.")
        self._flush()
        seen, part = self._seen, join(self._whole + self._merged)
        entries, n_slices = part.entries, len(part.n_rows)
        refuse_zero_weight(entries.weights)
        if entries.weights is not None and entries.weights.max() < 1:
            in_safe_range(entries.weights, rescale=False)
        if seen.shape:
            return self._result_of_matrix(part, seen)

        # Summed only now if possible, since the log loss is clipped by the dtype that all the batches share.
        sums = (
            part.probability_sums
            if self.max_bins
            else probability_sums(entries.rows(), entries.slices, n_slices)
        )
        settings = self._settings().resolved(sums is not None)
        everyone, hidden, own_hidden, bins = entries, None, None, None
        if self.max_bins:
            # Slices' bins overlap, but each lies within one bin of the coarsest slice.
            everyone = coarsen(
                entries._replace(slices=None), part.shifts.max(keepdims=True), self._bin_edge()
            )
            lows, highs = everyone.scores[::2], everyone.scores[1::2]
            bins = lows[lows < highs], highs[lows < highs]
            (everyone, hidden), (entries, own_hidden) = as_ties(everyone, 1), as_ties(entries, n_slices)

        ranking, slices = Ranking(everyone.rows()), None
        totals = part.n_rows.sum(keepdims=True), None if sums is None else sums.sum(axis=1, keepdims=True)
        figures = BinaryFigures(
            summary_of(ranking, settings), settings, *totals, seen.weighted, unordered=hidden
        )
        if entries.slices is not None:
            sliced = SlicedRanking(entries.rows(), entries.slices, n_slices)
            summary = sliced.summarize(*settings)[0]
            own = replace(
                figures, summary=summary, n_rows=part.n_rows, probability_sums=sums, unordered=own_hidden
            )
            slices = Slices(part.keys, sliced, own)
        labels = two_labels(seen.labels, positive_label(seen.labels, self.pos_label))
        return checked(BinaryEvaluation(Measured(ranking, figures, slices, bins), labels))

    def _result_of_matrix(self, part: Part, seen: _Seen) -> Evaluation:
        truth, scores, weights, _, slices = part.entries
        levels = sorted(seen.labels)
        codes = _relabelled(truth, seen.labels, seen._replace(labels=levels))
        classes = Classes(codes, levels, list(range(len(levels))))
        slicing = None if slices is None else Slicing(part.keys, slices)
        return evaluate_read(
            classes, scores, weights, self._settings(), self.pos_label, self.labels, None, slicing
        )

    def _settings(self) -> Settings:
        return Settings(self.threshold, (self.cost_fp, self.cost_fn))

    def _bin_edge(self) -> Any:
        """The threshold, if the scores turn out to have one."""
        return self._settings().resolved(are_probabilities=True).threshold

    def _admit(self, new: _Seen) -> _Seen:
        """What will have been seen with some new rows, or the reason that they don't fit."""
        seen = new if self._seen is None else self._seen.joined(new)
        if not seen.shape:
            refuse_column_labels(self.labels)
            positive_label(seen.labels, self.pos_label)
        elif self.max_bins:
            raise ValueError("max_bins needs one score a row. Of a matrix, pass the positive class's column.")
        elif len(seen.labels) > seen.shape[0] or len(self.labels or range(seen.shape[0])) != seen.shape[0]:
            names = self.labels or seen.labels
            raise ValueError(
                f"y_score has {seen.shape[0]} columns for {len(names)} classes: {listed(names)}."
            )
        elif unknown := [label for label in seen.labels if label not in (self.labels or seen.labels)]:
            raise ValueError(f"y_true has the label {unknown[0]!r}, but labels doesn't.")
        return seen

    def _buffer_rows(self) -> int:
        """Enough rows that merging them with what is held costs little a row."""
        held = len(self._merged[0].entries.truth) if self._merged else 0
        wanted = _BUFFER_ROWS_PER_BIN * max(self.max_bins or _BUFFER_ROWS, 1 << 12)
        return max(held, scaled_size(min(wanted, _BUFFER_ROWS)))

    def _flush(self) -> None:
        if not self._batches:
            return
        part = part_of(self._batches, summed=bool(self.max_bins))
        if self.max_bins:
            self._absorb(part)
        elif part.entries.scores.ndim == 1 and (ties := merge_ties(part.entries, len(part.n_rows))):
            self._absorb(part._replace(entries=ties))
        else:
            self._whole.append(part)
        self._batches, self._n_buffered = [], 0

    def _absorb(self, part: Part) -> None:
        """Merge a part into the ties or bins that are held."""
        whole, (new, *held) = align([part, *self._merged])
        if self.max_bins:
            bins, shifts = into_bins(
                new, (held or [whole.entries])[0], whole.shifts, self.max_bins, self._bin_edge()
            )
            self._merged = [whole._replace(entries=bins, shifts=shifts)]
        else:
            ties = merge_ties(concatenate([new, *held]), len(whole.n_rows), always=True)
            self._merged = [whole._replace(entries=ties or new)]

    def __getstate__(self) -> dict[str, Any]:
        self._flush()
        state = super().__getstate__()
        del state["_batches"], state["_n_buffered"]
        parts = {name: [part.stored() for part in state[name]] for name in ("_whole", "_merged")}
        return state | parts | {"_seen": self._seen and self._seen._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        parts = {name: list(map(Part.restored, state[name])) for name in ("_whole", "_merged")}
        seen = state["_seen"] and _Seen(**state["_seen"])
        super().__setstate__(state | parts | {"_seen": seen, "_batches": [], "_n_buffered": 0})


def _relabelled(codes: Array, levels: list[Any], seen: _Seen) -> Array:
    code_of = {label: code for code, label in enumerate(seen.labels)}
    return recode(codes, np.array([code_of[level] for level in levels], code_dtype(seen.shape[0])))
