"""Local ancestry of samples that come phased, with score weights learned on held-out crosses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from skancestry._genotypes import GeneticMap
from skancestry._kernels import record, run_each, single_threaded_blas
from skancestry._solvers.chains._copying import CopyingModel, donor_changes
from skancestry._solvers.chains._decoding import snp_gaps
from skancestry._solvers.chains._flips import (
    Repaired,
    decode_haplotypes,
    independent_copies,
    runs_of,
)
from skancestry._solvers.chains._switch_errors import is_sound
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows, map_length
from skancestry._solvers.hmm._donor_chain import DonorBits
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.validation._breeding import OldMixture
from skancestry._solvers.validation._splits import Split

# A window is one SNP, unless a haplotype's windows times populations would then exceed this.
_MAX_PROBABILITIES = 2**19
# The bounds on the number of windows: fewer blur the ends of tracts, and more take too long.
_N_WINDOWS = (4000, 50_000)
# Hapmix's error in copying a donor that is no close relative.
_MISCOPY = 0.01
# The held-out crosses on which the weights are learned. Each costs a pass over all donors.
_N_CROSSES = 32
# The crosses' generations since admixture. This gives many tracts, still long enough to find.
_GENERATIONS = 10.0
# The most populations in one cross, so that each has several tracts.
_MAX_MIXED = 6
# The prior standard deviation of the total weight that the other populations' scores get in a
# population's own score.
_MIXING_SD = 0.1


def snp_windows(genetic_map: GeneticMap, n_populations: int) -> Windows:
    """Return windows of one SNP each, or the shortest ones that keep within the size limits."""
    most = np.clip(_MAX_PROBABILITIES // n_populations, *_N_WINDOWS)
    size = map_length(genetic_map) / most if len(genetic_map.cm) > most else 0
    return Windows.along(genetic_map, float(max(size, np.finfo(np.float32).eps)))


@record
@dataclass(frozen=True, eq=False)
class PhasedModel:
    """Scores each window of a haplotype by donor copying and by allele frequencies.

    The scores are ``by_copying @ mixing + frequency_weight *
    by_frequency``. A haplotype copies the ``donors`` of population k with ``rates[k]`` changes of
    donor per cM.
    """

    donors: DonorPanel
    rates: np.ndarray
    frequencies: np.ndarray
    mixing: np.ndarray
    frequency_weight: float

    @classmethod
    def fit(
        cls,
        panel: Panel,
        donors: DonorPanel,
        split: Split,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> PhasedModel:
        """Fit to a phased panel on `snp_windows`, learning the weights on crosses of `split`.

        `donors` are the shuffled haplotypes of every population, which the model stores.
        """
        trial = CopyingModel.fit(split.train, rng, n_jobs)
        scorer = _Scorer(trial.donors, trial.rates, split.train.frequencies, panel.windows)
        tested, pedigrees = split.populations, []
        for _ in range(_N_CROSSES):
            mixed = rng.permutation(tested)[:_MAX_MIXED]
            pedigrees.append(OldMixture(mixed, rng.dirichlet(np.ones(len(mixed))), _GENERATIONS))
        crosses = split.offspring(pedigrees, rng, with_ancestry=True)
        assert crosses.ancestry is not None
        firsts, gaps = runs_of(panel.windows.gaps)
        starts = panel.windows.bounds[firsts]
        middles = (starts + np.append(starts[1:], panel.X.shape[1])) // 2

        def score(row: int) -> np.ndarray:
            return scorer.scores(
                crosses.matrix.take(rows=slice(row, row + 1)).haplotypes()[0], starts
            )

        with single_threaded_blas():
            scores = run_each(score, _N_CROSSES, n_jobs)
            true = crosses.ancestry[:, :, middles]
            weights = learn_weights(scores, true, gaps, tested, n_jobs)
        return cls(donors, CopyingModel.fit(panel, rng, n_jobs).rates, panel.frequencies, *weights)


class PhasedReader:
    """Decodes the local ancestry of phased samples under one model."""

    def __init__(self, model: PhasedModel, windows: Windows) -> None:
        self.model, self.windows = model, windows
        self.donors = DonorBits.pack(map(model.donors.alleles, range(len(model.donors.sizes))))
        self.scorer = _Scorer(self.donors, model.rates, model.frequencies, windows)

    def __call__(self, sample: Sample) -> Repaired | None:
        """Decode one sample, or return None if its phase has too many switch errors."""
        model, pair = self.model, sample.haplotypes
        assert pair is not None
        by_copying, by_frequency = self.scorer.scores(pair, self.windows.bounds[:-1])
        scores = by_copying @ model.mixing + np.float32(model.frequency_weight) * by_frequency
        found = decode_haplotypes(scores, self.windows.gaps)
        return found if self._is_sound(pair, found) else None

    def _is_sound(self, pair: np.ndarray, found: Repaired) -> bool:
        """Test the phase under a chain that copies each population in proportion to its share."""
        rates = self.model.rates
        shares = found.probabilities.mean(axis=(0, 1))
        sources = np.bincount(found.candidates, shares, len(rates))
        moves = donor_changes(self.scorer.gaps, sources @ rates)
        return is_sound(self.donors.chain(sources[None], _MISCOPY), moves, pair)


class _Scorer:
    """Scores haplotypes against each population separately."""

    def __init__(
        self, donors: DonorBits, rates: np.ndarray, frequencies: np.ndarray, windows: Windows
    ) -> None:
        self.frequencies = frequencies
        self.gaps = snp_gaps(windows)
        self.chains = [
            (donors.chain(own[None], _MISCOPY), donor_changes(self.gaps, rate))
            for own, rate in zip(np.eye(len(frequencies)), rates)
        ]

    def scores(self, pair: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the log-likelihoods by copying and by frequency, centred within each window.

        The shape is (2 methods, 2 copies, n_windows, n_populations). Copying predicts each allele
        from those before it and again from those after it, and averages the two. Either direction
        alone would shift the ends of tracts.
        """
        scores = np.empty((2, 2, len(starts), len(self.chains)), np.float32)
        for copy, alleles in enumerate(np.ascontiguousarray(pair)):
            for k, (chain, moves) in enumerate(self.chains):
                both = chain.one_way(moves, alleles)[0] * chain.one_way(moves, alleles, True)[0]
                scores[0, copy, :, k] = np.add.reduceat(np.log(both), starts) / 2
                alone = np.abs(self.frequencies[k] - (alleles == 0))
                scores[1, copy, :, k] = np.add.reduceat(np.log(alone) * (alleles >= 0), starts)
        return scores - scores.mean(axis=3, keepdims=True)


