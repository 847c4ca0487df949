"""Ranking models over several data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fastml._inputs.columns import column_names, frame_columns, library_of
from fastml._inputs.parameters import ARRAY_LIKE, BOOLEAN
from fastml._inputs.vectors import check_lengths, shown
from fastml._runtime.report import Report, Section, as_text, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Container, Data
from fastml.evaluation._model_pairs import (
    LEVEL,
    all_pairs,
    check_names,
    models_section,
    pairs_section,
    pvalue_text,
)
from fastml.metrics._inference.paired import holm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The most differences for which Wilcoxon's test is exact: without ties, and with.
_MOST_EXACT, _MOST_PERMUTED = 50, 13


@dataclass(frozen=True, repr=False, eq=False)
class ModelRanking(Stored, Report):
    """Models ranked over data sets, with a test of each pair. :func:`~fastml.rank_models` makes it.

    Attributes
    ----------
    mean_ranks : dict
        Each model's mean rank, best first. The best on a data set has rank 1; equals share their ranks.
    friedman_pvalue : float
        Of the hypothesis that all the models are equally good. For two models it is the sign test's.
    pairs : dict of ndarray
        Columns with a row for each pair, in which ``a`` ranks above ``b``: the data sets that ``a``
        ``wins`` and ``losses``, the median ``difference`` of its result less that of ``b``, and the
        ``pvalue`` of Wilcoxon's signed-rank test, adjusted by Holm's method.
    n_datasets : int
        The number of rows in the table.
    """

    mean_ranks: dict[Any, float]
    friedman_pvalue: float
    pairs: dict[str, Array]
    n_datasets: int

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw a critical-difference diagram: a bar joins models of which no two differ at the 5% level.

        Parameters
        ----------
        figure : matplotlib.figure.Figure, optional
            An empty figure to draw in. The default is a new one from pyplot.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.
        """
        from fastml.evaluation._display.critical_difference import plot_ranks

        return plot_ranks(self.mean_ranks, self._cliques(), self._heading(), figure)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON values.

        Returns
        -------
        dict
            Its keys are the attributes' names. Where a model's name is a key, it is text.
        """
        return strict_json(vars(self) | {"mean_ranks": {str(n): rank for n, rank in self.mean_ranks.items()}})

    def _cliques(self) -> list[range]:
        """The longest runs of neighbours in the ranking of which no two are shown to differ."""
        n_models = len(self.mean_ranks)
        differ = np.zeros((n_models, n_models), bool)
        differ[np.triu_indices(n_models, 1)] = self.pairs["pvalue"] < LEVEL
        cliques, stop = [], 0
        for start in range(n_models):
            reached = stop
            while stop < n_models and not differ[start:stop, stop].any():
                stop += 1
            if stop > max(reached, start + 1):
                cliques.append(range(start, stop))
        return cliques

    def _heading(self) -> str:
        sizes = f"{len(self.mean_ranks):,} models on {self.n_datasets:,} data sets"
        return f"Ranks of {sizes}; Friedman's p-value {pvalue_text(self.friedman_pvalue)}"

    def _sections(self) -> list[Section]:
        models = [[as_text(name), f"{rank:.2f}"] for name, rank in self.mean_ranks.items()]

        def cells(pair: dict[str, Any]) -> list[str]:
            return [str(pair["wins"]), str(pair["losses"]), f"{pair['difference']:.4g}"]

        return [
            models_section(self._heading(), ["mean rank"], models),
            pairs_section("Wilcoxon's test", self.pairs, ["wins", "losses", "median difference"], cells),
        ]


def rank_models(table: Data, higher_is_better: bool = True) -> ModelRanking:
    """Rank models by their results on several data sets, and test which of them differ.

    The tests take the rows to be independent. For the folds of one data set, which are not, use
    :func:`fastml.model_selection.cross_compare`.

    Parameters
    ----------
    table : data frame or dict
        A column for each model and a row for each data set. Columns that are dicts or pandas series
        are matched by their keys. A missing result is an error.
    higher_is_better : bool, default=True
        False for errors, losses and times.

    Returns
    -------
    ModelRanking
        The mean ranks and the tests. It prints as a report.

    References
    ----------
    J. Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.

    A. Benavoli, G. Corani and F. Mangili, "Should we really use post-hoc tests based on mean-ranks?",
    JMLR 17, 2016.

    Examples
    --------
    >>> import fastml
    >>> table = {"tree": [71, 80, 64, 90, 77, 85], "forest": [75, 86, 65, 92, 80, 90]}
    >>> result = fastml.rank_models(table)
    >>> result.mean_ranks, result.pairs["pvalue"]
    ({'forest': 1.0, 'tree': 2.0}, array([0.03125]))
    """
    from scipy.stats import rankdata

    BOOLEAN.check(higher_is_better, "higher_is_better", "rank_models")
    names, results = _read_results(table)
    ranks = rankdata(-results if higher_is_better else results, axis=0)
    order = ranks.mean(axis=1).argsort(kind="stable")
    names, results, ranks = [names[i] for i in order], results[order], ranks[order]
    a, b, pairs = all_pairs(names)
    differences = results[a] - results[b]
    pairs |= {
        "wins": (ranks[a] < ranks[b]).sum(axis=1),
        "losses": (ranks[a] > ranks[b]).sum(axis=1),
        "difference": np.median(differences, axis=1),
        "pvalue": holm(np.array([_wilcoxon(pair) for pair in differences])),
    }
    mean_ranks = dict(zip(names, ranks.mean(axis=1).tolist()))
    return ModelRanking(mean_ranks, _friedman(ranks), pairs, ranks.shape[1])


def _read_results(table: Container) -> tuple[list[Any], Array]:
    """The models' names, and a row of results for each."""
    if isinstance(table, Mapping):
        names, columns = list(table), list(table.values())
    elif library_of(table) and len(table.shape) == 2:
        names, columns = column_names(table), frame_columns(table)
    else:
        raise TypeError(f"table must be a data frame or a dict of columns, got {type(table).__name__}.")
    check_names(names, "table")
    rows, columns = _matched_rows(names, columns)
    if len(rows) < 2:
        raise ValueError(f"table must have a row for each of at least 2 data sets, but it has {len(rows)}.")
    for name, column in zip(names, columns):
        for row, value in zip(rows, column):
            if not (isinstance(value, Real | Decimal) and np.isfinite(float(value))):
                raise ValueError(
                    f"The result of model {shown(name)} in row {shown(row)} is missing or not a finite "
                    f"number: {shown(value)}. Every column must be a model, with a result in every row."
                )
    return names, np.array(columns, np.float64)


