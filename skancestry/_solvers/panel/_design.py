"""The sampling noise of the populations' least-squares means, and leave-one-family-out updates."""

from __future__ import annotations

import numpy as np
import pandas as pd

from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._folds import held_out_units, is_sole_family

# A family can be held out only if that leaves its population about a tenth of one reference or
# more.
_MIN_REMAINING = 0.11


class Design:
    """The sampling noise of the means, with all references and with each family left out.

    ``units`` are what is held out together: a family within a population, or one member where the
    family is all that the population has. ``sizes`` and ``shares`` describe the units. ``noise`` is
    the means' covariance per unit of variance, which relatives and missing calls raise.
    """

    def __init__(self, Y: np.ndarray, families: Families, call_rate: float) -> None:
        main = Y.argmax(axis=1)
        codes = pd.factorize(families.codes * Y.shape[1] + main)[0]
        self.Y, self.call_rate = Y, call_rate
        self.is_sole_family = is_sole_family(main, codes)
        self.units = held_out_units(main, codes)
        self.sizes = np.bincount(self.units)
        self.shares = np.zeros((len(self.sizes), Y.shape[1]))
        np.add.at(self.shares, self.units, Y / self.sizes[self.units, None])
        self.inverse = _pseudo_inverse(Y.T @ Y)
        # The sum of k relatives has the variance of k / weight unrelated animals.
        inflation = 1 / families.weights
        self.noise = self.inverse @ (Y.T * inflation) @ Y @ self.inverse / call_rate
        self._variances = np.bincount(self.units, np.where(self.is_sole_family, 1, inflation))

    def testable_rows(self) -> np.ndarray:
        """The references whose population is still known without their family."""
        leverage = np.vecdot(self.shares @ self.inverse, self.shares)
        return np.flatnonzero((1 - self.sizes * leverage > _MIN_REMAINING * leverage)[self.units])

    def without_families(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the update that leaves each row's family out of the means.

        The first array says how far the family's summed residuals move each mean, (n, b). The
        second is the means' noise without the family, (n, b, b).
        """
        units = self.units[rows]
        shares, sizes = self.shares[units], self.sizes[units, None]
        variances = self._variances[units, None] / self.call_rate
        pull = shares @ self.inverse
        leverage = np.vecdot(pull, shares)[:, None]
        remainder = 1 - sizes * leverage
        # Remove the family's own contribution to the noise. The other references then weigh more.
        rest = shares @ self.noise - variances * leverage * pull
        growth = sizes / remainder
        along_pull = (growth**2 * np.vecdot(rest, shares)[:, None] - variances) / 2
        noise = self.noise + symmetric_products(pull, growth * rest + along_pull * pull)
        return pull / (remainder * self.call_rate), noise


def _pseudo_inverse(gram: np.ndarray) -> np.ndarray:
    # The matrix is diagonal if all references are purebreds.
    if np.count_nonzero(gram) == len(gram) and gram.diagonal().all():
        return np.diag(1 / gram.diagonal())
    return np.linalg.pinv(gram, 1e-10, hermitian=True)


def symmetric_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``u vᵀ + v uᵀ`` for each pair of rows."""
    return np.stack([first, second], axis=2) @ np.stack([second, first], axis=1)
