"""The interface that packed, dense, on-disk and distributed X share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# A missing call in an int8 array.
MISSING = -1
# The codes that other programs use for a missing call. They must never be read as dosages.
MISSING_CODES = (-127, -9, -1, 3, 9)
# The number of entries in a block of rows or columns, which bounds the memory of a pass over X.
BLOCK_ENTRIES = 1 << 25
# The most columns in a block of columns.
MAX_BLOCK_WIDTH = 1 << 14
# The most rows in a block of rows.
MAX_BLOCK_HEIGHT = 1 << 12
# A sample counts as shallow if its reads are worth less than this fraction of its calls. That is a
# depth of about 10, at which calls lose one heterozygote in 75.
_MIN_RELIABILITY = 0.98


def spans(n: int, step: int) -> list[slice]:
    """Consecutive slices of at most ``step`` that cover ``range(n)``."""
    return [slice(start, min(start + step, n)) for start in range(0, n, step)]


class Matrix(ABC):
    """An immutable samples-by-SNPs matrix with missing entries.

    The products are those of X minus ``center``, in which a missing entry counts as zero.
    """

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    def is_phased(self) -> bool:
        return False

    @property
    def has_likelihoods(self) -> bool:
        return False

    @property
    def is_dosage(self) -> bool:
        """Whether every entry lies in [0, 2]."""
        return not self.values_outside_dosages()

    def values_outside_dosages(self) -> frozenset[float]:
        """The missing-value codes among the entries, and NaN for any other outside [0, 2]."""
        return frozenset()

    @abstractmethod
    def take(self, rows: Any = None, columns: Any = None) -> Matrix:
        """Select by slice, integer array or mask."""

    @abstractmethod
    def align(self, source: np.ndarray, swap: np.ndarray) -> Matrix:
        """Column j of the result is column ``source[j]``, or missing where that is -1.

        Where ``swap[j]`` is true it counts the other allele.
        """

    @abstractmethod
    def load(self) -> Matrix:
        """Return this matrix in memory."""

    @abstractmethod
    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        """Floats, with NaN for missing."""

    @abstractmethod
    def calls(self) -> np.ndarray:
        """int8, with -1 for missing and fractional dosages rounded."""

    def haplotypes(self) -> np.ndarray:
        """int8 of shape (n, 2, p), with -1 for missing."""
        raise ValueError("These genotypes are not phased.")

    def likelihoods(self) -> np.ndarray | None:
        """Return the likelihoods of 0, 1 and 2 copies, (n, p, 3) float32, or None for calls.

        Each site's largest is 1, and all three are 1 where it has no reads.
        """
        return None

    def for_many_passes(self) -> Matrix:
        """Return this matrix, loaded into memory if it fits there with room to spare."""
        return self

    def missing(self) -> np.ndarray:
        """Which entries are missing."""
        return np.isnan(self.to_array(np.float32))

    def gaps(self) -> np.ndarray:
        """The flat indices of the missing entries."""
        return np.flatnonzero(self.missing())

    def without_phase(self) -> Matrix:
        return self.load().without_phase() if self.is_phased else self

    @abstractmethod
    def call_counts(self) -> np.ndarray:
        """The number of entries that are not missing, per row."""

    def effective_calls(self) -> np.ndarray:
        """Return each row's equivalent number of certain calls. One read counts as half."""
        return self.call_counts()

    def is_shallow(self) -> np.ndarray:
        """Whether each row has too few reads a site for its calls to be trusted."""
        return self.effective_calls() < _MIN_RELIABILITY * self.call_counts()

    @abstractmethod
    def column_moments(self) -> np.ndarray:
        """Per column: the number of calls, their mean and their sum of squares about it; (3, p)."""

    @abstractmethod
    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Xᵀ Y over the called entries, and the sum of Y over the same; each (p, b)."""

    @abstractmethod
    def gram(self, mean: np.ndarray) -> np.ndarray:
        """X Xᵀ about the columns' own ``mean``."""

    def rough_gram(self, mean: np.ndarray) -> np.ndarray | None:
        """`gram` to single precision, or None where that would save little."""
        return None

    @abstractmethod
    def covariance(self, center: np.ndarray) -> np.ndarray:
        """Xᵀ X."""

    @abstractmethod
    def dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        """X B."""

    def rough_dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        """`dot` to at least single precision."""
        return self.dot(B, center)

    @abstractmethod
    def t_dot(self, A: np.ndarray, center: np.ndarray) -> np.ndarray:
        """Xᵀ A."""

    def fingerprint(self) -> bytes | None:
        """Return a digest of the content, or None where that is not cheap to compute."""
        return None

    @property
    def _block_entries(self) -> int:
        """The entries in a block: fewer for likelihoods, which expand to three floats each."""
        return BLOCK_ENTRIES // 4 if self.has_likelihoods else BLOCK_ENTRIES

    def row_spans(self) -> list[slice]:
        n, p = self.shape
        return spans(n, min(MAX_BLOCK_HEIGHT, max(16, self._block_entries // max(p, 1))))

    def column_spans(self) -> list[slice]:
        n, p = self.shape
        return spans(p, min(MAX_BLOCK_WIDTH, max(1, self._block_entries // max(n, 1) // 64) * 64))

    def row_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Blocks of rows, in memory, with their place."""
        return ((rows, self.take(rows=rows).load()) for rows in self.row_spans())

    def column_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Blocks of columns, in memory, with their place."""
        return ((part, self.take(columns=part).load()) for part in self.column_spans())

    def map_rows(self, function: Callable[[Matrix], T]) -> Iterator[T]:
        """``function`` of each block of rows, in order; on the cluster where X is distributed."""
        return (function(block) for _, block in self.row_blocks())

    def map_columns(self, function: Callable[[Matrix], T]) -> Iterator[T]:
        """``function`` of each block of columns, in order."""
        return (function(block) for _, block in self.column_blocks())
