"""What the methods that score windows share: their size, a shortlist, and a decoder's tempering."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._estimators.genetic._posterior import Reader
from skancestry._estimators.genetic._validated import LocalAncestryEstimator, Trial
from skancestry._kernels import Matrix, record
from skancestry._solvers.decoders._chain import decode_chain
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.decoders._posterior import LocalPosterior, Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._shortlist import Shortlister
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped, map_length
from skancestry._solvers.panel._families import Families

# The longest default window, in cM. A longer one would seldom have a single ancestry.
_MAX_SIZE = 10.0
# On a sparse map a window may be longer, to hold this many SNPs.
_FEW_SNPS = 4
# The shortest window in cM, which matters only for a map of no length.
_MIN_SIZE = 1e-6
# The most windows in a genome, since time and memory grow with their number.
_MAX_WINDOWS = 4000
# Without a map, a window is a run of this many columns.
_UNLINKED_SNPS = 100
# The runs are shorter if there would be fewer windows than this.
_MIN_UNLINKED_WINDOWS = 16
# The powers on the windows' likelihoods that are tried.
_TEMPERINGS = (1.0, 0.6, 0.35, 0.2)


class TiledEstimator(LocalAncestryEstimator):
    """Cuts the map into windows of ``window_size`` cM, or else of about `_snps_per_window`."""

    _snps_per_window = 100
    _min_size = 0.0

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        self.window_size_ = self._window_size() if is_mostly_mapped(self.map_) else np.nan
        super()._fit(X, Y, families)

    def _window_size(self) -> float:
        length = map_length(self.map_)
        if (size := getattr(self, "window_size", "auto")) != "auto":
            return float(size)
        spacing = length / (len(self.map_.cm) - len(self.map_.unmapped))
        size = min(self._snps_per_window * spacing, max(_MAX_SIZE, _FEW_SNPS * spacing))
        return max(size, self._min_size, length / _MAX_WINDOWS, _MIN_SIZE)

    def _windows(self) -> Windows:
        n_unlinked = len(self.map_.cm) // _UNLINKED_SNPS
        n_unlinked = np.clip(n_unlinked, _MIN_UNLINKED_WINDOWS, _MAX_WINDOWS)
        return Windows.of(self.map_, self.window_size_, n_unlinked)

    def _posterior(self, copies: Copies, candidates: np.ndarray, windows: Windows) -> Posterior:
        n_populations = len(self._fitted_classes)
        return LocalPosterior(
            copies.probabilities, candidates, n_populations, windows.lengths, copies.paths
        )


@record
@dataclass(frozen=True, eq=False)
class WindowModel:
    """The ``frequencies`` that shortlist a sample's populations, and a method's ``scorer``."""

    frequencies: np.ndarray
    scorer: Any


class WindowEstimator(TiledEstimator):
    """Base class of the methods that score windows.

    A subclass implements `_fit_scorer`, and `_decode` unless it decodes by the usual chain.
    """

    # Time and memory grow with the square of the shortlist.
    _n_candidates = 16

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> Any:
        """Fit a `record` whose ``score(sample, candidates, windows)`` returns `WindowScores`."""
        raise NotImplementedError

    def _decode(self, scores: WindowScores, shares: np.ndarray, windows: Windows) -> Copies:
        """Decode the scores into each copy's ancestry, from the candidates' rough `shares`."""
        return decode_chain(scores, windows.gaps, shares)

    def _fit_model(self, panel: Panel, rng: np.random.Generator) -> WindowModel:
        return WindowModel(panel.frequencies, self._fit_scorer(panel, rng))

    def _model_reader(self, model: WindowModel, windows: Windows) -> Reader:
        read = self._tempered_reader(model, windows, [self.tempering_])
        return lambda sample, _: read(sample)[0]

    def _tune(self, trial: Trial | None) -> None:
        """Choose the power on the likelihoods, which count linked SNPs' evidence more than once."""
        self.tempering_ = _TEMPERINGS[0]
        if trial is None:
            return
        read = self._tempered_reader(trial.model, trial.windows, _TEMPERINGS)

        def losses(row: int) -> list[float]:
            return [trial.local_error(row, each) for each in read(trial.samples[row])]

        first_round = self._map_samples(losses, len(trial.samples) // self._n_trial_rounds)
        self.tempering_ = _TEMPERINGS[np.sum(first_round, axis=0).argmin()]

    def _tempered_reader(
        self, model: WindowModel, windows: Windows, temperings: Sequence[float]
    ) -> Callable[[Sample], list[Posterior]]:
        shortlister = Shortlister(model.frequencies, windows)

        def read(sample: Sample) -> list[Posterior]:
            order, shares = shortlister.rank(sample)
            candidates = order[: self._n_candidates]
            scores = model.scorer.score(sample, candidates, windows)
            decoded = (
                self._decode(scores.tempered(each), shares[candidates], windows)
                for each in temperings
            )
            return [self._posterior(copies, candidates, windows) for copies in decoded]

        return read
