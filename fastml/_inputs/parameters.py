"""Rules for the values of parameters, joined with `|`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

_INTEGERS, _REALS = (int, Integral), (float, int, Real)  # an abstract class takes ten times as long to ask


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. As in scikit-learn, either base catches it."""


@dataclass(frozen=True, slots=True)
class Rule:
    """What a parameter may be: a noun phrase for the error message, and a test."""

    text: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        ours, theirs = self.allows, other.allows
        if other is NONE:  # the usual default, so it is tried first
            return Rule(f"{self.text} or None", lambda value: value is None or ours(value))
        return Rule(f"{self.text} or {other.text}", lambda value: ours(value) or theirs(value))

    def check(self, value: Any, name: str, owner: str) -> None:
        if not self.allows(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {self.text}. Got {value!r} instead."
            )


def check_parameters(owner: object, rules: Mapping[str, Rule]) -> None:
    """Check each attribute of `owner` that has a rule."""
    for name, rule in rules.items():
        if not rule.allows(value := getattr(owner, name)):
            rule.check(value, name, type(owner).__name__)


def check_shapes(owner: object, **shapes: tuple[int, ...]) -> None:
    """Check fitted attributes that kernels will index. They are public, so they may have been edited."""
    for name, shape in shapes.items():
        if (found := np.shape(getattr(owner, name))) != shape:
            raise ValueError(
                f"{type(owner).__name__}.{name} has shape {found}, but the rest of the fit needs {shape}. "
                "Fit again, or change its values only."
            )


def instance(text: str, *kinds: type) -> Rule:
    return Rule(text, lambda value: isinstance(value, kinds))


def one_of(*options: str) -> Rule:
    text = f"one of {', '.join(map(repr, options))}" if len(options) > 1 else repr(options[0])
    return Rule(text, lambda value: isinstance(value, str) and value in options)


def having(*methods: str) -> Rule:
    text = f"an object with {' and '.join(methods)}"
    return Rule(text, lambda value: all(hasattr(value, method) for method in methods))


def integer(low: float = -np.inf, high: float = np.inf) -> Rule:
    """An integer from `low` to `high`, both included."""
    text = f"an integer in [{low}, {high}]" if high < np.inf else f"an integer of at least {low}"
    return Rule(text, lambda value: isinstance(value, _INTEGERS) and low <= int(value) <= high)


def real(
    low: float = -np.inf, high: float = np.inf, closed: Literal["both", "left", "right", "neither"] = "both"
) -> Rule:
    """A finite number between `low` and `high`; `closed` says which of them are allowed."""
    left, right = closed in ("both", "left") and low > -np.inf, closed in ("both", "right") and high < np.inf

    def allows(value: Any) -> bool:
        if not isinstance(value, _REALS):
            return False
        number = float(value)
        return low < number < high or (left and number == low) or (right and number == high)

    return Rule(f"a number in {'[' if left else '('}{low}, {high}{']' if right else ')'}", allows)


NONE = Rule("None", lambda value: value is None)
BOOLEAN = instance("True or False", bool, np.bool_)
TEXT = instance("a string", str)
CONFIDENCE = real(0, 1, "neither")
CALLABLE = Rule("a function", callable)
ARRAY_LIKE = Rule(
    "a list or array",
    lambda value: hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | set),
)
RANDOM_STATE = (
    integer(0, 2**32 - 1)
    | instance("a RandomState or Generator", np.random.RandomState, np.random.Generator)
    | NONE
)


class _NoSeeds(np.random.bit_generator.ISeedSequence):
    """`RandomState(seed)` spends nearly all its time on a state that the seed then replaces."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.zeros(n_words, dtype)


def read_random_state(seed: Any) -> np.random.RandomState:
    """The source of draws that `random_state=` names. A `Generator` lends its bits, and so advances."""
    from sklearn.utils import check_random_state

    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if type(seed) is not int:
        return check_random_state(seed)
    rng = np.random.RandomState(np.random.MT19937(_NoSeeds()))  # type: ignore[arg-type]
    rng.seed(seed)
    return rng
