"""What the models that follow ancestry along the chromosomes share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skancestry._estimators.genetic._posterior import PosteriorEstimator
from skancestry._kernels import Matrix, require_memory
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows
from skancestry._wording import some_of


@dataclass(frozen=True)
class LocalAncestry:
    """The result of ``predict_local``.

    Attributes
    ----------
    windows : DataFrame
        The ``chromosome``, ``start`` and ``end`` of each window, in base pairs counted from 1.
    posteriors : ndarray of shape (n_samples, 2, n_windows, n_populations)
        The probability that each copy of each window comes from each of ``classes_``. They sum
        to 1 with ``unexplained``.
    tracts : DataFrame
        The estimated mosaic, with columns ``sample`` (the row number in X), ``copy``,
        ``chromosome``, ``start``, ``end`` and ``population``. That is ``"unexplained"`` for a
        population that the panel lacks.
    populations : ndarray of shape (n_populations,)
        The estimator's ``classes_``.
    follows_phase : ndarray of bool, of shape (n_samples,)
        Whether the copies are the sample's haplotypes as phased, but for ``switches``.
    switches : DataFrame
        The switch errors that were repaired: ``sample``, ``chromosome`` and ``position``. From
        each one on, the two haplotypes have changed places.
    """

    windows: pd.DataFrame
    posteriors: np.ndarray
    tracts: pd.DataFrame
    populations: np.ndarray
    follows_phase: np.ndarray
    switches: pd.DataFrame

    @property
    def unexplained(self) -> np.ndarray:
        """The probability of a population that the panel lacks, (n_samples, 2, n_windows)."""
        return np.maximum(1 - self.posteriors.sum(axis=3), 0)


class SampleLocal(NamedTuple):
    """One sample's ``posteriors``, (2, n_windows, n_populations), and ``paths``, (2, n_windows).

    Where ``is_swapped``, the first copy is the second haplotype.
    """

    posteriors: np.ndarray
    paths: np.ndarray
    follows_phase: bool
    is_swapped: np.ndarray


def estimate_local_ancestry(estimator: Any, X: Any) -> LocalAncestry:
    """Do the work of ``predict_local``, for an estimator that has `_local_windows` and `_local`."""
    matrix = estimator._query(X)
    windows = estimator._local_windows(matrix)
    if windows.table is None:
        raise ValueError(
            "Local ancestry needs a map that places most SNPs on whole chromosomes. Fit on "
            "a file with positions, or give chromosomes= and positions=."
        )
    shape = matrix.shape[0], 2, len(windows.gaps), len(estimator.classes_)
    require_memory(8 * math.prod(shape), "The posteriors", "Pass fewer samples at a time.")
    found = [each for block in matrix.map_rows(estimator._local) for each in block]
    posteriors = np.zeros(shape, np.float32)
    for row, each in zip(posteriors, found):
        row[..., estimator.has_references_] = each.posteriors
    tracts = windows.tracts(np.array([each.paths for each in found]), estimator._fitted_classes)
    # For write_tracts, which names the chromosomes as the file of X does.
    tracts.attrs = getattr(getattr(X, "variants", None), "attrs", {})
    turns = np.diff([each.is_swapped for each in found], prepend=False)
    samples, places = np.nonzero(turns & np.isfinite(windows.gaps))
    chromosomes, starts = (
        windows.table[name].to_numpy()[places] for name in ("chromosome", "start")
    )
    return LocalAncestry(
        windows.table,
        posteriors,
        tracts,
        estimator.classes_,
        np.array([each.follows_phase for each in found]),
        pd.DataFrame({"sample": samples, "chromosome": chromosomes, "position": starts}),
    )


class ChromosomeEstimator(PosteriorEstimator):
    """Base class of the models whose posteriors give the ancestry of each window."""

    _gives_tracts = True
    # Whether the method phases every query, and follows its two haplotypes.
    _phases_queries = False
    # Whether it follows the haplotypes of a query that comes phased.
    _takes_phase = False

    def predict_local(self, X: Any) -> LocalAncestry:
        """Estimate the ancestry of both copies of each chromosome.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            The samples.

        Returns
        -------
        LocalAncestry
            ``windows`` (chromosome, start, end), ``posteriors`` of shape
            (n_samples, 2, n_windows, n_populations), and ``tracts``, which
            `skancestry.io.write_tracts` writes as a table or as BED.
        """
        return estimate_local_ancestry(self, X)

    def _local_windows(self, X: Matrix) -> Windows:
        return self._read_windows()

    def _local(self, X: Matrix) -> list[SampleLocal]:
        follows_phase = X.is_phased and (self._phases_queries or self._takes_phase)

        def describe(posterior: Posterior) -> SampleLocal:
            local, paths = self._local_probabilities(posterior), posterior.paths()
            return SampleLocal(local, paths, follows_phase, np.zeros(paths.shape[1], bool))

        return self._describe_each(X, describe)

    def _local_probabilities(self, posterior: Posterior) -> np.ndarray:
        return posterior.local()

    def _require_purebreds(self, panel: Panel) -> None:
        names = self._fitted_classes.tolist()
        if lacking := [name for name, rows in zip(names, panel.members) if not len(rows)]:
            raise ValueError(
                f"{type(self).__name__} learns haplotypes from purebreds, and these populations "
                f"have none: {some_of(lacking)}. Add some, or use LinkageHMM."
            )
