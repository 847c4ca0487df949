"""The options of a run, and the side-by-side table that ends it."""

import sys
from pathlib import Path

import pytest

from benchmarks import timings

TIMINGS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--max-rows", type=int, default=sys.maxsize, help="shrink every case to this size")
    parser.addoption("--quick", action="store_true", help="repeat calls less, and slow peers not at all")
    parser.addoption("--timings", type=Path, help="add each job's times to this file as it ends")
    parser.addoption("--resume", action="store_true", help="skip the jobs that --timings already holds")


def pytest_configure(config):
    config.addinivalue_line("markers", "survey: a cell of the wide survey of inputs")
    config.stash[TIMINGS] = []
    if config.option.timings and config.option.max_rows < sys.maxsize:
        raise pytest.UsageError("--timings would file shrunken jobs under their full sizes.")


def pytest_collection_modifyitems(config, items):
    if config.option.resume and config.option.timings and config.option.timings.exists():
        done = timings.read([config.option.timings])
        items[:] = [item for item in items if item.callspec.params["case"].name not in done]


@pytest.fixture
def record(request):
    def add(timing):
        request.config.stash[TIMINGS].append(timing)
        if request.config.option.timings:
            timings.append(request.config.option.timings, timing)

    return add


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if config.stash[TIMINGS]:
        terminalreporter.section("side by side, lowest ratio first")
        terminalreporter.line(timings.markdown(config.stash[TIMINGS]))
