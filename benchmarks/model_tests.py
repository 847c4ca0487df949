"""How often `cross_compare` and `rank_models` find equally good models to differ, at the 5% level.

``python -m benchmarks.model_tests`` prints the tables in docs/splitting.md. The tests run a few trials.
"""

import argparse

import numpy as np

import fastml
from fastml.model_selection import RepeatedKFold
from fastml.model_selection._cross_compare import corrected_t_tests

# Rows, folds, repeats and models; data sets, models and the decimals that a result keeps.
FOLD_CASES = [(100, 5, 1, 2), (1000, 5, 1, 2), (300, 10, 1, 2), (300, 10, 10, 2), (300, 10, 1, 5)]
RANK_CASES = [(8, 2, 6), (15, 4, 6), (30, 4, 2), (30, 8, 6)]


def fold_scores(rng, n_rows, n_folds, n_repeats, n_models):
    """Accuracies of nearest-centroid classifiers, each with five equally useful features to itself."""
    y = rng.integers(0, 2, n_rows)
    X = rng.normal(size=(n_rows, n_models, 5)) + 0.5 * y[:, None, None]
    splitter = RepeatedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=int(rng.integers(2**32)))
    scores = []
    for train, test in splitter.split(y):
        distances = [
            np.square(X[test] - X[train[y[train] == label]].mean(axis=0)).sum(axis=2) for label in (0, 1)
        ]
        scores.append(((distances[1] < distances[0]) == y[test, None]).mean(axis=0))
    return dict(enumerate(np.transpose(scores)))


def fold_alarms(case, trials):
    """The share of data sets on which any pair differs: by the corrected test, and by a plain t-test."""
    rng, alarms = np.random.default_rng(0), []
    for _ in range(trials):
        scores = fold_scores(rng, *case)
        alarms.append(
            [corrected_t_tests(scores, ratio)["pvalue"].min() < 0.05 for ratio in (1 / (case[1] - 1), 0)]
        )
    return np.mean(alarms, axis=0)


def rank_alarms(case, trials):
    """The share of tables in which Friedman's test rejects, and in which any pair differs."""
    (n_datasets, n_models, decimals), rng, alarms = case, np.random.default_rng(0), []
    for _ in range(trials):
        difficulty, noise = rng.uniform(0.6, 0.9, n_datasets), rng.uniform(0.005, 0.03, n_datasets)
        results = rng.normal(difficulty, noise, (n_models, n_datasets)).round(decimals)
        ranking = fastml.rank_models(dict(enumerate(results)))
        alarms.append([ranking.friedman_pvalue < 0.05, ranking.pairs["pvalue"].min() < 0.05])
    return np.mean(alarms, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    for headings, cases, alarms in [
        (["Rows", "Folds", "Repeats", "Models", "`cross_compare`", "Plain t-test"], FOLD_CASES, fold_alarms),
        (["Data sets", "Models", "Decimals", "Friedman", "Any pair"], RANK_CASES, rank_alarms),
    ]:
        print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        for case in cases:
            cells = [*map(str, case), *(f"{rate:.1%}" for rate in alarms(case, trials))]
            print(f"| {' | '.join(cells)} |")
        print()


if __name__ == "__main__":
    main()
