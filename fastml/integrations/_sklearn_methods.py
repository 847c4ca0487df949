"""Faster `fit` and `transform` for instances of scikit-learn's own transformers.

A fit ends in scikit-learn's, on a few rows that stand in for the data, so the state is of its making. A
transform is taken over only where it gives the same bits: a model must not change when it is served
without the patch. Each function returns `NotImplemented` for what it leaves to the original.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from fastml._inputs.columns import library_of
from fastml._inputs.rows import take_rows
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import silenced
from fastml.integrations._export_steps import check_categories, imputer_rows
from fastml.preprocessing import MinMaxScaler, OrdinalEncoder

_LEAST_VALUES = 1 << 14  # below this, building a twin costs about what it saves
_NARROWEST_BIN = 1e-8  # scikit-learn drops narrower ones


class Call(NamedTuple):
    """A call of a method of `theirs`."""

    theirs: Any
    twin: Any  # ours, unfitted, with the same parameters
    fit: Callable[[Data], Any]  # scikit-learn's method, bound to `theirs`


def _floats(X: Data, dtypes: tuple[type, ...] = (np.float64, np.float32)) -> Array:
    matrix = check_array(X, dtype=None, ensure_all_finite=False)
    if matrix.dtype not in dtypes:
        raise TypeError(f"{matrix.dtype} is left to scikit-learn.")
    return matrix


def _ramp(n_rows: int, like: Array) -> Array:
    """Rows in which no column has ties."""
    return np.arange(n_rows, dtype=like.dtype)[:, None].repeat(like.shape[1], axis=1)


def _extremes(matrix: Array) -> Array:
    found = MinMaxScaler().fit(matrix)
    return np.array([found.data_min_, found.data_max_], matrix.dtype)


def _adopt(call: Call, *names: str) -> None:
    """Overwrite fitted attributes with the twin's, in scikit-learn's dtypes."""
    for name in names:
        if (held := getattr(call.theirs, name)) is not None:
            setattr(call.theirs, name, np.asarray(getattr(call.twin, name), held.dtype)[()])


def _fit_standard(call: Call, X: Data) -> Any:
    twin = call.twin.fit(matrix := _floats(X))
    if twin.with_std:
        # scikit-learn takes a spread near this bound for rounding, and its own rounding decides.
        bound = 2 * len(matrix) * np.finfo(np.float64).eps * np.abs(twin.mean_)
        if not ((twin.var_ == 0) | (twin.var_ > bound**2)).all():
            return NotImplemented
    call.fit(_ramp(2, matrix))
    return _adopt(call, "mean_", "var_", "scale_", "n_samples_seen_")


def _fit_range(call: Call, X: Data) -> None:
    call.fit(_extremes(matrix := _floats(X)))
    call.theirs.n_samples_seen_ = len(matrix)


def _fit_robust(call: Call, X: Data) -> Any:
    twin = call.twin.fit(matrix := _floats(X))
    if twin.with_scaling and not (twin.scale_ > 100 * np.finfo(matrix.dtype).eps).all():
        return NotImplemented  # scikit-learn may take the column for a constant
    call.fit(_ramp(2, matrix))
    return _adopt(call, "center_", "scale_")


def _fit_bins(call: Call, X: Data) -> Any:
    twin, matrix = call.twin, _floats(X)
    n_ramp = 2 * np.max(twin.n_bins) + 1
    if twin.strategy == "kmeans" or not n_ramp <= len(matrix) <= (twin.subsample or len(matrix)):
        return NotImplemented
    assert_all_finite(matrix)
    if twin.strategy == "uniform":
        return call.fit(_extremes(matrix))
    # Before 1.9 the default was "linear", under the name "warn" or with no parameter.
    twin.quantile_method = getattr(call.theirs, "quantile_method", "warn").replace("warn", "linear")
    widths = np.concatenate([np.diff(edges) for edges in twin.fit(matrix).bin_edges_])
    if (twin.n_bins_ != twin.n_bins).any() or widths.min() <= _NARROWEST_BIN:
        return NotImplemented
    # Two bins may be our cut above a tied minimum, which scikit-learn doesn't make.
    for j in np.flatnonzero(twin.n_bins_ == 2):
        if 2 * np.count_nonzero(matrix[:, j] == twin.bin_edges_[j][0]) >= len(matrix):
            return NotImplemented
    call.fit(_ramp(n_ramp, matrix))
    return _adopt(call, "bin_edges_")


def _fit_imputer(call: Call, X: Data) -> Any:
    twin, matrix = call.twin, _floats(X)
    if twin.strategy not in ("mean", "median", "most_frequent") or twin.missing_values is not np.nan:
        return NotImplemented
    fills = twin.fit(matrix).statistics_.astype(matrix.dtype)
    return call.fit(imputer_rows(twin, fills, np.nan))


def _fit_encoder(call: Call, X: Container) -> Any:
    """Fit on one row of each category, and on every missing value, whose spellings differ there."""
    if call.twin._pools:
        return NotImplemented
    coder = OrdinalEncoder(dtype=np.int32, encoded_missing_value=-1).set_output(transform="default")
    codes, rows = coder.fit_transform(X), np.arange(X.shape[0])
    chosen = (codes < 0).any(axis=1)
    for column, categories in zip(codes.T, coder.categories_):
        examples = np.zeros(len(categories), np.intp)
        examples[column] = rows
        chosen[examples] = True
    return call.fit(take_rows(X, rows[chosen]))


def _lend(call: Call, *names: str) -> Any:
    """The twin, with these fitted attributes of scikit-learn's object."""
    for name in ("n_features_in_", *names):
        setattr(call.twin, name, getattr(call.theirs, name))
    return call.twin


