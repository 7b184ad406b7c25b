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
    """Sample from a flat likelihood. That needs nothing which the fit compiles in the meantime."""
    import numpy as np

    from skancestry._solvers.genome._windows import Windows
    from skancestry._solvers.linkage.likelihood._evaluation import Weights, make_likelihood
    from skancestry._solvers.linkage.likelihood._genome import Genome
    from skancestry._solvers.linkage.likelihood._homozygosity import NO_HOMOZYGOSITY
    from skancestry._solvers.linkage.prior._prior import closed_prior
    from skancestry._solvers.linkage.sampler._genomes import draw_genomes
    from skancestry._solvers.linkage.sampler._search import Effort, sample_states, simple_crosses
    from skancestry._solvers.linkage.sampler._target import make_target
    from skancestry._solvers.linkage.summaries._draws import AncestryDraws
    from skancestry._solvers.linkage.summaries._estimate import Clades, least_loss

    genome, rng = Genome(Windows.in_file_order(4, 4), 0.0, is_exact=True), np.random.default_rng(0)
    linked = genome.linked._replace(near=np.ones((2, 2, *genome.layout.shape), np.float32))
    flat = make_likelihood(linked, genome.unlinked, NO_HOMOZYGOSITY, Weights())
    halves = np.full(2, 0.5)
    target = make_target(flat, closed_prior(2), halves[None])
    effort = Effort(pilot=20, shortest=20, longest=40, n_chains=2, n_draws=10)
    states = sample_states(target, simple_crosses(target), halves, effort, rng).draws.ravel()
    draws = AncestryDraws.of(states, *draw_genomes(flat, states, 2, rng), np.arange(2))
    least_loss(Clades.of(1 - np.eye(2)), draws.populations, draws.shares)


if __name__ == "__main__":
    _compile_sampler()
