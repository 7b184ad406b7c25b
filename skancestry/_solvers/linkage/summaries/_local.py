"""Follow a sample's chromosomes, given draws of its state."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from skancestry._solvers.hmm import _engine
from skancestry._solvers.linkage._state import GENERATIONS, UNITS
from skancestry._solvers.linkage.likelihood._evaluation import Likelihood
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._tracts import emissions_of
from skancestry._solvers.linkage.summaries._draws import AncestryDraws

# The local posteriors are the mean over so many of the draws.
_N_AVERAGED = 24
# The ages that are tried for each parent.
_FITTED_GENERATIONS = 2 * 1.25 ** np.arange(20)
# A painting is adjusted for at most so many rounds, or until its shares are this near the estimate.
_PAINTING_ROUNDS = 30
_PAINTING_TOLERANCE = 0.005
# The adjustment is then made as small as it can be, by so many bisections.
_PAINTING_BISECTIONS = 6
# No population of the estimate is ruled out of a window more firmly than this.
_LEAST_PROBABILITY = 1e-12


class LocalChains:
    """The results number the populations as the `draws` do. `populations` has each source's."""

    def __init__(
        self,
        genome: Genome,
        likelihood: Likelihood,
        states: np.ndarray,
        populations: np.ndarray,
        draws: AncestryDraws,
        typical: int,
    ) -> None:
        self.genome, self.linked, self.states = genome, likelihood.linked, states
        self.work = likelihood.work
        self.draws, self.typical = draws, typical
        self.merging = (populations[:, None] == draws.populations).astype(np.float32)

    @cached_property
    def pairs(self) -> np.ndarray:
        """The probability of each ordered pair of populations, of shape (n_windows, c, c)."""
        return self.mean_pairs(_N_AVERAGED)

    def mean_pairs(self, n_draws: int) -> np.ndarray:
        """The same from so many of the draws."""
        n_populations = len(self.draws.populations)
        total = np.zeros((len(self.genome.windows.gaps), n_populations, n_populations), np.float32)
        mirrored = self.draws.are_mirrored(self.typical)
        chosen = np.linspace(0, len(mirrored) - 1, n_draws).astype(int)
        labels = 2 * (self.states["key"][chosen] >> 1) + mirrored[chosen]
        _, firsts, counts = np.unique(labels, return_index=True, return_counts=True)
        for draw, count in zip(chosen[firsts], counts):
            (first, second), chain = self._chain(draw)
            pairs = _engine.forward_backward(*chain)[1]
            merging = np.kron(self.merging[first], self.merging[second])
            pairs = (pairs.reshape(len(pairs), -1) @ merging).reshape(total.shape)
            total += np.float32(count / n_draws) * (pairs.mT if mirrored[draw] else pairs)
        return total

    def posteriors(self) -> np.ndarray:
        """Each copy's probability of each population, of shape (2, n_windows, c)."""
        return np.stack([self.pairs.sum(axis=2), self.pairs.sum(axis=1)])

    def paths(self, estimate: np.ndarray) -> np.ndarray:
        """Each copy's population, (2, n_windows), in a painting that has the estimated shares.

        The likeliest pair in each window would lose the populations whose tracts are short or
        unsure. So each population's odds are scaled until it covers its share of the genome.
        """
        kept = np.flatnonzero(estimate)
        ordered = self.pairs[:, kept[:, None], kept] + _LEAST_PROBABILITY
        first, second = np.triu_indices(len(kept))
        scores = np.log(ordered[:, first, second] + (first != second) * ordered[:, second, first])
        counts = np.eye(len(kept))[first] + np.eye(len(kept))[second]
        best = _paint(scores, counts, self.genome.windows.lengths, estimate[kept])
        return kept[self._in_order(first[best], second[best], ordered)]

    def _in_order(self, first: np.ndarray, second: np.ndarray, ordered: np.ndarray) -> np.ndarray:
        """Deal each window's pair to the copies: as the parents' shares say, or else as before."""
        windows, paths = np.arange(len(first)), np.stack([first, second])
        odds = np.log(ordered[windows, second, first] / ordered[windows, first, second])
        starts = np.flatnonzero(
            np.diff(paths, prepend=-1).any(axis=0) | np.isinf(self.genome.windows.gaps)
        )
        for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(first)]):
            swap = odds[start:stop].mean()
            if np.isfinite(self.genome.windows.gaps[start]):
                before, now = paths[:, start - 1], paths[:, start]
                swap += 2 * (
                    np.count_nonzero(before == now[::-1]) - np.count_nonzero(before == now)
                )
            if swap > 0:
                paths[:, start:stop] = paths[::-1, start:stop].copy()
        return paths

    def generations(self) -> np.ndarray:
        """Each parent's likeliest age, given the typical draw's shares; NaN for a purebred."""
        best = np.full(2, np.nan)
        if not self.linked.near.size:
            return best
        sources, (emissions, redraw, *shares) = self._chain(self.typical)
        gaps = self.genome.windows.gaps
        options = [_engine.redraw_probabilities(gaps, age) for age in _FITTED_GENERATIONS]
        # The first parent is fitted again once the second's age is known.
        for side in [side for side in (0, 1, 0) if len(sources[side]) > 1]:
            scores = []
            for redraw[side] in options:
                scores.append(_engine.forward(emissions, redraw, *shares)[0])
            redraw[side] = options[np.argmax(scores)]
            best[side] = _FITTED_GENERATIONS[np.argmax(scores)]
        return best

    def _chain(self, draw: int) -> tuple[list[np.ndarray], tuple]:
        """Each parent's sources in one draw, and the arguments of the HMM's kernels."""
        state = self.states[draw]
        sources = [
            state["populations"][np.flatnonzero(units[: state["size"]])] for units in state["units"]
        ]
        shares = [
            units[: state["size"]][units[: state["size"]] > 0] / UNITS for units in state["units"]
        ]
        laid = emissions_of(self.linked, self.work.cache, state, *sources)
        by_window = np.moveaxis(laid.reshape(*laid.shape[:2], -1), 2, 0)
        emissions = np.ascontiguousarray(by_window[self.genome.layout.places])
        redraw = _engine.redraw_probabilities(self.genome.windows.gaps, GENERATIONS[state["rate"]])
        return sources, (emissions, np.tile(redraw, (2, 1)), *shares)


