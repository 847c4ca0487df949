"""The first pass over scored rows checks and samples them. Later passes read them in the terms it found."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.counting.factorize import count_codes, recode
from fastml._runtime.types import Data
from fastml.dask._partitions import Partitions, changed_error
from fastml.evaluation._assembly import facts_of
from fastml.evaluation._reading.arguments import read_batch
from fastml.evaluation._reading.batch import Batch, Keys, Schema, concatenate, count_keys, united_keys
from fastml.evaluation._reading.problem import Problem, check_schema, sample_of
from fastml.evaluation._sample import Sample
from fastml.evaluation._settings import Reading, Settings
from fastml.evaluation._streaming.binned import Part, additive_sums
from fastml.evaluation._streaming.sketch import Entries

# One row in 16 is drawn until a partition has given 256, and never fewer than one in 2^14.
_DENSEST, _ENOUGH, _SPARSEST = 16, 256, 1 << 14
_NO_EXTRAS = dict.fromkeys(("sample_weight", "counts", "groups", "by"))

Found = tuple[Batch, Schema] | None
# Takes a partition's arguments by name.
Read = Callable[..., Found]


def read_partition(
    reading: Reading, settings: Settings, y_true: Data, y_score: Data, **extras: Data
) -> Found:
    """Its checked rows, or None if none counts."""
    if found := read_batch(reading, y_true, {None: y_score}, _NO_EXTRAS | extras, copy=False):
        check_schema(found[1], reading, [settings])
    return found


class Survey(NamedTuple):
    """What is known of all the rows before any is moved."""

    schema: Schema
    heaviest: float  # the largest magnitude of a weight
    drawn: Batch  # some rows, each weighing those that it stands for; its sizes count all of them


def take_survey(partitions: Partitions, read: Read) -> Survey:
    partitions.pin()
    return partitions.fold(_survey, _merge, read)


def _survey(read: Read, **arguments: Data) -> Survey | None:
    if (found := read(**arguments)) is None:
        return None
    batch, schema = found
    n_rows, weights, slices = batch.n_entries, batch.weights, batch.slices
    n_drawn = max(min(-(-n_rows // _DENSEST), _ENOUGH), n_rows // _SPARSEST)
    rows = sample_positions(n_rows, n_drawn)
    drawn = batch._replace(
        truth=batch.truth.take(rows, axis=-1),
        scores=[batch.scores[0].take(rows, axis=-1)],
        sizes=np.array([n_rows]) if slices is None else count_codes(slices, len(batch.sizes)),
        weights=np.full(n_drawn, n_rows / n_drawn),
        squares=None,
        slices=None if slices is None else slices[rows],
    )
    return Survey(schema, 1.0 if weights is None else float(max(weights.max(), -weights.min())), drawn)


def _merge(surveys: list[Survey]) -> Survey:
    schemas, heaviest, drawn = zip(*surveys)
    return Survey(reduce(Schema.joined, schemas), max(heaviest), concatenate(list(drawn)))


class Reader(NamedTuple):
    """Reads any partition as a sample of the whole problem."""

    read: Read
    schema: Schema
    problem: Problem
    keys: Keys  # of all the slices; none in a pass without `by`

    def __call__(self, arguments: dict[str, Data], *, add_up: bool) -> tuple[Sample, Part | None] | None:
        """The rows, numbered by `keys`, and if asked their additive sums."""
        if (found := self.read(**arguments)) is None:
            return None
        batch, schema = found
        keys, (_, places) = united_keys([self.keys, batch.keys])
        fits = self.schema.joined(schema._replace(key_kinds=self.schema.key_kinds)) == self.schema
        if not fits or count_keys(keys) > count_keys(self.keys):
            raise changed_error()
        sample, part = self.sample_of(batch), None
        if add_up:
            facts = facts_of(self.schema, self.problem, batch.sizes, sample.scores[0].dtype)
            nothing = Entries(np.empty(0, bool), np.empty(0))
            sums = additive_sums(sample, self.problem, facts)
            part = Part(nothing, batch.keys, sums, np.zeros((sample.n_slices, 1), np.int64))
        if sample.slices is not None:
            sample = replace(sample, slices=recode(sample.slices, places), n_slices=count_keys(keys))
        return sample, part

    def sample_of(self, batch: Batch) -> Sample:
        scores = batch.scores[0].astype(self.schema.dtypes[0], copy=False)
        columns = self.schema.columns or sorted(self.schema.labels)
        return sample_of(batch._replace(scores=[scores]), self.problem, columns)
