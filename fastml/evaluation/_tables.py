"""Reports as aligned text, as HTML and as JSON values."""

import math
from html import escape
from typing import Any, NamedTuple

import numpy as np


class Section(NamedTuple):
    """A heading and a table under it. `align` has "<" or ">" for each column."""

    title: str
    rows: list[list[str]] = []
    align: str = ""


class Report:
    """Something that prints as its sections, in a terminal or a notebook."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sections = self._sections()
        # Tables of the same form line up with each other.
        widths = {
            align: [
                max(map(len, column))
                for column in zip(*(r for s in sections if s.align == align for r in s.rows))
            ]
            for _, _, align in sections
        }
        blocks = []
        for title, rows, align in sections:
            padded = [[f"{cell:{a}{w}}" for cell, a, w in zip(row, align, widths[align])] for row in rows]
            blocks.append("\n".join([title, *("  " + "  ".join(row).rstrip() for row in padded)]))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        parts = []
        for title, rows, align in self._sections():
            sides = ["left" if mark == "<" else "right" for mark in align]
            cells = [
                [f'<td style="text-align: {s}">{escape(c)}</td>' for c, s in zip(row, sides)] for row in rows
            ]
            table = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
            parts.append(f"<p><b>{escape(title)}</b></p>" + (f"<table>{table}</table>" if rows else ""))
        # The classes keep MathJax from reading a label with dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def share(value: float) -> str:
    """Four decimals, or as many more as it takes not to look like exactly 0 or 1."""
    if math.isnan(value):
        return "undefined"
    gap = min(abs(value), abs(1 - value))
    return f"{value:.{min(max(4, 1 - math.floor(math.log10(gap))), 12) if 0 < gap < 5e-5 else 4}f}"


def amount(value: float) -> str:
    """A count, a weight or a cost."""
    return f"{int(value):,}" if abs(value) < 1e15 and value == int(value) else f"{value:,.6g}"


def span(interval: tuple[float, float]) -> str:
    return "" if math.isnan(interval[0]) else f"({share(interval[0])}, {share(interval[1])})"


def strict_json(value: Any) -> Any:
    """The value with only the types of JSON in it, and None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    if isinstance(value, dict):
        return {name: strict_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
