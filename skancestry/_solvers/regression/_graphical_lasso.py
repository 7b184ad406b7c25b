"""A sparse precision matrix from a covariance matrix that may be singular."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

# ADMM's step parameter is adapted this often, to balance the primal and dual residuals.
_ROUNDS_BETWEEN_BALANCING = 10


def soft_threshold(values: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
    """Move each value towards zero by the threshold, stopping at zero."""
    return values - np.clip(values, -threshold, threshold)


def graphical_lasso(
    S: np.ndarray,
    penalty: float,
    *,
    penalize_diagonal: bool = True,
    quadratic: np.ndarray | None = None,
    start: np.ndarray | None = None,
    tol: float = 1e-9,
    max_iter: int = 10_000,
) -> np.ndarray:
    """Minimise ``tr(S P) - log det P + penalty * sum(abs(P))`` over ``P``.

    The method is ADMM on the correlation scale. Shares sum to one, so their covariance
    is singular, and scikit-learn's coordinate descent can fail on it.

    Parameters
    ----------
    S : ndarray of shape (b, b)
        A covariance matrix.
    penalty : float
        Must be positive if ``S`` is singular.
    penalize_diagonal : bool
        If false, the diagonal is left out of the sum, and ``S`` must have a positive one.
    quadratic : ndarray of shape (b, b), optional
        A positive semi-definite G, which adds ``tr(P G P) / 2`` to the objective.
    start : ndarray of shape (b, b), optional
        The solution of a similar problem.
    tol : float
        Bound on both ADMM residuals.
    max_iter : int
        Rounds before a ``ConvergenceWarning``.

    Returns
    -------
    ndarray of shape (b, b)
        Symmetric and positive definite, with exact zeros.
    """
    identity = np.eye(len(S))
    # The diagonal of P is positive, so its penalty is a shift of S.
    shifted = S + penalty * identity if penalize_diagonal else S
    if quadratic is not None:
        return _admm(shifted, quadratic, penalty, start, tol, max_iter)
    precision = np.diag(1 / np.diag(shifted))
    # A variable with no covariance above the penalty is independent of the others in the solution.
    linked = np.flatnonzero((np.abs(S) * (1 - identity) > penalty).any(axis=1))
    if len(linked):
        block = np.ix_(linked, linked)
        start = None if start is None else start[block]
        precision[block] = _admm(shifted[block], None, penalty, start, tol, max_iter)
    return precision


def _admm(
    S: np.ndarray,
    G: np.ndarray | None,
    penalty: float,
    start: np.ndarray | None,
    tol: float,
    max_iter: int,
) -> np.ndarray:
    """Solve with the penalty off the diagonal only.

    Each smooth term has its own copy of the sparse Z, and its own scaled dual in V.
    """
    identity = np.eye(len(S))
    if G is None:
        scale = np.sqrt(np.outer(np.diag(S), np.diag(S)))
    else:
        # The quadratic term's step is exact only if all entries share one scale, so use the mean
        # diagonal of the solution's inverse.
        scale = np.mean(np.diag(S) + np.sqrt(np.diag(S) ** 2 + 4 * np.diag(G))) / 2
        G = G / scale**2
        values, axes = np.linalg.eigh(G)
        curvature = np.maximum(values[:, None] + values, 0) / 2
    C = S / scale
    L = penalty * (1 - identity) / scale

    rho = 0.3
    Z = identity if start is None else start * scale
    others = [] if G is None else [-(G @ Z + Z @ G) / 2]
    V = np.array([np.clip(np.linalg.inv(Z) - C + sum(others), -L, L) - sum(others), *others]) / rho
    for n_iter in range(1, max_iter + 1):
        w, E = np.linalg.eigh(rho * (Z - V[0]) - C)
        # The positive root of rho x^2 - w x - 1, in the form that does not cancel.
        root = np.abs(w) + np.sqrt(w**2 + 4 * rho)
        P = (E * np.where(w > 0, root / (2 * rho), 2 / root)) @ E.T
        if G is not None:
            others = [axes @ (axes.T @ (Z - V[1]) @ axes * rho / (rho + curvature)) @ axes.T]
        copies = np.array([P, *others])
        copies = (copies + copies.mT) / 2
        previous = Z
        Z = soft_threshold((copies + V).sum(axis=0), L / rho) / len(V)
        V += copies - Z
        primal = np.abs(copies - Z).max()
        dual = rho * np.abs(Z - previous).max()
        if max(primal, dual) <= tol:
            return Z / scale
        if n_iter % _ROUNDS_BETWEEN_BALANCING == 0:
            factor = 2 if primal > 10 * dual else 0.5 if dual > 10 * primal else 1
            rho, V = rho * factor, V / factor

    warnings.warn(
        f"The graphical lasso did not converge in {max_iter} rounds. "
        "Raise the penalty on the precision matrix.",
        ConvergenceWarning,
        stacklevel=3,
    )
    # Return P and not the sparse Z, since only P is positive definite in every round.
    return copies[0] / scale
