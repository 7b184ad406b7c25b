"""What the methods that score windows share: a shortlist, and the tempering of their scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._estimators.genetic._posterior import Reader
from skancestry._estimators.genetic._tiled import TiledEstimator, Trial
from skancestry._kernels import record
from skancestry._solvers.decoders._chain import decode_chain
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._shortlist import Shortlister
from skancestry._solvers.genome._windows import Windows

# The powers on the windows' likelihoods that are tried.
_TEMPERINGS = (1.0, 0.6, 0.35, 0.2)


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
