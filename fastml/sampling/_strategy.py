"""The forms of `sampling_strategy`, as imbalanced-learn defines them."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fastml._inputs.parameters import CALLABLE, Rule, instance, one_of, real
from fastml._inputs.vectors import shown
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.types import Array
from fastml.sampling._sampler import read_target, refuse_oversize_sample, scaled

BY_SIZE = real(0, 1, "right") | instance("a dict", Mapping) | CALLABLE


def by_name(extreme: str) -> Rule:
    return one_of("auto", "all", extreme, "not minority", "not majority")


def read_several_classes(y: Any) -> Strata:
    classes = read_target(y)
    if len(classes) < 2:
        raise ValueError(
            f"y must have at least 2 classes, but it has only 1 class, {shown(classes.labels[0])}."
        )
    return classes


def named_classes(name: str, classes: Strata) -> Array:
    """Which classes a name such as "not minority" means. Of equal classes, the first is the extreme one."""
    if name == "all":
        return np.ones(len(classes), bool)
    extreme = classes.counts.argmin() if name.endswith("minority") else classes.counts.argmax()
    return (np.arange(len(classes)) == extreme) != name.startswith("not")


def codes_of(labels: Iterable[Any], classes: Strata) -> list[int]:
    code_of = dict(zip(classes.labels.tolist(), range(len(classes))))
    if absent := [label for label in labels if label not in code_of]:
        raise ValueError(f"sampling_strategy names the class {shown(absent[0])}, which does not occur in y.")
    return [code_of[label] for label in labels]


def wanted_counts(strategy: Any, classes: Strata, *, grow: bool) -> tuple[Array, Array]:
    """Which classes to resample, and how many rows every class has afterwards."""
    counts = classes.counts
    target, others = (int(counts.max()), "not majority") if grow else (int(counts.min()), "not minority")
    if isinstance(strategy, str):
        chosen = named_classes(others if strategy == "auto" else strategy, classes)
        refuse_oversize_sample(target * int(np.count_nonzero(chosen)))
        return chosen, np.where(chosen, target, counts)
    if isinstance(strategy, Mapping) or callable(strategy):
        asked = strategy(classes.labels[classes.codes]) if callable(strategy) else strategy
        if not isinstance(asked, Mapping):
            raise TypeError(f"A function as sampling_strategy must return a dict, got {asked!r}.")
        sizes = dict(zip(codes_of(asked, classes), asked.values()))
    elif len(classes) == 2:
        sizes = {int(named_classes(others, classes).argmax()): scaled(target, strategy, divide=not grow)}
    else:
        raise ValueError(
            f"A ratio as sampling_strategy needs 2 classes, but y has {len(classes)}. Use a dict."
        )

    for code, size in sizes.items():
        low, high = (counts[code], np.inf) if grow else (0, counts[code])
        if not (isinstance(size, int | Integral) and low <= int(size) <= high):
            raise ValueError(
                f"sampling_strategy asks for {size} rows of class {shown(classes.labels[code])}, which has "
                f"{counts[code]}. {'Over' if grow else 'Under'}-sampling needs a whole number from {low} "
                f"{'upwards' if grow else f'to {high}'}."
            )
    refuse_oversize_sample(sum(map(int, sizes.values())))
    chosen, wanted = np.zeros(len(classes), bool), counts.copy()
    chosen[list(sizes)], wanted[list(sizes)] = True, list(sizes.values())
    return chosen, wanted


def by_label(classes: Strata, chosen: Array, counts: Array) -> dict[Any, int]:
    return dict(zip(classes.labels[chosen].tolist(), counts[chosen].tolist()))
