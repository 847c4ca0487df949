"""How often the 95% intervals hold the true value, and how often the paired tests reject a true null.

``python -m benchmarks.coverage`` prints the tables in docs/intervals.md. The tests check the same cases.
"""

import argparse
import warnings

import numpy as np

import fastml
from fastml.metrics import mcnemar_test

from .coverage_cases import CASES, MEAN_CASES, Case


def compare_trials(case, trials):
    """The comparison of the two models. One call does it, with the trials as slices."""
    n_trials = len(trials.y)
    y, a, b, weights, groups = trials.map(lambda part: part.reshape(-1, *part.shape[2:]))
    models = {"a": case.probabilities(a), "b": case.probabilities(b)}
    by = np.arange(n_trials).repeat(case.n_rows)
    return fastml.compare(y, models, sample_weight=weights, groups=groups, by=by, **case.options)


def coverage(case, evaluation):
    """For each metric, the share of the trials that have it in which its interval holds the true value.

    Where no formula gives that value, it is the metric of all the trials' rows together.
    """
    trials, truths, shares = evaluation.slices, case.truth(), {}
    for name in (name for name in trials if f"{name}_low" in trials and name != "error_rate"):
        truth = truths.get(name) or getattr(evaluation, name)
        if name == "expected_cost":  # a total, of which each trial has its share
            weights = trials["negatives"] + trials["positives"]
            truth = truth * weights / weights.sum()
        holds = (trials[f"{name}_low"] <= truth) & (truth <= trials[f"{name}_high"])
        shares[name] = holds[~np.isnan(trials[name])].mean()
    return shares


def relative_width(trials, name):
    """The mean width of an interval, over that of the middle 95% of the estimates."""
    low, high = np.nanquantile(trials[name], [0.025, 0.975])
    return np.nanmean(trials[f"{name}_high"] - trials[f"{name}_low"]) / (high - low)


def band_coverage(case, trials, evaluation, n_bins=5):
    """The share of the trials' calibration bins whose band holds the bin's true rate."""
    edges, holds = np.linspace(0, 1, n_bins + 1)[1:-1], []
    observed, predicted = evaluation.calibration_curve(n_bins)
    truths = dict(zip(edges.searchsorted(predicted), observed))
    for y, scores, _, weights, groups in trials.each(len(trials.y) // 4):  # each has several bins
        scores = case.probabilities(scores)
        with warnings.catch_warnings(action="ignore"):  # of a trial without positives
            result = fastml.evaluate(y, scores, sample_weight=weights, groups=groups)
        points = zip(np.unique(edges.searchsorted(scores)), *result.calibration_band(n_bins))
        holds += [low <= truths[point] <= high for point, low, high in points]
    return np.mean(holds)


def false_alarms(comparison):
    """For each metric, how often the two equal models are found to differ at the 5% level."""
    table = comparison.slice_differences
    names, pvalues = table["metric"], table["pvalue"]
    return {
        name: np.mean(pvalues[(names == name) & ~np.isnan(pvalues)] < 0.05) for name in dict.fromkeys(names)
    }


def mcnemar_false_alarms(case, trials):
    tests = (
        mcnemar_test(y, a >= case.threshold, b >= case.threshold, sample_weight=weights, groups=groups)
        for y, a, b, weights, groups in trials.each()
    )
    return np.mean([test.pvalue < 0.05 for test in tests])


def simulate(case, n_trials, seed=0):
    """The coverage of each interval, and the false alarms of each test."""
    trials = case.draw(n_trials, seed)
    comparison = compare_trials(case, trials)
    covered, alarms = coverage(case, comparison["a"]), false_alarms(comparison)
    if isinstance(case, Case):
        covered["band"] = band_coverage(case, trials, comparison["a"])
        alarms["McNemar"] = mcnemar_false_alarms(case, trials)
    return covered, alarms


def print_table(rows):
    """Shares by row and column, as percentages in Markdown."""
    columns = list({name: None for shares in rows.values() for name in shares})
    print("| Test set |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for title, shares in rows.items():
        print("|", " | ".join([title, *(f"{100 * shares[name]:.1f}" for name in columns)]), "|")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000, help="of two classes; half as many of more")
    n_trials = parser.parse_args().trials
    for cases, count in (CASES, n_trials), (MEAN_CASES, n_trials // 2):
        for table in zip(*(simulate(case, count) for case in cases.values())):
            print_table(dict(zip(cases, table)))


if __name__ == "__main__":
    main()
