"""Test whether a sample's given phase has many switch errors."""

import numpy as np

from skancestry._solvers.hmm._donor_chain import DonorChain
from skancestry._solvers.hmm._site_chain import AncestryMoves

# About this many heterozygous SNPs are tested, which measures a rate of 5% to about one point.
_N_HETEROZYGOTES = 1500
# The switch error rates per heterozygous SNP at which the likelihood is evaluated.
_RATES = np.linspace(0, 0.5, 101)
# The highest acceptable switch error rate per heterozygous SNP. It is about that of our own
# phasing, so a worse given phase adds nothing.
_MAX_RATE = 0.025
# A higher rate must win by this many nats, since sparse SNPs say little about the rate.
_MIN_EVIDENCE = 4.0


def is_sound(chain: DonorChain, moves: AncestryMoves, pair: np.ndarray) -> bool:
    """Return False if the haplotypes clearly have too many switch errors.

    `chain` must have one layer.
    """
    sites = np.flatnonzero((pair[0] + pair[1] == 1) & (moves.stay[:, 0] > 0))
    ratios = switch_ratios(chain, moves, pair, sites[:: 1 + len(sites) // _N_HETEROZYGOTES])
    fits = np.log1p(np.outer(_RATES, ratios - 1)).sum(axis=1)
    return bool(fits.max() < fits[_RATES <= _MAX_RATE].max() + _MIN_EVIDENCE)


def switch_ratios(
    chain: DonorChain, moves: AncestryMoves, pair: np.ndarray, sites: np.ndarray
) -> np.ndarray:
    """Return the likelihood ratio of swapping the two haplotypes from each of `sites` onward."""
    weights = 1 / np.where(chain.priors > 0, chain.priors, np.inf).ravel()
    before = [chain.one_way(moves, alleles, False, sites - 1)[1] * weights for alleles in pair]
    after = [chain.one_way(moves, alleles, True, sites)[1] for alleles in pair]
    stay = moves.stay[sites, 0].astype(float)
    (own, crossed), (other_crossed, other) = (
        [stay * np.vecdot(left, right) + 1 - stay for right in after] for left in before
    )
    return crossed * other_crossed / (own * other)
