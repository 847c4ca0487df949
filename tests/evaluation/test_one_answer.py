"""Every way to the same rows gives one answer, over seeded combinations of the options."""

import pickle
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn import metrics as reference

import fastml
from fastml import Comparer, Evaluator, compare, evaluate
from tests.naive import assert_same_json

N_ROWS, N_CLASSES, IGNORED = 96, 3, 255
KINDS = ("vector", "two columns", "classes", "labels")


@dataclass
class Case:
    kind: str
    y: np.ndarray
    scores: np.ndarray
    rival: np.ndarray
    extras: dict
    options: dict

    def __getitem__(self, rows):
        extras = {name: values[rows] for name, values in self.extras.items()}
        return Case(self.kind, self.y[rows], self.scores[rows], self.rival[rows], extras, self.options)

    def without(self, *names):
        return replace(self, extras={name: v for name, v in self.extras.items() if name not in names})

    def evaluate(self, **options):
        return evaluate(self.y, self.scores, **self.extras, **self.options | options)

    @property
    def kept(self):
        return self if self.kind == "labels" else self[self.y != IGNORED]

    @property
    def models(self):
        return {"old": self.scores, "new": self.rival}

    def batches(self):
        """The first is empty, and the second too short to have every class."""
        return [self[rows] for rows in np.split(np.arange(len(self.y)), [0, 1, 9, 40, 41, 70])]


