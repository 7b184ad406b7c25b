"""WinPop: a window may hold one change of ancestry, and grows where populations are alike."""

from __future__ import annotations

import numpy as np

from skancestry._solvers.decoders._vote import Ballots, count_votes
from skancestry._solvers.hmm._engine import redraw_probabilities
from skancestry._solvers.windows._breakpoint_loops import best_breakpoints
from skancestry._solvers.windows._lamp import LampFit, PairWindows
from skancestry._solvers.windows._tiles import running_totals

# A window stops growing at this expected log-likelihood ratio for one copy. The ratio's variance
# is twice its mean, so each half of the window then errs about once in a hundred.
_ENOUGH_SEPARATION = 22.0
# A window also stops growing at this expected number of ancestry changes, at which a quarter of
# windows hold a second change.
_MAX_CHANGES = 1.0
# The factors by which a window's length may grow, in the order in which they are tried.
_GROWTH = 1.25 ** np.arange(1, 8)
# Populations with a smaller share do not affect the window length, since they seldom have to be
# told apart.
_MIN_SHARE = 0.05


def winpop_ballots(lamp: LampFit, separation: np.ndarray) -> Ballots:
    """Return WinPop's ballots, given LAMP's fit and each tile's value of `separations`."""
    tiles, shares, length = lamp.scores.tiles, lamp.shares, lamp.length
    paths = count_votes(lamp.ballots(), len(tiles.gaps), len(shares)).paths
    n_changes = 1 + np.count_nonzero(np.diff(paths)[:, np.isfinite(tiles.gaps[1:])])
    changes_per_cm = n_changes / max(tiles.extents.sum(), 1)

    starts, stops = tiles.sliding(length)
    centres = (starts + stops - 1) // 2
    totals = running_totals(separation)
    for longer in length * _GROWTH[length * _GROWTH * changes_per_cm <= _MAX_CHANGES]:
        grows = totals[stops] - totals[starts] < _ENOUGH_SEPARATION
        earlier, later = tiles.around(centres, longer)
        starts = np.where(grows, np.minimum(starts, earlier), starts)
        stops = np.where(grows, np.maximum(stops, later), stops)

    # A redraw shows as a change only if it brings another population.
    generations = 100 * changes_per_cm / 2 / max(1 - shares @ shares, _MIN_SHARE)
    breaks = redraw_probabilities(tiles.gaps, generations)
    return breakpoint_ballots(lamp.scores, starts, stops, shares, breaks)


def breakpoint_ballots(
    scores: PairWindows,
    starts: np.ndarray,
    stops: np.ndarray,
    shares: np.ndarray,
    breaks: np.ndarray,
) -> Ballots:
    """Return two ballots for each window, one on either side of its best breakpoint.

    `breaks` is a copy's probability of redrawing its ancestry before each tile.
    """
    numbers = np.empty((scores.n_states,) * 2, np.int64)
    numbers[*scores.pairs.T] = numbers[*scores.pairs.T[::-1]] = np.arange(len(scores.pairs))
    with np.errstate(divide="ignore"):
        found = best_breakpoints(
            scores.totals, numbers, starts, stops, np.log(shares), np.log(breaks)
        )
    cuts = found[:, 3]
    pairs = np.vstack([found[:, [0, 1]], found[:, [0, 2]]])
    return Ballots(
        np.append(starts, cuts), np.append(cuts, stops), pairs, np.tile(stops - starts, 2)
    )


def separations(
    calls: np.ndarray, frequencies: np.ndarray, bounds: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each tile's expected log-likelihood ratio between the sample's two closest populations.

    It is for one copy of a genotype, to second order. `frequencies` is (n_snps, c).
    """
    order = np.argsort(-shares)[: max(2, np.count_nonzero(shares >= _MIN_SHARE))]
    # The arcsine square root gives every frequency the same sampling variance.
    angles = np.arcsin(np.sqrt(frequencies[:, order])) * (calls >= 0)[:, None]
    products = angles.T @ angles
    distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    np.fill_diagonal(distances, np.inf)
    first, second = np.unravel_index(distances.argmin(), distances.shape)
    return np.diff(running_totals((angles[:, first] - angles[:, second]) ** 2)[bounds])
