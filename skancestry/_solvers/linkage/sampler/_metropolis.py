"""Metropolis-Hastings over family trees and free mixtures, with the tracts summed out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import STATE, State, complete
from skancestry._solvers.linkage.likelihood._evaluation import (
    Likelihood,
    finish_log_likelihood,
    rough_log_likelihood,
)
from skancestry._solvers.linkage.prior._prior import Prior, log_prior
from skancestry._solvers.linkage.sampler._leaps import NO_MODES, Modes, propose_leap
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
# In nats. A screen does not act on a smaller loss than this, which the rest may well make up.
_IGNORED_OF_PRIOR = 3.0
_IGNORED_OF_ROUGH = 1.0
# Nor does it count more than this, so that a move which it misjudges still has a chance.
_MOST_SCREENED = 5.0
# The columns of ``Target.cached``.
_PRIOR, _ROUGH, _WHOLE = range(3)
_NEVER_DRAWN = np.random.default_rng(0)


TUNE = np.array([3.0, 1.0, 5.0, 1.0, 0.15, 0.06, 12, 99.0, 1.0])


class Target(NamedTuple):
    """One sample's posterior, with a cache of the states that have been scored under it.

    Row a of ``proposal`` is the chance of proposing each source in place of a. A single row serves
    for all. ``cached`` holds the log prior of the state with each key, its rough log-likelihood and
    its whole one. They are NaN until they are needed.
    """

    likelihood: Likelihood
    prior: Prior
    proposal: Floats
    cached_keys: np.ndarray
    cached: Floats
    tune: Floats


def make_target(likelihood: Likelihood, prior: Prior, proposal: np.ndarray) -> Target:
    keys, scores = np.zeros(_CACHE_SIZE, np.int64), np.empty((_CACHE_SIZE, 3))
    return Target(likelihood, prior, proposal, keys, scores, TUNE)


@jit(forceinline=True)
def _key(state: State) -> int:
    key = pedigree_key(state.slots) if state.is_tree else mixture_key(state)
    return key + (state.distance + 1) * 0x1B03738712FAD5C9


@jit(forceinline=True)
def _cautious(gain: float, ignored: float, most) -> float:
    """A rough gain in nats, less the part that is `ignored`, and within `_MOST_SCREENED`."""
    size = min(max(abs(gain) - ignored, 0.0), most)
    return size if gain > 0 else -size


@jit(allocates=False)
def _is_accepted(
    target: Target,
    new: State,
    place: int,
    scores: tuple[float, float, float],
    hastings: float,
    power: float,
    slack: float,
    most: float,
    is_jump: bool,
) -> bool:
    """Delayed acceptance (Christen and Fox, 2005) of a move from a state with these `scores`.

    The move is screened by the prior, then by the rough likelihood, and only then judged in full.
    Each stage takes back the gain that the one before it counted, so the chain is still exact.
    The move is accepted if the stages' losses sum to less than `slack`, which is exponential.
    """
    cached, rough, is_complete = target.cached, np.nan, not new.is_tree
    if target.cached_keys[place] != new.key:
        if not is_complete:
            complete(new)
            is_complete = True
        target.cached_keys[place] = new.key
        cached[place, _PRIOR] = log_prior(target.prior, new)
        cached[place, _ROUGH] = cached[place, _WHOLE] = np.nan
    if cached[place, _PRIOR] == -np.inf:
        cached[place, _ROUGH] = cached[place, _WHOLE] = 0.0
        return slack == np.inf
    gain = cached[place, _PRIOR] - scores[_PRIOR] + hastings
    counted = _cautious(gain, target.tune[0 if is_jump else 7], most)
    slack += min(counted, 0.0)
    if slack < 0:
        return False
    for stage in range(_ROUGH if target.tune[8] else _WHOLE, _WHOLE + 1):
        if np.isnan(cached[place, stage]):
            if np.isnan(rough):
                if not is_complete:
                    complete(new)
                cached[place, _ROUGH] = rough = rough_log_likelihood(target.likelihood, new)
            if stage == _WHOLE:
                cached[place, _WHOLE] = finish_log_likelihood(target.likelihood, new, rough)
        found = gain + power * (cached[place, stage] - scores[stage])
        if stage == _ROUGH:
            found = _cautious(gain + target.tune[3] * (found - gain), target.tune[1], most)
        slack, counted = slack + min(found - counted, 0.0), found
        if slack < 0:
            return False
    return True


def score_trees(target: Target, trees: np.ndarray) -> np.ndarray:
    """The trees with their keys and log posteriors, as chains that take no step."""
    return run_chains(target, NO_MODES, trees, 1.0, 0, 0, 1, _NEVER_DRAWN)[0][:, 0]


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
    proposal, cached = target.proposal, target.cached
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
    jump_chance = target.tune[4] * target.prior.has_mixtures
    distance_chance = target.tune[5] * (len(target.prior.distances) > 1)
    new, n_accepted = trial[0], 0
    for chain in range(len(states)):
        state, power, n_kept = states[chain], first_power, 0
        by_prior, scores = -np.inf, (0.0, 0.0, 0.0)
        # The first iteration proposes the state itself, to score it.
        for iteration in range(-n_warm_up - 1, n_iterations):
            power = power * warming if iteration < 0 else 1.0
            trial[0] = state
            is_first, log_ratio, ratio = iteration < -n_warm_up, 0.0, 1.0
            most = target.tune[2]
            move = 0.0 if is_first else rng.random()
            if is_first:
                pass
            elif iteration >= 0 and iteration % int(target.tune[6]) == 0 and len(modes.keys):
                log_ratio = propose_leap(modes, trial, rng)
                ratio, most = 1.0 * (log_ratio > -np.inf), 0.0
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
                # A start that the prior rules out accepts any move, until it finds a way back.
                slack = np.inf if by_prior == -np.inf else -np.log(rng.random())
                hastings = log_ratio + (np.log(ratio) if ratio != 1 else 0.0)
                if _is_accepted(
                    target,
                    new,
                    place,
                    scores,
                    hastings,
                    power,
                    slack,
                    most,
                    new.is_tree != state.is_tree,
                ):
                    scores = cached[place, _PRIOR], cached[place, _ROUGH], cached[place, _WHOLE]
                    by_prior, states[chain] = scores[_PRIOR], new
                    n_accepted += iteration >= 0
            if (iteration + 1) * n_draws >= (n_kept + 1) * n_iterations:
                draws[chain, n_kept] = state
                draw, n_kept = draws[chain, n_kept], n_kept + 1
                complete(draw)
                draw.log_posterior = scores[_WHOLE] + by_prior
    return draws, n_accepted
