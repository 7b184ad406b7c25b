"""The admixture likelihood of unlabelled samples, maximised over shares and frequencies."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skancestry._kernels import Matrix, jit, run_chunks
from skancestry._solvers.admixture._shares import (
    MAX_ITER,
    admixture_shares,
    evidence_of,
    expected_counts,
)
from skancestry._solvers.panel._frequencies import Frequencies
from skancestry._solvers.panel._shrinkage import MIN_FREQUENCY

# A thread updates the frequencies of this many SNPs at a time.
_STRIP = 256
# The coordinate sweeps over all populations' frequencies in each round.
_SWEEPS = 2
# The fit has converged once no share changes by this much in a round.
_SHARE_TOL = 1e-4


def joint_frequencies(
    X: Matrix, references: Frequencies, *, max_iter: int = MAX_ITER, n_jobs: int | None = None
) -> tuple[np.ndarray, int]:
    """Frequencies that best explain both the references and the unlabelled samples X.

    Shares and frequencies are maximised in turn, with Nesterov's momentum on the shares.
    The problem is not concave: this is the maximum that the references' frequencies lead to.

    SNPs at which the references do not differ keep their frequencies. An allele that only
    unlabelled samples carry would tie them to whichever population they were given first.

    Returns the frequencies, of shape (b, p), and the number of rounds.
    """
    F = references.mean.copy()
    differs = np.ptp(references.mean, axis=0) > 0
    if not differs.any():
        return F, 1
    used = Frequencies(F.compress(differs, axis=1), references.n_alleles.compress(differs, axis=1))
    F[:, differs], n_iter = _alternate(X.take(columns=differs), used, max_iter, n_jobs)
    return F, n_iter


def _alternate(
    X: Matrix, references: Frequencies, max_iter: int, n_jobs: int | None
) -> tuple[np.ndarray, int]:
    F = references.mean.copy()
    shares = ahead = admixture_shares(X, F, tol=1e-6, n_jobs=n_jobs)
    streak = 0
    for n_iter in range(1, max_iter + 1):
        _improve_frequencies(X, ahead, references, F, n_jobs)
        previous = shares
        shares = admixture_shares(X, F, start=ahead, tol=1e-7, n_jobs=n_jobs)
        if np.abs(shares - ahead).max() < _SHARE_TOL:
            return F, n_iter
        streak = streak + 1 if np.vdot(shares - ahead, shares - previous) > 0 else 0
        ahead = np.maximum(shares + streak / (streak + 3) * (shares - previous), 0)
        ahead /= ahead.sum(axis=1, keepdims=True)
    warnings.warn(
        f"The joint fit did not converge in {max_iter} rounds. Raise max_iter.",
        ConvergenceWarning,
        stacklevel=2,
    )
    return F, max_iter


def _improve_frequencies(
    X: Matrix, shares: np.ndarray, references: Frequencies, F: np.ndarray, n_jobs: int | None
) -> None:
    by_population = np.ascontiguousarray(shares.T)
    for columns, block in X.column_blocks():

        def run(start: int, stop: int, block: Matrix = block, offset: int = columns.start) -> None:
            part = slice(offset + start, offset + stop)
            mean = references.mean[:, part].astype("f8")
            n_alleles = references.n_alleles[:, part]
            strip = F[:, part].astype("f8")
            h = shares @ strip
            counted, other = expected_counts(evidence_of(block.take(columns=slice(start, stop))), h)
            known = n_alleles * mean, n_alleles * (1 - mean)
            _sweep(by_population, counted, other, *known, h, strip)
            F[:, part] = strip

        run_chunks(run, block.shape[1], n_jobs, size=_STRIP)


@jit(fastmath=True)
def _sweep(
    shares: np.ndarray,
    counted: np.ndarray,
    other: np.ndarray,
    known_counted: np.ndarray,
    known_other: np.ndarray,
    h: np.ndarray,
    F: np.ndarray,
) -> None:
    """Take a Newton step on each population's frequencies in turn, updating `F` and `h`.

    `counted` and `other` are the unlabelled samples' allele counts, and the `known_` arrays are the
    references'.
    """
    b, width = F.shape
    up = np.empty(width)
    down = np.empty(width)
    curvature = np.empty(width)
    move = np.empty(width)
    for turn in range(_SWEEPS * b):
        k = turn % b
        f = F[k]
        for j in range(width):
            up[j], down[j] = known_counted[k, j] / f[j], known_other[k, j] / (1 - f[j])
            curvature[j] = up[j] / f[j] + down[j] / (1 - f[j])
        for i in range(len(h)):
            share = shares[k, i]
            at = h[i]
            ones = counted[i]
            zeros = other[i]
            if share > 0:
                for j in range(width):
                    inverse = share / (at[j] * (1 - at[j]))
                    for_counted, for_other = (1 - at[j]) * inverse, at[j] * inverse
                    up[j] += ones[j] * for_counted
                    down[j] += zeros[j] * for_other
                    curvature[j] += ones[j] * for_counted**2 + zeros[j] * for_other**2
        for j in range(width):
            move[j] = _step(f[j], up[j], down[j], curvature[j]) - f[j]
            f[j] += move[j]
        for i in range(len(h)):
            share, at = shares[k, i], h[i]
            if share > 0:
                for j in range(width):
                    at[j] += share * move[j]


@jit(fastmath=True)
def _step(f: float, up: float, down: float, curvature: float) -> float:
    """Return a frequency after a Newton step or an EM step, whichever is longer.

    The Newton step is cut short of 0 and 1. EM moves away from those bounds faster.
    """
    if curvature == 0:
        return f
    newton = min(max(f + (up - down) / curvature, f / 4), 1 - (1 - f) / 4)
    em = f * up / (f * up + (1 - f) * down)
    chosen = newton if abs(newton - f) > abs(em - f) else em
    return min(max(chosen, MIN_FREQUENCY), 1 - MIN_FREQUENCY)
