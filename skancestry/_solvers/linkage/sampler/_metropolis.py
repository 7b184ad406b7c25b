"""Metropolis-Hastings over family trees and free mixtures, with the tracts summed out."""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.linkage._state import STATE, State, complete
from skancestry._solvers.linkage.sampler._leaps import NO_MODES, Modes, propose_leap
from skancestry._solvers.linkage.sampler._mixture_moves import (
    mixture_key,
    propose_jump,
    propose_mixture,
)
from skancestry._solvers.linkage.sampler._target import PRIOR, WHOLE, Target, judge_move
from skancestry._solvers.linkage.sampler._tree_moves import pedigree_key, propose_tree

# Every so many iterations, a chain tries a leap to another mode.
_LEAP_INTERVAL = 12
# The chance of a jump between a tree and a mixture that rounds to it.
_JUMP_CHANCE = 0.08
# The chance of a step to another distance.
_DISTANCE_CHANCE = 0.06
# The nats that `judge_move` passes over in its screens by the prior and by the rough likelihood.
# A step that finds a true ancestor loses much by the prior, so that alone must not stop it.
_IGNORED_IN_STEPS = (np.inf, 1.0)
_IGNORED_IN_JUMPS = (3.0, 1.0)
# A leap's Hastings ratio cancels the whole likelihood, of which the screens see only a part.
_UNSCREENED = (np.inf, np.inf)
# For chains that take no step.
_NEVER_DRAWN = np.random.default_rng(0)


@jit(forceinline=True)
def _key(state: State) -> int:
    key = pedigree_key(state.slots) if state.is_tree else mixture_key(state)
    return key + (state.distance + 1) * 0x1B03738712FAD5C9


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
    proposal = target.proposal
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
    likelihood = target.likelihood
    # Annealed chains search for modes, and a screen would hide those that only the tracts show.
    has_tracts, is_annealed = likelihood.linked.near.size > 0, first_power < 1
    is_screened = not has_tracts or (likelihood.weights.admixture > 0 and not is_annealed)
    ignored_in_steps = _IGNORED_IN_STEPS if is_screened else _UNSCREENED
    new, n_accepted = trial[0], 0
    for chain in range(len(states)):
        state, power, n_kept = states[chain], first_power, 0
        scores = -np.inf, 0.0, 0.0
        # The first iteration proposes the state itself, to score it.
        for iteration in range(-n_warm_up - 1, n_iterations):
            power = power * warming if iteration < 0 else 1.0
            trial[0] = state
            is_first, log_ratio, ratio = iteration < -n_warm_up, 0.0, 1.0
            move, ignored = 0.0 if is_first else rng.random(), ignored_in_steps
            if is_first:
                pass
            elif iteration >= 0 and iteration % _LEAP_INTERVAL == 0 and len(modes.keys):
                log_ratio = propose_leap(modes, trial, rng)
                ratio, ignored = 1.0 * (log_ratio > -np.inf), _UNSCREENED
            elif move < distance_chance:
                new.distance += (-2, -1, -1, 1, 1, 2)[int(move / distance_chance * 6)]
                ratio = 1.0 * (new.distance >= 0)
            elif iteration >= 0 and move < distance_chance + jump_chance:
                ratio, ignored = propose_jump(new, guide, nearest, rng), _IGNORED_IN_JUMPS
            elif state.is_tree:
                ratio = propose_tree(new.slots, proposal, cumulative, rng.random(), rng.random())
            else:
                ratio = propose_mixture(new, proposal, rng)
            if ratio > 0:
                new.key = _key(new)
            if ratio > 0 and (new.key != state.key or is_first):
                # A start that the prior rules out accepts any move, until it finds a way back.
                slack = np.inf if scores[PRIOR] == -np.inf else -np.log(rng.random())
                if ratio != 1:
                    log_ratio = np.log(ratio)
                is_accepted, found = judge_move(
                    target, scores, new, log_ratio, power, ignored, slack
                )
                if is_accepted:
                    scores, states[chain] = found, new
                    n_accepted += iteration >= 0
            if (iteration + 1) * n_draws >= (n_kept + 1) * n_iterations:
                draws[chain, n_kept] = state
                draw, n_kept = draws[chain, n_kept], n_kept + 1
                complete(draw)
                draw.log_posterior = scores[PRIOR] + scores[WHOLE]
    return draws, n_accepted
