"""The error that a calibration implies."""

import numpy as np

from skancestry._solvers._error import misassigned
from skancestry._solvers.regression._calibration import Calibration, ShareProblem
from skancestry._solvers.validation._breeding import (
    KINDS_OF_CROSS,
    OLD,
    TREES,
    OldMixture,
    random_pedigrees,
)
from skancestry._solvers.validation._calibration import (
    OLD_MIXTURES,
    PUREBREDS,
    RECENT_CROSSES,
    TRIAL_KINDS,
    group_of,
)

# The samples simulated of each kind. The mean error of a kind is then known to about 5% of itself.
_N_EACH = 112
# The kinds of cross that stand for each reported group.
_KINDS = {PUREBREDS: TREES[:1], RECENT_CROSSES: KINDS_OF_CROSS[1:], OLD_MIXTURES: [f"{OLD}30"]}


def expected_errors(calibration: Calibration) -> dict[str, float]:
    """Simulate the mean misassigned share of each group, with the held-out references' noise.

    A reference's error is partly chance, which every sample has, and partly its own ancestry,
    which a cross averages over its ancestors. The parts are unknown, so each cross gets a random
    blend of the two.
    """
    if not calibration.is_measured:
        return {}
    rng = np.random.default_rng(0)
    (b, n_outputs) = calibration.confusion.shape
    problem = ShareProblem.of(calibration)
    root = np.linalg.cholesky(calibration.noise)
    errors = {}
    for name, kinds in _KINDS.items():
        pedigrees = random_pedigrees(np.resize(kinds, _N_EACH).tolist(), np.arange(b), rng)
        true = np.array([_shares(pedigree, b) for pedigree in pedigrees])
        averaged = np.linalg.norm(true, axis=1, keepdims=True)
        scale = averaged + (1 - averaged) * rng.random(averaged.shape)
        shown = true * rng.normal(1, np.sqrt(calibration.slope_variance), true.shape)
        noise = scale * rng.standard_normal((_N_EACH, n_outputs)) @ root.T
        found = problem.solve_each(shown @ calibration.confusion + noise)
        errors[name] = float(misassigned(true, found).mean())
    return errors


def overall_error(errors: dict[str, float]) -> float:
    """Average the errors over the kinds that genetic models are tested on; NaN without any."""
    return float(np.mean([errors.get(group_of(kind), np.nan) for kind in TRIAL_KINDS]))


def _shares(pedigree: np.ndarray | OldMixture, b: int) -> np.ndarray:
    if isinstance(pedigree, OldMixture):
        return np.bincount(pedigree.populations, pedigree.shares, b)
    return np.bincount(pedigree, minlength=b) / len(pedigree)
