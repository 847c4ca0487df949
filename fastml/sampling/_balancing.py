"""Evening out the classes by repeating rows or by dropping them."""

from typing import Any

import numpy as np

from fastml._inputs.parameters import BOOLEAN, RANDOM_STATE, read_random_state
from fastml._primitives.shuffling.shuffle import row_numbers
from fastml._primitives.shuffling.strata import draw_from_classes
from fastml._runtime.types import Array, Data
from fastml.sampling._sampler import Sampler
from fastml.sampling._strategy import BY_SIZE, by_label, by_name, read_several_classes, wanted_counts


class RandomOverSampler(Sampler):
    """Repeat random rows of the rare classes. A seed gives imbalanced-learn's rows.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        The classes to bring up to the size of the largest: "minority", "not minority", "all", or
        "not majority", which "auto" means. For two classes, a float is the ratio of the rare class
        to the common one afterwards. A dict gives classes' final sizes; a function makes one from `y`.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row: all the rows, then the repeats of each class.
    sampling_strategy_ : dict
        The number of rows added to each chosen class.

    Examples
    --------
    >>> RandomOverSampler().fit_resample([[1], [2], [3], [4]], ["ham", "spam", "ham", "ham"])
    ([[1], [2], [3], [4], [2], [2]], ['ham', 'spam', 'ham', 'ham', 'spam', 'spam'])
    """

    _rules = {"sampling_strategy": by_name("minority") | BY_SIZE, "random_state": RANDOM_STATE}
    _sampling_type = "over-sampling"

    def __init__(self, *, sampling_strategy: Any = "auto", random_state: Any = None) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        classes = read_several_classes(y)
        chosen, wanted = wanted_counts(self.sampling_strategy, classes, grow=True)
        added, rng = wanted - classes.counts, read_random_state(self.random_state)
        repeats = draw_from_classes(classes, added, chosen, rng, replacement=True)
        rows = np.concatenate((row_numbers(0, n_rows), repeats))
        return rows, {"sampling_strategy_": by_label(classes, chosen, added)}


class RandomUnderSampler(Sampler):
    """Keep only some random rows of the common classes. A seed gives imbalanced-learn's rows.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        The classes to thin to the size of the smallest: "majority", "not majority", "all", or
        "not minority", which "auto" means. For two classes, a float is the ratio of the rare class
        to the common one afterwards. A dict gives classes' final sizes; a function makes one from `y`.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.
    replacement : bool, default=False
        Whether a row can be drawn more than once.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row, class by class.
    sampling_strategy_ : dict
        The number of rows kept of each chosen class.

    Examples
    --------
    >>> RandomUnderSampler(random_state=0).fit_resample([[1], [2], [3], [4]], ["ham", "spam", "ham", "ham"])
    ([[4], [2]], ['ham', 'spam'])
    """

    _rules = {
        "sampling_strategy": by_name("majority") | BY_SIZE,
        "random_state": RANDOM_STATE,
        "replacement": BOOLEAN,
    }
    _sampling_type = "under-sampling"

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, replacement: bool = False
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.replacement = replacement

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        classes = read_several_classes(y)
        chosen, wanted = wanted_counts(self.sampling_strategy, classes, grow=False)
        rng = read_random_state(self.random_state)
        rows = draw_from_classes(classes, wanted, chosen, rng, replacement=self.replacement)
        return rows, {"sampling_strategy_": by_label(classes, chosen, wanted)}
