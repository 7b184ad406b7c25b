import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar

import skancestry
from skancestry import Admixture, AutoAncestry, DBAncestry, Genotypes, Ridge
from skancestry._kernels import LikelihoodMatrix, concatenate
from skancestry._solvers.panel._frequencies import allele_frequencies
from skancestry.datasets import make_reads
from skancestry.metrics import misassigned_share


@pytest.fixture(scope="module")
def admixture(study):
    return Admixture().fit(study[0], study[0].labels)


def certain(genotypes):
    matrix = LikelihoodMatrix.of(genotypes.matrix)
    return Genotypes(matrix, variants=genotypes.variants, labels=genotypes.labels)


def log_likelihood(likelihoods, h):
    chances = np.stack([(1 - h) ** 2, 2 * h * (1 - h), h**2], axis=-1)
    return np.log((likelihoods * chances).sum(axis=-1)).sum()


@pytest.mark.parametrize("solver", ["newton", "em"])
def test_admixture_maximises_the_sum_over_genotypes(study, admixture, solver):
    reads = make_reads(study[1].genotypes[::7], [0.3, 1, 2, 8])
    found, F = admixture.set_params(solver=solver).predict(reads), admixture.frequencies_
    admixture.set_params(solver="newton")
    for shares, likelihoods in zip(found, reads.likelihoods().astype(float)):
        best = minimize(
            lambda q, likelihoods=likelihoods: -log_likelihood(likelihoods, q @ F) / 100,
            np.full(4, 0.25),
            bounds=[(0, 1)] * 4,
            constraints={"type": "eq", "fun": lambda q: q.sum() - 1},
            tol=1e-12,
        )
        assert_allclose(shares, best.x, atol=1e-3)


def test_the_gibbs_sampler_draws_the_genotypes_too():
    rng = np.random.default_rng(0)
    F = rng.uniform(0.05, 0.95, (2, 60))
    model = Admixture(solver="gibbs", n_sweeps=3000, shrinkage=False)
    model.fit(skancestry.AlleleFrequencies(F, ["a", "b"]))
    reads = make_reads(Genotypes([rng.binomial(2, [0.3, 0.7] @ F)]), 1)
    # The prior, Dirichlet(1/2, 1/2), is uniform in this angle.
    grid = np.sin(np.linspace(0, np.pi / 2, 300)) ** 2
    logs = np.array([log_likelihood(reads.likelihoods()[0], [q, 1 - q] @ F) for q in grid])
    exact = np.average(grid, weights=np.exp(logs - logs.max()))
    assert model.predict(reads)[0, 0] == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("name", ["Admixture", "Ridge", "FrequencyRegression", "KernelPLS"])
def test_certain_likelihoods_give_the_calls_results_and_shallow_ones_wider_intervals(study, name):
    reference, crosses = study
    model = getattr(skancestry, name)().fit(reference, reference.labels)
    called, sure = model.assess(crosses.genotypes), model.assess(certain(crosses.genotypes))
    for table in "shares", "low", "high":
        assert_allclose(getattr(sure, table), getattr(called, table), atol=1e-4)
    assert_allclose(sure.flag_score, called.flag_score, atol=0.2)

    shallow = model.assess(make_reads(crosses.genotypes, 0.7))
    truth = np.asarray(crosses.shares)
    assert (shallow.high - shallow.low).mean() > 1.1 * (called.high - called.low).mean()
    assert ((shallow.low <= truth) & (truth <= shallow.high)).mean() > 0.9
    assert not shallow.unexplained.any()
    # Uncorrected, expected dosages would pull the shares halfway to the average.
    centred = called.shares - called.shares.mean(axis=0)
    assert np.sum(centred * shallow.shares) / np.sum(centred**2) == pytest.approx(1, abs=0.15)


def test_a_sites_one_read_counts_for_half_a_call(study, admixture):
    calls = np.asarray(study[1].genotypes[:1])
    calls[:, int(1.5 * admixture.min_calls_) :] = np.nan
    one_read = np.where(np.isnan(calls)[..., None], 1, [1, 0.5, 0.01])
    assert admixture.has_enough_calls(calls).all()
    with pytest.raises(ValueError, match="too few calls"):
        admixture.predict(Genotypes.from_likelihoods(one_read))


def test_references_frequencies_maximise_their_likelihood(study):
    reads = make_reads(study[0][:15, :30], 2, error_rate=0.05)
    found = allele_frequencies(reads.matrix, np.ones((15, 1)), shrinkage=False).mean[0]
    for frequency, likelihoods in zip(found, reads.likelihoods().transpose(1, 0, 2)):
        best = minimize_scalar(lambda f, L=likelihoods: -log_likelihood(L, f), bounds=(0, 1))
        assert frequency == pytest.approx(best.x, abs=0.01)


def test_admixture_learns_from_shallow_references_and_jointly(study, admixture):
    reference, crosses = study
    from_calls = misassigned_share(crosses.shares, admixture.predict(crosses.genotypes))
    reads, queries = make_reads(reference, 2), make_reads(crosses.genotypes, 2)
    model = Admixture().fit(reads, reads.labels)
    assert misassigned_share(crosses.shares, model.predict(crosses.genotypes)) < 1.5 * from_calls
    everyone = Genotypes(concatenate([reference.matrix, queries.matrix]))
    model.fit(everyone, [*reference.labels, *[None] * len(queries)])
    joint = model.transduction_[len(reference) :]
    assert misassigned_share(crosses.shares, joint) < 1.5 * from_calls


def test_the_default_learns_from_shallow_references_by_a_model_that_can(study):
    reference, crosses = study
    shallow = make_reads(reference, 2)
    model, own = (each().fit(shallow, reference.labels) for each in (AutoAncestry, Admixture))
    assert model.summary().startswith("Chose Admixture.")
    assert_allclose(model.predict(crosses.genotypes), own.predict(crosses.genotypes), atol=1e-5)
    deep = make_reads(reference, [1, *[30] * 59])
    assert not AutoAncestry()._fit_input(deep).has_likelihoods


def test_an_estimator_that_cannot_use_likelihoods_names_one_that_can(study):
    reference = study[0]
    with pytest.raises(ValueError, match="Ridge cannot learn from references .* Admixture can"):
        Ridge().fit(make_reads(reference, 2), reference.labels)
    deep = make_reads(reference, [1, *[30] * 59])
    assert Ridge().fit(deep, reference.labels).score(reference, reference.labels) > 0.9
    model = DBAncestry()
    model._fit_input(reference)
    with pytest.raises(ValueError, match="DBAncestry cannot use genotype likelihoods.*Admixture"):
        model._query_input(deep)
