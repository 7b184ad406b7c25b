"""Find families among the references, so that they can be held out whole and down-weighted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.special import gammaln

from skancestry._kernels import Matrix, PackedMatrix, spans
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.panel._purebreds import is_purebred
from skancestry._solvers.panel._relationships import RelationshipScale

# The least relationship within a family. It is that of first cousins, halfway between half sibs and
# unrelated animals.
_MIN_RELATIONSHIP = 0.125
# Above this relationship two samples are one animal. It is halfway between full sibs and
# duplicates.
_MIN_FOR_COPIES = 0.75
# Relationships use at most this many SNPs, which measure one to about 0.02.
MAX_SNPS = 8192
# A SNP counts as common to the references' chips at this call rate.
_COMMON_CALL_RATE = 0.9
# The common SNPs are used only if there are this many. Fewer measure a relationship to no better
# than 0.1.
_MIN_COMMON_SNPS = 300
# At most this many members of a population are clustered. The others then join the families found.
_MAX_CLUSTERED = 768
# The expected number of families that chance alone may produce in a whole panel.
_FALSE_FAMILIES_PER_PANEL = 0.05


@dataclass(frozen=True)
class Families:
    """Each reference's family code, from 0, and its weight relative to an unrelated animal.

    The mean of k animals whose relationship is r is as exact as that of ``k / (1 + (k - 1) r)``
    unrelated ones, and that is the sum of their weights.
    """

    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def unrelated(cls, n_samples: int) -> Families:
        return cls(np.arange(n_samples), np.ones(n_samples))

    @property
    def has_relatives(self) -> bool:
        return bool(self.codes.max() + 1 < len(self.codes))

    def take(self, rows: Any) -> Families:
        """Return the families of these rows. A weight rises if relatives are left out."""
        sizes = np.bincount(self.codes)[self.codes][rows]
        codes = pd.factorize(self.codes[rows])[0]
        relationship = (1 / self.weights[rows] - 1) / np.maximum(sizes - 1, 1)
        return Families(codes, 1 / (1 + (np.bincount(codes)[codes] - 1) * relationship))


def find_families(X: Matrix, Y: np.ndarray, groups: Any = None) -> Families:
    """Cluster each population by relationship, unless ``groups`` names the families.

    A group may span populations. A reference whose group is None or NaN joins the family that
    its genotypes show.
    """
    n = len(Y)
    given = np.full(n, -1) if groups is None else pd.factorize(group_names(groups, n))[0]
    X = informative_columns(X)
    # In a matrix without any 2, a 1 need not be a heterozygote.
    are_calls = isinstance(X, PackedMatrix) and bool((X.planes[:, 0] & X.planes[:, 1]).any())
    is_cross = ~is_purebred(Y)
    means = population_means(X, Y).deviations.T if is_cross.any() else None
    main = Y.argmax(axis=1)
    codes = np.where(given < 0, n + np.arange(n), given)
    weights = np.ones(n)
    for population in np.flatnonzero(np.bincount(main) > 1):
        rows = np.flatnonzero(main == population)
        if is_cross[rows].any():
            members = _Members(X.take(rows=rows), False, Y[rows], means)
        else:
            members = _Members(X.take(rows=rows), are_calls)
        codes[rows], weights[rows] = _families_of(members, codes[rows], given[rows] < 0, n)
    return Families(pd.factorize(codes)[0], weights)


def group_names(groups: Any, n_samples: int) -> np.ndarray:
    """The users' ``groups`` as an array, with one for each sample."""
    names = np.asarray(groups, dtype=object)
    if names.shape != (n_samples,):
        raise ValueError(
            f"groups has shape {names.shape} for {n_samples} samples. Give each sample's family."
        )
    return names


@dataclass(frozen=True)
class _Members:
    """The genotypes of one population's references.

    If some are crosses, the dosages that their shares predict are subtracted. Otherwise crosses of
    the same kind would look related.
    """

    X: Matrix
    are_calls: bool
    shares: np.ndarray | None = None
    means: np.ndarray | None = None

    def values(self, rows: np.ndarray) -> np.ndarray:
        dtype = np.float32 if isinstance(self.X, PackedMatrix) else np.float64
        values = self.X.take(rows=rows).to_array(dtype)
        if self.shares is not None and self.means is not None:
            values -= self.shares[rows] @ self.means
        return values


def informative_columns(X: Matrix) -> Matrix:
    """Load evenly spaced SNPs. From merged chips, use only those that most references have."""
    spaced = _spaced(X, np.arange(X.shape[1]))
    if spaced.call_counts().min() >= _COMMON_CALL_RATE * spaced.shape[1]:
        return spaced
    n_calls = X.column_moments()[0]
    common = np.flatnonzero(n_calls >= _COMMON_CALL_RATE * n_calls.max())
    # If calls are missing at random, few SNPs are common, and those are no better than the rest.
    return _spaced(X, common) if len(common) >= _MIN_COMMON_SNPS else spaced


