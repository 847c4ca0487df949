"""Results that version 0.1.0 pickled load as today's, with the answers that they had."""

import copy
import io
import json
import lzma
import math
import pickle
import subprocess
import sys

import joblib
import pytest

import fastml
from tests.estimator_checks import assert_plain_pickle
from tests.stored import results
from tests.stored.examples import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

RESULTS = FOLDER / "format-1" / "results"
EVALUATIONS = [name for name in results.EXAMPLES if name.startswith("Evaluation")]
COMPARISONS = [name for name in results.EXAMPLES if name.startswith("Comparison")]
# Without all their rows, or the pairing of their classes' scores.
PARTIAL = (
    "classes",
    "classes-sliced",
    "dask",
    "dask-ranks",
    "dask-binned",
    "of-binned-sliced",
    "of-ties-weighted",
)


@pytest.fixture(autouse=True)
def scores_as_stored(monkeypatch):
    """The last bit of `np.exp` depends on the CPU, and the rows that are added must tie with the stored."""
    (stored,) = read("Evaluator-matrix")[0].result()._whole.sample.scores
    assert pytest.approx(results.matrix, 1e-15) == stored.T
    monkeypatch.setitem(results.MORE, "matrix", (results.classes, stored.T[::-1], results.SLICED))


def stored_and_recorded(name):
    if name in ("Evaluation-dask", "Evaluation-dask-ranks"):
        pytest.importorskip("dask")
    return pickle.loads(lzma.decompress((RESULTS / f"{name}.pickle.xz").read_bytes()))


def read(name):
    stored, recorded = stored_and_recorded(name)
    return pickle.loads(stored), recorded


def leaves(answer, path=()):
    if not isinstance(answer, dict | list):
        return {path: answer}
    items = answer.items() if isinstance(answer, dict) else [*enumerate(answer), ("length", len(answer))]
    return {where: leaf for key, value in items for where, leaf in leaves(value, (*path, key)).items()}


def is_limit(path):
    return any(step in ("intervals", "auc_limits") or str(step).endswith(("_low", "_high")) for step in path)


def is_undefined(value):
    return value is None or (isinstance(value, float) and math.isnan(value))


def assert_as_recorded(name, example, recorded):
    """Intervals have been improved since, so they need only be close."""
    found = leaves(results.plain(results.ask(name, example)))
    for path, expected in leaves(recorded).items():
        if isinstance(expected, float):
            expected = pytest.approx(expected, 1e-9, 0.08 if is_limit(path) else 1e-12, nan_ok=True)
        assert found[path] == expected, path


@pytest.mark.parametrize("name", results.EXAMPLES)
def test_a_result_gives_its_recorded_answers_however_it_is_stored_again(name):
    example, recorded = read(name)
    assert type(example).__name__ == name.partition("-")[0]
    joblib.dump(example, file := io.BytesIO())
    file.seek(0)
    for each in (pickle.loads(pickle.dumps(example)), joblib.load(file), copy.deepcopy(example), example):
        assert_as_recorded(name, each, recorded)


@pytest.mark.parametrize("name", [*EVALUATIONS, *COMPARISONS])
def test_a_result_is_stored_again_as_plain_data(name):
    assert_plain_pickle(read(name)[0])


@pytest.mark.parametrize("name", [name for name in EVALUATIONS if "logits" not in name])
def test_what_an_evaluation_never_had_is_right_or_undefined(name):
    found, fresh = (leaves(each.to_dict()) for each in (read(name)[0], results.EXAMPLES[name]()))
    partial = name.partition("-")[2] in PARTIAL
    for path, expected in fresh.items():
        if partial and is_undefined(found[path]):
            continue
        if partial and is_limit(path):  # wider will do
            is_low = path[-1] == 0 if "intervals" in path else path[-2].endswith("_low")
            assert (expected - found[path] if is_low else found[path] - expected) > -0.02, path
        else:
            assert found[path] == pytest.approx(expected, abs=1e-9), path


@pytest.mark.parametrize("name", [*EVALUATIONS, *COMPARISONS, "TuningResult-costs", "TuningResult-classes"])
def test_a_result_prints(name):
    example = read(name)[0]
    assert "AUC" in str(example) and "AUC" in example._repr_html_()


@pytest.mark.parametrize(
    "name", ["Evaluation-classes-sliced", "Evaluation-of-binned-sliced", "Comparison-plain"]
)
def test_a_result_without_all_its_rows_is_drawn(name):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    assert read(name)[0].plot(figure).axes


def test_what_needs_lost_rows_says_so():
    comparison = read("Comparison-plain")[0]
    assert comparison.differences is None and comparison.slice_differences is None
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["baseline"] == "ours"
    for question in (
        comparison.regressions,
        lambda: read("Evaluation-classes")[0].top_k_accuracy(2),
        lambda: read("Evaluation-dask")[0].calibration_curve(),
    ):
        with pytest.raises(ValueError, match=r"Version 0\.1\.0 .* again"):
            question()


@pytest.mark.parametrize(
    ("name", "loader"),
    [("Evaluation-all", "pickle"), ("Evaluation-dask", "pickle"), ("TuningResult-classes", "joblib")],
)
def test_a_fresh_interpreter_loads_it(name, loader, tmp_path):
    (path := tmp_path / "result").write_bytes(stored_and_recorded(name)[0])
    script = f"import sys, {loader}; print(type({loader}.load(open(sys.argv[1], 'rb'))))"
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(type(read(name)[0]))


def test_a_stored_evaluator_merges_with_a_new_one():
    new = fastml.Evaluator().update(results.y, results.rival, **results.SLICED)
    stored, recorded = read("Evaluator-ties")
    assert new.merge(stored).result().roc_auc == pytest.approx(recorded["roc_auc"])
