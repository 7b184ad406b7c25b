"""Count the references' haplotypes, and learn from held-out ones how far to trust them."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix, PackedMatrix, run_each
from skancestry._solvers._folds import assign_folds, taken_in_turn, turns
from skancestry._solvers._purebreds import is_purebred
from skancestry._solvers.admixture._frequencies import allele_frequencies
from skancestry._solvers.haplotypes._blocks import count_haplotypes, haplotype_blocks
from skancestry._solvers.haplotypes._model import tune_smoothing
from skancestry._solvers.pedigree._layout import WINDOW_CM, group_blocks
from skancestry._solvers.pedigree._model import PedigreeModel, is_dense

_TUNING_CALLS = 5_000_000
_MIN_TUNING_SNPS = 2400
_TUNING_SAMPLES = 120
_RIVALS = 16
_STRETCH_CM = 24.0
_STRETCH_SNPS = 100
_MIN_STRETCHES = 50
_MIN_POWER = 0.1
_TUNING_SAMPLES_EACH = 4
_RESEMBLANCE_SWEEPS = 300
_PRIOR_WINDOWS = 25
_MIN_RESEMBLANCE = 0.002
_MAX_KEPT_REFERENCES = 64


def fit_pedigree_model(
    X: Matrix,
    Y: np.ndarray,
    genetic_map: GeneticMap,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> PedigreeModel:
    """Count the haplotypes of the purebred rows, and tune on a fifth of them held out."""
    blocks, populations = haplotype_blocks(genetic_map), Y.argmax(axis=1)
    model = _count(X, Y, blocks, genetic_map, n_jobs)
    if is_dense(genetic_map) and len(rows := np.flatnonzero(is_purebred(Y))):
        rows = rows[turns(populations[rows]) < _MAX_KEPT_REFERENCES]
        kept = X.take(rows=rows).take(columns=model.haplotypes.snps)
        packed = kept if isinstance(kept, PackedMatrix) else PackedMatrix.from_calls(kept.calls())
        model = replace(model, references=packed, populations=populations[rows])
    held = is_purebred(Y) & (assign_folds(populations, 5, rng) == 0)
    held &= np.bincount(populations[~held], minlength=Y.shape[1])[populations] > 0
    if not held.any():
        return model
    blocks = _tuning_blocks(blocks, max(_MIN_TUNING_SNPS, _TUNING_CALLS // len(Y)))
    columns = np.concatenate(blocks)
    X, genetic_map = X.take(columns=columns), genetic_map.take(columns)
    blocks = np.split(np.arange(len(columns)), np.cumsum(list(map(len, blocks)))[:-1])
    trial = _count(X.take(rows=~held), Y[~held], blocks, genetic_map, n_jobs)
    n_rows = max(_TUNING_SAMPLES, int(sum(turns(populations[held]) < _TUNING_SAMPLES_EACH)))
    rows = taken_in_turn(np.flatnonzero(held), populations, n_rows, rng)
    calls, populations = np.ascontiguousarray(X.take(rows=rows).calls()), populations[rows]
    trial = tune_smoothing(trial, calls, populations)
    distances = trial.distances()
    np.fill_diagonal(distances, -np.inf)
    rivals = np.ascontiguousarray(np.argsort(distances, axis=1)[:, :_RIVALS])
    windows = group_blocks(trial.haplotypes, genetic_map, WINDOW_CM)

    def rival_likelihoods(row: int) -> np.ndarray:
        """By window: one copy is of the sample's own population, and the other of each rival."""
        tables = trial.tables(calls[row], rivals[populations[row]], windows, windows[-1] + 1)[0]
        return np.log(tables[:, 0])

    logs = np.array(run_each(rival_likelihoods, len(rows), n_jobs))
    stretches = group_blocks(trial.haplotypes, genetic_map, _STRETCH_CM, _STRETCH_SNPS)
    starts = np.unique(windows[np.unique(stretches, return_index=True)[1]])
    return replace(
        model,
        recombination=trial.recombination,
        novelty=trial.novelty,
        resemblance=_fit_resemblance(np.exp(logs), populations, rivals),
        power=_tune_power(np.add.reduceat(logs, starts, axis=1, dtype=float)),
    )


def _count(
    X: Matrix, Y: np.ndarray, blocks: list[np.ndarray], genetic_map: GeneticMap, n_jobs: int | None
) -> PedigreeModel:
    pure = is_purebred(Y)
    purebreds = X if pure.all() else X.take(rows=pure)
    counts = count_haplotypes(purebreds, Y[pure].argmax(axis=1), Y.shape[1], blocks, n_jobs)
    frequencies = allele_frequencies(X, Y).mean.take(counts.snps, axis=1)
    cm = genetic_map.cm[counts.snps].astype(float)
    return PedigreeModel(counts, frequencies, cm, resemblance=np.eye(Y.shape[1], dtype=np.float32))


def _tuning_blocks(blocks: list[np.ndarray], n_wanted: int) -> list[np.ndarray]:
    """Four runs of neighbouring blocks, spread over the genome."""
    n_snps = sum(map(len, blocks))
    if n_snps <= n_wanted:
        return blocks
    places = np.cumsum([0, *map(len, blocks[:-1])]) % (n_snps / 4)
    return [block for block, place in zip(blocks, places) if place < n_wanted / 4]


def _tune_power(logs: np.ndarray) -> float:
    """The power at which stretches of chromosome tell their population from its rivals honestly."""
    if logs[..., 0].size < _MIN_STRETCHES:
        return 1.0

    def loss(power: float) -> float:
        return float(np.mean(logsumexp(power * logs, axis=-1) - power * logs[..., 0]))

    best = minimize_scalar(loss, bounds=(_MIN_POWER, 1), method="bounded", options={"xatol": 0.01})
    return float(best.x) if best.fun < loss(1.0) else 1.0


def _fit_resemblance(
    likelihoods: np.ndarray, populations: np.ndarray, rivals: np.ndarray
) -> np.ndarray:
    """Fit by EM how often a purebred's window is better explained by each rival.

    Without this a small sample of a population would lose windows to its relatives, and the loss
    would be read as an ancestor. Populations with few windows lean on the mean by rank of rival.
    """
    members = np.eye(len(rivals))[populations].T
    mixing = np.full(rivals.shape, 0.1 / rivals.shape[1])
    mixing[:, 0] += 0.9
    for _ in range(_RESEMBLANCE_SWEEPS):
        totals = likelihoods @ mixing[populations, :, None].astype(np.float32)
        counts = mixing * (members @ (1 / totals.mT @ likelihoods)[:, 0])
        counts += _PRIOR_WINDOWS * counts.sum(axis=0) / counts.sum()
        mixing = counts / counts.sum(axis=1, keepdims=True)
    mixing[mixing < _MIN_RESEMBLANCE] = 0
    resemblance = np.eye(len(rivals)) / 2
    # The rival's copy could have been either of the two.
    resemblance[np.arange(len(rivals))[:, None], rivals] += mixing / mixing.sum(1)[:, None] / 2
    return resemblance.astype(np.float32)
