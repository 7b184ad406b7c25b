"""Decode by majority: each tile takes the pair of populations that most windows over it chose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._solvers.decoders._pairs import Copies, unordered_to_copies


@dataclass(frozen=True)
class Ballots:
    """The windows' votes.

    Ballot i gives ``weights[i]`` to the unordered pair ``pairs[i]`` on the tiles
    ``starts[i]:stops[i]``.
    """

    starts: np.ndarray
    stops: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray


def count_votes(ballots: Ballots, n_tiles: int, n_states: int) -> Copies:
    """Return each copy's share of the votes, and the winning paths. Every tile needs a ballot."""
    pairs, codes = np.unique(np.sort(ballots.pairs, axis=1) @ [n_states, 1], return_inverse=True)
    votes = np.zeros((n_tiles + 1, len(pairs)))
    np.add.at(votes, (ballots.starts, codes), ballots.weights)
    np.subtract.at(votes, (ballots.stops, codes), ballots.weights)
    # Rounding removes the floating-point residue that ended ballots leave in the running sum.
    votes = votes.cumsum(axis=0)[:-1].round(9)
    return unordered_to_copies(votes, np.stack(np.divmod(pairs, n_states)), n_states)
