"""The b by b matrices by which Curds & Whey and reduced-rank regression multiply ridge's B."""

import warnings

import numpy as np

from skancestry._solvers.regression.dense._held_out import PanelSpectrum


def whiten(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """W and W⁺: Y W has orthonormal columns and Y W W⁺ = Y, although Yᵀ Y is singular."""
    values, vectors = np.linalg.eigh(Y.T @ Y)
    kept = values > 1e-10 * values[-1]
    roots = np.sqrt(values[kept])
    return vectors[:, kept] / roots, (vectors[:, kept] * roots).T


def canonical_correlations(
    spectrum: PanelSpectrum, whitened: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The squared correlations between whitened targets and their ridge fit, and their axes."""
    rotated = spectrum.U.T @ whitened
    fit = rotated * (spectrum.s / (spectrum.s + alpha))[:, None]
    squares, axes = np.linalg.eigh(rotated.T @ fit @ np.linalg.pinv(fit, 1e-10) @ rotated)
    return np.clip(squares, 0, 1), axes


def curds_whey_map(
    spectrum: PanelSpectrum, Y: np.ndarray, alpha: float, shrinkage: str
) -> np.ndarray:
    W, W_inverse = whiten(Y)
    if shrinkage == "loo":
        held_out = _held_out(spectrum, Y, alpha)
        return W @ np.linalg.lstsq(held_out @ W, Y @ W, rcond=1e-10)[0] @ W_inverse
    c2, axes = canonical_correlations(spectrum, Y @ W, alpha)
    r = np.sum(spectrum.s / (spectrum.s + alpha)) / spectrum.references.centered.total
    if shrinkage == "population":
        top, bottom = c2, c2 + r * (1 - c2)
    else:
        top = np.maximum((1 - r) * (c2 - r), 0)
        bottom = (1 - r) ** 2 * c2 + r**2 * (1 - c2)
    return W @ (axes * top / np.maximum(bottom, 1e-300)) @ axes.T @ W_inverse


def reduced_rank_map(
    spectrum: PanelSpectrum, Y: np.ndarray, alpha: float, rank: int | None, canonical: bool
) -> tuple[np.ndarray, int]:
    """The projection and its rank; without a ``rank``, that of least held-out error."""
    W, W_inverse = whiten(Y)
    if not canonical:
        lengths = np.linalg.norm(W_inverse, axis=1)
        W, W_inverse = W * lengths, W_inverse / lengths[:, None]
    rotated = spectrum.U.T @ Y @ W
    values, axes = np.linalg.eigh((rotated.T * (spectrum.s / (spectrum.s + alpha))) @ rotated)
    values, axes = values[::-1], axes[:, ::-1]
    if rank is None:
        # A rank whose last axis ties with the next is arbitrary, so it is no candidate.
        targets = Y @ W @ axes
        held_out = _held_out(spectrum, Y, alpha) @ W @ axes
        errors = np.cumsum(((targets - held_out) ** 2 - targets**2).sum(axis=0))
        errors[:-1][_ties(values)] = np.inf
        rank = int(np.argmin(errors)) + 1 if len(errors) else 0
    elif rank < len(values):
        if alpha == 0 and len(spectrum.s) == len(Y) - 1:
            warnings.warn(
                "With alpha=0 the references are fitted exactly, so the choice of directions "
                "ignores the genotypes. Use alpha > 0, or 'auto'.",
                stacklevel=2,
            )
        if _ties(values)[rank - 1]:
            warnings.warn(
                f"Directions {rank} and {rank + 1} explain equally much, so a rank of {rank} "
                "keeps an arbitrary one of them.",
                stacklevel=2,
            )
    return W @ axes[:, :rank] @ axes[:, :rank].T @ W_inverse, min(rank, len(values))


def _held_out(spectrum: PanelSpectrum, Y: np.ndarray, alpha: float) -> np.ndarray:
    """Return ridge's held-out predictions.

    A population's only member gets its fitted value instead, or that population would be erased.
    """
    alone = spectrum.references.is_singleton
    held_out = Y - spectrum.residuals(Y, alpha)
    if alone.any():
        held_out[alone] = spectrum.fitted(Y, alpha)[alone]
    return held_out


def _ties(values: np.ndarray) -> np.ndarray:
    return -np.diff(values) <= 1e-9 * values[:1]
