"""Sample one posterior: enumerate the simple crosses, look for other modes, and then draw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.linkage._state import (
    GENERATIONS,
    OLD_GENERATIONS,
    STATE,
    UNITS,
    joined,
    mixture_state,
    parent_shares,
    tree_states,
)
from skancestry._solvers.linkage.sampler._leaps import NO_MODES, Modes, with_trees
from skancestry._solvers.linkage.sampler._metropolis import run_chains, score_trees
from skancestry._solvers.linkage.sampler._target import Target

# First crosses are enumerated where one parent is among so many of the leading candidates.
_N_LEADING_PARENTS = 3
# The other is unknown, or among so many of them.
_N_LEADING_MATES = 16
# The pilot chains start at this power of the likelihood, so that they can leave poor modes.
_FIRST_POWER = 0.5
# The pilot that starts from the admixture model's shares starts at about 25 generations.
_FIRST_RATE = 7
# A pilot that ends within so many nats of a negligible mode is replaced by the best one.
_POOR_START = 5.0
# Each pilot reports so many of the states that it visits.
_PILOT_DRAWS = 12
# A mode that lies so many nats below the best one has no chain started in it, and no leaps to it.
_NEGLIGIBLE = 20.0
# The part of a leap's units that go to any source, so that a mixture with one more can leap back.
_LEAK = 0.02
# Chains agree once their means stray by this part of what a draw does. Each chain is then worth
# about ten independent draws.
_AGREEMENT = 0.35
# They also agree if their means stray by less than this share of the genome.
_STABLE_SHARE = 0.007
# A mixture has more states than a tree, and its chains take smaller steps.
_SLOWER_WHEN_OLD = 3


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How long to sample.

    Each pilot takes ``pilot`` steps to warm up and as many to explore. The chains then run for
    ``shortest`` iterations, and double their length until they agree or reach ``longest``. Between
    them they keep ``n_draws`` states.
    """

    pilot: int
    shortest: int
    longest: int
    n_chains: int
    n_draws: int

    @classmethod
    def fixed(cls, length: int, n_chains: int, n_draws: int) -> Effort:
        """Chains of this length, after pilots of a third of it."""
        lengths = {"pilot": length // 3, "shortest": length, "longest": length}
        return cls(**lengths, n_chains=n_chains, n_draws=n_draws)


@dataclass(frozen=True, kw_only=True)
class Chains:
    """The ``draws`` of the state, of shape (n_chains, n), and how they were made."""

    draws: np.ndarray
    n_iterations: int
    acceptance_rate: float


def simple_crosses(target: Target) -> np.ndarray:
    """The purebreds and the likely first crosses, scored exactly at each distance.

    The result has shape (n_distances, n_crosses). The purebreds come first, in the sources' order.
    """
    prior = target.prior
    trees = _simple_trees(len(prior.sources), prior.n_known, len(prior.distances))
    return score_trees(target, trees.flatten()).reshape(trees.shape)


@lru_cache(maxsize=64)
def _simple_trees(n_sources: int, n_known: int, n_distances: int) -> np.ndarray:
    pairs = [(source, source) for source in range(n_sources)]
    for first in range(min(_N_LEADING_PARENTS, n_sources)):
        mates = [*range(min(_N_LEADING_MATES, n_known)), *range(n_known, n_sources)]
        pairs += [(first, second) for second in mates if second > first]
    trees = np.tile(tree_states(np.repeat(pairs, 4, axis=1)), (n_distances, 1))
    trees["distance"] = np.arange(n_distances)[:, None]
    return trees


def sample_states(
    target: Target, trees: np.ndarray, shares: np.ndarray, effort: Effort, rng: np.random.Generator
) -> Chains:
    """Run chains from the best of some scored `trees`, and from the admixture model's `shares`."""
    modes, starts = _find_modes(target, trees.ravel(), shares, effort, rng)
    states, n_draws = starts[: effort.n_chains], -(-effort.n_draws // effort.n_chains)
    is_old = GENERATIONS[states["rate"] * (states["is_tree"] == 0)].max() > OLD_GENERATIONS
    # Without a map the age is mostly the prior's, so an old start says nothing of the sample.
    slowness = _SLOWER_WHEN_OLD if is_old and target.likelihood.linked.near.size else 1
    length = max(slowness * effort.shortest, n_draws)
    draws, n_accepted = run_chains(target, modes, states, 1.0, 0, length, n_draws, rng)
    while length < slowness * effort.longest and not agree_on_shares(draws):
        later, n_more = run_chains(target, modes, states, 1.0, 0, length, n_draws, rng)
        draws = np.concatenate([draws, later], axis=1, dtype=STATE)[:, 1::2].copy()
        length, n_accepted = 2 * length, n_accepted + n_more
    rate = n_accepted / (length * len(states))
    return Chains(draws=draws, n_iterations=length, acceptance_rate=rate)


def _find_modes(
    target: Target, trees: np.ndarray, shares: np.ndarray, effort: Effort, rng: np.random.Generator
) -> tuple[Modes, np.ndarray]:
    """Anneal a few pilot chains. Returns where leaps may go, and where the chains should start."""
    n_chains = max(effort.n_chains, 2)
    best_tree = trees.take([trees["log_posterior"].argmax()])
    guide = target.proposal.mean(axis=0)
    drawn = np.searchsorted(
        np.cumsum(guide**2),
        rng.random((n_chains - 1 - target.prior.has_mixtures, 8)) * (guide @ guide),
    )
    pilots = [best_tree, tree_states(drawn)]
    if target.prior.has_mixtures:
        pilots.append(mixture_state(shares, _FIRST_RATE))
    n_steps = max(effort.pilot, _PILOT_DRAWS)
    schedule = _FIRST_POWER, n_steps, n_steps, _PILOT_DRAWS
    visited = run_chains(target, NO_MODES, joined(*pilots), *schedule, rng)[0]

    found = joined(trees, visited)
    least = found["log_posterior"].max() - _NEGLIGIBLE
    found = found.compress(found["log_posterior"] > least)
    is_tree = found["is_tree"] == 1
    modes = with_trees(NO_MODES, found.compress(is_tree) if is_tree.any() else best_tree)
    if not is_tree.all():
        best = found.take([np.where(is_tree, -np.inf, found["log_posterior"]).argmax()])
        centre = (1 - _LEAK) * parent_shares(best, len(shares))[0] + _LEAK * guide
        modes = modes._replace(shares=centre, rate=best["rate"][0], distance=best["distance"][0])
    starts = visited[:, -1].copy()
    starts[visited["log_posterior"].max(axis=1) < least + _POOR_START] = found[
        found["log_posterior"].argmax()
    ]
    return modes, starts


def agree_on_shares(draws: np.ndarray) -> bool:
    """Whether chains, whose draws have the shape (n_chains, n), have run for long enough."""
    between, within = _spreads(draws, draws["populations"].max() + 1)
    return between < max(_AGREEMENT * within, _STABLE_SHARE)


@jit
def _spreads(draws: np.ndarray, n_sources: int) -> tuple[float, float]:
    """The mean misassigned share between a chain's mean and all chains', and between a draw's."""
    n_chains, n_draws = draws.shape
    means, overall = np.zeros((n_chains, n_sources)), np.zeros(n_sources)
    for chain in range(n_chains):
        for draw in draws[chain]:
            for i in range(draw.size):
                share = (draw.units[0, i] + draw.units[1, i]) / (2 * UNITS * n_draws)
                means[chain, draw.populations[i]] += share
                overall[draw.populations[i]] += share / n_chains
    between = within = 0.0
    for chain in range(n_chains):
        for source in range(n_sources):
            between += max(means[chain, source] - overall[source], 0.0) / n_chains
        for draw in draws[chain]:
            for i in range(draw.size):
                share = (draw.units[0, i] + draw.units[1, i]) / (2 * UNITS)
                within += max(share - overall[draw.populations[i]], 0.0) / draws.size
    return between, within
