"""The 64-bit FNV-1a hash, by which compiled loops tell short texts apart."""

import numpy as np

from skancestry._kernels import jit

EMPTY_HASH = np.uint64(0xCBF29CE484222325)
_FACTOR = np.uint64(0x100000001B3)


@jit
def extend_hash(value: np.uint64, byte: int) -> np.uint64:
    """The hash of a text, from that of all but its last byte."""
    return (value ^ np.uint64(byte)) * _FACTOR
