"""Intervals for the shares that maximise the admixture likelihood."""

import numpy as np
from scipy.special import stdtrit

from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix, jit
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.admixture._loops import mix, site_derivatives
from skancestry._solvers.admixture._shares import map_samples

# The genome is cut into this many blocks for the sandwich estimate. In a mammal a block is then
# about half a Morgan, the length of a recent ancestor's tracts.
_N_BLOCKS = 50
# A share counts as real, and not as noise, if it exceeds this many standard errors.
_SIGNIFICANT = 2.0
# The information matrix is summed over a sample of this many SNPs, which gives it to a few percent.
_SNPS_FOR_CURVATURE = 1024
# A ridge on the information matrix keeps it invertible where the calls cannot tell two populations
# apart. Their intervals then run from 0 to 1.
_LEAST_CURVATURE = 1e-3


def admixture_intervals(
    X: Matrix,
    F: np.ndarray,
    shares: np.ndarray,
    genetic_map: GeneticMap,
    level: float,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high interval ends of maximum-likelihood ``shares``, each (n, b).

    Standard errors are sandwich estimates over blocks of the genome. So they allow for whatever
    makes the blocks disagree, such as linkage and the sampling noise of the frequencies.
    """
    order = np.concatenate([*genetic_map.chromosome_columns(), genetic_map.unmapped])
    if (np.diff(order) < 0).any():
        X, F = X.take(columns=order), F.take(order, axis=1)
    center = F.mean(axis=0)
    variance = F.var(axis=0)
    quantiles = stdtrit(np.maximum(np.arange(_N_BLOCKS), 1), (1 + level) / 2)

    def run(row: int, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        h, score, root = np.empty((3, F.shape[1]))
        mix(F, shares[row], h)
        site_derivatives(evidence, h, score, root)
        called = np.flatnonzero(root > 0)
        n_blocks = min(_N_BLOCKS, len(called))
        edges = np.append(called[np.arange(n_blocks) * len(called) // n_blocks], len(h))
        scores = np.empty((len(F), n_blocks))
        _block_scores(F, score.astype(np.float32), edges, scores)
        scores -= shares[row] @ scores
        columns, counts = called, np.ones(1)
        if len(called) > _SNPS_FOR_CURVATURE:
            columns, counts = _importance_sample(root, h, center, variance)
        deviations = F.take(columns, axis=1) - h[columns]
        deviations *= root[columns] * np.sqrt(counts)
        information = deviations @ deviations.T + _LEAST_CURVATURE * np.eye(len(F))
        return _interval(shares[row], information, scores, quantiles[n_blocks - 1])

    low, high = np.stack(map_samples(run, X, n_jobs), axis=1)
    return np.clip(low, 0, shares), np.clip(high, shares, 1)


@jit(fastmath=True)
def _block_scores(F: np.ndarray, score: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """Write to `out`, (b, n_blocks), each block's derivative with respect to each share."""
    for k in range(len(F)):
        for block in range(len(edges) - 1):
            start = edges[block]
            stop = edges[block + 1]
            total = np.float32(0)
            row, part = F[k, start:stop], score[start:stop]
            for j in range(len(row)):
                total += row[j] * part[j]
            out[k, block] = total


@jit(fastmath=True)
def _importance_sample(
    root: np.ndarray, h: np.ndarray, center: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sample SNPs systematically, in proportion to their curvature.

    Returns their columns and their importance weights, the number of SNPs that each stands for.
    """
    importance, step = np.empty(len(h)), 0.0
    for j in range(len(h)):
        importance[j] = root[j] ** 2 * (variance[j] + (h[j] - center[j]) ** 2 + 1e-12)
        step += importance[j] / _SNPS_FOR_CURVATURE
    columns = np.empty(_SNPS_FOR_CURVATURE, np.int64)
    counts = np.empty(_SNPS_FOR_CURVATURE)
    j, total = 0, importance[0]
    for k in range(_SNPS_FOR_CURVATURE):
        while total < (k + 0.5) * step:
            j += 1
            total += importance[j]
        columns[k], counts[k] = j, step / importance[j]
    return columns, counts


def _interval(
    shares: np.ndarray, information: np.ndarray, scores: np.ndarray, quantile: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return one sample's interval ends, from its information matrix and its blocks' scores."""
    gradient = scores.sum(axis=1)
    present = shares > 0
    main = int(shares.argmax())
    # The main population's share is one minus the others, so express every derivative relative to
    # it.
    tableau = np.hstack([information - information[:, main, None], scores])
    tableau[:, len(shares) :] -= gradient[:, None] / scores.shape[1]
    tableau -= tableau[main]
    is_swept = np.zeros_like(present)
    error, curvature = _standard_errors(tableau, is_swept, present, main)
    high = shares + quantile * error

    # For the low end, also free each absent population that is within one standard error of getting
    # a share, since it could take that share from the others.
    rivals = present | (gradient / curvature > -error)
    low = shares - quantile * _standard_errors(tableau, is_swept, rivals, main)[0]

    # Noise adds small false shares at the cost of the true ones. So the high end must reach the
    # shares that result if every insignificant share is set to zero.
    kept = np.flatnonzero((shares > _SIGNIFICANT * error) | (shares == shares[main]))
    linear = gradient + information @ shares
    refitted = minimize_quadratic(information[kept[:, None], kept], linear[kept])
    high[kept] = np.maximum(high[kept], refitted)
    return low, high


@jit(fastmath=True)
def _standard_errors(
    tableau: np.ndarray, is_swept: np.ndarray, free: np.ndarray, main: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each share's standard error and curvature, when the ``free`` shares may adjust.

    ``tableau`` holds the information matrix beside the blocks' centred scores, and is changed in
    place by the sweep operator. The swept rows then hold the inverse information and each block's
    influence. The other rows hold the residual curvature and scores.
    """
    b, width = tableau.shape
    for k in range(b):
        if free[k] and not is_swept[k] and k != main:
            _sweep(tableau, k)
            is_swept[k] = True
    errors = np.empty(b)
    curvatures = np.empty(b)
    of_main = np.zeros(width)
    for k in range(b):
        curvatures[k] = 1 / tableau[k, k] if is_swept[k] else max(tableau[k, k], _LEAST_CURVATURE)
        scale = 1.0 if is_swept[k] else 1 / curvatures[k]
        errors[k] = max(_norm(tableau[k, b:]) * scale, curvatures[k] ** -0.5)
        for m in range(width * is_swept[k]):
            of_main[m] += tableau[k, m]
    independent = 0.0
    for k in range(b):
        independent += of_main[k] * is_swept[k]
    errors[main] = max(_norm(of_main[b:]), np.sqrt(independent))
    return errors, curvatures


@jit(fastmath=True)
def _sweep(tableau: np.ndarray, k: int) -> None:
    """One step of Gauss-Jordan inversion in place, on the pivot (k, k)."""
    pivot, inverse = tableau[k], 1 / tableau[k, k]
    pivot[k] = 1
    for m in range(len(pivot)):
        pivot[m] *= inverse
    for i in range(len(tableau)):
        if i != k:
            row, factor = tableau[i], tableau[i, k]
            row[k] = 0
            for m in range(len(pivot)):
                row[m] -= factor * pivot[m]


@jit(fastmath=True)
def _norm(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value * value
    return np.sqrt(total)