def _matched_rows(names: list[Any], columns: list[Container]) -> tuple[list[Any], list[list[Any]]]:
    """The rows' labels, and each column's values in that order."""
    if not all(hasattr(column, "keys") for column in columns):
        for name, column in zip(names, columns):
            ARRAY_LIKE.check(column, f"table[{shown(name)}]", "rank_models")
        n_rows = check_lengths(**{shown(name): column for name, column in zip(names, columns)})
        return list(range(n_rows)), [c.to_pylist() if hasattr(c, "to_pylist") else list(c) for c in columns]
    keys = [list(column.keys()) for column in columns]
    if all(labels == keys[0] for labels in keys):
        return keys[0], [[value for _, value in column.items()] for column in columns]
    if any(len(set(labels)) < len(labels) for labels in keys):
        raise ValueError(
            "The columns of table have different row labels, some repeated, so they can't be matched."
        )
    rows = list(dict.fromkeys(label for labels in keys for label in labels))
    return rows, [[column.get(row) for row in rows] for column in columns]


def _friedman(ranks: Array) -> float:
    from scipy.stats import binomtest, friedmanchisquare

    untied = (ranks != ranks[0]).any(axis=0)
    if not untied.any():
        return 1.0
    if len(ranks) == 2:
        return float(binomtest(int((ranks[0] < ranks[1]).sum()), int(untied.sum())).pvalue)
    return float(friedmanchisquare(*ranks).pvalue)


def _wilcoxon(differences: Array) -> float:
    """Two-sided. SciPy's default method would approximate even a few differences among many zeros."""
    from scipy.stats import permutation_test, rankdata, wilcoxon

    differences = differences[differences != 0]
    if (count := len(differences)) < 2:
        return 1.0
    tied = len(np.unique(np.abs(differences))) < count
    if tied and count <= _MOST_PERMUTED:
        signed_ranks = np.sign(differences) * rankdata(np.abs(differences))
        test = permutation_test([signed_ranks], np.sum, permutation_type="samples", n_resamples=np.inf)
    else:
        test = wilcoxon(differences, method="approx" if tied or count > _MOST_EXACT else "exact")
    return float(test.pvalue)
