"""The private paths that pickles of version 0.1.0 name, translated to today's objects.

A module that is gone is imported as a stand-in. One that still exists is given the names that left it.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Old module -> old name -> today's module and name. First, the public functions that have left their module.
MOVED = {
    f"fastml.{path}": {name: (f"fastml.{path.partition('.')[0]}", name) for name in names}
    for path, names in {
        "metrics._agreement": ["confusion_matrix", "multilabel_confusion_matrix"],
        "metrics._bootstrap": ["bootstrap"],
        "metrics._curves": ["best_threshold"],
        "metrics._paired_tests": ["delong_test", "mcnemar_test"],
        "metrics._probability_losses": ["brier_score_loss", "log_loss"],
        "stats._moments": ["describe"],
    }.items()
}
MOVED["fastml.integrations"] = {"PatchedFunction": (__name__, "_sklearn_function")}

# The private classes inside results, each with the name of what stands in for it while it is loaded.
_CLASSES = {
    "_core": {},
    "_core.confidence": {"Clustering": "Fields", "Outcomes": "Fields"},
    "_core.influence": {"Clusters": "Attributes"},
    "_core.keys": {"Keying": "Attributes"},
    "_core.ranking": {"Block": "Fields", "Ranking": "Attributes"},
    "_core.rows": {"Rows": "Attributes"},
    "_core.slices": {"_Bucket": "Fields", "SlicedRanking": "Attributes"},
    "_core.summary": {"Summary": "Fields"},
    "dask._evaluate": {"SpreadEvaluation": "OldEvaluation"},
    "evaluation._binary": {"BinaryEvaluation": "OldEvaluation", "Measured": "Attributes", "Slices": "Fields"},
    "evaluation._figures": {"BinaryFigures": "Attributes", "Grouped": "Fields"},
    "evaluation._multiclass": {"MulticlassEvaluation": "OldEvaluation", "MulticlassFigures": "Attributes"},
}
for _module, _names in _CLASSES.items():
    MOVED.setdefault(f"fastml.{_module}", {}).update(
        {old: ("fastml.evaluation._migration", new) for old, new in _names.items()}
    )


def _sklearn_function(package: str, name: str) -> Any:
    """What a function that was pickled under the patch stood for."""
    return getattr(import_module(f"sklearn.{package}"), name)


def _fill(module: ModuleType) -> None:
    for old_name, (home, name) in MOVED[module.__name__].items():
        setattr(module, old_name, getattr(import_module(home), name))


def restore_names(package: str) -> None:
    """Give the modules that a package has just imported, and the package itself, their old names."""
    for path in MOVED:
        if f"{path}.".startswith(f"{package}.") and path in sys.modules:
            _fill(sys.modules[path])


class _StandIns:
    """The last finder that an import asks, so it sees only the modules that no longer exist."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _fill(module)


sys.meta_path.append(_StandIns())
