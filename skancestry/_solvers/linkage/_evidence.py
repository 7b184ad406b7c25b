"""What each window of a sample says about the pair of populations that it came from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._solvers.linkage._model import LinkageModel


@dataclass(frozen=True)
class Evidence:
    """A sample's log-likelihoods for its c candidate populations, before any weight.

    `pairs`, (n_windows, c + 1, c + 1), is by allele frequencies; its last state is an unknown
    population. `copies`, (2 phasings, 2 haplotypes, n_windows, c), is by copying. Calls too few
    to phase give `blocks` in its place: like `pairs`, at the windows `block_windows`, and summed
    over the phases. `quadratic` stands in for all where the SNPs are unlinked.
    """

    candidates: np.ndarray
    shares: np.ndarray
    call_rate: float
    pairs: np.ndarray | None = None
    copies: np.ndarray | None = None
    blocks: np.ndarray | None = None
    block_windows: np.ndarray | None = None
    quadratic: np.ndarray | None = None

    def copied(self, sharing: np.ndarray) -> np.ndarray:
        """Each haplotype's likelihood by its ancestry, which may have it from another's donors."""
        assert self.copies is not None
        rows = sharing[np.ix_(self.candidates, self.candidates)]
        rows = np.vstack([rows, np.full(len(rows), 1 / len(rows))]).astype(np.float32)
        return relative_likelihoods(self.copies) @ rows.T

    def log_emissions(self, model: LinkageModel) -> np.ndarray:
        """The weighted blend, shaped like `pairs`."""
        assert self.pairs is not None
        by_frequency, by_copying = model.weights_at(self.call_rate)
        scores = by_frequency * self.pairs
        if model.sharing is None or by_copying == 0:
            return scores
        if self.blocks is not None:
            scores[self.block_windows] += by_copying * self.blocks
        elif self.copies is not None:
            single = self.copied(model.sharing)
            # The phase is trusted within a window only, so both orders of the pair count.
            both = single[:, 0, :, :, None] * single[:, 1, :, None, :]
            scores += by_copying * np.log(both + both.swapaxes(2, 3)).mean(axis=0)
        return scores


def relative_likelihoods(copies: np.ndarray) -> np.ndarray:
    """Copying scores as likelihoods, relative to the best candidate's and never 0."""
    return np.exp(np.maximum(copies - copies.max(axis=3, keepdims=True), -30))
