"""Swapping `sklearn` for `fastml` in an import works, for Python and for type checkers.

`python -m tests.test_names` brings the stubs that list the mirrored names up to date.
"""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from fastml._runtime.lazy import implemented_names

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "differences.md"
MODULES = ["metrics", "preprocessing", "impute", "feature_selection", "model_selection"]
SUBMODULES = ["metrics.cluster", "metrics.pairwise"]
UNLISTED = {"impute": ["IterativeImputer"], "metrics": ["pairwise"]}


def stub_of(module):
    folder = ROOT.joinpath("fastml", *module.split("."))
    return folder.with_suffix(".pyi") if module in SUBMODULES else folder / "_mirrored.pyi"


def in_stub(module):
    return set(re.findall(r" as (\w+)", stub_of(module).read_text()))


def ours(module):
    return set() if module in SUBMODULES else set(implemented_names(import_module(f"fastml.{module}")))


def mirrored(module):
    theirs = import_module(f"sklearn.{module}")
    defined = (
        name
        for name, value in vars(theirs).items()
        if name[0] != "_" and (name.isupper() or getattr(value, "__module__", "") == theirs.__name__)
    )
    return {*getattr(theirs, "__all__", defined), *UNLISTED.get(module, ())} - ours(module)


@pytest.mark.parametrize("module", MODULES)
def test_the_docs_say_which_names_are_ours(module):
    cells = re.search(rf"^\| `{module}` \|(.*)\|(.*)\|$", PAGE.read_text(), re.MULTILINE).groups()
    replaced, new = (set(re.findall(r"`(\w+)`", cell)) for cell in cells)
    assert replaced | new == ours(module)
    assert replaced >= ours(module) & set(import_module(f"sklearn.{module}").__all__)


@pytest.mark.parametrize("module", MODULES + SUBMODULES)
def test_a_star_import_gives_our_names_and_the_rest_of_scikit_learns(module):
    starred, theirs = {}, vars(import_module(f"sklearn.{module}"))
    exec(f"from fastml.{module} import *", starred)
    for name in mirrored(module) & theirs.keys() - set(UNLISTED.get(module, ())):
        assert starred[name] is theirs[name]
    for name in ours(module):
        assert starred[name].__module__.startswith("fastml")


def test_submodules_are_scikit_learns_however_they_are_reached():
    script = """
import fastml.metrics, sklearn.metrics
assert fastml.metrics.pairwise is sklearn.metrics.pairwise
import fastml.metrics.pairwise
from fastml.metrics.cluster import contingency_matrix
assert fastml.metrics.pairwise is sklearn.metrics.pairwise
assert fastml.metrics.cluster.contingency_matrix is contingency_matrix
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize("module", MODULES + SUBMODULES)
def test_the_stubs_list_the_mirrored_names(module):
    assert not mirrored(module) - in_stub(module), "run `python -m tests.test_names`"
    assert not ours(module) & in_stub(module), "run `python -m tests.test_names`"


def test_mypy_sees_mirrored_names_and_catches_misspelt_ones(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text("""
from fastml import metrics
from fastml.impute import MissingIndicator, SimpleImputer, SimpleImputor
from fastml.metrics import mean_squared_error, mean_sqared_error, roc_auc_score
from fastml.metrics.pairwise import cosine_similarity, cosine_similarty
metrics.r2_score, metrics.pairwise.rbf_kernel, metrics.r3_score
""")
    options = ["--strict", "--config-file=", "--follow-imports=silent", "--no-site-packages"]
    command = [sys.executable, "-m", "mypy", *options, f"--cache-dir={tmp_path}", tmp_path / "user.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    unknown = re.findall(r'error: .*?has no attribute "(\w+)"', printed)
    assert unknown == ["SimpleImputor", "mean_sqared_error", "cosine_similarty", "r3_score"], printed
    assert printed.count("error:") == len(unknown), printed


if __name__ == "__main__":
    HEADER = "# For type checkers and editors. `python -m tests.test_names` writes this file.\n"
    HEADER += "# mypy: ignore-errors\n"
    for module in MODULES + SUBMODULES:
        names = sorted((mirrored(module) | in_stub(module)) - ours(module))
        lines = [f"from sklearn.{module} import {name} as {name}\n" for name in names]
        stub_of(module).write_text(HEADER + "".join(lines))
