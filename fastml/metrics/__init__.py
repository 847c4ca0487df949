"""Exact classification metrics. Every other name is scikit-learn's own."""

from typing import TYPE_CHECKING

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish
from fastml.metrics import _confusion_counts
from fastml.metrics._agreement import (
    accuracy_score,
    balanced_accuracy_score,
    cohen_kappa_score,
    hamming_loss,
    matthews_corrcoef,
    zero_one_loss,
)
from fastml.metrics._areas import average_precision_score, roc_auc_score
from fastml.metrics._bootstrap.bootstrap import BootstrapResult, bootstrap
from fastml.metrics._classification_report import classification_report
from fastml.metrics._confusion_counts import ConfusionCounts
from fastml.metrics._curves import (
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from fastml.metrics._inference.tests import DelongResult, McNemarResult, delong_test, mcnemar_test
from fastml.metrics._losses.losses import brier_score_loss, d2_brier_score, d2_log_loss_score, log_loss
from fastml.metrics._matrices import class_likelihood_ratios, confusion_matrix, multilabel_confusion_matrix
from fastml.metrics._operating_points import BestThreshold, best_threshold
from fastml.metrics._precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
)
from fastml.metrics._score_columns import score_columns
from fastml.metrics._scorers import get_scorer
from fastml.metrics._top_k import top_k_accuracy_score

__all__ = [
    "BestThreshold",
    "BootstrapResult",
    "ConfusionCounts",
    "DelongResult",
    "McNemarResult",
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "bootstrap",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "d2_brier_score",
    "d2_log_loss_score",
    "delong_test",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "get_scorer",
    "hamming_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "mcnemar_test",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "score_columns",
    "specificity_score",
    "top_k_accuracy_score",
    "zero_one_loss",
]

_confusion_counts.add_methods()
publish(globals())
if TYPE_CHECKING:
    from fastml.metrics._mirrored import *  # noqa: F403
else:
    __getattr__, __dir__ = mirror_sklearn(__name__)
