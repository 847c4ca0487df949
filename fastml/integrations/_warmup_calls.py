"""The calls that `warmup` makes. Between them they reach every kernel; a test names any that they miss.

Each function runs once for each float dtype, perhaps in a process of its own, so keep them short.
Seed whatever draws random numbers: NumPy's global generator is the user's.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

import fastml
from fastml._inputs.arrow_strings import number_few_strings
from fastml._runtime.types import Array

Calls = Callable[[type], None]
GROUPS: dict[str, list[Calls]] = defaultdict(list)

# Small and large inputs run different kernels.
_SIZES = (1_000, 300_000)


def _part_of(group: str) -> Callable[[Calls], None]:
    return GROUPS[group].append


def _labels(n_rows: int, n_classes: int = 2) -> Array:
    return np.random.default_rng(1).integers(0, n_classes, n_rows)


def _scored_rows(dtype: type) -> Iterator[tuple[Array, Array, dict[str, Any]]]:
    """Labels, scores and keywords: small and large, weighted or not."""
    rng = np.random.default_rng(0)
    for n_rows, weighted in product(_SIZES, (False, True)):
        weights = rng.random(n_rows) if weighted else None
        yield _labels(n_rows), rng.random(n_rows).astype(dtype), {"sample_weight": weights}


def _tables(dtype: type, missing: float = 0, sizes: tuple[int, ...] = _SIZES) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    for n_rows in sizes:
        table: Array = rng.normal(size=(n_rows, 4)).astype(dtype)
        table[rng.random(table.shape) < missing] = np.nan
        yield from (table, np.asfortranarray(table))


def _csr(table: Array) -> Any:
    from scipy.sparse import csr_array

    return csr_array(table)


def _fit_and_serve(transformer: Any, table: Any, y: Array | None = None) -> None:
    """Transform the table, and then single rows as a server gets them: one of them holds None."""
    transformer.fit_transform(table, y)
    transformed = transformer.transform(table)
    if hasattr(transformer, "inverse_transform"):
        with suppress(ValueError):  # an imputer needs indicators for it
            transformer.inverse_transform(transformed)
    row = table[0].tolist()
    transformer.transform(table[:1])
    transformer.transform([row])
    with suppress(ValueError):  # some refuse a missing value
        transformer.transform([[None, *row[1:]]])


@_part_of("metrics")
def _scores(dtype: type) -> None:
    metrics = fastml.metrics
    for y, scores, weights in _scored_rows(dtype):
        for metric in (
            metrics.roc_auc_score,
            metrics.average_precision_score,
            metrics.roc_curve,
            metrics.precision_recall_curve,
            metrics.confusion_matrix_at_thresholds,
            metrics.best_threshold,
            metrics.log_loss,
            metrics.brier_score_loss,
        ):
            metric(y, scores, **weights)
            metric(y.astype(bool), scores, **weights)
        metrics.confusion_matrix_at_thresholds(y, scores, thresholds=scores[:100], **weights)
        metrics.roc_auc_score(y, scores.round(2), **weights)


@_part_of("metrics")
def _predictions(dtype: type) -> None:
    metrics = fastml.metrics
    for y, _, weights in _scored_rows(dtype):
        for truth in (y, y.astype(bool), y.astype(dtype), _labels(len(y), 5)):
            for metric in (metrics.accuracy_score, metrics.confusion_matrix, metrics.classification_report):
                metric(truth, truth[::-1].copy(), **weights)
        several = np.column_stack([y, y[::-1]])
        for truth in (several, np.asfortranarray(several), _csr(several)):
            metrics.f1_score(truth, truth, average="macro", **weights)
            metrics.accuracy_score(truth, truth, **weights)


@_part_of("metrics")
def _reports(dtype: type) -> None:
    for y, scores, weights in _scored_rows(dtype):
        few, many = _labels(len(y), 20), np.arange(len(y)) // 10
        for by, groups in ((None, None), (few, None), (many, None), (None, many)):
            result = fastml.evaluate(y, scores, by=by, groups=groups, **weights)
            str(result), result.to_dict(), result.calibration_curve(), result.at(max_fpr=0.1).recall
        str(fastml.compare(y, {"old": scores, "new": scores[::-1].copy()}, **weights))


@_part_of("metrics")
def _classes(dtype: type) -> None:
    for y, scores, weights in _scored_rows(dtype):
        truth, matrix = _labels(len(y), 3), np.column_stack([scores / 2, scores / 2, 1 - scores])
        for table in (matrix, np.asfortranarray(matrix)):
            str(fastml.evaluate(truth, table, **weights))
            fastml.metrics.roc_auc_score(truth, table, multi_class="ovr", **weights)
            fastml.metrics.log_loss(truth, table, **weights)
            fastml.metrics.top_k_accuracy_score(truth, table, **weights)
        fastml.evaluate(np.eye(3, dtype=bool)[truth], matrix, **weights).to_dict()


@_part_of("metrics")
def _streams_and_resamples(dtype: type) -> None:
    for y, scores, weights in _scored_rows(dtype):
        for max_bins in (None, 1024):
            str(fastml.Evaluator(max_bins=max_bins).update(y, scores, **weights).result())
        for metric, answers in (("roc_auc", scores), ("average_precision", scores), ("f1", y[::-1])):
            fastml.metrics.bootstrap(metric, y, answers, n_resamples=20, random_state=0, **weights)


@_part_of("splitters")
def _splitters(dtype: type) -> None:
    splitters = fastml.model_selection
    for X in _tables(dtype):
        y, groups = _labels(len(X)), _labels(len(X), 100)
        for shuffle, seed in ((False, None), (True, 0)):
            list(splitters.KFold(shuffle=shuffle, random_state=seed).split(X))
            list(splitters.StratifiedKFold(shuffle=shuffle, random_state=seed).split(X, y))
        for splitter in (splitters.GroupKFold(), splitters.StratifiedGroupKFold()):
            list(splitter.split(X, y, groups))
        splitters.train_tune_test_split(X, y, stratify=y, groups=groups, random_state=0)
        for strata in (None, y):
            splitters.train_test_split(X, y, stratify=strata, random_state=0)


@_part_of("splitters")
def _samplers(dtype: type) -> None:
    sampling = fastml.sampling
    for X in _tables(dtype):
        for sampler in (
            sampling.RandomOverSampler(random_state=0),
            sampling.RandomUnderSampler(random_state=0),
            sampling.OutlierRemover(),
        ):
            sampler.fit_resample(X, _labels(len(X)))


@_part_of("transformers")
def _statistics_and_scalers(dtype: type) -> None:
    preprocessing = fastml.preprocessing
    for table in _tables(dtype):
        fastml.stats.describe(table)
        fastml.stats.quantiles(table, [0.25, 0.5])
        for scaler in (
            preprocessing.StandardScaler(),
            preprocessing.MinMaxScaler(),
            preprocessing.MaxAbsScaler(),
            preprocessing.RobustScaler(),
            preprocessing.SignedLogTransformer(),
            preprocessing.QuantileTransformer(n_quantiles=100),
        ):
            _fit_and_serve(scaler, table)
        preprocessing.StandardScaler().fit(table, sample_weight=np.abs(table[:, 0], dtype=float))


@_part_of("transformers")
def _bins(dtype: type) -> None:
    preprocessing = fastml.preprocessing
    for table, encode in product(_tables(dtype), ("onehot", "ordinal")):
        for strategy in ("quantile", "uniform"):
            _fit_and_serve(preprocessing.KBinsDiscretizer(strategy=strategy, encode=encode), table)
        preprocessing.KBinsDiscretizer().fit(table.clip(2))  # all quantiles tie
        preprocessing.KBinsDiscretizer().fit(table, sample_weight=np.ones(len(table)))
    for table in _tables(dtype, sizes=(1_000,)):
        for discretizer in (
            preprocessing.KBinsDiscretizer(strategy="kmeans"),
            preprocessing.MDLPDiscretizer(),
            preprocessing.BottomUpDiscretizer(),
        ):
            _fit_and_serve(discretizer, table, table[:, 0] > 0)


@_part_of("transformers")
def _encoders(dtype: type) -> None:
    preprocessing = fastml.preprocessing
    for table in _tables(dtype):
        codes = table.astype(np.int64)
        for categories in (codes, codes.astype(dtype), codes[:1000].astype(str).astype(object)):
            for encoder in (
                preprocessing.OneHotEncoder(handle_unknown="ignore"),
                preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
                preprocessing.BinaryEncoder(),
            ):
                _fit_and_serve(encoder, categories)
            preprocessing.LabelEncoder().fit(categories[:, 0]).transform(categories[:, 0])
    preprocessing.LabelEncoder().fit_transform(np.arange(_SIZES[-1] * 4, dtype=dtype) / 4)  # many classes
    for width in (np.int32, np.int64):  # as Arrow's strings are read, which may not be installed
        number_few_strings(np.arange(2, dtype=width), np.zeros(1, np.uint8))


@_part_of("transformers")
def _imputers(dtype: type) -> None:
    impute = fastml.impute
    for table in _tables(dtype, missing=0.1):
        impute.drop_missing(table)
        impute.SimpleImputer(missing_values=-1).fit_transform(np.nan_to_num(table, nan=-1))
        for strategy in ("mean", "median", "most_frequent"):
            _fit_and_serve(impute.SimpleImputer(strategy=strategy), table)
    for table in _tables(dtype, missing=0.1, sizes=(1_000,)):
        for imputer in (
            impute.KNNImputer(),
            impute.EMImputer(),
            impute.RegressionImputer(),
            impute.ClassConditionalImputer(),
        ):
            _fit_and_serve(imputer, table, _labels(len(table)))


@_part_of("transformers")
def _features(dtype: type) -> None:
    preprocessing, selection = fastml.preprocessing, fastml.feature_selection
    for table in _tables(dtype, sizes=(1_000,)):
        y = _labels(len(table))
        selection.f_classif(table, y)
        for transformer in (
            preprocessing.PolynomialFeatures(),
            preprocessing.PolynomialFeatures(order="F"),
            preprocessing.TreePathFeatures(),
            selection.VarianceThreshold(),
            selection.CorrelationThreshold(),
            selection.FrequencyThreshold(),
        ):
            _fit_and_serve(transformer, table, y)
        _fit_and_serve(preprocessing.ConjunctionFeatures(), (table > 0).astype(dtype))


@_part_of("transformers")
def _sparse_tables(dtype: type) -> None:
    preprocessing, selection = fastml.preprocessing, fastml.feature_selection
    by_row = _csr(next(_tables(dtype)).clip(0))
    for matrix in (by_row, by_row.tocsc()):
        selection.f_classif(matrix, _labels(matrix.shape[0]))
        for transformer in (
            preprocessing.StandardScaler(with_mean=False),
            preprocessing.MaxAbsScaler(),
            preprocessing.PolynomialFeatures(),
            selection.VarianceThreshold(),
            selection.FrequencyThreshold(),
        ):
            transformer.fit_transform(matrix)
    preprocessing.ConjunctionFeatures().fit_transform(by_row > 0)
    selection.f_classif(_csr(np.eye(300, dtype=dtype)), _labels(300, 200))  # more class means than values
