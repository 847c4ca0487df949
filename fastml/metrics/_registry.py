"""One record of each metric, which every place that takes a metric by name reads.

A metric enters by wearing `register`, so importing `fastml.metrics` fills the table.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal

from fastml._inputs.parameters import InvalidParameterError
from fastml.metrics._areas import average_precision_score, roc_auc_score

type Input = Literal["labels", "ranking", "probabilities"]

_RESPONSE_METHODS = {
    "labels": "predict",
    "ranking": ("decision_function", "predict_proba"),
    "probabilities": "predict_proba",
}


@dataclass(frozen=True)
class Metric:
    """A public function with some options fixed, under one name."""

    name: str
    function: Callable[..., Any]
    input: Input
    greater_is_better: bool | None  # of the function's value; None if that is not one number
    options: Mapping[str, Any] = field(default_factory=dict)
    negated: bool = False  # the name asks for minus the function's value, as "neg_log_loss" does
    of_counts: Callable[..., Any] | None = None  # the value, from `Targets` and every option
    of_rows: Callable[..., Any] | None = None  # each row's term of a mean, from both inputs and every option

    def takes(self, option: str) -> bool:
        """Whether the function has this keyword."""
        return option in _parameters(self.function)

    def bound(self, options: Mapping[str, Any], *, undefined_is_nan: bool = False) -> Callable[..., Any]:
        """`of_counts` or `of_rows`, given these options over the fixed ones and the function's defaults."""
        compute = self.of_counts or self.of_rows
        assert compute is not None
        if unknown := [option for option in options if not self.takes(option)]:
            raise TypeError(f"{self.function.__name__}() got an unexpected keyword argument {unknown[0]!r}")
        defaults = {**(self.function.__kwdefaults__ or {}), **self.options}
        del defaults["sample_weight"]
        if undefined_is_nan and "zero_division" in _parameters(compute):
            defaults["zero_division"] = math.nan
        return partial(compute, **{**defaults, **options})

    def scorer(self, **options: Any) -> Any:
        """A scikit-learn scorer, for which greater is always better: it negates a loss."""
        from sklearn.metrics import make_scorer

        return make_scorer(
            self.function,
            response_method=_RESPONSE_METHODS[self.input],
            greater_is_better=self.greater_is_better,
            **{**self.options, **options},
        )


METRICS: dict[str, Metric] = {}
_parameters = cache(lambda function: frozenset(inspect.signature(function).parameters))


def register[Function: Callable[..., Any]](
    input: Input,
    greater_is_better: bool | None,
    *,
    aliases: tuple[str, ...] = (),
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    **how: Callable[..., Any],
) -> Callable[[Function], Function]:
    """Enter a function under its name, with and without "_score", and under its aliases.

    Each variant adds a suffix that fixes some options, and a loss also gets "neg_" names.
    """

    def enter(function: Function) -> Function:
        short = function.__name__.removesuffix("_score")
        metric = Metric(short, function, input, greater_is_better, **how)  # type: ignore[arg-type]
        for name in (function.__name__, short, *aliases):
            METRICS[name] = metric
            if greater_is_better is False:
                METRICS[f"neg_{name}"] = replace(metric, name=f"neg_{name}", negated=True)
        for suffix, options in (variants or {}).items():
            METRICS[f"{short}_{suffix}"] = replace(metric, name=f"{short}_{suffix}", options=options)
        return function

    return enter


def find(metric: Any) -> Metric | None:
    """The record of a name, of one of our functions or of scikit-learn's namesake; else None."""
    if isinstance(metric, str):
        return METRICS.get(metric)
    # A user's function may share the name, or wrap ours and change its value.
    code = getattr(metric, "__globals__", {}).get("__name__", "")
    if code.startswith(("fastml.", "sklearn.")) and metric.__module__.startswith(("fastml.", "sklearn.")):
        return METRICS.get(metric.__name__)
    return None


def lookup(metric: Any, owner: str, parameter: str = "metric") -> Metric:
    """The record of a metric that gives one number, or an error that lists those."""
    found = find(metric)
    if found is None or found.greater_is_better is None:
        names = {m.name for m in METRICS.values() if m.greater_is_better is not None and not m.negated}
        raise InvalidParameterError(
            f"The {parameter!r} parameter of {owner} must be one of our metrics that gives one number, or "
            f"its name ({', '.join(sorted(names))}). Got {metric!r} instead."
        )
    return found


register("ranking", True)(average_precision_score)
register("ranking", True)(roc_auc_score)
for _scheme in ("ovo", "ovr"):
    for _suffix, _average in (("", {}), ("_weighted", {"average": "weighted"})):
        _name, _options = f"roc_auc_{_scheme}{_suffix}", {"multi_class": _scheme, **_average}
        METRICS[_name] = Metric(_name, roc_auc_score, "probabilities", True, _options)
