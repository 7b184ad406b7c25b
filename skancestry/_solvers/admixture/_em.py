"""Maximise the admixture likelihood by accelerated expectation-maximisation (EM)."""

import numpy as np

from skancestry._solvers.admixture._loops import mix, share_gradient, site_derivatives
from skancestry._solvers.admixture._shares import count_alleles, genotype_weights

# An extrapolation changes the logarithm of a share by at most this much.
_MAX_LOG_LEAP = 2.0
# The floor on a share. EM's updates are multiplicative, so a share that an extrapolation left near
# zero would take long to recover.
_MIN_SHARE = 1e-12


def em(
    F: np.ndarray,
    evidence: np.ndarray,
    shares: np.ndarray,
    tol: float,
    max_iter: int,
) -> int:
    """Improve positive ``shares`` until no derivative exceeds ``tol``; return the cycles taken.

    A cycle is two EM steps and an extrapolation along them, which is kept if it raises the
    likelihood. This is SQUAREM on the log shares, where an absent population decays linearly.
    """
    n_alleles = count_alleles(evidence)
    gradient = np.empty(len(F))
    h, score, root = np.empty((3, F.shape[1]))

    def step(start: np.ndarray) -> np.ndarray:
        mix(F, start, h)
        site_derivatives(evidence, h, score, root)
        share_gradient(F, score, h, gradient)
        moved = np.maximum(start * (1 + gradient / n_alleles), _MIN_SHARE)
        return moved / moved.sum()

    def log_likelihood() -> float:
        if len(evidence) == 3:
            return float(np.log(genotype_weights(evidence, h).sum(axis=0)).sum())
        return float((evidence[0] * np.log(h) + evidence[1] * np.log1p(-h)).sum())

    max_length = 4.0
    for n_iter in range(max_iter):
        once = step(shares)
        if gradient.max() <= tol:
            return n_iter
        twice, to_beat = step(once), log_likelihood()
        velocity = np.log(once / shares)
        bend = np.log(twice / once) - velocity
        length = np.clip(-shares @ (velocity * bend) / max(shares @ bend**2, 1e-300), 1, max_length)
        exponent = 2 * length * velocity + length**2 * bend
        leap = shares * np.exp(np.clip(exponent, -_MAX_LOG_LEAP, _MAX_LOG_LEAP))
        landed = step(leap / leap.sum())
        mix(F, landed, h)
        if log_likelihood() >= to_beat:
            shares[:], max_length = landed, 4 * max_length if length == max_length else max_length
        else:
            shares[:] = twice
            max_length = max(length / 4, 1)
    return max_iter
