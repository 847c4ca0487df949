"""`fastml` with no command: a report on real data, then a race with scikit-learn on this machine."""

import math

import numpy as np
from sklearn import metrics as reference
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastml
from fastml.model_selection import train_test_split
from fastml.model_selection._tuning import timed
from fastml.preprocessing import StandardScaler


def report_on_breast_cancer() -> None:
    data = load_breast_cancer()
    malignant = data.target == 0
    X_train, X_test, y_train, y_test = train_test_split(
        data.data, malignant, stratify=malignant, random_state=0
    )
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
    diagnosis = np.where(y_test, "malignant", "benign")
    print("Logistic regression on held-out Wisconsin breast-cancer rows; a miss costs five false alarms.\n")
    print(fastml.evaluate(diagnosis, model.predict_proba(X_test)[:, 1], pos_label="malignant", cost_fn=5))


def race(n_rows: int) -> None:
    rng = np.random.default_rng(0)
    y_score = rng.beta(1, 3, n_rows)
    y_true = (rng.random(n_rows) < y_score).astype(np.int64)
    print(f"\nOn {n_rows:,} generated rows, after one call that compiles or loads the kernels:\n", flush=True)

    def report() -> fastml.Evaluation:
        result = fastml.evaluate(y_true, y_score)
        str(result)  # metrics are worked out when they are first read
        return result

    report()
    ours, result = timed(report)
    print(f"  fastml.evaluate, the whole report  {ours:7.3f} s   ROC AUC {result.roc_auc:.10f}", flush=True)
    theirs, auc = timed(reference.roc_auc_score, y_true, y_score)
    print(f"  scikit-learn, roc_auc_score alone  {theirs:7.3f} s   ROC AUC {auc:.10f}")
    if not math.isclose(auc, result.roc_auc, rel_tol=1e-9):
        raise SystemExit("The two answers differ.")
    print(f"\nThe same answer, {theirs / ours:.1f} times as fast.")
