"""Loci whose two alleles are written apart, as the programs of population genetics do.

GENEPOP, STRUCTURE, GenAlEx, rubias and GT-seq files all come down to `Loci`.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._alleles import LETTER_OF_DIGIT
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import NO_ALLELE, add_notes, folded_ids, make_variants
from skancestry._kernels import PackedMatrix
from skancestry._wording import some_of
from skancestry.io._cells import MICROSATELLITES, Unreadable, decode, is_no_call
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, quoted
from skancestry.io._packing import count_allele

# A numbered allele. A data frame writes 1 as 1.0 in a column that has gaps.
_NUMBER = re.compile(r"(-?\d{1,9})(\.0*)?")
# Bases, array codes, insertions and deletions, and the X and Y of a marker of sex.
_LETTER = re.compile(r"[ACGTBDIXY*]|DEL|INS")
# A panel of SNPs needs at most this many allele names: four bases, an insertion and a deletion.
_MOST_SNP_ALLELES = 6
# 0 is an allele if it is in this fraction of the heterozygotes. As one of four bases it is in about
# half. As a code for missing it is only in the rare calls of which one allele failed.
_LEAST_HETEROZYGOTES_WITH_ZERO = 0.25
# A sample of this many rows shows how a file writes its alleles.
ROWS_TO_JUDGE = 256


@dataclass(frozen=True)
class Loci:
    """Each sample's ``first`` and ``second`` allele at each locus, as indices of ``alleles``.

    Index 0 is a missing allele. ``places`` holds any further columns of the variant table, and
    ``notes`` what the reader has to say of the file.
    """

    path: Path
    ids: Sequence[str]
    first: np.ndarray
    second: np.ndarray
    alleles: list[str]
    samples: list[str]
    labels: np.ndarray | None = None
    places: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def genotypes(self, wanted: pd.DataFrame | None = None) -> Genotypes:
        """Count one allele of each SNP, and leave out the loci that have more than two.

        Such a locus is kept if it has both alleles of a variant in ``wanted``, a model's table.
        Then one sample's stray allele costs the other samples nothing.
        """
        low, high, has_third = self._extreme_alleles()
        if not high.any():
            raise fault(self.path, None, "every call is missing.")
        self._refuse_microsatellites(low, high, has_third)
        is_kept = ~has_third
        if wanted is not None and has_third.any():
            for locus, pair in self._wanted_pairs(wanted, np.flatnonzero(has_third)).items():
                (low[locus], high[locus]), is_kept[locus] = pair, True
        self._warn_of(~is_kept, "left out")
        self._warn_of(is_kept & has_third, "read only the model's two alleles at")
        other = np.where(low == high, 0, low)
        calls = count_allele(self.first, self.second, *np.where([high, other], [high, other], -1))
        names = np.array(self.alleles, dtype=object)
        chromosomes = np.where(np.isin(names[high], ["X", "Y"]), "X", NO_CHROMOSOME)
        columns: dict[str, Any] = {"chromosome": chromosomes}
        columns |= {"id": self.ids, "counted": names[high], "other": names[other], **self.places}
        add_notes(variants := make_variants(len(self.ids), **columns), *self.notes)
        matrix = PackedMatrix.from_calls(calls)
        genotypes = Genotypes(matrix, samples=self.samples, variants=variants, labels=self.labels)
        return genotypes if is_kept.all() else genotypes[:, is_kept]

    def _extreme_alleles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each locus' lowest and highest allele, and whether it has one between them."""
        both = self.first, self.second
        high = np.maximum(*(alleles.max(axis=0) for alleles in both))
        # In unsigned numbers, 0 minus 1 is the largest, so a missing allele is never the least.
        low = np.minimum(*((alleles - 1).min(axis=0) for alleles in both)) + 1
        between = (((alleles > low) & (alleles < high)).any(axis=0) for alleles in both)
        return low.astype(np.int32), high.astype(np.int32), np.logical_or(*between)

    def _refuse_microsatellites(
        self, low: np.ndarray, high: np.ndarray, has_third: np.ndarray
    ) -> None:
        if 2 * has_third.sum() > (low != high).sum():
            problem = f"most loci have more than two alleles, {MICROSATELLITES}"
            raise fault(self.path, None, problem)
        # A few samples show at most two alleles a locus, but each locus has lengths of its own.
        n_names = len({*low[~has_third], *high[~has_third]} - {0})
        if n_names > max(_MOST_SNP_ALLELES, (~has_third).sum() / 2):
            problem = f"its loci have {n_names} different alleles, {MICROSATELLITES}"
            raise fault(self.path, None, problem)

    def _wanted_pairs(self, wanted: pd.DataFrame, loci: np.ndarray) -> dict[int, list[int]]:
        """Return the indices of the model's two alleles, for those ``loci`` that show both."""
        by_id = dict(zip(folded_ids(wanted["id"]), zip(wanted["counted"], wanted["other"])))
        ids = folded_ids(np.array(self.ids, dtype=object))
        pairs = {}
        for locus in loci:
            names = {LETTER_OF_DIGIT.get(name, name) for name in by_id.get(ids[locus], ())}
            seen = np.union1d(self.first[:, locus], self.second[:, locus])
            spelled = {at: LETTER_OF_DIGIT.get(self.alleles[at], self.alleles[at]) for at in seen}
            if len(pair := [at for at, name in spelled.items() if at and name in names]) == 2:
                pairs[locus] = pair
        return pairs

    def _warn_of(self, loci: np.ndarray, what: str) -> None:
        if names := [self.ids[at] for at in np.flatnonzero(loci).tolist()]:
            warn_of_loci(self.path, f"{what} {{}} with more than two alleles", names)


