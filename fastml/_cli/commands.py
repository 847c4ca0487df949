"""What each command does, and how it ends."""

import io
import json
import os
import re
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import fastml
from fastml._cli.arguments import build_parser

SUCCESS, REGRESSION, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

_RACE_ROWS = 10_000_000
_REGRESSIONS_SHOWN = 20
_LABEL_OPTIONS = ("pos_label", "ignore_label", "labels")
# The library's messages name its keywords. In quotes or in a path, the same word is the user's.
_KEYWORD = re.compile(
    r"""(?<![\w'"/\\.-])(y_true|y_score|sample_weight|pos_label|ignore_label|score_type|max_bins|"""
    r"""cost_f[pn]|drop_missing)(?:=True)?(?![\w'"/\\]|\.\w)"""
)
_OPTION_OF = {"y_true": "--label", "y_score": "--score", "sample_weight": "--weight"}

Options = dict[str, Any]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    parser = build_parser()
    options = {name: value for name, value in vars(parser.parse_args(arguments)).items() if value is not None}
    command = options.pop("command", None)
    if command and "rows" in options:
        parser.error("--rows is for the demonstration, which takes no command")
    if "data" in options:
        options.setdefault("progress", sys.stderr.isatty())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may be outside the terminal's alphabet
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {_in_options(message)}")
            return _COMMANDS[command](options)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _tell(f"error: {_in_options(error) or type(error).__name__}")
    except Exception:  # our own fault; Python's status for it, 1, would pass for a regression
        traceback.print_exc()
    return BAD_INPUT


def _demonstrate(options: Options) -> int:
    from fastml._cli.demonstration import race, report_on_breast_cancer

    report_on_breast_cancer()
    race(options.get("rows", _RACE_ROWS))
    return SUCCESS


def _evaluate(options: Options) -> int:
    as_json, html = options.pop("json"), _html_path(options)
    _type_labels(options)
    result = fastml.evaluate(options.pop("label"), options.pop("score"), **options)
    _report(result, as_json, html)
    return SUCCESS


def _compare(options: Options) -> int:
    from fastml.evaluation._comparison import read_margins

    as_json, html = options.pop("json"), _html_path(options)
    margins = read_margins(_by_name(options.pop("fail_if_worse", []), "--fail-if-worse"))
    models = _by_name(list(map(_model, options.pop("score"))), "--score")
    if thresholds := _by_name(options.pop("threshold", []), "--threshold"):
        shared = dict.fromkeys(models, thresholds.pop("")) if "" in thresholds else {}
        options["threshold"] = shared | thresholds
    _type_labels(options)
    result = fastml.compare(options.pop("label"), models, **options)
    regressions = result.regressions(**margins) if margins else []
    _report(result, as_json, html)
    for regression in regressions[:_REGRESSIONS_SHOWN]:
        _tell(_regression_line(regression, margins))
    if len(regressions) > _REGRESSIONS_SHOWN:
        _tell(f"... and {len(regressions) - _REGRESSIONS_SHOWN:,} more regressions")
    if margins and not regressions:
        _tell(f"no regression shown in {', '.join(margins)}")
    return REGRESSION if regressions else SUCCESS


def _describe(options: Options) -> int:
    as_json = options.pop("json")
    _report(fastml.stats.describe(options.pop("data"), **options), as_json, None)
    return SUCCESS


def _warmup(options: Options) -> int:
    fastml.warmup(**options)
    return SUCCESS


_COMMANDS = {
    None: _demonstrate,
    "evaluate": _evaluate,
    "compare": _compare,
    "describe": _describe,
    "warmup": _warmup,
}


def _model(score: str) -> tuple[str, str | list[str]]:
    name, _, columns = score.partition("=")
    return (name, columns.split(",")) if "," in columns else (score, score)


def _by_name(pairs: list[tuple[str, Any]], option: str) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{option} {repeated[0]}".strip() + " is given twice.")
    return dict(pairs)


def _html_path(options: Options) -> Path | None:
    """Checked before the data is read, which may take minutes."""
    if "html" not in options:
        return None
    path = Path(options.pop("html"))
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"--html must be a file in a folder that exists, got {str(path)!r}.")
    if path.resolve() in {Path(data).resolve() for data in options["data"]}:
        raise ValueError(f"--html would overwrite the data in {path}.")
    return path


def _type_labels(options: Options) -> None:
    """On a command line 1 and true are text. Give such labels the type that they have in the files."""
    given = {name: options[name] for name in _LABEL_OPTIONS if name in options}
    typed = {name: _typed(value) for name, value in given.items()}
    if typed != given and not _has_text_labels(options):
        options |= typed


def _typed(label: str | list[str]) -> Any:
    if isinstance(label, list):
        return list(map(_typed, label))
    if whole := re.fullmatch(r"([-+]?\d+)(\.0*)?", label):
        return int(whole[1])
    return {"true": True, "false": False}.get(label.lower(), label)


def _has_text_labels(options: Options) -> bool:
    from fastml._inputs.columns import read_column
    from fastml._sources.batches import Role
    from fastml._sources.opening import open_source

    role = Role.KEY if {"labels", "ignore_label"} & options.keys() else Role.BINARY_LABEL
    with closing(open_source(options["data"], {options["label"]: role}).batches) as batches:
        first = next(batches, None)
    categories = None if first is None else read_column(first.columns[0], "--label").categories
    return categories is not None and categories.dtype == object


def _report(result: Any, as_json: bool, html: Path | None) -> None:
    # In this order, a failure leaves neither half a report nor a new page.
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result)
    if html:
        result.to_html(html)
    try:
        print(text, flush=True)
    except BrokenPipeError:  # as under `head`; the verdict still counts
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _regression_line(regression: dict[str, Any], margins: dict[str, float]) -> str:
    from fastml._runtime.report import as_text

    keys = (regression["slice"] or {}).items()
    place = "for " + ", ".join(f"{name}={as_text(key)}" for name, key in keys) if keys else "overall"
    metric, pvalue = regression["metric"], regression["pvalue"]
    return (
        f"regression: {regression['model']} is worse {place}: {metric} {regression['difference']:+.4g} "
        f"(margin {margins[metric]:g}, p {'< 0.0001' if pvalue < 1e-4 else f'= {pvalue:.4f}'})"
    )


def _in_options(message: object) -> str:
    return _KEYWORD.sub(lambda word: _OPTION_OF.get(word[1], "--" + word[1].replace("_", "-")), str(message))


def _tell(message: str) -> None:
    print(f"fastml: {message}", file=sys.stderr)
