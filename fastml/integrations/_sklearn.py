"""Our versions behind scikit-learn's public names.

Only the attributes of its public packages and its table of scorers change. The modules that define
its objects stay as they are, because pickle finds an object by looking there.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from functools import update_wrapper, wraps
from importlib import import_module
from typing import Any

import numpy as np

from fastml._inputs.columns import library_of
from fastml._runtime.lazy import implemented_names
from fastml._runtime.types import Data

# The packages that we mirror, each with the group that `only` knows it by.
GROUP_OF = {
    "metrics": "metrics",
    "model_selection": "splitters",
    "preprocessing": "transformers",
    "impute": "transformers",
    "feature_selection": "transformers",
}
_DEFAULT = ("metrics", "scorers", "splitters")
# Other libraries' classifiers count on its classes being sorted, and ours keeps a declared order.
_BY_NAME_ONLY = "LabelEncoder"
_DLPACK_CPU = 1

# What stood under each (package, name) that is now replaced.
_originals: dict[tuple[str, str], Any] = {}
_all_patches = ExitStack()


def shared_names(package: str) -> list[str]:
    """The names of a mirrored package that both libraries implement."""
    theirs = import_module(f"sklearn.{package}").__all__
    return [name for name in implemented_names(import_module(f"fastml.{package}")) if name in theirs]


def _is_foreign(value: Data) -> bool:
    """Whether `value` is an array on a GPU, or one that scikit-learn is to keep in its own library."""
    if isinstance(value, np.ndarray | list) or library_of(value):
        return False
    if not hasattr(value, "__dlpack_device__"):
        return hasattr(value, "__cuda_array_interface__")
    from sklearn import get_config

    return bool(value.__dlpack_device__()[0] != _DLPACK_CPU or get_config()["array_api_dispatch"])


def _is_sparse(value: Data) -> bool:
    return hasattr(type(value), "tocsr")


class PatchedFunction:
    """What a function of scikit-learn's is while it is patched: ours, or theirs for GPU arrays.

    It pickles, so worker processes and saved searches use it without being patched themselves.

    Parameters
    ----------
    package : str
        The package that has the function in both libraries, such as ``"metrics"``.
    name : str
        The function's name.

    Examples
    --------
    >>> from fastml.integrations import PatchedFunction
    >>> PatchedFunction("metrics", "accuracy_score")([0, 1], [1, 1])
    0.5
    """

    def __init__(self, package: str, name: str) -> None:
        self._key = (package, name)
        self._ours = getattr(import_module(f"fastml.{package}"), name)
        self._theirs = _originals.get(self._key) or getattr(import_module(f"sklearn.{package}"), name)
        # Scorers read the signature, and `scoring=` tells a metric from a scorer by its module.
        update_wrapper(self, self._theirs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        is_metric = self._key[0] == "metrics"
        for value in (*args, *kwargs.values()):
            if _is_foreign(value) or (is_metric and _is_sparse(value)):
                return self._theirs(*args, **kwargs)
        return self._ours(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return PatchedFunction, self._key

    def __repr__(self) -> str:
        return f"<sklearn.{'.'.join(self._key)}, patched by fastml>"


def _split_or_hand_back(ours: Any, theirs: Any) -> Callable[..., Any]:
    """A `split` for our splitter that gives GPU arrays to a twin of scikit-learn's class."""
    our_split = ours.split

    @wraps(our_split)
    def split(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not any(map(_is_foreign, (*args, *kwargs.values()))):
            return our_split(self, *args, **kwargs)
        twin = object.__new__(theirs)
        vars(twin).update(vars(self))
        return twin.split(*args, **kwargs)

    return split


def _set(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        undo.callback(delattr, owner, name)
    setattr(owner, name, value)


def _replace_name(undo: ExitStack, package: str, name: str) -> None:
    module = import_module(f"sklearn.{package}")
    ours, theirs = getattr(import_module(f"fastml.{package}"), name), getattr(module, name)
    _originals[package, name] = theirs
    _set(undo, module, name, ours if isinstance(ours, type) else PatchedFunction(package, name))
    if hasattr(ours, "split"):
        _set(undo, ours, "split", _split_or_hand_back(ours, theirs))


def _replace_scorer(undo: ExitStack, name: str) -> None:
    from sklearn.metrics import make_scorer

    from fastml.metrics._scorers import RECIPES

    table = import_module("sklearn.metrics._scorer")._SCORERS
    metric, options = RECIPES[name]
    _originals["scorers", name] = table[name]
    undo.callback(table.__setitem__, name, table[name])
    table[name] = make_scorer(PatchedFunction("metrics", metric), **options)


def _targets() -> Iterator[tuple[str, str]]:
    """Every (package, name) that can be replaced. The scorer names count as a package."""
    from fastml.metrics._scorers import RECIPES

    yield from (("scorers", name) for name in RECIPES)
    for package in GROUP_OF:
        # Their `get_scorer` reads the patched table.
        yield from ((package, name) for name in shared_names(package) if name != "get_scorer")


def _chosen(only: str | Iterable[str]) -> list[tuple[str, str]]:
    asked = {only} if isinstance(only, str) else set(only)
    known_as = {
        (package, name): {name} if name == _BY_NAME_ONLY else {"all", package, GROUP_OF.get(package), name}
        for package, name in _targets()
    }
    if unknown := asked.difference(*known_as.values()):
        raise ValueError(
            f"fastml has no replacement for {', '.join(sorted(map(repr, unknown)))}. `only` takes 'metrics', "
            "'scorers', 'splitters', 'transformers', 'all', a package such as 'impute', or a name that "
            "fastml implements, such as 'StandardScaler' or 'roc_auc'."
        )
    return [target for target, words in known_as.items() if words & asked]


def patch_sklearn(only: str | Iterable[str] | None = None) -> AbstractContextManager[Any]:
    """Put fastml's versions behind scikit-learn's public names and its ``scoring=`` strings.

    It takes effect at once, in the whole process. A name that was imported before the call keeps its
    meaning, so patch first. GPU arrays and sparse targets go to the original metric or splitter.

    Parameters
    ----------
    only : str or iterable of str, optional
        What to replace: ``"metrics"``, ``"scorers"``, ``"splitters"``, ``"transformers"`` or ``"all"``;
        a package, such as ``"impute"``; or single names, such as ``"StandardScaler"`` and ``"roc_auc"``.
        By default the first three, whose answers agree with scikit-learn's. Bins and codes can differ.
        `LabelEncoder`, which classifiers use on their targets, is replaced only when it is named.

    Returns
    -------
    context manager
        In a ``with`` statement, it restores on leaving what this call replaced.

    Examples
    --------
    >>> import fastml, sklearn.metrics
    >>> with fastml.patch_sklearn():
    ...     sklearn.metrics.roc_auc_score
    <sklearn.metrics.roc_auc_score, patched by fastml>
    """
    import sklearn

    targets = _chosen(_DEFAULT if only is None else only)
    # Its estimators use private parts of its own classes, so they must have imported those by now.
    for name in sklearn.__all__:
        getattr(sklearn, name)
    undo = _all_patches.enter_context(ExitStack())
    for package, name in targets:
        if (package, name) in _originals:
            continue
        if package == "scorers":
            _replace_scorer(undo, name)
        else:
            _replace_name(undo, package, name)
        undo.callback(_originals.pop, (package, name))
    return undo


def unpatch_sklearn() -> None:
    """Restore everything that any call of `patch_sklearn` replaced.

    Examples
    --------
    >>> import fastml, sklearn.model_selection
    >>> _ = fastml.patch_sklearn("KFold")
    >>> fastml.unpatch_sklearn()
    >>> sklearn.model_selection.KFold
    <class 'sklearn.model_selection._split.KFold'>
    """
    _all_patches.close()