def _scale(*names: str) -> Callable[[Call, Container], Any]:
    # scikit-learn rounds float32 after each operation, and we round once.
    return lambda call, X: _lend(call, *names).transform(_floats(X, (np.float64,)))


def _bin(call: Call, X: Data) -> Any:
    matrix = _floats(X)
    assert_all_finite(matrix := matrix.astype(call.twin.dtype or matrix.dtype, copy=False))
    return _lend(call, "bin_edges_", "n_bins_").transform(matrix)


def _multiply(call: Call, X: Data) -> Any:
    matrix = _floats(X)
    return call.twin.fit(matrix[:1]).transform(matrix)


def _encode(call: Call, X: Data) -> Any:
    theirs, twin = call.theirs, call.twin
    if twin._pools:
        return NotImplemented
    check_categories(theirs.categories_)
    if twin.handle_unknown == "warn" or getattr(twin, "drop", None) is not None:
        twin.handle_unknown = "error"  # so that the warning is scikit-learn's
    twin.categories = list(theirs.categories_)
    twin.fit(take_rows(X, np.arange(1)))
    return _lend(call, "categories_").transform(X)


_METHODS: dict[str, tuple[Any, Any]] = {
    "KBinsDiscretizer": (_fit_bins, _bin),
    "MaxAbsScaler": (_fit_range, _scale("scale_")),
    "MinMaxScaler": (_fit_range, None),
    "OneHotEncoder": (_fit_encoder, _encode),
    "OrdinalEncoder": (_fit_encoder, _encode),
    "PolynomialFeatures": (None, _multiply),
    "RobustScaler": (_fit_robust, _scale("center_", "scale_")),
    "SimpleImputer": (_fit_imputer, None),
    "StandardScaler": (_fit_standard, _scale("mean_", "scale_")),
}


def fast_methods(kind: type, ours: type) -> dict[str, Callable[..., Any]]:
    """The methods of scikit-learn's class `kind` that we speed up. Each takes the original first."""
    fit_step, transform_step = _METHODS.get(kind.__name__, (None, None))

    def applies(theirs: Any, X: Container) -> bool:
        is_table = type(X) is np.ndarray or library_of(X) in ("pandas", "polars")
        is_large = is_table and len(X.shape) == 2 and prod(X.shape) >= scaled_size(_LEAST_VALUES)
        # A user's callbacks are to see the real rows. `set_callbacks` has no public getter.
        return is_large and type(theirs) is kind and not vars(theirs).get("_skl_callbacks")

    def call(original: Any, theirs: Any) -> Call:
        twin = ours(**theirs.get_params(deep=False)).set_output(transform="default")
        return Call(theirs, twin, partial(original, theirs))

    def fit(original: Any, theirs: Any, X: Container, y: Data = None, sample_weight: Data = None) -> Any:
        resumes = original.__name__ == "partial_fit" and hasattr(theirs, "n_samples_seen_")
        if resumes or sample_weight is not None or not applies(theirs, X):
            return NotImplemented
        with silenced():
            if fit_step(call(original, theirs), X) is NotImplemented:
                return NotImplemented
        validate_data(theirs, X, skip_check_array=True)  # records the column names
        return theirs

    def transform(original: Any, theirs: Any, X: Container) -> Any:
        if not applies(theirs, X):
            return NotImplemented
        check_is_fitted(theirs)
        validate_data(theirs, X, reset=False, skip_check_array=True)
        with silenced():
            return transform_step(call(original, theirs), X)

    fits = {name: fit for name in ("fit", "partial_fit") if fit_step and hasattr(kind, name)}
    return {**fits, "transform": transform} if transform_step else {**fits}
