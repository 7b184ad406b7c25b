"""On a first run, compile the sampler on a second core while the fit compiles what precedes it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_USERS_OF_SAMPLER = ("AutoAncestry", "LinkageHMM", "DBAncestry")


@contextmanager
def compiling_alongside(estimator: Any) -> Iterator[None]:
    """The other process only fills numba's cache. If it fails, the fit compiles for itself."""
    if type(estimator).__name__ not in _USERS_OF_SAMPLER or not _would_help(estimator.n_jobs):
        yield
        return
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet) as process:
        try:
            yield
        finally:
            process.terminate()


def _would_help(n_jobs: int | None) -> bool:
    from skancestry._kernels import thread_count
    from skancestry._kernels._jit import has_empty_cache
    from skancestry._solvers.linkage.sampler._metropolis import run_chains

    return thread_count(n_jobs) > 1 and has_empty_cache(run_chains)


def _compile_sampler() -> None:
    """Sample nothing, and then one sample. The largest loop comes first, so that it ends in time."""
    import numpy as np

    from skancestry._genotypes import GeneticMap
    from skancestry._solvers.genome._sample import Sample
    from skancestry._solvers.genome._windows import Windows
    from skancestry._solvers.linkage._reader import LinkageReader
    from skancestry._solvers.linkage._state import STATE
    from skancestry._solvers.linkage.likelihood._evaluation import Weights, make_likelihood
    from skancestry._solvers.linkage.likelihood._homozygosity import NO_HOMOZYGOSITY
    from skancestry._solvers.linkage.sampler._metropolis import score_trees
    from skancestry._solvers.linkage.sampler._target import make_target
    from skancestry._solvers.linkage.tuning._fit import model_of_frequencies

    window_size = 10.0
    windows = Windows.along(GeneticMap.build(np.ones(40), 10**6 * np.arange(1, 41)), window_size)
    model = model_of_frequencies(np.repeat([[0.2], [0.8]], 40, axis=1), windows, window_size)
    reader = LinkageReader(model, windows)
    genome = reader.genome
    blank = make_likelihood(genome.linked, genome.unlinked, NO_HOMOZYGOSITY, Weights())
    score_trees(make_target(blank, reader.prior, np.ones((1, 1))), np.empty(0, STATE))
    reader(Sample(np.ones(40, np.int8)), 0)


if __name__ == "__main__":
    _compile_sampler()
