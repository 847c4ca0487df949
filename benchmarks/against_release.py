"""The evaluation jobs of this checkout beside those of another, such as the last release.

    python -m benchmarks.against_release OTHER_CHECKOUT [WORD ...]

Each checkout gets a process. They take turns on each job, and their answers are compared.
"""

import json
import os
import subprocess
import sys
import time
from decimal import Decimal
from functools import cache, partial
from pathlib import Path

import numpy as np

N, TURNS = 10_000_000, 7


@cache
def scored(share=0.03, dtype="f4", seed=0):
    y = (np.random.default_rng(0).random(N) < share).astype(np.int64)
    return y, (1 / (1 + np.exp(-np.random.default_rng([1, seed]).normal(1.2 * y - 2)))).astype(dtype)


@cache
def keys(count):
    return np.random.default_rng(count).integers(count, size=N)


@cache
def classes(n_rows, n_classes):
    rng = np.random.default_rng(0)
    y, scores = rng.permutation(n_rows) % n_classes, rng.standard_normal((n_rows, n_classes), np.float32)
    scores[np.arange(n_rows), y] += 2
    np.exp(scores, out=scores)
    return y, scores / scores.sum(axis=1, keepdims=True)


def printed(result):
    str(result)
    return result.roc_auc if hasattr(result, "roc_auc") else result["b"].roc_auc


def jobs():
    """For each job, the least ratio wanted, and a function that makes its data and returns the call."""
    import polars as pl
    import pyarrow as pa

    import fastml
    from fastml import metrics

    def area(metric, share, dtype="f8", change=np.asarray):
        y, scores = scored(share, dtype)
        return partial(metric, y, change(scores))

    def decimals(column):
        y, scores = (values[:1_000_000] for values in scored(0.3, "f8"))
        exact = pa.array([Decimal(f"{score:.6f}") for score in scores], pa.decimal128(10, 6))
        return partial(metrics.roc_auc_score, y, column(exact))

    def thresholds(cuts):
        y, scores = scored(0.3, "f8")
        return lambda: metrics.confusion_matrix_at_thresholds(y, scores, thresholds=cuts)[3].sum()

    def evaluated(read, data=scored, **options):
        y, scores = data()
        options = {name: make() for name, make in options.items()}
        return lambda: read(fastml.evaluate(y, scores, **options))

    def compared(**options):
        y, models = scored()[0], {"a": scored()[1], "b": scored(seed=1)[1]}
        options = {name: make() for name, make in options.items()}
        return lambda: printed(fastml.compare(y, models, **options))

    def streamed(sliced, max_bins=None):
        names = pa.array([f"country {i}" for i in range(50)])
        by = [names.take(part) if sliced else None for part in np.split(keys(50), 100)]
        batches = list(zip(*(np.split(values, 100) for values in scored()), by))

        def run():
            evaluator = fastml.Evaluator(max_bins=max_bins)
            for y, scores, key in batches:
                evaluator.update(y, scores, by=key)
            return printed(evaluator.result())

        return run

    def one_vs_rest():
        return partial(metrics.roc_auc_score, *classes(50_000, 1000), multi_class="ovr")

    found = {}
    for metric in (metrics.roc_auc_score, metrics.average_precision_score):
        for share, goal in [(0.3, 1.4), (0.01, 2.2), (0.001, 3.5)]:
            found[f"`{metric.__name__}`, {100 * share:g}% positive"] = goal, partial(area, metric, share)
    auc, users = metrics.roc_auc_score, partial(keys, 1_000_000)
    combined = {"by": partial(keys, 200), "groups": users, "sample_weight": lambda: 0.5 + keys(7) / 3}
    return found | {
        "AUC of float16 scores": (8, partial(area, auc, 0.3, "f2")),
        "AUC of scores with three decimals": (2.5, partial(area, auc, 0.3, change=lambda s: s.round(3))),
        "AUC of 1M Arrow decimals": (40, partial(decimals, lambda column: column)),
        "AUC of 1M Polars decimals": (40, partial(decimals, pl.Series)),
        "1,000 even thresholds": (2, partial(thresholds, np.linspace(0, 1, 1000))),
        "1,000 random thresholds": (1.3, partial(thresholds, np.random.default_rng(0).random(1000))),
        "`evaluate`, printed": (1, partial(evaluated, printed)),
        "`evaluate`, 1M groups, `to_dict()`": (
            7,
            partial(evaluated, lambda r: r.to_dict()["roc_auc"], groups=users),
        ),
        "200 slices with groups and weights, `.slices`": (
            6,
            partial(evaluated, lambda r: r.slices["roc_auc"].sum(), **combined),
        ),
        "1M slices, `mean_slice_auc`": (2.5, partial(evaluated, lambda r: r.mean_slice_auc, by=users)),
        "`compare` of two, printed": (1.5, compared),
        "`compare` of two with groups, printed": (2, partial(compared, groups=users)),
        "`Evaluator`, 100 batches sliced by Arrow strings": (1.5, partial(streamed, True)),
        "`Evaluator(max_bins=4096)`, 100 batches": (1.5, partial(streamed, False, 4096)),
        "`Evaluator(max_bins=65536)`, 100 batches": (1.5, partial(streamed, False, 65536)),
        "`evaluate`, 50,000 x 1,000 classes, printed": (
            8,
            partial(evaluated, printed, partial(classes, 50_000, 1000)),
        ),
        "`evaluate`, 1M x 10 classes, printed": (
            2,
            partial(evaluated, printed, partial(classes, 1_000_000, 10)),
        ),
        "One-against-rest AUC, 50,000 x 1,000": (1.6, one_vs_rest),
    }


def serve():
    """Answer each job's name with the seconds that it took and its result."""
    table, name, call = jobs(), None, None
    print(json.dumps({name: goal for name, (goal, _) in table.items()}), flush=True)
    for line in sys.stdin:
        if line.strip() != name:
            call = table[name := line.strip()][1]()
            call()
        start = time.perf_counter()
        answer = float(call())
        print(json.dumps([time.perf_counter() - start, answer]), flush=True)


def main(other, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = [
        subprocess.Popen(
            [sys.executable, "-P", __file__], env=os.environ | {"PYTHONPATH": str(root)}, **pipes
        )
        for root in (Path(__file__).parents[1], Path(other).resolve())
    ]
    goals, _ = (json.loads(server.stdout.readline()) for server in servers)

    def ask(server, name):
        print(name, file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())

    print("| Job | Now | Before | Ratio | Goal |\n|---|--:|--:|--:|--:|")
    for name in (name for name in goals if not words or any(word in name for word in words)):
        turns = [[ask(server, name) for server in servers]]
        turns += [
            [ask(server, name) for server in servers] for _ in range(TURNS if turns[0][1][0] < 0.5 else 2)
        ]
        (now, ours), (before, theirs) = np.min(turns, axis=0)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, err_msg=name)
        print(
            f"| {name} | {now * 1e3:.1f} ms | {before * 1e3:.0f} ms | {before / now:.2f}x | {goals[name]}x |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else serve()
