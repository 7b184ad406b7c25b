"""A job's limits, from mock files in the layouts of both versions of cgroups."""

from types import SimpleNamespace

import pytest

from skancestry._kernels import _cgroups, _threads, free_memory, require_memory, thread_count

MB = 10**6
NO_LIMIT_V1 = 2**63 - 4096


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Write the process's memberships, and the groups' files. The host has 64 cores."""
    blas = SimpleNamespace(user_api="blas", num_threads=64)
    blas.set_num_threads = lambda count: setattr(blas, "num_threads", count)
    monkeypatch.setattr(_cgroups, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(_cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(_threads, "cpu_count", lambda: 64)
    monkeypatch.setattr(_threads.numba, "get_num_threads", lambda: 64)
    monkeypatch.setattr(
        _threads, "ThreadpoolController", lambda: SimpleNamespace(lib_controllers=[blas])
    )

    def write(memberships, files):
        if memberships:
            (tmp_path / "memberships").write_text(memberships)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return blas

    def forget_limits():
        _cgroups._memory_limits.cache_clear()
        _threads._allowed_cores.cache_clear()

    forget_limits()
    yield write
    forget_limits()


LAYOUTS = {
    "version 2, limits on an ancestor": (
        "0::/slurm/job_7/step_0\n",
        {
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/step_0/cpu.max": "max 100000",
            "slurm/job_7/memory.max": 100 * MB,
            "slurm/job_7/memory.current": 90 * MB,
            "slurm/job_7/memory.stat": f"anon {60 * MB}\nactive_file {10 * MB}\n"
            f"inactive_file {20 * MB}",
            "slurm/job_7/cpu.max": "250000 100000",
            "slurm/memory.max": 900 * MB,
            "slurm/memory.current": 100 * MB,
            "slurm/cpu.max": "800000 100000",
        },
    ),
    "version 2, a container": (
        "0::/\n",
        {"memory.max": 50 * MB, "memory.current": 10 * MB, "cpu.max": "300000 100000"},
    ),
    "version 1, a job": (
        "5:cpuset:/other\n4:memory:/jobs/7\n3:cpu,cpuacct:/jobs/7\n1:name=systemd:/\n0::/\n",
        {
            "memory/memory.limit_in_bytes": NO_LIMIT_V1,
            "memory/jobs/7/memory.limit_in_bytes": 100 * MB,
            "memory/jobs/7/memory.usage_in_bytes": 90 * MB,
            "memory/jobs/7/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MB}",
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100_000,
            "cpu/jobs/7/cpu.cfs_quota_us": 150_000,
            "cpu/jobs/7/cpu.cfs_period_us": 50_000,
        },
    ),
    "version 1, a container that is told the host's path": (
        "4:memory:/docker/1f2e\n3:cpu,cpuacct:/docker/1f2e\n",
        {
            "memory/memory.limit_in_bytes": 50 * MB,
            "memory/memory.usage_in_bytes": 10 * MB,
            "cpu/cpu.cfs_quota_us": 300_000,
            "cpu/cpu.cfs_period_us": 100_000,
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_and_threads_keep_to_the_jobs_limits(job, layout):
    blas = job(*LAYOUTS[layout])
    assert free_memory() == 40 * MB
    with pytest.raises(ValueError, match="The work would need"):
        require_memory(41 * MB, "The work", "")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 8)] == [3, 3, 2, 8]
    assert blas.num_threads == 3


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        (None, {}),
        ("0::/user\n", {"user/memory.max": "max", "user/cpu.max": "max 100000"}),
        ("4:memory:/\n", {"memory/memory.limit_in_bytes": NO_LIMIT_V1}),
        ("0::/\n", {"memory.max": "", "cpu.max": ""}),
    ],
)
def test_without_limits_the_machine_counts(job, memberships, files):
    blas = job(memberships, files)
    assert not list(_cgroups.memory_left())
    assert thread_count() == blas.num_threads == 64
