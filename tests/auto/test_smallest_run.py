"""The default from fit to intervals. CI also runs this with each dependency at its lower bound."""

from skancestry import AutoAncestry
from skancestry.datasets import make_study
from skancestry.metrics import misassigned_share


def test_the_default_compiles_and_finds_the_shares():
    reference, crosses = make_study(2, 8, 1000, n_crosses=4, n_chromosomes=4, fst=0.3)
    found = AutoAncestry().fit(reference, reference.labels).assess(crosses.genotypes)
    assert misassigned_share(crosses.shares.to_numpy(), found.shares) < 0.1
    assert (found.low <= found.high).all()
