"""Run `DBAncestry`'s chains over family trees until they agree."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skancestry._solvers.linkage._state import tree_states
from skancestry._solvers.linkage.sampler._diagnostics import diagnose_trees, has_converged
from skancestry._solvers.linkage.sampler._leaps import NO_MODES, with_trees
from skancestry._solvers.linkage.sampler._metropolis import run_chains
from skancestry._solvers.linkage.sampler._search import Chains
from skancestry._solvers.linkage.sampler._target import Target

# The draws that each chain keeps, however long it runs.
N_DRAWS = 250
_PILOTS_PER_CHAIN = 2


def sample_trees(
    target: Target,
    lengths: Sequence[int],
    n_chains: int,
    first_power: float,
    rng: np.random.Generator,
    n_draws: int = N_DRAWS,
) -> Chains:
    """Run chains to each of the doubling `lengths` until they converge.

    Each round starts with short pilot chains, annealed from `first_power` and scattered starts.
    The chains can leap among the trees that the pilots and the earlier rounds drew.
    """
    target = target._replace(prior=target.prior._replace(has_mixtures=False))
    weights = target.proposal.mean(axis=0)
    n_halves = min(n_draws, lengths[0]) // 2
    modes, n_done, n_accepted = NO_MODES, 0, 0
    for length in lengths:
        pilots = tree_states(rng.choice(len(weights), (_PILOTS_PER_CHAIN * n_chains, 8), p=weights))
        n_steps = max(lengths[0], length // 4) // (4 * _PILOTS_PER_CHAIN) + 1
        schedule = first_power, n_steps, n_steps, min(n_halves, n_steps)
        modes = with_trees(modes, run_chains(target, NO_MODES, pilots, *schedule, rng)[0])
        if len(target.proposal) == 1:
            seen = np.sqrt(np.bincount(modes.trees["slots"].ravel(), minlength=len(weights)))
            target = target._replace(proposal=(weights + seen / seen.sum())[None] / 2)
        if not n_done:
            states = pilots[:n_chains]
            schedule = 1.0, length // 10, length, 2 * n_halves
            draws, n_moves = run_chains(target, modes, states, *schedule, rng)
        else:
            schedule = 1.0, 0, length - n_done, n_halves
            later, n_moves = run_chains(target, modes, states, *schedule, rng)
            draws = np.concatenate([draws[:, 1::2], later], axis=1)
        n_done, n_accepted = length, n_accepted + n_moves
        if has_converged(*diagnose_trees(draws, draws["slots"].reshape(-1, 8))):
            break
        modes = with_trees(modes, draws)
    return Chains(
        draws=draws, n_iterations=n_done, acceptance_rate=n_accepted / (n_chains * n_done)
    )
