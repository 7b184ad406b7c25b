"""The 64-bit FNV-1a hash, by which compiled loops tell short texts apart."""

import numpy as np

from skancestry._kernels import jit

# FNV's offset basis, which is the hash of the empty text.
EMPTY_HASH = np.uint64(0xCBF29CE484222325)
# FNV's 64-bit prime.
_FACTOR = np.uint64(0x100000001B3)


@jit
def extend_hash(value: np.uint64, byte: int) -> np.uint64:
    """Return the hash of a text, given its last `byte` and the hash `value` of those before."""
    return (value ^ np.uint64(byte)) * _FACTOR
