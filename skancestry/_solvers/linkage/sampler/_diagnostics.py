"""Split R-hat and effective sample size, as in Vehtari et al. (2021), without ranks.

They run for every sample and many quantities, inside the sampler's threads, so they are compiled.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.linkage.prior._trees import classify

# Chains have converged when R-hat is at most this, and the effective size at least that.
MAX_R_HAT = 1.05
MIN_EFFECTIVE_SIZE = 200
# A quantity with a smaller standard deviation has nothing to converge to, and its R-hat is noise.
_STEADY_LOG_POSTERIOR = 0.7
_STEADY_TREE = 0.2
_STEADY_SHARE = 0.025
# Chains that stand still in different places have an infinite R-hat, which JSON cannot hold.
_WORST_R_HAT = 100.0


def has_converged(r_hat: float, effective_size: float) -> bool:
    return r_hat <= MAX_R_HAT and effective_size >= MIN_EFFECTIVE_SIZE


def diagnose_trees(draws: np.ndarray, slots: np.ndarray) -> tuple[float, float]:
    """The worst R-hat and effective size of the log posterior, the likeliest tree and the shares.

    `draws` are states of shape (n_chains, n), and `slots` has a row for each of them.
    """
    trees = tree_numbers(slots).reshape(draws.shape)
    is_likeliest = trees == np.bincount(trees.ravel()).argmax()
    shares = pedigree_shares(slots)[1]
    varying = list(shares[shares.std(axis=1) > _STEADY_SHARE].reshape(-1, *trees.shape))
    others = (draws["log_posterior"], _STEADY_LOG_POSTERIOR), (is_likeliest, _STEADY_TREE)
    varying += [values for values, steady in others if values.std() > steady]
    if not varying:
        return 1.0, float(trees.size)
    r_hat, effective_size = diagnose(np.array(varying, dtype=float))
    return min(float(r_hat.max()), _WORST_R_HAT), float(effective_size.min())


@jit
def tree_numbers(slots: np.ndarray) -> np.ndarray:
    """Which of the 11 trees each row of great-grandparents is."""
    trees = np.empty(len(slots), np.intp)
    for row in range(len(slots)):
        trees[row] = classify(slots[row])[0]
    return trees


def pedigree_shares(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The populations in any row of `slots`, and each one's share of each row, as (c, n)."""
    populations, places = np.unique(slots, return_inverse=True)
    cells = places * len(slots) + np.arange(len(slots))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(populations) * len(slots))
    return populations, counts.reshape(-1, len(slots)) / 8


@jit(fastmath=True)
def _autocovariance(deviations: np.ndarray, lag: int) -> float:
    total = 0.0
    for chain in range(len(deviations)):
        early, late = deviations[chain], deviations[chain, lag:]
        for t in range(len(late)):
            total += early[t] * late[t]
    return total / deviations.size


@jit
def _effective_size(deviations: np.ndarray, within: float, pooled: float) -> float:
    """Sum the autocorrelations in pairs while they are positive, and never let a pair rise."""
    time, ceiling = -1.0, np.inf
    n_draws = deviations.shape[1]
    for lag in range(0, n_draws - 2, 2):
        even = 1 - (within - _autocovariance(deviations, lag)) / pooled if lag else 1.0
        pair = even + 1 - (within - _autocovariance(deviations, lag + 1)) / pooled
        if pair <= 0 or lag + 4 >= n_draws:
            time += max(even, 0.0)
            break
        ceiling = min(ceiling, pair)
        time += 2 * ceiling
    return deviations.size / max(time, 1 / np.log10(deviations.size))


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R-hat and the effective size of each quantity; draws are (quantities, chains, draws)."""
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    means = halves.mean(axis=2)
    deviations = np.ascontiguousarray(halves - means[..., None])
    within = (deviations**2).mean(axis=(1, 2)) * half / (half - 1)
    pooled = within * (half - 1) / half + means.var(axis=1, ddof=1)
    with np.errstate(divide="ignore"):
        r_hat = np.sqrt(pooled / within)
    return r_hat, np.array([_effective_size(*each) for each in zip(deviations, within, pooled)])
