"""A frame's column names as a table of variants: ``rs1``, or ``rs1_G`` as PLINK writes them."""

from functools import lru_cache

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import NO_ALLELE, folded_ids

# The pattern of a column name: an ID, the counted allele, and under PLINK's include-alt the other
# allele.
_WITH_ALLELE = r"^(.+)_([ACGT]+|[BDI0-4])(?:\(/(\w+)\))?$"
# The suffixes are read as alleles only if this fraction of the names have one. A few names may end
# like an allele by chance.
_MIN_SUFFIXED = 0.9


def variants_of_names(names: np.ndarray) -> pd.DataFrame:
    """The SNPs that a model was fitted on, with their counted alleles if the names end in them."""
    return _parse(tuple(names))


# Cache the model's names and the query's, which every block of rows repeats.
@lru_cache(maxsize=2)
def _parse(given: tuple[str, ...]) -> pd.DataFrame:
    names = np.array(given, object)
    parts = pd.Series(names, dtype=object).str.extract(_WITH_ALLELE)
    if parts[0].nunique() < _MIN_SUFFIXED * len(names):
        return _table(names, NO_ALLELE, NO_ALLELE)
    alleles = parts[[1, 2]].fillna(NO_ALLELE).replace("0", NO_ALLELE).to_numpy(object)
    return _table(np.where(parts[0].isna(), names, parts[0]), *alleles.T)


def variants_like(names: np.ndarray, fitted: pd.DataFrame) -> tuple[pd.DataFrame, bool] | None:
    """Return a query's variant table, and whether its column names gave the alleles.

    Returns None if no name is a `fitted` SNP. A bare ID is taken to count the fitted allele.
    """
    known = pd.Series(np.arange(len(fitted)), folded_ids(fitted["id"]))
    known = known[~known.index.duplicated()]
    rows = known.reindex(folded_ids(names), fill_value=-1).to_numpy()
    if (rows < 0).any():
        parsed = variants_of_names(names)
        if pd.Index(folded_ids(parsed["id"])).isin(known.index).sum() > (rows >= 0).sum():
            return parsed, True
    if (rows < 0).all():
        return None
    alleles = fitted[["counted", "other"]].to_numpy(object)[rows]
    return _table(names, *alleles.T), False


def names_alleles(variants: pd.DataFrame) -> bool:
    return bool((variants["counted"] != NO_ALLELE).any())


def _table(ids: np.ndarray, counted: np.ndarray | str, other: np.ndarray | str) -> pd.DataFrame:
    place = {"chromosome": NO_CHROMOSOME, "position": 0, "cm": 0.0}
    return pd.DataFrame({"id": ids, "counted": counted, "other": other, **place})
