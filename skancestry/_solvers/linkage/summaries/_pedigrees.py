"""What the draws of a sample's pedigree say."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skancestry._solvers.genome._trees import TREES
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.linkage.sampler._diagnostics import (
    diagnose_trees,
    has_converged,
    pedigree_shares,
    tree_numbers,
)
from skancestry._solvers.linkage.sampler._search import Chains, agree_on_shares
from skancestry._solvers.linkage.sampler._tree_moves import pedigree_keys
from skancestry._solvers.linkage.summaries._classes import F1, F2, OLD, PUREBRED
from skancestry._solvers.linkage.summaries._draws import AncestryDraws

# So many of the likeliest pedigrees are listed.
N_PEDIGREES = 5
# Less likely ancestors are not listed.
MIN_ANCESTOR_PROBABILITY = 0.01
# A tree describes a mixture if it misses no more than this of either parent.
_NEAR_TREE = 1 / 16


class Pedigree(NamedTuple):
    """The populations of eight great-grandparents, of which the first four are one parent's."""

    ancestors: tuple[Hashable, ...]
    tree: str
    probability: float


class Ancestor(NamedTuple):
    """The probability that a population is in the pedigree, and its share with an interval."""

    probability: float
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class PedigreePosterior:
    """One sample's posterior over family trees.

    Attributes
    ----------
    trees : dict
        The probability of each of the 11 trees, such as ``"AAAABBCC"``. A letter is a purebred
        ancestor, and two letters may turn out to be of one population. They sum to 1: they suppose
        that the ancestry is one of these trees.
    pedigrees : list of (ancestors, tree, probability)
        The five most probable, with mirror images merged. ``ancestors`` names the populations of
        the eight great-grandparents from left to right. Which side is the sire's is not known.
        Their probabilities allow for the chance of an older mixture.
    ancestors : dict
        From population to (probability, share, low, high), likeliest first: the probability that
        it is an ancestor at all, and its mean share of the pedigree with a credible interval.
        Populations below 1% probability are left out.
    older_mixture : bool
        Whether the genome was more likely than not mixed further back than the great-grandparents.
        The pedigrees are then only the nearest that three generations allow.
    r_hat, effective_size : float
        The worst values over the log posterior, the likeliest tree and the populations' shares.
    n_iterations : int
        The iterations of each chain that the draws were taken from.
    acceptance_rate : float
        The part of them that changed the pedigree.
    converged : bool
        For `DBAncestry`, whether ``r_hat`` is at most 1.05 and ``effective_size`` at least 200. The
        default keeps only 200 draws, and says whether its chains agree on the shares.
    """

    trees: dict[str, float]
    pedigrees: list[Pedigree]
    ancestors: dict[Hashable, Ancestor]
    older_mixture: bool
    r_hat: float
    effective_size: float
    n_iterations: int
    acceptance_rate: float
    converged: bool


def summarise(
    chains: Chains,
    draws: AncestryDraws,
    populations: np.ndarray,
    names: Sequence[Hashable],
    level: float,
) -> PedigreePosterior:
    """Summarise the draws that are family trees, or as near to one as makes no difference.

    `populations` has the number among `names` of each source of the chains, or `UNKNOWN`.
    """
    slots, is_tree = nearest_trees(chains.draws.ravel(), draws, populations)
    found = summarise_trees(chains, slots, is_tree, is_tree.mean(), [*names, UNKNOWN_NAME], level)
    return replace(found, converged=agree_on_shares(chains.draws))


