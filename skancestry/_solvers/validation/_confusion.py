"""How often a population's haplotypes are best matched by each population's references.

A large set of references matches any haplotype better than a small one does. Unless the model
expects a small population's haplotypes to match the large ones too, it assigns even that
population's own animals to them. As in a Polya urn, the odds of a match are taken to be
proportional to the number of references.
"""

import numpy as np


def extend_to_untested(
    confusion: np.ndarray, sizes: np.ndarray, is_tested: np.ndarray
) -> np.ndarray:
    """Fill in the confusion's diagonal for the populations that had no reference to hold out.

    They get the tested populations' median odds, per reference, of matching themselves.
    """
    own = np.diag(confusion)
    rate = np.median((own / np.maximum(1 - own, 1e-3))[is_tested] / sizes[is_tested])
    others = confusion - np.diag(own)
    odds = _normalised(others) + np.diag(rate * sizes)
    return np.where((is_tested | (sizes == 0))[:, None], confusion, _normalised(odds))


def pooled_both_ways(confusion: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Symmetrise the confusion between each two populations, per unrelated reference.

    A few held-out animals measure it only roughly, and too low a value makes a sister breed look
    like an ancestor.
    """
    own = np.diag(np.diag(confusion))
    sizes = np.maximum(sizes, 1.0)
    per_reference = (confusion - own) / sizes
    return _normalised(own + (per_reference + per_reference.T) / 2 * sizes)


def resized(confusion: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Rescale the confusion from the populations' sizes in training to their full sizes."""
    return _normalised(confusion * np.maximum(after, 1) / np.maximum(before, 1))


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
