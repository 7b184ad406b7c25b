"""Count alleles block by block, as the readers come upon them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from skancestry._kernels import MISSING

T = TypeVar("T")

# The readers hold about this many calls at a time before they pack them.
BLOCK_CALLS = 1 << 19
# A VCF's placeholders for any other allele.
ANY_OTHER_ALLELE = ("<NON_REF>", "<*>")
# The number given to an allele that a record does not name. No call has it.
UNNAMED_ALLELE = 127
# cyvcf2's and VCF Zarr's code for the absent second allele of a haploid call.
_NO_SECOND_COPY = -2


def block_length(width: int) -> int:
    """Return how many lines of ``width`` calls to take at a time, as a multiple of 64."""
    return 64 * min(max(1, BLOCK_CALLS // 64 // max(width, 1)), 256)


def keeps_phase(n_phased: np.ndarray, n_heterozygous: np.ndarray) -> bool:
    """Whether so few of the samples' heterozygotes lack a phase that they pass for switch errors.

    One unphased sample would hide in the total, so each may lack a tenth at most.
    """
    lacking = n_heterozygous - n_phased
    return bool(
        lacking.sum() <= 0.01 * n_heterozygous.sum() and (lacking <= 1 + 0.1 * n_heterozygous).all()
    )


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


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
