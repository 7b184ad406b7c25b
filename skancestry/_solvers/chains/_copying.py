"""The Li and Stephens copying model with a layer for each ancestry, as in Hapmix and Hapaa."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import record, run_each
from skancestry._solvers.chains._decoding import snp_gaps
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._donor_chain import DonorBits, DonorChain
from skancestry._solvers.hmm._site_chain import AncestryMoves
from skancestry._solvers.phasing._donor_panel import deal, dealt_stretches, window_places

# Hapmix's chance of copying another population's donor, from which the learning starts.
_START_MISCOPYING = 0.05
# Hapmix's mutation parameter. Divided by about the number of donors, it gives the allele error when
# an ancestry copies a donor of its own population.
_MUTATION = 0.2
# Hapmix's error in copying a donor of another population.
_MISCOPIED_ERROR = 0.01
# The rates of donor changes per cM that are tried, from a closed line to a large outbred
# population.
_RATES = 4.0 ** np.arange(-3, 3)
# The rates per cM of switching to a donor's other haplotype that are tried. They stand for the
# references' phase errors, from a true phase to a poor one.
_CROSSING_RATES = (0.0, 0.03, 0.1, 0.3, 1.0)
# A population's rates are fitted to this many of its haplotypes, since more hardly change them.
_N_PROBES = 12
# The rates are fitted on the first SNPs only, up to this many, since more hardly change them.
_PROBED_SNPS = 8000
# An ancestry copies from this many of its nearest populations, since each costs time.
_N_SOURCES = 6
# A population that is copied less than this is dropped as a source.
_MIN_SOURCE = 0.002
# The EM steps that estimate the source populations. Each costs a pass over the probe haplotypes.
_EM_STEPS = 3


@record
@dataclass(frozen=True, eq=False)
class CopyingModel:
    """The donors, and how each ancestry copies from them.

    Ancestry k changes donor ``rates[k]`` times per cM, and draws the new one from population l with
    probability ``sources[k, l]``. It switches to its donor's other haplotype ``crossing_rate``
    times per cM.
    """

    donors: DonorBits
    rates: np.ndarray
    sources: np.ndarray
    crossing_rate: float

    def __post_init__(self) -> None:
        if self.sources.shape != self.donors.sizes.shape * 2:
            raise ValueError("The donors do not fit the populations.")

    @classmethod
    def fit(
        cls,
        panel: Panel,
        rng: np.random.Generator,
        n_jobs: int | None,
        *,
        learns_sources: bool = False,
        learns_crossings: bool = False,
    ) -> CopyingModel:
        """Fit to a phased panel, by the likelihood of references that may not copy their family."""
        n = len(panel.members)
        gaps = snp_gaps(panel.windows)[:_PROBED_SNPS]
        probed = DonorBits.pack(panel.haplotypes(k)[:, : len(gaps)] for k in range(n))
        probes = [_Probes.draw(panel, k, probed, gaps, rng) for k in range(n)]
        rates = np.array(run_each(lambda k: probes[k].likeliest_rate(), n, n_jobs))
        rates[np.isnan(rates)] = np.median(np.append(rates[~np.isnan(rates)], np.median(_RATES)))
        sources, crossing_rate = np.eye(n), 0.0
        if learns_sources and n > 1:
            # Use one rate for all. Otherwise the ancestry that keeps its donors longest would claim
            # the others' long matches too.
            rates[:] = np.exp(np.log(rates).mean())
            near = panel.neighbours()[:, :_N_SOURCES]
            sources = np.array(run_each(lambda k: probes[k].sources(rates[k], near[k]), n, n_jobs))
        if learns_crossings:
            fits = run_each(
                lambda k: [probes[k].log_likelihood(rates[k], each) for each in _CROSSING_RATES],
                n,
                n_jobs,
            )
            crossing_rate = _CROSSING_RATES[np.sum(fits, axis=0).argmax()]
        stretches = dealt_stretches(window_places(panel.windows))
        dealt = (_dealt(panel.haplotypes(k), stretches, rng, learns_crossings) for k in range(n))
        return cls(DonorBits.pack(dealt), rates, sources, crossing_rate)

    def chain(self, ancestries: np.ndarray, gaps: np.ndarray) -> DonorChain:
        """Return the chain that has a layer for each of `ancestries`."""
        miscopies = _miscopies(self.donors.sizes, ancestries)
        crossings = _crossings(gaps, self.crossing_rate)
        return self.donors.chain(self.sources[ancestries], miscopies, crossings)

    def moves(
        self, ancestries: np.ndarray, gaps: np.ndarray, generations: float, shares: np.ndarray
    ) -> AncestryMoves:
        """Return the transitions: a new donor with each new ancestry, and at its own rate too."""
        stay, moves = AncestryMoves.redrawn(gaps, generations, shares)
        jumps = stay * -np.expm1(-np.outer(gaps, self.rates[ancestries]), dtype=np.float32)
        np.einsum("jkk->jk", moves)[:] += jumps
        return AncestryMoves(stay - jumps, moves)


def donor_changes(gaps: np.ndarray, rate: float, shares: np.ndarray | None = None) -> AncestryMoves:
    """Return transitions that draw a new donor `rate` times per cM.

    The donor's layer is drawn from `shares`. Without them the chain has one layer.
    """
    return AncestryMoves.redrawn(gaps, 100 * rate, np.ones(1) if shares is None else shares)


@dataclass(frozen=True)
class _Probes:
    """A sample of one population's haplotypes, on which its copying parameters are fitted.

    Each of ``haplotypes`` is a pair: its alleles, and a mask of the donors that it must not copy.
    """

    population: int
    haplotypes: list[tuple[np.ndarray, np.ndarray]]
    donors: DonorBits
    gaps: np.ndarray

    @classmethod
    def draw(
        cls, panel: Panel, k: int, donors: DonorBits, gaps: np.ndarray, rng: np.random.Generator
    ) -> _Probes:
        alleles = panel.haplotypes(k)[:, : len(gaps)]
        families = np.repeat(panel.families.codes[panel.members[k]], 2)
        if (families == families[0]).all():
            families = np.arange(len(alleles)) // 2
        is_own = donors.owners[:, None] == k
        rows = rng.permutation(len(alleles))[: _N_PROBES if len(alleles) > 2 else 0]
        haplotypes = [
            (
                alleles[row].copy(),
                is_own & np.isin(donors.numbers, np.flatnonzero(families == families[row])),
            )
            for row in rows
        ]
        return cls(k, haplotypes, donors, gaps)

    def log_likelihood(self, rate: float, crossing_rate: float = 0.0) -> float:
        moves = donor_changes(self.gaps, rate)
        crossings = _crossings(self.gaps, crossing_rate)
        chains = self._chains(np.array([self.population]), crossings)
        found = [chain.one_way(moves, alleles)[0] for chain, alleles in chains]
        return float(np.log(found).sum(dtype=float))

    def likeliest_rate(self) -> float:
        """Return the maximum-likelihood rate of donor changes, or NaN for a single animal.

        It is interpolated by a parabola through the best of `_RATES` and its two neighbours.
        """
        if not self.haplotypes:
            return np.nan
        fits = np.array([self.log_likelihood(rate) for rate in _RATES])
        best = int(fits.argmax())
        if best in (0, len(fits) - 1):
            return _RATES[best]
        low, middle, high = fits[best - 1 : best + 2]
        return _RATES[best] * (_RATES[1] / _RATES[0]) ** (
            (high - low) / (2 * (2 * middle - low - high))
        )

    def sources(self, rate: float, near: np.ndarray) -> np.ndarray:
        """Estimate by EM the fraction of the probes that is copied from each population.

        Only the populations in `near` are considered. The first of them is the probes' own.
        """
        shares = np.full(len(near), _START_MISCOPYING / (len(near) - 1))
        shares[0] = 1 - _START_MISCOPYING
        sites = np.arange(0, len(self.gaps), 16)
        for _ in range(_EM_STEPS if self.haplotypes else 0):
            moves = donor_changes(self.gaps, rate, shares)
            chains = self._chains(near, 0.0)
            found = [chain.posteriors(moves, alleles, sites)[1] for chain, alleles in chains]
            shares = np.mean(found, axis=(0, 1), dtype=float)
        shares[1:] *= shares[1:] > _MIN_SOURCE
        return np.bincount(near, shares / shares.sum(), len(self.donors.sizes))

    def _chains(
        self, populations: np.ndarray, crossings: np.ndarray | float
    ) -> list[tuple[DonorChain, np.ndarray]]:
        """Pair each haplotype's alleles with its chain, which has a layer for each population."""
        sources = np.eye(len(self.donors.sizes))[populations]
        miscopies = _miscopies(self.donors.sizes, np.array([self.population]))
        return [
            (self.donors.chain(sources, miscopies, crossings, barred=barred), alleles)
            for alleles, barred in self.haplotypes
        ]


def _miscopies(sizes: np.ndarray, ancestries: np.ndarray) -> np.ndarray:
    """Return the allele error when each ancestry copies each population of `sizes` donors."""
    is_own = ancestries[:, None] == np.arange(len(sizes))
    return np.where(is_own, _MUTATION / (_MUTATION + sizes), _MISCOPIED_ERROR)


def _crossings(gaps: np.ndarray, rate: float) -> np.ndarray:
    """Return the probability of an odd number of haplotype switches across each gap."""
    return -np.expm1(-2 * rate * np.nan_to_num(gaps, posinf=0)) / 2


def _dealt(
    haplotypes: np.ndarray, stretches: np.ndarray, rng: np.random.Generator, in_pairs: bool
) -> np.ndarray:
    """Shuffle the haplotypes within each stretch, in each animal's pairs if `in_pairs`."""
    if not in_pairs:
        return deal(haplotypes, stretches, rng)
    pairs = deal(haplotypes[::2] + 2 * haplotypes[1::2], stretches, rng)
    return np.stack([pairs & 1, pairs >> 1], axis=1).reshape(haplotypes.shape)
