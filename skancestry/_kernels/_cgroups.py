"""The limits that Linux's control groups set on this process, as in a container or a cluster's job.

Each group is a folder, and its ancestors' limits hold too. Version 1 has a tree of folders for each
resource, and version 2 has one tree for all. Elsewhere than on Linux there are no limits.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# The file that lists this process's groups.
_MEMBERSHIPS = Path("/proc/self/cgroup")
# The folder under which the groups are mounted.
_MOUNT = Path("/sys/fs/cgroup")
# For versions 2 and 1: the files of the limit and of the usage, and the prefix of the statistics
# that include a group's descendants.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
# The usage counts these caches of files, which the kernel drops when the memory is needed.
_FILE_CACHES = ("active_file", "inactive_file")
# Version 1 writes a number near 2**63 where there is no limit.
_UNLIMITED_BYTES = 2**62


def memory_left() -> Iterator[int]:
    """The bytes that each group with a limit still allows."""
    for folder, (limit, usage, prefix) in _memory_limits():
        with suppress(OSError, ValueError):
            left = int((folder / limit).read_text()) - int((folder / usage).read_text())
            with suppress(OSError):
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                left += sum(int(stats.get(prefix + name, 0)) for name in _FILE_CACHES)
            yield max(left, 0)


def cpu_quota() -> int | None:
    """The cores' worth of time that the strictest group allows, rounded up; None for no limit."""
    quotas = []
    for folder in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # No limit is "max" in version 2, and -1 in version 1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


@cache
def _memory_limits() -> list[tuple[Path, tuple[str, str, str]]]:
    """List the groups that have a memory limit, with the names of their files.

    The list is cached, because searching each time would slow small fits.
    """
    found = []
    for folder in _groups("memory"):
        for files in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                if int((folder / files[0]).read_text()) < _UNLIMITED_BYTES:
                    found.append((folder, files))
    return found


def _groups(resource: str) -> Iterator[Path]:
    """The folders of this process's groups and their ancestors. Not all of them need exist.

    A container may be told its group's path on the host, and see that group as the root.
    """
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, resources, path = line.split(":", 2)
            if not resources or resource in resources.split(","):
                tree = _MOUNT / (resources and resource)
                group = Path(path.lstrip("/"))
                yield from (tree / each for each in (group, *group.parents))
