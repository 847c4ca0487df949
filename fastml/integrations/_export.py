"""A copy of a fitted model in which nothing is fastml's.

Pickle does the walking, so our objects are found in any container, and the copy can't name us.
"""

import pickle
from importlib import import_module
from io import BytesIO
from types import FunctionType
from typing import Any

from fastml.integrations._sklearn import GROUP_OF, shared_names

# Steps whose copies round differently, and steps whose output jumps when a tied value moves by a last bit.
_ROUNDING = {"MinMaxScaler", "QuantileTransformer"}
_JUMPING = {"KBinsDiscretizer", "OneHotEncoder", "OrdinalEncoder", "QuantileTransformer"}


class _Refusal(ValueError):
    """Already names its step."""


def _definition(value: Any) -> Any:
    """A function or class itself, and the class of anything else."""
    return value if isinstance(value, type | FunctionType) else type(value)


def _is_ours(value: Any) -> bool:
    definition = _definition(value)
    bases = definition.__mro__ if isinstance(definition, type) else [definition]
    return any(str(base.__module__).partition(".")[0] == "fastml" for base in bases)


def _namesake(definition: Any) -> Any:
    for package in GROUP_OF:
        name = definition.__name__
        if name in shared_names(package) and getattr(import_module(f"fastml.{package}"), name) is definition:
            return getattr(import_module(f"sklearn.{package}"), name)
    raise ValueError("it has no equivalent there")


def _parts(step: Any) -> list[Any]:
    """A step and all that is nested in it."""
    return [step, *step.get_params().values()] if hasattr(step, "get_params") else []


class _Translator(pickle.Pickler):
    """Writes a model with references to the objects that the copy is to hold in place of ours."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        # By id. The original is held too, so that its id is not reused.
        self.translated: dict[int, tuple[Any, Any]] = {}
        self.step_names: dict[int, str] = {}

    def persistent_id(self, value: Any) -> int | None:
        from sklearn.pipeline import Pipeline

        if type(value) is tuple and len(value) > 1 and isinstance(value[0], str):
            self.step_names[id(value[1])] = value[0]
        elif isinstance(value, Pipeline):
            self._check_order(value.steps)
        if not (_is_ours(value) or _definition(value) is value):  # a lambda is passed on, not pickled
            return None
        if id(value) not in self.translated:
            try:
                self.translated[id(value)] = value, _translate(value) if _is_ours(value) else value
            except _Refusal:
                raise
            except (ImportError, TypeError, ValueError) as error:
                raise _refusal(value, self.step_names.get(id(value)), str(error)) from error
        return id(value)

    def _check_order(self, steps: list[tuple[str, Any]]) -> None:
        rounding = None
        for name, step in steps:
            for part in _parts(step):
                if rounding and type(part).__name__ in _JUMPING:
                    reason = f"scikit-learn rounds it differently, which can change what {name!r} makes of it"
                    raise _refusal(*rounding, reason)
            for part in filter(_is_ours, _parts(step)):
                if type(part).__name__ in _ROUNDING:
                    rounding = part, name


def _refusal(value: Any, step: str | None, reason: str) -> _Refusal:
    where = f" (step {step!r})" if step else ""
    name = _definition(value).__name__
    return _Refusal(f"{name}{where} can't be converted to scikit-learn: {reason.rstrip('.')}.")


def _translate(value: Any) -> Any:
    from fastml.integrations._export_steps import convert_transformer

    theirs = _namesake(_definition(value))
    if _definition(value) is value:
        return theirs
    if not isinstance(value, theirs):
        return convert_transformer(value, theirs, _copy(value.get_params(deep=False)))
    splitter = object.__new__(theirs)  # ours is a subclass with no state of its own
    vars(splitter).update(_copy(vars(value)))
    return splitter


def _copy(model: Any) -> Any:
    translator = _Translator(file := BytesIO())
    translator.dump(model)
    file.seek(0)

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return translator.translated[key][1]

    return Reader(file).load()


def to_sklearn(fitted: Any) -> Any:
    """Copy a fitted model, with scikit-learn's own objects in place of fastml's.

    The copy gives the same output, up to rounding. It loads without fastml, and skl2onnx and skops take
    it. It raises on input that only fastml accepts, such as NaN in a discretizer.

    Parameters
    ----------
    fitted : estimator
        A fitted transformer, or a pipeline, column transformer, search or other estimator that holds
        fastml's transformers, splitters, scorers or metrics. It is left unchanged.

    Returns
    -------
    estimator
        The fitted copy.

    Raises
    ------
    ValueError
        If a step has no equivalent in scikit-learn, or if its equivalent would give another output.

    Examples
    --------
    >>> import fastml
    >>> scaler = fastml.to_sklearn(fastml.preprocessing.StandardScaler().fit([[1], [3]]))
    >>> type(scaler).__module__.split(".")[0], scaler.transform([[4]])
    ('sklearn', array([[2.]]))
    """
    from sklearn.utils.validation import check_is_fitted

    if hasattr(fitted, "fit"):
        check_is_fitted(fitted)
    return _copy(fitted)
