"""What `Evaluator` and `Comparer` share: reading batches, agreeing on them, and a lock."""

import threading
from collections.abc import Mapping
from typing import Any, Self

from fastml._runtime.stored import Stored
from fastml._runtime.types import Data
from fastml.evaluation._assembly import refuse_too_many_slices
from fastml.evaluation._reading.arguments import read_batch
from fastml.evaluation._reading.batch import Batch, Schema, concatenate
from fastml.evaluation._reading.problem import check_schema
from fastml.evaluation._settings import Reading, Settings
from fastml.evaluation._streaming.held import HeldRows


class Accumulator(Stored):
    """Its public attributes are its options, which two must share to be merged."""

    pos_label: Any
    labels: list[Any] | None
    ignore_label: Any
    class_axis: int | None

    def __init__(self, reading: Reading) -> None:
        self.pos_label, self.labels, self.ignore_label, self.class_axis = reading
        self._schema: Schema | None = None
        self._rows, self._lock = HeldRows([]), threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return self._versioned(self._options() | self._held())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._check_version(state)
        options = {name: value for name, value in state.items() if not name.startswith(("_", "fastml"))}
        vars(self).update(options)
        self._schema, self._lock = state["_schema"] and Schema(**state["_schema"]), threading.Lock()
        self._rows = HeldRows([Batch(**batch) for batch in state["_rows"]])

    @property
    def _reading(self) -> Reading:
        return Reading(self.pos_label, self.labels, self.ignore_label, self.class_axis)

    def _settings(self, models: list[Any]) -> list[Settings]:
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _held(self) -> dict[str, Any]:
        if self._schema is None:
            return {"_schema": None, "_rows": []}
        self._rows = self._rows.flushed(self._schema)
        batches = [batch._asdict() for batch in self._rows.batches()]
        return {"_schema": self._schema._asdict(), "_rows": batches}

    def _all_rows(self) -> Batch:
        """As one batch, which is then held in place of its parts."""
        self._rows = HeldRows(self._rows.batches())
        self._rows = HeldRows([concatenate(self._rows.parts)])
        return self._rows.parts[0]

    def _update(self, y_true: Data, models: Mapping[Any, Data], **extras: Data) -> Self:
        if found := read_batch(self._reading, y_true, models, extras):
            batch, new = found
            refuse_too_many_slices(new, len(batch.sizes))
            with self._lock:
                schema = self._admit(new)
                self._add(batch, schema)
                self._schema = schema
        return self

    def _merge(self, other: Any) -> Self:
        if not isinstance(other, type(self)):
            raise TypeError(f"Only another {type(self).__name__} can be merged, got {type(other).__name__}.")
        for name, ours in self._options().items():
            if ours != (theirs := getattr(other, name)):
                raise ValueError(
                    f"{type(self).__name__}s with different {name} can't be merged: {ours!r} and {theirs!r}."
                )
        held = other.__getstate__()  # under its own lock alone, so that crossed merges can't deadlock
        if held["_schema"] is not None:
            with self._lock:
                schema = self._admit(Schema(**held["_schema"]))
                self._add_held(held, schema)
                self._schema = schema
        return self

    def _admit(self, new: Schema) -> Schema:
        """The schema with some new rows, or the reason that they don't fit."""
        schema = new if self._schema is None else self._schema.joined(new)
        if schema != self._schema:
            check_schema(schema, self._reading, self._settings(schema.models))
        return schema

    def _add(self, batch: Batch, schema: Schema) -> None:
        self._rows = self._rows.plus(batch, schema)

    def _add_held(self, held: dict[str, Any], schema: Schema) -> None:
        rows = self._rows
        for batch in held["_rows"]:
            rows = rows.plus(Batch(**batch), schema)
        self._rows = rows

    def _known_schema(self) -> Schema:
        if self._schema is None:
            raise ValueError(f"The {type(self).__name__} has no rows yet; it needs at least one that counts.")
        return self._schema
