"""The words and layout of a comparison's report. It runs only the tests that it shows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fastml._runtime.report import Section, brief, counted, cutoff, share, span
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._display import wording
from fastml.evaluation._display.wording import caption, interval_title, key_texts, signed
from fastml.evaluation._model_pairs import pvalue_text
from fastml.evaluation._statistics.base import AREAS
from fastml.evaluation._statistics.names import direction

_LONGEST_TABLE = 10
_FEW_MODELS = 4  # beyond them, only the AUC is tested, and only against the baseline


def sections(
    comparison: Comparison, longest: int = _LONGEST_TABLE, metrics: Sequence[str] = ()
) -> list[Section]:
    """No list of models or slices has more than `longest` rows. `metrics` replace the usual ones."""
    models, few = shown_models(comparison, longest), len(comparison.ranking) <= _FEW_MODELS
    notes = wording.reading_notes(comparison[comparison.baseline])
    if miscalibrated := [brief(model) for model in models if wording.is_miscalibrated(comparison[model])]:
        notes.append(f"The scores of {', '.join(miscalibrated)} are plainly not calibrated.")
    parts = [Section(heading(comparison), notes=notes), _models(comparison, models)]
    if comparison._paired:
        metrics = (metrics or shown_metrics(comparison)) if few else ["roc_auc"]
        parts.append(_differences(comparison, models, metrics))
        if comparison._keys:
            parts.append(_regressions(comparison, longest))
    return [*parts, _pairs(comparison)] if few else parts


def heading(comparison: Comparison) -> str:
    subject = wording.subject(comparison[comparison.baseline])
    return f"Comparison of {len(comparison.ranking):,} models on {subject}"


def shown_models(comparison: Comparison, most: int) -> list[Any]:
    """The best models, and the baseline wherever it ranks."""
    best = comparison.ranking[:most]
    return best if comparison.baseline in best else [*best[:-1], comparison.baseline]


def shown_metrics(comparison: Comparison) -> list[str]:
    """The areas, one loss, and one measure of the decisions: each test is a pass over the rows."""
    baseline = comparison[comparison.baseline]
    if wording.is_multilabel(baseline):
        return list(AREAS)
    cost_fp, cost_fn = baseline._whole.settings.costs
    return [*AREAS, "log_loss", "accuracy" if cost_fp == cost_fn else "expected_cost"]


def _differences(comparison: Comparison, models: list[Any], metrics: Sequence[str]) -> Section:
    rows = [["model", "metric", "difference", interval_title(comparison.confidence), "p-value", ""]]
    compared = set(comparison._compared())
    for model, name in ((model, name) for model in models for name in metrics if (model, name) in compared):
        difference, low, high, pvalue = comparison._columns(model, comparison.baseline, name, False)[:, 0]
        limits = span((low, high), partial(signed, name))
        verdict = "better" if direction(name) * difference > 0 else "worse"
        test = [_pvalue(pvalue), verdict if pvalue < 1 - comparison.confidence else ""]
        rows.append([brief(model), caption(name), signed(name, difference), limits, *test])
    title = f"Each model minus the baseline, {brief(comparison.baseline)}, with unadjusted p-values"
    return Section(title, rows, "<<><><", headed=True)


def _models(comparison: Comparison, models: list[Any]) -> Section:
    described, interval = [], interval_title(comparison.confidence)
    for model in models:
        evaluation = comparison[model]
        cells = {
            "model": brief(model),
            "ROC AUC": share(evaluation.roc_auc),
            interval: span(evaluation.interval("roc_auc", comparison.confidence)),
            "average precision": share(evaluation.average_precision),
            "log loss": share(evaluation._value("log_loss")) if wording.has_cheap_losses(evaluation) else "",
            "threshold": "" if evaluation.threshold is None else cutoff(evaluation.threshold),
            "accuracy": "" if evaluation.accuracy is None else share(evaluation.accuracy),
            "scores": wording.SCORE_TYPES[evaluation.score_type or "rank"],
        }
        described.append(cells)
    header = [name for name in described[0] if any(cells[name] for cells in described)]
    rows = [header, *([cells[name] for name in header] for cells in described)]
    n_others = len(comparison.ranking) - len(models)
    notes = [f"... and {counted(n_others, 'more model')}"] if n_others else []
    align = "".join("<" if name in ("model", interval, "scores") else ">" for name in header)
    return Section("Models, best AUC first", rows, align, True, notes)


def _regressions(comparison: Comparison, longest: int) -> Section:
    by, margins = ("", {}) if len(comparison.ranking) <= _FEW_MODELS else (" in ROC AUC", {"roc_auc": 0.0})
    regressions = [found for found in comparison.regressions(**margins) if found["slice"] is not None]
    if not regressions:
        return Section(f"No slice is shown to be worse{by} than under the baseline.")
    keys = key_texts(comparison._keys)
    rows = [[*keys, "model", "metric", "difference", "p-value"]]
    for found in regressions[:longest]:
        where, name = key_texts(found["slice"].values()), found["metric"]
        test = [signed(name, found["difference"]), _pvalue(found["pvalue"])]
        rows.append([*where, brief(found["model"]), caption(name), *test])
    notes = [f"... and {len(regressions) - longest:,} more"] if len(regressions) > longest else []
    title = f"Slices that got worse{by}, with Holm-adjusted p-values"
    return Section(title, rows, "<" * len(keys) + "<<>>", True, notes)


def _pairs(comparison: Comparison) -> Section:
    rows = [["pair", "AUC lead", interval_title(comparison.confidence), "DeLong p", "McNemar p"]]
    columns = ("a", "b", "difference", "low", "high", "delong_pvalue", "mcnemar_pvalue")
    for a, b, lead, low, high, *pvalues in zip(*(comparison.pairs[name] for name in columns)):
        rows.append([f"{brief(a)} vs {brief(b)}", share(lead), span((low, high)), *map(_pvalue, pvalues)])
    return Section("Each pair, with Holm-adjusted p-values", rows, "<><>>", headed=True)


def _pvalue(pvalue: float) -> str:
    return "" if np.isnan(pvalue) else pvalue_text(pvalue)
