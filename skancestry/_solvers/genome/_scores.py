"""What each window of a sample says about its ancestry."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class WindowScores:
    """Log-likelihoods for c ``candidates``, which are numbers of populations.

    ``by_pair``, (n_windows, c, c), is for the two copies together, and ``by_haplotype``,
    (2, n_windows, c), for each copy of a phased sample. One of them is given.
    """

    candidates: np.ndarray
    by_pair: np.ndarray | None = None
    by_haplotype: np.ndarray | None = None

    def pairs(self) -> np.ndarray:
        """The scores by pair. From haplotypes, the phase is trusted within a window only."""
        if self.by_pair is not None:
            return self.by_pair
        assert self.by_haplotype is not None
        ordered = self.by_haplotype[0, :, :, None] + self.by_haplotype[1, :, None, :]
        return np.logaddexp(ordered, ordered.mT)

    def tempered(self, power: float) -> WindowScores:
        """With the likelihoods raised to a power."""
        name = "by_haplotype" if self.by_pair is None else "by_pair"
        return replace(self, **{name: power * getattr(self, name)})
