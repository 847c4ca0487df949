"""Our metrics as callbacks of LightGBM and XGBoost."""

import numpy as np

from fastml import integrations

from ..registry import Contest, case
from ..tables import labels, table


@case("XGBoostMetric, AUC", rows=1000, goal=1, survey=True)
@case("XGBoostMetric, AUC", rows=1_000_000, survey=True)
def xgboost_round(rows):
    """One round's evaluation, against the library's own AUC."""
    import xgboost

    data, callback = (
        xgboost.DMatrix(table(rows, 4), labels(rows)),
        integrations.XGBoostMetric("roc_auc_score"),
    )
    silent, builtin = (
        xgboost.train({"objective": "binary:logistic", **parameters}, data, 10)
        for parameters in ({"disable_default_eval_metric": True}, {"eval_metric": "auc"})
    )

    def figure(booster, feval=None):
        return float(booster.eval_set([(data, "rows")], feval=feval, output_margin=False).rpartition(":")[2])

    return Contest(lambda: figure(silent, callback), {"XGBoost": lambda: figure(builtin)}, to_six_places)


@case("LightGBMMetric, AUC", rows=1000, goal=1, survey=True)
@case("LightGBMMetric, AUC", rows=1_000_000, survey=True)
def lightgbm_round(rows):
    """One round's evaluation, against the library's own AUC."""
    import lightgbm

    data, callback = (
        lightgbm.Dataset(table(rows, 4), labels(rows)),
        integrations.LightGBMMetric("roc_auc_score"),
    )
    silent, builtin = (
        lightgbm.train(
            {"objective": "binary", "metric": name, "verbose": -1}, data, 10, keep_training_booster=True
        )
        for name in ("None", "auc")
    )
    return Contest(
        lambda: silent.eval_train(callback)[0][2], {"LightGBM": lambda: builtin.eval_train()[0][2]}
    )


def to_six_places(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-6)
