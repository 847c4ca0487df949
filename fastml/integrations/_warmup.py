"""Compiling ahead of time, by making the calls that users commonly make."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np

import fastml
from fastml._runtime.types import Array

# Small and large inputs run different kernels.
_SIZES = (1_000, 300_000)
_FLOATS = (np.float64, np.float32)


def _labels(n_rows: int, n_classes: int = 2) -> Array:
    return np.arange(n_rows, dtype=np.int64) % n_classes


def _tables(missing: float = 0) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    for n_rows, dtype, order in product(_SIZES, _FLOATS, "CF"):
        table = rng.normal(size=(n_rows, 4)).astype(dtype)
        table[rng.random(table.shape) < missing] = np.nan
        yield np.asfortranarray(table) if order == "F" else table


def _metrics() -> None:
    from fastml import metrics

    rng = np.random.default_rng(0)
    for n_rows, dtype, weighted in product(_SIZES, _FLOATS, (False, True)):
        y, scores = _labels(n_rows), rng.random(n_rows).astype(dtype)
        weights = rng.random(n_rows) if weighted else None
        for of_scores in (
            metrics.roc_auc_score,
            metrics.average_precision_score,
            metrics.roc_curve,
            metrics.precision_recall_curve,
            metrics.confusion_matrix_at_thresholds,
            metrics.best_threshold,
            metrics.log_loss,
            metrics.brier_score_loss,
        ):
            of_scores(y, scores, sample_weight=weights)
        metrics.confusion_matrix_at_thresholds(y, scores, thresholds=scores[:100], sample_weight=weights)
        str(fastml.evaluate(y, scores, sample_weight=weights))
        for truth in (y, y.astype(bool), _labels(n_rows, 5)):
            for of_labels in (
                metrics.accuracy_score,
                metrics.confusion_matrix,
                metrics.classification_report,
            ):
                of_labels(truth, rng.permutation(truth), sample_weight=weights)


def _splitters() -> None:
    from fastml import model_selection as splitters

    for n_rows in _SIZES:
        X, y, groups = np.zeros((n_rows, 2)), _labels(n_rows), _labels(n_rows, 100)
        for shuffle in (False, True):
            seed = 0 if shuffle else None
            list(splitters.KFold(shuffle=shuffle, random_state=seed).split(X))
            list(splitters.StratifiedKFold(shuffle=shuffle, random_state=seed).split(X, y))
        list(splitters.GroupKFold().split(X, groups=groups))
        for strata in (None, y):
            splitters.train_test_split(X, X.astype(np.float32), y, stratify=strata, random_state=0)


def _transformers() -> None:
    from fastml import feature_selection, impute, preprocessing, stats

    for table in _tables():
        stats.describe(table)
        stats.quantiles(table, [0.25, 0.5])
        for transformer in (
            preprocessing.StandardScaler(),
            preprocessing.MinMaxScaler(),
            preprocessing.MaxAbsScaler(),
            preprocessing.RobustScaler(),
            preprocessing.KBinsDiscretizer(),
            preprocessing.KBinsDiscretizer(strategy="uniform", encode="ordinal"),
            feature_selection.VarianceThreshold(),
        ):
            transformer.fit(table).transform(table)
        levels = table.astype(np.int64)
        for encoder in (preprocessing.OneHotEncoder(), preprocessing.OrdinalEncoder()):
            encoder.fit_transform(levels)
            encoder.transform(levels)
    for table in _tables(missing=0.1):
        for strategy in ("mean", "median"):
            impute.SimpleImputer(strategy=strategy).fit_transform(table)


_GROUPS: dict[str, Callable[[], None]] = {
    "metrics": _metrics,
    "splitters": _splitters,
    "transformers": _transformers,
}


def warmup(only: str | Iterable[str] | None = None) -> None:
    """Compile the kernels for the common types now, so that no later call waits for the compiler.

    That covers float64 and float32 data in either layout, with int64 labels, weighted or not, small and
    large. Run it while building a container image, to fill the disk cache, or before a timed trial, to
    load from it. Anything else still compiles on first use.

    Parameters
    ----------
    only : str or iterable of str, optional
        Any of ``"metrics"`` (with `evaluate`), ``"splitters"`` and ``"transformers"`` (statistics,
        scalers, bins, encoders and simple imputation). By default all three.

    Examples
    --------
    >>> import fastml
    >>> fastml.warmup("splitters")
    """
    groups = list(_GROUPS if only is None else [only] if isinstance(only, str) else only)
    for group in groups:
        if group not in _GROUPS:
            raise ValueError(f"`only` takes {', '.join(map(repr, _GROUPS))}, got {group!r}.")
    for group in groups:
        _GROUPS[group]()
