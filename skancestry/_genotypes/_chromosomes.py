"""The names of chromosomes, and which of them are autosomes."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skancestry._genotypes._arrays import as_objects

# The chromosome of an unmapped SNP, as in PLINK.
NO_CHROMOSOME = "0"
# The sex chromosomes of mammals and birds, their pseudoautosomal regions, and the mitochondrion.
_NON_AUTOSOMES = {"X", "Y", "XY", "PAR", "PAR1", "PAR2", "Z", "W", "MT"}
# The numbers of autosomes of the pig, mouse, human, sheep, cattle and goat, horse, and dog.
_AUTOSOME_COUNTS = (18, 19, 22, 26, 29, 31, 38)
# The numbers of autosomes after which PLINK may have numbered a sex chromosome, leaving a gap.
_PLINK_COUNTS = (22, 26, 29, 31, 38)


def chromosome_name(name: str) -> str:
    """Give a chromosome one spelling, so that ``chr01`` and ``1`` are equal."""
    name = re.sub(r"(?i)^(chr(om(osome)?)?_?|(bta|cfa|eca|oar|ssc)(?=\d+$|X$))", "", name)
    if name.upper() in ("", ".", "-", "--", "---", "NA", "N/A", "NAN", "UN"):
        return NO_CHROMOSOME
    if name.upper() in ("M", "MITO"):
        return "MT"
    if name.upper() in _NON_AUTOSOMES:
        return name.upper()
    # A data frame writes 1 as 1.0 where its column has a gap.
    is_number = re.fullmatch(r"\d{1,9}(\.0*)?|\d(\.\d+)?[eE]\+0\d", name)
    return str(round(float(name))) if is_number else name


def is_sex_linked(name: str) -> bool:
    """Whether a file's name for a chromosome is that of a sex chromosome or the mitochondrion."""
    return chromosome_name(name) in _NON_AUTOSOMES


def is_autosomal(variants: pd.DataFrame, n_autosomes: int | None = None) -> NDArray[np.bool_]:
    """Tell which variants are on neither a sex chromosome nor the mitochondrion.

    PLINK numbers X, Y, XY and MT after the last autosome, so the meaning of 23
    depends on ``n_autosomes``. If that is None, the chromosomes' lengths decide, or a gap
    in their numbers.
    """
    codes, names = pd.factorize(as_objects(variants["chromosome"]))
    if n_autosomes is None:
        ends = np.zeros(len(names), dtype=np.int64)
        np.maximum.at(ends, codes, variants["position"].to_numpy())
        n_autosomes = _count_autosomes(
            {int(name): int(end) for name, end in zip(names, ends, strict=True) if name.isdecimal()}
        )
    left_out = [
        name in _NON_AUTOSOMES or (name.isdecimal() and int(name) > n_autosomes) for name in names
    ]
    return ~np.array(left_out, dtype=bool)[codes]


def _count_autosomes(ends: dict[int, int]) -> int:
    """Infer the number of autosomes, given the last position on each numbered chromosome."""
    last = max(ends, default=0)
    for count in _AUTOSOME_COUNTS:
        if not count < last <= count + 4:
            continue
        last_below = max((number for number in ends if number <= count), default=0)
        is_whole = sum(0 < number <= count for number in ends) >= max(2, 0.9 * last_below)
        # Without its species' flag, PLINK numbers a pig's X 23, after a gap.
        if is_whole and count in _PLINK_COUNTS and last_below <= count - 2:
            return count
        if last_below < count - is_whole:
            continue
        # The last autosomes are the shortest, and a mammal's X is over 100 Mb.
        short = max(ends[last_below], ends.get(last_below - 1, 0))
        long_x = ends.get(count + 1, 0) > max(100e6, 1.5 * short)
        tiny_mt = 0 < ends.get(count + 4, 0) < 20e3 and short > 10e6
        if long_x or tiny_mt:
            return count
    return last
