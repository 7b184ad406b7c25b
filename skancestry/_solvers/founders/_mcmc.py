"""What the two samplers share: when to keep a draw, and how to update a real parameter."""

from collections.abc import Callable, Iterator

import numpy as np

# The number of points in the grid of `grid_gibbs`.
_N_POINTS = 12
# The range of the grid's log spacing. The spacing is drawn anew each time, since a posterior's
# width depends on the panel.
_LOG_SPACINGS = np.log([0.01, 0.5])


def draws(sweep: Callable[[], None], n_iter: int, n_draws: int) -> Iterator[None]:
    """Run `n_iter` sweeps, and yield after `n_draws` evenly spaced ones of the second half."""
    kept = n_iter - np.arange(n_draws) * n_iter // (2 * n_draws)
    for done in range(1, n_iter + 1):
        sweep()
        if done in kept:
            yield


def grid_gibbs(
    values: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Redraw each of the independent `values` from a randomly placed grid that contains it.

    `log_density` maps candidates, (n_points, n_values), to their unnormalised log densities.
    """
    steps = np.arange(_N_POINTS)[:, None] - rng.integers(_N_POINTS, size=len(values))
    grid = values + steps * np.exp(rng.uniform(*_LOG_SPACINGS))
    chosen = (log_density(grid) + rng.gumbel(size=grid.shape)).argmax(axis=0)
    return grid[chosen, np.arange(len(values))]
