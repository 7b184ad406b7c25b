"""The copying model's kernels against the general engine, and phasing against the true phase."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skancestry._genotypes import GeneticMap
from skancestry._kernels import PackedMatrix
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm import _engine
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage.likelihood._haplotypes import HaplotypeScorer
from skancestry._solvers.panel._families import Families
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._lanes import jump_chances, site_gaps
from skancestry._solvers.phasing._phaser import Phaser, phase_references
from skancestry._solvers.scorers._block_loops import ALLELE_ERROR, POOLING
from skancestry._solvers.scorers._frequency_loops import pair_scores
from skancestry._solvers.scorers._painting import Painter

N_SNPS = 300
MAP = GeneticMap.build(np.repeat([1, 2], 150), np.tile(np.arange(1, 151) * 100_000, 2))
WINDOWS = Windows.along(MAP, 1.0)


def mosaics(founders, n_samples, rng):
    """Haplotypes that change founder every 50 SNPs or so."""
    pieces = np.cumsum(rng.random((n_samples, 2, N_SNPS)) < 0.02, axis=2)
    source = np.take_along_axis(rng.integers(len(founders), size=pieces.shape), pieces, axis=2)
    return founders[source, np.arange(N_SNPS)]


def make_populations(sizes):
    rng = np.random.default_rng(0)
    return [mosaics(rng.integers(2, size=(5, N_SNPS), dtype=np.int8), n, rng) for n in sizes]


def pack(haplotypes):
    return DonorPanel.pack(each.reshape(-1, N_SNPS) for each in haplotypes)


def switch_error(found, true):
    is_het = true[0] != true[1]
    return np.diff(found[0, is_het] == true[0, is_het]).mean()


@pytest.mark.parametrize("own", [None, [2, 3]])
def test_painting_is_the_posterior_of_the_general_engine(own):
    haplotypes = make_populations([11, 3])
    alleles = haplotypes[0][1, 0].copy()
    alleles[100:200] = haplotypes[1][0, 1, 100:200]
    painter = Painter(pack(haplotypes), WINDOWS)
    alleles[painter.probes % 3 == 0] = -1
    log_likelihood, copied = painter.paint(alleles, 0.5, 0.05, own)

    donors = np.concatenate(haplotypes).reshape(-1, N_SNPS).T
    emissions = np.where((donors == alleles[:, None]) | (alleles[:, None] < 0), 0.95, 0.05)
    prior = np.ones(28)
    prior[2:4] = own is None
    redraw = jump_chances(site_gaps(WINDOWS.places), 0.5).astype(float)
    expected, posterior = _engine.forward_backward(
        *_engine.haploid(emissions, redraw, prior / prior.sum())
    )
    assert_allclose(copied[:, 0], posterior[painter.probes >= 0, 0, :22].sum(axis=1), atol=1e-4)
    assert 0.2 < copied[:, 0].mean() < 0.8
    assert log_likelihood == pytest.approx(expected, abs=0.01)


FREQUENCIES = np.random.default_rng(1).uniform(0.1, 0.9, (2, N_SNPS)).astype(np.float32)


def scorer_for(haplotypes, frequencies=FREQUENCIES, **parameters):
    model = LinkageModel(
        window_size=1.0,
        frequencies=frequencies,
        inbreeding=np.zeros(2),
        redundancy=np.zeros(30),
        weights=np.ones((3, 2)),
        unlinked_weights=np.ones(3),
        donors=pack(haplotypes),
        copied_snps=np.ones(N_SNPS, bool),
        **parameters,
    )
    return HaplotypeScorer(model, WINDOWS)


def copying_scores(scorer, pair, rate):
    lanes, sample = scorer.phaser.lanes, Sample(pair.sum(axis=0, dtype=np.int8))
    laid = lanes.lay(sample.genotype_likelihoods, 1), lanes.lay(np.array([pair, pair]), 0)
    return scorer.copier.scores(*laid, np.arange(2), rate)


def test_copying_without_linkage_is_the_frequency_model():
    haplotypes = make_populations([9, 4])
    scorer, pair = scorer_for([haplotypes[0], haplotypes[1][:0]]), haplotypes[1][0]
    by_snp = np.log(np.abs(1 - pair[..., None] - FREQUENCIES.T))
    # A step of two sites counts in the window of its first.
    expected = np.add.reduceat(by_snp, WINDOWS.bounds[:-1] + WINDOWS.bounds[:-1] % 2, axis=1)
    assert_allclose(copying_scores(scorer, pair, 1e12), [expected, expected], atol=1e-3)


def test_copying_equals_a_plain_forward_pass_in_steps_of_two_sites():
    haplotypes = make_populations([9, 4])
    scorer, pair = scorer_for(haplotypes), haplotypes[1][0]
    by_site = np.where(haplotypes[0].reshape(18, -1) == pair[0], 0.99, 0.01)
    emissions = (by_site[:, ::2] * by_site[:, 1::2]).T
    by_frequency = np.abs(1 - pair[0] - FREQUENCIES[0]).reshape(-1, 2).prod(axis=1)
    middles = np.cumsum(site_gaps(WINDOWS.places), dtype=float).reshape(-1, 2).mean(axis=1)
    jumps = np.r_[1, jump_chances(np.diff(middles), 9 / 18), 1]
    jumps[:: scorer.phaser.lanes.n_rows // 2] = 1

    def forward(emissions, by_frequency, jumps):
        state, log_likelihood = np.zeros(18), 0.0
        for by_donor, fresh, jump in zip(emissions, by_frequency, jumps):
            state = ((1 - jump) * state + jump * fresh / by_donor.sum()) * by_donor
            state, log_likelihood = state / state.sum(), log_likelihood + np.log(state.sum())
        return log_likelihood

    steps = emissions, by_frequency, jumps
    expected = forward(*steps), forward(*(each[::-1] for each in steps))
    assert_allclose(copying_scores(scorer, pair, 9.0)[:, 0, :, 0].sum(axis=1), expected, atol=0.05)


@pytest.mark.parametrize("are_certain", [True, False])
def test_pair_scores_sum_over_the_two_orders_and_the_genotypes(are_certain):
    rng = np.random.default_rng(2)
    sample = Sample(rng.integers(-1, 3, N_SNPS, dtype=np.int8))
    if not are_certain:
        likelihoods = np.maximum(sample.genotype_likelihoods, rng.random((3, N_SNPS), "f4") ** 4)
        sample = Sample(sample.calls, likelihoods=likelihoods)
    scores = pair_scores(sample.genotype_likelihoods, FREQUENCIES, np.arange(2), WINDOWS.bounds)
    for state, other in enumerate([*FREQUENCIES, FREQUENCIES.mean(axis=0)]):
        one = FREQUENCIES[0]
        chances = [(1 - one) * (1 - other), one * (1 - other) + other * (1 - one), one * other]
        by_snp = np.log((sample.genotype_likelihoods * chances).sum(axis=0))
        expected = np.add.reduceat(by_snp, WINDOWS.bounds[:-1])
        assert_allclose(scores[:, 0, state], expected, atol=1e-4)


def test_a_low_density_sample_is_summed_over_every_pair_of_donors():
    haplotypes = make_populations([9, 4])
    scorer = scorer_for(haplotypes, recombination=0.0, pseudocount=1e-9)
    sites, calls = np.arange(160, 250, 15), np.full(N_SNPS, -1, np.int8)
    calls[sites] = haplotypes[0][0, 0, sites] + haplotypes[1][0, 0, sites]
    scores = scorer.score(Sample(calls), np.arange(2), np.arange(2))

    phases = np.array(list(product((0, 1), repeat=len(sites))))
    matches = [each[..., sites].reshape(-1, 1, len(sites)) == phases for each in haplotypes]
    f = np.array([np.where(m, 1 - ALLELE_ERROR, ALLELE_ERROR).prod(2).mean(0) for m in matches])
    f = (1 - POOLING) * f + POOLING * f.mean(axis=0)
    expected = f @ (phases[:, None] + phases == calls[sites]).all(axis=2) @ f.T
    assert scores.by_copying is None
    assert scores.block_windows.tolist() == [WINDOWS.of_snps[205]]
    assert_allclose(np.log(scores.by_blocks[0]), np.log(expected / expected.max()), atol=1e-3)


def test_phasing_recovers_shared_haplotypes():
    truth, rng = make_populations([25, 25]), np.random.default_rng(3)
    references = np.concatenate([each[1:] for each in truth])
    X, Y = PackedMatrix.from_calls(references.sum(axis=1, dtype="i1")), np.repeat(np.eye(2), 24, 0)
    donors = phase_references(
        Panel(X, Y, Families.unrelated(48), MAP, WINDOWS), np.arange(N_SNPS), rng, 1
    )
    found = donors.alleles(0).reshape(24, 2, -1)
    assert (found.sum(axis=1) == references[:24].sum(axis=1)).all()
    assert np.mean([switch_error(*pair) for pair in zip(found, references)]) < 0.06

    cross = np.stack([truth[0][0, 0], truth[1][0, 0]])
    found = Phaser(donors, WINDOWS.places).haplotypes(Sample(cross.sum(axis=0, dtype="i1")))
    assert (found.sum(axis=0) == cross.sum(axis=0)).all()
    assert switch_error(found, cross) < 0.06


def test_dealing_keeps_each_stretch_and_no_order_of_the_rows():
    rng, places = np.random.default_rng(0), np.arange(N_SNPS) / 3
    (alleles,) = make_populations([8])
    dealt = pack([alleles]).dealt(places, np.random.default_rng(1)).alleles(0)
    for stretch in np.split(np.arange(N_SNPS), 5):
        assert sorted(map(bytes, dealt[:, stretch])) == sorted(
            map(bytes, alleles.reshape(16, -1)[:, stretch])
        )
    assert not set(map(bytes, dealt)) & set(map(bytes, alleles.reshape(16, -1)))
    # The result is the same for any animals that have these stretches, so it cannot be undone.
    others = rng.permutation(dealt)
    assert (pack([others]).dealt(places, np.random.default_rng(1)).alleles(0) == dealt).all()


def test_tracts_tile_each_chromosome():
    paths = np.random.default_rng(4).integers(2, size=(3, 2, len(WINDOWS.gaps)))
    tracts = WINDOWS.tracts(paths, ["a", "b"])
    groups = tracts.groupby(["sample", "copy", "chromosome"])
    assert groups.ngroups == 12
    for _, rows in groups:
        assert rows["start"].tolist() == [100_000, *(rows["end"][:-1] + 1)]
        assert rows["end"].iloc[-1] == 15_000_000
        assert (rows["population"] != rows["population"].shift()).all()
