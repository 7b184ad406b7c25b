"""Turn the hard labels of windows into posteriors, allowing for runs of errors and phase flips."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import record
from skancestry._solvers.decoders._chain import flip_chain
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.windows._references import confusion_matrix

# The EM steps that fit the smoother to held-out labels.
_TRAINING_STEPS = 20
# The EM steps that estimate a sample's shares from its labels.
_MIXTURE_STEPS = 30
# At most this many populations are decoded, since the chain's cost is the square of their number.
_MAX_STATES = 16


@record
@dataclass(frozen=True, eq=False)
class LabelSmoother:
    """How labels follow from ancestry.

    Attributes
    ----------
    repeat : float
        The probability that a window repeats the previous window's label, whatever its ancestry.
    confusion : ndarray of shape (n_populations, n_populations)
        Otherwise, the chance that a window of the row's population gets the column's label.
    """

    repeat: float
    confusion: np.ndarray

    @classmethod
    def fit(cls, windows: np.ndarray, n_populations: int) -> LabelSmoother:
        """Fit by EM to three rows: windows' true populations, labels, and previous labels or -1."""
        truth, labels, previous = windows
        repeated = np.zeros(len(labels))
        repeat = 0.5
        for _ in range(_TRAINING_STEPS):
            counts = np.bincount(truth * n_populations + labels, 1 - repeated, n_populations**2)
            confusion = confusion_matrix(counts.reshape(n_populations, n_populations))
            repeated = repeat * (labels == previous)
            repeated /= repeated + (1 - repeat) * confusion[truth, labels]
            repeat = repeated.sum() / (np.count_nonzero(previous >= 0) + 1)
        return cls(float(repeat), confusion)

    def emissions(self, labels: np.ndarray, gaps: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Return the emissions for `flip_chain`, from `labels`, (2, n_windows) with -1 for none."""
        previous = np.where(np.isinf(gaps), -1, np.roll(labels, 1, axis=1))
        previous = np.stack([previous.T, previous.T[:, ::-1]], axis=1)[..., None]
        own = labels.T[:, None, :]
        repeat = self.repeat * (previous >= 0)
        drawn = self.confusion[states].T[own]
        found = repeat * (own[..., None] == previous) + (1 - repeat) * drawn
        return np.ascontiguousarray(np.where(own[..., None] < 0, 1, found))

    def posteriors(self, labels: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, Copies]:
        """The likeliest populations, and each copy's posteriors among them."""
        shares = self._mixture(labels)
        states = np.argsort(-shares)[:_MAX_STATES]
        return states, flip_chain(self.emissions(labels, gaps, states), gaps, shares[states])

    def _mixture(self, labels: np.ndarray) -> np.ndarray:
        """The shares that best explain the labels' counts, by EM."""
        n = len(self.confusion)
        counts = np.bincount(labels[labels >= 0], minlength=n) + 1 / n
        shares = np.ones(n)
        for _ in range(_MIXTURE_STEPS):
            shares *= self.confusion @ (counts / (shares @ self.confusion)) / counts.sum()
        return shares