def learn_weights(
    scores: list[np.ndarray],
    true: np.ndarray,
    gaps: np.ndarray,
    tested: np.ndarray,
    n_jobs: int | None,
) -> tuple[np.ndarray, float]:
    """Fit the mixing matrix and the frequency weight that make the `true` paths likeliest.

    The model is a conditional random field, so the problem is convex. The matrix's diagonal
    discounts the evidence that SNPs in LD repeat. Its other entries correct for the haplotypes that
    related populations share, and only among the `tested` populations, which are in the crosses.
    """
    n = scores[0].shape[3]
    block = np.ix_(tested, tested)
    sd = _MIXING_SD / np.sqrt(len(tested))

    def unpack(x: np.ndarray) -> tuple[np.ndarray, float]:
        mixing = sd * x[0] * np.eye(n)
        mixing[block] += sd * x[2:].reshape(len(tested), -1)
        return mixing.astype(np.float32), float(sd * x[1])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        mixing, weight = unpack(x)

        def one(row: int) -> np.ndarray:
            by_copying, by_frequency = scores[row].reshape(2, -1, n)
            blend = by_copying @ mixing + np.float32(weight) * by_frequency
            path = true[row].ravel()
            shares = (np.bincount(path, minlength=n) / len(path) + 0.1 / n) / 1.1
            total, found = independent_copies(blend.reshape(2, -1, n), gaps, _GENERATIONS, shares)
            errors = found.reshape(-1, n)
            on_path = (np.arange(len(path)), path)
            errors[on_path] -= 1
            slopes = by_copying.T @ errors
            value = total - blend[on_path].sum(dtype=float)
            return np.r_[
                value, np.trace(slopes), np.vdot(by_frequency, errors), slopes[block].ravel()
            ]

        totals = np.sum(run_each(one, len(scores), n_jobs), axis=0)
        return totals[0] + x[2:] @ x[2:] / 2, sd * totals[1:] + np.r_[0, 0, x[2:]]

    start = np.r_[0.5 / sd, np.zeros(1 + len(tested) ** 2)]
    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxfun": 30}).x)
