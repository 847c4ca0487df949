"""From a batch of all the rows to the evaluation of each model."""

from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range
from fastml._inputs.vectors import refuse_zero_weight
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array
from fastml.evaluation._notes import Notes
from fastml.evaluation._reading.batch import Batch, Schema
from fastml.evaluation._reading.problem import Problem, columns_of, problem_of, sample_of
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Reading, Settings
from fastml.evaluation._statistics import kinds
from fastml.evaluation._statistics.base import Facts
from fastml.metrics._areas import warn_one_class

_BYTES_PER_CLASS_AND_SLICE = 600


def evaluations_of(
    batch: Batch, schema: Schema, reading: Reading, settings: list[Settings], n_dropped: int = 0
) -> list[Evaluation]:
    check_total_weight(batch.weights)
    refuse_too_many_slices(schema, len(batch.sizes))
    problem = problem_of(schema, reading, settings)
    sample = sample_of(batch, problem, columns_of(schema) if schema.n_columns else None)
    evaluations = []
    for model, scores in enumerate(sample.scores):
        facts = facts_of(schema, problem, batch.sizes, scores.dtype)
        statistics = kinds.of_rows(problem.kind, sample, model, problem.settings[model], facts)
        evaluations.append(Evaluation(*statistics, batch.keys, problem.labels, Notes(n_dropped=n_dropped)))
    warn_if_one_class(evaluations[0], schema)
    return evaluations


def facts_of(schema: Schema, problem: Problem, sizes: Array, dtype: np.dtype[Any]) -> Facts:
    n_classes = 0 if problem.kind == "binary" else schema.n_columns
    return Facts(sizes, dtype.str, n_classes, schema.weighted, schema.counted, schema.grouped)


def check_total_weight(weights: Array | None) -> None:
    """Whether weights are too small depends on all the batches, so that is checked only now."""
    refuse_zero_weight(weights)
    if weights is not None and weights[0] < 1e-100:
        in_safe_range(weights, rescale=False)


def refuse_too_many_slices(schema: Schema, n_slices: int) -> None:
    size = _BYTES_PER_CLASS_AND_SLICE * max(schema.n_columns, 1) * n_slices * len(schema.models)
    if size > 1 << 26:
        refuse_oversize(size, f"The metrics of {max(schema.n_columns, 2):,} classes in {n_slices:,} slices")


def warn_if_one_class(evaluation: Evaluation, schema: Schema) -> None:
    weightless = schema.weighted and evaluation.observed_rate in (0, 1)
    if (len(schema.labels) < 2 and not schema.multilabel) or weightless:
        warn_one_class()
