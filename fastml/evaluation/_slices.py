"""The table of an evaluation's slices."""

import math
from collections.abc import Container

import numpy as np

from fastml._runtime.pool import run
from fastml._runtime.types import Array
from fastml.evaluation._statistics.base import Statistics


def slice_table(sliced: Statistics, keys: dict[str, Array]) -> dict[str, Array]:
    """Fresh columns: the keys, then each metric followed by its 95% interval."""
    blocks = run(_columns_of, sliced.in_blocks())
    names, apply = list(blocks[0]), run if len(blocks) > 1 else map
    columns = dict(zip(names, apply(lambda name: np.concatenate([block[name] for block in blocks]), names)))
    return {key_name(name, keys, columns): key.copy() for name, key in keys.items()} | columns


def key_name(name: str, keys: Container[str], taken: Container[str]) -> str:
    """What a table calls a key: with a prefix, if one of the table's other columns has its name."""
    column = name
    while column in taken or (column != name and column in keys):
        column = f"key_{column}"
    return column


def mean_auc(sliced: Statistics) -> float:
    aucs, weights = sliced.value("roc_auc"), sliced.value("weight" if sliced.facts.weighted else "n_rows")
    defined = ~np.isnan(aucs)
    return float(np.average(aucs[defined], weights=weights[defined])) if defined.any() else math.nan


def _columns_of(some: Statistics) -> dict[str, Array]:
    columns = {}
    for name in some.names:
        columns[name] = some.value(name)
        if name in some.interval_names:
            columns[f"{name}_low"], columns[f"{name}_high"] = some.interval(name, 0.95)
    return columns
