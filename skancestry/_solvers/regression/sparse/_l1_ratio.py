"""Choose between ridge, the lasso and the elastic nets between them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skancestry._solvers.panel._purebreds import is_purebred
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.sparse._penalty_search import PenaltySearch
from skancestry._solvers.regression.sparse._weighted_lasso import WeightedLasso

# The ratios that are compared with ridge, in order.
_L1_RATIOS = (1.0, 0.5, 0.1)
# The search stops at a ratio whose error is this many times the best. An elastic net lies between
# ridge and the lasso, so it seldom wins where the lasso is further behind.
_COMPETITIVE = 1.1
# This many held-out references are enough to tell apart two errors that differ by that much.
_N_HELD_OUT = 100
# The variance that segregation in a cross adds at a SNP, relative to the SNP's variance. An F2 of
# two populations has a variance of ancestry of 1/8 there, and their squared difference is on
# average twice the SNP's variance.
_SEGREGATION = 1 / 4


def choose_l1_ratio(
    spectrum: PanelSpectrum, make_search: Callable[[int], PenaltySearch], n_jobs: int | None
) -> float:
    """The ratio of least held-out error, after the rescaling that the correction will make.

    A few SNPs with fixed differences identify every purebred, but in a cross each shows only the
    ancestry of its own segment. So a sparse fit is also charged with the variance that this adds.
    """
    references = spectrum.references
    search = make_search(_N_HELD_OUT)
    X = references.centered
    Y = references.targets
    rows = search.searched_rows
    ridge = spectrum.held_out(Y, spectrum.best_alpha)[rows]
    true = search.searched_shares
    variances = _SEGREGATION * is_purebred(references.Y).mean() * X.squared_norms() / X.total

    def error(predictions: np.ndarray, added: float) -> float:
        gain = max(np.vdot(true, predictions), 0) / max(np.vdot(predictions, predictions), 1e-300)
        weight = np.sum(X.roots[rows] ** 2)
        return float(np.sum((true - gain * predictions) ** 2) / weight + gain**2 * added)

    errors = {0.0: error(ridge, 0)}
    for ratio in _L1_RATIOS:
        _, trial = search.choose([partial(WeightedLasso, n_jobs=n_jobs, l1_ratio=ratio)], None)
        errors[ratio] = error(np.vstack(trial.predictions), variances @ trial.squared_coef)
        if errors[ratio] > _COMPETITIVE * min(errors.values()):
            break
    return min(errors, key=errors.__getitem__)
