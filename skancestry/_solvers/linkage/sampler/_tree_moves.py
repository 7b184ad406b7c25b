"""Moves among the populations of eight great-grandparents.

There are three, and each is reversible by itself:

* *replace* gives a new population to a great-grandparent, or to a purebred grandparent or parent.
  It comes from the proposal matrix or is copied from elsewhere in the tree.
* *rename* gives every slot of one population to another that is not yet in the tree.
* *swap* exchanges two great-grandparents or two grandparents.

Every move treats mirror images alike, so a chain is a Markov chain on pedigrees with their mirror
images merged, and any one image stands for all.
"""

import numpy as np

from skancestry._kernels import jit

_SWAP_CHANCE = 0.2
_RENAME_CHANCE = 0.2
# The chance that a replacement is copied from elsewhere in the tree.
_COPY_CHANCE = 0.25
# The slots that a replacement covers, drawn evenly from this list.
_GROUP_SIZES = np.array([1] * 12 + [2] * 3 + [4])


@jit
def _join(left: int, right: int) -> int:
    """Hash two ancestors into their child, whichever is named first."""
    mixed = (min(left, right) * 0x2545F4914F6CDD1D + max(left, right) + 1) * 0x5851F42D4C957F2D
    return mixed ^ (mixed >> 29)


@jit
def pedigree_key(slots: np.ndarray) -> int:
    """A 64-bit hash that mirror images share."""
    first = _join(_join(slots[0], slots[1]), _join(slots[2], slots[3]))
    return _join(first, _join(_join(slots[4], slots[5]), _join(slots[6], slots[7])))


@jit
def pedigree_keys(slots: np.ndarray) -> np.ndarray:
    """The `pedigree_key` of each row."""
    keys = np.empty(len(slots), np.int64)
    for row in range(len(slots)):
        keys[row] = pedigree_key(slots[row])
    return keys


@jit(forceinline=True)
def search(ascending: np.ndarray, start: int, span: int, target: float) -> int:
    """The first place that holds `target` or more, or else the last. It has no branch to miss."""
    place = start
    while span > 1:
        place += (span >> 1) * (ascending[place + (span >> 1) - 1] < target)
        span -= span >> 1
    return place - start


@jit(forceinline=True)
def propose_tree(
    slots: np.ndarray, proposal: np.ndarray, cumulative: np.ndarray, move: float, choice: float
) -> float:
    """Change `slots`, given two uniform numbers; return the Hastings ratio, or 0 to reject."""
    bits = int(move * 2.0**50)  # Its low bits are independent of the choice of move.
    slot, other, level = bits & 7, (bits >> 3) & 7, (bits >> 6) & 15
    old, ratio = slots[slot], 1.0
    if move < _SWAP_CHANCE:
        slots[slot], slots[other] = slots[other], slots[slot]
        if level >= 12 and slot ^ other > 1:
            slots[slot ^ 1], slots[other ^ 1] = slots[other ^ 1], slots[slot ^ 1]
    else:
        renaming = move < _SWAP_CHANCE + _RENAME_CHANCE
        size = _GROUP_SIZES[level]
        start = slot & -size
        copying = 0.0 if renaming else _COPY_CHANCE
        row = min(old, len(proposal) - 1)
        if choice < copying:
            new = slots[(start + size + int(choice / copying * (8 - size))) & 7]
        else:
            new = search(
                cumulative,
                row * proposal.shape[1],
                proposal.shape[1],
                (choice - copying) / (1 - copying),
            )
        n_changed, old_elsewhere, new_elsewhere = 0, 0, 0
        for i in range(8):
            changes = (slots[i] == old) & (renaming | (i & -size == start))
            n_changed += changes
            old_elsewhere += (slots[i] == old) & (not changes)
            new_elsewhere += slots[i] == new
            slots[i] = new if changes else slots[i]
        per_copy = copying / (8 - size)
        backward = (1 - copying) * proposal[min(new, len(proposal) - 1), old]
        forward = (1 - copying) * proposal[row, new]
        ratio = (backward + per_copy * old_elsewhere) / (forward + per_copy * new_elsewhere)
        ratio *= new_elsewhere == 0 if renaming else n_changed == size
    return ratio
