"""Pack calls block by block, as the readers come upon them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from skancestry._kernels import MISSING, PackedMatrix, run_chunks

T = TypeVar("T")

BLOCK_CALLS = 1 << 19
# A VCF's placeholders for any other allele, and a number that no call of an allele has.
ANY_OTHER_ALLELE = ("<NON_REF>", "<*>")
UNNAMED_ALLELE = 127
_NO_SECOND_COPY = -2
_BIT_VALUES = (1 << np.arange(8, dtype=np.uint8))[:, None]


def block_length(width: int) -> int:
    """How many lines of ``width`` calls to take at a time: whole words of bits."""
    return 64 * min(max(1, BLOCK_CALLS // 64 // max(width, 1)), 256)


def keeps_phase(n_phased: int, n_heterozygous: int) -> bool:
    """Whether so few heterozygous calls lack a phase that they pass for switch errors."""
    return bool(n_phased > 0.99 * n_heterozygous)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def pack_snp_rows(calls: np.ndarray, first_copy: np.ndarray | None = None) -> PackedMatrix:
    """Pack int8 calls of shape (n_snps, n_samples), in which any odd negative is missing.

    ``first_copy`` gives the phase: whether the first copy has the counted allele. Packing
    before transposing leaves an eighth of the bytes to transpose.
    """
    p, n = calls.shape
    planes = np.empty((n, 2 if first_copy is None else 3, -(-p // 64)), np.uint64)

    def pack(start: int, stop: int) -> None:
        block = calls[start:stop].view(np.uint8)
        bits = [(block & 1) == 0, block > 1]
        if first_copy is not None:
            bits.append((block == 1) & first_copy[start:stop])
        for plane, plane_bits in enumerate(bits):
            planes[:, plane, start // 64 : -(-stop // 64)] = _words(plane_bits)

    run_chunks(pack, p, size=block_length(n))
    return PackedMatrix(planes, p)


def _words(bits: np.ndarray) -> np.ndarray:
    if len(bits) % 64:
        bits = np.pad(bits, ((0, -len(bits) % 64), (0, 0)))
    octets = bits.view(np.uint8).reshape(-1, 8, bits.shape[1])
    octets *= _BIT_VALUES
    return np.ascontiguousarray(np.bitwise_or.reduce(octets, axis=1).T).view(np.uint64)


def count_allele(
    first: np.ndarray, second: np.ndarray, counted: object, other: object
) -> np.ndarray:
    """Copies of ``counted`` in pairs of allele codes; missing if either is not one of the two."""
    first_counts, second_counts = first == counted, second == counted
    called = (first_counts | (first == other)) & (second_counts | (second == other))
    copies = first_counts.view(np.int8) + second_counts.view(np.int8)
    return copies | (called.view(np.int8) + np.int8(MISSING))


def count_alt(first: np.ndarray, second: np.ndarray, alt: object) -> np.ndarray:
    """Copies of a VCF's allele number ``alt`` beside REF. A haploid call counts twice."""
    return count_allele(first, np.where(second == _NO_SECOND_COPY, first, second), alt, 0)
