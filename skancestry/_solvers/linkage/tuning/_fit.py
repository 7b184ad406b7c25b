"""Fit the linkage model: phase the references, then tune on crosses of held-out ones."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix, PackedMatrix
from skancestry._solvers.genome._panel import MIN_FREQUENCY, Panel
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped, map_length
from skancestry._solvers.linkage._model import CALL_RATES, LinkageModel
from skancestry._solvers.linkage._outside import measure_selection
from skancestry._solvers.linkage.likelihood._genome import UNMAPPED_MORGANS
from skancestry._solvers.linkage.tuning._confusion import confusion_of, learn_affinities
from skancestry._solvers.linkage.tuning._first_crosses import FirstCross, score_first_crosses
from skancestry._solvers.linkage.tuning._trial import (
    LinkageTrial,
    donor_rows,
    effective_donors,
    inbreeding,
    predictive_frequencies,
)
from skancestry._solvers.linkage.tuning._validation import validate
from skancestry._solvers.linkage.tuning._weights import learn_weights
from skancestry._solvers.panel._purebreds import has_purebreds_of_all
from skancestry._solvers.panel._shared_snps import smaller_chips
from skancestry._solvers.phasing._blocks import estimate_phase, is_dense
from skancestry._solvers.phasing._donor_panel import DEALT_CM, dealt_stretches
from skancestry._solvers.phasing._unmarking import phase_for_storage
from skancestry._solvers.validation._calibration import Validation
from skancestry._solvers.validation._splits import N_FOLDS, hold_out

# With fewer SNPs, held-out crosses are too noisy to learn anything from.
MIN_SNPS_TO_TUNE = 50
# A genome gets about this many windows, which is 3 cM each in a mammal.
_N_WINDOWS = 800
# In cM. On a sparse map, a window is as long as a block of haplotypes.
_SPARSE_WINDOW = DEALT_CM / 2
# A very long map gets longer windows, so as to have no more than this.
_MAX_WINDOWS = 4000
# So many references measure linkage disequilibrium well enough.
_MAX_LD_SAMPLES = 200
# Beyond this, more SNPs hardly sharpen the haplotypes of a mammal's breeds.
_MAX_COPIED_SNPS = 40_000
# The fewest first crosses that are bred. Every population is a parent of some.
_MIN_FIRST_CROSSES = 40
# Few SNPs say little in each cross, so more are bred: this many calls' worth, up to a limit.
_FIRST_CROSS_CALLS = 30_000
_MAX_FIRST_CROSSES = 240
# Otherwise so many of them are enough for the two weights.
_N_WEIGHED = 60
# So many are scored again at each lower call rate.
_N_THINNED = 16
# So many choose the rate of copying, which each of their thousands of windows shows.
_N_FOR_COPYING = 4
# Copying triples the time, and is dropped unless it lowers the log loss by this part.
_MIN_COPYING_GAIN = 0.05
# A small panel has each of its quarters held out in turn. A large one has so many calls' worth.
_SPLIT_BUDGET = 10_000_000
# What tuning finds on most panels, for those that cannot hold any reference out.
_UNTUNED_WEIGHT = 0.7
# A table of frequencies shows no linkage disequilibrium. It is taken to be that of a population of
# this effective size, which livestock breeds had until some centuries ago.
_EFFECTIVE_SIZE = 1000


def make_windows(genetic_map: GeneticMap, size: float) -> Windows:
    """The windows of a model whose ``window_size`` is `size`."""
    return Windows.of(genetic_map, size, _N_WINDOWS)


def fit_linkage_model(
    panel: Panel, window_size: float, rng: np.random.Generator, n_jobs: int | None
) -> tuple[LinkageModel, Validation]:
    sampled = np.sort(rng.permutation(len(panel.Y))[:_MAX_LD_SAMPLES])
    X, Y, windows = panel.X, panel.Y, panel.windows
    redundancy = _redundancy(X.take(rows=sampled), Y[sampled], panel.frequencies, windows)
    model = _untuned(window_size, predictive_frequencies(panel), inbreeding(panel), redundancy)
    model = replace(model, relatedness=1 - float(panel.families.weights.mean()))
    if not windows.is_linked and (chips := smaller_chips(X, Y)):
        model = replace(model, on_smaller_chip=chips[0], shared_snps=chips[1])
    copies = windows.is_linked and has_purebreds_of_all(Y)
    if copies and not X.is_phased and not is_dense(panel.genetic_map):
        panel = _phased_in_blocks(panel, rng)
    n_splits = int(np.clip(_SPLIT_BUDGET // (X.shape[0] * X.shape[1]), 1, N_FOLDS))
    if X.shape[1] < MIN_SNPS_TO_TUNE or not (splits := hold_out(panel, rng, n_splits)):
        return model, Validation.untested(0.0)
    if copies:
        model = replace(model, copied_snps=_copied_snps(panel.frequencies))
    trials = [LinkageTrial(model, split, rng, n_jobs) for split in splits]
    learned, affinities = _tune(trials, rng)
    validation, scatter = validate(trials, n_jobs)
    model = replace(model, **learned, scatter=scatter)
    if affinities is None:
        return replace(model, copied_snps=None), validation
    sites, last = np.flatnonzero(np.asarray(model.copied_snps)), trials[-1]
    earlier = last.donors, last.split.train_rows[last.donor_rows]
    donors = phase_for_storage(panel, sites, rng, n_jobs, donor_rows(panel), earlier)
    donors = donors.dealt(windows.places[sites], rng)
    confusion = confusion_of(affinities, effective_donors(panel))
    return replace(model, donors=donors, population_confusion=confusion), validation


def model_of_frequencies(
    frequencies: np.ndarray, windows: Windows, window_size: float
) -> LinkageModel:
    """The untuned model of a table of allele frequencies, in the order of the `windows`."""
    morgans = window_size / 100 if windows.is_linked else UNMAPPED_MORGANS / len(windows.gaps)
    # Sved's r² = 1 / (1 + 4 N c), averaged over the pairs of places in a window.
    rho = 4 * _EFFECTIVE_SIZE * morgans
    mean_r2 = 2 * ((1 + rho) * np.log1p(rho) - rho) / rho**2
    redundancy = mean_r2 * (np.diff(windows.bounds) - 1)
    frequencies = np.clip(
        frequencies, MIN_FREQUENCY, 1 - MIN_FREQUENCY, order="C", dtype=np.float32
    )
    return _untuned(window_size, frequencies, np.zeros(len(frequencies)), redundancy)


def _untuned(
    window_size: float, frequencies: np.ndarray, inbreeding: np.ndarray, redundancy: np.ndarray
) -> LinkageModel:
    return LinkageModel(
        window_size=window_size,
        frequencies=frequencies,
        inbreeding=inbreeding,
        redundancy=redundancy,
        selection=measure_selection(frequencies),
        weights=np.tile([_UNTUNED_WEIGHT, 0.0], (len(CALL_RATES), 1)),
        unlinked_weights=np.full(len(CALL_RATES), _UNTUNED_WEIGHT),
    )


def _phased_in_blocks(panel: Panel, rng: np.random.Generator) -> Panel:
    """A sparse map's haplotypes are short, and EM within blocks phases them better than copying."""
    parts, populations = dealt_stretches(panel.windows.places), panel.Y.argmax(axis=1)
    alleles = estimate_phase(panel.X.calls(), populations, panel.genetic_map, rng, parts)
    return replace(panel, X=PackedMatrix.from_haplotypes(alleles))


