"""The convex sparse regressions, stated for cvxpy: exact, and slow."""

from typing import Any

import numpy as np

from skancestry._solvers.regression.sparse._lasso_design import Design

# The largest problem that is given to cvxpy, which would run for many minutes on a larger one.
_MAX_ENTRIES = 2_000_000
# An interior-point method leaves values this small, relative to the rest, in place of zeros.
_ZERO = 1e-6
# The duality gap at which the solver stops.
_GAP = 1e-10


def require_small(m: int, p: int, b: int, *, has_precision: bool) -> None:
    """Refuse a problem on which cvxpy would run for many minutes."""
    # A precision matrix brings a semidefinite cone for each sample.
    entries = m * p * b + has_precision * m * b**4 // 4
    if entries > _MAX_ENTRIES:
        raise ValueError(
            f"solver='cvxpy' is for small panels: {m:,} samples, {p:,} SNPs and {b} populations "
            f"make a problem of {entries:,} entries, and the limit is {_MAX_ENTRIES:,}. "
            "Use solver='cd', with a small tol if you need the digits."
        )


def solve_lasso(design: Design, alpha: float, *, group: bool) -> np.ndarray:
    """The coefficients (b, p), for a design that holds no sample out."""
    import cvxpy as cp

    coef = cp.Variable((len(design.shares), len(design.snps)))
    loss = cp.sum_squares(design.shares - coef @ design.snps) / (2 * design.n_samples)
    sizes = cp.norm(coef, 2, axis=0) if group else cp.abs(coef)
    _minimize(loss + alpha * cp.sum(sizes))
    return _with_exact_zeros(coef.value, design)


def solve_conditional_gaussian(
    design: Design, alpha: float, precision_alpha: float, l1_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Theta (b, p) and Lambda, for a design that holds no sample out."""
    import cvxpy as cp

    (b, n), m = design.shares.shape, design.n_samples
    theta = cp.Variable((b, len(design.snps)))
    precision = cp.Variable((b, b), symmetric=True)
    V = theta @ design.snps
    _minimize(
        -cp.log_det(precision)
        + cp.trace(design.covariance(design.shares) @ precision)
        + 2 * cp.sum(cp.multiply(design.shares, V)) / m
        + sum(cp.matrix_frac(V[:, i], precision) for i in range(n)) / m
        + precision_alpha * cp.sum(cp.abs(cp.multiply(1 - np.eye(b), precision)))
        + alpha * l1_ratio * cp.sum(cp.abs(theta))
        + (alpha * (1 - l1_ratio) / 2 * cp.sum_squares(theta) if l1_ratio < 1 else 0)
    )
    Lambda = np.asarray(precision.value)
    return _with_exact_zeros(theta.value, design), Lambda * (np.abs(Lambda) > _ZERO * Lambda.max())


def _minimize(objective: Any) -> None:
    import cvxpy as cp

    problem = cp.Problem(cp.Minimize(objective))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=_GAP, tol_gap_rel=_GAP)


def _with_exact_zeros(values: Any, design: Design) -> np.ndarray:
    """Set to exactly zero the coefficients that the interior-point method left negligible."""
    effects = np.abs(values) * np.sqrt(design.norms)
    return np.where(effects > _ZERO * np.linalg.norm(design.shares), values, 0.0)
