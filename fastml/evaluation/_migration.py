"""What format 1 stored of evaluators and evaluations, as today's state.

`_runtime/moved.py` leads the private classes that those pickles name to the stand-ins here.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.ranking.sums import SUMS, Costs
from fastml._runtime.types import Array
from fastml.evaluation._notes import Notes
from fastml.evaluation._recorded import RECORDED_BINARY, RECORDED_MULTICLASS
from fastml.evaluation._result import Evaluation
from fastml.evaluation._sample import Sample, whole
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Facts, Statistics
from fastml.evaluation._statistics.losses import LOSS_WIDTH, as_record
from fastml.metrics._inference.design import by_group

State = dict[str, Any]
WholeAndSliced = tuple[Statistics, Statistics | None]


class Fields(tuple[Any, ...]):
    """Any named tuple, without its names."""

    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


class Attributes:
    """Any other object, without its methods."""

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state[1] if isinstance(state, tuple) else state)  # a pair, if it had slots


class OldEvaluation(Evaluation):
    """Any of the three classes of evaluation. Once it has its state, it is a plain `Evaluation`."""

    def __setstate__(self, state: State) -> None:
        figures, notes = (state["_figures"], state["_sliced"]), Notes()
        if "_per_class" in state:
            statistics = _of_classes(list(state["_per_class"].values()), state["_matrix"], *figures)
        elif "_measured" not in state:
            statistics, notes = _of_sums(*figures), Notes(thinned=True)
        elif (measured := state["_measured"]).bins is None:
            statistics = _of_rows(measured, state["_sliced"] or state["_figures"])
        else:
            lows, highs = measured.bins
            statistics, notes = _of_bins(measured), Notes(bins=(lows, highs, np.zeros(len(lows), int)))
        self.__class__ = Evaluation  # type: ignore[assignment]
        Evaluation.__init__(self, *statistics, state["_keys"], state["labels"], notes)


def _of_rows(measured: Any, finest: Any) -> WholeAndSliced:
    """Two classes. The rows are all there, and only their order is lost."""
    if finest.grouped is not None:
        sample = _grouped_rows(measured.figures, finest)
    else:
        sample = _sliced_rows(measured.slices[1]) if measured.slices else _ranked_rows(measured.ranking)
    return kinds.of_rows("binary", sample, 0, _settings(finest), _facts(finest, sample))


def _of_bins(measured: Any) -> WholeAndSliced:
    def summary(figures: Any, sample: Sample) -> Statistics:
        known = _known_losses(figures) | {"unordered": figures.unordered}
        return kinds.of_summary("binary", sample, _settings(figures), _facts(figures, sample), known)

    everyone = summary(measured.figures, _ranked_rows(measured.ranking))
    if measured.slices is None:
        return everyone, None
    _, ranking, figures = measured.slices
    return everyone, summary(figures, _sliced_rows(ranking).by_slice)


def _of_sums(overall: Any, sliced: Any) -> WholeAndSliced:
    """Dask's exact evaluation, which kept no scores."""
    nothing = Sample(np.empty(0, bool), [np.empty(0)], whole(0))

    def summary(figures: Any) -> Statistics:
        table, best_threshold = figures.summary
        settings, sums = _settings(figures), np.zeros(len(table), SUMS)
        sums["weight"], sums["squared_weight"] = table[:, 0:2], table[:, 2:4]
        sums["placement"], sums["squared_placement"] = table[:, 4:8:2], table[:, 5:8:2]
        sums["misranked"], sums["precision"], sums["least_cost"] = table[:, 12:15].T
        sums["gradient"] = sums["squared_gradient"] = sums["separation"] = np.nan
        cells = [
            np.stack([totals - flagged, flagged], axis=-1).reshape(-1, 4)
            for totals, flagged in ((table[:, 0:2], table[:, 8:10]), (table[:, 2:4], table[:, 10:12]))
        ]
        known = _known_losses(figures) | {"sums": sums, ("cells", settings.threshold): cells}
        known["values"] = {"best_threshold": best_threshold}
        return kinds.of_summary(RECORDED_BINARY, nothing, settings, _facts(figures, nothing), known)

    return summary(overall), sliced and summary(sliced)


