"""Top-k accuracy, segmentation masks, and one metric of many columns."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from fastml import metrics

from ..registry import Contest, case
from .label_metrics import bincount, predictions, scikit_learn

# PyTorch is too large to ask of everyone who runs the benchmarks, and divides in float32.
HAS_TORCHMETRICS = find_spec("torchmetrics") is not None
roughly = partial(np.testing.assert_allclose, rtol=1e-5)


def torchmetrics(name, predicted, truth, **options):
    tensors = map(import_module("torch").from_numpy, (predicted, truth))
    return getattr(import_module("torchmetrics.functional.classification"), name)(*tensors, **options).item()


@case("top_k_accuracy_score, 1,000 classes", rows=50_000, goal=150, classes=1000)
@case("top_k_accuracy_score, 10 classes", rows=1_000_000, classes=10)
@case("top_k_accuracy_score, 10 classes", rows=1000, goal=1, classes=10)
def top_k(rows, classes):
    rng = np.random.default_rng(0)
    data = rng.integers(0, classes, rows), rng.random((rows, classes), np.float32)
    options = {"k": 5, "labels": np.arange(classes)}
    peers = {"scikit-learn": partial(scikit_learn, "top_k_accuracy_score", *data, **options)}
    return Contest(partial(metrics.top_k_accuracy_score, *data, **options), peers)


def mean_iou(rows, dtype, peer, from_scores=False):
    """Sixteen masks of 19 classes, in runs of 64 pixels, with one pixel in twenty ignored."""
    runs = predictions(-(-rows // 64), 20)
    truth, guess = (side.repeat(64)[: rows // 16 * 16].astype(dtype).reshape(16, 1, -1) for side in runs)
    truth[truth == 19], guess[guess == 19] = 255, 0
    if from_scores:
        guess = (guess[:, None] == np.arange(19)[:, None, None]).astype(np.float32)

    def ours():
        counts = metrics.ConfusionCounts(ignore_label=255, class_axis=1 if from_scores else None)
        return counts.update(truth, guess).jaccard_score(average="macro")

    def numpy():
        kept, top = truth != 255, guess.argmax(axis=1) if from_scores else guess
        table = bincount(truth[kept].astype(np.intp), top[kept], 19)
        union = table.sum(axis=0) + table.sum(axis=1) - table.diagonal()
        return np.mean(table.diagonal()[union > 0] / union[union > 0])

    peers = {
        "np.bincount": numpy,
        "torchmetrics": partial(
            torchmetrics, "multiclass_jaccard_index", guess, truth, num_classes=19, ignore_index=255
        ),
    }
    return Contest(ours, {peer: peers[peer]}, roughly)


for peer, goal in {"np.bincount": 4, **({"torchmetrics": 25} if HAS_TORCHMETRICS else {})}.items():
    for dtype in ("uint8", "int64"):
        case(
            f"mean IoU of {dtype} masks, against {peer}",
            rows=16 << 20,
            goal=goal,
            dtype=dtype,
            peer=peer,
        )(mean_iou)
    case(
        f"mean IoU of scores, against {peer}",
        rows=1 << 21,
        dtype="int64",
        peer=peer,
        from_scores=True,
    )(mean_iou)


@case("score_columns, AUC of 200 columns", rows=10_000, goal=1.5)
def many_columns(rows):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(0, 2, rows), rng.random((rows, 200))
    peers = {
        "a loop over roc_auc_score": lambda: [metrics.roc_auc_score(truth, column) for column in scores.T]
    }
    return Contest(partial(metrics.score_columns, "roc_auc", truth, scores), peers)
