"""Which column is which class, and which value belongs to which pixel."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from fastml import Comparer, Evaluator, compare, evaluate, metrics, threads
from tests.naive import assert_same_json

GRADES = ["low", "mid", "high"]
Y = np.array(GRADES * 4)
RIGHT = {grade: 0.1 + 0.7 * (grade == Y) for grade in GRADES}


def frame(names, rows=slice(None), library=pd):
    return library.DataFrame({name: RIGHT[name][rows] for name in names})


@pytest.mark.parametrize("max_bins", [None, 8])
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_read_by_name_in_every_batch(library, max_bins):
    evaluator = Evaluator(max_bins=max_bins).update(Y[:1], frame(GRADES, slice(1), library))
    evaluator.update(Y[1:3], frame(GRADES[::-1], slice(1, 3), library))
    result = evaluator.update(Y[3:4], frame(sorted(GRADES), slice(3, 4)).to_numpy()).result()
    assert (result.labels, result.accuracy, result.roc_auc) == (sorted(GRADES), 1, 1)


@pytest.mark.parametrize("step", [1, -1])
def test_frames_are_read_by_name_beside_arrays_in_batches_that_lack_a_class(step):
    comparer = Comparer(baseline="array")
    for i, rows in enumerate(np.split(np.arange(12), 6)):
        models = [("array", frame(sorted(GRADES), rows).to_numpy()), ("frame", frame(GRADES, rows))]
        comparer.update(Y[rows], dict(models[:: step * (-1) ** i]))
    assert [each.accuracy for each in comparer.result().evaluations.values()] == [1, 1]


@pytest.mark.parametrize("library", [pd, pl])
def test_classes_that_are_digits_in_text(library):
    y = np.arange(12).astype(str)
    named = library.DataFrame(dict(zip(y.tolist(), np.eye(12))))
    assert evaluate(y, named).accuracy == 1
    assert metrics.roc_auc_score(y, named, multi_class="ovr") == 1
    assert evaluate(np.sort(y), pd.DataFrame(np.eye(12))).accuracy == 1  # these names are only positions


@pytest.mark.parametrize(
    "y",
    [pl.Series(Y, dtype=pl.Enum(GRADES)), pd.Series(pd.Categorical(Y, [*GRADES, "unused"], ordered=True))],
)
def test_a_declared_order_does_not_move_the_columns(y):
    assert evaluate(y, frame(sorted(GRADES)).to_numpy()).accuracy == 1
    assert evaluate(y, frame(GRADES).to_numpy(), labels=GRADES).accuracy == 1
    assert evaluate(y, frame(GRADES), ignore_label="mid").absent_classes == ["mid"]


def test_labels_is_the_order_of_the_columns_or_is_refused():
    scores = np.array([[0.9, 0.1], [0.2, 0.8]])
    assert evaluate([1, 0], scores, labels=[1, 0]).roc_auc == 1
    assert evaluate(["b", "a"], scores, labels=["b", "a"], pos_label="a").roc_auc == 1
    with pytest.raises(ValueError, match="one score a row"):
        evaluate([1, 0], scores[:, 0], labels=[1, 0])
    with pytest.raises(ValueError, match="pos_label"):
        Evaluator().update(["b", "a"], scores)
    with pytest.raises(ValueError, match="are named"):
        evaluate(Y, frame(GRADES), labels=sorted(GRADES))
    with pytest.raises(ValueError, match="are named"):
        evaluate(frame(GRADES) > 0.5, frame(GRADES), labels=sorted(GRADES))


@pytest.mark.parametrize("named", [False, True])
def test_frames_of_several_labels_are_matched_by_name(named):
    truth = frame(GRADES) > 0.5
    result = compare(truth if named else truth.to_numpy(), {"a": frame(GRADES), "b": frame(GRADES[::-1])})
    assert [(each.labels, each.roc_auc) for each in result.evaluations.values()] == [(GRADES, 1)] * 2
    with pytest.raises(ValueError, match="are named"):
        evaluate(truth, frame(GRADES[::-1]).rename(columns={"mid": "medium"}))


@pytest.mark.parametrize("max_bins", [None, 64])
def test_labels_with_one_class(max_bins):
    truth = np.array([[0, 1, 0], [0, 1, 1], [0, 1, 0], [0, 1, 1]])
    scores = np.tile([[0.1], [0.3], [0.6], [0.9]], 3)
    result = evaluate(truth, scores, max_bins=max_bins)
    assert (result.roc_auc, result.absent_classes) == (0.75, [0])
    assert result.average_precision == pytest.approx((1 + 5 / 6) / 2)
    assert result.micro_roc_auc == pytest.approx(reference.roc_auc_score(truth, scores, average="micro"))
    assert np.isnan([result.per_class[0].average_precision, result.per_class[1].roc_auc]).all()


@pytest.fixture
def masks():
    rng = np.random.default_rng(0)
    return rng.integers(0, 3, (4, 5, 6)), softmax(rng.normal(size=(4, 3, 5, 6)), axis=1)


def test_one_mask_of_two_dimensions(masks):
    y, scores = masks
    expected = evaluate(y[:1], scores[:1], class_axis=1).to_dict()
    assert evaluate(y[0], scores[0], class_axis=0).to_dict() == expected
    with pytest.raises(ValueError, match="class_axis"):
        evaluate(y[0], scores[0])
    with pytest.raises(ValueError, match="add an axis"):
        evaluate(y[0], scores[0, 0], ignore_label=2)


def test_a_class_axis_of_one_is_the_positive_class(masks):
    y, scores = masks[0] == 1, masks[1][:, 1:2]
    expected = evaluate(y.ravel(), scores.ravel()).to_dict()
    assert evaluate(y, scores, class_axis=1).to_dict() == expected
    assert evaluate(y[:, None], scores, class_axis=1).to_dict() == expected


@pytest.mark.parametrize("name", ["sample_weight", "counts", "groups", "by"])
def test_values_for_each_image(masks, name):
    values = np.array([1, 2, 2, 3])
    expected = evaluate(*masks, class_axis=1, **{name: values.repeat(30).reshape(4, 5, 6)})
    assert evaluate(*masks, class_axis=1, **{name: values.tolist()}).to_dict() == expected.to_dict()
    for wrong in (values[:3], values.repeat(30)):
        with pytest.raises(ValueError, match="each of the 4 images"):
            evaluate(*masks, class_axis=1, **{name: wrong})


def test_images_sliced_by_a_frame(masks):
    by = pl.DataFrame({"camera": ["a", "a", "b", None], "night": [True, False, True, True]})
    slices = evaluate(*masks, class_axis=1, by=by).slices
    assert (slices["camera"].tolist(), slices["n_rows"].tolist()) == (["a", "a", "b", None], [30] * 4)


def test_ignored_rows_may_lack_their_other_values():
    groups = pd.array([1, 1, None, 2, 2], "Int64")
    result = evaluate([0, 1, 9, 0, 1], [0.1, 0.8, np.nan, 0.2, 0.7], groups=groups, ignore_label=9)
    assert (result.n_rows, result.roc_auc) == (4, 1)
    with pytest.raises(ValueError, match="at row 2"):
        evaluate([0, 9, None], [0.1, 0.8, 0.3], ignore_label=9)
    with pytest.raises(ValueError, match="mix of types"):
        evaluate([0, 1], [0.1, 0.8], ignore_label="1")


@pytest.mark.parametrize("ignore_label", [None, 255])
def test_masks_of_labels_are_not_copied(ignore_label):
    y = (np.arange(2**20) % 2).reshape(4, 512, 512)
    y[:, 0], scores = ignore_label or 0, np.zeros(y.shape, np.uint8)
    with threads(1):  # a worker that sat out the first call would allocate its scratch in the second
        evaluate(y, scores, ignore_label=ignore_label)
        tracemalloc.start()
        evaluate(y, scores, ignore_label=ignore_label)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_tensors_as_a_training_loop_has_them(masks, dtype):
    torch = pytest.importorskip("torch")
    y, logits = torch.tensor(masks[0]), torch.tensor(masks[1], requires_grad=True).to(getattr(torch, dtype))
    plain = logits.detach().float().numpy()
    for rows, columns, options in [
        (np.s_[:], np.s_[:], {"class_axis": 1, "ignore_label": torch.tensor(2)}),
        (np.s_[:, 0, 0], np.s_[:, :, 0, 0], {"labels": [0, 1, 2]}),
    ]:
        options |= {"score_type": "logit"}
        found = evaluate(y[rows], logits[columns], sample_weight=torch.ones(4), by=torch.arange(4), **options)
        expected = evaluate(
            masks[0][rows], plain[columns], sample_weight=np.ones(4), by=np.arange(4), **options
        )
        assert_same_json(found.to_dict(), expected.to_dict())
    vector = evaluate(y.ravel() == 1, logits[:, 1].ravel())
    assert vector.roc_auc == evaluate(masks[0] == 1, plain[:, 1]).roc_auc


def test_decimals_and_wide_integers_are_exact_or_refused():
    decimals = pl.Series([Decimal("0.10"), Decimal("0.50"), Decimal("0.49"), Decimal("0.90")])
    assert evaluate([0, 1, 0, 1], decimals).accuracy == 1
    assert evaluate([0, 1], pl.Series([2**60, 2**60 + 1], dtype=pl.Int128)).roc_auc == 1
    for close in (pl.Series([2**100, 2**100 + 1], dtype=pl.Int128), [Decimal(1), 1 + Decimal("1e-25")]):
        with pytest.raises(ValueError, match="exactly"):
            evaluate([0, 1], close)


@pytest.mark.parametrize("max_bins", [None, 64])
def test_masks_of_floats_number_their_classes(max_bins):
    rng = np.random.default_rng(0)
    truth, scores = rng.choice([0, 2, 3], (2, 5, 5)), rng.dirichlet(np.ones(4), (2, 5, 5))
    result = evaluate(truth.astype(np.float32), scores, class_axis=-1, max_bins=max_bins)
    assert result.absent_classes == [1]
    assert result.accuracy == pytest.approx((scores.argmax(axis=-1) == truth).mean())


@pytest.mark.parametrize("ignore_label", [None, 2])
def test_confusion_counts_take_a_weight_for_each_image(ignore_label):
    (truth, guess), weights = np.random.default_rng(0).integers(0, 3, (2, 4, 4, 4)), [1, 0.5, 2, 3]
    counts = metrics.ConfusionCounts(ignore_label=ignore_label).update(truth, guess, sample_weight=weights)
    kept = truth != ignore_label
    pixels = np.repeat(weights, 16)[kept.ravel()]
    expected = reference.confusion_matrix(truth[kept], guess[kept], sample_weight=pixels)
    np.testing.assert_allclose(counts.matrix, expected)


def test_no_key_of_the_slices_hides_another():
    by = {"ks": ["a", "a", "b", "b"], "key_ks": ["c", "c", "d", "d"]}
    slices = evaluate([0, 1, 0, 1], [0.1, 0.9, 0.2, 0.8], by=by).slices
    assert [slices[name].tolist() for name in ("key_key_ks", "key_ks", "ks")] == [
        ["a", "b"],
        ["c", "d"],
        [1, 1],
    ]


@pytest.mark.parametrize("pattern", ["p_{}", "{} score", ".pred_{}"])
@pytest.mark.parametrize("classes", [["cat", "cow", "owl"], [2, 9, 10]])
def test_names_that_contain_the_classes_are_read_by_name(pattern, classes):
    rng = np.random.default_rng(0)
    y, scores = np.repeat(classes, 10), rng.dirichlet(np.ones(3), 30)
    frame = pd.DataFrame({pattern.format(classes[j]).title(): scores[:, j] for j in (2, 0, 1)})
    evaluator = Evaluator().update(y[:5], frame[:5]).update(y[5:], frame[5:])
    found = (
        evaluate(y, frame).roc_auc,
        evaluator.result().roc_auc,
        metrics.roc_auc_score(y, frame, multi_class="ovr"),
    )
    assert found == pytest.approx([reference.roc_auc_score(y, scores, multi_class="ovr")] * 3)


def test_columns_numbered_from_one_stay_in_place():
    frame = pd.DataFrame(np.eye(3), columns=["p1", "p2", "p3"])
    assert Evaluator().update([1, 2], frame[1:]).update([0], frame[:1]).result().accuracy == 1


def test_several_labels_whose_scores_seem_swapped_are_refused():
    truth = pd.DataFrame({"cat": [0, 1], "dog": [1, 0]})
    assert evaluate(truth, truth.add_prefix("p_")).roc_auc == 1
    with pytest.raises(ValueError, match="another order"):
        evaluate(truth, truth[["dog", "cat"]].add_prefix("p_"))
