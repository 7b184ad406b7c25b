"""How the alleles of one variant in two files relate."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skancestry._genotypes._variants import NO_ALLELE, allele_pairs

# Two pairs of alleles are the same, in the same order.
SAME = 0
# They are the same alleles, in the opposite order.
SWAPPED = 1
# They cannot be the alleles of one variant.
CONFLICT = -1

# Each base on the opposite strand.
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", NO_ALLELE: NO_ALLELE}
# Most programs that number the bases do so in the order of the alphabet.
LETTER_OF_DIGIT = dict(zip("1234", "ACGT"))
# The names by which messages call the ways of writing alleles.
_LETTERS = "letters"
_DIGITS = "1/2/3/4 codes"
_UNNAMED = "dosages of unnamed alleles"
# The coding that each allele name points to. "A" is left out, since both letters and A/B codes have
# it.
_CODINGS = {
    **dict.fromkeys("CGT", _LETTERS),
    "B": "A/B codes",
    **dict.fromkeys("12", "1/2 codes"),
    **dict.fromkeys("34", _DIGITS),
}

Pair = tuple[str, str]


@dataclass(frozen=True)
class AlleleRelations:
    """How the alleles relate in each pair of a model's variant and a query's.

    ``direct`` and ``flipped`` hold SAME, SWAPPED or CONFLICT, for the query as
    written and on the opposite strand. ``n_named`` counts the named alleles, of
    four, and ``palindromic`` marks A/T and C/G SNPs. ``unnamed`` marks the pairs in
    which one side names no allele, as a SNP without any call does.
    """

    direct: NDArray[np.int8]
    flipped: NDArray[np.int8]
    n_named: NDArray[np.int8]
    palindromic: NDArray[np.bool_]
    unnamed: NDArray[np.bool_]

    @property
    def compatible(self) -> NDArray[np.bool_]:
        """Whether the alleles agree on either strand."""
        return (self.direct != CONFLICT) | (self.flipped != CONFLICT)


class AlleleComparison:
    """Compare the alleles of two variant tables, which must use one coding.

    Bases that are numbered 1 to 4 also match letters. ``has_digits`` says that a table has them.
    """

    def __init__(self, reference: pd.DataFrame, query: pd.DataFrame) -> None:
        self._reference_codes, self._reference_pairs = allele_pairs(reference)
        self._coding = _coding(self._reference_codes, self._reference_pairs)
        if self._coding == "A/B codes" and "allele_b" in query:
            query = _as_codes(query)
        self._query_codes, self._query_pairs = allele_pairs(query)
        query_coding = _coding(self._query_codes, self._query_pairs)
        self.has_digits = _DIGITS in (self._coding, query_coding)
        if {self._coding, query_coding} == {_LETTERS, _DIGITS}:
            self._reference_pairs = _as_letters(self._reference_pairs)
            self._query_pairs = _as_letters(self._query_pairs)
            self._coding = _LETTERS
        elif query_coding != self._coding:
            raise ValueError(
                f"The model's genotypes are {self._coding} and the query's are "
                f"{query_coding}, which cannot be matched. Export both with the same "
                "allele coding, best as the letters A, C, G and T."
            )

    def relate(
        self, reference_rows: NDArray[np.intp], query_rows: NDArray[np.intp]
    ) -> AlleleRelations:
        """Relate the alleles of the given rows, pair by pair."""
        width = len(self._query_pairs)
        codes, cases = pd.factorize(
            self._reference_codes[reference_rows] * width + self._query_codes[query_rows]
        )
        table = np.zeros((len(cases), 5), dtype=np.int8)
        for row, case in enumerate(cases):
            table[row] = self._relate(
                self._reference_pairs[case // width], self._query_pairs[case % width]
            )
        direct, flipped, n_named, palindromic, unnamed = table[codes].T
        return AlleleRelations(direct, flipped, n_named, palindromic > 0, unnamed > 0)

    def _relate(self, model: Pair, query: Pair) -> tuple[int, int, int, bool, bool]:
        if self._coding == _UNNAMED:
            return SAME, CONFLICT, 0, False, False
        alleles = [allele for allele in model + query if allele != NO_ALLELE]
        if not any(model) or not any(query):
            return CONFLICT, CONFLICT, len(alleles), False, True
        flipped, palindromic = CONFLICT, False
        if self._coding == _LETTERS and COMPLEMENT.keys() >= set(alleles):
            flipped = _order(model, (COMPLEMENT[query[0]], COMPLEMENT[query[1]]))
            # An A/T or C/G SNP may show only in the two files together, if each names one allele.
            palindromic = set(alleles) in ({"A", "T"}, {"C", "G"})
        return _order(model, query), flipped, len(alleles), palindromic, False


def respelling(variants: pd.DataFrame) -> dict[str, str]:
    """Return the mapping that respells bases, as letters or digits, in this table's way."""
    codes, pairs = allele_pairs(variants)
    by_coding = {_LETTERS: LETTER_OF_DIGIT, _DIGITS: {b: a for a, b in LETTER_OF_DIGIT.items()}}
    return by_coding.get(_coding(codes, pairs), {})


def _as_letters(pairs: list[Pair]) -> list[Pair]:
    return [(LETTER_OF_DIGIT.get(a, a), LETTER_OF_DIGIT.get(b, b)) for a, b in pairs]


def _as_codes(variants: pd.DataFrame) -> pd.DataFrame:
    """Write the alleles as A and B, for an export that gives both codes and letters."""

    def coded(letters: pd.Series) -> np.ndarray:
        cases = [letters == NO_ALLELE, letters == variants["allele_b"]]
        return np.select(cases, [NO_ALLELE, "B"], "A")

    return variants.assign(counted=coded(variants["counted"]), other=coded(variants["other"]))


def _order(model: Pair, query: Pair) -> int:
    """Return SAME or SWAPPED if two pairs can be one variant's alleles, and otherwise CONFLICT."""
    for order, pair in ((SAME, query), (SWAPPED, query[::-1])):
        first, second = ({a, b} - {NO_ALLELE} for a, b in zip(model, pair, strict=True))
        if len(first) <= 1 and len(second) <= 1 and not first & second:
            return order
    return CONFLICT


def _coding(codes: NDArray[np.intp], pairs: list[Pair]) -> str:
    """The coding of most of a table's alleles."""
    counts: Counter[str] = Counter()
    for pair, count in zip(pairs, np.bincount(codes)):
        for allele in filter(None, pair):
            counts[_CODINGS.get(allele, "")] += count
    if not counts:
        return _UNNAMED
    coding = max([_LETTERS, "A/B codes", "1/2 codes"], key=counts.__getitem__)
    return _DIGITS if counts[_DIGITS] > counts[coding] / 4 else coding
