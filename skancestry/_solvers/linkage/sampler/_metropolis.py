"""Metropolis-Hastings over family trees and free mixtures, with the tracts summed out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import STATE, State, complete
from skancestry._solvers.linkage.likelihood._evaluation import Likelihood, log_likelihood
from skancestry._solvers.linkage.prior._prior import Prior, log_prior
from skancestry._solvers.linkage.sampler._leaps import Modes, propose_leap
from skancestry._solvers.linkage.sampler._mixture_moves import (
    mixture_key,
    propose_jump,
    propose_mixture,
)
from skancestry._solvers.linkage.sampler._tree_moves import pedigree_key, propose_tree

# The scores of so many states are remembered, since chains keep proposing the same ones.
_CACHE_SIZE = 1 << 12
# Every so many iterations, a chain tries a leap to another mode.
_LEAP_INTERVAL = 12
# The chance of a jump between a tree and a mixture that rounds to it.
_JUMP_CHANCE = 0.15
# The chance of a step to another distance.
_DISTANCE_CHANCE = 0.06


class Target(NamedTuple):
    """One sample's posterior, with a cache of the states that have been scored under it.

    Row a of ``proposal`` is the chance of proposing each source in place of a. A single row serves
    for all. ``cached`` holds the log-likelihood and the log prior of the state with each key.
    """

    likelihood: Likelihood
    prior: Prior
    proposal: Floats
    cached_keys: np.ndarray
    cached: Floats


def make_target(likelihood: Likelihood, prior: Prior, proposal: np.ndarray) -> Target:
    keys, scores = np.zeros(_CACHE_SIZE, np.int64), np.empty((_CACHE_SIZE, 2))
    return Target(likelihood, prior, proposal, keys, scores)


@jit(forceinline=True)
def _key(state: State) -> int:
    key = pedigree_key(state.slots) if state.is_tree else mixture_key(state)
    return key + (state.distance + 1) * 0x1B03738712FAD5C9


@jit(allocates=False)
def _score_afresh(target: Target, state: State, place: int) -> None:
    if state.is_tree:
        complete(state)
    by_prior = -np.inf
    if state.distance < len(target.prior.distances):
        by_prior = log_prior(target.prior, state)
    by_data = log_likelihood(target.likelihood, state) if by_prior > -np.inf else 0.0
    target.cached_keys[place] = state.key
    target.cached[place, 0], target.cached[place, 1] = by_data, by_prior


@jit(allocates=False)
def score_trees(target: Target, trees: np.ndarray) -> None:
    """Fill in each tree's key and log posterior."""
    for i in range(len(trees)):
        tree = trees[i]
        tree.key = _key(tree)
        place = tree.key & (_CACHE_SIZE - 1)
        _score_afresh(target, tree, place)
        tree.log_posterior = target.cached[place, 0] + target.cached[place, 1]


@jit
def run_chains(
    target: Target,
    modes: Modes,
    states: np.ndarray,
    first_power: float,
    n_warm_up: int,
    n_iterations: int,
    n_draws: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, int]:
    """Advance each of `states`. Returns evenly spaced draws, and the number of accepted moves.

    During the warm-up the likelihood's power rises from `first_power` to 1, and a tree stays a tree
    and a mixture a mixture.
    """
    proposal, cached_keys, cached = target.proposal, target.cached_keys, target.cached
    draws, trial = np.empty((len(states), n_draws), STATE), np.empty(1, STATE)
    cumulative, guide = np.empty(proposal.size), np.zeros(proposal.shape[1])
    for row in range(len(proposal)):
        total = 0.0
        for k in range(len(guide)):
            total += proposal[row, k]
            cumulative[row * len(guide) + k] = total
            guide[k] += proposal[row, k] / len(proposal)
    nearest = np.empty(8, np.int64)
    warming = first_power ** (-1 / max(n_warm_up, 1))
    jump_chance = _JUMP_CHANCE * target.prior.has_mixtures
    distance_chance = _DISTANCE_CHANCE * (len(target.prior.distances) > 1)
    new, n_accepted = trial[0], 0
    for chain in range(len(states)):
        state, power, n_kept = states[chain], first_power, 0
        by_data, by_prior = 0.0, -np.inf
        # The first iteration proposes the state itself, to score it.
        for iteration in range(-n_warm_up - 1, n_iterations):
            power = power * warming if iteration < 0 else 1.0
            trial[0] = state
            is_first, move, log_ratio, ratio = iteration < -n_warm_up, rng.random(), 0.0, 1.0
            if is_first:
                pass
            elif iteration >= 0 and iteration % _LEAP_INTERVAL == 0 and len(modes.keys):
                log_ratio = propose_leap(modes, trial, rng)
                ratio = 1.0 * (log_ratio > -np.inf)
            elif move < distance_chance:
                new.distance += (-2, -1, -1, 1, 1, 2)[int(move / distance_chance * 6)]
                ratio = 1.0 * (new.distance >= 0)
            elif iteration >= 0 and move < distance_chance + jump_chance:
                ratio = propose_jump(new, guide, nearest, rng)
            elif state.is_tree:
                ratio = propose_tree(new.slots, proposal, cumulative, rng.random(), rng.random())
            else:
                ratio = propose_mixture(new, proposal, rng)
            if ratio > 0:
                new.key = _key(new)
            if ratio > 0 and (new.key != state.key or is_first):
                place = new.key & (_CACHE_SIZE - 1)
                if cached_keys[place] != new.key:
                    _score_afresh(target, new, place)
                new_data, new_prior = cached[place, 0], cached[place, 1]
                gain = power * (new_data - by_data) + new_prior - by_prior + log_ratio
                # A start that the prior rules out accepts any move, until it finds a way back.
                if by_prior == -np.inf or (gain > -200 and rng.random() < ratio * np.exp(gain)):
                    by_data, by_prior, states[chain] = new_data, new_prior, new
                    n_accepted += iteration >= 0
            if (iteration + 1) * n_draws >= (n_kept + 1) * n_iterations:
                draws[chain, n_kept] = state
                draw, n_kept = draws[chain, n_kept], n_kept + 1
                complete(draw)
                draw.log_posterior = by_data + by_prior
    return draws, n_accepted
