"""Format 2 models of each kind of panel that the default treats in its own way.

The panels and crosses are simulated. Each ``.npz`` holds the crosses' calls, their true shares,
and the shares and intervals that release 0.2.0 gave.
"""

from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import Pipeline

from skancestry import Genotypes, load_model
from skancestry._solvers._error import misassigned

FILES = sorted((Path(__file__).parent / "version_2" / "paths").glob("*.model"))


def coverage(truth, low, high):
    is_covered = (low - 1e-4 <= truth) & (truth <= high + 1e-4)
    return is_covered[truth > 0.02].mean()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_model_of_version_2_errs_and_covers_as_it_did(path):
    model = load_model(path)
    with np.load(path.with_suffix(".npz")) as archive:
        stored = dict(archive)
    calls, truth = stored["calls"], stored["truth"]
    is_phased = calls.ndim == 3
    query = (
        Genotypes.from_haplotypes(calls) if is_phased else Genotypes(np.ma.masked_less(calls, 0))
    )
    if isinstance(model, Pipeline):
        query, model = model[:-1].transform(query), model[-1]
    found = model.assess(query, outputs=())
    error_before = misassigned(truth, stored["shares"]).mean()
    assert misassigned(truth, found.nearest_fit).mean() <= error_before + 0.004
    coverage_before = coverage(truth, stored["low"], stored["high"])
    assert coverage(truth, found.low, found.high) >= min(coverage_before, 0.9)
