"""LinkageHMM and ChromoPainter, on simulated crosses whose tracts are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import Admixture, AutoAncestry, ChromoPainter, Genotypes, LinkageHMM, plot
from skancestry._solvers._error import misassigned
from skancestry.datasets import make_crosses, make_panel

N_SNPS = 2400


@pytest.fixture(scope="module")
def panel():
    """References of three populations, other animals of those, and animals of a fourth."""
    animals = make_panel(4, 24, N_SNPS, n_chromosomes=8, fst=0.2, relatedness=0.0, phased=True)
    rows = np.arange(96).reshape(4, 24)
    return animals[rows[:3, :16].ravel()], animals[rows[:3, 16:].ravel()], animals[rows[3]]


@pytest.fixture(scope="module")
def crosses(panel):
    return make_crosses(panel[1], 22)


def unphased(X):
    return Genotypes(X.matrix.without_phase(), variants=X.variants, labels=X.labels)


@pytest.fixture(scope="module")
def linkage(panel):
    return LinkageHMM(n_iter=2000).fit(unphased(panel[0]), panel[0].labels)


@pytest.fixture(scope="module", params=["LinkageHMM", "ChromoPainter"])
def model(request, panel, linkage):
    return (
        linkage if request.param == "LinkageHMM" else ChromoPainter().fit(panel[0], panel[0].labels)
    )


def splice(first, second, variants):
    return Genotypes.from_haplotypes(np.stack([first, second])[None], variants=variants)


def test_shares_and_intervals_are_near_the_truth(model, crosses):
    found, truth = model.assess(crosses.genotypes), crosses.shares.to_numpy()
    assert misassigned(truth, found.shares).mean() < 0.04
    assert ((found.low <= truth + 1e-9) & (truth <= found.high + 1e-9))[truth > 0.02].mean() > 0.8
    assert (found.high - found.low).mean() < 0.15
    assert found.unexplained_share.mean() < 0.03


def test_local_ancestry_finds_a_planted_tract(model, panel, known_miss):
    alleles, variants = panel[1].haplotypes(), panel[1].variants
    mosaic = alleles[0, 0].copy()
    mosaic[380:520] = alleles[8, 0, 380:520]
    local = model.predict_local(splice(mosaic, alleles[16, 0], variants))
    assert_allclose(local.posteriors.sum(axis=3) + local.unexplained, 1, atol=1e-4)
    assert local.unexplained.mean() < 0.01
    (tract,) = local.tracts[local.tracts["population"] == model.classes_[1]].itertuples()
    assert tract.chromosome == variants["chromosome"][400]
    assert_allclose([tract.start, tract.end], variants["position"][[380, 519]], atol=7e6)
    inside = local.windows.query(
        "chromosome == @tract.chromosome & @tract.start < start < @tract.end"
    )
    assert local.posteriors[0, 1 - tract.copy, :, 2].mean() > 0.9
    probability = local.posteriors[0, tract.copy, inside.index, 1].mean()
    assert probability > 0.5
    if isinstance(model, LinkageHMM):
        known_miss("The prior favours a plain first cross over one with a single foreign tract.")
    assert probability > 0.8


def test_a_parent_from_outside_the_panel_is_unexplained(model, panel):
    cross = splice(panel[1].haplotypes()[0, 0], panel[2].haplotypes()[0, 0], panel[1].variants)
    assert model.assess(cross).unexplained_share[0] == pytest.approx(0.5, abs=0.2)


def test_a_tenth_of_the_snps_leaves_purebreds_pure(model, panel):
    shares = model.predict(panel[1][::2, ::10])
    assert np.median(shares[np.arange(12), np.arange(12) // 4]) > 0.93


def test_threads_change_nothing(model, crosses):
    shares = [model.set_params(n_jobs=n).predict(crosses.genotypes[4:8]) for n in (1, 2)]
    assert_allclose(*shares, atol=1e-5)


def test_linkage_beats_the_unlinked_likelihood(linkage, panel, crosses):
    plain = Admixture().fit(panel[0], panel[0].labels)
    errors = [1 - each.score(crosses.genotypes, crosses.shares) for each in (linkage, plain)]
    assert errors[0] < 0.8 * errors[1]
    assert linkage.held_out_errors_.mean() == pytest.approx(errors[0], rel=1)


def test_parents_generations_and_tree(linkage, panel):
    a, b, c = linkage.classes_
    cross = make_crosses(panel[1], 1, pedigrees=[[a, a, b, c]]).genotypes
    (shares,), (generations,) = linkage.predict_parents(cross)
    pure = shares[:, 0].argmax()
    assert_allclose(shares[pure], [1, 0, 0], atol=0.02)
    assert shares[1 - pure, 1:].min() > 0.2
    assert np.isnan(generations[pure])
    assert 2 <= generations[1 - pure] < 3.5
    assert linkage.assess(cross).pedigrees[0].pedigrees[0].ancestors[:4] == (a,) * 4


def test_old_admixture_gets_many_generations(linkage, panel):
    rng, alleles = np.random.default_rng(0), panel[1].haplotypes()
    pieces = np.cumsum(rng.random((2, N_SNPS)) < 15 * 0.8 / 300, axis=1)
    source = np.take_along_axis(8 * rng.integers(3, size=(2, N_SNPS)), pieces, axis=1)
    cross = splice(*alleles[source, [[0], [1]], np.arange(N_SNPS)], panel[1].variants)
    assert 6 < linkage.predict_parents(cross)[1].mean() < 30


def test_a_mislabelled_reference_is_left_out(panel):
    labels = np.array(panel[0].labels, dtype=object)
    labels[0], labels[20] = None, labels[40]
    assert_array_equal(LinkageHMM().fit(panel[0][:, ::4], labels).ignored_references_, [20])


@pytest.mark.parametrize("estimator", [LinkageHMM, ChromoPainter])
def test_without_a_map_there_are_shares_but_no_tracts(estimator, panel, crosses):
    reference, query = (
        Genotypes(X.matrix.take(columns=slice(None, None, 4)))
        for X in (panel[0], crosses.genotypes)
    )
    model = estimator().fit(reference, panel[0].labels)
    found = model.assess(query)
    assert misassigned(crosses.shares.to_numpy(), found.shares).mean() < 0.1
    assert found.tracts is None
    with pytest.raises(ValueError, match="Local ancestry needs a map"):
        model.predict_local(query)


def test_chromopainter_asks_for_phase_and_purebreds(panel):
    reference = panel[0][:, ::8]
    with pytest.raises(ValueError, match="references are not phased.*Beagle"):
        ChromoPainter().fit(unphased(reference), reference.labels)
    with pytest.raises(ValueError, match="queries are not phased.*Beagle"):
        ChromoPainter().fit(reference, reference.labels).predict(unphased(reference))
    shares = pd.get_dummies(reference.labels, dtype=float)
    shares.iloc[32:] = [0.5, 0, 0.5]
    with pytest.raises(ValueError, match=f"have none: {shares.columns[2]}"):
        ChromoPainter().fit(reference, shares)


def test_karyotype_draws_one_bar_a_tract(linkage, crosses):
    import matplotlib.pyplot as plt

    tracts = linkage.predict_local(crosses.genotypes[9:11]).tracts
    own = tracts[tracts["sample"] == 1]
    ax = plot.karyotype(own)
    assert_allclose(sorted(bar.get_x() for bar in ax.patches), np.sort(own["start"]) / 1e6)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(own["population"])
    with pytest.raises(ValueError, match="shows one sample, and these tracts are of 2"):
        plot.karyotype(tracts, ax=ax)
    plt.close(ax.figure)


@pytest.mark.parametrize("oddity", ["no purebreds", "no shared SNPs"])
def test_odd_panels_still_give_shares(oddity, panel):
    reference, query = unphased(panel[0][:, ::6]), panel[1][::8, ::6]
    shares, calls = pd.get_dummies(reference.labels, dtype=float), np.array(reference, dtype=float)
    if oddity == "no purebreds":
        shares.iloc[32:] = [0.1, 0, 0.9]
    else:
        calls[:12, ::2] = calls[16:28, 1::2] = np.nan
    model = LinkageHMM(n_iter=500).fit(Genotypes(calls, variants=reference.variants), shares)
    assert_array_equal(model.assess(query).shares.argmax(axis=1), [0, 1, 2])


@pytest.mark.parametrize("estimator", [LinkageHMM, ChromoPainter])
def test_a_map_longer_than_any_genome_is_refused(estimator, panel):
    variants = panel[0].variants.assign(cm=0.0, position=panel[0].variants["position"] * 1000)
    with pytest.raises(ValueError, match="cM long, which no genome is"):
        estimator().fit(Genotypes(panel[0].matrix, variants=variants), panel[0].labels)


@pytest.mark.parametrize("estimator", [LinkageHMM, ChromoPainter, AutoAncestry])
def test_calls_at_unmapped_snps_that_the_model_leaves_out_do_not_count(estimator):
    panel = make_panel(2, 8, 3200, n_chromosomes=4, phased=True)
    variants = panel.variants.copy()
    variants.loc[::4, "chromosome"] = "0"
    reference = Genotypes(panel.matrix, variants=variants)
    model = estimator().fit(reference, panel.labels)
    assert model.has_enough_calls(reference[:1, 1::4]).all()
    with pytest.raises(ValueError, match="no calls at the model's SNPs"):
        model.predict(reference[:1, ::4])
