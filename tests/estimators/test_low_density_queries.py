"""Queries with few of the model's SNPs, against models fitted on those SNPs alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skancestry import MRCE, DBAncestry, Genotypes, Lasso, LinkageHMM, load_model, save_model
from skancestry._solvers._error import misassigned
from skancestry._solvers.phasing._blocks import count_haplotypes
from skancestry._solvers.scorers._pedigree_model import Recounter
from skancestry.datasets import make_panel, make_study

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def study():
    """Long haplotypes, which say much more than their allele frequencies."""
    return make_study(8, 25, 6000, n_crosses=44, n_chromosomes=10, block_cm=20, fst=0.12)


@pytest.fixture(scope="module", params=[DBAncestry, LinkageHMM, Lasso, MRCE])
def model(request, study):
    return request.param().fit(study[0], study[0].labels)


def test_a_tenth_of_the_snps_does_as_well_as_a_refit(model, study):
    reference, crosses = study
    # LinkageHMM's own refit would share any weakness on thin samples.
    rival = DBAncestry if isinstance(model, LinkageHMM) else type(model)
    refitted = rival().fit(reference[:, ::10], reference.labels)
    whole, own = (each.assess(crosses.genotypes[:, ::10]) for each in (model, refitted))
    truth = crosses.shares.to_numpy()
    assert misassigned(truth, whole.shares).mean() < 1.2 * misassigned(truth, own.shares).mean()
    assert ((whole.low <= truth) & (truth <= whole.high))[truth > 0.02].mean() > 0.85
    assert (whole.high - whole.low).mean() < 1.5 * (own.high - own.low).mean()


def test_chips_in_one_file_get_the_answers_that_they_get_alone(model, study):
    query = study[1].genotypes[4:8]
    calls = np.asarray(query)
    calls[:2, np.arange(6000) % 10 > 0] = calls[1, :500] = calls[2, np.arange(6000) % 7 > 0] = (
        np.nan
    )
    mixed = Genotypes(calls, variants=query.variants)
    together = model.predict(mixed)
    assert_allclose(together, [model.predict(mixed[row])[0] for row in range(4)], atol=1e-5)
    assert_allclose(together[:1], model.predict(query[0, ::10]), atol=1e-5)


def test_a_saved_model_reads_low_density_samples_alike(model, study, tmp_path):
    save_model(model, tmp_path / "m")
    query = study[1].genotypes[5:7, ::10]
    assert_allclose(load_model(tmp_path / "m").predict(query), model.predict(query), atol=1e-5)


def test_haplotypes_recounted_from_dealt_references_are_the_references_own():
    reference = make_panel(3, 10, 2000, n_chromosomes=4, phased=True)
    model = DBAncestry().fit(reference, reference.labels)
    assert not set(map(bytes, model.model_.references.calls())) & set(
        map(bytes, reference.matrix.calls())
    )
    found = Recounter(model.model_, model.map_).at(np.arange(0, 2000, 10)).haplotypes
    populations = np.searchsorted(model.classes_, reference.labels)
    blocks = np.split(found.snps, found.block_starts[1:-1])
    own = count_haplotypes(reference.matrix, populations, len(model.classes_), blocks)
    assert_array_equal(found.totals, own.totals)

    def listed(counts):
        owners = np.repeat(np.arange(counts.totals.size), np.diff(counts.starts).ravel())
        return pd.Series(counts.counts, [owners, counts.codes])

    assert listed(found).sub(listed(own), fill_value=0).abs().sum() == 0


def test_a_sparse_model_with_nearly_all_of_its_snps_uses_no_others(study):
    reference, crosses = study
    model = Lasso().fit(reference, reference.labels)
    chosen = np.flatnonzero(model.coef_.any(axis=0))
    calls = np.asarray(crosses.genotypes)
    calls[:, chosen[::50]] = np.nan
    scrambled = calls[::-1].copy()
    scrambled[:, chosen] = calls[:, chosen]
    assert_allclose(model.predict(scrambled), model.predict(calls), atol=1e-9)
