"""Values as their places in a distribution."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import BOOLEAN, NONE, RANDOM_STATE, integer, one_of, read_random_state
from fastml._inputs.rows import take_rows
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_weights
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.selection.quantiles import check_room, column_quantiles
from fastml._runtime.pool import run
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn
from fastml.preprocessing._scaling.affine import checked_range, like_input, output_for
from fastml.preprocessing._scaling.interpolation import interpolate

_TAIL = 1e-7  # the normal distribution is cut off at this probability, as in scikit-learn
_CUT_OFF = _TAIL - np.spacing(1)


class QuantileTransformer(Transformer):
    """Replace each value by its quantile in its column, which gives a uniform or a normal distribution.

    Values between two learned quantiles are interpolated, and those beyond the fitted range go to its
    ends. Missing values are skipped in `fit` and stay missing. Sparse input gives CSC output.

    Parameters
    ----------
    n_quantiles : int, default=1000
        The number of evenly spaced quantiles to learn.
    output_distribution : {"uniform", "normal"}, default="uniform"
        The distribution of the output. The normal one is cut off at 5.2 standard deviations.
    ignore_implicit_zeros : bool, default=False
        Learn from only the stored values of a sparse matrix. Otherwise none may be negative.
    subsample : int, optional
        Fit on this many rows, if there are more; dense ones are drawn with replacement. By default, on all.
    random_state : int, Generator or RandomState, optional
        Seeds that draw.
    copy : bool, default=True
        If False, `transform` overwrites a contiguous float array or CSC matrix.

    Attributes
    ----------
    n_quantiles_ : int
        The number of quantiles learned.
    quantiles_ : ndarray of shape (n_quantiles, n_features)
        Each column's quantiles.
    references_ : ndarray of shape (n_quantiles,)
        Their probabilities.

    Examples
    --------
    >>> from fastml.preprocessing import QuantileTransformer
    >>> QuantileTransformer(n_quantiles=5).fit_transform([[1], [1000], [10], [3], [2]]).ravel()
    array([0.  , 1.  , 0.75, 0.5 , 0.25])
    """

    _rules = {
        "n_quantiles": integer(1),
        "output_distribution": one_of("uniform", "normal"),
        "ignore_implicit_zeros": BOOLEAN,
        "subsample": integer(1) | NONE,
        "random_state": RANDOM_STATE,
        "copy": BOOLEAN,
    }
    _allows_sparse = True

    def __init__(
        self,
        *,
        n_quantiles: int = 1000,
        output_distribution: str = "uniform",
        ignore_implicit_zeros: bool = False,
        subsample: int | None = None,
        random_state: Any = None,
        copy: bool = True,
    ) -> None:
        self.n_quantiles = n_quantiles
        self.output_distribution = output_distribution
        self.ignore_implicit_zeros = ignore_implicit_zeros
        self.subsample = subsample
        self.random_state = random_state
        self.copy = copy

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn each column's quantiles.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Each row counts this many times. It needs dense rows.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X) as source:
            self._check_count(source.shape[1])
            self.n_quantiles_, self.references_ = self.n_quantiles, np.linspace(0, 1, self.n_quantiles)
            weights = read_weights(sample_weight, source.shape[0], zero_ok=False)
            if weights is not None and source.sparse:
                raise NotImplementedError("sample_weight is not supported for sparse input.")
            self._check_signs(source)
            if self.ignore_implicit_zeros and source.sparse:
                self.quantiles_ = self._quantiles_of_stored(source.compressed().matrix.tocsc())
            else:
                if self.ignore_implicit_zeros:
                    warn(
                        "'ignore_implicit_zeros' takes effect only with sparse matrix. "
                        "This parameter has no effect."
                    )
                self.quantiles_ = self._quantiles(source, read_random_state(self.random_state), weights)
            checked_range(self.quantiles_[0], self.quantiles_[-1], source.names)
        return self

    def transform(self, X: Data) -> Container:
        """Map each value to its quantile.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            Probabilities, or their normal scores.
        """
        source = self._read(X)
        self._check_signs(source)
        quantiles, references = self._knots()
        after = _normal_scores if self.output_distribution == "normal" else None
        return self._interpolated(source.numbers(), quantiles, references, after=after)

    def inverse_transform(self, X: Data) -> Container:
        """Map each quantile back to its value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            Values within the fitted range.
        """
        table = self._read_output(X).numbers()
        quantiles, references = self._knots()
        before = _probabilities if self.output_distribution == "normal" else None
        return self._interpolated(table, references, quantiles, before=before)

    def _check_count(self, n_columns: int) -> None:
        # scikit-learn's tests require the wording of the messages in this class.
        if self.subsample is not None and self.n_quantiles > self.subsample:
            raise ValueError(
                "The number of quantiles cannot be greater than the number of samples used. "
                f"Got {self.n_quantiles} quantiles and {self.subsample} samples."
            )
        check_room(self.n_quantiles, n_columns)

    def _check_signs(self, source: Source) -> None:
        if source.sparse and not self.ignore_implicit_zeros and (source.compressed().matrix.data < 0).any():
            raise ValueError("QuantileTransformer only accepts non-negative sparse matrices.")

    def _quantiles(self, source: Source, random: np.random.RandomState, weights: Array | None) -> Array:
        table, (n_rows, n_columns) = source.numbers(), source.shape
        if self.subsample is not None and n_rows > self.subsample:
            table.check_finite()
            chances, weights = None if weights is None else weights / weights.sum(), None
            rows = np.asarray(random.choice(n_rows, self.subsample, not source.sparse, chances))
            table = Source(take_rows(table.matrix if source.sparse else source.data, rows)).numbers()
        parts = np.full(n_columns, max(self.n_quantiles_ - 1, 1))
        quantiles = column_quantiles(
            table, np.arange(self.n_quantiles_), "averaged_inverted_cdf", weights, parts
        )
        table.check_resolved(quantiles[0], quantiles[-1])
        return quantiles

    def _quantiles_of_stored(self, matrix: Container) -> Array:
        Source(matrix).compressed().check_finite()
        random, columns = read_random_state(self.random_state), np.split(matrix.data, matrix.indptr[1:])[:-1]
        sources = (Source(stored[:, None] if len(stored) else [[0]]) for stored in columns)
        return np.hstack([self._quantiles(source, random, None) for source in sources])

    def _knots(self) -> tuple[Array, Array]:
        """The quantiles and their probabilities as (n_features, n_knots), with two knots at least."""
        quantiles, references = (np.asarray(x, np.float64) for x in (self.quantiles_, self.references_))
        if not len(references) or quantiles.shape != (*references.shape, self.n_features_in_):
            raise ValueError(
                "quantiles_ must have a row for each of references_, and a column for each feature."
            )
        quantiles, references = (x.repeat(2, axis=0) if len(x) == 1 else x for x in (quantiles, references))
        return quantiles.T, np.broadcast_to(references, quantiles.T.shape)

    def _interpolated(self, table: Table | SparseTable, xs: Array, ys: Array, **steps: Any) -> Container:
        """`interpolate`, with its `before` or `after`, on a dense table or on stored values."""
        if isinstance(table, Table):
            return like_input(interpolate(table, xs, ys, output_for(table, self.copy), **steps), table)
        table.check_finite()
        copy = self.copy or not table.matrix.data.flags.carray
        matrix = table.matrix.tocsc().astype(table.dtype, copy=copy)

        def map_column(j: int) -> None:
            stored = matrix.data[matrix.indptr[j] : matrix.indptr[j + 1], None]
            interpolate(Table.of(stored), xs[j : j + 1], ys[j : j + 1], stored, **steps)

        run(map_column, np.flatnonzero(np.diff(matrix.indptr)).tolist())
        return matrix


def _normal_scores(probabilities: Array) -> Array:
    return ndtri(probabilities.clip(_CUT_OFF, 1 - _CUT_OFF))


def _probabilities(scores: Array) -> Array:
    probabilities = ndtr(scores, dtype=np.float64)
    in_tail = np.minimum(probabilities, 1 - probabilities) < _TAIL
    return np.where(in_tail, probabilities.round(), probabilities)
