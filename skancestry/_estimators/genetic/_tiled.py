"""What the published methods of local ancestry share: windows, phasing and held-out crosses."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skancestry._estimators.genetic._local import ChromosomeEstimator
from skancestry._estimators.genetic._posterior import Reader
from skancestry._kernels import Matrix
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.decoders._posterior import LocalPosterior, Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped, map_length
from skancestry._solvers.panel._families import Families
from skancestry._solvers.phasing._donor_panel import DealtPanel, DonorPanel, window_places
from skancestry._solvers.phasing._phaser import Phaser, with_our_phase
from skancestry._solvers.phasing._unmarking import phase_for_storage
from skancestry._solvers.validation._calibration import TRIAL_KINDS, Validation, calibrate
from skancestry._solvers.validation._local_calibration import LocalCalibration
from skancestry._solvers.validation._splits import Split, hold_out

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


class TiledEstimator(ChromosomeEstimator):
    """Base class of the published methods of local ancestry, which cut the map into windows.

    A method implements `_fit_model` and `_model_reader`, and may implement `_tune`.

    Its model is fitted twice: without a quarter of the references, whose crosses then tune it,
    measure its error and calibrate its local probabilities, and with all of them.
    """

    # A window holds about this many SNPs, unless the method has a ``window_size`` in cM.
    _snps_per_window = 100
    # The method's shortest window, in cM.
    _min_size = 0.0
    # Whether `_fit_model` gets a phased panel of purebreds.
    _phases_references = False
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
