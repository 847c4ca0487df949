"""The batches that an exact accumulator holds. Tied rows are merged where that loses nothing."""

from typing import Any

from fastml._runtime.pool import scaled_size
from fastml.evaluation._reading.batch import Batch, Schema, concatenate
from fastml.evaluation._streaming.sketch import Entries, merge_ties

BUFFER_VALUES = 1 << 21
_BUFFER_BATCHES = 1 << 11  # each takes as much memory as some fifty rows
# The allocator returns blocks of this many values to the system as soon as they are freed.
_LARGE_VALUES = 1 << 25


class Buffer:
    """Batches that wait to be handled together."""

    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self.n_values = 0

    def add(self, batch: Batch) -> None:
        self.batches.append(batch)
        self.n_values += batch.scores[0].size
        if len(self.batches) >= _BUFFER_BATCHES:
            self.batches = [concatenate(self.batches)]


class HeldRows:
    def __init__(self, parts: list[dict[str, Any]] = []) -> None:  # noqa: B006
        self._parts = [Batch(**part) for part in parts]
        self._ties: list[Batch] = []  # at most one
        self._buffer = Buffer()

    def add(self, batch: Batch, schema: Schema) -> None:
        self._buffer.add(batch)
        # Ties are looked for at first, and again for as long as they are found.
        held = sum(part.n_entries for part in self._ties)
        if self._buffer.n_values >= max(held, scaled_size(_LARGE_VALUES if self._parts else BUFFER_VALUES)):
            self._flush(schema)

    def batches(self) -> list[Batch]:
        return [*self._parts, *self._ties, *self._buffer.batches]

    def whole(self) -> Batch:
        self._parts, self._ties, self._buffer = self.batches(), [], Buffer()
        self._parts = [concatenate(self._parts)]
        return self._parts[0]

    def stored(self, schema: Schema | None) -> list[dict[str, Any]]:
        if schema and self._buffer.batches:
            self._flush(schema)
        return [batch._asdict() for batch in self.batches()]

    def _flush(self, schema: Schema) -> None:
        new = concatenate(self._buffer.batches)
        alike = not (schema.weighted or schema.grouped or schema.n_columns or len(schema.models) > 1)
        if alike and (ties := _with_ties_merged(new, always=False)):
            self._ties = [
                (self._ties and _with_ties_merged(concatenate([ties, *self._ties]), always=True)) or ties
            ]
        else:
            self._parts.append(new)
        self._buffer = Buffer()


def _with_ties_merged(batch: Batch, *, always: bool) -> Batch | None:
    entries = Entries(batch.truth, batch.scores[0], batch.weights, batch.squares, batch.slices)
    if (ties := merge_ties(entries, len(batch.sizes), always=always)) is None:
        return None
    return batch._replace(
        truth=ties.truth, scores=[ties.scores], weights=ties.weights, squares=ties.weights, slices=ties.slices
    )
