"""Count the references' haplotypes, and learn from held-out ones how far to trust them."""

from dataclasses import replace
from typing import cast

import numpy as np

from skancestry._kernels import PackedMatrix, concatenate, run_each
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped
from skancestry._solvers.linkage.sampler._search import Effort
from skancestry._solvers.panel._folds import turns
from skancestry._solvers.panel._purebreds import has_purebreds_of_all, is_purebred
from skancestry._solvers.phasing._blocks import (
    HaplotypeCounts,
    count_haplotypes,
    haplotype_blocks,
    is_dense,
)
from skancestry._solvers.phasing._donor_panel import DEALT_CM, deal
from skancestry._solvers.phasing._unmarking import n_stored, phase_for_storage
from skancestry._solvers.scorers._block_haplotypes import tune_smoothing
from skancestry._solvers.scorers._block_windows import STRETCH_SNPS, WINDOW_CM, group_blocks
from skancestry._solvers.scorers._frequency_loops import pair_scores
from skancestry._solvers.scorers._pedigree_model import PedigreeModel, stretches_of
from skancestry._solvers.tuning._pedigree_reader import PedigreeReader
from skancestry._solvers.tuning._resemblance import honest_power, learn_resemblance_and_powers
from skancestry._solvers.validation._breeding import with_phase
from skancestry._solvers.validation._calibration import (
    TRIAL_KINDS,
    UNTESTED_SD,
    Validation,
    calibrate,
)
from skancestry._solvers.validation._confusion import resized
from skancestry._solvers.validation._splits import Split, hold_out

_TUNING_CALLS = 5_000_000
_MIN_TUNING_SNPS = 2400
_TUNING_ENTRIES = 30_000_000
_RIVALS = 16
_STRETCH_CM = 24.0
_MAX_KEPT_REFERENCES = 64
_N_TRIAL_ROUNDS, _PHASING_FELLOWS = 3, 30
_TRIAL_EFFORT = Effort.fixed(1000, n_chains=2, n_draws=120)


def fit_pedigree_model(
    panel: Panel, rng: np.random.Generator, n_jobs: int | None = None
) -> tuple[PedigreeModel, Validation]:
    """Count the haplotypes of the purebreds, and tune on held-out families.

    The model's SNPs are numbered as the panel's are.
    """
    if is_dense(panel.genetic_map) and has_purebreds_of_all(panel.Y):
        blocks = haplotype_blocks(panel.genetic_map)
        model = _with_references(panel, blocks, rng, n_jobs)
    else:
        # The default stores this model beside dealt haplotypes. A block that spanned two of their
        # stretches would show which belong together.
        blocks = haplotype_blocks(panel.genetic_map, stretches_of(panel.genetic_map))
        model = _count(panel, blocks, n_jobs)
    if not (splits := hold_out(panel, rng)):
        return model, Validation.untested(UNTESTED_SD)
    split = splits[0]
    is_linked = is_mostly_mapped(panel.genetic_map)
    learned = _tune(split, blocks, n_jobs) if is_linked else {"power": _unlinked_power(split)}
    trial = replace(_count(split.train, blocks, n_jobs), **learned)
    before, after = (np.array([*map(len, each.members)]) for each in (split.train, panel))
    learned["resemblance"] = resized(trial.resemblance, before, after).astype(np.float32)
    return replace(model, **learned), _validate(trial, split, rng, n_jobs)


def _count(panel: Panel, blocks: list[np.ndarray], n_jobs: int | None) -> PedigreeModel:
    X, Y = panel.X, panel.Y
    pure = is_purebred(Y) & has_purebreds_of_all(Y)
    purebreds = X if pure.all() else X.take(rows=pure)
    counts = count_haplotypes(purebreds, Y[pure].argmax(axis=1), Y.shape[1], blocks, n_jobs)
    return _model_of(counts, panel)


def _model_of(counts: HaplotypeCounts, panel: Panel) -> PedigreeModel:
    frequencies = panel.frequencies.take(counts.snps, axis=1)
    cm = panel.genetic_map.cm[counts.snps].astype(float)
    return PedigreeModel(
        counts, frequencies, cm, resemblance=np.eye(len(frequencies), dtype=np.float32)
    )


def _with_references(
    panel: Panel, blocks: list[np.ndarray], rng: np.random.Generator, n_jobs: int | None
) -> PedigreeModel:
    """As `_count`, and with the purebreds' dealt stretches at the mapped SNPs.

    Missing calls are imputed first. They would mark a stored row, and leave fractional counts.
    A stretch is made of whole blocks, so that no block shows which stretches belong together.
    """
    windows, snps = Windows.along(panel.genetic_map, DEALT_CM), np.concatenate(blocks)
    mapped = Panel.along(windows, panel.X, panel.Y, panel.families, panel.genetic_map)
    X = phase_for_storage(mapped, np.arange(len(windows.snps)), rng.spawn(1)[0], n_jobs).as_matrix()
    places = np.full(len(snps), -1)
    places[windows.snps] = np.arange(len(windows.snps))
    X = (X if panel.X.is_phased else X.without_phase()).align(places, np.zeros(len(snps), bool))
    purebreds = replace(panel.take(np.concatenate(panel.members)), X=X)
    counts = _count(purebreds, blocks, n_jobs).haplotypes
    firsts = np.repeat(snps[counts.block_starts[:-1]], np.diff(counts.block_starts))
    stretches, parts = stretches_of(panel.genetic_map)[firsts], []
    for rows in purebreds.members:
        order = np.argsort(turns(purebreds.families.codes[rows]))
        own = X.take(rows=rows[order[: n_stored(len(rows), _MAX_KEPT_REFERENCES)]], columns=snps)
        if own.is_phased:
            alleles = deal(own.haplotypes().reshape(-1, len(snps)), stretches, rng)
            parts.append(PackedMatrix.from_haplotypes(alleles.reshape(-1, 2, len(snps))))
        else:
            parts.append(PackedMatrix.from_calls(deal(own.calls(), stretches, rng)))
    return replace(
        _model_of(counts, panel),
        references=cast(PackedMatrix, concatenate(parts)),
        populations=np.repeat(np.arange(len(parts)), [each.shape[0] for each in parts]),
        stretches=stretches,
    )


