"""The scaler that stands on quantiles."""

import operator
from typing import Any, Self

from scipy.special import ndtri

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import BOOLEAN, Rule, real
from fastml._primitives.selection.quantiles import column_quantiles
from fastml._runtime.types import Array, Data
from fastml.preprocessing._scaling.affine import check_centering, checked_range, divisors, rescale
from fastml.preprocessing._scaling.base import is_range

_RANGE = Rule("a pair of numbers from 0 to 100, the smaller first", is_range(real(0, 100), operator.le))


class RobustScaler(Transformer):
    """Subtract each column's median and divide by its interquartile range, which outliers barely move.

    Missing values are skipped in `fit` and stay missing.

    Parameters
    ----------
    with_centering : bool, default=True
        Subtract the median. Must be False to fit sparse input.
    with_scaling : bool, default=True
        Divide by the distance between two percentiles.
    quantile_range : (float, float), default=(25.0, 75.0)
        Those percentiles.
    copy : bool, default=True
        If False, `transform` overwrites a contiguous float array or sparse matrix.
    unit_variance : bool, default=False
        Scale further, so that a normal distribution comes out with variance 1.

    Attributes
    ----------
    center_ : ndarray of shape (n_features,) or None
        The medians. None without `with_centering`.
    scale_ : ndarray of shape (n_features,) or None
        The divisors; a range of 0 counts as 1. None without `with_scaling`.

    Examples
    --------
    >>> from fastml.preprocessing import RobustScaler
    >>> RobustScaler().fit_transform([[1], [2], [3], [4], [1003]]).ravel()
    array([ -1. ,  -0.5,   0. ,   0.5, 500. ])
    """

    _rules = {
        "with_centering": BOOLEAN,
        "with_scaling": BOOLEAN,
        "quantile_range": _RANGE,
        "copy": BOOLEAN,
        "unit_variance": BOOLEAN,
    }

    def __init__(
        self,
        *,
        with_centering: bool = True,
        with_scaling: bool = True,
        quantile_range: tuple[float, float] = (25.0, 75.0),
        copy: bool = True,
        unit_variance: bool = False,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn each column's median and percentiles.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X) as source:
            table = source.numbers()
            check_centering(table, self.with_centering)
            quantiles = column_quantiles(table, self._levels())
            table.check_resolved(quantiles[0], quantiles[-1])
            self._derive(quantiles)
        return self

    def transform(self, X: Data) -> Any:
        """Scale each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The scaled values.
        """
        return rescale(self._read(X).numbers(), *self._center_and_scale(), self.copy)

    def inverse_transform(self, X: Data) -> Any:
        """Undo `transform`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The values in their original units.
        """
        return rescale(self._read_output(X).numbers(), *self._center_and_scale(), self.copy, inverse=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_centering
        return tags

    def _center_and_scale(self) -> tuple[Array | None, Array | None]:
        return self.center_ if self.with_centering else None, self.scale_ if self.with_scaling else None

    def _levels(self) -> list[float]:
        return [self.quantile_range[0] / 100, 0.5, self.quantile_range[1] / 100]

    def _derive(self, quantiles: Array) -> None:
        """Finish the fit from the (3, n_features) linear quantiles at `_levels`."""
        (low, median, high), (low_q, _, high_q) = quantiles, self._levels()
        self.center_ = median.copy() if self.with_centering else None
        self.scale_ = None
        if not self.with_scaling:
            return
        if self.unit_variance and not 0 < low_q < high_q < 1:
            raise ValueError(
                "unit_variance needs two different percentiles other than 0 and 100, "
                f"got quantile_range={self.quantile_range}."
            )
        scale = divisors(checked_range(low, high, self._names), high)
        self.scale_ = scale / (ndtri(high_q) - ndtri(low_q)) if self.unit_variance else scale
