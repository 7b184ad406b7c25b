"""Shares that maximise the admixture likelihood, given the populations' allele frequencies."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skancestry._kernels import Matrix, run_chunks, spans
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.admixture._loops import newton

# The default bound on the log-likelihood still to be gained, per called allele.
TOL = 1e-8
# The default number of steps before a ConvergenceWarning.
MAX_ITER = 2000


def allele_counts(dosages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the counted allele and of the other one; both are zero at a missing call."""
    return np.fmax(dosages, 0), np.fmax(2 - dosages, 0)


def evidence_of(X: Matrix) -> np.ndarray:
    """Return each row's allele counts, (n, 2, p), or its genotype likelihoods, (n, 3, p)."""
    if (likelihoods := X.likelihoods()) is not None:
        return np.ascontiguousarray(likelihoods.transpose(0, 2, 1))
    return np.stack(allele_counts(X.to_array(np.float32)), axis=1)


def genotype_weights(evidence: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Multiply genotype likelihoods by their Hardy-Weinberg priors at the frequencies ``h``."""
    return np.stack([(1 - h) ** 2, 2 * h * (1 - h), h**2], axis=-2) * evidence


def expected_counts(evidence: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return the copies of each allele, (2, ..., p).

    For genotype likelihoods these are the posterior expectations at the frequencies ``h``.
    """
    if evidence.shape[-2] == 2:
        return np.ascontiguousarray(np.moveaxis(evidence, -2, 0))
    zero, one, two = np.moveaxis(genotype_weights(evidence, h), -2, 0)
    has_reads = evidence.min(axis=-2) < 1
    return (np.stack([one + 2 * two, one + 2 * zero]) * has_reads / (zero + one + two)).astype("f4")


def count_alleles(evidence: np.ndarray) -> float:
    """Count a sample's observed alleles: two for each SNP that has a call or reads."""
    if len(evidence) == 2:
        return float(evidence.sum(dtype=np.float64))
    return 2.0 * np.count_nonzero(evidence.min(axis=0) < 1)


def map_samples(
    function: Callable[[int, np.ndarray], object], X: Matrix, n_jobs: int | None = None
) -> list:
    """Call ``function(row, evidence)`` for each sample on threads; return the results in order."""
    results = []
    for rows, block in X.row_blocks():

        def run(start: int, stop: int, block: Matrix = block, offset: int = rows.start) -> list:
            evidence = evidence_of(block.take(rows=slice(start, stop)))
            return [function(offset + start + i, each) for i, each in enumerate(evidence)]

        for part in run_chunks(run, block.shape[0], n_jobs, size=4):
            results.extend(part)
    return results


def admixture_shares(
    X: Matrix,
    frequencies: np.ndarray,
    *,
    start: np.ndarray | None = None,
    solve: Callable[..., int] = newton,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Maximise ``sum(x log h + (2 - x) log(1 - h))``, ``h = shares @ frequencies``, for each row.

    Parameters
    ----------
    X : Matrix of shape (n, p)
        Dosages, or genotype likelihoods to sum over. Missing calls are left out.
    frequencies : ndarray of shape (b, p)
        Strictly between 0 and 1. C-ordered float32 is not copied.
    start : ndarray of shape (n, b), optional
        Shares near the answer.
    solve : {newton, em}
        The method.
    tol : float
        Bound on the log-likelihood still to be gained, per called allele.
    max_iter : int
        Steps before a ``ConvergenceWarning``.
    n_jobs : int, optional
        Threads.

    Returns
    -------
    ndarray of shape (n, b)
        Rows on the simplex. A row without calls keeps its start, by default equal shares.
    """
    F = np.ascontiguousarray(frequencies, dtype=np.float32)
    if F.shape[1] != X.shape[1]:
        raise ValueError(f"Frequencies of shape {F.shape} do not fit {X.shape[1]} SNPs.")
    shares = np.full((X.shape[0], len(F)), 1 / len(F)) if start is None else start.astype("f8", "C")
    guess = _FirstGuess(F) if start is None and solve is newton else None

    def run(row: int, evidence: np.ndarray) -> int:
        n_alleles = count_alleles(evidence)
        if n_alleles == 0:
            return 0
        if guess is not None:
            shares[row] = guess(evidence)
        return solve(F, evidence, shares[row], tol * n_alleles, max_iter)

    if unfinished := map_samples(run, X, n_jobs).count(max_iter):
        warnings.warn(
            f"The shares of {unfinished} samples did not converge in {max_iter} steps. "
            "Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return shares / shares.sum(axis=1, keepdims=True)


class _FirstGuess:
    """Gives starting shares by weighted least squares.

    The weights are taken at the mean frequencies, so that one Hessian serves every sample.
    """

    def __init__(self, F: np.ndarray) -> None:
        self.F = F
        self.center = F.mean(axis=0)
        self.weight = 1 / (self.center * (1 - self.center))
        self.information = np.zeros((len(F), len(F)))
        for part in spans(F.shape[1], 4096):
            deviations = (F[:, part] - self.center[part]) * np.sqrt(self.weight[part])
            self.information += deviations @ deviations.T / F.shape[1]

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        if len(evidence) == 2:
            counted = evidence[0]
            alleles = evidence.sum(axis=0)
        # Guess the genotype from the reads alone, without a prior.
        else:
            zero, one, two = evidence
            alleles = np.where(evidence.min(axis=0) < 1, np.float32(2), np.float32(0))
            counted = alleles * np.where(one == 1, 0.5, two / (zero + two))
        score = (counted - alleles * self.center) * self.weight / alleles.sum()
        linear = self.F @ score - self.center @ score
        return minimize_quadratic(self.information, linear.astype(np.float64))
