"""Simulate crosses from any pedigree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._seeds import generator
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._kernels import Matrix, PackedMatrix
from skancestry._solvers._targets import encode_targets
from skancestry._solvers.validation._breeding import (
    DEEP,
    OLD,
    TREES,
    Crosses,
    OldMixture,
    breed,
    random_pedigrees,
    with_phase,
)
from skancestry.datasets._mosaics import with_matrix
from skancestry.datasets._panel import make_panel, numbered

# `make_study` breeds its crosses from this many unrelated animals of each population.
_FOUNDERS_PER_POPULATION = 16


@dataclass(frozen=True)
class SimulatedCrosses:
    """Crosses and the truth about them.

    Attributes
    ----------
    genotypes : Genotypes
    shares : DataFrame of shape (n_samples, n_populations)
        The shares of the SNPs that each sample inherited from each population.
    pedigree_shares : DataFrame of shape (n_samples, n_populations)
        The shares that its pedigree leads one to expect.
    trees : ndarray of str
        The letters of each pedigree, or its kind.
    ancestry : ndarray of shape (n_samples, 2, n_snps), or None
        The population of each allele, as a column number of ``shares``, if it was asked for.
    """

    genotypes: Genotypes
    shares: pd.DataFrame
    pedigree_shares: pd.DataFrame
    trees: np.ndarray
    ancestry: np.ndarray | None = None


def make_crosses(
    founders: Genotypes,
    n_samples: int | None = None,
    *,
    pedigrees: Sequence[Any] = TREES,
    doubled_haploids: bool = False,
    with_ancestry: bool = False,
    random_state: Any = 0,
) -> SimulatedCrosses:
    """Breed crosses from labelled founders, with recombination along their map.

    Parameters
    ----------
    founders : Genotypes
        Where they are not phased, the phase is estimated within blocks, and the crosses are not
        phased either. To test a model, use founders that it was not fitted on.
    n_samples : int, optional
        ``pedigrees`` are repeated up to this number. By default each is used once.
    pedigrees : sequence
        Each is a list of the populations of 2, 4, 8 or more ancestors, mates side by side; or a
        string such as ``"AAAABBCC"``, whose letters stand for random populations; or ``"deep"``,
        for five generations of free mixing; or ``"old30"``, with any number, for two to four
        populations that mixed that many generations ago. By default the 11 trees of
        great-grandparents.
    doubled_haploids : bool
        Whether each sample is one gamete of its cross, twice over, like a recombinant inbred line.
    with_ancestry : bool
        Whether to keep the population of every allele, at four bytes a call.
    random_state : int, RandomState, Generator or None

    Examples
    --------
    >>> founders = make_panel(3, 10, 500, phased=True)
    >>> make_crosses(founders, pedigrees=[["breed1", "breed3"]]).shares
            breed1  breed2  breed3
    cross1     0.5     0.0     0.5
    """
    if founders.labels is None:
        raise ValueError("The founders need labels.")
    rng = generator(random_state)
    targets = encode_targets(founders.labels)
    X = founders.matrix.take(rows=targets.labelled)
    Y = targets.shares[targets.labelled]
    codes = {targets.classes[k]: k for k in np.unique(Y.argmax(axis=1))}
    given = [pedigrees] if isinstance(pedigrees, str) else list(pedigrees)
    if not given or (n_samples is not None and n_samples < 1):
        raise ValueError("Ask for at least one pedigree and one sample.")
    wanted = [given[i % len(given)] for i in range(n_samples or len(given))]
    ancestors = [_ancestors(pedigree, codes, rng) for pedigree in wanted]
    genetic_map = GeneticMap.from_variants(founders.variants, X.shape[1])
    X = with_phase(X, Y, genetic_map, rng)
    if doubled_haploids:
        crosses = _doubled_haploids(X, Y, ancestors, rng, genetic_map)
    else:
        crosses = breed(X, Y, ancestors, rng, genetic_map, with_ancestry=with_ancestry)
    samples = numbered("cross", len(wanted))
    shares = pd.DataFrame(crosses.shares, index=samples, columns=targets.classes)
    matrix = crosses.matrix if founders.is_phased else crosses.matrix.without_phase()
    return SimulatedCrosses(
        Genotypes(matrix, samples=samples, variants=founders.variants, labels=shares),
        shares,
        pd.DataFrame(crosses.pedigree_shares, index=samples, columns=targets.classes),
        np.array([p if isinstance(p, str) else _letters(a) for p, a in zip(wanted, ancestors)]),
        crosses.ancestry if with_ancestry else None,
    )


def make_study(
    n_populations: int = 8,
    n_per_population: Any = 20,
    n_snps: int = 2000,
    *,
    n_crosses: int | None = None,
    pedigrees: Sequence[Any] = TREES,
    doubled_haploids: bool = False,
    phased: bool = False,
    random_state: Any = 0,
    **options: Any,
) -> tuple[Genotypes, SimulatedCrosses]:
    """Simulate a reference panel, and crosses of other animals of the same populations.

    ``n_crosses``, ``pedigrees`` and ``doubled_haploids`` go to `make_crosses`, and the rest to
    `make_panel`. The crosses descend from other families than the references.

    Examples
    --------
    >>> reference, crosses = make_study(4, 10, 500, n_crosses=22)
    >>> reference.shape, crosses.shares.shape
    ((40, 500), (22, 4))
    """
    rng = generator(random_state)
    sizes = np.broadcast_to(n_per_population, n_populations)
    n_sibs = np.maximum(np.broadcast_to(options.get("family_size", 1), n_populations), 1)
    # The founders come from further families than the references', one animal from each.
    firsts = -(-sizes // n_sibs) * n_sibs
    totals = firsts + _FOUNDERS_PER_POPULATION * n_sibs
    panel = make_panel(n_populations, totals, n_snps, phased=True, random_state=rng, **options)
    place = np.concatenate([np.arange(total) for total in totals])
    size, first, step = (np.repeat(values, totals) for values in (sizes, firsts, n_sibs))
    reference = panel[place < size]
    founders = panel[(place >= first) & (place % step == 0)]
    crosses = make_crosses(
        founders,
        n_crosses,
        pedigrees=pedigrees,
        doubled_haploids=doubled_haploids,
        random_state=rng,
    )
    if phased:
        return reference, crosses
    return _unphased(reference), replace(crosses, genotypes=_unphased(crosses.genotypes))


def _ancestors(pedigree: Any, codes: dict[Any, int], rng: np.random.Generator) -> Any:
    is_kind = isinstance(pedigree, str) and re.fullmatch(rf"{DEEP}|{OLD}[0-9]+", pedigree)
    if not is_kind and (len(pedigree) < 2 or len(pedigree).bit_count() != 1):
        raise ValueError(f"A pedigree needs 2, 4, 8, 16... ancestors, unlike {pedigree!r}.")
    if isinstance(pedigree, str):
        return random_pedigrees([pedigree], np.array(list(codes.values())), rng)[0]
    if unknown := [name for name in pedigree if name not in codes]:
        raise ValueError(f"No founder belongs to {unknown[0]!r}.")
    return np.array([codes[name] for name in pedigree])


def _doubled_haploids(
    X: Matrix,
    Y: np.ndarray,
    pedigrees: list[Any],
    rng: np.random.Generator,
    genetic_map: GeneticMap,
) -> Crosses:
    """Breed one more generation, and double each offspring's first copy, which is a gamete."""
    if not X.is_phased or Y.max(axis=1).min() < 1:
        raise ValueError("Doubled haploids need purebred founders, with their phase or a map.")
    deeper = [p if isinstance(p, OldMixture) else np.tile(p, 2) for p in pedigrees]
    bred = breed(X, Y, deeper, rng, genetic_map, with_ancestry=True)
    ancestry = np.asarray(bred.ancestry)[:, [0, 0]]
    shares = np.array([np.bincount(a[0], minlength=Y.shape[1]) for a in ancestry]) / X.shape[1]
    matrix = PackedMatrix.from_haplotypes(bred.matrix.haplotypes()[:, [0, 0]])
    return Crosses(matrix, shares, bred.pedigree_shares, ancestry)


def _letters(ancestors: np.ndarray) -> str:
    return "".join(chr(ord("A") + code) for code in pd.factorize(ancestors)[0])


def _unphased(X: Genotypes) -> Genotypes:
    return with_matrix(X, X.matrix.without_phase())