def make_case(kind, seed):
    """Over eight seeds, every two of the optional arguments meet in all four ways."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    width = 2 if kind in KINDS[:2] else N_CLASSES
    y = rng.integers(0, 2, (N_ROWS, width)) if kind == "labels" else rng.integers(0, width, N_ROWS)
    score_type = ("probability", "logit", "rank")[(seed + KINDS.index(kind)) % 3]
    tied, dtype = rng.random() < 0.5, rng.choice(["f4", "f8"])

    def scores():
        logits = rng.normal(size=(N_ROWS, width)) + (y if kind == "labels" else np.eye(width)[y])
        logits = logits.round() if tied else logits
        logits = logits[:, 1] - 0.5 if kind == "vector" else logits
        if score_type != "probability":
            return logits.astype(dtype)
        return (expit(logits) if kind in ("vector", "labels") else softmax(logits, axis=1)).astype(dtype)

    case = Case(kind, y, scores(), scores(), {}, {"score_type": score_type, "cost_fn": 2})
    optional = {
        1: ("sample_weight", rng.choice([0, 0.25, 1, 3.5], N_ROWS)),
        2: ("counts", rng.integers(0, 4, N_ROWS)),
        4: ("groups", np.array([f"user {i}" for i in rng.integers(0, 30, N_ROWS)])),
        7: ("by", rng.choice(["east", "west"], N_ROWS)),
    }
    case.extras = dict(each for bits, each in optional.items() if (seed & bits).bit_count() % 2)
    if kind != "labels" and (seed & 3).bit_count() % 2:
        y[rng.random(N_ROWS) < 0.1] = case.options["ignore_label"] = IGNORED
    return case


@pytest.fixture(params=list(product(KINDS, range(8))), ids=str)
def case(request):
    return make_case(*request.param)


@pytest.fixture
def mixed_path(request, case):
    """Half of the cases take the paths of large data."""
    if len(case.extras) % 2 == (case.options["score_type"] == "logit"):
        request.getfixturevalue("tiny_chunks")


def accumulated(make, case, scores_of):
    """Batches dealt out to three accumulators, which are pickled and merged. The inputs are then spoilt."""
    workers = [make() for _ in range(3)]
    for i, batch in enumerate(case.batches()):
        workers[i % 3].update(batch.y, scores_of(batch), **batch.extras)
        for array in (batch.y, batch.scores, batch.rival, *batch.extras.values()):
            array[:] = 0
    return workers[0].merge(pickle.loads(pickle.dumps(workers[1]))).merge(workers[2]).result()


def test_values_equal_sklearns(case):
    result, kept = case.evaluate(), case.kept
    weights = kept.extras.get("sample_weight", 1.0) * kept.extras.get("counts", np.ones(len(kept.y)))
    truth, scores = kept.y, kept.scores.astype(float)
    if case.options["score_type"] == "logit" and case.kind in ("two columns", "classes"):
        others = [
            np.logaddexp.reduce(np.delete(scores, j, 1) - scores[:, [j]], 1) for j in range(len(scores.T))
        ]
        scores = -np.transpose(others).round(10)
    if case.kind == "classes":
        truth = np.eye(N_CLASSES)[truth]
    scores = scores[:, 1] if case.kind == "two columns" else scores
    assert result.roc_auc == pytest.approx(reference.roc_auc_score(truth, scores, sample_weight=weights))
    expected = reference.average_precision_score(truth, scores, sample_weight=weights)
    assert result.average_precision == pytest.approx(expected)


def test_batches_equal_the_whole(case, mixed_path):
    result = accumulated(lambda: Evaluator(**case.options), case, lambda batch: batch.scores)
    assert_same_json(result.to_dict(), case.evaluate().to_dict())


def test_comparisons_in_batches_equal_the_whole(case, mixed_path):
    expected = compare(case.y, case.models, **case.extras, **case.options).to_dict()
    result = accumulated(lambda: Comparer(**case.options), case, lambda batch: batch.models)
    assert_same_json(result.to_dict(), expected)
    assert_same_json(result["old"].to_dict(), case.evaluate().to_dict())


def test_bins_are_exact_where_they_say_so_and_bound_the_rest(case, mixed_path):
    case = case.without("groups")
    binned = accumulated(lambda: Evaluator(max_bins=8, **case.options), case, lambda batch: batch.scores)
    exact = case.evaluate()
    assert_same_json(binned.to_dict(), case.evaluate(max_bins=8).to_dict())
    assert_same_json(pickle.loads(pickle.dumps(binned)).to_dict(), binned.to_dict())
    pairs = [(binned, exact), *zip(*((each.per_class or {}).values() for each in (binned, exact)))]
    for ours, theirs in pairs:
        low, high = ours.roc_auc_bounds
        assert low - 1e-12 <= theirs.roc_auc <= high + 1e-12
        found, expected = ours.to_dict(), theirs.to_dict()
        for name in (
            "n_rows",
            "confusion_matrix",
            "f1",
            "mcc",
            "log_loss",
            "brier_score",
            "calibration_error",
        ):
            assert_same_json(found[name], expected[name], name)
        if ours.slices:
            assert (ours.slices["roc_auc_at_least"] - 1e-12 <= theirs.slices["roc_auc"]).all()
            assert (ours.slices["roc_auc_at_most"] + 1e-12 >= theirs.slices["roc_auc"]).all()


def test_counts_are_repeated_rows(case):
    counts = case.extras.setdefault("counts", np.arange(N_ROWS) % 3)
    repeated = case.without("counts")[np.arange(N_ROWS).repeat(counts)]
    results = [compare(each.y, each.models, **each.extras, **each.options) for each in (case, repeated)]
    assert_same_json(*(result.to_dict() for result in results))


def test_each_slice_is_its_own_evaluation(case, mixed_path):
    by = case.extras.setdefault("by", np.arange(N_ROWS) % 2)
    slices = case.evaluate().slices
    for i, key in enumerate(slices["key"]):
        alone = case.without("by")[by == key].evaluate()
        for name in slices.keys() & alone.to_dict().keys():
            assert_allclose(slices[name][i], getattr(alone, name), atol=1e-9, err_msg=name)
        for name in alone.to_dict()["intervals"]:
            limits = [slices[f"{name}_{end}"][i] for end in ("low", "high")]
            assert_allclose(limits, alone.interval(name), atol=1e-9, err_msg=name)


@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS[2:], range(8))))
def test_each_class_is_its_own_evaluation(kind, seed):
    case = make_case(kind, seed)
    if (kind, case.options["score_type"]) == ("classes", "logit"):  # a column alone is no class's log odds
        case.options["score_type"] = "rank"
    result, kept = case.evaluate(), case.kept
    result.to_dict()  # what has been worked out for all the classes must not change the answer for one
    truth = kept.y[:, 1] if case.kind == "labels" else kept.y == 1
    alone = evaluate(truth, kept.scores[:, 1], **kept.extras, score_type=result.score_type, cost_fn=2)
    unnamed = {"labels": None, "pos_label": None}
    assert_same_json(result.per_class[1].to_dict() | unnamed, alone.to_dict() | unnamed)


def test_results_outlive_their_inputs_and_ignore_the_thread_count(case, tiny_chunks):
    with fastml.threads(1):
        expected = case.evaluate().to_dict()
    result = case.evaluate()
    for array in (case.y, case.scores, *case.extras.values()):
        array[:] = 0
    stored = pickle.dumps(result)
    assert result.to_dict() == expected
    assert pickle.loads(stored).to_dict() == expected


@pytest.mark.parametrize("classes_last", [False, True])
def test_masks_are_their_pixels(case, classes_last):
    def images(values):
        values = values.reshape(4, 4, 6, *values.shape[1:])
        return values if classes_last or values.ndim == 3 else np.moveaxis(values, -1, 1).copy()

    extras = {name: images(values) for name, values in case.extras.items()}
    axis = None if case.kind == "vector" else -1 if classes_last else 1
    result = evaluate(images(case.y), images(case.scores), class_axis=axis, **extras, **case.options)
    assert_same_json(result.to_dict(), case.evaluate().to_dict())


@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS[:3], [1, 6, 7])))
def test_tables_and_files_equal_arrays(kind, seed, tmp_path):
    case = make_case(kind, seed)
    scores = {f"p{j}": column for j, column in enumerate(case.scores.reshape(N_ROWS, -1).T)}
    names = {name: "key" if name == "by" else name for name in case.extras}
    table = pd.DataFrame({"y": case.y, **scores, **{names[name]: v for name, v in case.extras.items()}})
    table[:5].to_parquet(tmp_path / "a.parquet")
    table[5:].reset_index(drop=True).to_parquet(tmp_path / "b.parquet")
    for data in (table, tmp_path):
        result = evaluate("y", list(scores), data=data, **names, **case.options)
        assert_same_json(result.to_dict(), case.evaluate().to_dict())


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i8", "u8", "f2", ">f4"])
def test_the_dtype_of_scores_changes_no_ranking(dtype):
    case = make_case("vector", 5)
    scores = (case.scores > 0 if dtype == "?" else np.abs(3 * case.scores).round()).astype(dtype)
    results = [
        evaluate(case.y, each, threshold=1, **case.extras, **case.options | {"score_type": "rank"}).to_dict()
        for each in (scores, scores.astype(float))
    ]
    assert_same_json(*results)
