"""The fit that any method of local ancestry gets: phasing, held-out crosses and intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skancestry._estimators.genetic._local import ChromosomeEstimator
from skancestry._estimators.genetic._posterior import Reader
from skancestry._kernels import Matrix
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.phasing._donor_panel import DealtPanel, DonorPanel, window_places
from skancestry._solvers.phasing._phaser import Phaser, with_our_phase
from skancestry._solvers.phasing._unmarking import phase_for_storage
from skancestry._solvers.validation._calibration import TRIAL_KINDS, Validation, calibrate
from skancestry._solvers.validation._local_calibration import LocalCalibration
from skancestry._solvers.validation._splits import Split, hold_out

# The standard deviation that widens the intervals where no reference can be held out, and so
# nothing is known of the error.
_UNTESTED_SD = 0.15


@dataclass(frozen=True)
class Trial:
    """A ``model`` fitted on one training split, and ``samples`` bred from the held-out families.

    ``shares`` and ``ancestry``, (n_samples, 2, n_windows), are the truth. Where we phased a
    sample, its copies are not in the order of its ancestry.
    """

    model: Any
    windows: Windows
    samples: list[Sample]
    shares: np.ndarray
    ancestry: np.ndarray

    def local_error(self, row: int, posterior: Posterior) -> float:
        """The squared error of the number of copies from each population, along the genome."""
        errors = (posterior.local() - np.eye(self.shares.shape[1])[self.ancestry[row]]).sum(axis=0)
        return float(self.windows.lengths @ (errors**2).sum(axis=1))


class LocalAncestryEstimator(ChromosomeEstimator):
    """A method gives `_windows`, `_fit_model` and `_model_reader`, and may give `_tune`.

    Its model is fitted twice: without a quarter of the references, whose crosses then tune it,
    measure its error and calibrate its local probabilities, and with all of them.
    """

    # Whether `_fit_model` gets a phased panel of purebreds, and the reader phased samples.
    _phases_references = False
    _phases_queries = False
    # That panel's rows are shuffled stretch by stretch, so that nothing learned from it can
    # identify an animal. A method that holds out families needs whole rows, and must shuffle what
    # it stores.
    _needs_whole_references = False
    # How many times each of `TRIAL_KINDS` is bred.
    _n_trial_rounds = 2

    def _fit_model(self, panel: Panel, rng: np.random.Generator) -> Any:
        """Fit and return the model, a `record` that is kept as ``model_``."""
        raise NotImplementedError

    def _model_reader(self, model: Any, windows: Windows) -> Reader:
        """Return a thread-safe function from a sample and its seed to its `Posterior`."""
        raise NotImplementedError

    def _tune(self, trial: Trial | None) -> None:
        """Set the attributes that the reader or the final fit take from held-out crosses."""

    def _fit_references(
        self, X: Matrix, Y: np.ndarray, families: Families, rng: np.random.Generator
    ) -> None:
        panel = Panel.along(self._read_windows(), X, Y, families, self.map_)
        if self._phases_references:
            self._require_purebreds(panel)
        self.local_calibration_ = LocalCalibration()
        if splits := hold_out(panel, rng):
            self.validation_ = self._validate(splits[0], rng)
        else:
            self._tune(None)
            self.validation_ = Validation.untested(_UNTESTED_SD)
        self.model_, donors = self._fit_phased(panel, rng)
        self.donors_ = donors if self._phases_queries else None

    def _reader(self, windows: Windows) -> Reader:
        read = self._model_reader(self.model_, windows)
        phaser = Phaser(self.donors_, windows.places) if self.donors_ else None

        def read_any(sample: Sample, seed: int) -> Posterior:
            posterior = read(_phased(sample, phaser), seed)
            posterior.information = sample.information
            return posterior

        return read_any

    def _local_probabilities(self, posterior: Posterior) -> np.ndarray:
        return self.local_calibration_(posterior)

    def _fit_phased(self, panel: Panel, rng: np.random.Generator) -> tuple[Any, DonorPanel | None]:
        if not self._phases_references:
            return self._fit_model(panel, rng), None
        whole = phase_for_storage(panel, np.arange(panel.X.shape[1]), rng, self.n_jobs)
        panel, dealt = with_our_phase(panel, whole), whole.dealt(window_places(panel.windows), rng)
        if not self._needs_whole_references:
            panel = DealtPanel.of(panel, dealt)
        return self._fit_model(panel, rng), dealt

    def _validate(self, split: Split, rng: np.random.Generator) -> Validation:
        windows = split.train.windows
        kinds = TRIAL_KINDS * self._n_trial_rounds
        model, donors = self._fit_phased(split.train, rng)
        phaser = Phaser(donors, windows.places) if donors else None
        if phaser:
            split = split.phased(phaser, np.arange(len(windows.snps)), self.n_jobs)
        crosses = split.crosses(kinds, rng, with_ancestry=True)
        assert crosses.ancestry is not None
        samples = self._map_samples(
            lambda row: _phased(
                Sample.of(crosses.matrix, row), phaser if self._phases_queries else None
            ),
            len(kinds),
        )
        ancestry = crosses.ancestry[:, :, windows.middles]
        self._tune(Trial(model, windows, samples, crosses.shares, ancestry))
        read = self._model_reader(model, windows)
        posteriors = self._map_samples(lambda row: read(samples[row], row), len(kinds))
        self.local_calibration_ = LocalCalibration.fit(posteriors, ancestry)
        return calibrate(posteriors, crosses.shares, kinds)


def _phased(sample: Sample, phaser: Phaser | None) -> Sample:
    if phaser is None or sample.haplotypes is not None:
        return sample
    return replace(sample, haplotypes=phaser.haplotypes(sample))