def _tune(trials: list[LinkageTrial], rng: np.random.Generator) -> tuple[dict, np.ndarray | None]:
    """The model's fields that first crosses teach, and the affinities unless copying is dropped.

    The trials then use them too.
    """
    last = trials[-1]
    n_populations, n_snps = last.model.frequencies.shape
    n_needed = min(_FIRST_CROSS_CALLS // n_snps, _MAX_FIRST_CROSSES)
    count = max(_MIN_FIRST_CROSSES, n_populations, n_needed) // len(trials)
    n_weighed = max(_N_WEIGHED, n_needed)
    bred = [trial.first_crosses(count) for trial in trials]
    learned, affinities, confusion = {}, None, None
    if last.model.donors:
        learned = last.best_copying(bred[-1][0][:_N_FOR_COPYING], bred[-1][1])

    def scored(call_rate: float, most: int | None) -> list[FirstCross]:
        found = []
        for trial, (samples, parents) in zip(trials, bred):
            trial.use(**learned)
            thinned = [
                each.only(rng.random(len(each.calls), np.float32) < call_rate)
                for each in samples[:most]
            ]
            found.extend(score_first_crosses(trial.scorer, thinned, parents, trial.n_jobs))
        return found

    weigh = partial(learn_weights, window_size=last.model.window_size)
    crosses = scored(1.0, None)
    by_frequency = best = weigh(crosses[:n_weighed], None)
    if last.model.donors:
        sizes = effective_donors(last.split.train)
        affinities = learn_affinities(crosses + last.singletons(), sizes)
        confusion = confusion_of(affinities, sizes)
        best = weigh(crosses[:n_weighed], confusion)
        if best.loss > (1 - _MIN_COPYING_GAIN) * by_frequency.loss:
            best, affinities, confusion, learned = by_frequency, None, None, {"donors": None}
    fewer = [scored(call_rate, _N_THINNED // len(trials)) for call_rate in CALL_RATES[:-1]]
    weights = np.array([*(weigh(each, confusion).weights for each in fewer), best.weights])
    unlinked = [*(weigh(each, None) for each in fewer), by_frequency]
    alone = np.array([each.weights[0] * each.tempering for each in unlinked])
    learned |= {
        "weights": weights,
        "tempering": best.tempering,
        "sharpening": best.sharpening,
        # Fewer calls repeat each other less, so a lower weight for them is only noise.
        "unlinked_weights": np.maximum.accumulate(alone[::-1])[::-1].copy(),
        "population_confusion": confusion,
    }
    for trial in trials:
        trial.use(**learned)
    return learned, affinities


def choose_window_size(genetic_map: GeneticMap, n_snps: int) -> float:
    """Up to 3 cM, or more on a very long map. NaN for no map, or for one in thousands of pieces."""
    length = map_length(genetic_map)
    if not is_mostly_mapped(genetic_map) or len(genetic_map.names) > _MAX_WINDOWS / 2:
        return np.nan
    if not is_dense(genetic_map):
        return max(_SPARSE_WINDOW, 2 * length / _MAX_WINDOWS)
    n_windows = min(_N_WINDOWS, n_snps / 20)
    return max(min(length / n_windows, 3.0), 2 * length / _MAX_WINDOWS, 0.5)


def _redundancy(X: Matrix, Y: np.ndarray, frequencies: np.ndarray, windows: Windows) -> np.ndarray:
    """Each window's mean, over SNPs, of the squared correlations with the others, beyond chance."""
    redundancy, shares = np.zeros(len(windows.gaps)), Y.astype(np.float32)
    scaled = X.to_array(np.float32) - 2 * shares @ frequencies
    scaled[np.isnan(scaled)] = 0
    # A SNP that hardly varies carries no evidence, so it counts for little.
    scaled /= np.sqrt(np.einsum("ij,ij->j", scaled, scaled) + 1)
    for w, residuals in enumerate(np.split(scaled, windows.bounds[1:-1], axis=1)):
        n_samples, n_snps = residuals.shape
        if n_snps > 1:
            gram = residuals.T @ residuals if n_snps < n_samples else residuals @ residuals.T
            sizes = (residuals**2).sum(axis=0)
            chance = (sizes.sum() ** 2 - sizes @ sizes) / n_samples
            redundancy[w] = ((gram**2).sum() - sizes @ sizes - chance) / (sizes @ sizes + 1e-6)
    return np.maximum(redundancy, 0)


def _copied_snps(frequencies: np.ndarray) -> np.ndarray:
    """A mask of the most variable SNP of each short stretch."""
    n_snps, variance = frequencies.shape[1], (frequencies * (1 - frequencies)).mean(axis=0)
    cells = np.arange(n_snps) * min(n_snps, _MAX_COPIED_SNPS) // n_snps
    mask = np.zeros(n_snps, bool)
    mask[np.lexsort((-variance, cells))[np.diff(cells, prepend=-1) > 0]] = True
    return mask
