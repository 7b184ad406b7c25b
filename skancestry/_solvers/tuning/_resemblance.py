"""Learn from held-out purebreds how populations are confused, and how to temper the likelihood.

A purebred's `tables`, (n_windows, r, r), are its likelihoods under each pair of its population's
r `rivals`, of which the first is that population itself.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from skancestry._solvers.validation._confusion import extend_to_untested

# With fewer stretches of chromosome to learn from, the likelihood is left untempered.
_MIN_STRETCHES = 50
# The lower bound on the tempering power.
_MIN_POWER = 0.1
# The rounds of EM, each of which sums out the other copy's population once.
_ROUNDS = 12
# The cheap EM sweeps within each round.
_SWEEPS_PER_ROUND = 20
# The prior's weight, in windows. Nine tenths of it says that a population looks like itself.
_PRIOR_WINDOWS = 10
# Smaller entries of the resemblance matrix are set to zero.
_MIN_RESEMBLANCE = 0.002


def learn_resemblance_and_powers(
    tables: np.ndarray,
    populations: np.ndarray,
    rivals: np.ndarray,
    n_counted: np.ndarray,
    is_tested: np.ndarray,
    stretch_starts: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """Return the resemblance matrix, and the likelihood's powers before and after mixing by it.

    If the mixed likelihood is overconfident, the blocks of a window are in LD. That exaggerates the
    resemblance too, so it is learned again from the tempered likelihoods. `tables` is overwritten.
    """

    def learn() -> tuple[np.ndarray, float]:
        found = fit_resemblance(tables, populations, rivals)
        found = extend_to_untested(found, n_counted, is_tested)
        logs = []
        for row in np.flatnonzero(is_tested[populations]):
            near = rivals[populations[row]]
            mixing = found[np.ix_(near, near)]
            mixing /= mixing.sum(axis=1, keepdims=True)
            logs.append(np.log(tables[row] @ mixing[0] @ mixing.T))
        return found, honest_power(np.add.reduceat(logs, stretch_starts, axis=1))

    resemblance, power = learn()
    mixed_power = 1.0
    if power < 1:
        tables **= power
        resemblance, mixed_power = learn()
    # A sparse matrix makes mixing the sampler's tables faster.
    resemblance[(resemblance < _MIN_RESEMBLANCE) & ~np.eye(len(rivals), dtype=bool)] = 0
    return resemblance, power, mixed_power


def honest_power(logs: np.ndarray) -> float:
    """Return the power that calibrates the likelihoods of stretches of chromosome.

    `logs` has the log-likelihoods of the true population and then of its rivals on its last axis.
    The power minimises the log loss of telling them apart.
    """
    if logs[..., 0].size < _MIN_STRETCHES:
        return 1.0

    def loss(power: float) -> float:
        return float(np.mean(logsumexp(power * logs, axis=-1) - power * logs[..., 0]))

    best = minimize_scalar(loss, bounds=(_MIN_POWER, 1), method="bounded", options={"xatol": 0.01})
    return float(best.x) if best.fun < loss(1.0) else 1.0


def fit_resemblance(tables: np.ndarray, populations: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Fit by EM how often a copy of a purebred's window is best explained by each rival.

    Without this a small sample of a population would lose windows to its relatives, and the loss
    would be read as an ancestor.
    """
    n_populations, n_rivals = rivals.shape
    members = np.eye(n_populations)[populations].T
    prior = 0.9 * np.eye(1, n_rivals) + 0.1 / n_rivals
    mixing = np.tile(prior, (n_populations, 1))
    for _ in range(_ROUNDS):
        # Summing out the other copy is the costly part, so it serves several sweeps.
        other = mixing.astype(np.float32)
        single = tables.reshape(len(tables), -1, n_rivals) @ other[populations, :, None]
        single = single.reshape(tables.shape[:3])
        for _ in range(_SWEEPS_PER_ROUND):
            totals = single @ mixing[populations, :, None].astype(np.float32)
            counts = mixing * (members @ (1 / totals.mT @ single)[:, 0]) + _PRIOR_WINDOWS * prior
            mixing = counts / counts.sum(axis=1, keepdims=True)
        # This copy's update has corrected for the error in both copies, so take half the step.
        mixing = (mixing + other) / 2
    resemblance = np.zeros((n_populations, n_populations))
    np.put_along_axis(resemblance, rivals, mixing, axis=1)
    return resemblance