def _of_classes(classes: list[Evaluation], confusion: Array, overall: Any, sliced: Any) -> WholeAndSliced:
    """Each class's evaluation is today's by now. Only with groups do they all have the rows in one order."""
    settings = classes[0]._whole.settings
    if any(each.score_type == "rank" for each in classes):
        settings = Settings(None, settings.costs, "rank")
    facts = (classes[0]._sliced or classes[0]._whole).facts._replace(n_classes=len(classes))
    if facts.grouped:
        samples = [each._whole.sample for each in classes]
        truth, scores = np.argmax([each.truth for each in samples], axis=0), [s.scores[0] for s in samples]
        sample = replace(samples[0], truth=truth, scores=[np.stack(scores)])
        return kinds.of_rows("multiclass", sample, 0, settings, facts)

    def summary(figures: Any, samples: list[Sample], known: State) -> Statistics:
        values, none = figures.figures, np.zeros(len(figures.auc_variance))
        # Right rows count as true positives, and wrong ones as false negatives.
        known["outcomes"] = [np.stack([none, none, figures.misses[i], figures.hits[i]], -1) for i in (0, 1)]
        known |= {"auc_variance": figures.auc_variance, "normalized": "log_loss" in values}
        if "log_loss" in values:
            means = np.array([values["log_loss"], values["brier_score"], none + np.nan])
            known["losses"] = loss_sums(means * values["weight"], values["weight"])
        own_facts = facts._replace(n_rows=values["n_rows"])
        return kinds.of_summary(RECORDED_MULTICLASS, _end_to_end(samples), settings, own_facts, known)

    squares = np.full(confusion.shape, np.nan) if facts.weighted else confusion
    known = {"confusion": np.stack([confusion, squares], axis=-1, dtype=np.float64)[None], "values": {}}
    everyone = summary(overall, [each._whole.sample for each in classes], known)
    if sliced is None:
        return everyone, None
    # A slice kept four means over its confusion matrix, and not the matrix.
    means = {name: sliced.figures[name] for name in ("precision", "recall", "specificity", "f1")}
    means |= dict.fromkeys(("npv", "iou", "lift", "mcc", "normalized_entropy"), sliced.auc_variance * np.nan)
    return everyone, summary(sliced, [each._whole.sample.by_slice for each in classes], {"values": means})


def _settings(figures: Any) -> Settings:
    threshold, costs = figures.settings[:2]
    return Settings(threshold, Costs(*costs), "rank" if figures.probability_sums is None else "probability")


def _facts(figures: Any, sample: Sample) -> Facts:
    dtype, grouped = sample.scores[0].dtype.str, figures.grouped is not None
    return Facts(figures.n_rows, dtype, 0, weighted=figures.weighted, counted=False, grouped=grouped)


def _known_losses(figures: Any) -> dict[Any, Any]:
    sums, weight = figures.probability_sums, figures.summary[0][:, :2].sum(axis=1)
    return {} if sums is None else {"losses": loss_sums(sums, weight)}


def _ranked_rows(ranking: Any) -> Sample:
    """Blocks of weightless rows are not listed, and are not missed."""
    blocks = [(np.arange(place.start, place.stop), bias) for place, bias, *_ in ranking.blocks]
    biases = np.concatenate([np.full(len(places), bias) for places, bias in blocks])
    return _unpacked(ranking, np.concatenate([places for places, _ in blocks]), biases)


