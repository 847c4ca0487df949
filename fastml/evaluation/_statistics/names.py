"""Other names of an evaluation's metrics, from the one table of metrics."""

from collections.abc import Collection

from fastml.metrics._registry import find

COMPARED = ("roc_auc", "average_precision", "log_loss", "brier_score", "accuracy", "expected_cost")


def canonical_name(name: str, among: Collection[str], *, macro: bool) -> str:
    """The one of `among` that `name` also spells, as "f1_macro" does where "f1" is a mean; else `name`."""
    if name in among:
        return name
    metric = find(name)
    allowed = {"average": "macro", "multi_class": "ovr", "pos_label": None} if macro else {}
    if metric is None or metric.negated or not metric.options.items() <= allowed.items():
        return name
    return next((ours for ours in among if (same := find(ours)) and same.function is metric.function), name)


def direction(name: str) -> int:
    """1 if a greater value of a metric that models are compared by is better, else -1."""
    metric = find(name)
    return 1 if metric and metric.greater_is_better else -1
