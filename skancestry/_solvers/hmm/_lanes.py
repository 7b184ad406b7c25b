"""The diploid HMM for samplers, which run it thousands of times a sample.

Chromosomes are independent, so they are laid in `LANES` lanes and stepped through together.
``tables[a, b, row, lane]`` is a window's likelihood when its copies come from populations a and b.
Chain c may be in the first ``sizes[c]`` of ``states[c]``, and redraws them by ``shares[c]``.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from skancestry._kernels import jit
from skancestry._kernels._vectors import (
    LANES,
    aligned_zeros,
    keep_loops_rolled,
    lane_log,
    lane_sum,
    load,
    splat,
    store,
    where_less,
)
from skancestry._solvers.hmm._engine import Emissions, Floats

Integers = NDArray[np.intp]

# Emissions must lie between this and 1, so that float32 needs a rescaling only every other step.
EMISSION_FLOOR = 1e-8
# A cut loses the linkage across it, which matters little beside a stretch as long as a tract.
_MIN_STRETCH_CM = 20


class LaneLayout:
    """Where each window lies in an array of shape (n_rows, LANES): at ``places`` once flattened.

    `gaps` are in cM, and infinite where a chromosome starts. Unless the layout `is_exact`, long
    chromosomes are cut to fill the lanes evenly, and ``gaps`` says where. ``window_at`` has
    the window in each place, or -1 where a lane has ended.
    """

    def __init__(self, gaps: Floats, is_exact: bool = True) -> None:
        self.gaps = gaps if is_exact else _cut_evenly(gaps)
        stretches = np.split(np.arange(len(gaps)), np.flatnonzero(np.isinf(self.gaps))[1:])
        filled, self.places = np.zeros(LANES, np.intp), np.empty(len(gaps), np.intp)
        for windows in sorted(stretches, key=len, reverse=True):
            lane = filled.argmin()
            self.places[windows] = (filled[lane] + np.arange(len(windows))) * LANES + lane
            filled[lane] += len(windows)
        self.shape = int(filled.max()), LANES
        self.window_at = self.lay(np.arange(len(gaps), dtype=float), -1).astype(np.intp)

    def lay(self, values: NDArray[np.floating], fill: float) -> Emissions:
        """From (..., n_windows) to float32 of shape (..., n_rows, LANES)."""
        laid = np.full((*values.shape[:-1], self.shape[0] * LANES), fill, np.float32)
        laid[..., self.places] = values
        return laid.reshape(*values.shape[:-1], *self.shape)


def _cut_evenly(gaps: Floats) -> Floats:
    """Cut the genome into `LANES` equal parts, as far as that leaves no short stretch."""
    gaps = gaps.copy()
    places = np.cumsum(np.where(np.isinf(gaps), 0, gaps))
    for window in np.arange(1, LANES) * len(gaps) // LANES:
        starts = np.append(np.flatnonzero(np.isinf(gaps)), len(gaps))
        before, after = starts[np.searchsorted(starts, window, "right") + np.array([-1, 0])]
        if (
            min(places[window] - places[before], places[after - 1] - places[window])
            >= _MIN_STRETCH_CM
        ):
            gaps[window] = np.inf
    return gaps


@jit(fastmath=True, allocates=False)
def lane_log_likelihood(
    tables: Emissions,
    blend: tuple[Emissions, float],
    redraw: Emissions,
    states: Integers,
    shares: Floats,
    sizes: tuple[int, int],
    work: Emissions,
    history: Emissions,
) -> float:
    """The log-likelihood. `history`, unless it is empty, gets every row's weights of the pairs.

    `blend` is another emission for each window, which no state affects, and its chance. `work` has
    a row for each pair of states, and four more for each state.
    """
    keep_loops_rolled()
    n_states, _, n_rows, _ = tables.shape
    n_first, n_second = sizes
    rows = n_first * n_second
    columns = rows + n_first
    inflow = columns + n_second
    second = inflow + n_second
    for place in range(second):
        store(work, place, splat(0.0))
    for j in range(n_second):
        store(work, second + j, splat(shares[1, j]))
    zero, one = splat(0.0), splat(1.0)
    scale, mass, logarithm = one, one, zero
    kept = splat(1 - blend[1])
    for w in range(n_rows):
        move = load(redraw, w)
        stay, across = (one - move) * (one - move) * scale, move * (one - move) * scale
        both = move * move * mass
        for j in range(n_second):
            arrivals = across * load(work, columns + j) + both * load(work, second + j)
            store(work, inflow + j, arrivals)
            store(work, columns + j, zero)
        total = zero
        blended = splat(blend[1]) * load(blend[0], w) if blend[1] else zero
        for i in range(n_first):
            along, share, row = across * load(work, rows + i), splat(shares[0, i]), zero
            first = states[0, i] * n_states * n_rows + w
            for j in range(n_second):
                value = share * load(work, inflow + j) + along * load(work, second + j)
                value = value + stay * load(work, i * n_second + j)
                value = value * (kept * load(tables, first + states[1, j] * n_rows) + blended)
                store(work, i * n_second + j, value)
                store(work, columns + j, load(work, columns + j) + value)
                row = row + value
            store(work, rows + i, row)
            total = total + row
        for pair in range(rows if len(history) else 0):
            store(history, w * rows + pair, load(work, pair))
        scale, mass = one, total
        if w % 2 or w == n_rows - 1:
            scale, mass, logarithm = one / total, one, logarithm + lane_log(total)
    return lane_sum(logarithm)


@jit(fastmath=True)
def draw_genome(
    history: Emissions,
    redraw: Emissions,
    lengths: Emissions,
    states: Integers,
    shares: Floats,
    sizes: tuple[int, int],
    uniforms: Emissions,
    realised: Floats,
) -> float:
    """Draw both chains' paths, and add the `lengths` of each state's windows to ``realised[c]``.

    `history` is as `lane_log_likelihood` left it, and `uniforms` has a row for each of the tables'.
    Returns the length over which the two copies are of different populations.
    """
    keep_loops_rolled()
    n_rows, n_first, n_second = len(redraw), sizes[0], sizes[1]
    n_pairs, n_both = n_first * n_second, n_first + n_second
    cumulative = aligned_zeros(n_pairs)
    # By state, the first chain's first: 1 where it was drawn, its chance to lead there, its length.
    drawn, reach = aligned_zeros(n_both), aligned_zeros(n_both)
    totals, zero, one = aligned_zeros(n_both), splat(0.0), splat(1.0)
    for i in range(n_both):
        store(reach, i, one)
    mixed = zero
    for w in range(n_rows - 1, -1, -1):
        total = zero
        for i in range(n_first):
            for j in range(n_second):
                weight = load(history, w * n_pairs + i * n_second + j)
                total = total + weight * load(reach, i) * load(reach, n_first + j)
                store(cumulative, i * n_second + j, total)
        for i in range(n_both):
            store(drawn, i, zero)
        target, passed, length = load(uniforms, w) * splat(0.999999) * total, zero, load(lengths, w)
        for i in range(n_first):
            for j in range(n_second):
                reached = where_less(target, load(cumulative, i * n_second + j), one, zero)
                is_drawn, passed = reached - passed, reached
                store(drawn, i, load(drawn, i) + is_drawn)
                store(drawn, n_first + j, load(drawn, n_first + j) + is_drawn)
                if states[0, i] != states[1, j]:
                    mixed = mixed + is_drawn * length
        move = load(redraw, w)
        for side in range(2):
            first, share = side * n_first, zero
            for i in range(sizes[side]):
                share = share + load(drawn, first + i) * splat(shares[side, i])
            for i in range(first, first + sizes[side]):
                store(reach, i, (one - move) * load(drawn, i) + move * share)
                store(totals, i, load(totals, i) + load(drawn, i) * length)
    for side in range(2):
        for i in range(sizes[side]):
            realised[side, states[side, i]] += lane_sum(load(totals, side * n_first + i))
    return lane_sum(mixed)
