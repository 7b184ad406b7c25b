"""X that stays on disk or on a cluster. Its products are sums and maps over blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np

from skancestry._kernels._cluster import cluster_is_set, compute_in_waves
from skancestry._kernels._convert import as_matrix, concatenate
from skancestry._kernels._matrix import Matrix
from skancestry._kernels._memory import free_memory, require_memory

T = TypeVar("T")
Reader = Callable[[np.ndarray, np.ndarray], Matrix]
Job = tuple["LazyMatrix", Callable[[Matrix], T]]

# A matrix below this size is read once and kept, instead of being read for each product.
_MAX_BYTES_WORTH_LOADING = 1 << 26


@dataclass(frozen=True, eq=False, repr=False)
class LazyMatrix(Matrix):
    """A selection of the rows and columns of a source that is read on demand."""

    source: Any
    rows: np.ndarray
    columns: np.ndarray
    swap: np.ndarray
    phased: bool = False
    reads_likelihoods: bool = False

    @classmethod
    def from_reader(
        cls, read: Reader, shape: tuple[int, int], phased: bool = False, likelihoods: bool = False
    ) -> LazyMatrix:
        """Wrap a reader: ``read(rows, columns)`` takes ascending indices and returns a `Matrix`.

        It must pickle, to be sent to a cluster.
        """
        rows, columns = map(np.arange, shape)
        return cls(read, rows, columns, np.zeros(shape[1], bool), phased, likelihoods)

    @classmethod
    def from_dask(cls, array: Any) -> LazyMatrix:
        """Wrap a Dask array of any real numbers, with NaN or a mask for missing."""
        return cls.from_reader(array, array.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def is_phased(self) -> bool:
        return self.phased

    @property
    def has_likelihoods(self) -> bool:
        return self.reads_likelihoods

    @property
    def is_distributed(self) -> bool:
        # Likelihoods lie in a temporary file, which a cluster cannot open.
        return (cluster_is_set() and not self.has_likelihoods) or not callable(self.source)

    @property
    def _bytes_in_memory(self) -> float:
        return math.prod(self.shape) * (4 if self.has_likelihoods else 1 / 4)

    @property
    def is_worth_loading(self) -> bool:
        """Whether it is so small that reading it once beats reading it for each product."""
        return not self.is_distributed and self._bytes_in_memory < _MAX_BYTES_WORTH_LOADING

    def values_outside_dosages(self) -> frozenset[float]:
        return frozenset() if callable(self.source) else self._values_outside_dosages

    @cached_property
    def _values_outside_dosages(self) -> frozenset[float]:
        return frozenset().union(*self.map_columns(methodcaller("values_outside_dosages")))

    def take(self, rows: Any = None, columns: Any = None) -> LazyMatrix:
        rows, columns = (slice(None) if index is None else index for index in (rows, columns))
        return replace(
            self, rows=self.rows[rows], columns=self.columns[columns], swap=self.swap[columns]
        )

    def align(self, source: np.ndarray, swap: np.ndarray) -> LazyMatrix:
        columns = np.where(source < 0, -1, self.columns[source])
        return replace(self, columns=columns, swap=self.swap[source] ^ np.asarray(swap, bool))

    def load(self) -> Matrix:
        n, p = self.shape
        require_memory(
            2 * self._bytes_in_memory, f"Loading {n:,} samples by {p:,} SNPs", "Use fewer SNPs."
        )
        if n * p == 0:
            return as_matrix(np.zeros((n, p), np.int8))
        return concatenate(list(self.map_columns(methodcaller("load"))), axis=1)

    def for_many_passes(self) -> Matrix:
        fits = 4 * self._bytes_in_memory < free_memory()
        return self.load() if fits and not self.is_distributed else self

    def row_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        return zip(self.row_spans(), self.map_rows(methodcaller("load")))

    def column_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        return zip(self.column_spans(), self.map_columns(methodcaller("load")))

    def map_rows(self, function: Callable[[Matrix], T]) -> Iterator[T]:
        return self._run((self.take(rows=rows), function) for rows in self.row_spans())

    def map_columns(self, function: Callable[[Matrix], T]) -> Iterator[T]:
        return self._by_columns(lambda _: function)

    def to_array(self, dtype: Any = np.float64) -> np.ndarray:
        return self.load().to_array(dtype)

    def calls(self) -> np.ndarray:
        return self.load().calls()

    def haplotypes(self) -> np.ndarray:
        return self.load().haplotypes()

    def likelihoods(self) -> np.ndarray | None:
        return self.load().likelihoods() if self.has_likelihoods else None

    def call_counts(self) -> np.ndarray:
        return self._call_counts.copy()

    @cached_property
    def _call_counts(self) -> np.ndarray:
        return _total(self.map_columns(methodcaller("call_counts")))

    def effective_calls(self) -> np.ndarray:
        return _total(self.map_columns(methodcaller("effective_calls")))

    def column_moments(self) -> np.ndarray:
        return np.hstack(list(self.map_columns(methodcaller("column_moments"))))

    def group_sums(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, weights = np.empty((2, self.shape[1], Y.shape[1]))
        for part, result in zip(
            self.column_spans(), self.map_columns(methodcaller("group_sums", Y))
        ):
            sums[part], weights[part] = result
        return sums, weights

    def gram(self, mean: np.ndarray) -> np.ndarray:
        return _total(self._by_columns(lambda part: methodcaller("gram", mean[part])))

    def covariance(self, center: np.ndarray) -> np.ndarray:
        return _total(self.map_rows(methodcaller("covariance", center)))

    def dot(self, B: np.ndarray, center: np.ndarray) -> np.ndarray:
        return _total(self._by_columns(lambda part: methodcaller("dot", B[part], center[part])))

    def t_dot(self, A: np.ndarray, center: np.ndarray) -> np.ndarray:
        product = np.empty((self.shape[1], *A.shape[1:]))
        blocks = self._by_columns(lambda part: methodcaller("t_dot", A, center[part]))
        for part, block in zip(self.column_spans(), blocks):
            product[part] = block
        return product

    def _by_columns(self, job: Callable[[slice], Callable[[Matrix], T]]) -> Iterator[T]:
        return self._run((self.take(columns=part), job(part)) for part in self.column_spans())

    def _run(self, jobs: Iterable[Job[T]]) -> Iterator[T]:
        if not self.is_distributed:
            return (function(block._read()) for block, function in jobs)
        return compute_in_waves([block._task(function) for block, function in jobs])

    def _plan(self) -> tuple[np.ndarray, np.ndarray, _Arrangement]:
        """The distinct rows and columns to read, and how to turn them into this selection."""
        rows, row_order = np.unique(self.rows, return_inverse=True)
        # A block of only absent SNPs still reads one column, since readers need not handle an empty
        # index.
        columns = np.unique(self.columns[self.columns >= 0] if self.columns.max() >= 0 else 0)
        order = np.where(self.columns < 0, -1, np.searchsorted(columns, self.columns))
        return rows, columns, _Arrangement(row_order, order, self.swap)

    def _read(self) -> Matrix:
        rows, columns, arrange = self._plan()
        return arrange(self.source(rows, columns))

    def _task(self, function: Callable[[Matrix], T]) -> Any:
        from dask import delayed

        rows, columns, arrange = self._plan()
        if callable(self.source):
            block = delayed(_call)(self.source, rows, columns)
        else:
            block = delayed(as_matrix)(self.source[_compact(rows)][:, _compact(columns)])
        # Without traverse=False, Dask would take a model's data classes apart in search of tasks.
        steps = [delayed(step, traverse=False) for step in (function, arrange)]
        return delayed(_call)(steps[0], delayed(_call)(steps[1], block))


@dataclass(frozen=True)
class _Arrangement:
    """Reorders a block that was read in ascending order into the requested rows and columns."""

    rows: np.ndarray
    columns: np.ndarray
    swap: np.ndarray

    def __call__(self, block: Matrix) -> Matrix:
        if not np.array_equal(self.rows, np.arange(block.shape[0])):
            block = block.take(rows=self.rows)
        if self.swap.any() or not np.array_equal(self.columns, np.arange(block.shape[1])):
            block = block.align(self.columns, self.swap)
        return block


def _call(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


def _compact(index: np.ndarray) -> Any:
    """Increasing indices as a slice where they have no gap, which keeps Dask's graph small."""
    return slice(index[0], index[-1] + 1) if index[-1] - index[0] < len(index) else index


def _total(parts: Iterator[np.ndarray]) -> np.ndarray:
    total = np.require(next(parts), requirements="W")
    for part in parts:
        total += part
    return total
