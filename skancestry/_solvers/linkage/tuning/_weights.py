"""Learn how far to trust allele frequencies and haplotypes, from first crosses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._solvers.linkage.likelihood._haplotypes import PHASING_WINDOW
from skancestry._solvers.linkage.likelihood._tables import donor_matches
from skancestry._solvers.linkage.tuning._first_crosses import FirstCross
from skancestry._solvers.scorers._tempering import fit_powers, log_loss

# In cM: the short tracts for which the weights are learned.
_SHORT = 15
# In cM: an ancestor's parts of the chromosomes, for which the tempering is learned.
_LONG = (60, 240)
# No window is sharpened by more than this.
_MAX_SHARPENING = 4
# One founder of the wrong population can make long stretches look worthless.
_MIN_TEMPERING = 0.25


class Weighing(NamedTuple):
    """The two likelihoods' powers, a factor on them for long stretches, and the log loss."""

    weights: np.ndarray
    tempering: float
    sharpening: float
    loss: float


def learn_weights(
    crosses: list[FirstCross], confusion: np.ndarray | None, window_size: float
) -> Weighing:
    """The powers that best name one parent, given the other. Haplotypes need a `confusion`."""
    # Windows that are finer than usual, or unlinked, are counted as usual ones.
    size = np.fmax(window_size, PHASING_WINDOW)
    short, *long = (int(length / size + 0.5) or 1 for length in (_SHORT, *_LONG))
    ratios = [_against_each_candidate(cross, confusion) for cross in crosses]
    best = fit_powers(ratios, (short,))
    blends = [np.tensordot(best.astype(np.float32), each, 1)[None] for each in ratios]
    tempering = float(fit_powers(blends, tuple(long))[0])
    sharpening = float(fit_powers([each[:, ::short] for each in blends], (1,), _MAX_SHARPENING)[0])
    return Weighing(
        weights=np.pad(best, (0, 2 - len(best))),
        tempering=max(tempering, _MIN_TEMPERING),
        sharpening=max(sharpening, 1.0),
        loss=log_loss(ratios, (short,), best),
    )


def _against_each_candidate(cross: FirstCross, confusion: np.ndarray | None) -> np.ndarray:
    """Log-likelihood ratios for one parent and then the other, with the true population first.

    The shape is (1 or 2 kinds of evidence, 2 n_windows, c).
    """
    tables = []
    for parent in range(2):
        kinds = np.zeros((1 if confusion is None else 2, *cross.by_frequency.shape[1:]), np.float32)
        kinds[0] = cross.by_frequency[parent]
        if confusion is not None and cross.has_haplotypes:
            matches = donor_matches(confusion, cross.candidates)[:-2]
            by_population = cross.donor_likelihoods(matches[1 - parent]) @ matches.T
            windows = cross.haplotypes.block_windows
            kinds[1, slice(None) if windows is None else windows] = np.log(by_population).mean(
                axis=0
            )
        tables.append(np.roll(kinds, -parent, axis=2))
    scores = np.concatenate(tables, axis=1)
    return scores - scores[..., :1]
