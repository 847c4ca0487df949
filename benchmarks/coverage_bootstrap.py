"""How often the bootstrap's 95% intervals hold the true value, and how often it gives none.

``python -m benchmarks.coverage_bootstrap`` prints the table in docs/intervals.md.
"""

import argparse
import warnings

import numpy as np

from fastml.metrics import bootstrap

from .coverage_cases import CASES

METRICS = ("roc_auc", "accuracy", "precision", "recall", "specificity", "f1")


def simulate(case, metric, n_trials, n_resamples=1000, seed=0):
    """The shares of the trials whose interval misses the true value, and that get no interval."""
    sets, truth, limits = case.draw(n_trials, seed), case.truth()[metric], []
    for trial, (y, scores, _, weights, groups) in enumerate(sets.each()):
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
