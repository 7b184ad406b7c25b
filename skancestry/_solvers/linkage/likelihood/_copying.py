"""Score a sample's haplotypes by how well each population's donors predict them."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import (
    LANES,
    aligned_zeros,
    choose_bit,
    keep_loops_rolled,
    lane_log,
    load,
    splat,
    store,
)
from skancestry._solvers.phasing._copying_loops import (
    Integers,
    Singles,
    Words,
    allele_odds,
    weighted,
)
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._lanes import WORD, SiteLanes

# Typing errors, and mutations and gene conversions since the common ancestor.
MISCOPY = 0.01


class Copier:
    """Li and Stephens's model, in which each population copies its own donors only.

    After a jump the allele follows the population's frequency, and the new donor is one that
    carries it, so that without linkage this is the frequency model. The chain takes two sites at
    a step, which halves its cost. `frequencies` and `window_of` are those of the donors' sites.
    """

    def __init__(
        self,
        donors: DonorPanel,
        lanes: SiteLanes,
        frequencies: np.ndarray,
        window_of: np.ndarray,
        n_windows: int,
    ) -> None:
        self.donors, self.n_windows = donors, n_windows
        self.zero_frequencies = lanes.lay(1 - frequencies, 0.5)
        self.counts = _count_zeros(donors.words, donors.bounds)
        # A piece is the part of a window that lies in one lane.
        window_of, n_steps = window_of[::2], lanes.n_rows // 2
        lane_of = np.arange(len(window_of)) // n_steps
        starts = np.flatnonzero(np.diff(window_of + lane_of, prepend=-1))
        rows = starts % n_steps
        stops = rows + np.diff(starts, append=len(window_of))
        self.gaps = lanes.gaps[::2].copy()
        self.gaps[1:] += lanes.gaps[1::2] / 2
        self.gaps[:-1] += lanes.gaps[1::2] / 2
        self.pieces = np.column_stack([window_of[starts], lane_of[starts], rows, stops])

    def scores(
        self,
        likelihoods: np.ndarray,
        phasings: np.ndarray,
        populations: np.ndarray,
        rate: float,
        miscopy: float = MISCOPY,
    ) -> np.ndarray:
        """Log-likelihoods, (2 phasings, 2 copies, n_windows, c), at `rate` jumps per cM and donor.

        One phasing is read forwards and the other backwards, so that their lags cancel.
        """
        panel = self.donors.words, self.donors.bounds, self.zero_frequencies, self.counts
        scores = np.zeros((2, 2, self.n_windows, len(populations)), np.float32)
        route = np.float32(rate) * self.gaps, self.pieces
        for pair, step, found in zip(phasings, (1, -1), scores):
            _add_scores(*panel, populations, *route, likelihoods, pair, miscopy, step, found)
        return scores


@jit
def _count_zeros(words: Words, bounds: Integers) -> Singles:
    """Each population's donors with a 0 at the first site of each step, at the second, and both."""
    n_steps, zero, one = words.shape[1] * WORD // 2, splat(0.0), splat(1.0)
    counts = aligned_zeros((len(bounds) - 1) * n_steps * 3)
    for k in range(len(bounds) - 1):
        for at in range(n_steps):
            first, second, both, mask = zero, zero, zero, np.uint32(1 << 2 * at % WORD)
            for donor in range(bounds[k], bounds[k + 1]):
                row = donor * words.shape[1] + 2 * at // WORD
                x = choose_bit(words, row, mask, zero, one)
                y = choose_bit(words, row, mask << 1, zero, one)
                first, second, both = first + x, second + y, both + x * y
            for i, count in enumerate((first, second, both)):
                store(counts, 3 * (k * n_steps + at) + i, count)
    return counts


@jit(fastmath=True, forceinline=True)
def _after_a_jump(odds: Any, frequencies: Any, counts: Any, miscopy: float) -> tuple[Any, Any]:
    """Two sites' likelihood by the frequencies, and its sum over the donors, in the same units."""
    one, scale = splat(1.0), splat(1 / (1 - 2 * miscopy))
    x, y = odds[0] - one, odds[1] - one
    # The odds allow for a miscopied allele, which a frequency already includes.
    first = one + x * (frequencies[0] - splat(miscopy)) * scale
    second = one + y * (frequencies[1] - splat(miscopy)) * scale
    return first * second, counts[0] + x * counts[1] + y * (counts[2] + x * counts[3])


