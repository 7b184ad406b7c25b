"""What the methods that follow a haplotype from SNP to SNP share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators.genetic._posterior import Reader
from skancestry._estimators.genetic._tiled import TiledEstimator, Trial
from skancestry._kernels import record
from skancestry._solvers.chains._decoding import (
    Pass,
    SampleFit,
    as_copies,
    fit_sample,
    snp_gaps,
)
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import Shortlister
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._site_chain import (
    AncestryMoves,
    SiteChain,
    diploid_posteriors,
    haploid_posteriors,
)

# The length in cM of the windows that shortlist the populations. The shortlist looks for tracts of
# about ten windows.
_SHORTLIST_CM = 2.0
# Without a map, the shortlist uses this many windows.
_SHORTLIST_RUNS = 200
# The factors on the generations that are tried. The first suits a chain that explains all LD, and
# the last one a chain that explains hardly any.
_DAMPINGS = (1.0, 1e-1, 1e-2, 1e-4, 1e-6)
# Each damping is tested on this many crosses.
_N_TUNING_CROSSES = 8
# The search ends after this many dampings in a row that do not gain, since so few crosses are
# noisy.
_PATIENCE = 2


@record
@dataclass(frozen=True, eq=False)
class ChainModel:
    """The allele ``frequencies`` that shortlist populations, and a method's ``chains``."""

    frequencies: np.ndarray
    chains: Any


class SiteChainEstimator(TiledEstimator):
    """Base class of the chromosome HMMs. A subclass implements `_fit_chains`.

    The chains step from SNP to SNP, and the windows only say where the posteriors are reported.
    """

    _parameter_constraints = {
        **TiledEstimator._parameter_constraints,
        "generations": [AUTO, POSITIVE],
    }
    _snps_per_window = 1
    # The shortlist's length. On unphased genotypes a pass takes time in proportion to its square.
    _n_candidates = 10
    # The forward-backward passes, between which a sample's shares and generations are refitted.
    _n_passes = 2
    # Whether each population has its own number of generations since admixture.
    _has_own_times = False
    _takes_phase = True

    def __init__(
        self,
        *,
        generations: float | str = "auto",
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.generations = generations
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_chains(self, panel: Panel, rng: np.random.Generator) -> Any:
        """Fit the method's chains.

        They are a list of `SiteChain`, whose posteriors are averaged, unless it overrides `_pass`.
        """
        raise NotImplementedError

    def _moves(self, gaps: np.ndarray, times: np.ndarray, shares: np.ndarray) -> AncestryMoves:
        return AncestryMoves.redrawn(gaps, times[0], shares)

    def _pass(self, chains: Any, candidates: np.ndarray, sample: Sample, windows: Windows) -> Pass:
        """Return the function that runs one forward-backward pass on `sample`."""
        gaps = snp_gaps(windows)
        sites = windows.middles

        def one(chain: SiteChain, populations: np.ndarray, moves: AncestryMoves) -> np.ndarray:
            if sample.haplotypes is not None:
                return haploid_posteriors(chain, populations, moves, sample.haplotypes, sites)[1]
            likelihoods = sample.genotype_likelihoods.T
            return diploid_posteriors(chain, populations, moves, likelihoods, sites)[1]

        def run(kept: np.ndarray, shares: np.ndarray, times: np.ndarray) -> Copies:
            moves = self._moves(gaps, times, shares)
            posteriors = np.mean([one(chain, candidates[kept], moves) for chain in chains], axis=0)
            return as_copies(posteriors, sample.haplotypes is not None)

        return run

    def _call(self, fit: SampleFit, windows: Windows) -> Copies:
        """Return the final posteriors and paths. A subclass may filter the paths here."""
        return fit.copies

    def _windows(self) -> Windows:
        return Windows.of(self.map_, self.window_size_, len(self.map_.cm))

    def _fit_model(self, panel: Panel, rng: np.random.Generator) -> ChainModel:
        return ChainModel(panel.frequencies, self._fit_chains(panel, rng))

    def _model_reader(self, model: ChainModel, windows: Windows) -> Reader:
        size = _SHORTLIST_CM if windows.is_linked else np.nan
        shortlister = Shortlister(model.frequencies, Windows.of(self.map_, size, _SHORTLIST_RUNS))
        generations = None if isinstance(self.generations, str) else self.generations

        def read(sample: Sample, _: int) -> Posterior:
            order, shares = shortlister.rank(sample)
            candidates = order[: self._n_candidates]
            fit = fit_sample(
                self._pass(model.chains, candidates, sample, windows),
                shares[candidates],
                windows.gaps,
                self._n_passes,
                generations=generations,
                damping=self.damping_,
                by_population=self._has_own_times,
            )
            return self._posterior(self._call(fit, windows), candidates[fit.kept], windows)

        return read

    def _tune(self, trial: Trial | None) -> None:
        """Choose the damping of ancestry changes on held-out crosses.

        A chain mistakes the LD that it does not model for changes of ancestry.
        """
        self.damping_ = _DAMPINGS[0]
        if trial is None or self.generations != "auto" or not trial.windows.is_linked:
            return
        read = self._model_reader(trial.model, trial.windows)
        # Tune on the first round of crosses only, so that the others test the choice.
        last = len(trial.samples) // self._n_trial_rounds - 1
        rows = np.linspace(1, last - 1, _N_TUNING_CROSSES).astype(int)

        def loss(index: int) -> float:
            return trial.local_error(rows[index], read(trial.samples[rows[index]], 0))

        errors = []
        for damping in _DAMPINGS:
            self.damping_ = damping
            errors.append(sum(self._map_samples(loss, len(rows))))
            if len(errors) - 1 - np.argmin(errors) >= _PATIENCE:
                break
        self.damping_ = _DAMPINGS[np.argmin(errors)]
