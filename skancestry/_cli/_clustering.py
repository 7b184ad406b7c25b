"""The work of ``skancestry cluster``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skancestry import plot
from skancestry._cli._console import progress, say, say_table, warn
from skancestry._cli._files import check_outputs
from skancestry._estimators._base import min_calls
from skancestry._estimators._seeds import model_seed
from skancestry._genotypes import Genotypes
from skancestry._kernels import Matrix
from skancestry._solvers.admixture._shares import MAX_ITER, TOL
from skancestry._solvers.clustering._alignment import aligned
from skancestry._solvers.clustering._search import MOST_SOUGHT, ClusterSearch
from skancestry._wording import counted, some_of
from skancestry.io import read_genotypes, write_results
from skancestry.io._atomic import all_or_none, atomic_path
from skancestry.io._read import name_files
from skancestry.plot._clusters import figure_size

_TABLES = ("tsv", "Q")
# Labels with more distinct values than this are probably family or sample IDs, and are too many to
# print under a plot.
_MOST_GROUPS = 200


@dataclass(frozen=True)
class Clustering:
    """The command's arguments."""

    files: Sequence[Path]
    prefix: Path
    counts: list[int] | None
    labels: Path | None
    autosomes: int | None
    restarts: int
    seed: int

    def run(self) -> None:
        possible = self.counts or range(1, MOST_SOUGHT + 1)
        outputs = [self._path(f"{K}.{suffix}") for K in possible for suffix in _TABLES]
        check_outputs([self._path("png"), *outputs], self.files, [self.labels])
        with progress(f"Reading {name_files(self.files)}"):
            samples = read_genotypes(
                self.files, labels=self.labels, n_autosomes=self.autosomes, lazy=True
            )
        n, p = samples.shape
        say(f"{name_files(self.files)}: {counted(n, 'sample')}, {counted(p, 'SNP')}.")
        usable = samples.matrix.call_counts() >= min_calls(p)
        if usable.sum() < 2:
            raise ValueError(f"Clustering takes two or more samples with {min_calls(p)} calls.")
        if not usable.all():
            poor = some_of(samples.samples[~usable].tolist())
            warn(f"Samples with under {min_calls(p)} calls get no shares: {poor}.")
        tables = aligned(self._fit(samples[usable].matrix))
        with all_or_none():
            for shares in tables:
                self._write(shares, samples.samples, usable)
            self._draw(tables, _groups(samples[usable]))
        counts = ", ".join(str(shares.shape[1]) for shares in tables)
        say(f"Wrote {self._path('png')}, and {self._path('K.tsv')} and .Q for K = {counts}.")

    def _path(self, ending: str) -> Path:
        return Path(f"{self.prefix}.{ending}")

    def _fit(self, X: Matrix) -> list[np.ndarray]:
        """The shares for each K, in rising order."""
        search = ClusterSearch(
            X,
            self.counts,
            n_init=self.restarts,
            max_iter=MAX_ITER,
            seed=model_seed(self.seed),
            n_jobs=None,
        )
        with progress("Choosing K"):
            best, held_out = search.choose(np.full(X.shape[0], -1))
        fits = {}
        for K in self.counts or range(min(2, best), best + 1):
            with progress(f"Finding {counted(K, 'population')}"):
                fits[K] = search.fit(K, TOL)
        errors = {} if held_out is None else held_out.to_dict()
        rows = [
            [K, f"{fits[K].log_likelihood:,.1f}" if K in fits else "", _shown(errors.get(K))]
            for K in sorted({*fits, *errors})
        ]
        say_table(["K", "log-likelihood", "held-out error" if errors else ""], rows, ">>>")
        if errors:
            say(f"The best K is {best}: no larger one that was tried predicts clearly better.")
        return [found.shares for found in fits.values()]

    def _write(self, shares: np.ndarray, names: np.ndarray, usable: np.ndarray) -> None:
        K = shares.shape[1]
        table = pd.DataFrame(np.nan, index=names, columns=[f"cluster{k + 1}" for k in range(K)])
        table.iloc[usable] = shares
        for suffix in _TABLES:
            write_results(table, self._path(f"{K}.{suffix}"))

    def _draw(self, tables: list[np.ndarray], groups: np.ndarray | None) -> None:
        n_groups = 1 if groups is None else len(set(groups))
        figure = Figure(figure_size(len(tables), n_groups), layout="constrained")
        plot.clusters(tables, labels=groups, ax=figure.subplots())
        with atomic_path(self._path("png")) as draft:
            figure.savefig(draft, dpi=150)


def _shown(error: float | None) -> str:
    return "" if error is None else f"{error:.5f}"


def _groups(samples: Genotypes) -> np.ndarray | None:
    """The samples' labels, if they gather them into a few groups."""
    if samples.labels is None or np.ndim(samples.labels) != 1:
        return None
    labels = np.asarray(samples.labels, object)
    return labels if len(set(labels)) <= min(len(labels) / 2, _MOST_GROUPS) else None
