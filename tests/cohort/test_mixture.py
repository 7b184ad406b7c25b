"""A cohort's composition, and the weighing of draws under another prior."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from poor_samples import with_wrong_calls
from scipy.sparse import csr_array
from scipy.special import gamma

from skancestry import Genotypes, LinkageHMM
from skancestry._solvers.cohort._hypotheses import _TRAITS, Hypotheses
from skancestry._solvers.cohort._mixture import draw_composition
from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import log_prior, open_prior
from skancestry.datasets import make_panel, make_study

RIVERS = ["breed1", "breed2", "breed3", "breed4"]


@pytest.fixture(scope="module")
def fishery():
    """A model of four close rivers at 60 unlinked SNPs, and more fish of each."""
    panel = make_panel(4, 140, 60, fst=0.05, random_state=1)
    dosages = np.asarray(panel, float)
    fish = np.array([dosages[panel.labels == river] for river in RIVERS])
    model = LinkageHMM(n_iter=300).fit(fish[:, :60].reshape(-1, 60), np.repeat(RIVERS, 60))
    return model, fish[:, 60:]


def test_purebreds_get_the_exact_posterior_of_their_rivers():
    """All 3⁷ ways to assign seven fish are enumerated, under Jeffreys' prior."""
    rng, (n, k) = np.random.default_rng(0), (7, 3)
    likelihoods = rng.dirichlet([3, 1, 1], n)
    rivers = np.array(list(product(range(k), repeat=n)))
    counts = (rivers[..., None] == np.arange(k)).sum(axis=1)
    odds = likelihoods[np.arange(n), rivers].prod(axis=1) * gamma(counts + 0.5).prod(axis=1)
    exact = odds @ counts / odds.sum()

    traits = np.zeros(n * k, _TRAITS)
    traits["pattern"], traits["generations"] = 1, np.nan
    traits["log_evidence"] = np.log(likelihoods).ravel()
    named = np.tile(np.eye(k, k + 1), (n, 1))
    fish = Hypotheses(np.full(n, k), traits, csr_array(named[:, :k]), csr_array(named))
    drawn = np.mean([draw_composition(fish, rng).shares.mean(axis=0) for _ in range(4)], axis=0)
    # The reported proportions have one more fish, which is spread over the rivers and the unknown.
    assert np.allclose(drawn[:k], (exact + 1 / (k + 1)) / (n + 1), atol=0.035)


def test_each_catch_gets_its_own_proportions(fishery):
    (model, fish), sizes = fishery, {"spring": [60, 20, 0, 0], "autumn": [0, 10, 10, 40]}
    catches = {name: np.vstack([f[:n] for f, n in zip(fish, ns)]) for name, ns in sizes.items()}
    strata = np.repeat(list(sizes), [80, 60])
    groups = {"breed1": "north", "breed2": "north"}
    table = model.mixture(np.vstack(list(catches.values())), strata=strata, groups=groups)
    assert table["stratum"].unique().tolist() == ["all", "spring", "autumn"]
    assert "generations" not in set(table["quantity"])
    for name, counts in sizes.items():
        rows = table[table["stratum"] == name].set_index(["quantity", "name"]).sort_index()
        found, true = rows.loc["population"], np.divide(counts, sum(counts))
        assert rows.loc[("samples", ""), "estimate"] == sum(counts)
        assert np.allclose(found["estimate"], true, atol=0.1)
        assert np.all((found["low"] - 0.005 <= true) & (true <= found["high"]))
        assert rows.loc[("group", "north"), "estimate"] == pytest.approx(
            found["estimate"][:2].sum()
        )
        assert found["estimate"].sum() + rows.loc["unexplained", "estimate"].sum() == pytest.approx(
            1
        )
        assert rows.loc[("class", "purebred"), "estimate"] > 0.7


@pytest.mark.parametrize(("strata", "message"), [(["a"], "shape"), (["all", "a"], "Rename")])
def test_bad_strata_are_refused(fishery, strata, message):
    with pytest.raises(ValueError, match=message):
        fishery[0].mixture(fishery[1][0, :2], strata=strata)


def test_draws_are_weighed_by_the_ratio_of_the_samplers_own_priors(fishery):
    (model, fish), rng = fishery, np.random.default_rng(0)
    usual = Expectations.usual(4)
    other = Expectations.of_patterns(
        usual.patterns * rng.uniform(0.2, 2, len(usual.patterns)),
        populations=rng.dirichlet(np.ones(4)),
        unknown=0.4,
        distances=rng.dirichlet(np.ones(6)),
    )
    (posterior,) = model._describe_each(Genotypes(fish[0, :1]).matrix, lambda found: found)
    states, sources = posterior.chains.draws.ravel(), posterior.sources
    lacked = sources.log_chances[len(sources.candidates) :]
    priors = [open_prior(each).for_sources(sources.candidates, lacked) for each in (other, usual)]
    differences = []
    for row in range(0, len(states), 5):
        one = [row]
        draws = posterior.draws()
        names = "copies", "parents", "unlike", "generations"
        single = type(posterior)(
            replace(draws, **{name: getattr(draws, name)[one] for name in names}),
            posterior.estimate,
            posterior.problem,
            posterior.genome,
            replace(posterior.chains, draws=states[one]),
        )
        found = Hypotheses.of(single)
        exact = log_prior(priors[0], states[row]) - log_prior(priors[1], states[row])
        differences.append((exact, (found.log_prior(other) - found.log_prior(usual))[0]))
    exact, found = np.transpose(differences)
    assert np.ptp(exact) > 1
    assert np.ptp(exact - found) < 1e-4


def test_an_old_mixture_is_dated_and_a_failed_well_is_not_counted(known_miss):
    reference, crosses = make_study(2, 30, 12_000, n_crosses=12, pedigrees=["old12"], fst=0.3)
    dosages = np.asarray(crosses.genotypes)
    cohort = Genotypes(
        np.vstack([dosages, with_wrong_calls(dosages[:1], 1.0)]), variants=reference.variants
    )
    table = LinkageHMM().fit(reference, reference.labels).mixture(cohort).set_index("quantity")
    assert table.loc["samples", "estimate"] == 12
    age = table.loc["generations", "estimate"]
    assert 6 < age < 24
    known_miss("Errors in the windows pass for short tracts, so dates run high.")
    assert age == pytest.approx(12, rel=0.25)
