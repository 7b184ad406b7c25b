import json
from copy import copy
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skancestry import Admixture, DBAncestry
from skancestry._solvers._error import misassigned
from skancestry.datasets import make_study

rough = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def sparse():
    """A fitted model, its references and crosses, on 25 short chromosomes of 13 SNPs."""
    reference, crosses = make_study(
        12,
        40,
        325,
        n_crosses=33,
        n_chromosomes=25,
        chromosome_cm=10,
        block_cm=10,
        missing_rate=0.01,
    )
    return DBAncestry().fit(reference, reference.labels), reference, crosses


@pytest.fixture(scope="module")
def dense():
    kinds = ["AAAAAAAA", "AAAABBBB", "AAAABBCD", "AABBCDEF", "ABCDEFGHIJKLMNOP"]
    kinds += ["AAAABBBB"] * 10
    reference, crosses = make_study(16, 15, 6000, pedigrees=kinds, fst=0.3)
    return DBAncestry().fit(reference, reference.labels), reference, crosses


def error(crosses, shares):
    return misassigned(crosses.shares.to_numpy(), shares).mean()


def test_haplotypes_beat_allele_frequencies_on_a_sparse_panel(sparse):
    model, reference, crosses = sparse
    rival = Admixture().fit(reference, reference.labels).predict(crosses.genotypes)
    assert error(crosses, model.predict(crosses.genotypes)) < 0.75 * error(crosses, rival)


def test_dense_arrays_give_the_pedigree_and_the_realised_genome(dense):
    model, _, crosses = dense
    found = model.assess(crosses.genotypes[:4])
    realised, expected = crosses.shares.to_numpy()[:4], crosses.pedigree_shares.iloc[:4]
    for posterior, tree, (_, shares) in zip(found.pedigrees, crosses.trees, expected.iterrows()):
        best = posterior.pedigrees[0]
        assert best.tree == tree
        assert pd.Series(best.ancestors).value_counts(normalize=True).to_dict() == dict(
            shares[shares > 0]
        )
        assert posterior.converged and not posterior.older_mixture
        json.dumps(asdict(posterior), allow_nan=False)
    strayed = misassigned(realised, expected.to_numpy()).sum()
    assert misassigned(realised, found.shares).sum() < 0.5 * strayed
    assert ((found.low <= realised + 0.005) & (realised <= found.high + 0.005)).all()


@rough
def test_an_older_mixture_keeps_more_than_eight_populations(dense):
    model, _, crosses = dense
    found = model.assess(crosses.genotypes[4:5])
    assert found.pedigrees[0].older_mixture
    assert misassigned(crosses.shares.to_numpy()[4:5], found.shares)[0] < 0.1


def test_a_twentieth_of_the_snps_gives_unbiased_shares(dense):
    model, _, crosses = dense
    shares, expected = model.predict(crosses.genotypes[:, ::20]), crosses.pedigree_shares.to_numpy()
    for level in (1, 0.5):
        assert np.median(shares[expected == level]) == pytest.approx(level, abs=0.02)


def test_ruling_out_populations_keeps_the_answer(dense, monkeypatch):
    model, _, crosses = dense
    everyone = model.predict(crosses.genotypes[:4])
    monkeypatch.setattr("skancestry._solvers.scorers._pedigree._TABLE_BUDGET", 0)
    monkeypatch.setattr("skancestry._solvers.scorers._pedigree._MIN_CANDIDATES", 12)
    np.testing.assert_allclose(model.predict(crosses.genotypes[:4]), everyone, atol=0.02)


@pytest.mark.parametrize("proposal", ["uniform", "similar"])
def test_proposals_agree(sparse, proposal):
    model, query = copy(sparse[0]), sparse[2].genotypes[:6]

    def over_seeds():
        """One run's estimate of a vague share strays by about 0.015."""
        found = []
        for seed in range(4):
            model.seed_ = seed
            found.append(model.predict(query))
        return np.mean(found, axis=0)

    expected = over_seeds()
    model.set_params(proposal=proposal)
    assert 0 < np.abs(over_seeds() - expected).max() <= 0.04


def test_the_uniform_prior_underestimates_purebreds(sparse):
    model, reference, crosses = sparse
    uniform = DBAncestry(prior="uniform").fit(reference, reference.labels)
    purebreds = crosses.genotypes[::11, ::4]
    assert uniform.predict(purebreds).max(axis=1).mean() < 0.95
    assert model.predict(purebreds).max(axis=1).mean() > 0.97


def test_without_a_map_snps_are_unlinked(study):
    reference, crosses = study
    model = DBAncestry().fit(np.asarray(reference), reference.labels)
    assert len(model.model_.haplotypes.codes) == 0
    assert (
        misassigned(
            crosses.shares.to_numpy()[:4], model.predict(np.asarray(crosses.genotypes)[:4])
        ).max()
        < 0.15
    )


def test_a_sample_gets_one_answer(sparse):
    model, reference, crosses = sparse
    threaded = clone(model).set_params(n_jobs=2).fit(reference, reference.labels)
    together = threaded.predict_pedigree(crosses.genotypes[[4, 9, 7, 5, 7]])
    assert together[2] == together[4] != together[3]
    assert together[2:3] == model.predict_pedigree(crosses.genotypes[7:8])


def test_short_chains_warn_by_sample(sparse):
    _, reference, crosses = sparse
    model = DBAncestry(n_iter=20).fit(reference, reference.labels)
    with pytest.warns(ConvergenceWarning, match="did not converge: 'cross11'.*larger n_iter"):
        (posterior,) = model.predict_pedigree(crosses.genotypes[10:11])
    assert (posterior.converged, posterior.n_iterations) == (False, 20)


def test_crossbred_references_give_no_haplotypes(study):
    reference = study[0]
    Y = pd.get_dummies(reference.labels).to_numpy(float, copy=True)
    Y[-5:] = [0.1, 0, 0, 0.9]
    with pytest.warns(UserWarning, match="5 of 60 references have less than 95% of any one"):
        model = DBAncestry().fit(reference, Y)
    assert model.model_.haplotypes.totals.max(axis=0).tolist() == [30, 30, 30, 20]
    assert model.predict(reference[-1:])[0, 3] > 0.85


def test_one_reference_a_population_is_enough(study):
    reference = study[0][::15]
    model = DBAncestry().fit(reference, reference.labels)
    assert model.predict(reference).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_tables_beyond_the_memory_are_refused(sparse, monkeypatch):
    model, _, crosses = sparse
    monkeypatch.setattr(
        "skancestry._solvers.tuning._pedigree_reader.thread_count", lambda _: 10**12
    )
    with pytest.raises(ValueError, match="likelihood tables would need about .* fewer jobs"):
        model.predict(crosses.genotypes[:1])


@pytest.mark.slow
@rough
def test_stated_probabilities_hold():
    reference, crosses = make_study(
        30, 30, 150, n_crosses=550, n_chromosomes=15, chromosome_cm=10, fst=0.3
    )
    found = DBAncestry().fit(reference, reference.labels).predict_pedigree(crosses.genotypes)
    calls = np.array(
        [
            (ancestor.probability, shares[name] > 0)
            for posterior, (_, shares) in zip(found, crosses.pedigree_shares.iterrows())
            for name, ancestor in posterior.ancestors.items()
            if 0.8 < ancestor.probability < 0.98
        ]
    )
    assert len(calls) > 100
    assert calls[:, 1].mean() == pytest.approx(calls[:, 0].mean(), abs=0.06)
