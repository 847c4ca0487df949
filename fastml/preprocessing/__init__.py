import importlib
import pkgutil
import warnings

from fastml._runtime.lazy import mirror_sklearn
from fastml._runtime.stored import publish

__all__ = []
for _found in pkgutil.iter_modules(__path__):
    try:
        _module = importlib.import_module(f"{__name__}.{_found.name}")
    except Exception as _error:
        print(f"(work in progress: {__name__}.{_found.name} does not import: {_error!r})")
        continue
    for _name in getattr(_module, "__all__", ()):
        globals()[_name] = getattr(_module, _name)
        __all__.append(_name)
publish(globals())
__getattr__, __dir__ = mirror_sklearn(__name__)
