"""The registry of cases that every benchmark draws on."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

HEADLINE = {
    "roc_auc_score, 10,000,000 rows",
    "roc_auc_score, weighted, 10,000,000 rows",
    "average_precision_score, 10,000,000 rows",
    "1,000 thresholds, even, 10,000,000 rows",
    "confusion_matrix, two classes, 10,000,000 rows",
    "classification_report, 100 classes, 10,000,000 rows",
    "top_k_accuracy_score, 1,000 classes, 50,000 rows",
    "bootstrap of 1,000 AUCs, 100,000 rows",
    "evaluate, printed with intervals, 10,000,000 rows",
    "evaluate, printed, 100 labels, 1,000,000 rows",
    "compare with 200 slices, and regressions, 10,000,000 rows",
    "evaluate(data=) of ten Parquet files, printed, 30,000,000 rows",
    "evaluate(data=) of ten Parquet files, 50 text slices, printed, 30,000,000 rows",
    "describe, 2,000,000 rows",
    "StandardScaler.fit_transform, 2,000,000 rows",
    "QuantileTransformer.fit_transform, 4 columns, 2,000,000 rows",
    "KBinsDiscretizer.fit, 2,000,000 rows",
    "OneHotEncoder.fit_transform, strings in pandas, 1,000,000 rows",
    "SimpleImputer median, 2,000,000 rows",
    "StratifiedKFold(10, shuffle=True), 10,000,000 rows",
    "StratifiedGroupKFold, 20,000 groups, 2,000,000 rows",
    "train_test_split, stratified, two columns, 10,000,000 rows",
    "GridSearchCV of a scaler, one-hot bins and BernoulliNB, all patched, 2,000,000 rows",
}


def close(ours: Any, theirs: Any) -> None:
    """The default comparison of two answers: equal numbers, or equal sequences of them."""
    if isinstance(ours, tuple | list):
        for mine, other in zip(ours, theirs, strict=True):
            close(mine, other)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


def intelex(module: str, name: str, *args: Any, **options: Any) -> dict[str, Callable[[], Any]]:
    """scikit-learn-intelex as a peer, if it is installed. It has wheels for few platforms."""

    def call() -> Any:
        return getattr(importlib.import_module(f"sklearnex.{module}"), name)(*args, **options)

    return {"scikit-learn-intelex": call} if find_spec("sklearnex") else {}


@dataclass
class Contest:
    """One job on ready data. Peers import their library when called, so that asv runs without them."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    # Raises unless the two answers agree. None when the peer is a yardstick, such as one sort.
    agree: Callable[[Any, Any], None] | None = close
    # Peers whose answers are checked although they run another algorithm.
    yardsticks: tuple[str, ...] = ()
    # The name and call of a part of our work that is another library's, and that we can't do without.
    floor: tuple[str, Callable[[], Any]] | None = None


@dataclass
class Case:
    name: str
    build: Callable[..., Contest]
    rows: int
    goal: float  # the least acceptable ratio of the fastest peer's time to ours

    @property
    def survey(self) -> bool:
        """Whether it is a cell of the wide survey of inputs, as opposed to a headline job."""
        return self.name not in HEADLINE


_CASES: dict[str, Case] = {}


def case(name: str, *, rows: int, goal: float = 2, **options: Any) -> Callable:
    """Register `build(rows, **options)`. Stack it to register several sizes or kinds of input."""

    def register(build: Callable[..., Contest]) -> Callable[..., Contest]:
        label = f"{name}, {rows:,} row{'s' * (rows > 1)}"
        assert label not in _CASES, label
        _CASES[label] = Case(label, partial(build, **options), rows, goal)
        return build

    return register


def all_cases() -> dict[str, Case]:
    package = importlib.import_module(".cases", __package__)
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f".{module.name}", package.__name__)
    assert _CASES.keys() >= HEADLINE
    return _CASES
