"""The words and layout of a comparison's report."""

import numpy as np

from fastml._inputs.vectors import shown
from fastml._runtime.report import Section, as_text, counted, cutoff, share, span
from fastml.evaluation._comparison import Comparison


def heading(comparison: Comparison) -> str:
    best = comparison[comparison.ranking[0]]
    rows = counted(best.n_rows, "row")
    return f"Comparison of {len(comparison.ranking)} models on {rows}, positive class {shown(best.pos_label)}"


def sections(comparison: Comparison) -> list[Section]:
    level = f"{100 * comparison.confidence:g}% interval"
    models = [["model", "ROC AUC", level, "threshold", "accuracy"]]
    for name, own in comparison.evaluations.items():
        decided = ["", ""] if own.accuracy is None else [cutoff(own.threshold), share(own.accuracy)]
        interval = span(own.interval("roc_auc", comparison.confidence))
        models.append([as_text(name), share(own.roc_auc), interval, *decided])
    pairs = [["pair", "AUC lead", level, "DeLong p", "McNemar p"]]
    columns = ("a", "b", "difference", "low", "high", "delong_pvalue", "mcnemar_pvalue")
    for a, b, difference, low, high, *pvalues in zip(*map(comparison.pairs.__getitem__, columns)):
        tests = ["" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in pvalues]
        pairs.append([f"{as_text(a)} vs {as_text(b)}", share(difference), span((low, high)), *tests])
    return [
        Section(heading(comparison), models, "<><>>", headed=True),
        Section("Each pair, with Holm-adjusted p-values", pairs, "<><>>", headed=True),
    ]
