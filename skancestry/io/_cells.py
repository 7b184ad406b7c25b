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
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, quoted, warn_of_dropped
from skancestry.io._packing import count_allele
from skancestry.io._text import heading

# Phrases that several readers' messages share.
DIPLOIDS_ONLY = "only diploids can be read"
MICROSATELLITES = "as microsatellites do. SNPs are needed."
# Calls with a lower GenCall score are read as missing. It is Illumina's customary limit for
# Infinium arrays.
MIN_GC_SCORE = 0.15
# The reasons for which calls are dropped, as a warning words them.
LOW_GC_SCORE = f"have a GC score under {MIN_GC_SCORE}"
THIRD_ALLELE = "have a third allele"

# The words for a missing call, without case or punctuation. They come from spreadsheets, R, and
# Axiom, KASP, TaqMan and Fluidigm software.
_NO_CALL = re.compile(
    r"|n|na|nan|null|none|nc|nocall\d?|otv\d?|zerocn|missing|unknown|fail(ed)?|invalid|bad"
    r"|uncall(ed|able)|und(etermined)?|noamp|nodata|ntc|dupe"
)
# The numbers that stand for a missing call among dosages.
_NO_DOSAGE = (-127, -9, -2, -1, 5, 9)
# One allele: bases, an array code, an insertion or deletion, a digit, or a VCF's symbolic one.
_ALLELE = re.compile("[ACGTN]+|[BDI1-4*]|DEL|INS|<[^<>]+>")
# A number that could be a dosage or one of the codes for a missing one.
_DOSAGE = re.compile(r"-?(\d|127)([.,]\d*)?(E[-+]?\d+)?|[.,]\d+")
# A call of more than two alleles.
_POLYPLOID = re.compile(r"[ABCGT]{3,8}|\w([/|:]\w){2,}|[34](\.0*)?")
# A call of two alleles.
_PAIR = re.compile(r"[ABCDGIT][/|:_ ]?[ABCDGIT](\|.*)?|[012][/|][012]|[12]{2}")
# A microsatellite's call, which is two fragment lengths.
_TWO_LENGTHS = re.compile(r"\d{2,3}[/|:_ -]\d{2,3}|\d{6}")
# The GC score that may follow a call, as in AG|0.83.
_SCORE = re.compile(r"\|(\d*[.,]\d+|NAN)$")


def is_no_call(cell: str) -> bool:
    return bool(_NO_CALL.fullmatch(heading(cell)))


def is_call(cell: str) -> bool:
    """Whether a cell looks like a call or a no-call, and so unlike a heading."""
    return cell in ("NA", "--", "NoCall") or bool(
        _PAIR.fullmatch(cell) or re.fullmatch(r"[012]([.,]\d+)?", cell)
    )


class Unreadable(Exception):
    """A cell that holds no call. The reader adds its place."""


