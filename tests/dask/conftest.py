import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def shared_client(tmp_path_factory):
    """Two worker processes on loopback, which are restarted if they die."""
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", local_directory=tmp_path_factory.mktemp("dask"), **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(shared_client):
    """Runs a test on the cluster."""
    # By name: a restarted worker is sent the configuration, and a client can't be pickled.
    with shared_client.as_current(), dask.config.set(scheduler="distributed"):
        yield shared_client


@pytest.fixture(autouse=True)
def in_process():
    """Without the cluster, tasks run in the test's own thread."""
    with dask.config.set(scheduler="synchronous"):
        yield
