"""Models and functions that version 0.1.0 pickled under private paths still load."""

import pickle
from importlib import import_module
from pathlib import Path

import pytest
import sklearn

from tests.stored import models

FOLDER = Path(models.__file__).parent / "format-1" / "models"
FUNCTIONS = pickle.loads((FOLDER / "functions.pickle").read_bytes())


@pytest.mark.parametrize(("package", "name"), FUNCTIONS)
def test_a_stored_function_is_todays(package, name):
    assert pickle.loads(FUNCTIONS[package, name]) is getattr(import_module(package), name)


def test_functions_are_stored_under_their_public_paths():
    for (package, _), function in models.public_functions().items():
        assert function.__module__ == package


@pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9), reason="stored with scikit-learn 1.9"
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["search-get_scorer", "search-patch-default", "search-patch-all"])
def test_a_stored_search_scores_and_fits_as_it_did(name):
    stored, recorded = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    search = pickle.loads(stored)
    assert models.answers(search) == pytest.approx(recorded)
    assert models.answers(search.fit(models.X, models.y)) == pytest.approx(recorded)


def test_other_missing_modules_stay_missing():
    with pytest.raises(ModuleNotFoundError):
        import_module("fastml.metrics._nowhere")
