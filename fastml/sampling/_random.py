"""Smaller tables by chance: plain and stratified samples."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import RandomState

from fastml._inputs.parameters import BOOLEAN, RANDOM_STATE, integer, one_of, read_random_state, real
from fastml._inputs.vectors import shown
from fastml._primitives.shuffling.shuffle import permutation, row_dtype
from fastml._primitives.shuffling.strata import apportion, ascending, draw_from_classes, draws_below
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.sampling._sampler import Sampler, read_target, refuse_oversize_sample, scaled

_RULES = {
    "n_samples": integer(1) | real(0, closed="neither"),
    "replacement": BOOLEAN,
    "random_state": RANDOM_STATE,
}


def _sample_size(n_samples: float, n_rows: int, replacement: bool) -> int:
    size = int(n_samples) if isinstance(n_samples, Integral) else scaled(n_rows, n_samples)
    if size < 1:
        raise ValueError(f"n_samples={n_samples} of {n_rows} rows is less than one row.")
    if size > n_rows and not replacement:
        raise ValueError(f"Cannot draw {size} of {n_rows} rows without replacement.")
    refuse_oversize_sample(size)
    return size


class RandomSampler(Sampler):
    """Keep random rows, each with the same chance, in their original order. `y` is optional.

    Parameters
    ----------
    n_samples : float or int, default=0.5
        A fraction of the rows, rounded down, or a number of rows.
    replacement : bool, default=False
        Whether a row can be drawn more than once.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row.

    Examples
    --------
    >>> RandomSampler(3, random_state=0).fit_resample(list("abcdef"), range(6))
    (['b', 'c', 'f'], [1, 2, 5])
    """

    _rules = _RULES
    _requires_y = False

    def __init__(
        self, n_samples: float = 0.5, *, replacement: bool = False, random_state: Any = None
    ) -> None:
        self.n_samples = n_samples
        self.replacement = replacement
        self.random_state = random_state

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        size = _sample_size(self.n_samples, n_rows, self.replacement)
        rng = read_random_state(self.random_state)
        if self.replacement:
            rows = np.concatenate([*draws_below(n_rows, size, rng, row_dtype(n_rows))])
        else:
            rows = permutation(n_rows, rng)[:size]
        return ascending(rows, n_rows), {}


class StratifiedSampler(Sampler):
    """Keep a set number of random rows of each class, in their original order.

    Parameters
    ----------
    n_samples : float or int, default=0.5
        The size of the whole sample: a fraction of the rows, rounded down, or a number of rows.
    allocation : {"proportional", "equal"}, default="proportional"
        Whether the classes keep their proportions or get equal shares. Without replacement, a class
        smaller than its share is kept whole, and the other classes share the rest.
    replacement : bool, default=False
        Whether a row can be drawn more than once.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row.

    Examples
    --------
    >>> y = [0] * 8 + [1] * 2
    >>> StratifiedSampler(5).fit_resample(y, y)[1]
    [0, 0, 0, 0, 1]
    >>> StratifiedSampler(5, allocation="equal").fit_resample(y, y)[1]
    [0, 0, 0, 1, 1]
    """

    _rules = {**_RULES, "allocation": one_of("proportional", "equal")}

    def __init__(
        self,
        n_samples: float = 0.5,
        *,
        allocation: str = "proportional",
        replacement: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_samples = n_samples
        self.allocation = allocation
        self.replacement = replacement
        self.random_state = random_state

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        classes, size = read_target(y), _sample_size(self.n_samples, n_rows, self.replacement)
        if size < len(classes):
            raise ValueError(f"A sample of {size} rows is too small to hold each of {len(classes)} classes.")
        rng = read_random_state(self.random_state)
        if self.allocation == "proportional":
            quotas = apportion(classes.counts, size, rng)
        else:
            quotas = _even_out(np.full(len(classes), size) if self.replacement else classes.counts, size, rng)
        if not quotas.all():
            warn(
                f"A proportional sample of {size} rows leaves out {np.count_nonzero(quotas == 0)} rare "
                f"class(es), such as {shown(classes.labels[quotas.argmin()])}. allocation='equal' keeps all."
            )
        rows = draw_from_classes(classes, quotas, quotas > 0, rng, replacement=self.replacement)
        return ascending(rows, n_rows), {}


def _even_out(limits: Array, total: int, rng: RandomState) -> Array:
    """Shares of `total` that are as equal as `limits` allow."""
    rising = np.sort(limits)
    # The common share if every class before this one were kept whole; the true one is the highest.
    shares = (total - (rising.cumsum() - rising)) // np.arange(len(limits), 0, -1)
    quotas = np.minimum(limits, shares.max())
    if left := total - int(quotas.sum()):
        quotas += apportion(quotas < limits, left, rng)
    return quotas