class AlleleCounter:
    """Learns each SNP's two alleles from its calls, and counts the first of them.

    Alleles are numbered from 1, and 0 is missing. A call with a third allele is missing.
    """

    def __init__(self) -> None:
        self._numbers = {NO_ALLELE: 0}
        self._known = np.zeros((2, 0), np.int32)
        self.n_third_alleles = 0

    def number(self, allele: str) -> int:
        allele = allele.strip().upper()
        if allele == "0" or (allele != "*" and is_no_call(allele)):
            return 0
        if not _ALLELE.fullmatch(allele):
            raise Unreadable(f"{quoted(allele)} is not an allele")
        return self._numbers.setdefault(allele, len(self._numbers))

    def pair(self, cell: str) -> tuple[int, int]:
        """The numbers of the two alleles in a cell. A haploid call is missing."""
        call = _SCORE.sub("", cell.upper())
        if is_no_call(call) or call in (*"0ABCDGIT", "-9", "-1") or _has_low_score(cell):
            return 0, 0
        alleles = re.split(r"\s*[/|:_ ]\s*", call) if len(call) > 2 else list(call)
        # 0/1 numbers the alleles as in a VCF, where 0/0 is a call.
        if len(alleles) != 2 or sorted(alleles) == ["0", "1"] or _TWO_LENGTHS.fullmatch(call):
            raise _unreadable(cell, "is not a pair of alleles such as AG or A/G")
        return self.number(alleles[0]), self.number(alleles[1])

    def count(self, snps: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Dosages of pairs of allele numbers, whose SNPs ``snps`` broadcasts to."""
        if snps.max() >= self._known.shape[1]:
            self._known = np.pad(self._known, ((0, 0), (0, snps.max() + 1)))
        for slot in self._known:
            for alleles in (first, second):
                new = (slot[snps] == 0) & (alleles != 0) & (alleles != self._known[0, snps])
                # Assign in reverse, so that the allele that comes first in the file is written last
                # and wins.
                slot[np.broadcast_to(snps, new.shape)[new][::-1]] = alleles[new][::-1]
        known = self._known[:, snps]
        calls = count_allele(first, second, *np.where(known == 0, -1, known))
        self.n_third_alleles += int(np.count_nonzero((calls < 0) & (first != 0) & (second != 0)))
        return calls

    def alleles(self, n_snps: int) -> dict[str, Any]:
        """The columns ``counted`` and ``other`` of the variant table."""
        counted, other = np.array(list(self._numbers), dtype=object)[self._known[:, :n_snps]]
        return {"counted": counted, "other": other}


class CallGrid:
    """Collects the lines of a table, each of which is a SNP or else a sample.

    ``names`` are those of the columns, and ``spell`` turns a format's codes into ordinary cells.
    """

    def __init__(
        self,
        path: Path,
        snps_in_rows: bool,
        names: Sequence[str] = (),
        spell: Callable[[str], str] = str,
    ) -> None:
        self.counter = AlleleCounter()
        self.holds_pairs: bool | None = None
        self.numbers_seen: set[float] = set()
        self._path = path
        self._snps_in_rows = snps_in_rows
        self._names = names
        self._spell = spell
        self._blocks: list[Matrix] = []
        self._n_rows = self._n_low_scores = 0

    def add_cells(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        """Take the cells of some lines, one line after another."""
        codes, distinct = pd.factorize(np.array(cells, dtype=object))
        self.add_coded(CodedCells(list(lines), codes.reshape(len(lines), -1), distinct))

    def add_coded(self, cells: CodedCells) -> None:
        """Add the cells of some lines. Each of their ``words`` must occur among them."""
        codes, distinct, lines = cells.codes, cells.words, cells.lines

        def parsed(parse: Callable[[str], Any]) -> np.ndarray:
            return decode(self._path, parse, codes, distinct, lines, self._names)

        distinct = parsed(self._spell).tolist()
        if self.holds_pairs is None:
            self.holds_pairs = _mostly_pairs(distinct, np.bincount(codes.ravel()))
        if self.holds_pairs:
            self.add_pairs(*parsed(self.counter.pair).astype(np.int32).T[:, codes])
            if any(is_low := list(map(_has_low_score, distinct))):
                self._n_low_scores += int(np.take(is_low, codes).sum())
        else:
            block = parsed(self._dosage).astype(np.float32).take(codes)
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
        dropped = {LOW_GC_SCORE: self._n_low_scores, THIRD_ALLELE: self.counter.n_third_alleles}
        warn_of_dropped(self._path, dropped)
        if not matrix.call_counts().any():
            problem = "every call is missing. A call is a dosage, or a pair of alleles such as AG."
            raise fault(self._path, None, problem)
        return matrix

    def _dosage(self, cell: str) -> float:
        if is_no_call(cell):
            return np.nan
        value = float(cell.replace(",", ".")) if _DOSAGE.fullmatch(cell.upper()) else np.inf
        if not (0 <= value <= 2 or value in _NO_DOSAGE):
            raise _unreadable(cell, "is neither a dosage from 0 to 2 nor NA")
        self.numbers_seen.add(np.ceil(value))
        return value if 0 <= value <= 2 else np.nan


def decode(
    path: Path,
    parse: Callable[[str], Any],
    codes: np.ndarray,
    distinct: Any,
    lines: Any,
    names: Sequence[str] = (),
) -> np.ndarray:
    """Parse each distinct cell once. ``codes`` has a row for each of ``lines``."""
    values = []
    for code, cell in enumerate(distinct):
        try:
            values.append(parse(cell))
        except Unreadable as problem:
            row, *column = np.argwhere(codes == code)[0]
            place = f" (column {quoted(names[column[0]])})" if names else ""
            raise fault(path, lines[row], f"{problem}{place}.") from None
    return np.array(values, dtype=object if isinstance(values[0], str) else None)


def _unreadable(cell: str, problem: str) -> Unreadable:
    if _TWO_LENGTHS.fullmatch(cell):
        return Unreadable(f"{quoted(cell)} looks like a microsatellite, and SNPs are needed")
    ploidy = f", and {DIPLOIDS_ONLY}" if _POLYPLOID.fullmatch(cell.upper()) else ""
    return Unreadable(f"{quoted(cell)} {problem}{ploidy}")


def _has_low_score(cell: str) -> bool:
    """Return whether a cell such as AG|0.83 is a call whose GC score is too low."""
    score = _SCORE.search(cell)
    is_low = score is not None and float(score[1].replace(",", ".")) < MIN_GC_SCORE
    return is_low and not is_no_call(cell.partition("|")[0])


def _mostly_pairs(distinct: list[str], counts: np.ndarray) -> bool:
    n_numbers = counts[[bool(_DOSAGE.fullmatch(cell.upper())) for cell in distinct]].sum()
    n_called = counts[[not is_no_call(cell) for cell in distinct]].sum()
    return bool(2 * n_numbers <= n_called)
