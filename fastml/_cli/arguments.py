"""The commands and their options. An option's `dest` is the keyword that it stands for."""

import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from functools import partial

import fastml

_STATUSES = "The exit status is 0 for success, 1 for a regression and 2 for bad input."


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="fastml",
        description="Evaluate and compare classifiers' predictions in Parquet, CSV, TSV and JSON Lines "
        "files. With no command, show a report on real data and race scikit-learn on this machine.",
        epilog=_STATUSES,
    )
    parser.add_argument("--version", action="version", version=f"fastml {fastml.__version__}")
    parser.add_argument("--rows", type=_race_rows, help="rows in the race (default: ten million)")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        # Abbreviations in scripts would break when an option is added.
        return commands.add_parser(
            name, help=summary, description=summary, epilog=_STATUSES, allow_abbrev=False
        )

    evaluate = command("evaluate", "Report the metrics of one model's scores.")
    _add_files(evaluate)
    _add_predictions(evaluate, "the positive class's score; or repeat it, with a column for each class")
    add = evaluate.add_argument
    add("--threshold", type=_number, metavar="T", help="predict positive at or above this score")
    add("--max-bins", type=int, metavar="N", help="use fixed memory, and give bounds on the AUC")

    compare = command("compare", "Compare models with a baseline on the same rows.")
    _add_files(compare)
    _add_predictions(compare, "a model's score, or NAME=COLUMN,COLUMN,... for many classes; repeat it")
    add = compare.add_argument
    add("--baseline", metavar="MODEL", help="the model to compare with (default: the first)")
    add(
        "--threshold",
        type=_named_number,
        action="append",
        metavar="[MODEL=]T",
        help="predict positive at or above this score, for all models or for one",
    )
    add("--confidence", type=float, metavar="LEVEL", help="of the intervals (default: 0.95)")
    add(
        "--fail-if-worse",
        type=_margin,
        action="append",
        metavar="METRIC=MARGIN",
        help="exit with 1 if a model is shown to be worse than the baseline by more than the margin, "
        "overall or in a slice; repeat it for more metrics",
    )

    _add_files(command("describe", "Count each column's values, and give the mean and range of numbers."))

    command("warmup", "Compile the kernels now, so that later runs don't wait.").add_argument(
        "--portable", action="store_true", help="compile for any common CPU, as for a container image"
    )
    return parser


def _add_files(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", metavar="FILE", help="files, folders or globs")
    add("--weight", "--sample-weight", dest="sample_weight", metavar="COLUMN", help="each row's weight")
    add("--json", action="store_true", help="print the result as JSON")
    add("--progress", action=BooleanOptionalAction, help="show a bar (default: in a terminal)")


def _add_predictions(parser: ArgumentParser, score_help: str) -> None:
    column = partial(parser.add_argument, metavar="COLUMN")
    column("--label", required=True, help="the true label")
    column("--score", required=True, action="append", help=score_help)
    column("--by", action="append", help="also evaluate each slice; repeat it for more keys")
    column("--groups", help="marks rows that belong together, such as one user's")
    column("--counts", help="how many identical observations each row stands for")
    add = parser.add_argument
    add("--pos-label", metavar="LABEL", help="the positive class, unless labels are 0/1, -1/+1 or booleans")
    add("--labels", nargs="+", metavar="LABEL", help="the class of each score column")
    add("--ignore-label", metavar="LABEL", help="leave out the rows with this label")
    add("--score-type", choices=["probability", "logit", "rank"], help="what the scores are")
    add("--cost-fp", type=_number, metavar="COST", help="of a false positive (default: 1)")
    add("--cost-fn", type=_number, metavar="COST", help="of a false negative (default: 1)")
    add("--drop-missing", action="store_true", help="leave out incomplete rows, and count them")
    add("--html", metavar="PATH", help="also write the report as one web page")


def _race_rows(text: str) -> int:
    if (n_rows := int(text) if text.replace("_", "").isdecimal() else 0) < 100:
        raise ArgumentTypeError("must be a whole number, at least 100")
    return n_rows


def _number(text: str) -> float:
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None


def _named_number(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    return name, _number(number)


def _margin(text: str) -> tuple[str, float]:
    metric, margin = _named_number(text) if "=" in text else ("", math.nan)
    if not metric or not 0 <= margin < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a metric and a margin of 0 or more, as in roc_auc=0.002")
    return metric, margin
