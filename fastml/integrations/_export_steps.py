"""Each of our transformers as scikit-learn's class of the same name.

Private state is left to scikit-learn: its object is fitted on a few rows that lead to the same state, and
is then given our public attributes. A `ValueError` says why the copy would answer differently.
"""

import warnings
from collections.abc import Callable, Iterable
from copy import deepcopy
from inspect import signature
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from fastml._inputs.objects import is_missing
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.types import Array, Container

# Parameters that scikit-learn may lack, and whose whole effect lies in the fitted attributes.
_SPENT_IN_FIT = {"ddof", "feature_groups", "progress", "quantile_method"}
_UNSEEN = "\0 unseen"
_PROBED_DONORS = 32
_TOLERANCE = 1e-6


def _take(theirs: Any, ours: Any, *names: str) -> None:
    for name in names:
        setattr(theirs, name, getattr(ours, name))


def _fit_with(theirs: Any, rows: Array, **temporary: Any) -> None:
    parameters = theirs.get_params(deep=False)
    theirs.set_params(**temporary).fit(rows).set_params(**parameters)


def _check_integers(values: Iterable[Any]) -> None:
    if any(isinstance(value, Integral) and abs(int(value)) > EXACT_IN_FLOAT64 for value in values):
        raise ValueError("it holds integers above 2^53, which scikit-learn can round")


def check_categories(categories: Iterable[Array]) -> None:
    """Raise unless both libraries match the same values to these categories."""
    for j, listed in enumerate(categories):
        if listed.dtype.kind in "mM":
            raise ValueError(f"column {j} holds times, which scikit-learn reads differently")
        if listed.dtype == object:
            if any(map(is_missing, listed)):
                raise ValueError(
                    f"column {j} has a category for missing values, and scikit-learn tells None from NaN. "
                    "Fill them first, with SimpleImputer"
                )
            listed = np.array([value for value in listed if isinstance(value, Real)], object)
        if (listed[1:] < listed[:-1]).any():
            raise ValueError(
                f"column {j} has numbers in a declared order, and scikit-learn needs them to ascend"
            )
        _check_integers([*listed[:1], *listed[-1:]])


def imputer_rows(ours: Any, fills: Array, marker: Any) -> Array:
    """Two rows of `fills`, with `marker` in the columns where our imputer's data had missing values."""
    rows = np.array([fills, fills])
    if len(ours.incomplete_features_):  # or the marker need not fit the dtype
        rows[1, ours.incomplete_features_] = rows[:, ours.empty_features_] = marker
    return rows


# Each converter fits `theirs`, and returns tables on which the two are then compared.


def _state(*names: str) -> Callable[[Any, Any], list[Array]]:
    """For a class whose whole state is public."""

    def convert(theirs: Any, ours: Any) -> list[Array]:
        _take(theirs, ours, *names)
        return [np.linspace(-1, 1, 5)[:, None].repeat(ours.n_features_in_, axis=1)]

    return convert


def _min_max(theirs: Any, ours: Any) -> list[Array]:
    _take(theirs, ours, "scale_", "min_", "data_min_", "data_max_", "data_range_", "n_samples_seen_")
    return [np.linspace(ours.data_min_, ours.data_max_, 7)]


def _quantiles(theirs: Any, ours: Any) -> list[Array]:
    _take(theirs, ours, "n_quantiles_", "quantiles_", "references_")
    return [ours.quantiles_, ours.quantiles_ * 1.01]


def _variances(theirs: Any, ours: Any) -> list[Array]:
    theirs.variances_ = ours.variances_
    if (theirs.get_support() != ours.get_support()).any():
        raise ValueError("it keeps columns whose variance is not above the threshold")
    return []


def _products(theirs: Any, ours: Any) -> list[Array]:
    theirs.fit(np.zeros((1, ours.n_features_in_)))
    return []


