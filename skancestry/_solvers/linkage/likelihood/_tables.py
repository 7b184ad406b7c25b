"""Weigh a sample's frequencies and haplotypes into the tables that the HMM reads."""

from __future__ import annotations

import numpy as np

from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._state import DISTANCES
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._scorer import Evidence
from skancestry._solvers.linkage.likelihood._sources import Sources
from skancestry._solvers.linkage.likelihood._table_loops import (
    FrequencyEvidence,
    HaplotypeEvidence,
    fill_tables,
)
from skancestry._solvers.linkage.likelihood._tracts import Linked

_NO_HAPLOTYPES = HaplotypeEvidence(
    by_copying=np.empty((0, 0, 0, 0), np.float32),
    matches=np.empty((0, 0), np.float32),
    by_blocks=np.empty((0, 0, 0), np.float32),
    block_of_window=np.empty(0, np.intp),
    weight=0.0,
)


def evidence_weights(model: LinkageModel, evidence: Evidence) -> tuple[float, float]:
    """The powers of this sample's frequency likelihood and of its haplotype likelihood."""
    density, quality = evidence.sample.density, evidence.haplotypes.quality
    by_frequency, by_haplotypes = model.weights_at(density)
    alone = model.unlinked_weight_at(density)
    return alone + quality * (by_frequency - alone), quality * by_haplotypes


def window_tables(
    model: LinkageModel,
    genome: Genome,
    evidence: Evidence,
    sources: Sources,
    blend: np.ndarray,
    furthest: int,
) -> Linked:
    """`blend` has the sample's shares of the basis. `furthest` is a place in `DISTANCES`."""
    frequency_weight, haplotype_weight = evidence_weights(model, evidence)
    distance, n_sources = sources.reach * DISTANCES[furthest], len(sources.weights)
    frequencies = FrequencyEvidence(
        genotypes=evidence.sample.genotype_likelihoods,
        basis=evidence.basis,
        blends=np.vstack([sources.weights, blend], dtype=np.float32),
        sisters=sources.sisters,
        distance=distance,
        bounds=genome.windows.bounds,
        weights=np.float32(frequency_weight) * evidence.ld_weights,
    )
    scores, haplotypes, spoiling = evidence.haplotypes, _NO_HAPLOTYPES, genome.linked.spoiling
    if scores.by_copying is not None or scores.by_blocks is not None:
        far = sources.weights + distance * (sources.weights[sources.sisters] - sources.weights)
        profiles = np.vstack([sources.weights, far, blend], dtype=np.float32)
        matches = profiles @ donor_matches(model.population_confusion, sources.candidates)
        haplotypes = haplotypes._replace(matches=matches, weight=haplotype_weight)
    if scores.by_copying is not None:
        haplotypes = haplotypes._replace(by_copying=scores.by_copying)
    if scores.by_blocks is not None:
        block_of_window = np.full(len(genome.windows.gaps), -1)
        block_of_window[scores.block_windows] = np.arange(len(scores.by_blocks))
        by_blocks = matches @ scores.by_blocks @ matches.T
        haplotypes = haplotypes._replace(by_blocks=by_blocks, block_of_window=block_of_window)
        # A block that a change of ancestry has broken matches no donor, and so not their blend.
        spoiling = 0.0
    tables, of_blend = fill_tables(frequencies, haplotypes, genome.layout.window_at)
    near, far = tables.reshape(2, n_sources, n_sources, *genome.layout.shape)
    return genome.linked._replace(
        near=near,
        far=far,
        far_distance=float(DISTANCES[furthest]),
        blend=of_blend,
        spoiling=spoiling,
        sharpening=model.sharpening_at(evidence.sample.density),
    )


def donor_matches(confusion: np.ndarray | None, candidates: np.ndarray) -> np.ndarray:
    """For each row of the basis, how often each candidate's donors match its haplotypes best."""
    assert confusion is not None
    of_any = confusion.mean(axis=0)
    return np.vstack([confusion[candidates], of_any, of_any], dtype=np.float32)[:, candidates]
