"""Remove the signs by which one reference could be picked out of the stored haplotypes.

A model holds each population's mean over the called references, beside their haplotypes. Whatever
the two differ by belongs to particular animals: to those that were left out of the haplotypes, or
to those whose missing calls were filled in. So the difference must be shared by several animals,
or else be removed.
"""

from __future__ import annotations

import numpy as np

from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._phaser import phase_references

# The fewest animals that must share such a difference. The sum of this many animals' genotypes does
# not reveal those of any one.
MIN_CROWD = 4
# A missing allele of a phased panel is copied from the haplotype that matches best in a run of this
# many sites. That is enough to tell haplotypes apart, and seldom spans a recombination.
_MATCHED_SITES = 64
# A missing allele is copied from one of at most this many haplotypes, which bounds the time.
_MAX_SOURCES = 128


def n_stored(n_animals: int, most: int) -> int:
    """Return how many of a population's animals to store, up to `most`.

    Either all are stored, or at least `MIN_CROWD` are left out.
    """
    return n_animals if n_animals <= most else min(most, n_animals - MIN_CROWD)


def phase_for_storage(
    panel: Panel,
    sites: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    rows: np.ndarray | None = None,
    earlier: tuple[DonorPanel, np.ndarray] | None = None,
) -> DonorPanel:
    """Phase the references as `phase_references` does, and hide which calls were missing.

    The rows are still whole animals, so deal the result before storing it.
    """
    donors = phase_references(panel, sites, rng, n_jobs, rows, earlier)
    X = panel.X.take(rows=np.concatenate(panel.members) if rows is None else rows)
    if X.call_counts().min() == X.shape[1]:
        return donors
    X = X if len(sites) == X.shape[1] else X.take(columns=sites)

    def unmarked(k: int) -> np.ndarray:
        alleles = donors.alleles(k)
        own = X.take(rows=slice(*donors.bounds[k : k + 2] // 2))
        if own.is_phased and len(alleles):
            _copy_missing_alleles(alleles, own.haplotypes().reshape(alleles.shape))
        _match_called_means(alleles, own.calls(), rng)
        return alleles

    return DonorPanel.pack(map(unmarked, range(len(donors.sizes))))


def _copy_missing_alleles(alleles: np.ndarray, given: np.ndarray) -> None:
    """Fill in `alleles` where `given` lacks them, from the best-matching haplotype.

    Filling in the major allele would show which calls were missing.
    """
    for start in range(0, given.shape[1], _MATCHED_SITES):
        run = given[:, start : start + _MATCHED_SITES]
        rows, sites = np.nonzero(run < 0)
        signs = np.array([-1, 1, 0], np.float32)[run]
        lacking, place = np.unique(rows, return_inverse=True)
        matches = (signs[lacking] @ signs[:_MAX_SOURCES].T)[place]
        offered = run[:_MAX_SOURCES, sites].T
        copied = offered[np.arange(len(rows)), np.where(offered < 0, -np.inf, matches).argmax(1)]
        alleles[rows[copied >= 0], start + sites[copied >= 0]] = copied[copied >= 0]


def _match_called_means(alleles: np.ndarray, calls: np.ndarray, rng: np.random.Generator) -> None:
    """Flip alleles of random haplotypes, until each site's count follows from its called mean.

    That changes about one allele for every three missing calls.
    """
    n_missing = (calls < 0).sum(axis=0)
    sites = np.flatnonzero((n_missing > 0) & (n_missing < min(MIN_CROWD, len(calls))))
    means = calls[:, sites].clip(0).sum(axis=0) / (len(calls) - n_missing[sites])
    excess = alleles[:, sites].sum(axis=0, dtype=int) - np.rint(len(calls) * means)
    while excess.any():
        sites, excess = sites[excess != 0], excess[excess != 0]
        can_flip = alleles[:, sites] == (excess > 0)
        rows = (can_flip + rng.random(can_flip.shape, np.float32) / 2).argmax(axis=0)
        alleles[rows, sites] ^= 1
        excess -= np.sign(excess)
