"""The batches that an accumulator holds. Adding one makes a new holder, so a failure changes nothing."""

from typing import NamedTuple

from fastml._runtime.pool import scaled_size
from fastml.evaluation._reading.batch import Batch, Schema, concatenate
from fastml.evaluation._streaming.sketch import Entries, merge_ties

BUFFER_VALUES = 1 << 21
_BUFFER_BATCHES = 1 << 11  # each takes as much memory as some fifty rows
# The allocator returns blocks of this many values to the system as soon as they are freed.
_LARGE_VALUES = 1 << 25


class Buffer(NamedTuple):
    """Batches that wait to be handled together."""

    batches: tuple[Batch, ...] = ()
    n_values: int = 0

    def plus(self, batch: Batch) -> "Buffer":
        more = Buffer((*self.batches, batch), self.n_values + batch.scores[0].size)
        return more if len(more.batches) < _BUFFER_BATCHES else Buffer((more.whole(),), more.n_values)

    def whole(self) -> Batch:
        return concatenate(list(self.batches))


class HeldRows(NamedTuple):
    """All the rows, for an exact result. Tied ones are merged where that loses nothing."""

    parts: list[Batch]
    ties: Batch | None = None
    buffer: Buffer = Buffer()

    def plus(self, batch: Batch, schema: Schema) -> "HeldRows":
        more = HeldRows(self.parts, self.ties, self.buffer.plus(batch))
        # Ties are looked for at first, and again for as long as they are found.
        wanted = scaled_size(_LARGE_VALUES if self.parts else BUFFER_VALUES)
        is_full = more.buffer.n_values >= max(wanted, self.ties.n_entries if self.ties else 0)
        return more.flushed(schema) if is_full else more

    def batches(self) -> list[Batch]:
        return [*self.parts, *([self.ties] if self.ties else []), *self.buffer.batches]

    def flushed(self, schema: Schema) -> "HeldRows":
        if not self.buffer.batches:
            return self
        new = self.buffer.whole()
        distinct = schema.weighted or schema.grouped or schema.n_columns or len(schema.models) > 1
        if distinct or (ties := _with_ties_merged(new, always=False)) is None:
            return HeldRows([*self.parts, new], self.ties)
        if self.ties:
            ties = _with_ties_merged(concatenate([ties, self.ties]), always=True)
        return HeldRows(self.parts, ties)


def _with_ties_merged(batch: Batch, *, always: bool) -> Batch | None:
    entries = Entries(batch.truth, batch.scores[0], batch.weights, batch.squares, batch.slices)
    if (ties := merge_ties(entries, len(batch.sizes), always=always)) is None:
        return None
    return batch._replace(
        truth=ties.truth, scores=[ties.scores], weights=ties.weights, squares=ties.weights, slices=ties.slices
    )
