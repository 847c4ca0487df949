"""Imports point down the layers, and nothing heavy is imported before it is needed."""

import ast
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import fastml

PACKAGE = Path(fastml.__file__).parent
LAYERS = [
    {"__init__", "__main__", "_cli", "dask", "integrations", "kernels"},
    {"model_selection"},
    {"evaluation"},
    {"feature_selection", "impute", "metrics", "preprocessing", "sampling", "stats"},
    {"_base", "_sources"},
    {"_inputs"},
    {"_primitives"},
    {"_runtime"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
OPTIONAL = {
    "dask",
    "distributed",
    "duckdb",
    "lightgbm",
    "matplotlib",
    "pandas",
    "polars",
    "pyarrow",
    "xgboost",
}
REQUIRED = {"joblib", "numba", "numpy", "psutil", "scipy", "sklearn", "tqdm"}

# Each step runs after those before it, in one fresh interpreter, and must leave these unimported.
STEPS = {
    "import fastml": ("import fastml", OPTIONAL | REQUIRED),
    "stats": (
        """
X = [[1.0, 5.0], [2.0, None], [4.0, 7.0]]
fastml.stats.Moments().update(X).var(), str(fastml.stats.describe(X)), fastml.stats.quantiles(X, [0.5])
""",
        OPTIONAL | {"sklearn"},
    ),
    "metrics": (
        """
import inspect
y, guess, scores = [0, 1, 1, 0, 1, 0], [0, 1, 0, 0, 1, 1], [0.1, 0.9, 0.4, 0.3, 0.8, 0.6]
from fastml._runtime.lazy import implemented_names
for name in implemented_names(fastml.metrics):
    if inspect.isfunction(metric := getattr(fastml.metrics, name)):
        needed = [p.name for p in inspect.signature(metric).parameters.values() if p.default is p.empty]
        if len(needed) == 2 and needed[0] in ("y_true", "y1"):
            options = {"k": 1} if name == "top_k_accuracy_score" else {}  # else scikit-learn's warning
            metric(y, guess if needed[1] in ("y_pred", "y2") else scores, **options)
fastml.metrics.ConfusionCounts().update(y, guess).fbeta_score(beta=2)
fastml.metrics.delong_test(y, scores, scores[::-1]), fastml.metrics.mcnemar_test(y, guess, guess[::-1])
""",
        OPTIONAL | {"sklearn"},
    ),
    "evaluate": (
        "str(fastml.evaluate(y, scores)), fastml.Evaluator().update(y, scores).result().to_dict()",
        OPTIONAL | {"sklearn"},
    ),
    "every mirrored module": (
        "from fastml import feature_selection, impute, model_selection, preprocessing, sampling",
        OPTIONAL - {"pandas", "pyarrow"},  # scikit-learn imports these if they are installed
    ),
}


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports():
    """Each file of the package with each dotted name that it imports, at any depth of nesting."""
    for path in sorted(PACKAGE.rglob("*.py")):
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, [*module.split("."), alias.name]) for alias in node.names)
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                yield path, re.sub(r"^f?'|'$", "", ast.unparse(node.args[0])).split(".")


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def offenders(is_wrong):
    return [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for path, name in imports()
        if is_wrong(part_of(path), *name)
    ]


def test_every_part_has_a_layer():
    assert set(map(part_of, PACKAGE.rglob("*.py"))) <= DEPTH.keys()


def test_imports_never_point_up():
    """So a primitive imports no feature. Only `data=` reaches up, when it is handed a Dask frame."""

    def points_up(part, library, target="__init__", *_):
        is_named = target.isidentifier() and target != "__version__"
        return library == "fastml" and is_named and DEPTH.get(target, DEPTH["__init__"]) < DEPTH[part]

    assert offenders(points_up) == ["evaluation/_evaluate.py imports fastml.dask._from_data"]


def test_evaluation_has_no_import_cycle():
    modules, graph = set(map(module_of, PACKAGE.glob("evaluation/**/*.py"))), defaultdict(set)
    for path, name in imports():
        graph[module_of(path)] |= modules & {".".join(name), ".".join(name[:-1])}
    assert modules & set(TopologicalSorter(graph).static_order())  # a CycleError names the modules


def test_no_folder_has_more_than_20_modules():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py") if path.stem != "__init__")
    assert not {folder.name: size for folder, size in sizes.items() if size > 20}


def test_no_kernel_is_defined_where_the_cache_cannot_see_it():
    """An overload's body is not among the globals of its caller, so an edit to it would go unnoticed."""
    assert not offenders(lambda _, library, *names: library == "numba" and "overload" in "".join(names))


def test_no_private_name_of_scikit_learn_is_imported():
    def is_private(_, library, *names):
        return library == "sklearn" and any(name.startswith("_") for name in names)

    assert not offenders(is_private)


@pytest.fixture(scope="module")
def imported_after():
    report = "print(json.dumps(list(sys.modules)))"
    script = "\n".join(["import json, sys", *(f"{code}\n{report}" for code, _ in STEPS.values())])
    done = subprocess.run([sys.executable, "-c", script], cwd=PACKAGE.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(STEPS, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("step", STEPS)
def test_nothing_heavy_is_imported_on_the_way(imported_after, step):
    assert not STEPS[step][1].intersection(imported_after[step])


@pytest.mark.parametrize("name", ["nowhere", "a.b", "_nowhere"])
def test_other_names_are_no_attributes(name):
    assert not hasattr(fastml, name)
