"""Turn calls written as text (``AG``, ``A/G``, ``1``, ``0.93``) into packed dosages."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes._variants import NO_ALLELE
from skancestry._kernels import Matrix, PackedMatrix, as_matrix, concatenate
from skancestry.io._faults import fault, quoted
from skancestry.io._packing import count_allele

_UNCALLED_ALLELE = {"", "0", "-", ".", "N", "?"}
_NO_CALL = {
    "",
    ".",
    "-",
    "--",
    "---",
    "?",
    "NA",
    "N/A",
    "#N/A",
    "NAN",
    "NULL",
    "NC",
    "NOCALL",
    "OTV",
}
_NO_DOSAGE = (-127, -9, -2, -1, 5, 9)
_ALLELE = re.compile("[ACGT]+|[BDI1-4*]")
_DOSAGE = re.compile(r"-?(\d|127)([.,]\d*)?(E[-+]?\d+)?|[.,]\d+")
_SCORE = re.compile(r"\|(\d*[.,]\d+|NAN)$")


class Unreadable(Exception):
    """A cell that holds no call. The reader adds its place."""


class AlleleCounter:
    """Learns each SNP's two alleles from its calls, and counts the first of them.

    Alleles are numbered from 1, and 0 is missing. A call with a third allele is missing.
    """

    def __init__(self) -> None:
        self._numbers = {NO_ALLELE: 0}
        self._known = np.zeros((2, 0), np.int32)

    def number(self, allele: str) -> int:
        allele = allele.strip().upper()
        if allele in _UNCALLED_ALLELE:
            return 0
        if not _ALLELE.fullmatch(allele):
            raise Unreadable(f"{quoted(allele)} is not an allele")
        return self._numbers.setdefault(allele, len(self._numbers))

    def pair(self, cell: str) -> tuple[int, int]:
        """The numbers of the two alleles in a cell. A haploid call is missing."""
        call = _SCORE.sub("", cell.upper())
        if call in _NO_CALL or call in _UNCALLED_ALLELE or call in tuple("ABCDGIT"):
            return 0, 0
        alleles = re.split(r"\s*[/|:_ ]\s*", call) if len(call) > 2 else list(call)
        # 0/1 numbers the alleles as in a VCF, where 0/0 is a call.
        if len(alleles) != 2 or sorted(alleles) == ["0", "1"]:
            raise Unreadable(f"{quoted(cell)} is not a pair of alleles such as AG or A/G")
        return self.number(alleles[0]), self.number(alleles[1])

    def count(self, snps: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Dosages of pairs of allele numbers, whose SNPs ``snps`` broadcasts to."""
        if snps.max() >= self._known.shape[1]:
            self._known = np.pad(self._known, ((0, 0), (0, snps.max() + 1)))
        for slot in self._known:
            for alleles in (first, second):
                new = (slot[snps] == 0) & (alleles != 0) & (alleles != self._known[0, snps])
                # Backwards, so that the allele that comes first is written last.
                slot[np.broadcast_to(snps, new.shape)[new][::-1]] = alleles[new][::-1]
        known = self._known[:, snps]
        return count_allele(first, second, *np.where(known == 0, -1, known))

    def alleles(self, n_snps: int) -> dict[str, Any]:
        """The columns ``counted`` and ``other`` of the variant table."""
        counted, other = np.array(list(self._numbers), dtype=object)[self._known[:, :n_snps]]
        return {"counted": counted, "other": other}


class CallGrid:
    """Collects the lines of a table, each of which is a SNP or else a sample."""

    def __init__(self, path: Path, snps_in_rows: bool) -> None:
        self.counter = AlleleCounter()
        self.holds_pairs: bool | None = None
        self.numbers_seen: set[float] = set()
        self._path, self._snps_in_rows = path, snps_in_rows
        self._blocks: list[Matrix] = []
        self._n_rows = 0

    def add_cells(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        """Take the cells of some lines, one line after another."""
        codes, distinct = pd.factorize(np.array(cells, dtype=object))
        if self.holds_pairs is None:
            self.holds_pairs = _mostly_pairs(distinct, np.bincount(codes))
        codes = codes.reshape(len(lines), -1)
        if self.holds_pairs:
            pairs = decode(self._path, self.counter.pair, codes, distinct, lines)
            self.add_pairs(*pairs.astype(np.int32).T[:, codes])
        else:
            dosages = decode(self._path, self._dosage, codes, distinct, lines)
            block = dosages.astype(np.float32)[codes]
            self._blocks.append(as_matrix(block.T if self._snps_in_rows else block))

    def add_pairs(self, first: np.ndarray, second: np.ndarray) -> None:
        """Take allele numbers, with a row for each line."""
        if self._snps_in_rows:
            snps = self._n_rows + np.arange(len(first))[:, None]
            self._blocks.append(PackedMatrix.from_snp_rows(self.counter.count(snps, first, second)))
        else:
            calls = self.counter.count(np.arange(first.shape[1]), first, second)
            self._blocks.append(PackedMatrix.from_calls(calls))
        self._n_rows += len(first)

    def matrix(self) -> Matrix:
        if not self._blocks:
            raise fault(self._path, None, "the file holds no calls.")
        matrix = concatenate(self._blocks, axis=int(self._snps_in_rows))
        if not matrix.call_counts().any():
            problem = "every call is missing. A call is a dosage, or a pair of alleles such as AG."
            raise fault(self._path, None, problem)
        return matrix

    def _dosage(self, cell: str) -> float:
        if cell.upper() in _NO_CALL:
            return np.nan
        value = float(cell.replace(",", ".")) if _DOSAGE.fullmatch(cell.upper()) else np.inf
        if not (0 <= value <= 2 or value in _NO_DOSAGE):
            raise Unreadable(f"{quoted(cell)} is neither a dosage from 0 to 2 nor NA")
        self.numbers_seen.add(np.ceil(value))
        return value if 0 <= value <= 2 else np.nan


def decode(
    path: Path, parse: Callable[[str], Any], codes: np.ndarray, distinct: Any, lines: Any
) -> np.ndarray:
    """Parse each distinct cell once. ``codes`` has a row for each of ``lines``."""
    values = []
    for code, cell in enumerate(distinct):
        try:
            values.append(parse(cell))
        except Unreadable as problem:
            raise fault(path, lines[np.argwhere(codes == code)[0, 0]], f"{problem}.") from None
    return np.array(values)


def _mostly_pairs(distinct: np.ndarray, counts: np.ndarray) -> bool | None:
    cells = [cell.upper() for cell in distinct]
    n_numbers = counts[[bool(_DOSAGE.fullmatch(cell)) for cell in cells]].sum()
    n_called = counts[[cell not in _NO_CALL for cell in cells]].sum()
    return bool(2 * n_numbers <= n_called)
