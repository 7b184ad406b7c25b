"""Calibrate local ancestry probabilities on held-out crosses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from skancestry._kernels import record
from skancestry._solvers.decoders._posterior import Posterior

# At most this many windows of each cross are used. Neighbouring windows are correlated, so more
# would add time and no evidence.
_MAX_WINDOWS = 200
# The bounds on the fitted power.
_POWER_BOUNDS = (0.02, 1.0)
# The bounds on the fitted doubt.
_DOUBT_BOUNDS = (1e-3, 1.0)


@record
@dataclass(frozen=True)
class LocalCalibration:
    """A calibration that tempers local probabilities, and mixes them with the sample's shares.

    The probabilities are raised to ``power``, which discounts the evidence that SNPs in LD repeat.
    The shares then get the weight ``doubt``. That allows for tracts that the model misses
    altogether, and leaves a purebred's probabilities as they were.
    """

    power: float = 1.0
    doubt: float = 0.0

    @classmethod
    def fit(cls, posteriors: Sequence[Posterior], true: np.ndarray) -> LocalCalibration:
        """Fit by maximum likelihood to the `true` populations, (n_samples, 2, n_windows).

        The two copies may match the truth in either order.
        """
        step = -(-true.shape[2] // _MAX_WINDOWS)
        logs = np.hstack([_logs(each.local()[:, ::step]) for each in posteriors])
        pairs = np.hstack(list(true[:, :, ::step]))
        shares = np.repeat([each.shares() for each in posteriors], pairs.shape[1] // len(true), 0)
        # The axes are the copy, which of the two true populations, and the window.
        at_truth = np.take_along_axis(logs, pairs.T[None], axis=2).transpose(0, 2, 1)
        priors = np.take_along_axis(shares, pairs.T, axis=1).T

        def loss(x: np.ndarray) -> float:
            power, doubt = np.exp(x)
            totals = np.exp(power * logs, dtype=float).sum(axis=2)[:, None]
            found = (1 - doubt) * np.exp(power * at_truth, dtype=float) / totals + doubt * priors
            either = found[0, 0] * found[1, 1] + found[0, 1] * found[1, 0]
            # The floor limits the loss where a true population was no candidate, which no
            # calibration could mend.
            return -np.log(either + _DOUBT_BOUNDS[0] ** 2).mean()

        bounds = np.log([_POWER_BOUNDS, _DOUBT_BOUNDS])
        best = minimize(loss, bounds.mean(axis=1), bounds=bounds, tol=1e-5)
        return cls(*np.exp(best.x).tolist())

    def __call__(self, posterior: Posterior) -> np.ndarray:
        """Return the calibrated form of ``posterior.local()``."""
        tempered = np.exp(self.power * _logs(posterior.local()))
        tempered /= tempered.sum(axis=2, keepdims=True)
        return (1 - self.doubt) * tempered + self.doubt * posterior.shares()


def _logs(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
