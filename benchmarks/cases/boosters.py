"""Our metrics as callbacks of LightGBM and XGBoost."""

import numpy as np

from fastml import integrations

from ..registry import Contest, case
from ..tables import labels, table


@case("XGBoostMetric, AUC", rows=1000, goal=1)
@case("XGBoostMetric, AUC", rows=1_000_000)
def xgboost_round(rows):
    """One round's evaluation, against the library's AUC. The floor's callback only fetches the rows."""
    import xgboost

    data, callback = xgboost.DMatrix(table(rows, 4), labels(rows)), integrations.XGBoostMetric("roc_auc")
    silent, builtin = (
        xgboost.train({"objective": "binary:logistic", **parameters}, data, 10)
        for parameters in ({"disable_default_eval_metric": True}, {"eval_metric": "auc"})
    )

    def value(booster, feval=None):
        return float(booster.eval_set([(data, "rows")], feval=feval, output_margin=False).rpartition(":")[2])

    floor = "idle callback", lambda: value(silent, lambda _, rows: fetch(rows)[:2])
    return Contest(
        lambda: value(silent, callback), {"XGBoost": lambda: value(builtin)}, to_six_places, floor=floor
    )


@case("LightGBMMetric, AUC", rows=1000, goal=1)
@case("LightGBMMetric, AUC", rows=1_000_000)
def lightgbm_round(rows):
    """The same for LightGBM."""
    import lightgbm

    data, callback = lightgbm.Dataset(table(rows, 4), labels(rows)), integrations.LightGBMMetric("roc_auc")
    silent, builtin = (
        lightgbm.train(
            {"objective": "binary", "metric": name, "verbose": -1}, data, 10, keep_training_booster=True
        )
        for name in ("None", "auc")
    )
    floor = "idle callback", lambda: silent.eval_train(lambda _, rows: fetch(rows))
    return Contest(
        lambda: silent.eval_train(callback)[0][2],
        {"LightGBM": lambda: builtin.eval_train()[0][2]},
        floor=floor,
    )


def fetch(rows):
    """What any Python callback must ask the library for."""
    rows.get_label(), rows.get_weight()
    return "nothing", 0.0, True


def to_six_places(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-6)
