"""What `LinkageHMM` keeps of the references."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from skancestry._kernels import record
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.scorers._block_haplotypes import HaplotypeModel

# The call rates at which the likelihoods' weights are learned.
CALL_RATES = (1 / 16, 1 / 4, 1.0)
# The part of a fading factor that is left at each of them.
_UNFADED_PARTS = np.linspace(0, 1, len(CALL_RATES))
# The scatter of a model that no held-out cross has tested. Tested ones ask for 0 to twice this.
UNTESTED_SCATTER = 0.03
# References with this ``relatedness``, as of families of three half sibs, are of one herd.
_RELATEDNESS_OF_A_HERD = 1 / 3


@record
@dataclass(frozen=True, eq=False, kw_only=True)
class LinkageModel:
    """The populations' alleles, in the order of the windows, and how far to trust them.

    Attributes
    ----------
    window_size : float
        In cM; NaN where the SNPs count as unlinked.
    frequencies : ndarray of shape (n_populations, n_snps)
        The posterior means of the allele frequencies.
    inbreeding : ndarray of shape (n_populations,)
        The part that each population's purebreds lack of the heterozygotes that those predict.
    redundancy : ndarray of shape (n_windows,)
        How many other SNPs of a window repeat each one, through linkage disequilibrium.
    weights : ndarray of shape (len(CALL_RATES), 2)
        The powers of the frequency likelihood and of the copying likelihood, used together.
    unlinked_weights : ndarray of shape (len(CALL_RATES),)
        The power of the frequency likelihood, used by itself.
    donors : DonorPanel or None
        The references' haplotypes, unless they add nothing to the frequencies.
    copied_snps : ndarray of bool, or None
        The SNPs at which the donors are kept.
    copying_rate : float
        A haplotype's changes of donor per cM, times the number of donors.
    recombination, pseudocount : float
        The smoothing of the donors' haplotypes, for a sample with too few calls to phase.
    population_confusion : ndarray of shape (n_populations, n_populations), or None
        How often a window from the row's population is best matched by the column's donors.
    tempering : float
        The power of a whole genome's likelihood. It is below 1 where held-out purebreds carry long
        stretches of other populations.
    sharpening : float
        The factor on ``weights`` for one window by itself, whose neighbours repeat nothing.
    relatedness : float
        From 0 for unrelated references to nearly 1 for one family a population.
    selection : float
        From 0 for SNPs as they come, to 1 for those that were chosen for their differences.
    scatter : float
        The error of a mixed parent's shares that held-out crosses show beyond their posteriors.
    on_smaller_chip, shared_snps : ndarray of bool, or None
        Without a map: the populations that lack many SNPs, and the SNPs that all of them have.
    expectations : Expectations or None
        The prior, where it is not the usual one.
    """

    window_size: float
    frequencies: np.ndarray
    inbreeding: np.ndarray
    redundancy: np.ndarray
    weights: np.ndarray
    unlinked_weights: np.ndarray
    donors: DonorPanel | None = None
    copied_snps: np.ndarray | None = None
    copying_rate: float = 0.0
    recombination: float = HaplotypeModel.recombination
    pseudocount: float = HaplotypeModel.pseudocount
    population_confusion: np.ndarray | None = None
    tempering: float = 1.0
    sharpening: float = 1.0
    relatedness: float = 0.0
    selection: float = 0.0
    scatter: float = UNTESTED_SCATTER
    on_smaller_chip: np.ndarray | None = None
    shared_snps: np.ndarray | None = None
    expectations: Expectations | None = None

    @property
    def prior_expectations(self) -> Expectations:
        """Its own ``expectations``, or else the usual ones."""
        one_herd = min(self.relatedness / _RELATEDNESS_OF_A_HERD, 1.0)
        usual = Expectations.usual(len(self.frequencies), one_herd, self.selection)
        return self.expectations or usual

    def weights_at(self, call_rate: float) -> list[float]:
        """Fewer calls repeat each other less, so each counts for more."""
        return [_interpolate(call_rate, each) for each in self.weights.T]

    def unlinked_weight_at(self, call_rate: float) -> float:
        """Below the least of `CALL_RATES` it goes on to 1, since lone calls repeat nothing."""
        nearness = min(call_rate / CALL_RATES[0], 1.0)
        return 1 - nearness * (1 - _interpolate(call_rate, self.unlinked_weights))

    def tempering_at(self, call_rate: float) -> float:
        """Fewer calls cannot see the foreign stretches of purebreds, so they need no discount."""
        return _faded(call_rate, self.tempering)

    def sharpening_at(self, call_rate: float) -> float:
        """Fewer calls repeat less from window to window, and their weights already count that."""
        return _faded(call_rate, self.sharpening)


def with_unseen_alleles(frequencies: np.ndarray, n_references: float) -> np.ndarray:
    """Laplace's rule: one more of each allele, in the whole panel.

    Shrinking the populations towards each other cannot give them an allele that all the references
    happen to lack. Without this, a small panel's own animals would seem to be of unknown origin.
    """
    unseen = np.float32(1 / (2 * n_references + 2))
    return unseen + (1 - 2 * unseen) * frequencies


def _faded(call_rate: float, factor: float) -> float:
    """A `factor` that holds for full calls, and fades to 1 at the lowest of `CALL_RATES`."""
    return 1 + (factor - 1) * _interpolate(call_rate, _UNFADED_PARTS)


def _interpolate(call_rate: float, values: np.ndarray) -> float:
    """Linearly in the logarithm of the call rate, in which `CALL_RATES` are evenly spaced."""
    place = math.log(max(call_rate / CALL_RATES[0], 1), CALL_RATES[1] / CALL_RATES[0])
    below = min(int(place), len(CALL_RATES) - 2)
    return float(values[below] + (place - below) * (values[below + 1] - values[below]))
