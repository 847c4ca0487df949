"""Finding the columns that users name."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

_NAMES_SHOWN = 20


def normalized(name: Any) -> str:
    """A name without what people don't see as part of it: case, outer spaces, the encoding of accents."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def column_positions(available: Sequence[Any], wanted: Iterable[Any], where: str = "data") -> list[int]:
    """Where each wanted column is: the one of that name, or else the same but for case and spaces.

    `where` is what an error calls the table.
    """
    exact: dict[Any, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for j, name in enumerate(available):
        exact.setdefault(name, []).append(j)
        loose.setdefault(normalized(name), []).append(j)

    positions = []
    for name in wanted:
        found = exact.get(name) or loose.get(normalized(name), [])
        if len(found) > 1:
            names = _listed([available[j] for j in found])
            raise ValueError(f"{where} has {len(found)} columns that {name!r} could mean: {names}.")
        if not found:
            close = get_close_matches(normalized(name), loose, cutoff=0.65)
            near = [available[loose[key][0]] for key in close]
            hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
            raise ValueError(f"{where} has no column {name!r}. {hint}Its columns are {_listed(available)}.")
        positions.append(found[0])
    return positions


def _listed(names: Sequence[Any]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return (", ".join(map(repr, names[:_NAMES_SHOWN])) or "none") + more
