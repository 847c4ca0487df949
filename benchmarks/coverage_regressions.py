"""How often `Comparison.regressions` raises a false alarm, and how often it finds a real loss.

``python -m benchmarks.coverage_regressions`` prints the tables in docs/intervals.md.
"""

import argparse
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

import fastml

from .coverage import print_table
from .coverage_cases import Case

N_SLICES, N_ROWS = 200, 40_000
_PLAIN = Case(N_ROWS, 0.3)
_RARE = replace(_PLAIN, prevalence=0.02)


def twins(case, trials):
    """Three models whose rows are exchangeable, so that they are equal by every metric."""
    swap = np.arange(case.n_rows) // case.visits % 2 == 0
    scores = trials.a, trials.b, np.where(swap, trials.a, trials.b)
    return [case.probabilities(each) for each in scores], {}


def other_spread(case, trials):
    """The same AUC, but one model is sure of most positives and badly wrong about a few."""
    wide = replace(case, spread=3)
    scores = np.where(trials.y, (trials.b - case.shift) * wide.spread + wide.shift, trials.b)
    return [case.probabilities(trials.a), wide.probabilities(scores)], {"roc_auc": 0}


def other_bias(case, trials):
    """The same log loss, but one model predicts too little and the other too much."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    negatives, positives = (logit(case.probabilities(nodes + shift)) for shift in (0, case.shift))

    def loss(bias):
        of_each = np.logaddexp(0, negatives + bias), np.logaddexp(0, -positives - bias)
        return np.average(of_each, axis=0, weights=[1 - case.prevalence, case.prevalence]) @ weights

    biases = -1, brentq(lambda bias: loss(bias) - loss(-1), 0, 5)
    return [expit(logit(case.probabilities(trials.a)) + bias) for bias in biases], {"log_loss": 0}


def backwards(models):
    """With the other model as the baseline."""

    def swapped(case, trials):
        scores, margins = models(case, trials)
        return scores[::-1], margins

    return swapped


NULLS = {
    "three models, six metrics": (_PLAIN, twins),
    "the same, 2% positive": (_RARE, twins),
    "the same, thinned and log-normal weights": (replace(_RARE, thinning=20, unevenness=1), twins),
    "the same, groups that hold both classes": (replace(_PLAIN, visits=5, mixed=True), twins),
    "equal AUC, the new model more spread": (_PLAIN, other_spread),
    "equal AUC, the baseline more spread": (_PLAIN, backwards(other_spread)),
    "equal AUC of 0.95, 2% positive": (replace(_RARE, auc=0.95), backwards(other_spread)),
    "equal AUC of 0.95, 30% positive": (replace(_PLAIN, auc=0.95), backwards(other_spread)),
    "equal log loss, the new model too high": (_RARE, other_bias),
    "equal log loss, the new model too low": (_RARE, backwards(other_bias)),
    "equal log loss, weights and groups": (replace(_RARE, visits=5, unevenness=1), other_bias),
}


def slices_of(case, rng):
    """From a handful of rows to thousands. A group lies in one slice."""
    shares = np.geomspace(1, 1000, N_SLICES)
    return rng.choice(N_SLICES, case.n_rows // case.visits, p=shares / shares.sum()).repeat(case.visits)


def false_alarms(case, models, n_runs):
    """The share of runs with any alarm."""
    by, alarms = slices_of(case, np.random.default_rng(0)), 0
    for seed in range(n_runs):
        (trial,) = case.draw(1, seed).each()
        scores, margins = models(case, trial)
        design = {"sample_weight": trial.weights, "groups": trial.groups, "by": by}
        comparison = fastml.compare(trial.y, dict(enumerate(scores)), **design, **case.options)
        alarms += bool(comparison.regressions(**margins))
    return alarms / n_runs


def power(n_positives, n_runs, likeness=0.9, loss=0.028, gain=0.005):
    """The new model loses AUC in one of 20 countries, and gains in the rest. 5% of the rows are positive.

    `likeness` is the correlation of the two models' errors.
    """
    rng, country = np.random.default_rng(0), np.arange(20).repeat([20 * n_positives] + [5000] * 19)
    old_shift, new_shift = (
        np.sqrt(2) * ndtri(auc) for auc in (0.9, np.where(country, 0.9 + gain, 0.9 - loss))
    )
    outcomes = []
    for _ in range(n_runs):
        y, (noise, fresh) = rng.random(len(country)) < 0.05, rng.normal(size=(2, len(country)))
        new = likeness * noise + np.sqrt(1 - likeness**2) * fresh + new_shift * y
        comparison = fastml.compare(y, {"old": noise + old_shift * y, "new": new}, by={"country": country})
        blamed = [alarm["slice"] for alarm in comparison.regressions(roc_auc=0.002)]
        rose = comparison["new"].roc_auc > comparison["old"].roc_auc
        outcomes.append((rose, {"country": 0} in blamed, any(each != {"country": 0} for each in blamed)))
    return dict(zip(("Overall AUC rose", "Found", "Another place blamed"), np.mean(outcomes, axis=0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=300, help="of equal models; a third as many of a real loss"
    )
    n_runs = parser.parse_args().runs
    print_table({title: {"Any alarm": false_alarms(*null, n_runs)} for title, null in NULLS.items()})
    print_table({f"{n:,} positives in that country": power(n, n_runs // 3) for n in (100, 150, 250, 500)})


if __name__ == "__main__":
    main()
