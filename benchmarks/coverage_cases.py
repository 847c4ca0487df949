"""Populations, and ways to draw test sets from them, for the simulations of intervals and tests."""

from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax


class Trials(NamedTuple):
    """Arrays whose first two axes are the trials and their rows. The two models are equally good."""

    y: np.ndarray
    a: np.ndarray
    b: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None

    def map(self, function):
        return Trials(*(None if part is None else function(part) for part in self))

    def each(self, n_trials=None):
        return (self.map(itemgetter(trial)) for trial in range(n_trials or len(self.y)))


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How rows are weighted and grouped."""

    unevenness: float = 0.0  # the standard deviation of the logarithm of a random weight
    visits: int = 1  # a patient's visits share `likeness` of their scores' variance
    likeness: float = 0.8
    mixed: bool = False  # whether each visit has a label of its own
    inequality: float = 0.0  # the standard deviation of the logarithm of a patient's share of the rows

    def uniform(self, rng, shape):
        """Numbers that decide the labels."""
        return rng.random(shape) if self.mixed else self._shared(rng.random, shape)

    def noises(self, rng, shape):
        """Two models' standard normal errors, with a correlation of one half."""

        def noise():
            shared = self._shared(lambda size: rng.normal(size=size), shape)
            return np.sqrt(self.likeness) * shared + np.sqrt(1 - self.likeness) * rng.normal(size=shape)

        common = noise()
        return [(common + noise()) / np.sqrt(2) for _ in "ab"]

    def trials(self, y, a, b, weights, seed):
        n_trials, n_rows = shape = y.shape[:2]
        groups = np.broadcast_to(np.arange(n_rows) // self.visits, shape) if self.visits > 1 else None
        trials = Trials(y, a, b, weights if np.ptp(weights) else None, groups)
        if not self.inequality:
            return trials
        rng = np.random.default_rng([seed, 1])
        shares = self._shared(lambda size: rng.lognormal(0, self.inequality, size), shape)
        rows = np.array([rng.choice(n_rows, n_rows, p=share / share.sum()) for share in shares])
        return trials.map(lambda part: part[np.arange(n_trials)[:, None], rows])

    def _shared(self, draw, shape):
        return draw((shape[0], shape[1] // self.visits, *shape[2:])).repeat(self.visits, axis=1)


@dataclass(frozen=True)
class Case(Sampling):
    """Two classes, with normal scores in each."""

    n_rows: int
    prevalence: float
    auc: float = 0.8
    spread: float = 1.0  # of the positives' scores; that of the negatives' is 1
    thinning: int = 1  # one negative in this many is kept, and weighs as much
    strictness: float = 0.5  # the threshold, as a share of the way from one class's mean to the other's
    tilt: float = 0.0  # rows on which the models err are drawn less often, and weigh more

    @property
    def shift(self):
        return ndtri(self.auc) * np.hypot(1, self.spread)

    @property
    def threshold(self):
        return self.shift * self.strictness

    @property
    def options(self):
        return {"threshold": self.probabilities(self.threshold), "cost_fn": 5}

    def probabilities(self, scores):
        """They are calibrated if the classes have the same spread."""
        return expit(logit(self.prevalence) + self.shift * (scores - self.shift / 2) / self.spread**2)

    def truth(self):
        recall, specificity = ndtr((self.shift - self.threshold) / self.spread), ndtr(self.threshold)
        tp, fp = self.prevalence * recall, (1 - self.prevalence) * (1 - specificity)
        fn = self.prevalence - tp
        rates = {"accuracy": 1 - fp - fn, "precision": tp / (tp + fp), "f1": 2 * tp / (2 * tp + fp + fn)}
        return rates | {"roc_auc": self.auc, "recall": recall, "specificity": specificity}

    def draw(self, n_trials, seed):
        rng, shape = np.random.default_rng(seed), (n_trials, self.n_rows)
        kept = self.prevalence / (self.prevalence + (1 - self.prevalence) / self.thinning)
        y = self.uniform(rng, shape) < kept
        easier = np.where(y, self.tilt, -self.tilt)
        a, b = (noise + easier for noise in self.noises(rng, shape))
        weights = np.where(y, 1, self.thinning) * rng.lognormal(0, self.unevenness, shape)
        weights *= np.exp(-easier * (a + b - easier) / 1.5)  # the ratio of the two normal densities
        a, b = (noise * np.where(y, self.spread, 1) + self.shift * y for noise in (a, b))
        return self.trials(y, a, b, weights, seed)


@dataclass(frozen=True)
class Classes(Sampling):
    """Several classes or labels, with a normal score for each, which is `shift` higher where it is true."""

    n_rows: int
    n_classes: int
    imbalance: float = 1.0  # the commonest class's share over the rarest's
    shift: float = 1.5
    multilabel: bool = False

    @property
    def shares(self):
        shares = np.geomspace(1, 1 / self.imbalance, self.n_classes)
        return 0.3 * shares if self.multilabel else shares / shares.sum()

    @property
    def options(self):
        return {"threshold": 0.2} if self.multilabel else {}

    def probabilities(self, scores):
        if self.multilabel:
            return expit(logit(self.shares) + self.shift * (scores - self.shift / 2))
        return softmax(np.log(self.shares) + self.shift * scores, axis=-1)

    def truth(self):
        return {}

    def draw(self, n_trials, seed):
        rng, shape = np.random.default_rng(seed), (n_trials, self.n_rows, self.n_classes)
        if self.multilabel:
            y = true = self.uniform(rng, shape) < self.shares
        else:
            y = self.shares.cumsum()[:-1].searchsorted(self.uniform(rng, shape[:2]))
            true = y[..., None] == np.arange(self.n_classes)
        a, b = (noise + self.shift * true for noise in self.noises(rng, shape))
        return self.trials(y, a, b, rng.lognormal(0, self.unevenness, shape[:2]), seed)


CASES = {
    "1,000 rows, 30% positive": Case(1000, 0.3),
    "100 rows, 50% positive": Case(100, 0.5),
    "negatives thinned 1:100": Case(600, 0.01, thinning=100),
    "thinned, AUC 0.99": Case(600, 0.01, auc=0.99, thinning=100),
    "thinned, about one false positive": Case(600, 0.01, thinning=100, strictness=2.27),
    "log-normal weights": Case(1000, 0.3, unevenness=1),
    "very uneven weights": Case(1000, 0.3, unevenness=2),
    "errors weigh more": Case(1000, 0.3, tilt=0.8),
    "errors weigh less": Case(1000, 0.3, tilt=-0.8),
    "200 patients, five visits each": Case(1000, 0.3, visits=5),
    "30 patients, five visits each": Case(150, 0.5, visits=5),
    "100 patients, about 10 of them positive": Case(500, 0.1, visits=5),
    "five visits, and thinned 1:100": Case(1000, 0.01, thinning=100, visits=5),
    "groups of very unequal size": Case(1000, 0.3, visits=5, inequality=1.5),
    "50 groups that hold both classes": Case(500, 0.3, visits=10, mixed=True),
    "unequal groups that hold both classes": Case(1000, 0.3, visits=10, mixed=True, inequality=1.5),
    "about 20 positives": Case(400, 0.05),
    "about 15 positives": Case(300, 0.05),
    "about 10 positives": Case(200, 0.05),
    "about 5 positives": Case(100, 0.05),
    "about 10 positives, AUC 0.95": Case(200, 0.05, auc=0.95),
    "about 15 positives, widely spread": Case(300, 0.05, auc=0.9, spread=2),
    "AUC 0.99, 200 rows": Case(200, 0.5, auc=0.99),
    "AUC 0.999, 60 rows (mostly measured as 1)": Case(60, 0.5, auc=0.999),
}
MEAN_CASES = {
    "3 classes, 600 rows": Classes(600, 3),
    "3 classes, 60 rows": Classes(60, 3),
    "3 classes, 10:1, 150 rows": Classes(150, 3, 10),
    "3 classes, few errors": Classes(150, 3, shift=3.5),
    "3 classes, very uneven weights": Classes(600, 3, 3, unevenness=2),
    "3 classes, five visits": Classes(600, 3, 3, visits=5),
    "3 classes, unequal groups": Classes(600, 3, 3, visits=5, inequality=1.5),
    "20 classes, 600 rows": Classes(600, 20, shift=2.5),
    "20 classes, 10:1, 600 rows": Classes(600, 20, 10, shift=2.5),
    "20 classes, weights and groups": Classes(600, 20, 3, shift=2.5, unevenness=1, visits=3),
    "3 labels, 600 rows": Classes(600, 3, multilabel=True),
    "3 labels, weights and groups": Classes(600, 3, 3, multilabel=True, unevenness=1, visits=3),
    "20 labels, 10:1, 400 rows": Classes(400, 20, 10, multilabel=True),
}
