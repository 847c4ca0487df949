"""The table of an evaluation's slices."""

import math
from collections.abc import Container

import numpy as np

from fastml._runtime.pool import run
from fastml._runtime.types import Array
from fastml.evaluation._statistics.base import Statistics


def slice_table(sliced: Statistics, keys: dict[str, Array]) -> dict[str, Array]:
    """Fresh columns: the keys, then each metric followed by its 95% interval."""
    values = {name: sliced.value(name).copy() for name in sliced.names}
    limits, columns = _limits(sliced), {}
    for name, column in values.items():
        columns[name] = column
        if name in limits:
            columns[f"{name}_low"], columns[f"{name}_high"] = (end.copy() for end in limits[name])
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


def _limits(sliced: Statistics) -> dict[str, tuple[Array, Array]]:
    names = sliced.interval_names
    if sliced.facts.grouped or sliced.facts.n_classes:  # each interval reads the rows, and so fills the pool
        return {name: sliced.interval(name, 0.95) for name in names}
    return dict(zip(names, run(lambda name: sliced.interval(name, 0.95), names)))
