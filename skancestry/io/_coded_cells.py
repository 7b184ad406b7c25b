"""The cells of wide rows as numbers, so that each distinct cell is parsed only once.

A Python string for each of a table's millions of cells would take several times as long.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skancestry._kernels import jit
from skancestry.io._hashing import EMPTY_HASH, extend_hash
from skancestry.io._text import CELL_BREAK, Line

# The byte between two cells.
_BREAK = ord(CELL_BREAK)


@dataclass(frozen=True)
class CodedCells:
    """The cell in row i and column j is ``words[codes[i, j]]``, and is on line ``lines[i]``."""

    lines: list[int]
    codes: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Line]) -> CodedCells:
        """Encode lines of equal width, whose cells `with_cell_breaks` has set apart."""
        text = CELL_BREAK.join([*(text for _, text in rows), ""]).encode()
        codes = np.empty((len(rows), rows[0][1].count(CELL_BREAK) + 1), np.int32)
        # These are sized for cells that all differ. The pages that stay unused cost no memory.
        slots = np.zeros(2 << codes.size.bit_length(), np.int32)
        hashes = np.empty(codes.size, np.uint64)
        spans = np.empty((codes.size, 2), np.int64)
        n_words = _number_cells(np.frombuffer(text, np.uint8), codes.ravel(), slots, hashes, spans)
        words = [text[start:stop].decode().strip() for start, stop in spans[:n_words].tolist()]
        return cls([line for line, _ in rows], codes, np.array(words, dtype=object))

    def column(self, at: int) -> list[str]:
        return self.words[self.codes[:, at]].tolist()

    def take(self, columns: Any) -> CodedCells:
        """These columns, with only the words that they hold."""
        codes = self.codes.take(columns, axis=1)
        is_used = np.zeros(len(self.words), bool)
        _renumber(codes.ravel(), is_used)
        return CodedCells(self.lines, codes, self.words[is_used])


@jit
def _number_cells(
    text: np.ndarray, codes: np.ndarray, slots: np.ndarray, hashes: np.ndarray, spans: np.ndarray
) -> int:
    """Give equal cells one code, and note where each word is first seen. Returns their number.

    ``slots`` is a hash table with linear probing, which holds a word's code plus one.
    """
    n_cells = 0
    n_words = 0
    start = 0
    value = EMPTY_HASH
    for at in range(len(text)):
        if text[at] != _BREAK:
            value = extend_hash(value, text[at])
            continue
        slot = np.int64(value) & (len(slots) - 1)
        while slots[slot] and hashes[slots[slot] - 1] != value:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            hashes[n_words] = value
            spans[n_words, 0] = start
            spans[n_words, 1] = at
            n_words += 1
            slots[slot] = n_words
        codes[n_cells] = slots[slot] - 1
        n_cells = n_cells + 1
        start = at + 1
        value = EMPTY_HASH
    return n_words


@jit
def _renumber(codes: np.ndarray, is_used: np.ndarray) -> None:
    """Mark the codes that occur, and close the gaps between them."""
    for code in codes:
        is_used[code] = True
    ranks = np.cumsum(is_used) - 1
    for at in range(len(codes)):
        codes[at] = ranks[codes[at]]
