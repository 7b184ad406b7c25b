"""Fit a sample's shares and generations of mixing to a chain that is costly to run."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skancestry._solvers.decoders._pairs import Copies, by_copy
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._fitting import starting_shares

# One forward-backward pass. It takes the indices of c of the candidate populations, their shares
# and their generations since admixture, and returns each copy's posteriors, (2, n_windows, c).
Pass = Callable[[np.ndarray, np.ndarray, np.ndarray], Copies]

# Added to each gap, in cM, so that a haplotype can change state even between SNPs at one position.
_MIN_GAP = 0.001
# Added to each share after a pass, since EM could never leave a share of 0.
_MIN_SHARE = 1e-4
# A candidate whose posterior never reaches this value is left out of later passes.
_MIN_POSTERIOR = 0.05
# The generations since admixture that the first pass assumes, and the prior's mean.
_START_GENERATIONS = 6.0
# The bounds on the estimated generations since admixture.
_GENERATION_BOUNDS = (0.2, 200.0)


class SampleFit(NamedTuple):
    """One sample's posteriors over the candidates with the indices ``kept``.

    ``times`` holds the generations since admixture of each of those candidates.
    """

    copies: Copies
    kept: np.ndarray
    times: np.ndarray


def snp_gaps(windows: Windows) -> np.ndarray:
    """The cM before each SNP, infinite where a chromosome starts or there is no map."""
    gaps = np.diff(windows.places, prepend=0) + _MIN_GAP
    gaps[windows.bounds[:-1][np.isinf(windows.gaps)]] = np.inf
    return gaps


def as_copies(posteriors: np.ndarray, is_phased: bool) -> Copies:
    """Convert the posteriors of two haplotypes, or of genotypes' ancestry pairs, to `Copies`."""
    return Copies(posteriors, posteriors.argmax(axis=2)) if is_phased else by_copy(posteriors)


def fit_sample(
    run: Pass,
    shares: np.ndarray,
    gaps: np.ndarray,
    n_passes: int,
    *,
    generations: float | None = None,
    damping: float = 1.0,
    by_population: bool = False,
) -> SampleFit:
    """Run `n_passes` passes, re-estimating the shares and generations after each.

    Returns the last pass. `gaps` are the cM before each window. If `generations` is given it stays
    fixed. The chain runs with the generations multiplied by `damping`.
    """
    shares = starting_shares(shares)
    kept = np.arange(len(shares))
    times = np.full(len(shares), generations or _START_GENERATIONS)
    copies = run(kept, shares, damping * times)
    for _ in range(n_passes - 1):
        is_kept = copies.probabilities.max(axis=(0, 1)) > _MIN_POSTERIOR
        kept = kept[is_kept]
        times = times[is_kept]
        found = copies.probabilities[..., is_kept]
        shares = found.mean(axis=(0, 1), dtype=float) + _MIN_SHARE
        shares /= shares.sum()
        if generations is None:
            times = _matching_times(found, gaps, shares, times, by_population)
        copies = run(kept, shares, damping * times)
    return SampleFit(copies, kept, times)


def _matching_times(
    probabilities: np.ndarray,
    gaps: np.ndarray,
    shares: np.ndarray,
    times: np.ndarray,
    by_population: bool,
) -> np.ndarray:
    """Estimate the generations since admixture by the method of moments.

    At the estimate, each population's tracts are expected to end as often as in the posterior.
    """
    is_linked = np.isfinite(gaps[1:])
    changes = np.abs(np.diff(probabilities, axis=1))[:, is_linked].sum(axis=(0, 1)) / 2
    arrivals = shares * times / (shares @ times)
    exposures = 2 * gaps[1:][is_linked].sum() / 100 * shares * (1 - arrivals)
    # The prior adds one tract end, so that a population with none gets the common time.
    common = (changes.sum() + 1) / (exposures.sum() + 1 / _START_GENERATIONS)
    own = (changes + 1) / (exposures + 1 / common)
    return np.clip(own if by_population else np.full(len(shares), common), *_GENERATION_BOUNDS)
