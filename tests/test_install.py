"""Installed as users install it, into a new environment outside the checkout, the package runs.

These need git and a package index, from which the dependencies come.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]


def output(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheel(python, folder):
    output(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT, cwd=folder)
    (wheel,) = folder.glob("fastml-*.whl")
    return wheel


def git_url(python, folder):
    """It gives the last commit, without the changes since."""
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_demonstration_runs(source, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, with_pip=True)
    python = environment / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    output(python, "-m", "pip", "install", "--no-compile", source(python, tmp_path), cwd=tmp_path)

    package = Path(output(python, "-c", "import fastml; print(*fastml.__path__, end='')", cwd=tmp_path))
    assert package.is_relative_to(environment)
    assert (package / "py.typed").exists()
    printed = output(python, "-m", "fastml", cwd=tmp_path)
    assert "AUC" in printed
    assert "scikit-learn" in printed
