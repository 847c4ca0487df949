"""Timings on disk, and their tables in Markdown.

    pytest benchmarks --timings timings.jsonl [--quick] [-k ...]
    python -m benchmarks.timings timings.jsonl ... --headline docs/performance.md --survey docs/survey.md

Runs may be partial: each job's latest timing counts. In a page, only the marked table is replaced.
"""

import argparse
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.registry import all_cases

START, END = "<!-- timings -->", "<!-- end of timings -->"


class Timing(NamedTuple):
    """The best times of one job, in seconds."""

    job: str
    ours: float
    one_thread: float | None
    peers: dict[str, float]
    yardsticks: list[str]
    floor: tuple[str, float] | None = None

    @property
    def rival(self) -> str:
        """The fastest peer, or failing that the fastest yardstick."""
        return min(self.peers, key=lambda name: (name in self.yardsticks, self.peers[name]))

    @property
    def ratio(self) -> float:
        return self.peers[self.rival] / self.ours


def append(path: Path, timing: Timing) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(timing._asdict()), file=file)


def read(paths: Iterable[Path]) -> dict[str, Timing]:
    lines = (line for path in paths for line in path.read_text(encoding="utf-8").splitlines())
    return {timing.job: timing for timing in (Timing(**json.loads(line)) for line in lines)}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{rounded(seconds * scale)} {unit}"


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(timings: Iterable[Timing]) -> str:
    """The table, lowest ratio first. A column with nothing in it is left out."""
    cases, rows = all_cases(), []
    for timing in sorted(timings, key=lambda timing: timing.ratio):
        goal = cases[timing.job].goal
        sklearn = [time for name, time in timing.peers.items() if re.match("scikit-learn($|[ ,'])", name)]
        rows.append(
            {
                "Job": timing.job,
                "fastml": duration(timing.ours),
                "On one thread": duration(timing.one_thread),
                "scikit-learn": duration(min(sklearn, default=None)),
                "Fastest peer": timing.rival + " (yardstick)" * (timing.rival in timing.yardsticks),
                "Its time": duration(timing.peers[timing.rival]),
                "Ratio": f"{rounded(timing.ratio)}x",
                "Goal": f"{rounded(goal)}x" + ", missed" * (timing.ratio < goal),
                "Floor": f"{timing.floor[0]}: {duration(timing.floor[1])}" if timing.floor else "",
            }
        )
    if not rows:
        return ""
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [header, ["---"] * len(header), *([row[column] for column in header] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def write(page: Path, table: str) -> None:
    """Put the table between the page's marks, or at its end if it has none."""
    before, _, rest = (page.read_text(encoding="utf-8") if page.exists() else "").partition(START)
    after = rest.partition(END)[2] or "\n"
    page.write_text(f"{before}{START}\n\n{table}\n\n{END}{after}", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("timings", nargs="+", type=Path)
    parser.add_argument("--headline", type=Path, help="the page for the headline jobs")
    parser.add_argument("--survey", type=Path, help="the page for the survey")
    options = parser.parse_args()
    timings, cases = read(options.timings), all_cases()
    for page, survey in ((options.headline, False), (options.survey, True)):
        jobs = [name for name, case in cases.items() if case.survey == survey]
        timed = [timings[job] for job in jobs if job in timings]
        write(page, markdown(timed)) if page else print(markdown(timed))
        n_met = sum(timing.ratio >= cases[timing.job].goal for timing in timed)
        n_slower = sum(timing.ratio < 1 and timing.rival not in timing.yardsticks for timing in timed)
        print(f"{len(timed)} of {len(jobs)} timed, {n_met} meet their goal, {n_slower} trail a peer.\n")


if __name__ == "__main__":
    main()
