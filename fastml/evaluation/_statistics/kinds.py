"""The statistics of each kind of problem, overall and by slice, and their stored form."""

from typing import Any

from fastml.evaluation._sample import Sample
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics.base import Facts, Statistics
from fastml.evaluation._statistics.binary import BinaryStatistics
from fastml.evaluation._statistics.multiclass import MulticlassStatistics
from fastml.evaluation._statistics.multilabel import MultilabelStatistics

KINDS: dict[str, type[Statistics]] = {
    "binary": BinaryStatistics,
    "multiclass": MulticlassStatistics,
    "multilabel": MultilabelStatistics,
}


def of_rows(
    kind: str, sample: Sample, model: int, settings: Settings, facts: Facts
) -> tuple[Statistics, Statistics | None]:
    """`facts` has the rows of each slice."""
    statistics, in_all = KINDS[kind], facts._replace(n_rows=facts.n_rows.sum(keepdims=True))
    whole = statistics(lambda: sample, model, settings, in_all, {})
    if sample.slices is None:
        return whole, None
    return whole, statistics(lambda: sample.by_slice, model, settings, facts, {})


def of_summary(
    kind: str, sample: Sample, settings: Settings, facts: Facts, known: dict[Any, Any]
) -> Statistics:
    """Of rows that are gone. The sums in `known` stand in for them, and `sample` for the rest."""
    return KINDS[kind](lambda: sample, 0, settings, facts._replace(summary=True), known)


def kind_of(statistics: Statistics) -> str:
    return next(name for name, kind in KINDS.items() if type(statistics) is kind)


def stored(whole: Statistics, sliced: Statistics | None) -> dict[str, Any]:
    """As arrays and built-in values. Whatever follows from rows that are held is left out."""
    facts = (sliced or whole).facts
    state = {"kind": kind_of(whole), "settings": whole.settings.stored(), "facts": facts._asdict()}
    if not whole.facts.summary:
        return state | {"sample": whole.sample.stored(whole.model)}
    return state | {"summaries": [(each.sample.stored(0), each.known) for each in (whole, sliced) if each]}


def restored(
    state: dict[str, Any], sample: Sample | None = None, model: int = 0
) -> tuple[Statistics, Statistics | None]:
    """Given a `sample` that several models share, its rows stand in for the stored ones."""
    kind, settings, facts = state["kind"], Settings.restored(state["settings"]), Facts(**state["facts"])
    if not facts.summary:
        return of_rows(kind, sample or Sample(**state["sample"]), model, settings, facts)
    both = facts._replace(n_rows=facts.n_rows.sum(keepdims=True)), facts
    whole, *sliced = (
        of_summary(kind, Sample(**rows), settings, each, known)
        for (rows, known), each in zip(state["summaries"], both)
    )
    return whole, next(iter(sliced), None)