@jit(fastmath=True, forceinline=True)
def _step(state: Singles, words: Words, mask: int, a: Any, b: Any) -> tuple[Any, Any]:
    """Take two haplotypes' chains over two sites, and return their sums.

    `a` and `b` hold the weight of the same donor, that of a new one, and each site's odds of a 0.
    """
    keep_loops_rolled()
    sum_a = sum_b = splat(0.0)
    for d in range(len(words)):
        x = weighted(a[0] * load(state, 2 * d) + a[1], words, d, mask, a[2])
        y = weighted(b[0] * load(state, 2 * d + 1) + b[1], words, d, mask, b[2])
        x, y = weighted(x, words, d, mask << 1, a[3]), weighted(y, words, d, mask << 1, b[3])
        store(state, 2 * d, x)
        store(state, 2 * d + 1, y)
        sum_a, sum_b = sum_a + x, sum_b + y
    return sum_a, sum_b


@jit(fastmath=True)
def _add_scores(
    words: Words,
    bounds: Integers,
    frequencies: Singles,
    counts: Singles,
    populations: Integers,
    jump_odds: Singles,
    pieces: Integers,
    likelihoods: Singles,
    pair: Singles,
    miscopy: float,
    step: int,
    scores: Singles,
) -> None:
    keep_loops_rolled()
    n_rows, n_steps, one = pair.shape[1], pair.shape[1] // 2, splat(1.0)
    sums, odds = np.zeros((2, n_steps + 1, LANES), np.float32), aligned_zeros(2 * n_rows)
    for row in range(2 * n_rows):
        store(odds, row, allele_odds(likelihoods, pair, row // n_rows, row % n_rows, miscopy))
    # They make the chains' sums, which lack the chance of allele 1, into likelihoods.
    units = aligned_zeros(2 * n_steps)
    for at in range(2 * n_steps):
        store(units, at, one / ((one + load(odds, 2 * at)) * (one + load(odds, 2 * at + 1))))
    for place, k in enumerate(populations):
        donors, n = words[bounds[k] : bounds[k + 1]], bounds[k + 1] - bounds[k]
        state, own = aligned_zeros(2 * n), aligned_zeros(n)
        size, total_a, total_b, sum_a, sum_b = splat(max(n, 1)), one, one, splat(0.0), splat(0.0)
        for t in range(n_steps):
            at = t if step > 0 else n_steps - 1 - t
            row, mask = 2 * at, np.uint32(1 << 2 * at % WORD)
            for d in range(n if 2 * t % WORD == 0 else 0):
                store(own, d, load(donors, d * words.shape[1] + row // WORD))
            stay = splat(min(t, 1)) * size / (size + load(jump_odds, at + (step < 0)))
            shares = load(frequencies, k * n_rows + row), load(frequencies, k * n_rows + row + 1)
            zeros = 3 * (k * n_steps + at)
            patterns = size, load(counts, zeros), load(counts, zeros + 1), load(counts, zeros + 2)
            a = load(odds, row), load(odds, row + 1)
            b = load(odds, n_rows + row), load(odds, n_rows + row + 1)
            chance_a, donors_a = _after_a_jump(a, shares, patterns, miscopy)
            chance_b, donors_b = _after_a_jump(b, shares, patterns, miscopy)
            a_moves = stay / total_a, (one - stay) * chance_a / donors_a, a[0], a[1]
            b_moves = stay / total_b, (one - stay) * chance_b / donors_b, b[0], b[1]
            total_a, total_b = _step(state, own, mask, a_moves, b_moves)
            if n == 0:
                total_a, total_b = chance_a, chance_b
            sum_a = sum_a + lane_log(total_a * load(units, at))
            sum_b = sum_b + lane_log(total_b * load(units, n_steps + at))
            store(sums, at + (step > 0), sum_a)
            store(sums, n_steps + 1 + at + (step > 0), sum_b)
        for piece in range(len(pieces)):
            window, lane, start, stop = (
                pieces[piece, 0],
                pieces[piece, 1],
                pieces[piece, 2],
                pieces[piece, 3],
            )
            for copy in range(2):
                scores[copy, window, place] += step * (
                    sums[copy, stop, lane] - sums[copy, start, lane]
                )
