"""An evaluation or a comparison as one self-contained HTML page."""

import os
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from fastml._runtime.report import Section
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._display import comparison_report, report
from fastml.evaluation._result import Evaluation


def evaluation_page(evaluation: Evaluation, path: str | os.PathLike[str] | None) -> str:
    return _page(report.sections(evaluation), path)


def comparison_page(comparison: Comparison, path: str | os.PathLike[str] | None) -> str:
    return _page(comparison_report.sections(comparison), path)


def _page(sections: list[Section], path: str | os.PathLike[str] | None) -> str:
    head = f'<head><meta charset="utf-8"><title>{escape(sections[0].title)}</title></head>'
    page = f"<!DOCTYPE html><html>{head}<body>{''.join(map(Section.html, sections))}</body></html>"
    if path is not None:
        with TemporaryDirectory(dir=Path(path).parent) as folder:
            (draft := Path(folder, "page")).write_bytes(page.encode())
            draft.replace(path)
    return page
