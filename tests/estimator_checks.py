"""What every transformer must pass: scikit-learn's estimator checks, and a plain pickle."""

import io
import pickle
import warnings
from functools import partial
from unittest import SkipTest

import numpy as np
from sklearn.utils import estimator_checks as checks

from fastml._runtime.stored import Stored

# scikit-learn runs these on its own transformers, but leaves them out of `check_estimator`.
FRAME_CHECKS = [
    checks.check_dataframe_column_names_consistency,
    checks.check_get_feature_names_out_error,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_global_output_transform_pandas,
    checks.check_set_output_transform_polars,
    checks.check_global_set_output_transform_polars,
]


def check_transformer(transformer, expected_failures=()):
    """Run every check. Those named in `expected_failures` must fail, and no others."""
    name = type(transformer).__name__
    standard = [check for _, check in checks.estimator_checks_generator(transformer)]
    failures = {}
    for check in [*standard, *(partial(check, name) for check in FRAME_CHECKS)]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                check(transformer)
            except SkipTest:
                continue
            except Exception as error:
                failures[check.func.__name__] = error
    if unexpected := sorted(failures.keys() - set(expected_failures)):
        raise ExceptionGroup(f"{name} fails {unexpected}", [failures[check] for check in unexpected])
    assert failures.keys() == set(expected_failures), "an expected failure passed"


def assert_plain_pickle(fitted, foreign=()):
    """The pickle holds only NumPy data, built-in values, our public classes and `foreign` packages."""

    class PlainUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            if module.partition(".")[0] not in ("numpy", "builtins", *foreign):
                assert isinstance(found, type) and issubclass(found, Stored), f"{module}.{name}"
                assert "._" not in f"{module}.{name}", f"{module}.{name} is private"
            return found

    assert "fastml_format" in fitted.__getstate__()
    loaded = PlainUnpickler(io.BytesIO(pickle.dumps(fitted))).load()
    assert vars(loaded).keys() == vars(fitted).keys()
    return loaded


def dense(X):
    """Any table as an array."""
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)
