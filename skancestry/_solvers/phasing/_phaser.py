"""Phase references against each other, and other samples against them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from skancestry._kernels import Matrix, PackedMatrix, concatenate, run_each
from skancestry._kernels._vectors import LANES
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.phasing._copying_loops import (
    MAX_OFFERED,
    best_donors,
    pack_animal,
    rephase,
    unpack_animal,
)
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._lanes import SiteLanes, jump_chances

# Donor changes per cM, and the chance of a miscopied allele. Fewer changes give more switch errors.
_RATE, _MISCOPY = 0.5, 0.02
# Each sweep's direction and its factor on the rate. While the donors' own phase is poor, long
# matches cannot be expected, and to expect them slows its mending.
_SWEEPS = ((1, 60), (-1, 3))
# The donors that are followed at each place.
_N_CHOSEN, _N_CHOSEN_FOR_REFERENCES = 48, 24
# Animals phased against only a few others come to resemble them, so a small population is offered
# its neighbours' too, at the cost of so many opposite homozygotes.
_MIN_OFFERED, _NEIGHBOUR_PENALTY = 128, 2
_BLIND_POPULATIONS = 5


class Phaser:
    """Phases samples at the sites of `donors`, which lie at `places`."""

    def __init__(self, donors: DonorPanel, places: np.ndarray) -> None:
        self.donors, self.lanes = donors, SiteLanes(places)
        self.jumps = jump_chances(self.lanes.gaps, _RATE)

    def phasings(self, likelihoods: np.ndarray, populations: np.ndarray) -> np.ndarray:
        """Two phasings in lanes, (2, 2, n_rows, LANES): after a pass forwards, and one back."""
        offered = self.donors.rows(populations)[:MAX_OFFERED]
        if not len(offered):
            offered = np.arange(min(len(self.donors.bits), MAX_OFFERED))
        penalties, n_chosen = np.zeros(len(offered), np.uint32), min(_N_CHOSEN, len(offered))
        chosen = best_donors(self.donors.words, offered, penalties, likelihoods, n_chosen)
        pairs = np.full((2, 2, *likelihoods.shape[1:]), 0.5, np.float32)
        rephase(chosen, likelihoods, self.jumps, _MISCOPY, pairs[0], 1)
        pairs[1] = pairs[0]
        rephase(chosen, likelihoods, self.jumps, _MISCOPY, pairs[1], -1)
        return pairs

    def haplotypes(self, sample: Sample, populations: np.ndarray | None = None) -> np.ndarray:
        """Shape (2, n_sites), int8, by these populations' donors or all. Missing calls stay so."""
        if populations is None:
            populations = np.arange(len(self.donors.sizes))
        pair = self.phasings(self.lanes.lay(sample.genotype_likelihoods, 1), populations)[1]
        return np.where(sample.calls < 0, -1, self.lanes.in_order(pair)).astype(np.int8)

    def phase_held_out(
        self, panel: Panel, neighbours: np.ndarray, sites: np.ndarray, n_jobs: int | None
    ) -> Matrix:
        """Phase other animals than the donors at `sites`; elsewhere the first copy has the 1.

        Their own population is favoured no more than its neighbours: a phase fitted to one
        population resembles it by chance, which would flatter any test.
        """

        def phase(row: int) -> Matrix:
            calls = Sample.of(panel.X, row).calls
            near = neighbours[panel.Y[row].argmax(), :_BLIND_POPULATIONS]
            pair = np.stack([np.sign(calls), calls >> 1])
            # Alternating the copies keeps them alike at the other SNPs.
            pair[:, ::2] = pair[::-1, ::2]
            pair[:, sites] = self.haplotypes(Sample(calls[sites]), near)
            return PackedMatrix.from_haplotypes(pair[None])

        return concatenate(run_each(phase, len(panel.Y), n_jobs))


