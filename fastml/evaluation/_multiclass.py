"""The evaluation of a score matrix for more than two classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastml._inputs.score_matrices import ScoreMatrix
from fastml._inputs.slices import Slicing
from fastml._primitives.counting.factorize import count_codes, count_pairs
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.slices import probability_sums
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._binary import BinaryEvaluation, measure
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics import BinaryFigures, class_rates, rate_clustering
from fastml.metrics._inference import intervals as limits
from fastml.metrics._inference.influence import Clusters
from fastml.metrics._inference.intervals import Clustering, Outcomes


@dataclass(frozen=True)
class MulticlassFigures:
    figures: dict[str, Array]
    hits: Outcomes
    misses: Outcomes
    auc_variance: Array
    auc_rows: Array
    auc_clustering: Clustering | None
    rate_clustering: Clustering | None

    def values(self) -> dict[str, Array]:
        return self.figures

    def intervals(self) -> list[str]:
        return ["roc_auc", "accuracy", "error_rate"]

    def interval(self, name: str, confidence: float) -> tuple[Array, Array]:
        if name == "roc_auc":
            auc = self.figures[name]
            return limits.auc_interval(auc, self.auc_variance, self.auc_rows, confidence, self.auc_clustering)
        outcomes = (self.hits, self.misses) if name == "accuracy" else (self.misses, self.hits)
        return limits.rate_interval(*outcomes, confidence, self.rate_clustering)


class MulticlassEvaluation(Evaluation):
    def __init__(
        self,
        matrix: ScoreMatrix,
        labels: list[Any],
        settings: Settings,
        groups: Array | None,
        slicing: Slicing | None,
    ) -> None:
        if settings.threshold is not None:
            raise _no_threshold()
        n_rows, n_classes = matrix.scores.shape
        refuse_oversize(8 * n_classes**2, f"A confusion matrix of {n_classes:,} classes")
        self.labels, self._per_class = labels, {}
        influence = np.zeros((1 if slicing is None else 2, n_rows))
        for j, label in enumerate(labels):
            measured, own = measure(matrix.column(j), settings, groups, slicing, influences=True)
            self._per_class[label] = BinaryEvaluation(measured, [None, label])
            for total, part in zip(influence, own):
                total += part / n_classes

        predicted = np.concatenate(
            run(lambda rows: matrix.scores[rows].argmax(axis=1), row_chunks(n_rows, n_classes))
        )
        self._matrix = count_pairs(matrix.truth, predicted, (n_classes, n_classes), matrix.weights)
        parts = [evaluation._measured for evaluation in self._per_class.values()]
        with np.errstate(all="ignore"):
            everyone = np.zeros(n_rows, np.int8)
            whole = _combine(
                [part.figures for part in parts], matrix, predicted, everyone, influence[0], groups
            )
            sliced = None
            if slicing is not None:
                own_figures = [part.slices.figures for part in parts if part.slices]
                sliced = _combine(own_figures, matrix, predicted, slicing.codes, influence[1], groups)
        super().__init__(whole, sliced, {} if slicing is None else slicing.keys)
        for name in ("best_threshold", "best_cost"):
            each = [getattr(own, name) for own in self._per_class.values()]
            big = any(isinstance(value, int) for value in each)  # as a float, it would be rounded
            self._values[name] = np.array(each, object if big else np.float64)

    @property
    def confusion_matrix(self) -> Array:
        return self._matrix.copy()

    @property
    def per_class(self) -> dict[Any, Evaluation]:
        return dict(self._per_class)

    def at(self, threshold: float) -> Self:
        raise _no_threshold()

    def roc_curve(self, *, drop_intermediate: bool = True) -> dict[Any, Any]:
        return self._of_each("roc_curve", drop_intermediate=drop_intermediate)

    def precision_recall_curve(self, *, drop_intermediate: bool = False) -> dict[Any, Any]:
        return self._of_each("precision_recall_curve", drop_intermediate=drop_intermediate)

    def calibration_curve(self, n_bins: int = 10, strategy: str = "uniform") -> dict[Any, Any]:
        return self._of_each("calibration_curve", n_bins=n_bins, strategy=strategy)

    def _of_each(self, curve: str, **options: Any) -> dict[Any, Any]:
        return {label: getattr(own, curve)(**options) for label, own in self._per_class.items()}


def _no_threshold() -> ValueError:
    return ValueError("A threshold applies to two classes. With more, use per_class[label].at(threshold).")


def _combine(
    classes: list[BinaryFigures],
    matrix: ScoreMatrix,
    predicted: Array,
    slices: Array,
    influence: Array,
    groups: Array | None,
) -> MulticlassFigures:
    """The figures of each slice, from those of each class and from the predicted classes."""
    truth, n_rows = matrix.truth, classes[0].n_rows
    n_slices, n_classes = len(n_rows), len(classes)
    weights = np.ones(len(truth)) if matrix.weights is None else matrix.weights
    right = predicted == truth
    own = [figures.values() for figures in classes]

    def by_class(codes: Array, values: Array) -> Array:
        return count_pairs(codes, slices, (n_classes, n_slices), values)

    actual, flagged, tp = (
        by_class(truth, weights),
        by_class(predicted, weights),
        by_class(truth, weights * right),
    )
    errors, hits = count_pairs(right.view(np.int8), slices, (2, n_slices), weights)
    squares = count_pairs(right.view(np.int8), slices, (2, n_slices), weights**2)
    total = errors + hits
    # As scikit-learn's macro average: over the classes that occur, and an undefined rate is zero.
    occurs = actual + flagged > 0
    rates = class_rates(total - actual - flagged + tp, flagged - tp, actual - tp, tp)
    figures = {
        "n_rows": n_rows,
        "weight": total,
        "roc_auc": np.mean([values["roc_auc"] for values in own], axis=0),
        "average_precision": np.mean([values["average_precision"] for values in own], axis=0),
        "accuracy": hits / total,
        "error_rate": errors / total,
        **{name: np.nansum(rate * occurs, axis=0) / occurs.sum(axis=0) for name, rate in rates.items()},
    }
    if all("log_loss" in values for values in own) and matrix.unnormalized() is None:
        likelihood = Rows(
            np.ones(len(truth), bool), True, matrix.scores[np.arange(len(truth)), truth], matrix.weights
        )
        sums = probability_sums(likelihood, slices, n_slices)
        assert sums is not None
        figures |= {"log_loss": sums[0] / total, "brier_score": sum(values["brier_score"] for values in own)}

    # The mean of k AUCs rests on the harmonic mean of the class sizes, and each error touches two classes.
    sizes = [own.summary.weight[1] ** 2 / own.summary.squared_weight[1] for own in classes]
    rows = np.array([total**2 / squares.sum(axis=0), n_classes**2 / np.reciprocal(sizes).sum(axis=0)]) / 2
    typical = squares.sum(axis=0) / total
    clusterings: tuple[Clustering | None, Clustering | None] = None, None
    if groups is not None:
        clusters = Clusters(groups, slices, n_slices)
        shares = weights / actual[truth, slices]
        clusterings = (
            clusters.clustering(influence, shares),
            rate_clustering(clusters, right, weights, hits, total),
        )
    return MulticlassFigures(
        figures,
        Outcomes(hits, squares[1], typical),
        Outcomes(errors, squares[0], typical),
        count_codes(slices, n_slices, influence**2),
        rows,
        *clusterings,
    )
