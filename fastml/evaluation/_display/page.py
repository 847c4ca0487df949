"""An evaluation or a comparison as one self-contained HTML page. Every table and curve on it is bounded."""

import io
import os
import shutil
import warnings
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fastml._runtime.report import Section, share, span
from fastml.evaluation._calibration import Calibration
from fastml.evaluation._comparison import Comparison
from fastml.evaluation._display import comparison_report, report
from fastml.evaluation._display.canvas import Axes, Figure, style
from fastml.evaluation._display.plots import Panel, Sheet, comparison_sheet, evaluation_sheet
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.names import COMPARED

_LONGEST_TABLE = 50
_LONGEST_SUMMARY = 13  # a table of more rows goes below the plots
_POINTS_PER_PANEL = 4000
_PANEL_INCHES = (4.2, 3.5)
# The browser sets the text, in any script, and the salt makes the same result give the same page.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "fastml"}
_LEGEND_SYMBOLS = {None: "━", "o": "●", "D": "◇"}
_CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #22262b; background: #fff; max-width: 76rem;
  margin: 0 auto; padding: 1.5rem clamp(.75rem, 3vw, 2rem) 3rem; overflow-wrap: anywhere }
h1 { font-size: 1.45rem; line-height: 1.25; margin: 0 0 .5rem }
h2 { font-size: 1rem; margin: 0 0 .4rem }
p { margin: .3rem 0; color: #555c66 }
.tables, .plots { border-top: 1px solid #d9dde3; margin-top: 1rem; padding-top: 1.25rem }
.tables { columns: 2 33rem; column-gap: 3rem }
section { overflow-x: auto; break-inside: avoid; padding-bottom: 1.25rem }
section:has(th:nth-child(7)) { column-span: all }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .2rem 1rem .2rem 0; border-bottom: 1px solid #edf0f3 }
table:not(:has(th)) td:last-child { white-space: normal; color: #555c66 }
th { color: #555c66; font-weight: 500; border-color: #d9dde3 }
.plots p span { margin-right: 1.25rem; display: inline-block }
.panels { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr));
  margin-top: .75rem }
svg { width: 100%; height: auto; break-inside: avoid }
@media (max-width: 38rem) {
  table { font-size: 12.5px }
  th, td { padding-right: .6rem }
  table:not(:has(th)) { width: 100% }
  table:not(:has(th)) tr { display: grid; grid-template-columns: 7.5rem 4.5rem 1fr;
    border-bottom: 1px solid #edf0f3 }
  table:not(:has(th)) td { border: 0 }
  table:not(:has(th)) td:last-child { grid-column: 1 / -1; padding: 0 0 .2rem 1rem }
  table:not(:has(th)) td:empty { display: none }
}
"""


def evaluation_page(evaluation: Evaluation, path: str | os.PathLike[str] | None) -> str:
    sheet, details = evaluation_sheet(evaluation), []
    if len(sheet.curves) == 1 and (bins := sheet.curves[0].calibration):
        details.append(_calibration_table(bins))
    return _publish(_page(report.sections(evaluation, _LONGEST_TABLE), sheet, details), path)


def comparison_page(comparison: Comparison, path: str | os.PathLike[str] | None) -> str:
    sections = comparison_report.sections(comparison, _LONGEST_TABLE, COMPARED)
    return _publish(_page(sections, comparison_sheet(comparison), []), path)


def _calibration_table(bins: Calibration) -> Section:
    rows = [[share(predicted), share(observed), span(limits)] for observed, predicted, *limits in zip(*bins)]
    header = ["mean prediction", "observed rate", "95% interval"]
    return Section("Calibration, bin by bin", [header, *rows], ">><", headed=True)


def _page(sections: list[Section], sheet: Sheet, details: list[Section]) -> str:
    heading, *tables = sections
    summary = [table for table in tables if len(table.rows) <= _LONGEST_SUMMARY]
    details = [table for table in tables if len(table.rows) > _LONGEST_SUMMARY] + details
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(heading.title)}</title>
<style>{_CSS}</style>
</head>
<body>
<header>{heading.html("h1")}</header>
{_tables(summary)}
{_plots(sheet)}
{_tables(details)}
</body>
</html>
"""


def _tables(sections: list[Section]) -> str:
    tables = "\n".join(f"<section>{section.html('h2')}</section>" for section in sections)
    return tables and f'<div class="tables">{tables}</div>'


def _plots(sheet: Sheet) -> str:
    legend = ""
    for text, look in sheet.legend():
        symbol = _LEGEND_SYMBOLS[look.get("marker")]
        legend += f'<span><b style="color: {look["color"]}">{symbol}</b> {escape(text)}</span>'
    with style.context(["default", _SVG_SETTINGS]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        panels = "\n".join(map(_svg, sheet.overall + sheet.by_slice))
    title = f"<h2>Plots{sheet.scope and ': '}{sheet.scope}</h2>"
    return f'<div class="plots">{title}<p>{legend}</p><div class="panels">{panels}</div></div>'


def _svg(panel: Panel) -> str:
    figure, file = Figure(_PANEL_INCHES, layout="constrained"), io.StringIO()
    panel(axes := figure.subplots())
    _drop_points(axes)
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = file.getvalue()
    return text[text.index("<svg") :]


def _drop_points(axes: Axes) -> None:
    """Share the panel's points among its curves, and space each curve's evenly along its visible length."""
    curves = [line for line in axes.lines if len(np.asarray(line.get_xydata())) > 100]
    for line in curves:
        points = np.asarray(line.get_xydata())
        visible = np.nan_to_num((axes.transScale + axes.transLimits).transform(points)).clip(0, 1)
        length = np.abs(np.diff(visible, axis=0)).sum(axis=1).cumsum()
        # Both ends of a segment are kept, so that a long step keeps its corners.
        starts = length.searchsorted(np.linspace(0, length[-1], _POINTS_PER_PANEL // (2 * len(curves))))
        line.set_data(*points[np.unique([*starts, *starts + 1, len(points) - 1])].T)


def _publish(page: str, path: str | os.PathLike[str] | None) -> str:
    """A whole draft takes the file's place, so that a failure leaves it as it was."""
    if path is None:
        return page
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Can't write {os.fspath(path)!r}, since its folder does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Can't write {os.fspath(path)!r}, since it is a folder or a device.")
    with TemporaryDirectory(dir=target.parent, prefix=".fastml-") as folder:
        (draft := Path(folder, target.name)).write_bytes(page.encode())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    return page
