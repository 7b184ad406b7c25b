"""A sample's sources, and each window's likelihood under each pair of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from skancestry._genotypes import GeneticMap
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._lanes import EMISSION_FLOOR
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._outside import Sisters
from skancestry._solvers.linkage._reader import LinkageReader
from skancestry._solvers.linkage.likelihood._sources import SourceFinder
from skancestry._solvers.phasing._donor_panel import DonorPanel

N_SNPS = 600
MAP = GeneticMap.build(np.repeat([1, 2, 3], 200), np.tile(np.arange(1, 201) * 100_000, 3))
WINDOWS = Windows.along(MAP, 2.5)
FREQUENCIES = np.random.default_rng(0).uniform(0.1, 0.9, (3, N_SNPS)).astype(np.float32)
HAPLOTYPES = (np.random.default_rng(1).random((3, 8, N_SNPS)) < FREQUENCIES[:, None]).astype("i1")
CONFUSION = np.array([[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.05, 0.05, 0.9]])
REDUNDANCY = np.linspace(0, 2, len(WINDOWS.gaps))


def model_of(weights, **parameters):
    return LinkageModel(
        window_size=2.5,
        frequencies=FREQUENCIES,
        inbreeding=np.zeros(3),
        redundancy=REDUNDANCY,
        weights=np.tile(weights, (3, 1)),
        unlinked_weights=np.full(3, weights[0]),
        **parameters,
    )


def copying_model():
    return model_of(
        [0.3, 0.2],
        donors=DonorPanel.pack(HAPLOTYPES),
        copied_snps=np.ones(N_SNPS, bool),
        copying_rate=4.0,
        population_confusion=CONFUSION,
    )


def first_cross(call_rate=0.9):
    rng = np.random.default_rng(2)
    calls = (rng.random((2, N_SNPS)) < FREQUENCIES[1:]).sum(axis=0, dtype=np.int8)
    return Sample(np.where(rng.random(N_SNPS) < call_rate, calls, np.int8(-1)))


def posed(model, sample):
    """The problem, its profiles as blends of the basis, and the logs of the tables it holds."""
    reader = LinkageReader(model, WINDOWS)
    problem = reader.pose(sample)
    sources, linked = problem.sources, problem.weighed.likelihood.linked
    near, way = sources.weights, sources.reach * linked.far_distance
    profiles = np.vstack(
        [near, near + way * (near[sources.sisters] - near), problem.weighed.shares]
    )
    flat = np.vstack([each.reshape(-1, linked.blend.size) for each in (*linked[:2], linked.blend)])
    return problem, profiles, np.log(flat[:, reader.genome.layout.places])


def as_tables(scores):
    """From the log-likelihoods of all pairs of profiles, (2 n + 1, 2 n + 1, n_windows)."""
    n = len(scores) // 2
    parts = scores[:n, :n], scores[n:-1, n:-1], scores[-1, -1]
    kept = np.vstack([part.reshape(-1, scores.shape[2]) for part in parts])
    return np.maximum(kept - kept.max(axis=0), np.log(EMISSION_FLOOR))


def by_frequency(evidence, profiles):
    frequencies = profiles @ evidence.basis
    p, q = frequencies[:, None], frequencies
    none, single, both = evidence.sample.genotype_likelihoods
    chances = none * (1 - p) * (1 - q) + single * (p * (1 - q) + q * (1 - p)) + both * p * q
    by_window = np.add.reduceat(np.log(chances), WINDOWS.bounds[:-1], axis=2)
    return by_window / (1 + evidence.sample.density * REDUNDANCY)


def donor_chances(evidence, profiles):
    rows = np.vstack([CONFUSION[evidence.candidates], np.tile(CONFUSION.mean(axis=0), (2, 1))])
    return profiles @ rows[:, evidence.candidates]


@pytest.mark.parametrize("are_certain", [True, False])
def test_frequencies_are_summed_over_the_two_orders_and_the_genotypes(are_certain):
    sample = first_cross()
    if not are_certain:
        noise = np.random.default_rng(3).random((3, N_SNPS), "f4") ** 4
        sample = Sample(sample.calls, likelihoods=np.maximum(sample.genotype_likelihoods, noise))
    problem, profiles, found = posed(model_of([0.8, 0.0]), sample)
    assert_allclose(found, as_tables(0.8 * by_frequency(problem.evidence, profiles)), atol=1e-3)
    assert np.ptp(found) > 5


def test_copying_is_averaged_over_the_phasings_and_summed_over_the_orders():
    problem, profiles, found = posed(copying_model(), first_cross())
    evidence = problem.evidence
    copied = softmax(evidence.haplotypes.by_copying, axis=3) @ donor_chances(evidence, profiles).T
    ordered = np.einsum("pwa,pwb->pabw", copied[:, 0], copied[:, 1])
    by_copying = np.log(ordered + ordered.swapaxes(1, 2)).mean(axis=0)
    expected = 0.3 * by_frequency(evidence, profiles) + 0.2 * by_copying
    assert_allclose(found, as_tables(expected), atol=1e-3)


def test_the_blocks_of_a_sparse_sample_count_in_their_own_windows():
    problem, profiles, found = posed(copying_model(), first_cross(call_rate=0.1))
    evidence = problem.evidence
    chances, scores = donor_chances(evidence, profiles), evidence.haplotypes
    expected = 0.3 * by_frequency(evidence, profiles)
    by_blocks = np.einsum("ak,wkl,bl->abw", chances, scores.by_blocks, chances)
    expected[..., scores.block_windows] += 0.2 * np.log(by_blocks)
    assert_allclose(found, as_tables(expected), atol=1e-3)


def test_the_weights_follow_the_call_rate_on_a_log_scale():
    model = LinkageModel(
        **{**vars(model_of([0, 0])), "weights": np.array([[9, 0], [5, 2], [1, 4]])}
    )
    found = [model.weights_at(rate) for rate in (0.01, 1 / 8, 1 / 4, 1 / 2, 1)]
    assert_allclose(found, [[9, 0], [7, 1], [5, 2], [3, 3], [1, 4]])


@pytest.fixture(scope="module")
def clades():
    """Two clades of three populations, and a seventh population of the first clade."""
    rng = np.random.default_rng(0)

    def drifted(frequencies, fst):
        return rng.beta(frequencies * (1 / fst - 1), (1 - frequencies) * (1 / fst - 1))

    roots = drifted(np.tile(rng.uniform(0.3, 0.7, 10_000), (2, 1)), 0.08)
    drifts = np.array([0.02, 0.05, 0.15, 0.05, 0.05, 0.05, 0.05])
    return drifted(roots[[0, 0, 0, 1, 1, 1, 0]], drifts[:, None]), drifts


def test_a_sister_lacks_the_drift_of_its_population(clades):
    (*panel, stranger), drifts = clades
    sisters = Sisters.of(np.array(panel))
    assert_allclose(sisters.weights.sum(axis=1), 1)
    assert_allclose(sisters.drifts, drifts[:6], atol=0.025)
    predicted = sisters.weights @ np.vstack([panel, np.full_like(stranger, 0.5)])
    to_sisters, to_panel = (((each - stranger) ** 2).mean(axis=1) for each in (predicted, panel))
    assert to_sisters[:3].max() < to_panel.min()
    assert to_sisters[:3].max() < to_sisters[3:].min() / 2


def test_each_candidate_drifts_towards_an_unknown_source_of_its_own_clade(clades):
    candidates = np.array([4, 1, 3, 0, 2, 5])
    sources = SourceFinder(Sisters.of(clades[0][:6]))(candidates, np.eye(6)[0], 100)
    assert_allclose(sources.weights.sum(axis=1), 1)
    assert_array_equal(sources.weights[:6], np.eye(6, 8))
    of_own_clade = sources.weights[sources.sisters[:6], :6] * (
        candidates[:, None] // 3 == candidates // 3
    )
    assert of_own_clade.sum(axis=1).min() > 0.7
    assert sources.sisters.min() >= 6
    assert_array_equal(sources.sisters[6:], np.arange(6, len(sources.weights)))
    assert 0.5 < np.exp(sources.log_chances[6:]).sum() <= 1
