"""One sample's posterior as the sampler sees it: a cache of scores, and the test of a move."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import State, complete
from skancestry._solvers.linkage.likelihood._evaluation import (
    Likelihood,
    finish_log_likelihood,
    rough_log_likelihood,
)
from skancestry._solvers.linkage.prior._prior import Prior, log_prior

# A state's log prior, its rough log-likelihood and its whole one, and their places.
Scores = tuple[float, float, float]
PRIOR, ROUGH, WHOLE = range(3)
# The scores of so many states are remembered, since chains keep proposing the same ones.
_CACHE_SIZE = 1 << 12
# In nats. A screen counts no more than this, so that a move which it misjudges still has a chance.
_MOST_SCREENED = 5.0


class Target(NamedTuple):
    """One sample's posterior, with a cache of the states that have been scored under it.

    Row a of ``proposal`` is the chance of proposing each source in place of a. A single row serves
    for all. ``cached`` holds the `Scores` of the state with each key, as NaN until they are needed.
    """

    likelihood: Likelihood
    prior: Prior
    proposal: Floats
    cached_keys: np.ndarray
    cached: Floats


def make_target(likelihood: Likelihood, prior: Prior, proposal: np.ndarray) -> Target:
    keys, scores = np.zeros(_CACHE_SIZE, np.int64), np.empty((_CACHE_SIZE, 3))
    return Target(likelihood, prior, proposal, keys, scores)


@jit(allocates=False)
def judge_move(
    target: Target,
    old: Scores,
    new: State,
    log_ratio: float,
    power: float,
    ignored: tuple[float, float],
    slack: float,
) -> tuple[bool, Scores]:
    """Whether to accept a move with this log Hastings ratio, and if so the `new` state's scores.

    This is delayed acceptance (J. A. Christen and C. Fox, J. Comput. Graph. Stat. 14, 795, 2005).
    The move is screened by the prior, then by the rough likelihood, and only then judged in full.
    The two screens pass over a gain or loss of up to the nats in `ignored`. Each stage takes back
    what the one before it counted, so the chain's posterior is exact however rough the screens are.

    The move is accepted if the stages' losses sum to less than `slack`, a standard exponential
    number. An infinite one accepts any move.
    """
    cached, place = target.cached, new.key & (_CACHE_SIZE - 1)
    is_complete = not new.is_tree
    if target.cached_keys[place] != new.key:
        if not is_complete:
            complete(new)
        target.cached_keys[place], is_complete = new.key, True
        cached[place, PRIOR] = log_prior(target.prior, new)
        cached[place, ROUGH] = cached[place, WHOLE] = np.nan
    if cached[place, PRIOR] == -np.inf:
        return slack == np.inf, (-np.inf, 0.0, 0.0)
    by_prior = cached[place, PRIOR] - old[PRIOR] + log_ratio if slack < np.inf else 0.0
    counted, rough = 0.0, np.nan
    for stage in range(3):
        if np.isnan(cached[place, stage]):
            if np.isnan(rough):
                if not is_complete:
                    complete(new)
                cached[place, ROUGH] = rough = rough_log_likelihood(target.likelihood, new)
            if stage == WHOLE:
                cached[place, WHOLE] = finish_log_likelihood(target.likelihood, new, rough)
        gain = by_prior
        if stage != PRIOR:
            gain += power * (cached[place, stage] - old[stage])
        if stage != WHOLE:
            size = min(max(abs(gain) - ignored[stage], 0.0), _MOST_SCREENED)
            gain = size if gain > 0 else -size
        slack, counted = slack + min(gain - counted, 0.0), gain
        if not slack >= 0:
            return False, old
    return True, (cached[place, PRIOR], cached[place, ROUGH], cached[place, WHOLE])