def nearest_trees(
    states: np.ndarray, draws: AncestryDraws, populations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The great-grandparents' populations in each draw, (n, 8), and whether they describe it.

    They agree with the draw's hybrid class: a purebred has one population, and an old mixture
    has no tree.
    """
    slots, classes = populations[states["slots"]], draws.classes
    is_pure = classes == PUREBRED
    slots[is_pure] = draws.populations[draws.shares[is_pure].argmax(axis=1), None]
    is_tree = (states["is_tree"] == 1) | is_pure | (classes == F1) | (classes == F2)
    if len(others := np.flatnonzero(~is_tree & (classes != OLD))):
        by_tree = (slots[others].reshape(-1, 2, 4, 1) == draws.populations).mean(axis=2)
        missed = np.abs(by_tree - draws.parents[others]).sum(axis=2).max(axis=1) / 2
        is_tree[others] = missed <= _NEAR_TREE
    return slots, is_tree


def likeliest_tree(
    chains: Chains, draws: AncestryDraws, populations: np.ndarray, names: Sequence[Hashable]
) -> Pedigree | None:
    """The first pedigree that `summarise` would list, or None for an older mixture."""
    states = chains.draws.ravel()
    slots, is_tree = nearest_trees(states, draws, populations)
    if is_tree.mean() < 0.5:
        return None
    firsts, counts = _commonest(slots[is_tree], states["log_posterior"][is_tree])
    return _named(slots[is_tree][firsts[0]], [*names, UNKNOWN_NAME], counts[0] / len(slots))


def _named(slots: np.ndarray, names: Sequence[Hashable], probability: float) -> Pedigree:
    ancestors = tuple(names[k] for k in arrange(slots.tolist()))
    return Pedigree(ancestors, TREES[tree_numbers(slots[None])[0]], float(probability))


def summarise_trees(
    chains: Chains,
    slots: np.ndarray,
    is_counted: np.ndarray,
    tree_probability: float,
    names: Sequence[Hashable],
    level: float,
) -> PedigreePosterior:
    """From each draw's `slots`. If none `is_counted` all are, as the nearest that trees allow."""
    r_hat, effective_size = diagnose_trees(chains.draws, slots)
    is_counted = is_counted | ~is_counted.any()
    slots, scores = slots[is_counted], chains.draws["log_posterior"].ravel()[is_counted]
    trees = tree_numbers(slots)
    pedigrees = [
        _named(slots[i], names, tree_probability * count / len(slots))
        for i, count in zip(*_commonest(slots, scores))
    ]
    populations, shares = pedigree_shares(slots)
    probability, mean = (shares > 0).mean(axis=1), shares.mean(axis=1)
    order = np.lexsort((-mean, -probability))
    order = order[probability[order] >= MIN_ANCESTOR_PROBABILITY]
    tail = int((1 - level) / 2 * len(slots))
    ends = np.sort(shares[order], axis=1)[:, [tail, -1 - tail]]
    rows = np.column_stack([probability[order], mean[order], ends]).tolist()
    return PedigreePosterior(
        trees=dict(zip(TREES, (np.bincount(trees, minlength=len(TREES)) / len(trees)).tolist())),
        pedigrees=pedigrees,
        ancestors={names[k]: Ancestor(*row) for k, row in zip(populations[order], rows)},
        older_mixture=bool(tree_probability < 0.5),
        r_hat=r_hat,
        effective_size=effective_size,
        n_iterations=chains.n_iterations,
        acceptance_rate=chains.acceptance_rate,
        converged=has_converged(r_hat, effective_size),
    )


def _commonest(slots: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A draw of each of the commonest pedigrees, and their counts. Exact `scores` break ties."""
    _, firsts, counts = np.unique(pedigree_keys(slots), return_index=True, return_counts=True)
    best = np.lexsort((-scores[firsts], -counts))[:N_PEDIGREES]
    return firsts[best], counts[best]


def arrange(slots: Sequence[int]) -> list[int]:
    """The one mirror image that has its purer ancestors on the left, as the trees' names do."""

    def arranged(part: list[int]) -> tuple[int, list[int]]:
        if len(set(part)) == 1:
            return 1, part
        half = len(part) // 2
        (n_left, left), (n_right, right) = sorted([arranged(part[:half]), arranged(part[half:])])
        return n_left + n_right, left + right

    return arranged(list(slots))[1]
