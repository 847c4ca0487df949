"""What must not change any metric: the order of the rows, the labels' names, the container."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastml import metrics

rng = np.random.default_rng(0)
N_ROWS = 60
WEIGHTS = rng.integers(1, 4, N_ROWS)
TWO, TWO_GUESSED = rng.integers(0, 2, (2, N_ROWS))
FOUR, FOUR_GUESSED = rng.integers(0, 4, (2, N_ROWS))
SCORES = rng.integers(1, 16, N_ROWS) / 16  # tied, and exact in any float
SCORE_MATRIX = (rng.multinomial(12, [0.25] * 4, N_ROWS) + 1) / 16
INDICATORS, INDICATORS_GUESSED = rng.integers(0, 2, (2, N_ROWS, 4))

RATES = ["precision_score", "recall_score", "specificity_score", "f1_score"]
OVERALL = ["accuracy_score", "zero_one_loss", "multilabel_confusion_matrix"]
SINGLE_LABEL = ["confusion_matrix", "balanced_accuracy_score", "matthews_corrcoef", "cohen_kappa_score"]
CURVES = ["roc_curve", "precision_recall_curve", "confusion_matrix_at_thresholds"]


def cases(kind, names, truth, output, **options):
    return [
        pytest.param(name, options, truth, output, id="-".join([name, kind, *map(str, options.values())]))
        for name in names
    ]


CASES = [
    *cases("two", [*RATES, *OVERALL, *SINGLE_LABEL], TWO, TWO_GUESSED),
    *cases("four", [*OVERALL, *SINGLE_LABEL], FOUR, FOUR_GUESSED),
    *cases("four", RATES, FOUR, FOUR_GUESSED, average="weighted"),
    *cases("four", ["fbeta_score"], FOUR, FOUR_GUESSED, average=None, beta=2),
    *cases("scores", [*CURVES, "roc_auc_score", "average_precision_score"], TWO, SCORES),
    *cases("scores", ["log_loss", "brier_score_loss"], TWO, SCORES),
    *cases("matrix", ["log_loss", "brier_score_loss", "average_precision_score"], FOUR, SCORE_MATRIX),
    *cases("matrix", ["roc_auc_score"], FOUR, SCORE_MATRIX, multi_class="ovr"),
    *cases("multilabel", OVERALL, INDICATORS, INDICATORS_GUESSED),
    *cases("multilabel", RATES, INDICATORS, INDICATORS_GUESSED, average="samples", zero_division=0),
    *cases("multilabel", ["roc_auc_score", "average_precision_score"], INDICATORS, SCORE_MATRIX),
]
every_metric = pytest.mark.parametrize(("name", "options", "truth", "output"), CASES)


class Tensor:
    """Has nothing but `__array__`."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def by_column(column, table):
    def convert(values):
        return (
            column(values) if values.ndim == 1 else table({str(j): column(v) for j, v in enumerate(values.T)})
        )

    return convert


CONTAINERS = {
    "list": np.ndarray.tolist,
    "tuple": lambda values: tuple(values.tolist()),
    "object": lambda values: values.astype(object),
    "narrow": lambda values: values.astype(np.float16 if values.dtype.kind == "f" else np.uint8),
    "float32": lambda values: values.astype(np.float32),
    "long double": lambda values: values.astype(np.longdouble),
    "big-endian": lambda values: values.astype(values.dtype.newbyteorder(">")),
    "strided": lambda values: values[::-1].repeat(2, axis=0)[::-2],
    "column-major": lambda values: np.asfortranarray(values.reshape(len(values), -1)),
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.masked_array,
    "tensor": Tensor,
    "pandas": by_column(lambda values: pd.Series(values, np.arange(len(values))[::-1]), pd.DataFrame),
    "pandas nullable": by_column(pd.array, pd.DataFrame),
    "pandas categorical": by_column(
        lambda values: pd.Categorical(values, np.unique(values)[::-1]), pd.DataFrame
    ),
    "pandas Arrow": by_column(lambda values: pd.arrays.ArrowExtensionArray(pa.array(values)), pd.DataFrame),
    "Polars": by_column(pl.Series, pl.DataFrame),
    "Arrow": by_column(lambda values: pa.chunked_array([values[:7], values[7:]]), pa.table),
    "Arrow dictionary": by_column(lambda values: pa.array(values).dictionary_encode(), pa.table),
}

