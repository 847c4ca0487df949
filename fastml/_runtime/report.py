"""Reports as aligned text, as HTML and as JSON values."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np


class Section(NamedTuple):
    """A heading, a table and sentences under it. `align` has "<" or ">" for each column."""

    title: str
    rows: list[list[str]] = []
    align: str = ""
    headed: bool = False  # the first row names the columns
    notes: Sequence[str] = ()

    def html(self, heading: str = "h4") -> str:
        styles = [f"text-align: {'left' if mark == '<' else 'right'}" for mark in self.align]
        lines = []
        for number, row in enumerate(self.rows):
            tag = "th" if self.headed and not number else "td"
            cells = (f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell, style in zip(row, styles))
            lines.append(f"<tr>{''.join(cells)}</tr>")
        # Jupyter would centre the table, away from its heading.
        table = f'<table style="margin-left: 0">{"".join(lines)}</table>' if lines else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<{heading}>{escape(self.title)}</{heading}>{table}{notes}"


class Report:
    """Something that prints as its sections, in a terminal or a notebook."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sections = self._sections()
        blocks = []
        for title, rows, align, headed, notes in sections:
            # Lists of metrics line up with each other.
            peers = rows if headed else [row for s in sections if s[2:4] == (align, False) for row in s.rows]
            widths = [max(map(len, column)) for column in zip(*peers)]
            table = ["  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, align, widths)) for row in rows]
            blocks.append("\n  ".join([title, *map(str.rstrip, table), *notes]))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        parts = map(Section.html, self._sections())
        # The classes keep MathJax from reading a label with dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def share(value: float) -> str:
    """Four decimals, or as many more as it takes not to look like exactly 0 or 1."""
    if math.isnan(value):
        return "undefined"
    margin = min(abs(value), abs(1 - value))
    return f"{value:.{min(max(4, 1 - math.floor(math.log10(margin))), 12) if 0 < margin < 5e-5 else 4}f}"


def amount(value: float) -> str:
    """A count, a weight or a cost."""
    if math.isnan(value):
        return "undefined"
    whole = abs(value) < 1e15 and (value == int(value) or abs(value) >= 1e5)
    return f"{round(value):,}" if whole else f"{value:,.6g}"


def cutoff(threshold: Any) -> str:
    """A threshold, with four digits or as many more as it takes to tell it from a whole number."""
    if abs(threshold) < 1e20 and threshold == int(threshold):
        return str(int(threshold))
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 17))
    return next((text for text in texts if not float(text).is_integer()), repr(threshold))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(label: Any) -> str:
    """A user's label or key, on one line and with no control characters."""
    is_time = isinstance(label, np.datetime64)
    text = str(np.datetime_as_string(label, "auto") if is_time else label)
    return text if text.isprintable() and text else repr(text)


def brief(label: Any, longest: int = 48) -> str:
    """`as_text` within a length. The middle goes first, since names often differ at the end."""
    text, half = as_text(label), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def span(interval: Sequence[float], show: Callable[[float], str] = share) -> str:
    low, high = interval
    return "" if math.isnan(low) else f"({show(low)}, {show(high)})"


def strict_json(value: Any) -> Any:
    """The value with only the types of JSON in it, and None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        if kind == "f":
            finite, floats = np.isfinite(value), value.astype(np.float64, copy=False)
            return (floats if finite.all() else np.where(finite, floats, np.array(None))).tolist()
        if kind in "biuUmM":
            return (value.astype(str) if kind in "mM" else value).tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {name: strict_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        plain = set(map(type, value)) <= {str, int, bool, type(None)}
        return list(value) if plain else [strict_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
