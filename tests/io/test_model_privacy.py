"""Try to rebuild simulated references from the model file alone."""

from dataclasses import replace

import numpy as np
import pytest
from rebuilding import count_rebuilt

import skancestry
from skancestry import Genotypes, LinkageHMM, SmartPCA, load_model, save_model
from skancestry._kernels import PackedMatrix
from skancestry._solvers.phasing._donor_panel import DonorPanel, deal
from skancestry.datasets import make_panel

# The estimators of which doc/models.rst says that they store their references whole.
STORED_WHOLE = {"KernelPLS", "SpectralGEM", "ChromoPainter"}


def simulated(n_snps, sizes=(8, 8), *, phased=True, missing_rate=0.1):
    """Two long chromosomes, and a first reference that alone has missing calls."""
    panel = make_panel(
        len(sizes), sizes, n_snps, n_chromosomes=2, chromosome_cm=150, block_cm=2, phased=True
    )
    alleles = panel.haplotypes()
    alleles[0][:, np.random.default_rng(0).random(n_snps) < missing_rate] = -1
    matrix = PackedMatrix.from_haplotypes(alleles)
    return Genotypes(
        matrix if phased else matrix.without_phase(), variants=panel.variants, labels=panel.labels
    )


@pytest.fixture(scope="module")
def panel():
    return simulated(1400, missing_rate=0.25)


@pytest.fixture
def rebuilt(tmp_path):
    def from_file(model, reference):
        save_model(model.fit(reference, reference.labels), tmp_path / "model")
        return count_rebuilt(load_model(tmp_path / "model"), reference)

    return from_file


@pytest.mark.parametrize("name", skancestry._ESTIMATORS)
def test_no_chromosome_comes_back_unless_the_manual_says_so(name, panel, rebuilt):
    model = getattr(skancestry, name)()
    if "window_size" in model.get_params():
        # Windows of this size span the multiples of 20 cM.
        model.set_params(window_size=9.0)
    found = rebuilt(model, panel)
    if name in STORED_WHOLE:
        assert found["rows"] == 2 * len(panel)
    else:
        assert not found


@pytest.mark.parametrize("name", ["AutoAncestry", "DBAncestry"])
@pytest.mark.parametrize(
    "options",
    [
        {"n_snps": 1400, "phased": False, "missing_rate": 0.2},
        {"n_snps": 420, "missing_rate": 0},
        {"n_snps": 600, "sizes": (65, 8), "missing_rate": 0},
    ],
    ids=["unphased", "sparse map", "one more than is stored"],
)
def test_no_chromosome_comes_back_from_other_panels(name, options, rebuilt):
    assert not rebuilt(getattr(skancestry, name)(), simulated(**options))


def test_coordinates_give_the_references_away_only_if_all_axes_are_asked_for(panel, rebuilt):
    assert rebuilt(SmartPCA(15), panel)["axes"] > len(panel)
    small = make_panel(3, 11, 1800, n_chromosomes=3, missing_rate=0.02)
    model = SmartPCA()
    assert not rebuilt(model, small)
    assert model.n_components_ > 20
    assert model.embedding_.shape == model.embed(small).shape == (33, 11)


def test_the_attempts_succeed_where_haplotypes_are_stored_carelessly():
    reference = simulated(2000, missing_rate=0.3)
    model, rng = LinkageHMM().fit(reference, reference.labels), np.random.default_rng(0)
    places, alleles = model._windows().places, reference.haplotypes().reshape(2, 16, -1)
    filled = DonorPanel.pack(np.abs(alleles))

    def rebuilt_with(donors, other=None):
        model.model_, model.other_ = replace(model.model_, donors=donors), other
        return count_rebuilt(model, reference)

    assert rebuilt_with(filled.dealt(places, rng)) == {"means": 2}
    offset = DonorPanel.pack(deal(each, (places + 10) // 20, rng) for each in np.abs(alleles))
    assert rebuilt_with(filled.dealt(places, rng), offset)["overlaps"] > 10
    all_but_one = DonorPanel.pack([np.abs(alleles[0]), alleles[1, 2:]])
    assert rebuilt_with(all_but_one.dealt(places, rng))["left out"] == 2
    assert rebuilt_with(None, reference.matrix.without_phase())["missing calls"] == 2
