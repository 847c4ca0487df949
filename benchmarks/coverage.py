"""How often the 95% intervals hold the true value, and how often the paired tests reject a true null.

``python -m benchmarks.coverage`` prints the tables in docs/evaluation.md. The tests check the same cases.
"""

import argparse
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

import fastml

FIGURES = ("roc_auc", "accuracy", "precision", "recall", "specificity", "f1")


class Trials(NamedTuple):
    """Arrays with a row for each trial. The two models are equally good."""

    y: np.ndarray
    a: np.ndarray
    b: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None


@dataclass(frozen=True)
class Case:
    """A population with normal scores in each class, and the way that a test set is drawn from it."""

    n_rows: int
    prevalence: float
    auc: float = 0.8
    spread: float = 1.0  # of the positives' scores; that of the negatives' is 1
    thinning: int = 1  # one negative in this many is kept, and weighs as much
    unevenness: float = 0.0  # the standard deviation of the logarithm of a further, random weight
    visits: int = 1  # a patient's visits share their label and `likeness` of their scores' variance
    likeness: float = 0.8
    strictness: float = 0.5  # the threshold, as a share of the way from one class's mean to the other's

    @property
    def shift(self):
        return ndtri(self.auc) * np.hypot(1, self.spread)

    @property
    def threshold(self):
        return self.shift * self.strictness

    def truth(self):
        recall, specificity = ndtr((self.shift - self.threshold) / self.spread), ndtr(self.threshold)
        tp, fp = self.prevalence * recall, (1 - self.prevalence) * (1 - specificity)
        fn = self.prevalence - tp
        values = self.auc, 1 - fp - fn, tp / (tp + fp), recall, specificity, 2 * tp / (2 * tp + fp + fn)
        return dict(zip(FIGURES, values))

    def draw(self, n_trials, seed):
        rng, patients = np.random.default_rng(seed), (n_trials, self.n_rows // self.visits)
        kept = self.prevalence / (self.prevalence + (1 - self.prevalence) / self.thinning)
        y = (rng.random(patients) < kept).repeat(self.visits, axis=1)

        def noise():
            shared = rng.normal(size=patients).repeat(self.visits, axis=1)
            return np.sqrt(self.likeness) * shared + np.sqrt(1 - self.likeness) * rng.normal(size=y.shape)

        common = noise()
        a, b = ((common + noise()) / np.sqrt(2) * np.where(y, self.spread, 1) + self.shift * y for _ in "ab")
        weights = groups = None
        if self.thinning > 1 or self.unevenness:
            weights = np.where(y, 1, self.thinning) * rng.lognormal(0, self.unevenness, y.shape)
        if self.visits > 1:
            groups = np.broadcast_to(np.arange(self.n_rows) // self.visits, y.shape)
        return Trials(y, a, b, weights, groups)


CASES = {
    "1,000 rows, 30% positive": Case(1000, 0.3),
    "100 rows, 50% positive": Case(100, 0.5),
    "negatives thinned 1:100": Case(600, 0.01, thinning=100),
    "thinned, AUC 0.99": Case(600, 0.01, auc=0.99, thinning=100),
    "thinned, about one false positive": Case(600, 0.01, thinning=100, strictness=2.27),
    "log-normal weights": Case(1000, 0.3, unevenness=1),
    "200 patients, five visits each": Case(1000, 0.3, visits=5),
    "30 patients, five visits each": Case(150, 0.5, visits=5),
    "100 patients, about 10 of them positive": Case(500, 0.1, visits=5),
    "five visits, and thinned 1:100": Case(1000, 0.01, thinning=100, visits=5),
    "about 20 positives": Case(400, 0.05),
    "about 10 positives": Case(200, 0.05),
    "about 10 positives, AUC 0.95": Case(200, 0.05, auc=0.95),
    "about 15 positives, widely spread": Case(300, 0.05, auc=0.9, spread=2),
    "AUC 0.99, 200 rows": Case(200, 0.5, auc=0.99),
    "AUC 0.999, 60 rows (mostly measured as 1)": Case(60, 0.5, auc=0.999),
}


def evaluate_trials(case, n_trials, seed=0):
    """The figures and intervals of each trial. One call does it, with the trials as slices."""
    y, scores, _, weights, groups = (
        None if own is None else own.ravel() for own in case.draw(n_trials, seed)
    )
    trials = np.arange(n_trials).repeat(case.n_rows)
    return fastml.evaluate(
        y, scores, threshold=case.threshold, sample_weight=weights, groups=groups, by=trials
    ).slices


def coverage(case, trials):
    """For each figure, the share of the trials that have it in which its interval holds the true value."""
    shares = {}
    for name, truth in case.truth().items():
        holds = (trials[f"{name}_low"] <= truth) & (truth <= trials[f"{name}_high"])
        shares[name] = holds[~np.isnan(trials[name])].mean()
    return shares


def relative_width(trials, name):
    """The mean width of an interval, over that of the middle 95% of the estimates."""
    low, high = np.nanquantile(trials[name], [0.025, 0.975])
    return np.nanmean(trials[f"{name}_high"] - trials[f"{name}_low"]) / (high - low)


def false_alarms(case, n_trials, seed=0):
    """How often DeLong's and McNemar's test find, at the 5% level, that two equal models differ."""
    sets, pvalues = case.draw(n_trials, seed), []
    for trial in np.flatnonzero(sets.y.any(axis=1)):
        y, a, b, weights, groups = (None if own is None else own[trial] for own in sets)
        design = {"sample_weight": weights, "groups": groups}
        delong = fastml.metrics.delong_test(y, a, b, **design)
        mcnemar = fastml.metrics.mcnemar_test(y, a >= case.threshold, b >= case.threshold, **design)
        pvalues.append((delong.pvalue, mcnemar.pvalue))
    return np.mean(np.less(pvalues, 0.05), axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    n_trials = parser.parse_args().trials
    header = ["Test set", "AUC", "Accuracy", "Precision", "Recall", "Specificity", "F1", "DeLong", "McNemar"]
    print("|", " | ".join(header), "|\n|---|" + "--:|" * (len(header) - 1))
    for title, case in CASES.items():
        shares = [*coverage(case, evaluate_trials(case, n_trials)).values(), *false_alarms(case, n_trials)]
        print("|", " | ".join([title, *(f"{100 * share:.1f}" for share in shares)]), "|", flush=True)


if __name__ == "__main__":
    main()
