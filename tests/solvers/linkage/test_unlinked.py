"""The admixture model's part of the likelihood, and the term for homozygosity."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from tiny_posteriors import genome_of, mixture, tree

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage._state import DISTANCES, GENERATIONS
from skancestry._solvers.linkage.likelihood._admixture import fit_admixture, measure_heterozygosity
from skancestry._solvers.linkage.likelihood._builder import with_exact_snps
from skancestry._solvers.linkage.likelihood._evaluation import (
    Weights,
    log_likelihood,
    make_likelihood,
)
from skancestry._solvers.linkage.likelihood._homozygosity import (
    NO_HOMOZYGOSITY,
    Homozygosity,
    homozygosity_term,
)
from skancestry._solvers.linkage.likelihood._unlinked import admixture_log_likelihood
from skancestry._solvers.linkage.sampler._genomes import draw_genomes

N_SNPS = 500
GENOME = genome_of([np.inf] * 4)
FREQUENCIES = np.random.default_rng(0).beta(0.8, 0.8, (3, N_SNPS)).clip(0.02, 0.98).astype("f4")
# The last source is an unknown population, towards which the others drift.
SISTERS = np.full(3, 2)
REACH = 0.5
POWER = 0.7
SOURCES = np.array([[0, 1, 0], [2, 1, 0]])
SHARES = np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25]])


def offspring(first, second):
    """Of two parents with these shares."""
    chances = np.array([first, second]) @ FREQUENCIES
    return Sample((np.random.default_rng(1).random(chances.shape) < chances).sum(0, dtype=np.int8))


def exact(sample, p, q):
    """The log-likelihood of two copies with these allele frequencies."""
    chances = [(1 - p) * (1 - q), p * (1 - q) + q * (1 - p), p * q]
    return np.log((sample.genotype_likelihoods * chances).sum(axis=0)).sum()


def fitted(sample):
    evenly, start = np.ones(N_SNPS, np.float32), np.full(3, 1 / 3)
    return fit_admixture(
        sample.genotype_likelihoods, FREQUENCIES, evenly, start, sample.informative
    )


def likelihood_of(sample):
    fit, each = fitted(sample), np.eye(3)
    unlinked = GENOME.unlinked._replace(
        quadratic=fit.of_blends(each, POWER), sisters=SISTERS, distances=REACH * DISTANCES
    )
    unlinked = with_exact_snps(unlinked, sample, FREQUENCIES, sample.informative, each, fit, POWER)
    return make_likelihood(GENOME.linked, unlinked, NO_HOMOZYGOSITY, Weights())


def test_the_quadratic_has_the_top_and_the_shape_of_the_admixture_likelihood():
    sample = offspring([0.5, 0.3, 0.2], [0.5, 0.3, 0.2])
    fit = fitted(sample)

    def value(shares):
        return exact(sample, shares @ FREQUENCIES, shares @ FREQUENCIES)

    best = softmax(minimize(lambda logits: -value(softmax(logits)), np.zeros(3)).x)
    assert_allclose(fit.shares, best, atol=0.005)
    for step in 0.06 * np.array([[1, -1, 0], [0, 1, -1], [-1, 0, 1]]):
        shares = fit.shares + step
        found = shares @ (fit.linear - fit.curvature @ shares / 2)
        assert found == pytest.approx(value(shares) - value(fit.shares), rel=0.2)


@pytest.mark.parametrize("distance", [0.0, 0.4])
def test_the_inherited_shares_are_integrated_out_as_by_monte_carlo(distance):
    rng, variance = np.random.default_rng(0), 1 / 38
    root = 8 * rng.normal(size=(3, 3))
    curvature = root @ root.T
    slope = curvature @ [0.3, 0.5, 0.2]
    inherited = np.zeros((200_000, 3))
    for side, size in enumerate((2, 3)):
        q = SHARES[side, :size]
        scatter = variance * (np.diag(q) - np.outer(q, q))
        drawn = rng.multivariate_normal(q, scatter, len(inherited))
        inherited[:, SOURCES[side, :size]] += drawn / 2
    moved = inherited @ ((1 - distance) * np.eye(3) + distance * np.eye(3)[SISTERS])
    values = 0.5 * (moved @ slope - ((moved @ curvature) * moved).sum(axis=1) / 2)

    unlinked = GENOME.unlinked._replace(
        quadratic=np.vstack([curvature, slope]), sisters=SISTERS, variances=np.array([variance])
    )
    parents, work, likeliest = (SOURCES, SHARES, (2, 3)), np.empty((16, 5)), np.zeros(5)
    found = admixture_log_likelihood(unlinked, parents, distance, 0, 0.5, work, likeliest)
    assert found == pytest.approx(logsumexp(values) - np.log(len(values)), abs=0.02)
    mean = np.average(inherited, axis=0, weights=np.exp(values - values.max()))
    assert_allclose(np.bincount([0, 1, 2, 1, 0], likeliest) / 2, mean, atol=0.002)


@pytest.mark.parametrize("distance", [0, 4])
def test_purebreds_and_first_crosses_have_their_exact_likelihood(distance):
    sample = offspring([1, 0, 0], [0, 1, 0])
    likelihood, pairs = likelihood_of(sample), [(0, 0), (0, 1), (1, 1), (0, 2), (2, 2)]
    moved = FREQUENCIES + REACH * DISTANCES[distance] * (FREQUENCIES[SISTERS] - FREQUENCIES)
    best = fitted(sample).shares @ FREQUENCIES
    expected = [exact(sample, moved[a], moved[b]) - exact(sample, best, best) for a, b in pairs]
    found = [log_likelihood(likelihood, tree(np.repeat(pair, 4), distance)) for pair in pairs]
    assert_allclose(found, POWER * np.array(expected), atol=0.01)


def test_heterozygotes_tell_a_first_cross_from_a_second():
    states = tree([0] * 4 + [1] * 4), tree([0, 0, 1, 1] * 2)
    for parents, sign in [(([1, 0, 0], [0, 1, 0]), 1), (([0.5, 0.5, 0],) * 2, -1)]:
        likelihood = likelihood_of(offspring(*parents))
        first, second = (log_likelihood(likelihood, state) for state in states)
        assert sign * (first - second) > 5


@pytest.mark.parametrize("coverage", [1.0, 0.1])
def test_without_evidence_a_genome_scatters_by_its_age_however_much_was_typed(coverage):
    unlinked = GENOME.unlinked._replace(
        quadratic=np.zeros((4, 3)),
        sisters=SISTERS,
        coverage=coverage,
        variances=GENOME.variances(coverage),
    )
    likelihood = make_likelihood(GENOME.linked, unlinked, NO_HOMOZYGOSITY, Weights())
    states = np.repeat(mixture([[16, 16, 0], [0, 0, 32]], 3), 4000)
    copies, unlike = draw_genomes(likelihood, states, 3, np.random.default_rng(0))
    # The variance of the mean of a chain over many of its correlation lengths.
    variance = 0.25 * 2 / (GENERATIONS[3] * GENOME.morgans)
    assert copies[:, 0, 0].mean() == pytest.approx(0.5, abs=0.005)
    assert copies[:, 0, 0].std() == pytest.approx(np.sqrt(variance), rel=0.08)
    assert_allclose([copies[:, 1, 2], unlike], 1)


@pytest.mark.parametrize("inbreeding", [0.0, 0.4])
@pytest.mark.parametrize(("depth", "tolerance"), [(30, 0.005), (1.5, 0.06)])
def test_heterozygotes_are_counted_behind_shallow_reads(inbreeding, depth, tolerance):
    rng = np.random.default_rng(0)
    blend = rng.uniform(0.1, 0.9, 8000).astype(np.float32)
    first, second = rng.random((2, 8000)) < blend
    genotypes = 1 * first + np.where(rng.random(8000) < inbreeding, first, second)
    chances, n_reads = np.array([0.01, 0.5, 0.99]), rng.poisson(depth, 8000)
    n_ones = rng.binomial(n_reads, chances[genotypes])
    likelihoods = chances[:, None] ** n_ones * (1 - chances[:, None]) ** (n_reads - n_ones)
    likelihoods = (likelihoods / likelihoods.max(axis=0)).astype(np.float32)
    observed, expected, _ = measure_heterozygosity(likelihoods, blend)
    assert expected == pytest.approx(np.mean(2 * blend * (1 - blend)), rel=1e-4)
    assert observed / np.mean(genotypes == 1) == pytest.approx(1, abs=tolerance)


EXCESSES = np.linspace(-0.15, 2, 861)


def homozygosity_terms(pair, distance=0.0, **changes):
    """At each of `EXCESSES`, for two purebred parents."""
    evidence = Homozygosity(
        observed=0.0,
        variance=1e-4,
        expected=np.full((3, 3), 0.4),
        sisters=SISTERS,
        drifts=np.array([0.05, 0.0, 0.2]),
        counted=0.0,
        dropout=0.0,
        poor_chance=0.05,
    )._replace(**changes)
    parents = np.array(pair)[:, None].copy(), np.ones((2, 1)), (1, 1)
    observed = 0.4 * (1 - EXCESSES)
    return np.array(
        [homozygosity_term(evidence._replace(observed=x), parents, distance, 1.0) for x in observed]
    )


@pytest.mark.parametrize(
    ("pair", "distance", "excess"),
    [
        ((0, 1), 0.0, 0.0),
        ((0, 2), 0.0, 0.0),
        ((0, 1), 0.5, 0.0),
        ((0, 0), 0.0, 0.05),
        ((0, 0), 0.5, 0.15),
        ((2, 2), 0.0, 0.2),
    ],
)
def test_only_two_copies_of_one_population_share_its_drift(pair, distance, excess):
    terms = homozygosity_terms(pair, distance)
    assert EXCESSES[terms.argmax()] == pytest.approx(excess, abs=0.015)
    # It is a density of the excess, but for a factor that all states share.
    assert np.trapezoid(np.exp(terms), EXCESSES) == pytest.approx(np.sqrt(2 * np.pi), rel=0.01)


def test_lost_heterozygotes_say_less_of_ancestry_in_a_poorly_typed_sample():
    def odds_of_unknown_purebred(poor_chance):
        purebred, cross = (homozygosity_terms(p, poor_chance=poor_chance) for p in [(2, 2), (0, 1)])
        return np.exp(np.interp(0.2, EXCESSES, purebred - cross))

    assert odds_of_unknown_purebred(0.05) > 5
    assert odds_of_unknown_purebred(0.7) < 2


def test_what_the_other_parts_counted_of_the_excess_is_taken_back():
    gain = homozygosity_terms((0, 1), counted=100.0, dropout=0.1) - homozygosity_terms((0, 1))
    assert_allclose(gain, 100 * (EXCESSES - 0.1) ** 2 / 2, atol=1e-9)
