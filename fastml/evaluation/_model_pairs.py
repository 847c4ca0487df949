"""What the tests of many models, over folds or over data sets, share: their pairs and their report."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from fastml._runtime.report import Section, as_text
from fastml._runtime.types import Array

LEVEL = 0.05
_MOST_PRINTED = 15


def check_names(names: list[Any], argument: str) -> None:
    """Raise unless there are two models or more, whose names differ as text."""
    if len(names) < 2:
        raise ValueError(f"{argument} must have at least 2 models, but it has {len(names)}.")
    name, count = Counter(map(str, names)).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{argument} has {count} models named {name!r}.")


def all_pairs(names: list[Any]) -> tuple[Array, Array, dict[str, Array]]:
    """The positions of the earlier and the later model of each pair, and the columns of their names."""
    a, b = np.triu_indices(len(names), 1)
    column = np.fromiter(names, object)
    return a, b, {"a": column[a], "b": column[b]}


def pvalue_text(pvalue: float) -> str:
    return "<0.0001" if pvalue < 1e-4 else f"{pvalue:.4f}"


def models_section(title: str, headings: list[str], rows: list[list[str]]) -> Section:
    """The best models. Each row is a name, then a cell for each heading."""
    if len(rows) > _MOST_PRINTED:
        title += f"; the best {_MOST_PRINTED}"
    return Section(title, [["model", *headings], *rows[:_MOST_PRINTED]], "<" + ">" * len(headings), True)


def pairs_section(
    test: str, pairs: dict[str, Array], headings: list[str], cells: Callable[[dict[str, Any]], list[str]]
) -> Section:
    """The first pairs, which are the best model's, with `cells` of each between its names and its p-value."""
    n_pairs, n_differing = len(pairs["pvalue"]), np.count_nonzero(pairs["pvalue"] < LEVEL)
    title = f"Pairs that differ at {LEVEL:.0%} by {test}, Holm-adjusted: {n_differing:,} of {n_pairs:,}"
    if n_pairs > _MOST_PRINTED:
        title += f"; the first {_MOST_PRINTED} pairs"
    rows = [["pair", *headings, "p-value"]]
    for i in range(min(n_pairs, _MOST_PRINTED)):
        pair = {name: column[i] for name, column in pairs.items()}
        names = f"{as_text(pair['a'])} vs {as_text(pair['b'])}"
        rows.append([names, *cells(pair), pvalue_text(pair["pvalue"])])
    return Section(title, rows, "<" + ">" * (len(headings) + 1), True)
