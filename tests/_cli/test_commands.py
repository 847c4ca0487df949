"""The `fastml` command: what it prints where, and its exit status."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import fastml
from fastml.__main__ import main

rng = np.random.default_rng(0)
Y = rng.integers(0, 2, 2000)
COUNTRY = rng.choice(["FR", "NO"], len(Y))
OLD = (Y + 2 * rng.random(len(Y))) / 3
FRAME = pd.DataFrame({"y": Y, "old": OLD, "new": np.where(COUNTRY == "NO", 1 - OLD, OLD), "country": COUNTRY})


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("p.csv", index=False)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


def test_evaluate(run):
    expected = fastml.evaluate(Y, OLD, by={"country": COUNTRY}, cost_fn=5)
    line = "evaluate p.csv --label y --score old --by country --cost-fn 5"
    assert run(line) == (0, f"{expected}\n", "")
    printed = run(f"{line} --json --progress")
    assert json.loads(printed.out)["roc_auc"] == pytest.approx(expected.roc_auc)
    assert "Reading" in printed.err


@pytest.mark.parametrize(("labels", "positive"), [([0, 2], "2"), (["0", "2"], "2"), ([True, False], "false")])
def test_a_label_takes_the_type_of_its_column(run, labels, positive):
    pd.DataFrame({"y": labels, "s": [0.2, 0.7]}).to_parquet("p.parquet")
    printed = run(f"evaluate p.parquet --label y --score s --pos-label {positive} --json")
    assert json.loads(printed.out)["roc_auc"] == 1


def test_the_gate(run):
    gate = "compare p.csv --label y --by country --fail-if-worse roc_auc=0.002 --json"
    failed = run(f"{gate} --score old --score new --html report.html")
    assert failed.status == 1
    assert json.loads(failed.out)["ranking"] == ["old", "new"]
    assert "new is worse for country=NO: roc_auc -0." in failed.err
    assert "country=FR" not in failed.err
    assert "<html" in Path("report.html").read_text(encoding="utf-8")
    assert run(f"{gate} --score new --score old").status == 0
    assert run(f"{gate} --score new --score old --baseline old").status == 1
    assert run("compare p.csv --label y --score old --score new").status == 0


def test_thresholds_and_classes_by_model(run):
    printed = run(
        "compare p.csv --label y --score old --score new --threshold 0.4 --threshold new=0.6 --json"
    )
    assert [model["threshold"] for model in json.loads(printed.out)["evaluations"]] == [0.4, 0.6]
    FRAME.assign(not_old=1 - FRAME.old, not_new=1 - FRAME.new).to_csv("p.csv")
    printed = run("compare p.csv --label y --score a=not_new,new --score b=not_old,old --json")
    assert json.loads(printed.out)["ranking"] == ["b", "a"]


def test_describe(run):
    assert run("describe p.csv") == (0, f"{fastml.stats.describe(FRAME)}\n", "")
    assert json.loads(run("describe p.csv --weight y --json").out)["count"] == [Y.sum()] * 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate none.csv --label y --score old", "No file or folder matches 'none.csv'"),
        ("evaluate p.csv --label y --score y_score", "p.csv has no column 'y_score'"),
        ("evaluate p.csv --label country --score old", "--pos-label"),
        ("evaluate p.csv --label y --score country", "p.csv, row 1: column 'country' has"),
        ("evaluate holed.csv --label y --score s", "row 2: column 's' has no value in this row"),
        ("evaluate holed.csv --label y --score s", "pass --drop-missing."),
        ("evaluate p.csv --label y --score old --cost-fp -1", "cost"),
        ("evaluate p.csv --label y --score old --max-bins 64 --groups country", "--max-bins"),
        ("evaluate p.csv --label y", "--score"),
        ("compare p.csv --label y --score old", "two or more"),
        ("compare p.csv --label y --score old --score old", "--score old is given twice"),
        ("compare p.csv --label y --score old --score new --fail-if-worse roc_auc", "roc_auc=0.002"),
        ("compare none.csv --label y --score old --score new --fail-if-worse rocauc=0", "roc_auc"),
    ],
)
def test_bad_input_ends_with_2_and_changes_nothing(run, line, message):
    Path("holed.csv").write_text("y,s\n0,0.1\n1,\n")
    Path("report.html").write_text("yesterday")
    status, out, err = run(f"{line} --html report.html")
    assert (status, out, Path("report.html").read_text()) == (2, "", "yesterday")
    assert message in err
    assert "Traceback" not in err


@pytest.mark.parametrize("path", ["p.csv", "none/report.html", "."])
def test_a_page_goes_only_where_it_can(run, path):
    status, _, err = run(f"evaluate p.csv --label y --score old --html {path}")
    assert status == 2
    assert "--html" in err


def test_a_fault_of_ours_is_not_taken_for_a_regression(run, monkeypatch):
    monkeypatch.setattr(fastml, "compare", lambda *_, **__: {}["key"])
    assert run("compare p.csv --label y --score old --score new").status == 2


def test_warmup(run, monkeypatch):
    calls = []
    monkeypatch.setattr(fastml, "warmup", lambda **options: calls.append(options))
    assert run("warmup").status == run("warmup --portable").status == 0
    assert calls == [{"portable": False}, {"portable": True}]


def test_the_demonstration(run):
    status, out, _ = run("--rows 1000")
    assert status == 0
    assert "On 1,000 generated rows" in out
    assert "The same answer" in out
    assert run("--rows 10").status == 2


@pytest.mark.parametrize("line", ["--help", "compare --help"])
def test_help_imports_nothing_heavy(line):
    command = [sys.executable, "-X", "importtime", "-m", "fastml", *line.split()]
    done = subprocess.run(
        command, cwd=Path(fastml.__file__).parents[1], capture_output=True, text=True, check=True
    )
    assert "exit status" in done.stdout
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numba", "numpy", "duckdb"}
