"""Our kernels inside scikit-learn's own functions and classes.

No function or class is replaced, so types, earlier imports, subclasses and pickles are unaffected. What
changes is the body that a function's decorator calls, and the `split` of a splitter's class. A call that
our code refuses goes to the original, which answers it or raises its own error.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial, wraps
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from fastml._inputs.columns import library_of
from fastml._runtime.lazy import implemented_names
from fastml._runtime.types import Container, Data
from fastml._runtime.warn import silenced

# The packages that we mirror, each with the group that `only` knows it by.
GROUP_OF = {
    "metrics": "metrics",
    "model_selection": "splitters",
    "preprocessing": "transformers",
    "impute": "transformers",
    "feature_selection": "transformers",
}
_DEFAULT = ("metrics", "scorers", "splitters")
_REFUSALS = (TypeError, ValueError)
_DLPACK_CPU = 1
# Before these versions, scikit-learn breaks ties between groups, or shuffles them, in another way.
_SAME_FOLDS_SINCE = {"GroupKFold": (1, 9), "StratifiedGroupKFold": (1, 8)}

_patched: set[tuple[str, str]] = set()
_all_patches = ExitStack()


def shared_names(package: str) -> list[str]:
    """The names of a mirrored package that both libraries implement."""
    theirs = import_module(f"sklearn.{package}").__all__
    return [name for name in implemented_names(import_module(f"fastml.{package}")) if name in theirs]


def _is_foreign(value: Container) -> bool:
    """Whether `value` is an array on a GPU, or one that scikit-learn is to keep in its own library."""
    if isinstance(value, np.ndarray | list) or library_of(value):
        return False
    if not hasattr(value, "__dlpack_device__"):
        return hasattr(value, "__cuda_array_interface__")
    from sklearn import get_config

    return bool(value.__dlpack_device__()[0] != _DLPACK_CPU or get_config()["array_api_dispatch"])


def _orders_classes(metric: Callable[..., Any], data: tuple[Data, ...], options: dict[str, Any]) -> bool:
    """Whether the arguments give the classes an order, which we would follow where scikit-learn sorts."""
    from fastml.metrics._registry import find

    if (record := find(metric)) is None or record.input == "labels":
        return options.get("weights") is not None and any(map(library_of, data))
    labels = [] if options.get("labels") is None else list(options["labels"])
    return labels != sorted(labels) or any(hasattr(value, "columns") for value in data)


def _call(ours: Callable[..., Any], original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    data = (*args, *kwargs.values())
    if any(map(_is_foreign, data)) or _orders_classes(ours, data, kwargs):
        return NotImplemented
    return ours(*args, **kwargs)


def _replace_body(undo: ExitStack, function: Any, fast: Callable[..., Any]) -> None:
    """Have a decorated function first try `fast(original, ...)`, which may return `NotImplemented`.

    The decorator still checks the parameters or applies `set_output`. A bare function is left alone.
    """
    original = getattr(function, "__wrapped__", function)

    @wraps(original)
    def body(*args: Any, **kwargs: Any) -> Any:
        with suppress(*_REFUSALS):
            if (result := fast(original, *args, **kwargs)) is not NotImplemented:
                return result
        return original(*args, **kwargs)

    for cell in function.__closure__ or ():
        if cell.cell_contents is original:
            undo.callback(setattr, cell, "cell_contents", original)
            cell.cell_contents = body


def _splits(ours: Iterator[Any], theirs: Iterator[Any]) -> Iterator[Any]:
    try:
        first = list(islice(ours, 1))
    except _REFUSALS:
        first, ours = [], theirs
    yield from first
    yield from ours


def _draws_as_we_do(splitter: type) -> bool:
    import sklearn

    return tuple(map(int, sklearn.__version__.split(".")[:2])) >= _SAME_FOLDS_SINCE.get(splitter.__name__, ())


def _replace_split(undo: ExitStack, theirs: Any, ours: Any) -> None:
    defined = vars(theirs).get("split")

    @wraps(theirs.split)
    def split(self: Any, *args: Any, **kwargs: Any) -> Any:
        # This checks the arguments and warns, and draws nothing until it is iterated.
        original = (partial(defined, self) if defined else super(theirs, self).split)(*args, **kwargs)
        if type(self) is not theirs or any(map(_is_foreign, (*args, *kwargs.values()))):
            return original
        twin = object.__new__(ours)
        vars(twin).update(vars(self))
        with silenced():
            return _splits(twin.split(*args, **kwargs), original)

    split.__qualname__ = f"{theirs.__name__}.split"  # where pickle looks for it
    restore = partial(setattr, theirs, "split", defined) if defined else partial(delattr, theirs, "split")
    undo.callback(restore)
    theirs.split = split


def _speed_up(undo: ExitStack, package: str, name: str) -> None:
    ours, theirs = (getattr(import_module(f"{library}.{package}"), name) for library in ("fastml", "sklearn"))
    if not isinstance(theirs, type):
        _replace_body(undo, theirs, partial(_call, ours))
    elif hasattr(theirs, "split"):
        if _draws_as_we_do(theirs):
            _replace_split(undo, theirs, ours)
    else:
        from fastml.integrations._sklearn_methods import fast_methods

        for method, fast in fast_methods(theirs, ours).items():
            _replace_body(undo, getattr(theirs, method), fast)


def _chosen(only: str | Iterable[str]) -> list[tuple[str, str]]:
    from sklearn.metrics import get_scorer_names

    from fastml.metrics._registry import METRICS

    known_as = {
        (package, name): {"all", package, group, name}
        for package, group in GROUP_OF.items()
        for name in shared_names(package)
        if name != "get_scorer"
    }
    for scorer in METRICS.keys() & get_scorer_names():
        known_as["metrics", METRICS[scorer].function.__name__] |= {"scorers", scorer}
    asked = {only} if isinstance(only, str) else set(only)
    if unknown := asked.difference(*known_as.values()):
        raise ValueError(
            f"fastml has no replacement for {', '.join(sorted(map(repr, unknown)))}. `only` takes 'metrics', "
            "'scorers', 'splitters', 'transformers', 'all', a package such as 'impute', or a name that "
            "fastml implements, such as 'StandardScaler' or 'roc_auc'."
        )
    return [target for target, words in known_as.items() if words & asked]


def patch_sklearn(only: str | Iterable[str] | None = None) -> AbstractContextManager[Any]:
    """Run scikit-learn's own metrics, splitters and, on request, transformers on fastml's kernels.

    It takes effect at once in this process, for names that are already imported too. Every function and
    class stays scikit-learn's, so a model that is fitted under the patch loads without fastml.

    Parameters
    ----------
    only : str or iterable of str, default=None
        What to speed up: ``"metrics"``, ``"scorers"``, ``"splitters"``, ``"transformers"`` or ``"all"``;
        a package, such as ``"impute"``; or single names, such as ``"StandardScaler"`` and ``"roc_auc"``.
        None means the first three.

    Returns
    -------
    context manager
        In a ``with`` statement, it undoes on leaving what this call changed.

    Examples
    --------
    >>> import fastml
    >>> from sklearn.metrics import roc_auc_score
    >>> with fastml.patch_sklearn():
    ...     roc_auc_score([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
    0.75
    """
    targets = _chosen(_DEFAULT if only is None else only)
    undo = _all_patches.enter_context(ExitStack())
    for target in targets:
        if target not in _patched:
            _patched.add(target)
            undo.callback(_patched.remove, target)
            _speed_up(undo, *target)
    return undo


def unpatch_sklearn() -> None:
    """Undo every call of `patch_sklearn`.

    Examples
    --------
    >>> import fastml
    >>> _ = fastml.patch_sklearn("KFold")
    >>> fastml.unpatch_sklearn()
    """
    _all_patches.close()
