"""Ridge's exact predictions of each family from a fit without it, at any penalties.

With the hat matrix H, the held-out residuals of rows I are (1 - H_II)⁻¹ times their fitted ones.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skancestry._solvers.regression._references import References, unit_sums
from skancestry._solvers.regression.dense._spectrum import Spectrum, search_alpha

# A direction whose leverage is within this of 1 is fitted exactly, apart from rounding.
_FULL_LEVERAGE = 1e-9


@dataclass(frozen=True)
class _Units:
    """The held-out units of one size, each rotated to ``axes`` that diagonalise its 1 - H_II.

    H is the unpenalised hat matrix here. ``slack`` is that diagonal, and ``U`` holds the unit's
    rows of the eigenvectors in those axes.
    """

    rows: np.ndarray
    axes: np.ndarray
    slack: np.ndarray
    U: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, U: np.ndarray, intercept: np.ndarray) -> _Units:
        span = np.concatenate([intercept[rows, None], U[rows]], axis=2)
        if rows.shape[1] <= span.shape[2]:
            leverage, axes = np.linalg.eigh(span @ span.mT)
        else:
            axes, singular, _ = np.linalg.svd(span, full_matrices=False)
            leverage = singular**2
        slack = np.where(1 - leverage > _FULL_LEVERAGE, 1 - leverage, 0)
        return cls(rows, axes, slack[..., None], axes.mT @ span[..., 1:])

    def residuals(
        self, unfitted: np.ndarray, dual: np.ndarray, inverse: np.ndarray, alphas: np.ndarray
    ) -> np.ndarray:
        """Return the units' held-out residuals.

        `unfitted` holds the least-squares residuals, `dual` ridge's dual coefficients, and
        ``inverse`` is 1 / (s + ``alphas``).
        """
        unfitted = unfitted[self.rows]
        inside = self.axes.mT @ unfitted
        # Where least squares fits exactly the penalty cancels, which avoids 0/0 at 0.
        weights = np.where(self.slack > 0, alphas, 1.0)
        found = inside * (self.slack > 0) + weights * (self.axes.mT @ dual[self.rows])
        if self.slack.shape[1] == 1:
            found /= self.slack + weights * (self._squares @ inverse)[:, None]
        else:
            slack = self.slack * np.eye(self.slack.shape[1])
            for k in range(len(alphas)):
                columns = slice(k, None, len(alphas))
                system = slack + weights[..., k, None] * ((self.U * inverse[:, k]) @ self.U.mT)
                found[..., columns] = np.linalg.solve(system, found[..., columns])
        return unfitted + self.axes @ (found - inside)

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.U[:, 0] ** 2


@dataclass(frozen=True)
class PanelSpectrum(Spectrum):
    """The references' spectrum. ``alpha`` is one number, or one for each column of Y."""

    references: References

    @classmethod
    def of_references(cls, references: References) -> PanelSpectrum:
        spectrum = Spectrum.of(references.centered)
        return cls(spectrum.U, spectrum.s, references)

    def residuals(self, Y: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
        """Return each row's residual from a fit without its family, intercept included."""
        alphas = np.atleast_1d(alpha)
        rotated = self.U.T @ Y
        inverse = 1 / (self.s[:, None] + alphas)
        unfitted, dual = Y - self.U @ rotated, self.U @ (inverse * rotated)
        residuals = np.empty_like(Y)
        for units in self._units:
            residuals[units.rows] = units.residuals(unfitted, dual, inverse, alphas)
        return residuals

    def held_out(self, Y: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
        """Each row's (x - x̄) B, where ridge fits x̄ and B without its family."""
        return without_intercepts(self.references, Y, self.residuals(Y, alpha))

    @cached_property
    def best_alpha(self) -> float:
        """The ridge penalty of least held-out error."""
        Y, error = self.references.targets, self.references.error
        return search_alpha(lambda alpha: error(self.residuals(Y, alpha)), self.scale)

    def chosen_alpha(self, alpha: float | str) -> float:
        """The given penalty, or for "auto" the best."""
        return self.best_alpha if alpha == "auto" else float(alpha)

    @cached_property
    def _units(self) -> list[_Units]:
        X = self.references.centered
        intercept = X.roots / np.sqrt(X.total)
        return [_Units.of(rows, self.U, intercept) for rows in self.references.units_by_size]


def without_intercepts(references: References, Y: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Convert held-out residuals to held-out predictions, less their training rows' mean."""
    roots = references.centered.roots[:, None]
    sums = unit_sums(roots * np.hstack([roots, Y]), references.units)
    return Y - residuals + roots * sums[:, 1:] / (references.centered.total - sums[:, :1])
