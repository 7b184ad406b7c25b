import numpy as np
import pytest
from numpy.testing import assert_allclose

from skancestry import Admixture, AutoAncestry, Genotypes
from skancestry._kernels import LikelihoodMatrix
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage.likelihood._dropout import estimate_dropout, with_dropout
from skancestry.datasets import make_crosses, make_panel, make_reads
from skancestry.metrics import misassigned_share


@pytest.fixture(scope="module")
def breeds():
    """The default and Admixture on close breeds that share long haplotypes, and crosses."""
    panel = make_panel(6, 20, 6000, n_chromosomes=10, fst=0.02, n_founders=6, phased=True)
    is_founder = np.arange(len(panel)) % 20 >= 15
    reference = panel[~is_founder]
    models = [each().fit(reference, reference.labels) for each in (AutoAncestry, Admixture)]
    return *models, make_crosses(panel[is_founder], 22)


@pytest.mark.parametrize("depth, ratio", [(1, 0.7), (0.1, 1)])
def test_the_default_beats_frequencies_alone_and_its_intervals_follow_depth(breeds, depth, ratio):
    default, admixture, crosses = breeds
    reads, truth = make_reads(crosses.genotypes, depth), np.asarray(crosses.shares)
    found = default.assess(reads, outputs=[])
    error = misassigned_share(truth, found.nearest_fit)
    assert error < ratio * misassigned_share(truth, admixture.predict(reads))
    assert ((found.low <= truth) & (truth <= found.high))[truth > 0.02].mean() > 0.85


@pytest.mark.xfail(
    reason="On few reads, a cross of many breeds can pass for an unknown one.", strict=False
)
@pytest.mark.parametrize("depth", [1, 0.1])
def test_shallow_crosses_are_not_flagged(breeds, depth):
    default, _, crosses = breeds
    assert default.is_unexplained(make_reads(crosses.genotypes, depth)).mean() < 0.05


def test_certain_likelihoods_give_the_default_the_shares_of_the_calls(breeds):
    default, _, crosses = breeds
    calls = crosses.genotypes.matrix.without_phase().take(rows=slice(5, 9))
    certain = Genotypes(LikelihoodMatrix.of(calls))
    assert_allclose(default.predict(certain), default.predict(Genotypes(calls)))


def test_the_errors_of_shallow_calls_are_found_from_the_calls_alone():
    rng = np.random.default_rng(0)
    frequencies = rng.beta(0.5, 0.5, 30_000)
    truth = rng.binomial(2, frequencies).astype(np.int8)
    in_runs = np.arange(len(truth)) // 300 % 4 == 0
    inbred = np.where(in_runs, 2 * (rng.random(len(truth)) < frequencies), truth).astype(np.int8)

    def dropout_of(calls):
        return estimate_dropout(
            Sample(calls), frequencies[None].astype("f4"), np.ones(1), 0.0, 0.05
        )

    assert dropout_of(truth) == dropout_of(inbred) == 0

    calls = make_reads(Genotypes([truth]), 4).matrix.calls()[0]
    found = with_dropout(Sample(calls), dropout_of(calls), frequencies)
    counts = np.array(
        [np.bincount(calls[(truth == g) & (calls >= 0)], minlength=3) for g in range(3)]
    )
    chances = counts / counts.sum(axis=1, keepdims=True)
    for call in range(3):
        expected = chances[:, call] / chances[call, call]
        assert_allclose(found.likelihoods[:, np.argmax(calls == call)], expected, atol=0.04)


def test_a_sparse_panel_reads_likelihoods_too():
    panel = make_panel(3, 12, 200, n_chromosomes=5, fst=0.3)
    model = AutoAncestry().fit(panel, panel.labels)
    assert_allclose(model.predict(make_reads(panel[::12], 3)), np.eye(3), atol=0.05)
