"""Forward-backward for two ancestry chains whose haplotypes may have switch errors."""

import numpy as np

from skancestry._kernels import jit


@jit(fastmath=True)
def _redraw(
    pairs: np.ndarray, chance: float, source: np.ndarray, target: np.ndarray, out: np.ndarray
) -> None:
    """Multiply both axes by ``(1 - chance) I + chance * outer(source, target)``."""
    n = len(source)
    rows = np.zeros(n)
    columns = np.zeros(n)
    both = 0.0
    for i in range(n):
        for j in range(n):
            rows[i] += pairs[i, j] * source[j]
            columns[j] += pairs[i, j] * source[i]
        both += rows[i] * source[i]
    stay = 1 - chance
    for i in range(n):
        for j in range(n):
            one = rows[i] * target[j] + columns[j] * target[i]
            two = both * target[i] * target[j]
            out[i, j] = stay * stay * pairs[i, j] + stay * chance * one + chance * chance * two


@jit(fastmath=True)
def flip_posteriors(
    emissions: np.ndarray, redraws: np.ndarray, shares: np.ndarray, flip: float
) -> tuple[float, np.ndarray]:
    """The log-likelihood and each haplotype's posteriors, (2, n_windows, c).

    Before each window, each haplotype redraws its ancestry from `shares` with the chance in
    `redraws`, and the two change places with the chance `flip`. ``emissions[w, f, h, k]`` is the
    likelihood of haplotype h under ancestry k, without a flip (f = 0) or after one.
    """
    n_windows, n = len(emissions), len(shares)
    ones = np.ones(n)
    current = np.full((n, n), 1 / n**2)
    priors = np.empty((n_windows, n, n))
    totals = np.zeros(n_windows)
    log_likelihood = 0.0
    for w in range(n_windows):
        _redraw(current, redraws[w], ones, shares, priors[w])
        e, total = emissions[w], 0.0
        for i in range(n):
            for j in range(n):
                current[i, j] = (1 - flip) * priors[w, i, j] * e[0, 0, i] * e[0, 1, j]
                current[i, j] += flip * priors[w, j, i] * e[1, 0, i] * e[1, 1, j]
                total += current[i, j]
        for i in range(n):
            for j in range(n):
                current[i, j] /= total
        totals[w] = total
        log_likelihood += np.log(total)

    posteriors = np.zeros((2, n_windows, n))
    ahead = np.ones((n, n))
    for w in range(n_windows - 1, -1, -1):
        e = emissions[w]
        for i in range(n):
            for j in range(n):
                straight = (1 - flip) * ahead[i, j] * e[0, 0, i] * e[0, 1, j] / totals[w]
                crossed = flip * ahead[j, i] * e[1, 0, j] * e[1, 1, i] / totals[w]
                current[i, j] = straight + crossed
                straight = straight * priors[w, i, j]
                crossed = crossed * priors[w, i, j]
                posteriors[0, w, i] += straight
                posteriors[1, w, j] += straight
                posteriors[0, w, j] += crossed
                posteriors[1, w, i] += crossed
        _redraw(current, redraws[w], shares, ones, ahead)
    return log_likelihood, posteriors
