"""Likelihoods that a reader comes upon SNP by SNP, kept in a temporary file if they are many."""

from __future__ import annotations

import threading
import weakref
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

import numpy as np

from skancestry._kernels._lazy import LazyMatrix
from skancestry._kernels._likelihoods import LikelihoodMatrix
from skancestry._kernels._matrix import Matrix

# Beyond this size the likelihoods go to a temporary file. A genome may come in forty files, which
# then stay under 1 GB together.
MAX_BYTES_IN_MEMORY = 1 << 24


class LikelihoodSpool:
    """Collects blocks of columns, and then reads any rows and columns of them."""

    def __init__(self, n_samples: int) -> None:
        self._n_samples, self._starts = n_samples, [0]
        self._held: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, block: LikelihoodMatrix) -> None:
        self._held.append(np.ascontiguousarray(block.planes))
        self._starts.append(self._starts[-1] + block.shape[1])
        if 4 * self._n_samples * self._starts[-1] > MAX_BYTES_IN_MEMORY:
            self._write()

    def matrix(self) -> Matrix:
        """All the blocks side by side."""
        if self._file is None:
            return LikelihoodMatrix(np.concatenate(self._held, axis=2))
        return LazyMatrix.from_reader(self, (self._n_samples, self._starts[-1]), likelihoods=True)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> LikelihoodMatrix:
        planes = np.empty((len(rows), 2, len(columns)), np.int16)
        bounds = np.searchsorted(columns, self._starts)
        for block in np.flatnonzero(np.diff(bounds)):
            part = slice(*bounds[block : block + 2])
            (start, stop) = self._starts[block : block + 2]
            read = np.empty((rows[-1] + 1 - rows[0], 2, stop - start), np.int16)
            self._read_into(read, 4 * (start * self._n_samples + rows[0] * (stop - start)))
            if len(read) > len(rows):
                read = read[rows - rows[0]]
            is_whole = part.stop - part.start == stop - start
            planes[:, :, part] = read if is_whole else read.take(columns[part] - start, axis=2)
        return LikelihoodMatrix(planes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the values themselves, since another process cannot open the temporary file."""
        everything = self(np.arange(self._n_samples), np.arange(self._starts[-1]))
        return getattr, (everything, "take")

    def _write(self) -> None:
        try:
            if self._file is None:
                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            while self._held:
                self._file.write(self._held.pop(0).data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                f"Cannot keep the likelihoods in {gettempdir()}: {error.strerror}. They take 4 "
                "bytes a sample and site. Set TMPDIR to a folder with room for them."
            ) from error

    def _read_into(self, array: np.ndarray, offset: int) -> None:
        file: Any = self._file
        with self._lock:
            file.seek(offset)
            file.readinto(array.data)
