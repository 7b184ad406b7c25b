"""scikit-learn's common checks, on every estimator."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import has_fit_parameter

import skancestry
from skancestry._estimators.genetic._base import GeneticEstimator
from skancestry._estimators.genetic._tiled import TiledEstimator
from skancestry._genotypes._arrays import check_matrix
from skancestry._kernels import PackedMatrix
from skancestry._solvers.validation._calibration import Validation

EXPECTED_FAILURES = dict.fromkeys(
    ["check_classifiers_train", "check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "It needs predict to return a label, and not shares.",
)
WEIGHTS = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "Repeated rows change the families and the folds. At fixed penalties they equal weights.",
)
# The checks make hundreds of fits. The contract's tests cover these classes' defaults.
QUICK = {
    "IPPCA": {"n_crosses": 5, "n_components": 1, "min_samples_split": 15},
    "SpectralGEM": {"n_crosses": 5},
    "RBFSVM": {"n_crosses": 5, "C": 1, "gamma": 1},
    "EthnoPred": {"n_crosses": 5, "n_estimators": 2},
    "LinkageHMM": {"n_iter": 200},
    "DBAncestry": {"n_iter": 200, "n_chains": 2},
    "GEDIADMX": {"n_founders": 2},
    "Multimix": {"alpha": 0.1},
    "PCAdmix": {"alpha": 0.1},
    "StringKernelSVM": {"C": 1},
    "MRCE": {"alpha": 0.1, "precision_alpha": 0.1},
    "ElasticNet": {"alpha": 0.1},
    "MMLRC": {"alpha": 0.1, "precision_alpha": 0.1},
}


class OnDosages:
    """The checks feed any real numbers, which a genetic model rightly refuses."""

    def _fit_input(self, X):
        return super()._fit_input(self._as_dosages(X))

    def _query_input(self, X):
        return super()._query_input(self._as_dosages(X))

    def _as_dosages(self, X):
        values = check_matrix(X, self).to_array()
        calls = np.nan_to_num(np.clip(np.rint(values), 0, 2), nan=-1).astype(np.int8)
        return PackedMatrix.from_haplotypes(np.stack([calls - (calls >> 1), calls >> 1], axis=1))


class WithoutCrosses(OnDosages):
    """Fits as on a panel too small to hold any out. The contract's tests cover the crosses."""

    def _validate(self, split, rng):
        self._tune(None)
        return Validation.untested(0.1)


def checkable(name):
    cls = getattr(skancestry, name)
    if issubclass(cls, GeneticEstimator):
        mixin = WithoutCrosses if issubclass(cls, TiledEstimator) else OnDosages
        cls = globals().setdefault(name, type(name, (mixin, cls), {"__module__": __name__}))
    return cls(**QUICK.get(name, {}))


def checks_of(name):
    """The expected failures would take two fifths of the time, so they run with the slow tests."""
    estimator = checkable(name)
    failures = EXPECTED_FAILURES | (
        WEIGHTS if has_fit_parameter(estimator, "sample_weight") else {}
    )
    for instance, check in estimator_checks_generator(estimator):
        reason = failures.get(check.func.__name__)
        marks = [pytest.mark.xfail(reason=reason), pytest.mark.slow] if reason else []
        yield pytest.param(instance, check, marks=marks, id=f"{name}-{check.func.__name__}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "check"), [each for name in skancestry._ESTIMATORS for each in checks_of(name)]
)
def test_common_checks(estimator, check, monkeypatch):
    monkeypatch.setattr("skancestry._solvers.tuning._pedigree._N_TRIAL_ROUNDS", 1)
    check(estimator)
