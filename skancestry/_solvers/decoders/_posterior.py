"""What a decoder concludes about one sample."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Diagnosis(NamedTuple):
    """A ``score`` above 1 if no known ancestry explains the sample, and a ``reason`` or "".

    ``excess_homozygosity`` is the part that it lacks of the heterozygotes that its shares predict.
    """

    score: float
    reason: str
    excess_homozygosity: float


class Posterior:
    """Each part is computed when it is asked for, and is None where the model has none.

    Populations are numbered as the estimator's fitted classes are.
    """

    # The sample's `Sample.information`, where the model's own intervals take no account of it.
    information = 1.0

    def shares(self) -> np.ndarray:
        """Shape (n_populations,). They sum to 1 less any ancestry that the panel lacks."""
        raise NotImplementedError

    def nearest_fit(self) -> np.ndarray:
        """The shares on the simplex, with such ancestry given to its nearest populations."""
        return self.shares()

    def interval(self, level: float) -> np.ndarray:
        """The model's own low and high ends, (2, n_populations), before validation widens them."""
        return np.tile(self.shares(), (2, 1))

    def expected_error(self) -> float | None:
        """The misassigned share that the model itself expects of `shares`."""
        return None

    def old_mixture_probability(self) -> float:
        """The chance that the populations mixed many generations ago."""
        return 0.0

    def local(self) -> np.ndarray:
        """Each copy's probability of each population, (2, n_windows, n_populations).

        They sum to 1 less the probability of ancestry that the panel lacks.
        """
        raise NotImplementedError

    def paths(self) -> np.ndarray:
        """Each copy's population, (2, n_windows), and -1 for one that the panel lacks."""
        return self.local().argmax(axis=2)

    def unexplained_share(self) -> float | None:
        """The share that resembles none of the references."""
        return None

    def unexplained_blend(self) -> np.ndarray | None:
        """The blend of the populations that is nearest to that share."""
        return None

    def assignment(self) -> np.ndarray | None:
        """If the sample is purebred, the chance that it is of each population, or last of none."""
        return None

    def diagnosis(self) -> Diagnosis | None:
        """The flag, where it comes from the posterior."""
        return None

    def pedigree(self, names: Sequence[Hashable], level: float) -> Any:
        """The posterior over family trees."""
        return None

    def likeliest_tree(self, names: Sequence[Hashable]) -> Any:
        """The first of its pedigrees. None for an older mixture."""
        found = self.pedigree(names, 0.95)
        return None if found.older_mixture else found.pedigrees[0]

    def summary(self) -> Posterior:
        """The shares and their intervals, without the tables that they came from."""
        return self

    def draws(self) -> Any:
        """The joint posterior of the two copies' shares."""
        return None


class LocalPosterior(Posterior):
    """From each copy's `probabilities`, (2, n_windows, c), of c `candidates`.

    `lengths` are the windows' shares of the genome. `paths` are places among the candidates.
    """

    def __init__(
        self,
        probabilities: np.ndarray,
        candidates: np.ndarray,
        n_populations: int,
        lengths: np.ndarray,
        paths: np.ndarray | None = None,
    ) -> None:
        self.probabilities, self.candidates = probabilities, candidates
        self.n_populations, self.lengths, self._paths = n_populations, lengths, paths

    def shares(self) -> np.ndarray:
        found = (self.lengths @ self.probabilities).sum(axis=0)
        return np.bincount(self.candidates, found / found.sum(), self.n_populations)

    def local(self) -> np.ndarray:
        wide = np.zeros((*self.probabilities.shape[:2], self.n_populations), np.float32)
        wide[..., self.candidates] = self.probabilities
        return wide

    def paths(self) -> np.ndarray:
        best = self.probabilities.argmax(axis=2) if self._paths is None else self._paths
        return self.candidates[best]
