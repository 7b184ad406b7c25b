"""The prior on free mixtures, for ancestry that no tree of three generations describes.

The parents are either *pooled*, drawn from one mixed population of any age, or *separate*, as in a
backcross or a rotation, which is seldom old. Given how many populations there are, their units
follow Ewens's distribution. Which populations those are is left to `_prior`.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._state import (
    GENERATIONS,
    MAX_POPULATIONS,
    OLD_GENERATIONS,
    UNITS,
    State,
)

# Most mixtures that no tree describes are composites, and few are long rotations.
_POOLED_CHANCE = 0.75
# Small, since the trees have these too; but chains pass through them on their way to the trees.
_ONE_POPULATION_CHANCE = 0.05
# The odds of one more population in an old composite, beside those in a recent mixture.
_FURTHER_FOUNDER_ODDS = 0.4
_LOG_FACTORIALS = gammaln(np.arange(2 * UNITS + 1) + 1)
_LOGS = np.log(np.maximum(np.arange(2 * UNITS + 1), 1))
POOLED_RATES = np.full(len(GENERATIONS), 1 / len(GENERATIONS))
SEPARATE_RATES = GENERATIONS**-2.0 / (GENERATIONS**-2.0).sum()
_LOG_SEPARATE_RATES = np.log(SEPARATE_RATES)
AGE_CHANCES = _POOLED_CHANCE * POOLED_RATES + (1 - _POOLED_CHANCE) * SEPARATE_RATES


class MixturePrior(NamedTuple):
    """Log priors by age and number of populations, and by the numbers in each parent and both."""

    pooled: Floats
    separate: Floats


@cache
def mixture_prior(n_populations: int) -> MixturePrior:
    most = min(n_populations, MAX_POPULATIONS)
    sizes = np.arange(most + 1)
    # By age and number. An old composite has few founders, and a recent mongrel may have many.
    fewer = np.where(GENERATIONS > OLD_GENERATIONS, _FURTHER_FOUNDER_ODDS, 1)[:, None]
    chances = fewer**sizes * np.append([0, 0], 1 / sizes[2:])
    chances *= (1 - _ONE_POPULATION_CHANCE) / np.maximum(chances.sum(axis=1, keepdims=True), 1e-9)
    chances[:, 1] = _ONE_POPULATION_CHANCE
    first, second, shared = np.ogrid[: most + 1, : most + 1, : most + 1]
    in_all = first + second - shared
    is_possible = (shared <= np.minimum(first, second)) & (in_all <= most)
    own_chances = np.append(0, 1 / sizes[1:] ** 2.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = np.log(_POOLED_CHANCE * chances / len(GENERATIONS)) + _log_ewens(2 * UNITS, most)
        pooled += _log_orders(sizes) - _log_orders(2 * UNITS) + _log_orders(UNITS, UNITS)
        own = np.log(own_chances / own_chances.sum()) + _log_ewens(UNITS, most)
        separate = np.log((1 - _POOLED_CHANCE) / is_possible.sum(axis=2, keepdims=True))
        separate = separate + own[first] + own[second]
        separate = separate + _log_orders(first - shared, second - shared, shared)
    return MixturePrior(pooled, np.where(is_possible, separate, -np.inf))


def _log_orders(*sizes: np.ndarray | int) -> Any:
    """The log of the number of ways to order each of some sets, of these sizes."""
    return sum(gammaln(size + 1) for size in sizes)


def _log_ewens(n_units: int, most: int) -> Floats:
    """By the number of parts, what normalises the product of the inverses of their sizes."""
    inverses, sums = np.append(0, 1 / np.arange(1, n_units + 1)), [np.eye(1, n_units + 1)[0]]
    for _ in range(most):
        sums.append(np.convolve(sums[-1], inverses)[: n_units + 1])
    return -np.log(np.append(1, np.array(sums)[1:, n_units]))


@jit
def mixture_log_prior(state: State, pooled_table: Floats, separate_table: Floats) -> float:
    """The log prior of a mixture's units and age, from the tables of `mixture_prior`."""
    pooled, separate = pooled_table[state.rate, state.size], _LOG_SEPARATE_RATES[state.rate]
    n_first = n_second = 0
    for i in range(state.size):
        first, second = state.units[0, i], state.units[1, i]
        pooled += _LOG_FACTORIALS[first + second - 1] - _LOG_FACTORIALS[first]
        pooled -= _LOG_FACTORIALS[second]
        separate -= _LOGS[first] + _LOGS[second]
        n_first, n_second = n_first + (first > 0), n_second + (second > 0)
    separate += separate_table[n_first, n_second, n_first + n_second - state.size]
    return np.logaddexp(pooled, separate)
