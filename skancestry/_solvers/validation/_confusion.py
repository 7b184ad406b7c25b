"""How often a population's haplotypes are best matched by each population's references.

Many references match anyone's haplotypes better than few do. Unless a small population may borrow
them, it loses even its own animals to the large ones. As in a Polya urn, the odds of a match are
taken to grow in proportion to the references.
"""

import numpy as np


def extend_to_untested(
    confusion: np.ndarray, sizes: np.ndarray, is_tested: np.ndarray
) -> np.ndarray:
    """Set the diagonal of the populations that could not spare their one reference."""
    own = np.diag(confusion)
    rate = np.median((own / np.maximum(1 - own, 1e-3))[is_tested] / sizes[is_tested])
    others = confusion - np.diag(own)
    odds = _normalised(others) + np.diag(rate * sizes)
    return np.where((is_tested | (sizes == 0))[:, None], confusion, _normalised(odds))


def pooled_both_ways(confusion: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Average what each of two populations shows of the other, per unrelated reference.

    A few held-out animals measure it roughly, and too low a value turns a sister breed into an
    ancestor.
    """
    own = np.diag(np.diag(confusion))
    sizes = np.maximum(sizes, 1.0)
    per_reference = (confusion - own) / sizes
    return _normalised(own + (per_reference + per_reference.T) / 2 * sizes)


def resized(confusion: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The confusion once the held-out references are back."""
    return _normalised(confusion * np.maximum(after, 1) / np.maximum(before, 1))


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
