"""Least squares of a sample on the populations' means, which are twice their frequencies."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.panel._means import PopulationMeans, population_means
from skancestry._solvers.regression._calibration import ShareProblem
from skancestry._solvers.regression._references import Folds


def frequency_held_out(
    X: Matrix, Y: np.ndarray, folds: Folds, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's centred prediction, (x - x̄) B, from a fit on the other folds."""
    held_out = np.empty_like(Y)
    for train, test in folds:
        their_weights = None if weights is None else weights[train]
        means = population_means(X.take(rows=train), Y[train], np.float64, their_weights)
        held_out[test] = X.take(rows=test).dot(coef_of_means(means), means.center)
    return held_out


def coef_of_means(populations: PopulationMeans) -> np.ndarray:
    """B of shape (p, b), for which x B is the unconstrained solution."""
    means = (populations.deviations + populations.center[:, None]) * (populations.sizes > 0)
    return means @ np.linalg.pinv(means.T @ means, 1e-12, hermitian=True)


def frequency_problems(
    X: Matrix, populations: PopulationMeans
) -> Iterator[tuple[ShareProblem, np.ndarray]]:
    """Each row's least squares over its called SNPs. On the simplex, centring changes nothing."""
    deviations = populations.deviations.astype(float)
    missing = X.missing()
    seen = ~missing.all(axis=0)
    hessian = deviations[seen].T @ deviations[seen]
    identity = np.eye(deviations.shape[1])
    for row, linear in zip(missing, X.dot(deviations, populations.center)):
        lost = deviations[row & seen]
        yield ShareProblem(hessian - lost.T @ lost, identity), linear


def minimize_constrained(
    hessian: np.ndarray,
    linear: np.ndarray,
    names: list[Any],
    constraints: Callable[[dict[Any, Any]], list[Any]],
) -> np.ndarray:
    """Minimise ½ qᵀ H q - gᵀ q over the simplex, under a user's constraints on the named shares."""
    import cvxpy as cp

    shares = cp.Variable(len(names), nonneg=True)
    try:
        own = list(constraints({name: shares[k] for k, name in enumerate(names)}))
    except KeyError as error:
        raise ValueError(f"The constraints name {error}, which has no references.") from error
    scale = max(np.trace(hessian) / len(names), 1e-300)
    form = cp.quad_form(shares, cp.psd_wrap((hessian + hessian.T) / (2 * scale)))
    problem = cp.Problem(
        cp.Minimize(form / 2 - linear / scale @ shares), [cp.sum(shares) == 1, *own]
    )
    if not problem.is_dcp():
        raise ValueError("The constraints on the shares must be convex, by cvxpy's rules.")
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-10)
    if shares.value is None:
        raise ValueError("No shares that sum to 1 satisfy the constraints. Loosen them.")
    found = np.maximum(shares.value, 0)
    return found / found.sum()