def _spaced(X: Matrix, columns: np.ndarray) -> Matrix:
    count = min(len(columns), MAX_SNPS)
    if count < X.shape[1]:
        X = X.take(columns=columns[np.arange(count) * len(columns) // count])
    return X.load()


def _families_of(
    members: _Members, codes: np.ndarray, is_free: np.ndarray, n_references: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return one population's family codes and weights. Only rows that are ``is_free`` may move."""
    n = len(codes)
    core = np.arange(n)
    if n > _MAX_CLUSTERED:
        core = np.sort(np.random.default_rng(0).choice(n, _MAX_CLUSTERED, replace=False))
    values = members.values(core)
    scale, related = RelationshipScale.fit(values, members.are_calls)
    np.fill_diagonal(related, 0)
    clusters = _clusters(related, scale.noise, n_references) if is_free.any() else []
    if is_free.all() and not clusters:
        return codes, np.ones(n)
    for family in clusters:
        rows = core[family]
        named = codes[rows[~is_free[rows]]]
        codes[rows[is_free[rows]]] = np.bincount(named).argmax() if len(named) else codes[rows[0]]

    names, index, sizes = np.unique(codes[core], return_inverse=True, return_counts=True)
    if sizes.max() == 1:
        return codes, np.ones(n)
    totals = np.bincount(index, (related * (index[:, None] == index)).sum(axis=1))
    relationship = np.maximum(totals, 0) / np.maximum(sizes * (sizes - 1), 1)

    is_kin = sizes[index] > 1
    averaging = (index[is_kin, None] == np.flatnonzero(sizes > 1)) / sizes[sizes > 1]
    rest = np.setdiff1d(np.flatnonzero(is_free), core)
    for part in spans(len(rest), _MAX_CLUSTERED):
        to_family = scale.between(members.values(rest[part]), values[is_kin]) @ averaging
        joins = to_family.max(axis=1) > max(_MIN_RELATIONSHIP, 4 * scale.noise)
        codes[rest[part][joins]] = names[sizes > 1][to_family.argmax(axis=1)[joins]]

    found, index, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    of_found = np.zeros(len(found))
    of_found[np.searchsorted(found, names)] = relationship
    return codes, (1 / (1 + (sizes - 1) * of_found))[index]


def _clusters(related: np.ndarray, noise: float, n_references: int) -> list[list[int]]:
    """Return the largest average-linkage clusters that are more related than chance allows."""
    n = len(related)
    pairs = related[~np.tri(n, dtype=bool)]
    counts = np.arange(2, n + 1)
    thresholds = noise * _chance_levels(n, n_references)
    # No cluster's mean relationship can exceed that of equally many closest pairs. This bound
    # usually saves building the tree.
    n_pairs = counts * (counts - 1) // 2
    closest = np.cumsum(-np.sort(-pairs))[n_pairs - 1] / n_pairs
    if (closest < np.maximum(thresholds, _MIN_RELATIONSHIP)).all():
        return []
    tree = linkage(1 - pairs, "average")
    leaves = [[row] for row in range(n)]
    sizes = [1] * n
    totals = [0.0] * n
    families: list[list[list[int]]] = [[] for _ in range(n)]
    for first, second, height, _ in tree.tolist():
        if 1 - height < _MIN_RELATIONSHIP:
            break
        a, b = int(first), int(second)
        size = sizes[a] + sizes[b]
        total = totals[a] + totals[b] + (1 - height) * sizes[a] * sizes[b]
        is_family = total > thresholds[size - 2] * size * (size - 1) / 2
        # Duplicates of one animal count once, or they would form a family with any other animal.
        is_copy = is_family and 1 - height > _MIN_FOR_COPIES
        leaves.append(leaves[a] + leaves[b])
        sizes.append(1 if is_copy else size)
        totals.append(0.0 if is_copy else total)
        families.append([leaves[-1]] if is_family else families[a] + families[b])
        families[a] = families[b] = []
    return [family for found in families for family in found]


@lru_cache(maxsize=64)
def _chance_levels(n: int, n_references: int) -> np.ndarray:
    """Return, for clusters of 2 to n animals, the mean relationship that chance will not reach.

    It is in standard errors, and corrected for the number of such subsets among n animals.
    """
    size = np.arange(2, n + 1)
    log_subsets = gammaln(n + 1) - gammaln(size + 1) - gammaln(n - size + 1)
    deviations = np.sqrt(2 * (log_subsets + np.log(n_references / n / _FALSE_FAMILIES_PER_PANEL)))
    # The distances of two pairs with an animal in common have a correlation of 1/4.
    return deviations / np.sqrt(size - 1)
