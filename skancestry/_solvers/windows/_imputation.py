"""GEDI-ADMX: windows of several sizes vote for the pair that best imputes their genotypes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from skancestry._kernels import record
from skancestry._solvers.decoders._vote import Ballots
from skancestry._solvers.founders._founder_hmm import FounderHMMs
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.windows._lamp import PrunedFrequencies
from skancestry._solvers.windows._tiles import Tiles, running_totals

# The windows' sizes, as multiples of LAMP's.
SIZES = 2.0 ** np.linspace(-1, 1, 5)
# The HMMs start afresh after about this many SNPs, which bounds their memory.
_SEGMENT = 500


@record
@dataclass(frozen=True, eq=False)
class ImputationModel:
    """The ``hmms`` that impute, and the ``pilot`` by which LAMP finds a sample's populations."""

    hmms: FounderHMMs
    pilot: PrunedFrequencies

    def score(self, sample: Sample, candidates: np.ndarray, windows: Windows) -> ImputedScores:
        likelihoods = np.ascontiguousarray(sample.genotype_likelihoods.T)
        is_called, starts = sample.calls >= 0, windows.bounds[:-1]

        @cache
        def accuracy(first: int, second: int) -> np.ndarray:
            imputed = self.hmms.genotype_probabilities(likelihoods, candidates[[[first, second]]])
            return np.add.reduceat(imputed[0] * is_called, starts)

        by_pair = self.pilot.score(sample, candidates, windows).by_pair
        n_calls = np.add.reduceat(is_called, starts, dtype=int)
        return ImputedScores(candidates, by_pair, accuracy=accuracy, n_calls=n_calls)


@dataclass(frozen=True, kw_only=True)
class ImputedScores(WindowScores):
    """The pilot's scores, with each tile's ``n_calls`` and imputation ``accuracy``.

    ``accuracy(first, second)`` is, for each tile, the sum of the probabilities that this pair of
    candidates gives to the calls, with each call masked in turn.
    """

    accuracy: Callable[[int, int], np.ndarray]
    n_calls: np.ndarray


def segment_bounds(windows: Windows) -> np.ndarray:
    """Return the bounds that cut each chromosome into equal segments of about `_SEGMENT` SNPs."""
    edges = windows.bounds[Tiles(windows.gaps).edges]
    ends = zip(edges[:-1], edges[1:], -(-np.diff(edges) // _SEGMENT) + 1)
    return np.unique(np.concatenate([np.linspace(*each).astype(np.intp) for each in ends]))


def imputation_ballots(
    scores: ImputedScores, pairs: np.ndarray, tiles: Tiles, lengths: np.ndarray
) -> Ballots:
    """Vote at each tile for the best pair in the window of each length, weighted by its accuracy.

    A window without a call takes its chromosome's pair, or failing that the genome's.
    """
    totals = running_totals(np.column_stack([scores.accuracy(*sorted(pair)) for pair in pairs]))
    calls = running_totals(scores.n_calls)
    n_tiles = len(tiles.gaps)
    centres = np.tile(np.arange(n_tiles), len(lengths))
    starts, stops = tiles.around(centres, np.repeat(lengths, n_tiles))
    for wider in (tiles.around(centres, np.inf), (0, n_tiles)):
        is_empty = calls[stops] == calls[starts]
        starts = np.where(is_empty, wider[0], starts)
        stops = np.where(is_empty, wider[1], stops)
    sums = totals[stops] - totals[starts]
    weights = sums.max(axis=1) / (calls[stops] - calls[starts])
    return Ballots(centres, centres + 1, pairs[sums.argmax(axis=1)], weights)