def _bins(theirs: Any, ours: Any) -> list[Array]:
    if ours.dtype is np.float32:
        raise ValueError(
            "with dtype=np.float32 scikit-learn rounds the input, which moves values across the edges"
        )
    rows = np.array([np.zeros(len(ours.n_bins_)), ours.n_bins_ > 1])  # a constant column gets one bin
    _fit_with(theirs, rows, n_bins=np.maximum(ours.n_bins_, 2), strategy="uniform", subsample=None)
    _take(theirs, ours, "bin_edges_")
    return [np.nan_to_num([edges[[0, 1, -2, -1]] for edges in ours.bin_edges_], posinf=0, neginf=0).T]


def _table(columns: list[Any]) -> Array:
    """The columns side by side as objects, each repeated to the length of the longest."""
    table = np.empty((max(map(len, columns)), len(columns)), object)
    for j, column in enumerate(columns):
        table[:, j] = np.resize(np.asarray(column, object), len(table))
    return table


def _encoder(theirs: Any, ours: Any) -> list[Array]:
    check_categories(categories := ours.categories_)
    tolerant: dict[str, Any] = {"handle_unknown": "ignore"}
    if hasattr(ours, "unknown_value"):
        tolerant = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    rows = _table([[_UNSEEN]] * len(categories))
    rare: list[list[Any]] = [[]] * len(categories)
    unseen = [] if ours.handle_unknown == "error" else [rows]
    if ours._pools:
        # The infrequent categories are then those that the rows lack.
        rare = [[] if listed is None else listed.tolist() for listed in ours.infrequent_categories_]
        frequent = [set(listed.tolist()).difference(pooled) for listed, pooled in zip(categories, rare)]
        rows = _table([[_UNSEEN, *(value for value in kept if value == value)] for kept in frequent])
        for j, (listed, pooled) in enumerate(zip(categories, rare)):
            if is_missing(listed[-1]) and not any(map(is_missing, pooled)):
                rows[0, j] = np.nan
        tolerant |= {"min_frequency": 1, "max_categories": None}
    _fit_with(theirs, rows, categories=categories, **tolerant)
    _take(theirs, ours, "categories_")
    return [_table([[*listed[[0, -1]], *pooled[:1]] for listed, pooled in zip(categories, rare)]), *unseen]


def _labels(theirs: Any, ours: Any) -> list[Array]:
    check_categories([ours.classes_])
    _take(theirs, ours, "classes_")
    return [ours.classes_]


def _simple_imputer(theirs: Any, ours: Any) -> list[Array]:
    _check_integers(ours.statistics_)
    dtype = np.dtype(float if ours.dtype_.startswith("float") else ours.dtype_)
    if dtype.kind == "O" and not is_missing(ours.missing_values):
        raise ValueError("among text, scikit-learn would fill missing_values and let None through")
    theirs.missing_values = marker = np.nan if is_missing(ours.missing_values) else ours.missing_values
    rows = imputer_rows(ours, np.full(ours.n_features_in_, marker != 1, np.int8).astype(dtype), marker)
    _fit_with(theirs, rows, strategy="most_frequent")
    # We hold constants as objects, which scikit-learn 1.6 refuses to put among numbers.
    dtype = np.result_type(dtype, float) if len(ours.empty_features_) else dtype
    theirs.statistics_ = ours.statistics_.astype(dtype)
    return [rows]


def _filling_none(imputer: Any, gives_frames: bool) -> Any:
    """An imputer of text that fills None as well as NaN, though scikit-learn's takes one marker."""
    fills = imputer.transform(np.full((1, imputer.n_features_in_), np.nan, object))
    if gives_frames and not all(isinstance(fill, str) for fill in fills[0]):
        raise ValueError("under set_output, scikit-learn turns the numbers beside text into objects")
    if gives_frames or imputer.add_indicator:
        import pandas as pd

        # This marker stands for both. It is the second choice because skops can't load it.
        return imputer.set_params(missing_values=pd.NA)
    second = SimpleImputer(missing_values=None, strategy="most_frequent").fit(fills)
    return Pipeline([("nan", imputer), ("none", second)])