WORDS = np.array(["ant", "bee", "cow", "dromedary"])
RENAMINGS = {
    "signs": (np.array([-1, 1, 2, 3]), np.asarray),
    "huge": (2**62 + np.arange(4), np.asarray),
    "sparse": (np.array([-(10**17), 5, 10**9, 10**18]), np.asarray),
    "strings": (WORDS, np.asarray),
    "variable-width strings": (WORDS, partial(np.array, dtype="T")),
    "list of strings": (WORDS, np.ndarray.tolist),
    "pandas strings": (WORDS, pd.Series),
    "pandas categorical": (WORDS, partial(pd.Categorical, categories=["unused", *WORDS[::-1]])),
    "Polars strings": (WORDS, pl.Series),
    "Polars categorical": (WORDS, lambda values: pl.Series(values).cast(pl.Categorical)),
    "Arrow strings": (WORDS, pa.array),
}


def assert_same(found, expected, note=""):
    for ours, other in zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]:
        assert_allclose(np.asarray(ours, float), other, rtol=1e-12, atol=1e-15, err_msg=note)


@every_metric
def test_row_order(either_path, name, options, truth, output):
    metric, order = partial(getattr(metrics, name), **options), np.random.default_rng(1).permutation(N_ROWS)
    assert_same(metric(truth[order], output[order]), metric(truth, output))
    weights = WEIGHTS / 8
    assert_same(
        metric(truth[order], output[order], sample_weight=weights[order]),
        metric(truth, output, sample_weight=weights),
    )


@every_metric
@pytest.mark.parametrize("least", [0, 1])
def test_weights_are_repeats(either_path, name, options, truth, output, least):
    metric, repeats = partial(getattr(metrics, name), **options), WEIGHTS - 1 + least
    expected = metric(truth.repeat(repeats, axis=0), output.repeat(repeats, axis=0))
    assert_same(metric(truth, output, sample_weight=repeats), expected)


@every_metric
def test_containers(name, options, truth, output):
    metric = partial(getattr(metrics, name), **options)
    plain, weighted = metric(truth, output), metric(truth, output, sample_weight=WEIGHTS)
    for note, convert in CONTAINERS.items():
        assert_same(metric(convert(truth), convert(output)), plain, note)
        assert_same(metric(truth, convert(output), sample_weight=convert(WEIGHTS)), weighted, note)


@every_metric
def test_memmaps_are_read_and_left_unchanged(tmp_path, name, options, truth, output):
    metric, originals, mapped = partial(getattr(metrics, name), **options), (truth, output, WEIGHTS / 2), []
    for index, values in enumerate(originals):
        np.save(tmp_path / f"{index}.npy", values)
        mapped.append(np.load(tmp_path / f"{index}.npy", mmap_mode="r+"))
    assert_same(
        metric(*mapped[:2], sample_weight=mapped[2]), metric(truth, output, sample_weight=WEIGHTS / 2)
    )
    for after, before in zip(mapped, originals):
        assert_array_equal(after, before)


@pytest.mark.parametrize(
    ("name", "options", "truth", "output"), [case for case in CASES if "multilabel-" not in case.id + "-"]
)
def test_label_names(name, options, truth, output):
    metric = partial(getattr(metrics, name), **options)
    has_positive = truth is TWO and name in [*RATES, *CURVES, "average_precision_score", "brier_score_loss"]
    for note, (names, convert) in RENAMINGS.items():
        renamed = convert(names[output]) if output.dtype.kind == "i" else output
        positive = {"pos_label": names[1].item()} if has_positive else {}
        assert_same(metric(convert(names[truth]), renamed, **positive), metric(truth, output), note)
