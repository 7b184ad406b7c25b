"""The linkage model, with a prior from family trees and old mixtures."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from skancestry._estimators._constraints import AUTO
from skancestry._estimators._frequency_panel import FitsFrequencies
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._sklearn import Interval
from skancestry._estimators.genetic._cohort import LearnsFromCohort
from skancestry._estimators.genetic._local import ChromosomeEstimator
from skancestry._kernels import Matrix, single_threaded_blas
from skancestry._solvers.cohort._adaptation import FoldReader, Folds, adapt, choose_teachers
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._reader import LinkageReader
from skancestry._solvers.linkage.tuning._fit import (
    choose_window_size,
    fit_linkage_model,
    make_windows,
    model_of_frequencies,
)
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._published import PublishedPanel
from skancestry._solvers.panel._shared_snps import shared_snps
from skancestry._solvers.panel._unexplained import Diagnoses
from skancestry._solvers.validation._calibration import Validation


class LinkageHMM(FitsFrequencies, ChromosomeEstimator, LearnsFromCohort):
    """Follow each parent's ancestry along the chromosomes, from unphased genotypes.

    Each of a sample's two copies is a Markov chain. With that parent's shares ``q``,
    ``g`` generations of mixing, and windows ``d`` Morgans apart::

        P(k -> l) = exp(-g d) [k = l] + (1 - exp(-g d)) q_l

    The parents are sampled under a prior that is three quarters family trees of three
    generations, and otherwise free mixtures of any age, whose limit is the admixture model.
    An ancestor may come from another herd than the references, or from a population that
    the panel lacks. `assess` gives the realised shares of least expected error, which sum to 1
    with ``unexplained_share``, and `predict` their nearest fit on the simplex.

    A window's likelihood blends allele frequencies with the copying of reference haplotypes,
    by weights learned on crosses of held-out families. Without a map, SNPs count as unlinked.
    If some population has no purebreds, nothing is copied. The references may also be
    `AlleleFrequencies` alone.

    Parameters
    ----------
    n_iter : "auto" or int, default="auto"
        Iterations of each of four chains, after a warm-up. ``"auto"`` runs them until
        they agree on the shares.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the tuning and, together with its calls, each sample's chains.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    model_ : LinkageModel
        The frequencies, the phased references and the learned ``weights``.
    held_out_errors_ : ndarray
        The misassigned share of each cross bred from held-out references. Empty if
        the panel is too small to hold any out.
    expected_errors_ : dict
        Its mean in ``"purebreds"``, ``"recent crosses"`` and ``"old mixtures"``.
    ignored_references_ : ndarray of int
        The rows of X that were left out, as plainly of another population than
        their label's.

    References
    ----------
    After D. Falush, M. Stephens and J. K. Pritchard, *Genetics* 164, 1567 (2003);
    C. J. Hoggart et al., *Am. J. Hum. Genet.* 74, 965 (2004); and N. Patterson et
    al., *Am. J. Hum. Genet.* 74, 979 (2004).

    Examples
    --------
    >>> from skancestry import LinkageHMM
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 12, 600, n_chromosomes=4)
    >>> model = LinkageHMM().fit(panel, panel.labels)
    >>> model.predict_local(panel[:1]).tracts.columns.tolist()
    ['sample', 'copy', 'chromosome', 'start', 'end', 'population']
    """

    _parameter_constraints = {
        **ChromosomeEstimator._parameter_constraints,
        "n_iter": [AUTO, Interval(Integral, 200, None, closed="left")],
    }
    folds_: Folds | None
    _takes_likelihoods = _assigns = True
    # The folds of an adapted model hold some of its cohort's calls.
    _unsaved = ("folds_",)

    def __init__(
        self,
        *,
        n_iter: int | str = "auto",
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_iter = n_iter
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_parents(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Estimate what each parent passed on, and how long ago it was mixed.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            The samples.

        Returns
        -------
        shares : ndarray of shape (n_samples, 2, n_populations)
            The shares of the two copies. Which is the sire's is not known. They sum to 1
            less any ancestry that the panel lacks.
        generations : ndarray of shape (n_samples, 2)
            The ``g`` of greatest likelihood: 2 for a parent that is a first cross. It
            is NaN for a purebred parent, and without a map.
        """

        describe = partial(self._describe_each, describe=_parents)
        found = [each for block in self._query(X).map_rows(describe) for each in block]
        shares, generations = zip(*found)
        wide = self._widen(np.concatenate(shares))
        return wide.reshape(len(shares), 2, -1), np.array(generations)

    def _fit_references(
        self, X: Matrix, Y: np.ndarray, families: Families, rng: np.random.Generator
    ) -> None:
        if np.isnan(choose_window_size(self.map_, X.shape[1])):
            self.shared_snps_ = None  # Without haplotypes, the model chooses them for each sample.
        size, windows = self._new_windows()
        panel = Panel.along(windows, X, Y, families, self.map_)
        self.model_, self.validation_ = fit_linkage_model(panel, size, rng, self.n_jobs)

    def _fit_table(self, panel: PublishedPanel, means: Matrix) -> None:
        self.seed_ = model_seed(self.random_state)
        self.shared_snps_ = shared_snps(means, np.eye(means.shape[0]))
        size, windows = self._new_windows()
        self.model_ = model_of_frequencies(panel.frequencies[:, windows.snps], windows, size)
        self.validation_ = Validation.untested(0.0)

    def _new_windows(self) -> tuple[float, Windows]:
        n_snps = len(self.map_.cm) if self.shared_snps_ is None else self.shared_snps_.sum()
        size = choose_window_size(self.map_, n_snps)
        return size, make_windows(self.map_, size).only(self.shared_snps_)

    def _set_validation(self, validation: Validation) -> None:
        """Chosen SNPs raise the stated error. The posterior's distance already widens for them."""
        self.validation_ = replace(validation, interval_sd=np.zeros(2))

    def _windows(self) -> Windows:
        return make_windows(self.map_, self.model_.window_size)

    def _reader(self, windows: Windows) -> LinkageReader | FoldReader:
        if folds := getattr(self, "folds_", None):
            return FoldReader(folds, windows, self.n_iter)
        return LinkageReader(self.model_, windows, self.n_iter)

    def _adapted(self, cohort: Sequence[Matrix]) -> Self:
        windows, ends = self._read_windows(), np.cumsum([X.shape[0] for X in cohort])
        chosen, teachers = choose_teachers(ends[-1], len(windows.snps), self.seed_), []
        for X, end, rows in zip(cohort, ends, np.split(chosen, np.searchsorted(chosen, ends))):
            if len(rows):
                part = windows.ordered(X.take(rows=rows - end + X.shape[0])).load()
                usable = np.flatnonzero(part.effective_calls() >= self.min_calls_)
                teachers += [partial(Sample.of, part, row) for row in usable.tolist()]
        adapted = copy(self)
        with single_threaded_blas():
            adapted.model_, adapted.folds_ = adapt(
                self.model_, windows, teachers, self.seed_, self.n_iter, self.n_jobs
            )
        return adapted

    def _diagnose(self, X: Matrix) -> Diagnoses:
        rows: list[Any] = self._describe_each(X, lambda posterior: posterior.diagnosis())
        return Diagnoses.of(rows)

    def _assign(self, X: Matrix) -> np.ndarray:
        """Purebreds are enumerated, so this runs no chain."""
        windows = self._read_windows()
        reader, X = self._reader(windows), windows.ordered(X)
        rows = self._map_samples(
            lambda row: reader.pose(Sample.of(X, row)).assignment(), X.shape[0]
        )
        return np.array(rows)


def _parents(posterior: Any) -> tuple[np.ndarray, np.ndarray]:
    shares = posterior.draws().copy_shares(posterior.along.typical)
    return posterior.widen(shares)[:, :-1], posterior.along.generations()
