"""What users pickle holds plain data under public names, and loads in every later version."""

import pickle
import pkgutil
from functools import cached_property
from importlib import import_module

import pytest

import fastml
from fastml._runtime.lazy import implemented_names
from fastml._runtime.stored import FORMAT_VERSION
from tests.estimator_checks import assert_plain_pickle
from tests.stored.examples import EXAMPLES, FOLDER, answers, fitted

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

STORED = sorted(FOLDER.glob("format-*/*.pickle"))


def public_classes():
    """Every transformer, sampler, accumulator and report that a public module lists."""
    parts = [found.name for found in pkgutil.iter_modules(fastml.__path__) if not found.name.startswith("_")]
    modules = [fastml, *(import_module(f"fastml.{part}") for part in parts)]
    values = [getattr(module, name) for module in modules for name in implemented_names(module)]
    methods = {"transform", "fit_resample", "update", "_sections"}
    return {value for value in values if isinstance(value, type) and methods.intersection(dir(value))}


def approximately(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12, nan_ok=True) if isinstance(value, float) else value


def assert_same_answers(found, recorded):
    assert found.keys() == recorded.keys()
    for question, answer in recorded.items():
        assert found[question] == list(map(approximately, answer)), question


def test_every_public_class_has_an_example():
    assert {kind.__name__ for kind in public_classes()} == {name.partition("-")[0] for name in EXAMPLES}


def test_every_example_is_stored_in_the_current_format():
    stored = {path.stem for path in STORED if path.parent.name == f"format-{FORMAT_VERSION}"}
    assert stored == EXAMPLES.keys(), "run: python -m tests.stored"


@pytest.mark.parametrize("name", EXAMPLES)
def test_state_is_plain_before_and_after_use(name):
    example = fitted(name)
    assert type(example).__name__ == name.partition("-")[0]
    foreign = ["sklearn"] if name == "TuningResult" else []  # the user's model
    loaded = assert_plain_pickle(example, foreign)
    assert_same_answers(answers(name, loaded), answers(name, example))
    for cached in [key for key in vars(example) if isinstance(vars(type(example)).get(key), cached_property)]:
        delattr(example, cached)  # a result works these out again
    assert_plain_pickle(example, foreign)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_later_format_is_refused(name):
    example = fitted(name)
    state = example.__getstate__() | {"fastml_format": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="Upgrade fastml"):
        object.__new__(type(example)).__setstate__(state)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle_gives_its_recorded_answers(path):
    stored, recorded = pickle.loads(path.read_bytes())
    assert_same_answers(answers(path.stem, pickle.loads(stored)), recorded)
