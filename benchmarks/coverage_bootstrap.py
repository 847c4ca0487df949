"""How often the bootstrap's 95% intervals hold the true value, and how often it gives none.

``python -m benchmarks.coverage_bootstrap`` prints the table in docs/evaluation.md.
"""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np

from fastml.metrics import bootstrap

from . import coverage
from .coverage import Case

METRICS = ("roc_auc", "accuracy", "precision", "recall", "specificity", "f1")


@dataclass(frozen=True)
class UnequalGroups(Case):
    """Each patient's visits are repeated a log-normal number of times, within `n_rows` in all."""

    def draw(self, n_trials, seed):
        trials, rng = super().draw(n_trials, seed), np.random.default_rng([seed, 1])
        shares = rng.lognormal(0, 1.5, (n_trials, self.n_rows // self.visits)).repeat(self.visits, axis=1)
        rows = np.array([rng.choice(self.n_rows, self.n_rows, p=share / share.sum()) for share in shares])
        return type(trials)(*(None if part is None else np.take_along_axis(part, rows, 1) for part in trials))


CASES = {
    **coverage.CASES,
    "groups of very unequal size": UnequalGroups(1000, 0.3, visits=5),
    "very uneven weights": Case(1000, 0.3, unevenness=2),
    "about 5 positives": Case(100, 0.05),
    "about 15 positives": Case(300, 0.05),
}


def simulate(case, metric, n_trials, n_resamples=1000, seed=0):
    """The shares of the trials whose interval misses the true value, and that get no interval."""
    sets, truth, limits = case.draw(n_trials, seed), case.truth()[metric], []
    for trial in range(n_trials):
        y, scores = sets.y[trial], sets.a[trial]
        weights, groups = (None if part is None else part[trial] for part in (sets.weights, sets.groups))
        with warnings.catch_warnings(action="ignore"):
            result = bootstrap(
                metric,
                y,
                scores if metric == "roc_auc" else scores >= case.threshold,
                n_resamples=n_resamples,
                sample_weight=weights,
                groups=groups,
                random_state=trial,
            )
        limits.append((result.low, result.high))
    low, high = np.transpose(limits)
    return np.mean((truth < low) | (high < truth)), np.isnan(low).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--metrics", nargs="+", default=METRICS)
    arguments = parser.parse_args()
    print("Coverage of the intervals that are given (and the share of trials without one), in percent.\n")
    print("| Test set |", " | ".join(arguments.metrics), "|\n|---|" + "--:|" * len(arguments.metrics))
    for title, case in CASES.items():
        entries = []
        for metric in arguments.metrics:
            missed, withheld = simulate(case, metric, arguments.trials, arguments.resamples)
            covered = f"{100 * (1 - missed / (1 - withheld)):.1f}" if withheld < 1 else "-"
            entries.append(covered + (f" ({100 * withheld:.0f})" if withheld >= 0.005 else ""))
        print("|", " | ".join([title, *entries]), "|", flush=True)


if __name__ == "__main__":
    main()
