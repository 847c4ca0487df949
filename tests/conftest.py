import os

import pytest
from hypothesis import HealthCheck, settings

import fastml
from fastml._runtime import pool

COMMON = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("seeded", derandomize=True, max_examples=40, **COMMON)
settings.register_profile("explore", max_examples=2000, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture
def tiny_chunks(monkeypatch):
    """Chunks of a few values on three threads, so that small inputs take the paths of large ones."""
    monkeypatch.setattr(pool, "_shrink_bits", 14)
    with fastml.threads(3):
        yield


@pytest.fixture(params=["whole", "chunked"])
def either_path(request):
    """Runs a test once as it is and once in tiny chunks."""
    if request.param == "chunked":
        request.getfixturevalue("tiny_chunks")