def phase_references(
    panel: Panel,
    sites: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    rows: np.ndarray | None = None,
    earlier: tuple[DonorPanel, np.ndarray] | None = None,
) -> DonorPanel:
    """The purebreds' haplotypes at `sites`: as given, or by our phasing and imputation.

    `rows` picks some purebreds, population by population. `earlier` gives the donors and the rows
    of a former phasing, whose animals need only one more sweep.
    """
    rows = np.concatenate(panel.members) if rows is None else rows
    X = panel.X if len(sites) == panel.X.shape[1] else panel.X.take(columns=sites)
    owners = panel.Y[rows].argmax(axis=1)
    parts = [X.take(rows=rows[owners == k]) for k in range(panel.Y.shape[1])]
    commoner = panel.frequencies[:, sites] > 0.5
    if X.is_phased:
        alleles = (part.haplotypes().reshape(-1, len(sites)) for part in parts)
        return DonorPanel.pack(np.where(a < 0, c, a > 0) for a, c in zip(alleles, commoner))
    donors, is_missing = _in_random_phase(parts, commoner, rng)
    words = donors.words
    lanes, neighbours = SiteLanes(panel.windows.places[sites]), panel.neighbours()
    first_sweeps = np.zeros(len(rows), int)
    if earlier:
        _, now, before = np.intersect1d(rows, earlier[1], return_indices=True)
        words.reshape(len(rows), -1)[now] = earlier[0].words.reshape(len(earlier[1]), -1)[before]
        first_sweeps[now] = len(_SWEEPS) - 1

    def sweep(k: int) -> np.ndarray:
        """Rephase each animal of one population in turn."""
        n_own = donors.sizes[k]
        n_near = 1 + np.searchsorted(donors.sizes[neighbours[k]].cumsum(), _MIN_OFFERED)
        offered = donors.rows(neighbours[k, :n_near])[: np.clip(n_own, _MIN_OFFERED, MAX_OFFERED)]
        near, everyone = words[offered], np.arange(len(offered))
        penalties = np.where(everyone < n_own, 0, _NEIGHBOUR_PENALTY).astype(np.uint32)
        likelihoods, pair = (np.empty((n, lanes.n_rows, LANES), np.float32) for n in (3, 2))
        for animal in np.flatnonzero(first_sweeps[owners == k] <= number):
            own, others = near[2 * animal : 2 * animal + 2], everyone[everyone // 2 != animal]
            unpack_animal(own, is_missing.words[is_missing.bounds[k] + animal], likelihoods, pair)
            if number == 0:
                pair[:] = 0.5
            n_chosen = min(_N_CHOSEN_FOR_REFERENCES, len(others))
            chosen = best_donors(near, others, penalties[others], likelihoods, n_chosen)
            rephase(chosen, likelihoods, jumps, _MISCOPY, pair, step)
            pack_animal(pair, own)
        return near[:n_own]

    for number, (step, factor) in enumerate(_SWEEPS if len(words) > 2 else ()):  # noqa: B007
        jumps = jump_chances(lanes.gaps, factor * _RATE)
        words = np.concatenate(run_each(sweep, len(parts), n_jobs))
    return donors.with_words(words)


def with_our_phase(panel: Panel, donors: DonorPanel) -> Panel:
    """The panel's purebreds alone, with the haplotypes of `phase_references` at all SNPs."""
    return replace(panel.take(np.concatenate(panel.members)), X=donors.as_matrix())


def _in_random_phase(
    parts: list[Matrix], commoner: np.ndarray, rng: np.random.Generator
) -> tuple[DonorPanel, DonorPanel]:
    """The haplotypes, with the commoner allele for a missing call; and those calls."""
    pack = partial(np.packbits, axis=-1, bitorder="little")
    haplotypes, missing = [], []
    for part, usual in zip(parts, pack(commoner)):
        calls = part.calls()
        missing.append(pack(calls < 0))
        in_both, in_one = pack(calls == 2) | missing[-1] & usual, pack(calls == 1)
        in_first = in_one & rng.integers(256, size=in_one.shape, dtype=np.uint8)
        pairs = np.stack([in_both | in_first, in_both | in_one ^ in_first], axis=1)
        haplotypes.append(pairs.reshape(-1, pairs.shape[2]))
    sizes, n_sites = np.array([*map(len, missing)]), commoner.shape[1]
    return (
        DonorPanel(np.concatenate(haplotypes), 2 * sizes, n_sites),
        DonorPanel(np.concatenate(missing), sizes, n_sites),
    )
