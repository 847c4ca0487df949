import psutil
import pytest

from fastml._runtime import limits

LAYOUTS = {
    "version 2, in a container": ("0::/", {"memory.max": "1000"}, [1000]),
    "version 2, limited further up": (
        "0::/pod/job",
        {"pod/job/memory.max": "max", "pod/memory.max": "2000"},
        [2000],
    ),
    "version 1, in a container": (
        "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/",
        {"memory/memory.limit_in_bytes": "3000"},
        [3000],
    ),
    "version 1, on a host": ("4:memory:/job:7", {"memory/job:7/memory.limit_in_bytes": "4000"}, [4000]),
    "no limit": ("0::/", {}, []),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_limits_of_a_control_group_are_found(layout, tmp_path):
    membership, settings, expected = LAYOUTS[layout]
    files = {f"sys/fs/cgroup/{name}": text for name, text in settings.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(limits.cgroup_limits(tmp_path)) == expected


def test_a_system_without_control_groups_has_no_such_limit(tmp_path):
    assert not list(limits.cgroup_limits(tmp_path))


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has control groups")
def test_the_lowest_limit_holds(monkeypatch):
    monkeypatch.setattr(limits, "cgroup_limits", lambda root: [2**63, 5000])
    assert limits.memory_limit.__wrapped__() == 5000
