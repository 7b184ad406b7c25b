"""The models of every format version still open, and give the answers that they gave."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import skancestry
from skancestry._solvers._error import misassigned
from skancestry._solvers.genome._sample import Sample
from skancestry.datasets import make_panel
from skancestry.io._model import FORMAT_VERSION

FILES = sorted(Path(__file__).parent.glob("version_*/*.model"))
# Simulated: 4 populations at 2,400 SNPs, which is enough for phasing and copying.
DENSE = Path(__file__).parent / "version_1" / "dense"
# Another processor's rounding can send a chain along another path.
SAMPLERS = {"AutoAncestry", "DBAncestry", "LinkageHMM"}

each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")


def test_the_current_version_has_a_sample_of_every_estimator():
    current = {path.stem for path in FILES if path.parent.name == f"version_{FORMAT_VERSION}"}
    assert current >= set(skancestry._ESTIMATORS)


@each_file
def test_a_saved_model_gives_its_stored_answer(path):
    model = skancestry.load_model(path)
    answers = "answers" if path.parent.name == "version_1" else path.stem
    with np.load(path.with_name(f"{answers}.npz")) as stored:
        query, expected = (
            skancestry.Genotypes.from_haplotypes(stored["haplotypes"]),
            stored[path.stem],
        )
    found = model.predict(query) if path.stem == "Pipeline" else model.assess(query).nearest_fit
    if path.stem in SAMPLERS:
        assert misassigned(found, expected).mean() < 0.08
    else:
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("path", {p.stem: p for p in FILES[::-1]}.values(), ids=lambda p: p.stem)
def test_a_saved_model_has_the_attributes_of_a_new_one(path):
    """Each class's oldest file fails where an attribute is added or renamed without a migration."""
    saved = skancestry.load_model(path)
    panel = make_panel(3, 8, 120, n_chromosomes=6, fst=0.4, phased=True)
    new = clone(saved).fit(panel, panel.labels)
    pairs = zip(saved, new) if path.stem == "Pipeline" else [(saved, new)]
    for saved_step, new_step in pairs:
        assert set(vars(saved_step)) == set(vars(new_step))


@pytest.mark.parametrize("density", ["", "_low_density"])
@pytest.mark.parametrize("name", ["LinkageHMM", "LinkageHMM_unlinked", "DBAncestry"])
def test_a_dense_model_of_version_1_is_as_accurate_as_it_was(name, density):
    with np.load(DENSE / "answers.npz") as stored:
        calls, truth, before = stored["calls"], stored["truth"], stored[name + density]
    is_called = (calls >= 0) & (np.arange(calls.shape[1]) % (8 if density else 1) == 0)
    model = skancestry.load_model(DENSE / f"{name}.model")
    query = np.where(is_called, calls, np.nan)
    found, error_before = model.predict(query), misassigned(truth, before).mean()
    assert misassigned(truth, found).mean() < 1.1 * error_before
    if name == "LinkageHMM" and density:
        # Here one run's Monte Carlo error would decide the comparison, so many runs are averaged.
        runs = []
        for model.seed_ in range(24):
            runs.append(model.predict(query))
        found = np.mean(runs, axis=0)
    assert misassigned(before, found).mean() < 0.6 * error_before


def test_a_dense_model_of_version_1_scores_its_windows_as_it_did():
    """The phasing is new, so the scores are near the stored ones and not equal to them."""
    with np.load(DENSE / "answers.npz") as stored:
        calls, before = stored["calls"][[1, 5]], stored["window_scores"]
    model = skancestry.load_model(DENSE / "LinkageHMM.model")
    windows = model._read_windows()
    reader = model._reader(windows)
    for row, expected in zip(calls, before):
        problem = reader.pose(Sample(row[windows.snps]))
        order, near = np.argsort(problem.sources.candidates), problem.weighed.likelihood.linked.near
        by_window = near.reshape(*near.shape[:2], -1)[..., reader.genome.layout.places]
        found = np.log(by_window[order[:, None], order]).transpose(2, 0, 1)
        found -= found.max(axis=(1, 2), keepdims=True)
        assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.85
        assert found.mean() == pytest.approx(expected.mean(), rel=0.05)
