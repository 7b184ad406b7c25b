"""How far to trust likelihoods that count the same evidence more than once."""

import numpy as np
from scipy.optimize import minimize


def fit_powers(ratios: list[np.ndarray], lengths: tuple[int, ...], most: float = 1.0) -> np.ndarray:
    """Weigh kinds of evidence so that their sums over stretches of `lengths` are true log odds.

    Each of `ratios`, (kinds, n_windows, n_choices), is relative to the right choice, the first.
    The powers sum to at most `most`.
    """
    margins, sizes = _stretches(ratios, lengths)
    # Both likelihoods speak of the same alleles, which must not count more than once.
    once = {"type": "ineq", "fun": lambda weights: most - weights.sum()}
    # Where every stretch is named rightly the loss is flat, and the start must then be the answer.
    start = np.full(len(margins), 1 / len(margins))
    bounds = [(0, most)] * len(start)
    return minimize(
        _loss, start, (margins, sizes), jac=True, bounds=bounds, constraints=once, tol=1e-5
    ).x


def log_loss(ratios: list[np.ndarray], lengths: tuple[int, ...], powers: np.ndarray) -> float:
    """What `fit_powers` makes least."""
    return float(np.exp(_loss(powers, *_stretches(ratios, lengths))[0]))


def _stretches(ratios: list[np.ndarray], lengths: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Their sums, (kinds, n_choices, n_stretches), and each one's part of all windows."""
    stretches, sizes = [], []
    for scores in ratios:
        for length in lengths:
            starts = np.arange(0, scores.shape[1], length)
            stretches.append(np.add.reduceat(scores, starts, axis=1))
            sizes.append(np.diff(starts, append=scores.shape[1]))
    margins = np.ascontiguousarray(np.concatenate(stretches, axis=1).mT, dtype=np.float32)
    return margins, np.concatenate(sizes) / sum(map(np.sum, sizes))


def _loss(powers: np.ndarray, margins: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """The logarithm of the mean log loss, and its slope."""
    logs = np.tensordot(powers.astype(np.float32), margins, 1)
    top = logs.max(axis=0)
    logs -= top
    # The floor keeps clear of subnormal numbers, which are slow.
    odds = np.exp(np.maximum(logs, -50, out=logs), out=logs)
    total = odds.sum(axis=0, dtype=float)
    value = (top + np.log(total)) @ sizes + 1e-9
    odds *= (sizes / total / value).astype(np.float32)
    return np.log(value), (margins.reshape(len(margins), -1) @ odds.ravel()).astype(float)
