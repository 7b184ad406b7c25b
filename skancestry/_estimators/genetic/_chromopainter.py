"""Ancestry from the haplotypes that a sample copies."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators.genetic._local import ChromosomeEstimator
from skancestry._estimators.genetic._posterior import Reader
from skancestry._kernels import Matrix
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.scorers._painting import (
    Painter,
    Painting,
    fit_painting_model,
    painting_window_size,
    painting_windows,
)
from skancestry._solvers.validation._calibration import Validation


class ChromoPainter(ChromosomeEstimator):
    """Paint phased haplotypes as mosaics of the references', and unmix the painting.

    A haplotype copies one reference haplotype at a time, changes donor at a rate per
    cM, and now and then miscopies an allele. With ``c`` the expected lengths copied
    from each population, and ``P`` the same for each population's own references,
    painted without their own family, the shares minimise::

        ||c - q P||^2   over the simplex

    References and queries must be phased. Only purebred references are used: those
    with 95% or more of one population. Without a map, SNPs count as unlinked.

    Parameters
    ----------
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the choice of references to paint, and the intervals.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    model_ : PaintingModel
        The donors, the references' paintings, and the ``rate`` and ``miscopy`` of
        greatest leave-one-out likelihood.

    References
    ----------
    After D. J. Lawson, G. Hellenthal, S. Myers and D. Falush, *PLoS Genetics* 8,
    e1002453 (2012), on the model of N. Li and M. Stephens, *Genetics* 165, 2213 (2003).

    Examples
    --------
    >>> from skancestry import ChromoPainter
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 12, 600, n_chromosomes=4, phased=True)
    >>> model = ChromoPainter().fit(panel, panel.labels)
    >>> int(model.predict(panel[:1]).argmax())
    0
    """

    _takes_phase = True

    def __init__(
        self,
        *,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_references(
        self, X: Matrix, Y: np.ndarray, families: Families, rng: np.random.Generator
    ) -> None:
        _require_phase(X, "references")
        size = painting_window_size(self.map_)
        windows = painting_windows(self.map_, size).only(self.shared_snps_)
        panel = Panel.along(windows, X, Y, families, self.map_)
        self._require_purebreds(panel)
        self.model_ = fit_painting_model(panel, size, rng, self.n_jobs)
        # The intervals need no widening, since they come from references painted without their
        # relatives.
        self.validation_ = Validation.untested(0.0)

    def _windows(self) -> Windows:
        return painting_windows(self.map_, self.model_.window_size)

    def _query(self, X: Any) -> Matrix:
        matrix = super()._query(X)
        _require_phase(matrix, "queries")
        return matrix

    def _reader(self, windows: Windows) -> Reader:
        painter = Painter(self.model_.donors, windows)
        return lambda sample, seed: Painting(
            self.model_, painter, np.asarray(sample.haplotypes), seed
        )


def _require_phase(X: Matrix, what: str) -> None:
    if not X.is_phased:
        raise ValueError(
            f"ChromoPainter needs phased genotypes, and the {what} are not phased. Phase them, "
            "for example with Beagle, and read its VCF; or use LinkageHMM, which needs no phase."
        )
