"""Ridge at any penalty from one reduction of X Xᵀ, which the candidates of a search share.

With X Xᵀ = Q T Qᵀ for a tridiagonal T, a penalty changes T alone, and T + αI has a bidiagonal
Cholesky factor. The reduction takes half the time of an eigendecomposition, or that of four fits by
Cholesky. Each penalty then costs one product with Q.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from skancestry._kernels import Centered, digest, jit, run_chunks
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._ridge import held_out_residuals, lift_of, lifted_gram

# With fewer references, a Cholesky factorisation is so fast that the reduction saves nothing.
_MIN_REFERENCES = 200
# With more references, the reductions of five folds would not all fit in the cache of results.
_MAX_REFERENCES = 1800
# LAPACK works in blocks if its workspace has this many numbers a row.
_WORKSPACE = 64
# The rows of Q in a thread's task. It is fixed, so that no result depends on the threads.
_ROWS_PER_TASK = 128


def is_worth_reducing(n_references: int) -> bool:
    return _MIN_REFERENCES <= n_references <= _MAX_REFERENCES


def hold_out_by_reduction(references: References, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Ridge's dual coefficients, and each row's exact residual from a fit without its family."""
    X, Y = references.centered, references.targets
    reduction = X.remember("tridiagonal", lambda: _reduce(X))
    Q = reduction[:-2]
    diagonal = reduction[-2]
    beside = reduction[-1, :-1]
    rotated = X.remember(("rotated", digest(Y)), lambda: Q.T @ Y)
    pivots, multipliers, _ = lapack.dpttrf(diagonal + alpha, beside)
    solved = lapack.dpttrs(pivots, multipliers, rotated)[0]
    dual = np.empty_like(Y)
    root = np.empty_like(Q)
    scales = pivots**-0.5

    def solve(start: int, stop: int) -> None:
        np.matmul(Q[start:stop], solved, out=dual[start:stop])
        _divide_by_factor(Q[start:stop], multipliers, scales, root[start:stop])

    run_chunks(solve, len(Q), size=_ROWS_PER_TASK)
    return dual, held_out_residuals(references, dual, root, lift_of(X.gram()) + alpha)


def _reduce(X: Centered) -> np.ndarray:
    """The rows of Q, followed by T's diagonal and by the entries beside it."""
    n = X.shape[0]
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        lifted_gram(X, X.gram()), lower=True, lwork=_WORKSPACE * n, overwrite_a=True
    )
    reduction = np.zeros((n + 2, n))
    # A tridiagonal form is a Hessenberg form, whose routine builds Q in place.
    reduction[:n] = lapack.dorghr(reflectors, factors, lwork=_WORKSPACE * n, overwrite_a=True)[0]
    reduction[-2] = diagonal
    reduction[-1, :-1] = beside
    return reduction


@jit
def _divide_by_factor(
    Q: np.ndarray, multipliers: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    """Write Q L⁻ᵀ diag(`scales`), where L has ones on its diagonal and `multipliers` below it."""
    previous = np.zeros(len(Q))
    for k in range(Q.shape[1]):
        multiplier = multipliers[k - 1] if k else 0.0
        for i in range(len(Q)):
            previous[i] = Q[i, k] - multiplier * previous[i]
            out[i, k] = previous[i] * scales[k]
