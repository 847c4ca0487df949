"""A fitted example of everything that users pickle, and the questions that a loaded one must answer.

The stored answers belong to these rows and questions, so examples may be added but not changed.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import fastml
from fastml import feature_selection, impute, metrics, model_selection, preprocessing, sampling, stats

FOLDER = Path(__file__).parent


def _rows(seed, n_rows):
    rng = np.random.RandomState(seed)  # whose stream NumPy has frozen
    numbers = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    numbers["d"] = numbers["a"] + 0.1 * rng.normal(size=n_rows)
    y = (numbers["a"] + 0.3 * rng.normal(size=n_rows) > 0.4).to_numpy(np.int64)
    gappy = numbers.mask(rng.random_sample(numbers.shape) < 0.1)
    words = pd.Series(rng.choice(["oak", "elm", "yew", None], n_rows, p=[0.5, 0.3, 0.1, 0.1]), dtype="str")
    sizes = pd.Categorical.from_codes(rng.randint(3, size=n_rows), ["S", "M", "L"], ordered=True)
    logits = numbers[["a", "b", "c"]].to_numpy()
    return {
        "numbers": numbers,
        "gappy": gappy,
        "mixed": gappy.assign(tree=words),
        "binary": numbers > [0, 0.5, 2, -1],
        "categories": pd.DataFrame({"tree": words, "size": sizes, "id": 2**60 + y}),
        "words": words,
        "y": y,
        "labels": np.array(["no", "yes"])[y],
        "guesses": np.where(numbers["d"] > 0.4, "yes", "no"),
        "scores": (1 / (1 + np.exp(-numbers["d"].to_numpy()))).round(2),
        "weights": rng.randint(1, 4, n_rows) / 2,
        "rival": (1 / (1 + np.exp(-numbers["a"] - numbers["b"]))).to_numpy(),
        "classes": (logits + rng.normal(size=logits.shape)).argmax(axis=1),
        "matrix": np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True),
        "logits": logits,
        "tags": logits + rng.normal(size=logits.shape) > 0,
        "users": rng.randint(n_rows // 2, size=n_rows),
        "repeats": rng.randint(1, 4, n_rows),
        "sites": rng.choice(["north", "south"], n_rows),
    }


OLD, NEW = _rows(0, 80), _rows(1, 30)


def transformer(estimator, kind):
    def ask(fitted):
        out = fitted.transform(NEW[kind])
        return {"transform": out, "names": fitted.get_feature_names_out()}

    return lambda: clone(estimator).fit(OLD[kind], OLD["y"]), ask


def scaler(estimator):
    fit, ask = transformer(estimator, "gappy")
    return fit, lambda fitted: ask(fitted) | {"resumed": ask(fitted.partial_fit(NEW["gappy"]))["transform"]}


def sampler(estimator):
    def ask(fitted):
        X, y = fitted.fit_resample(NEW["numbers"], NEW["y"])
        return {"X": X, "y": y}

    return lambda: clone(estimator).fit(OLD["numbers"], OLD["y"]), ask


def evaluator(by=None, weights=None, **options):
    def update(accumulator, rows):
        return accumulator.update(rows["y"], rows["scores"], sample_weight=rows.get(weights), by=rows.get(by))

    def ask(accumulator):
        result = update(accumulator, NEW).result()
        names = ["n_rows", "roc_auc", "average_precision", "best_threshold", "log_loss", "confusion_matrix"]
        return {name: getattr(result, name) for name in [*names, *(["mean_slice_auc"] if by else [])]}

    return lambda: update(fastml.Evaluator(**options), OLD), ask


def columns(rows, **names):
    return {argument: rows[name] for argument, name in names.items()}


def ask_evaluation(result):
    names = ["n_rows", "roc_auc", "average_precision", "ks", "f1", "log_loss", "confusion_matrix"]
    return {name: getattr(result, name) for name in [*names, "roc_auc_bounds", "mean_slice_auc"]}


def evaluation(truth="y", scores="scores", options=None, **extras):
    return lambda: fastml.evaluate(
        OLD[truth], OLD[scores], **columns(OLD, **extras), **options or {}
    ), ask_evaluation


def stream(truth="y", scores="scores", options=None, **extras):
    def update(accumulator, rows):
        return accumulator.update(rows[truth], rows[scores], **columns(rows, **extras))

    return lambda: update(fastml.Evaluator(**options or {}), OLD), lambda fed: ask_evaluation(
        update(fed, NEW).result()
    )


def result_of(*arguments, **extras):
    return lambda: stream(*arguments, **extras)[0]().result(), ask_evaluation


def on_dask():
    import dask.array as da

    return fastml.dask.evaluate(*(da.from_array(OLD[name], 40) for name in ("y", "scores")))


def compare_batch(comparer, rows):
    extras = columns(rows, sample_weight="weights", groups="users", by="sites")
    return comparer.update(rows["y"], {"old": rows["rival"], "new": rows["scores"]}, **extras)


def ask_comparison(result):
    tables = {"overall": result.differences, "sliced": result.slice_differences, "pairs": result.pairs}
    found = {name: table["difference"] for name, table in tables.items() if table}
    return found | {"ranking": result.ranking, "baseline": result.baseline}


def ask_moments(moments):
    moments.update(NEW["gappy"])
    return {name: getattr(moments, name) for name in ("count", "mean", "min", "max")} | {"var": moments.var()}


def ask_counts(counts):
    return {"matrix": counts.update(NEW["labels"], NEW["guesses"]).confusion_matrix(labels=["yes", "no"])}


UNSEEN = {"handle_unknown": "use_encoded_value", "unknown_value": -1}

# By class name, then a dash and the variant: a function that fits one, and one that questions it.
EXAMPLES = {
    "Moments": (lambda: stats.Moments().update(OLD["gappy"]), ask_moments),
    "ConfusionCounts": (lambda: metrics.ConfusionCounts().update(OLD["labels"], OLD["guesses"]), ask_counts),
    "Evaluator": evaluator(cost_fn=3),
    "Evaluator-sliced": evaluator(by="words", weights="weights"),
    "Evaluator-binned": evaluator(max_bins=16),
    "Evaluator-grouped": stream(groups="users", by="sites"),
    "Evaluator-counted": stream(counts="repeats", sample_weight="weights"),
    "Evaluator-classes": stream("classes", "logits", {"score_type": "logit"}),
    "Evaluator-binned-classes": stream("classes", "matrix", {"max_bins": 16}, by="sites"),
    "Evaluation": evaluation(options={"cost_fn": 3}),
    "Evaluation-all": evaluation(sample_weight="weights", counts="repeats", groups="users", by="sites"),
    "Evaluation-chosen": (lambda: fastml.evaluate(OLD["y"], OLD["rival"]).at(max_fpr=0.1), ask_evaluation),
    "Evaluation-classes": evaluation("classes", "matrix", by="sites"),
    "Evaluation-labels": evaluation("tags", "logits", {"score_type": "logit"}),
    "Evaluation-binned": result_of(options={"max_bins": 16}, by="sites"),
    "Evaluation-binned-classes": result_of("classes", "matrix", {"max_bins": 16}),
    "Evaluation-binned-labels": result_of("tags", "matrix", {"max_bins": 16}),
    "Evaluation-dask": (on_dask, ask_evaluation),
    "Comparer": (
        lambda: compare_batch(fastml.Comparer(baseline="new"), OLD),
        lambda fed: ask_comparison(compare_batch(fed, NEW).result()),
    ),
    "Comparison": (lambda: compare_batch(fastml.Comparer(), OLD).result(), ask_comparison),
    "Comparison-classes": (
        lambda: fastml.compare(OLD["classes"], {"old": OLD["matrix"][::-1], "new": OLD["matrix"]}),
        ask_comparison,
    ),
    "ModelRanking": (
        lambda: fastml.rank_models({name: OLD["numbers"][name].to_numpy()[:9] for name in "abc"}),
        lambda result: {"ranks": [*result.mean_ranks.values()], "pvalues": result.pairs["pvalue"]},
    ),
    "CrossComparison": (
        lambda: model_selection.cross_compare(
            {"sharp": GaussianNB(), "smooth": GaussianNB(var_smoothing=9)}, OLD["logits"], OLD["y"], cv=3
        ),
        lambda result: {"scores": [*result.scores.values()], "pvalues": result.pairs["pvalue"]},
    ),
    "TuningResult": (
        lambda: model_selection.tune_and_test(
            GaussianNB(), {}, OLD["logits"], OLD["y"], cost_fn=2, random_state=0
        ),
        lambda result: (
            ask_evaluation(result.evaluation) | {"predict": result.estimator.predict(NEW["logits"])}
        ),
    ),
    "MaxAbsScaler": scaler(preprocessing.MaxAbsScaler()),
    "MinMaxScaler": scaler(preprocessing.MinMaxScaler()),
    "StandardScaler": scaler(preprocessing.StandardScaler()),
    "RobustScaler": transformer(preprocessing.RobustScaler(), "gappy"),
    "QuantileTransformer": transformer(preprocessing.QuantileTransformer(n_quantiles=20), "gappy"),
    "KBinsDiscretizer": transformer(preprocessing.KBinsDiscretizer(3, missing_bin=True), "gappy"),
    "FixedBinsDiscretizer": transformer(
        preprocessing.FixedBinsDiscretizer([-9, 0, 9], labels=["low", "high"]), "gappy"
    ),
    "MDLPDiscretizer": transformer(preprocessing.MDLPDiscretizer(encode="ordinal"), "gappy"),
    "BottomUpDiscretizer": transformer(preprocessing.BottomUpDiscretizer(), "gappy"),
    "OneHotEncoder": transformer(
        preprocessing.OneHotEncoder(drop="if_binary", max_categories=3), "categories"
    ),
    "OrdinalEncoder": transformer(preprocessing.OrdinalEncoder(**UNSEEN), "categories"),
    "BinaryEncoder": transformer(preprocessing.BinaryEncoder(**UNSEEN), "categories"),
    "LabelEncoder": (
        lambda: preprocessing.LabelEncoder().fit(OLD["words"]),
        lambda fitted: {"transform": fitted.transform(NEW["words"]), "classes": fitted.classes_},
    ),
    "PolynomialFeatures": transformer(preprocessing.PolynomialFeatures(), "numbers"),
    "ConjunctionFeatures": transformer(preprocessing.ConjunctionFeatures(3, min_support=5), "binary"),
    "TreePathFeatures": transformer(preprocessing.TreePathFeatures(), "gappy"),
    "SignedLogTransformer": transformer(preprocessing.SignedLogTransformer(), "gappy"),
    "SimpleImputer": transformer(impute.SimpleImputer(add_indicator=True), "gappy"),
    "SimpleImputer-mixed": transformer(impute.SimpleImputer(strategy="most_frequent"), "mixed"),
    "ClassConditionalImputer": transformer(impute.ClassConditionalImputer(), "mixed"),
    "RegressionImputer": transformer(impute.RegressionImputer(), "mixed"),
    "EMImputer": transformer(impute.EMImputer(), "gappy"),
    "KNNImputer": transformer(impute.KNNImputer(), "gappy"),
    "VarianceThreshold": transformer(feature_selection.VarianceThreshold(0.1), "binary"),
    "FrequencyThreshold": transformer(feature_selection.FrequencyThreshold(0.1, 0.7), "binary"),
    "CorrelationThreshold": transformer(feature_selection.CorrelationThreshold(), "numbers"),
    "RandomSampler": sampler(sampling.RandomSampler(random_state=0)),
    "StratifiedSampler": sampler(sampling.StratifiedSampler(random_state=0)),
    "RandomOverSampler": sampler(sampling.RandomOverSampler(random_state=0)),
    "RandomUnderSampler": sampler(sampling.RandomUnderSampler(random_state=0)),
    "EditedNearestNeighbours": sampler(sampling.EditedNearestNeighbours()),
    "OutlierRemover": sampler(sampling.OutlierRemover(threshold=0.5)),
}


def fitted(name):
    return EXAMPLES[name][0]()


def answers(name, example):
    """What an example answers, as flat lists that start with the shape. Asking may change the example."""
    found = {}
    for question, answer in EXAMPLES[name][1](example).items():
        array = answer.toarray() if hasattr(answer, "toarray") else np.asarray(answer)
        found[question] = [*array.shape, *array.ravel().tolist()]
    return found
