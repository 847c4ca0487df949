import io
import pickle
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax

from fastml import Evaluator, compare, evaluate
from fastml.evaluation._display import thinning

AWKWARD = ["_hidden", r"$\nonsense{$", "<b>$5 & $6"]


def scored(n_rows, prevalence=0.3):
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < prevalence
    return y, expit(2 * (rng.normal(size=n_rows) + 2 * y - 1) + np.log(prevalence / (1 - prevalence)))


def drawn(result):
    """The figure, after it has been rendered."""
    figure = result.plot(Figure((12, 8), dpi=30))
    figure.savefig(io.BytesIO(), format="raw")
    return figure


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text) if text.get_text()]


def curve_and_markers(axes):
    curve, *markers = (line.get_xydata() for line in axes.lines if line.get_color() == "#1f6fb2")
    return curve, np.concatenate(markers)


def test_worked_example():
    y = [1, 1, 0, 1, 1, 0, 0, 1, 0, 0]
    result = evaluate(
        y, [0.99, 0.98, 0.72, 0.70, 0.65, 0.51, 0.39, 0.24, 0.11, 0.01], threshold=0.7, cost_fn=5
    )
    roc, precision_recall, _, cost, confusion, _ = drawn(result).axes
    curve, markers = curve_and_markers(roc)
    assert_allclose(curve.T, result.roc_curve(drop_intermediate=False)[:2])
    assert_allclose(markers, [[0.2, 0.6], [0.6, 1]])
    assert_allclose(curve_and_markers(precision_recall)[1], [[0.6, 0.75], [1, 0.625]])
    assert_allclose(curve_and_markers(cost)[1], [[0.7, 11], [0.24, 3]])
    assert [text.get_text() for text in confusion.texts] == ["4\n80.0%", "1\n20.0%", "2\n40.0%", "3\n60.0%"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("prevalence", [0.001, 0.5, 0.999])
def test_thinning_moves_no_curve_by_a_pixel(prevalence, weighted):
    y, scores = scored(300_000, prevalence)
    weights = np.random.default_rng(1).exponential(size=len(y)) if weighted else None
    result = evaluate(y, scores, sample_weight=weights, cost_fn=1 / prevalence - 1)
    ranking = result._whole.sorted_rows
    points = thinning.outline(ranking, [result.best_threshold])
    assert len(points.scores) < len(y) / 5

    fpr, tpr, thresholds = result.roc_curve(drop_intermediate=False)
    fps, tps = fpr * ranking.negatives, tpr * ranking.positives
    last_kept = (-points.scores).searchsorted(-thresholds, "right") - 1
    kept_fps, kept_tps = points.fps[last_kept], points.tps[last_kept]
    # Errors are relative to each count, so they stay invisible in precision and cost too.
    close = {"rtol": 1.01 * thinning.RESOLUTION, "atol": 1e-6}
    assert_allclose([kept_fps, kept_tps], [fps, tps], **close)
    assert_allclose(ranking.positives - kept_tps, ranking.positives - tps, **close)
    cost = points.fps + (1 / prevalence - 1) * (ranking.positives - points.tps)
    assert_allclose(cost.min(), result.best_cost)


def test_outline_of_few_rows_is_the_whole_curve(either_path):
    y, scores = scored(200)
    result = evaluate(y, (10 * scores - 4).round(1))
    points = thinning.outline(result._whole.sorted_rows, [])
    assert_array_equal(points.scores, result.roc_curve(drop_intermediate=False)[2])


@pytest.mark.parametrize("score_type", ["probability", "logit"])
def test_calibrated_scores_of_a_rare_class_lie_on_the_diagonal(score_type):
    y, scores = scored(300_000, 0.01)
    result = evaluate(y, logit(scores) if score_type == "logit" else scores, score_type=score_type)
    axes = drawn(result).axes[2]
    predicted, observed = axes.lines[-1].get_data()
    assert len(predicted) == 10
    assert predicted[-1] > 0.3
    assert_allclose(observed[5:], predicted[5:], rtol=0.1)
    band = axes.collections[0].get_paths()[0]
    assert band.contains_points(np.column_stack([predicted, observed])[1:-1]).all()


@pytest.mark.parametrize(("prevalence", "scale"), [(0.01, "log"), (0.3, "linear")])
def test_rare_positives_get_a_logarithmic_axis(prevalence, scale):
    assert drawn(evaluate(*scored(2000, prevalence))).axes[0].get_xscale() == scale


def test_slices_are_drawn_with_their_intervals():
    y, scores = scored(3000)
    by = np.arange(3000) % 30
    result = evaluate(y, np.where(by == 7, 1 - scores, scores), by=by)
    for axes, name in zip(drawn(result).axes[6:], ["roc_auc", "log_loss"], strict=True):
        assert axes.get_yticklabels()[0].get_text() == "7"
        assert_allclose(
            axes.lines[1].get_xdata(), [result.slices[f"{name}_{end}"][7] for end in ("low", "high")]
        )


def test_a_comparison_draws_signed_differences():
    y, scores = scored(3000)
    by = np.arange(3000) % 30
    result = compare(y, {"old": scores, "new": np.where(by == 7, 1 - scores, scores)}, by=by)
    overall, by_slice = drawn(result).axes[5:7]
    assert_allclose(overall.lines[1].get_xdata(), [result.differences[end][0] for end in ("low", "high")])
    assert by_slice.get_yticklabels()[0].get_text() == "7"
    assert by_slice.lines[0].get_xdata()[0] < -0.5


def test_a_plot_can_be_pickled():
    figure = evaluate(*scored(500, 0.02), by=np.arange(500) % 2).plot(Figure())
    assert texts(pickle.loads(pickle.dumps(figure))) == texts(figure)


def test_labels_stay_text():
    rng = np.random.default_rng(0)
    classes = evaluate(rng.choice(AWKWARD, 60), softmax(rng.normal(size=(60, 3)), axis=1))
    y = np.array(AWKWARD[:2] * 10)
    models = compare(y, {name: rng.random(20) for name in AWKWARD}, pos_label=AWKWARD[1])
    for result in (classes, models):
        assert set(AWKWARD) <= set(texts(drawn(result).legends[0]))
        assert "<b>$5" not in result._repr_html_()
        assert "&lt;b&gt;$5 &amp; $6" in result._repr_html_()


def test_scores_that_are_not_probabilities():
    y, scores = scored(50)
    assert "The scores are not probabilities." in texts(drawn(evaluate(y, (1000 * scores).astype(int))))
    assert "Share of rows flagged" in texts(drawn(compare(y, {"a": scores, "b": 100 * scores})))


def test_many_classes_show_the_worst():
    rng = np.random.default_rng(0)
    y = np.arange(250) % 25
    scores = rng.normal(size=(250, 25)) - 9 * np.eye(25)[y] * (y >= 16)[:, None]
    figure = drawn(evaluate(y, scores, score_type="logit"))
    assert set(texts(figure.legends[0])) == {*map(str, range(16, 25)), "least cost"}
    assert "Most confused pairs" in texts(figure)


@pytest.mark.filterwarnings("error", "ignore:Only one class")
@pytest.mark.parametrize(
    "make",
    [
        lambda: evaluate([0, 0], [0.0, 0.0]),
        lambda: evaluate([0, 1, 0], [3, 3, 3], threshold=-np.inf),
        lambda: Evaluator(max_bins=16).update(*scored(500)).result(),
        lambda: evaluate(np.arange(30), np.eye(30)),
        lambda: evaluate([0, 1, 0], np.eye(3), labels=[0, 1, 2]),
        lambda: evaluate([[0, 1, 0], [1, 1, 0]], [[0.2, 0.5, 0.1], [0.7, 0.6, 0.3]]),
        lambda: compare([0, 1, 0], {"a": [0.1, 0.2, 0.3], "b": [5, 6, 4]}),
    ],
)
def test_degenerate_results_are_drawn(make):
    result = make()
    assert len(result.plot(Figure()).axes) == 6
    assert result.to_html().count("<svg") == 6


def test_pyplot_knows_the_default_figure():
    figure = evaluate(*scored(20)).plot()
    assert pyplot.gcf() is figure
    pyplot.close(figure)


@pytest.mark.parametrize("method", ["plot", "to_html"])
def test_the_error_without_matplotlib_names_the_extra(monkeypatch, method):
    for module in ("canvas", "panels", "plots", "page"):
        monkeypatch.delitem(sys.modules, f"fastml.evaluation._display.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"fastml\[plot\]"):
        getattr(evaluate([0, 1], [0, 1]), method)()
