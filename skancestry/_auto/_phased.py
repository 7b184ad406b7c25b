"""`AutoAncestry`'s local ancestry where references and queries both come phased."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from skancestry._estimators.genetic._linkage_hmm import LinkageHMM
from skancestry._estimators.genetic._local import SampleLocal
from skancestry._kernels import Matrix
from skancestry._solvers.chains._phased import PhasedModel, PhasedReader, snp_windows
from skancestry._solvers.decoders._posterior import LocalPosterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage.summaries._draws import UNKNOWN
from skancestry._solvers.linkage.tuning._trial import donor_rows
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._purebreds import has_purebreds_of_all
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._unmarking import phase_for_storage
from skancestry._solvers.validation._splits import hold_out

T = TypeVar("T")


def fit_phased_model(
    chosen: Any, X: Matrix, Y: np.ndarray, families: Families
) -> PhasedModel | None:
    """None unless `chosen` is a `LinkageHMM` with a map, and the panel has what it needs.

    The donors of `chosen` are replaced by those of the new model, so that one deal is stored.
    """
    if not (isinstance(chosen, LinkageHMM) and X.is_phased and has_purebreds_of_all(Y)):
        return None
    if not chosen._windows().is_linked:
        return None
    rng = np.random.default_rng(chosen.seed_)
    panel = Panel.along(phased_windows(chosen), X, Y, families, chosen.map_)
    if not (splits := hold_out(panel, rng)):
        return None
    linkage, every_snp = chosen.model_, np.arange(panel.X.shape[1])
    if linkage.donors is None or linkage.copied_snps is None:
        whole = phase_for_storage(panel, every_snp, rng, chosen.n_jobs)
        donors = whole.dealt(panel.windows.places, rng)
    else:
        donors, own = _shared_donors(panel, np.flatnonzero(linkage.copied_snps), rng)
        chosen.model_ = replace(linkage, donors=own)
    return PhasedModel.fit(panel, donors, splits[0], rng, chosen.n_jobs)


def _shared_donors(
    panel: Panel, sites: np.ndarray, rng: np.random.Generator
) -> tuple[DonorPanel, DonorPanel]:
    """All purebreds' haplotypes, and the part of them that `LinkageHMM` copies at its `sites`.

    Both are cut where that model expects its stretches to end. Its animals are dealt among
    themselves, since it looks for a sample's parent among them.
    """
    every_snp, places = np.arange(panel.X.shape[1]), panel.windows.places
    nearest_site = sites[np.searchsorted((places[sites[:-1]] + places[sites[1:]]) / 2, places)]
    populations, rows = range(len(panel.members)), donor_rows(panel)

    def dealt(animals: np.ndarray) -> DonorPanel:
        whole = phase_for_storage(panel, every_snp, rng, None, animals)
        return whole.dealt(places[nearest_site], rng)

    everyone = own = dealt(rows)
    if len(rest := np.concatenate([np.setdiff1d(each, rows) for each in panel.members])):
        others = dealt(rest)
        everyone = DonorPanel.pack(
            np.vstack([own.alleles(k), others.alleles(k)]) for k in populations
        )
    if len(sites) < len(every_snp):
        own = DonorPanel.pack(own.alleles(k)[:, sites] for k in populations)
    return everyone, own


def phased_windows(linkage: LinkageHMM) -> Windows:
    """Finer windows than the model's own, on the same SNPs."""
    return snp_windows(linkage.map_, len(linkage.classes_)).only(linkage.shared_snps_)


def phased_local(
    model: PhasedModel, linkage: LinkageHMM, X: Matrix, describe: Callable[[SampleLocal], T]
) -> list[T]:
    """`describe` each sample's local ancestry, which is `linkage`'s if its phase is not sound."""
    windows, own = phased_windows(linkage), linkage._read_windows()
    read, read_genotypes, X = PhasedReader(model, windows), linkage._reader(own), windows.ordered(X)
    wider = own.of_snps[windows.bounds[:-1]]

    def one(row: int) -> T:
        sample = Sample.of(X, row)
        coarse = read_genotypes(sample, sample.seed(linkage.seed_))
        if not (found := read(sample)):
            never = np.zeros(len(wider), bool)
            local = SampleLocal(coarse.local()[:, wider], coarse.paths()[:, wider], False, never)
            return describe(local)
        fine = LocalPosterior(
            found.probabilities,
            found.candidates,
            coarse.n_populations,
            windows.lengths,
            found.paths,
        )
        local = SampleLocal(fine.local(), fine.paths(), True, found.is_swapped)
        if coarse.unexplained_share():
            local = _with_unknown(local, coarse.paths()[:, wider], windows)
        return describe(local)

    return linkage._map_samples(one, X.shape[0])


def _with_unknown(local: SampleLocal, unphased: np.ndarray, windows: Windows) -> SampleLocal:
    """Carry over the unknown stretches of the `unphased` paths, which the phased model lacks.

    Where only one copy is unknown, it is the haplotype that is less like the other copy's
    population.
    """
    n_unknown, known = (unphased == UNKNOWN).sum(axis=0), unphased.max(axis=0)
    stretches = np.cumsum(np.isinf(windows.gaps) | (np.diff(known, prepend=known[0]) != 0)) - 1
    of_known = local.posteriors[:, np.arange(len(known)), known]
    is_second = (np.bincount(stretches, of_known[0] - of_known[1]) > 0)[stretches]
    is_unknown = (n_unknown == 2) | ((n_unknown == 1) & np.array([~is_second, is_second]))
    return local._replace(
        posteriors=local.posteriors * ~is_unknown[..., None],
        paths=np.where(is_unknown, UNKNOWN, local.paths),
    )