def warn_of_loci(path: Path, what: str, names: Sequence[str]) -> None:
    """Say what became of some loci. Their number takes the place of the braces in ``what``."""
    number = "1 locus" if len(names) == 1 else f"{len(names):,} loci"
    warnings.warn(f"{path}: {what.format(number)}: {some_of(names)}.", stacklevel=3)


def is_allele(word: str) -> bool:
    """Whether a cell could be one allele, or the lack of one."""
    return bool(_NUMBER.fullmatch(word) or _LETTER.fullmatch(word.upper())) or is_no_call(word)


def allele_name(word: str) -> str:
    """Return an allele's one spelling, or `NO_ALLELE`. The caller decides what 0 and - mean."""
    if not is_allele(word):
        raise Unreadable(f"{quoted(word)} is among the loci, and is not an allele")
    if number := _NUMBER.fullmatch(word):
        return NO_ALLELE if word.startswith("-") else str(int(number[1]))
    return word.upper() if word in ("*", "-") or not is_no_call(word) else NO_ALLELE


def read_alleles(
    path: Path, cells: CodedCells, columns: Sequence[str], in_two_rows: bool
) -> dict[str, Any]:
    """The ``first``, ``second`` and ``alleles`` of `Loci`, from cells of one allele each.

    A sample's two alleles are in neighbouring rows, or else in neighbouring ``columns``.
    """
    names = decode(path, allele_name, cells.codes, cells.words, cells.lines, columns)
    first, second = (names[codes] for codes in halves(cells.codes[:ROWS_TO_JUDGE], in_two_rows))
    if _zero_is_an_allele(first, second):
        # Matching knows no allele 0, so the alleles are numbered from 1.
        names[:] = [str(int(name) + 1) if name.isdecimal() else name for name in names]
    # A dash is a deletion where it stands beside a base and something else means missing.
    is_beside_base = ((first == "-") != (second == "-")).any()
    if not (is_beside_base and {"0", NO_ALLELE} & set(names)):
        names[names == "-"] = NO_ALLELE
    numbers, alleles = number_alleles(names)
    first, second = halves(numbers.take(cells.codes), in_two_rows)
    return {"first": first, "second": second, "alleles": alleles}


def number_alleles(names: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The index of each name in the list of alleles, and that list. The name 0 means missing."""
    alleles, numbers = np.unique(
        [NO_ALLELE, *np.where(names == "0", NO_ALLELE, names).ravel()], return_inverse=True
    )
    return numbers[1:].astype(np.min_scalar_type(len(alleles))).reshape(
        names.shape
    ), alleles.tolist()


def halves(cells: np.ndarray, in_two_rows: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each call's first allele, and its second."""
    parts = (cells[::2], cells[1::2]) if in_two_rows else (cells[:, ::2], cells[:, 1::2])
    return np.ascontiguousarray(parts[0]), np.ascontiguousarray(parts[1])


def _zero_is_an_allele(first: np.ndarray, second: np.ndarray) -> bool:
    names = {*pd.unique(first.ravel()), *pd.unique(second.ravel())}
    if "0" not in names or not all(name.isdecimal() for name in names - {NO_ALLELE, "-"}):
        return False
    if (differ := first != second).any():
        with_zero = (first[differ] == "0") | (second[differ] == "0")
        return bool(with_zero.mean() >= _LEAST_HETEROZYGOTES_WITH_ZERO)
    # Inbred lines have no heterozygotes to tell by.
    return NO_ALLELE in names or names == {"0", "1"}
