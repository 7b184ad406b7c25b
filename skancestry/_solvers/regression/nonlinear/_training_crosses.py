"""Crosses for the non-linear models to train on."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from skancestry._solvers.regression._calibration import Calibration, ShareProblem
from skancestry._solvers.validation._breeding import KINDS_OF_CROSS, random_pedigrees

# The Dirichlet concentration of the ancestors' contributions through each parent. A
# great-grandparent then passes on 12.5% give or take 3.4%, as on a genome of some 25 Morgans.
_CONCENTRATION = 40


def training_pedigrees(Y: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw random pedigrees from the populations that are some reference's main one."""
    kinds = [KINDS_OF_CROSS[k] for k in rng.integers(len(KINDS_OF_CROSS), size=count)]
    return random_pedigrees(kinds, np.unique(Y.argmax(axis=1)), rng)


def mixing_weights(Y: np.ndarray, count: int, rng: np.random.Generator) -> csr_array:
    """How much each of ``count`` crosses inherits from each row of Y; (count, m).

    Its product with anything linear in the genotypes is the crosses' expected value of it, which
    costs next to nothing beside breeding them. Each parent passes on exactly half.
    """
    if not count:
        return csr_array((0, len(Y)))
    pedigrees = training_pedigrees(Y, count, rng)
    populations = np.concatenate(pedigrees)
    main = Y.argmax(axis=1)
    sizes = np.bincount(main)
    places = (np.cumsum(sizes) - sizes)[populations] + rng.integers(sizes[populations])
    per_parent = np.repeat([len(pedigree) // 2 for pedigree in pedigrees], 2)
    parents = np.repeat(np.arange(2 * count), per_parent)
    weights = rng.gamma(_CONCENTRATION / per_parent[parents])
    weights /= 2 * np.bincount(parents, weights)[parents]
    rows = np.argsort(main, kind="stable")[places]
    return csr_array((weights, (parents // 2, rows)), shape=(count, len(Y)))


def mixed_scores(
    scores: np.ndarray, Y: np.ndarray, weights: csr_array, rng: np.random.Generator
) -> np.ndarray:
    """The crosses' linear scores, from the rows' held-out ones.

    Mixing averages away the ancestors' residuals. That is right for the part that runs through
    an animal's whole genome, whereas segregation restores the rest. The parts are unknown, so
    each cross's residual is scaled to a random size, up to that of one animal's.
    """
    residuals = scores - Y @ np.linalg.lstsq(Y, scores)[0]
    restored = (1 / np.sqrt((weights**2).sum(axis=1)) - 1) * rng.random(weights.shape[0])
    return weights @ scores + restored[:, None] * (weights @ residuals)


def corrected_shares(calibration: Calibration, scores: np.ndarray) -> np.ndarray:
    """What `predict` makes of these raw predictions."""
    return ShareProblem.of(calibration).solve_each(scores)