def _sliced_rows(ranking: Any) -> Sample:
    """Each slice has a run of negative keys, and then one of the others."""
    runs = np.concatenate(
        [
            np.arange(2 * slices.start, 2 * slices.stop).repeat(np.diff(bounds))
            for _, slices, bounds in ranking._buckets
        ]
    )
    bias = ranking.keying.sign_bit // 2
    sample = _unpacked(ranking, slice(None), np.where(runs % 2, -bias, bias))
    return replace(sample, slices=runs // 2, n_slices=len(ranking.sizes))


def _unpacked(ranking: Any, places: Array | slice, biases: Array) -> Sample:
    """A word is a score's key, shifted left over the row's class. Its bias restores the sign."""
    words = ranking.words[places].astype(np.int64)
    scores = keying(ranking.keying.source).values((words >> 1) + biases)
    weights, squares = (None if each is None else each[places] for each in (ranking.weights, ranking.squares))
    return Sample((words & 1).astype(bool), [scores], whole(len(words)), weights, squares)


def _grouped_rows(overall: Any, finest: Any) -> Sample:
    (clusters, rows, _), (pieces, _, _) = overall.grouped, finest.grouped
    slices = None if finest is overall else pieces._slice_of[pieces._codes]
    scores = rows.scores.astype(rows.scores.dtype.newbyteorder("="))
    groups, (truth, scores, weights, slices) = by_group(
        clusters._codes, [rows.labels, scores, rows.weights, slices]
    )
    return Sample(truth, [scores], whole(len(truth)), weights, None, groups, slices, len(finest.n_rows))


def _end_to_end(samples: list[Sample]) -> Sample:
    sizes = np.concatenate([[0], *(np.diff(each.bounds) for each in samples)])
    columns = zip(*((each.truth, each.scores[0], each.weights) for each in samples))
    truth, scores, weights = (None if parts[0] is None else np.concatenate(parts) for parts in columns)
    assert truth is not None and scores is not None
    return Sample(truth, [scores], sizes.cumsum(), weights)


def evaluator_state(state: State) -> State:
    if state["fastml_format"] > 1:
        return state
    seen, parts, binned = state["_seen"], [*state["_whole"], *state["_merged"]], bool(state["max_bins"])
    options = {
        name: state[name] for name in ("threshold", "cost_fp", "cost_fn", "pos_label", "labels", "max_bins")
    }
    upgraded = options | dict.fromkeys(("score_type", "ignore_label", "class_axis", "_schema", "_bins"))
    upgraded |= {"fastml_format": 2, "_rows": [] if binned else [_batch(part, seen) for part in parts]}
    if seen is None:
        return upgraded
    n_columns = seen["shape"][0] if seen["shape"] else 0
    within = all(
        part["probability_sums"] is not None if binned else _within_unit_range(part) for part in parts
    )
    schema = {name: seen[name] for name in ("labels", "big_integers", "weighted", "key_kinds")}
    schema |= {"n_columns": n_columns, "columns": state["labels"], "multilabel": False, "models": [None]}
    schema |= {"dtypes": [seen["dtype"]], "within_unit_range": [within], "counted": False, "grouped": False}
    # Format 1 took any matrix, and ranked each of its columns.
    score_type = "rank" if n_columns and not within else None
    return upgraded | {
        "_schema": schema,
        "score_type": score_type,
        "_bins": _bins(parts[0]) if binned else None,
    }


def _within_unit_range(part: State) -> bool:
    scores = part["scores"] if part["weights"] is None else part["scores"][part["weights"] != 0]
    return bool(((scores >= 0) & (scores <= 1)).all())


def _batch(part: State, seen: State) -> State:
    batch = {name: part[name] for name in ("truth", "weights", "squares", "slices", "keys")}
    scores = np.ascontiguousarray(part["scores"].T)
    return batch | {
        "scores": [scores],
        "sizes": part["n_rows"],
        "labels": seen["labels"] if scores.ndim == 2 else None,
    }


def _bins(part: State) -> State:
    entries = {name: part[name] for name in ("truth", "scores", "weights", "squares", "slices")}
    sums = {"n_rows": part["n_rows"]}
    if part["probability_sums"] is not None:
        slices = np.zeros(len(part["truth"]), int) if part["slices"] is None else part["slices"]
        sums["losses"] = loss_sums(
            part["probability_sums"], np.bincount(slices, part["weights"], len(part["n_rows"]))
        )
    return {"entries": entries, "keys": part["keys"], "sums": sums, "shifts": part["shifts"][:, None]}


def loss_sums(probability_sums: Array, weight: Array) -> Array:
    """Format 1 kept three sums of the probabilities. Whatever needs the others is NaN."""
    table = np.full((len(weight), LOSS_WIDTH), np.nan)
    record = as_record(table)
    record["by_weight"][..., 0], record["by_weight"][..., 1] = weight[:, None], probability_sums[:2].T
    record["predicted"] = probability_sums[2]
    return table
