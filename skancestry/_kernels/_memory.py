"""Refuse work that cannot fit in memory before it starts."""

import psutil

from skancestry._kernels._cgroups import memory_left


def free_memory() -> int:
    """Return the bytes that the machine has free, or fewer if the job's cgroup allows fewer."""
    return min([psutil.virtual_memory().available, *memory_left()])


def require_memory(n_bytes: float, what: str, instead: str) -> None:
    """Raise if ``what`` needs more memory than is free."""
    free = free_memory()
    if n_bytes > free:
        raise ValueError(
            f"{what} would need about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. {instead}"
        )
