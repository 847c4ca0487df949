"""Prints the side-by-side table, in Markdown, after the benchmarks have run."""

import sys

import pytest

ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--max-rows", type=int, default=sys.maxsize, help="shrink every case to this size")


def pytest_configure(config):
    config.addinivalue_line("markers", "survey: a cell of the wide survey of inputs")
    config.stash[ROWS] = []


@pytest.fixture
def table(request):
    return request.config.stash[ROWS]


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    lines = []
    for case, ours, peers in config.stash[ROWS]:
        fastest = min(peers, key=peers.get)
        ratio = peers[fastest] / ours
        goal = f"{case.goal:.2g}x" if case.goal < 10 else f"{case.goal:.0f}x"
        cells = [case.name, duration(ours), fastest, duration(peers[fastest]), f"{ratio:.2f}x"]
        cells.append(goal if ratio >= case.goal else f"{goal}, missed")
        lines.append((ratio / case.goal, f"| {' | '.join(cells)} |"))
    if lines:
        terminalreporter.section("side by side, furthest from its goal first")
        terminalreporter.line(
            "| Job | fastml | Fastest peer | Its time | Ratio | Goal |\n" + "|---" * 6 + "|"
        )
        for _, line in sorted(lines):
            terminalreporter.line(line)
