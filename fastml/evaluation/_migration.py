"""What format 1 stored of evaluators, as today's state."""

from typing import Any

import numpy as np

from fastml.evaluation._statistics.losses import LOSS_WIDTH, as_record

State = dict[str, Any]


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


def loss_sums(probability_sums: Any, weight: Any) -> Any:
    """Format 1 kept three sums of the probabilities. Whatever needs the others is NaN."""
    table = np.full((len(weight), LOSS_WIDTH), np.nan)
    record = as_record(table)
    record["by_weight"][..., 0], record["by_weight"][..., 1] = weight[:, None], probability_sums[:2].T
    record["predicted"] = probability_sums[2]
    return table