def _paint(
    scores: np.ndarray, counts: np.ndarray, lengths: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each window's best pair, once the populations' log odds are shifted to give these `shares`.

    `scores` has shape (n_windows, n_pairs), and `counts` has each pair's copies of each population.
    """

    def painted(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        pairs = (scores + counts @ shifts).argmax(axis=1)
        lacking = shares - lengths @ counts[pairs] / 2
        return pairs, lacking, np.abs(lacking).sum() / 2

    shifts, steps, before = np.zeros(len(shares)), np.full(len(shares), 0.5), np.zeros(len(shares))
    best, least = scores.argmax(axis=1), np.inf
    for _ in range(_PAINTING_ROUNDS):
        pairs, lacking, miss = painted(shifts)
        if miss < least:
            best, least = pairs, miss
        if miss < _PAINTING_TOLERANCE:
            break
        steps *= np.where(lacking * before < 0, 0.5, 1.1)
        shifts, before = shifts + steps * np.sign(lacking), lacking
    if least >= _PAINTING_TOLERANCE or not shifts.any():
        return best
    # The steps overshoot, which would cut the ends off tracts that the sample does show.
    too_little, enough = 0.0, 1.0
    for _ in range(_PAINTING_BISECTIONS):
        part = (too_little + enough) / 2
        pairs, _, miss = painted(part * shifts)
        if miss < _PAINTING_TOLERANCE:
            best, enough = pairs, part
        else:
            too_little = part
    return best