def _knn_imputer(theirs: Any, ours: Any) -> list[Array]:
    donors, marker = ours.donors_, np.nan if is_missing(ours.missing_values) else ours.missing_values
    if ours.levels_ or ours.origins_:
        raise ValueError("scikit-learn takes neither text nor integers above 2^53")
    if ours.keep_empty_features and len(ours.empty_features_):
        raise ValueError("scikit-learn overwrites later values in a column that was empty in fit")
    if (np.diff(np.sort(donors, axis=0), axis=0) == 0).any():
        raise ValueError(
            "a column has tied values, and among equally near rows scikit-learn chooses other donors"
        )
    first = donors[:_PROBED_DONORS]
    probe = 0.9 * first + 0.1 * np.roll(first, 1, axis=0)  # near a donor, but not on it
    np.fill_diagonal(probe, np.nan, wrap=True)
    theirs.set_params(missing_values=marker).fit(np.where(np.isnan(donors), marker, donors))
    return [np.where(np.isnan(probe), marker, probe)]


CONVERTERS: dict[str, Callable[[Any, Any], list[Array]]] = {
    "KBinsDiscretizer": _bins,
    "KNNImputer": _knn_imputer,
    "LabelEncoder": _labels,
    "MaxAbsScaler": _state("scale_", "max_abs_", "n_samples_seen_"),
    "MinMaxScaler": _min_max,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "PolynomialFeatures": _products,
    "QuantileTransformer": _quantiles,
    "RobustScaler": _state("center_", "scale_"),
    "SimpleImputer": _simple_imputer,
    "StandardScaler": _state("mean_", "var_", "scale_", "n_samples_seen_"),
    "VarianceThreshold": _variances,
}


def _output(transformer: Any, probe: Array) -> Array:
    out: Container = transformer.transform(probe.copy())
    return out.toarray() if issparse(out) else out


def _compare(theirs: Any, ours: Any, probes: list[Array]) -> None:
    """Catch what depends on the fitted values, or on the version of scikit-learn."""
    for probe in probes:
        found, expected = _output(theirs, probe), _output(ours, probe)
        found_kind, expected_kind = (f"{out.shape} of {out.dtype}" for out in (found, expected))
        if found_kind != expected_kind:
            raise ValueError(f"scikit-learn gives {found_kind} for its {expected_kind}")
        same = found == expected
        if found.dtype.kind == "f":  # against each column's spread, which an offset would hide
            spread = np.nan_to_num(np.fmax.reduce(expected) - np.fmin.reduce(expected))
            same = np.isclose(found, expected, rtol=1e-12, atol=_TOLERANCE * spread, equal_nan=True)
        if not same.all():
            raise ValueError(f"scikit-learn gives {found[~same][0]} where it gives {expected[~same][0]}")
    if hasattr(theirs, "get_feature_names_out"):
        for found, expected in zip(theirs.get_feature_names_out(), ours.get_feature_names_out(), strict=True):
            if found != expected:
                raise ValueError(f"scikit-learn would name its column {expected!r} {found!r}")


def convert_transformer(ours: Any, kind: type, parameters: dict[str, Any]) -> Any:
    """An instance of `kind` with these `parameters` of `ours`, and fitted if that is."""
    accepted, defaults = signature(kind).parameters, signature(type(ours)).parameters
    for name in parameters.keys() - accepted.keys() - _SPENT_IN_FIT:
        if parameters[name] != defaults[name].default:
            raise ValueError(f"scikit-learn has no {name}={parameters[name]!r}")
    ranges = {name: tuple(value) for name, value in parameters.items() if name.endswith("_range")}
    theirs = kind(**{name: value for name, value in (parameters | ranges).items() if name in accepted})
    output = vars(ours).get("_sklearn_output_config", {})
    gives_frames = output.get("transform", get_config()["transform_output"]) != "default"
    if vars(ours).keys() & {"n_features_in_", "classes_"}:
        ours = deepcopy(ours).set_output(transform="default") if output else deepcopy(ours)
        with warnings.catch_warnings(action="ignore"), config_context(transform_output="default"):
            probes = CONVERTERS[kind.__name__](theirs, ours)
            _take(theirs, ours, *(vars(ours).keys() & {"n_features_in_", "feature_names_in_"}))
            _compare(theirs, ours, probes)
            if kind is SimpleImputer and ours.dtype_ == "object":
                theirs = _filling_none(theirs, gives_frames)
    return theirs.set_output(**output) if output else theirs
