"""Bins whose edges follow the class labels."""

from abc import ABC, abstractmethod
from typing import Self

from fastml._inputs.parameters import NONE, integer, one_of, real
from fastml._inputs.strata import factorize_labels
from fastml._primitives.arrays.partition import changed_input_error
from fastml._primitives.arrays.table import Table
from fastml._runtime.types import Array, Data
from fastml.preprocessing._binning.base import OUTPUT_RULES, Discretizer
from fastml.preprocessing._binning.bins import Bins
from fastml.preprocessing._binning.edges import merge_neighbours, split_by_entropy


class _SupervisedDiscretizer(Discretizer, ABC):
    _requires_y = True

    def fit(self, X: Data, y: Data) -> Self:
        """Learn the edges.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their class labels.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X, y) as source:
            table, (classes, codes) = source.dense(), factorize_labels(y, source.shape[0])
            if codes.min() < 0:
                raise changed_input_error()
            bins = self._find_bins(table, codes, len(classes))
            table.check_resolved(*bins.ends)
            self._keep(bins)
        return self

    @abstractmethod
    def _find_bins(self, table: Table, classes: Array, n_classes: int) -> Bins:
        """The bins, given each row's class from 0 on."""


class MDLPDiscretizer(_SupervisedDiscretizer):
    """Split each column where class entropy falls most, for as long as a cut pays for its description.

    This is Fayyad and Irani's rule, over every possible cut. Cuts lie midway between values, and a
    column that says nothing about the class keeps one bin. Missing values are skipped in `fit`, and a
    value beyond the fitted range is in the end bin.

    Parameters
    ----------
    encode : {"onehot", "onehot-dense", "ordinal"}, default="onehot"
        A column for each bin, sparse or dense, or the number of the bin from 0.
    dtype : {np.float32, np.float64}, optional
        Of the output. By default float32 for float32 input, and otherwise float64.
    missing_bin : bool, default=False
        Give missing values a bin after the last. Otherwise they stay NaN, or all zeros if one-hot.

    Attributes
    ----------
    bin_edges_ : ndarray of shape (n_features,)
        The array of edges of each column, both ends included.
    n_bins_ : ndarray of shape (n_features,)
        The number of bins in each column, without the one for missing values.

    References
    ----------
    Fayyad and Irani (1993). Multi-interval discretization of continuous-valued attributes for
    classification learning. IJCAI.

    Examples
    --------
    >>> from fastml.preprocessing import MDLPDiscretizer
    >>> MDLPDiscretizer().fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"]).bin_edges_[0]
    array([1. , 2.5, 4. ])
    """

    _rules = OUTPUT_RULES

    def __init__(
        self, *, encode: str = "onehot", dtype: type | None = None, missing_bin: bool = False
    ) -> None:
        self.encode = encode
        self.dtype = dtype
        self.missing_bin = missing_bin

    def _find_bins(self, table: Table, classes: Array, n_classes: int) -> Bins:
        return split_by_entropy(table, classes, n_classes)


class BottomUpDiscretizer(_SupervisedDiscretizer):
    """Start with a bin for each value, and keep merging the two neighbours whose classes differ least.

    This is Kerber's ChiMerge. Merging stops when all neighbours differ significantly and at most
    `max_bins` are left. Cuts lie midway between values. Missing values are skipped in `fit`, and a
    value beyond the fitted range is in the end bin.

    Parameters
    ----------
    criterion : {"chi2", "entropy"}, default="chi2"
        Pearson's chi-square, or the information that a merge loses, as a G statistic. Either is
        tested against chi-square with one degree of freedom fewer than there are classes.
    alpha : float or "auto", default="auto"
        The significance level, in (0, 1]; at 1, only `max_bins` stops the merging of neighbours that
        differ at all. "auto" divides 0.05 by the column's number of possible cuts, because a fixed
        level lets through more chance cuts the more rows there are. It also keeps only the cuts that
        both statistics find significant, since chi-square overrates a short run of a rare class.
    max_bins : int or None, default=32
        The most bins that a column may keep.
    encode : {"onehot", "onehot-dense", "ordinal"}, default="onehot"
        A column for each bin, sparse or dense, or the number of the bin from 0.
    dtype : {np.float32, np.float64}, optional
        Of the output. By default float32 for float32 input, and otherwise float64.
    missing_bin : bool, default=False
        Give missing values a bin after the last. Otherwise they stay NaN, or all zeros if one-hot.

    Attributes
    ----------
    bin_edges_ : ndarray of shape (n_features,)
        The array of edges of each column, both ends included.
    n_bins_ : ndarray of shape (n_features,)
        The number of bins in each column, without the one for missing values.

    References
    ----------
    Kerber (1992). ChiMerge: discretization of numeric attributes. AAAI.

    Examples
    --------
    >>> from fastml.preprocessing import BottomUpDiscretizer
    >>> X, y = [[age] for age in range(60)], [20 <= age < 40 for age in range(60)]
    >>> BottomUpDiscretizer().fit(X, y).bin_edges_[0]
    array([ 0. , 19.5, 39.5, 59. ])
    """

    _rules = {
        **OUTPUT_RULES,
        "criterion": one_of("chi2", "entropy"),
        "alpha": real(0, 1, "right") | one_of("auto"),
        "max_bins": integer(1) | NONE,
    }

    def __init__(
        self,
        criterion: str = "chi2",
        *,
        alpha: float | str = "auto",
        max_bins: int | None = 32,
        encode: str = "onehot",
        dtype: type | None = None,
        missing_bin: bool = False,
    ) -> None:
        self.criterion = criterion
        self.alpha = alpha
        self.max_bins = max_bins
        self.encode = encode
        self.dtype = dtype
        self.missing_bin = missing_bin

    def _find_bins(self, table: Table, classes: Array, n_classes: int) -> Bins:
        n_rows = table.shape[0]
        alpha = None if self.alpha == "auto" else float(self.alpha)
        max_bins = int(min(self.max_bins or n_rows, n_rows))
        return merge_neighbours(table, classes, n_classes, self.criterion == "entropy", alpha, max_bins)
