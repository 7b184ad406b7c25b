"""SNPs that one population's references were typed at on the other strand."""

import numpy as np
import pytest

from skancestry import Admixture, Genotypes
from skancestry._kernels import as_matrix
from skancestry._solvers.panel._mirrored import find_mirrored_snps
from skancestry.datasets import make_panel, make_study


def mirrored(genotypes, rows, columns):
    calls = np.asarray(genotypes)
    calls[np.ix_(rows, columns)] = 2 - calls[np.ix_(rows, columns)]
    return Genotypes(calls, samples=genotypes.samples, variants=genotypes.variants)


@pytest.mark.parametrize("n_populations", [2, 4])
def test_they_are_listed_and_left_out(n_populations):
    reference, crosses = make_study(n_populations, 30, 5000, n_crosses=20, fst=0.03)
    columns, labels = np.arange(0, 5000, 100), reference.labels
    sound = Admixture().fit(reference, labels)
    assert not len(sound.ignored_snps_)
    with pytest.warns(UserWarning, match=r"Left out \d+ SNPs .* mirror the other populations'"):
        model = Admixture().fit(mirrored(reference, labels == "breed1", columns), labels)
    assert np.isin(model.ignored_snps_, columns).mean() > 0.7
    shares = model.predict(mirrored(crosses.genotypes, np.arange(20), columns))
    assert abs(np.mean(shares - sound.predict(crosses.genotypes), axis=0)[0]) < 0.025


@pytest.mark.parametrize("kind", ["fixed differences", "selection"])
def test_true_differences_stay(kind):
    panel, rng = make_panel(2, 30, 3000, fst=0.03), np.random.default_rng(0)
    calls, is_first = np.asarray(panel), panel.labels == "breed1"
    if kind == "fixed differences":
        calls[:, ::60] = 2 * is_first[:, None]
    else:
        calls[is_first, ::30] = 2 * rng.integers(2, size=100)
    assert find_mirrored_snps(as_matrix(calls), np.eye(2)[1 * is_first]) == {}
