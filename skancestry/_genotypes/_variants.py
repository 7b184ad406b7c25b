"""The table that describes the columns of a ``Genotypes``.

Beyond the usual columns, a reader may add what only matching needs: ``carriers``, the number of
samples in a VCF that have the ALT allele, up to 2, or -1 where none has a call; and ``allele_b``,
the letter that an array's export also calls B. A VCF's ``ref`` allele is kept for the VCF that is
written of it.

Its ``attrs`` may hold ``contigs``, the file's own names of the chromosomes (as one string, since
pandas copies ``attrs`` at every step); ``map``, the map file that the user gave; ``made_up``, why
the file's positions are no map; ``non_autosomal``, the number of such SNPs left out;
``passed_over``, the number of a VCF's records that were not read since a model has no use for them;
and ``notes``, which the commands print.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skancestry._genotypes._arrays import as_objects
from skancestry._genotypes._chromosomes import NO_CHROMOSOME, chromosome_name
from skancestry._genotypes._map_checks import centimorgans, count_false_steps

# The ID of a variant that has none, as in VCF.
NO_ID = "."
# An allele that the file does not name.
NO_ALLELE = ""

# The alleles that are counted in preference. C and G are each other's complement, so counting them
# survives a strand flip. Numbered, they are 2 and 3. B and I are those of A/B and
# insertion/deletion codes.
_COUNTED_ALLELES = ("C", "G", "B", "2", "3", "I")


def make_variants(
    n_variants: int,
    *,
    chromosome: ArrayLike = NO_CHROMOSOME,
    id: ArrayLike = NO_ID,
    position: ArrayLike = 0,
    cm: ArrayLike = 0.0,
    counted: ArrayLike = NO_ALLELE,
    other: ArrayLike = NO_ALLELE,
) -> pd.DataFrame:
    """Build a variant table from its columns, any of which may be one value.

    Chromosomes and alleles get one spelling, and a chromosome without a genetic
    map gets 1 cM per Mb. Equal strings share one object, which keeps the table small.
    """
    index = pd.RangeIndex(n_variants)

    def respelled(values: ArrayLike, spell: Callable[[str], str]) -> pd.Series:
        codes, names = encode(pd.Series(values, index=index, dtype=object), spell)
        return pd.Series(pd.array(names, dtype="str").take(codes))

    variants = pd.DataFrame(
        {
            "chromosome": respelled(chromosome, chromosome_name),
            "id": pd.Series(id, index=index, dtype="str"),
            "position": pd.Series(position, index=index, dtype=np.int64),
            "cm": pd.Series(cm, index=index, dtype=np.float64),
            "counted": respelled(counted, _allele_name),
            "other": respelled(other, _allele_name),
        }
    )
    positions = variants["position"].to_numpy()
    given = variants["cm"].to_numpy()
    codes = (
        pd.factorize(variants["chromosome"])[0] if given.any() else np.zeros(n_variants, np.intp)
    )
    if n_steps := count_false_steps(codes, positions, given):
        problem = f"Its cM step backwards {n_steps:,} times as the base pairs rise"
        add_notes(variants, f"{problem}, so they are not used: 1 Mb counts as 1 cM.")
        given = np.zeros(n_variants)
    variants["cm"] = centimorgans(codes, positions, given)
    own = map(str, pd.Series(chromosome).unique())
    variants.attrs["contigs"] = "\t".join(name for name in own if name[:1].isalpha())
    return variants


def add_notes(variants: pd.DataFrame, *notes: str) -> None:
    """Keep some sentences on how a file was read, which the commands print."""
    variants.attrs["notes"] = (*variants.attrs.get("notes", ()), *notes)


def folded_ids(ids: ArrayLike) -> NDArray[np.object_]:
    """IDs as they are compared: some laboratories export marker names in capitals."""
    return as_objects(pd.Series(ids).astype("str").str.upper())


def encode(column: pd.Series, spell: Callable[[str], str]) -> tuple[NDArray[np.intp], list[str]]:
    """Return a code for each entry and the name of each code, spelling each name only once."""
    codes, names = pd.factorize(as_objects(column))
    # An absent entry has the code -1, so it gets the name that is appended last.
    merged, spelled = pd.factorize(np.array([*map(spell, map(str, names)), spell("")], object))
    return merged[codes], list(spelled)


def _allele_name(allele: str) -> str:
    allele = allele.upper()
    return NO_ALLELE if allele in ("0", ".", "N", "X", "?") else allele


def orient(variants: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    """Choose each variant's counted allele, whatever the file's order or strand.

    It is the C or G of a SNP that has one of them, even if the file shows one
    allele only, and otherwise the allele that sorts last.

    Returns the new table, and which columns' dosages must become ``2 - x``.
    """
    codes, pairs = allele_pairs(variants)
    swap = np.array([_rank(a) < _rank(b) for a, b in pairs], dtype=bool)[codes]
    counted, other = variants["counted"], variants["other"]
    oriented = variants.assign(counted=counted.mask(swap, other), other=other.mask(swap, counted))
    return oriented, swap


def _rank(allele: str) -> tuple[int, str]:
    if allele == NO_ALLELE:
        return 1, allele
    return (2 if allele in _COUNTED_ALLELES else 0), allele


def allele_pairs(
    variants: pd.DataFrame,
) -> tuple[NDArray[np.intp], list[tuple[str, str]]]:
    """Return a code for each variant, and the (counted, other) of each code."""
    counted, counted_names = encode(variants["counted"], _allele_name)
    other, other_names = encode(variants["other"], _allele_name)
    width = len(other_names)
    codes, pairs = pd.factorize(counted * width + other)
    return codes, [(counted_names[k // width], other_names[k % width]) for k in pairs]
