"""Leave out the SNPs at which one population's references count the other allele."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from skancestry._genotypes._variants import NO_ID
from skancestry._kernels import Matrix
from skancestry._solvers.panel._mirrored import find_mirrored_snps
from skancestry._wording import counted, some_of


def mirrored_snps(
    X: Matrix, Y: np.ndarray, populations: np.ndarray, variants: pd.DataFrame | None
) -> np.ndarray:
    """Return the columns of the mirrored SNPs, with a warning for each population that has any."""
    found = find_mirrored_snps(X, Y)
    for population, columns in found.items():
        warnings.warn(
            f"Left out {counted(len(columns), 'SNP')} at which the frequencies in "
            f"{populations[population]} mirror the other populations', as if typed on the other "
            f"strand: {some_of(_names(columns, variants))}. ignored_snps_ lists them all.",
            stacklevel=3,
        )
    return np.unique(np.concatenate([np.empty(0, int), *found.values()]))


def without_snps(X: Matrix, columns: np.ndarray) -> Matrix:
    """X with all the calls in these columns missing."""
    if not len(columns):
        return X
    source = np.arange(X.shape[1])
    source[columns] = -1
    return X.align(source, np.zeros(len(source), bool))


def _names(columns: np.ndarray, variants: pd.DataFrame | None) -> list[str]:
    if variants is None:
        return [f"column {column}" for column in columns]
    rows = variants.iloc[columns].itertuples()
    return [f"{snp.chromosome}:{snp.position}" if snp.id == NO_ID else snp.id for snp in rows]