def _unlinked_power(split: Split) -> float:
    """Neighbours in a file tend to be neighbours in the genome, and to repeat each other."""
    founders, rivals = split.founders, np.ascontiguousarray(split.train.neighbours()[:, :_RIVALS])
    n_snps = founders.X.shape[1]
    bounds, logs = np.append(np.arange(0, n_snps, STRETCH_SNPS), n_snps), []
    for row, near in enumerate(rivals[founders.Y.argmax(axis=1)]):
        likelihoods = Sample.of(founders.X, row).genotype_likelihoods
        logs.append(
            pair_scores(likelihoods, split.train.frequencies, near, bounds)[:, 0, : len(near)]
        )
    return honest_power(np.array(logs))


def _tune(split: Split, blocks: list[np.ndarray], n_jobs: int | None) -> dict:
    """The fields of the model that are learned by scoring the founders."""
    n_references = len(split.train.Y)
    blocks = _tuning_blocks(blocks, max(_MIN_TUNING_SNPS, _TUNING_CALLS // n_references))
    columns = np.concatenate(blocks)
    genetic_map = split.train.genetic_map.take(columns)
    train = replace(split.train, X=split.train.X.take(columns=columns), genetic_map=genetic_map)
    blocks = np.split(np.arange(len(columns)), np.cumsum(list(map(len, blocks)))[:-1])
    is_tested, n_founders = split.is_tested, len(split.founders.Y)
    singletons = np.flatnonzero(is_purebred(train.Y) & ~is_tested[train.Y.argmax(axis=1)])
    tried = split.founders.X.take(columns=columns), train.X.take(rows=singletons)
    calls = np.concatenate([each.calls() for each in tried])
    owners = np.vstack([split.founders.Y, train.Y[singletons]]).argmax(axis=1)
    trial = blind = tune_smoothing(_count(train, blocks, n_jobs), calls[:n_founders], owners)
    smoothing: dict = {"recombination": trial.recombination, "pseudocount": trial.pseudocount}
    if len(singletons):
        # A population's only reference shows whom it resembles to a model that has not seen it.
        others = train.take(np.setdiff1d(np.arange(n_references), singletons))
        blind = replace(_count(others, blocks, n_jobs), **smoothing)
    rivals = np.ascontiguousarray(train.neighbours()[:, :_RIVALS])
    windows = group_blocks(trial.haplotypes, genetic_map, WINDOW_CM)
    n_windows = max(_TUNING_ENTRIES // (len(calls) * rivals.shape[1] ** 2), 1)

    def rival_tables(row: int) -> np.ndarray:
        model, near = trial if row < n_founders else blind, rivals[owners[row]]
        return model.tables(calls[row], near, windows, windows[-1] + 1)[0][:n_windows].copy()

    tables = np.array(run_each(rival_tables, len(calls), n_jobs))
    stretches = group_blocks(trial.haplotypes, genetic_map, _STRETCH_CM, STRETCH_SNPS)
    starts = np.unique(windows[np.unique(stretches, return_index=True)[1]])
    n_counted = np.array([*map(len, train.members)])
    resemblance, power, mixed_power = learn_resemblance_and_powers(
        tables, owners, rivals, n_counted, is_tested, starts[starts < n_windows]
    )
    return smoothing | {
        "resemblance": resemblance.astype(np.float32),
        "power": power,
        "mixed_power": mixed_power,
    }


def _tuning_blocks(blocks: list[np.ndarray], n_wanted: int) -> list[np.ndarray]:
    """Four runs of neighbouring blocks, spread over the genome."""
    n_snps = sum(map(len, blocks))
    if n_snps <= n_wanted:
        return blocks
    places = np.cumsum([0, *map(len, blocks[:-1])]) % (n_snps / 4)
    return [block for block, place in zip(blocks, places) if place < n_wanted / 4]


def _validate(
    model: PedigreeModel, split: Split, rng: np.random.Generator, n_jobs: int | None
) -> Validation:
    founders, kinds = split.founders, TRIAL_KINDS * _N_TRIAL_ROUNDS
    phased = founders
    if not founders.X.is_phased:
        # A few founders are too few to phase each other, and a scrambled phase inflates the error.
        rows = np.concatenate([each[:_PHASING_FELLOWS] for each in split.train.members])
        X = concatenate([founders.X, split.train.X.take(rows=rows)])
        X = with_phase(X, np.vstack([founders.Y, split.train.Y[rows]]), founders.genetic_map, rng)
        phased = replace(founders, X=X.take(rows=slice(len(founders.Y))))
    crosses = replace(split, founders=phased).crosses(kinds, rng)
    tree_lengths = [_TRIAL_EFFORT.shortest]
    read = PedigreeReader(model, founders.genetic_map, tree_lengths, _TRIAL_EFFORT, n_jobs)
    X = read.scorer.windows.ordered(crosses.matrix)

    def summary(row: int) -> Posterior:
        return read(Sample.of(X, row), row).summary()

    return calibrate(run_each(summary, len(kinds), n_jobs), crosses.shares, kinds)
