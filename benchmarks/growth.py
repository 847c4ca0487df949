"""How the time and extra memory of the five core paths grow with the rows, beside the machine's floor.

python -m benchmarks.growth
"""

import timeit
import tracemalloc

import numpy as np

from benchmarks.scores import scored
from fastml import metrics, model_selection, preprocessing, stats
from fastml._runtime.pool import row_chunks, run

SIZES = (10**6, 10**7, 10**8)


def jobs(n_values):
    y, scores = scored(n_values)
    X, thresholds = scores.reshape(-1, 20), np.linspace(0, 1, 1000)
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
    return {
        "Floor: one read, on all threads": lambda: run(lambda part: scores[part].max(), row_chunks(n_values)),
        "Floor: one `np.sort`": lambda: np.sort(scores),
        "`describe`": lambda: stats.describe(X),
        "`KBinsDiscretizer(32).fit`": lambda: preprocessing.KBinsDiscretizer(32).fit(X),
        "`roc_auc_score`": lambda: metrics.roc_auc_score(y, scores),
        "1,000 thresholds": lambda: metrics.confusion_matrix_at_thresholds(y, scores, thresholds=thresholds),
        "`fold_ids` of a shuffled `StratifiedKFold`": lambda: model_selection.fold_ids(folds, y, y),
    }


def cost(job, n_values):
    seconds = min(timeit.repeat(job, number=1, repeat=4))
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds / n_values * 1e9:.2f} ns, {peak / n_values:.2f} B"


if __name__ == "__main__":
    columns = [{name: cost(job, size) for name, job in jobs(size).items()} for size in SIZES]
    print("| For each value |", " | ".join(f"{size:,} values" for size in SIZES), "|\n" + "|---" * 4 + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
