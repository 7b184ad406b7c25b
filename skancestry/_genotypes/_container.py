"""Genotypes with their samples, variants and labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes._arrays import check_matrix, require_dosages
from skancestry._genotypes._selection import Selection
from skancestry._kernels import LikelihoodMatrix, Matrix, PackedMatrix

# The columns that every variant table has.
VARIANT_COLUMNS = ("chromosome", "id", "position", "cm", "counted", "other")


class Genotypes:
    """Calls of samples at SNPs, at two bits each. scikit-learn takes it as X.

    Index it by rows and columns as an array; the result is always a `Genotypes`.
    ``numpy.asarray`` gives floats, with NaN for missing calls.

    Parameters
    ----------
    calls : array-like of shape (n_samples, n_snps)
        Copies of the counted allele, from 0 to 2. NaN and masked entries are missing.
        Fractional dosages are kept, in a dense form. A Dask array stays distributed.
    samples : sequence of str, optional
        Sample IDs. By default the row numbers.
    variants : DataFrame, optional
        A row per SNP, with the columns ``chromosome``, ``id``, ``position`` (base pairs),
        ``cm``, ``counted`` and ``other`` (the alleles). Without it, SNPs match by order.
    labels : sequence or DataFrame, optional
        Each sample's population (``None`` where unknown), or a table of its shares.
    selection : Selection, optional
        What a selector found out about these references: see :doc:`/selection`.

    Examples
    --------
    >>> genotypes = Genotypes([[0, 1, 2], [2, np.nan, 0]], samples=["Rex", "Bella"])
    >>> np.asarray(genotypes[[1], :2])
    array([[ 2., nan]])
    """

    ndim = 2
    selection: Selection | None = None

    def __init__(
        self,
        calls: Any,
        *,
        samples: Any = None,
        variants: pd.DataFrame | None = None,
        labels: Any = None,
        selection: Selection | None = None,
    ) -> None:
        self.selection = selection
        self.matrix: Matrix = check_matrix(calls)
        if not isinstance(calls, Matrix):
            require_dosages(self.matrix, "Genotypes")
        n, p = self.matrix.shape
        names = range(n) if samples is None else samples
        self.samples = np.array([str(name) for name in names], dtype=object)
        self.variants = None if variants is None else variants.reset_index(drop=True)
        self.labels: Any = labels
        if labels is not None and not isinstance(labels, pd.DataFrame):
            self.labels = np.array(labels, dtype=object if _is_text(labels) else None)
        for name, size in [("samples", n), ("labels", n), ("variants", p)]:
            given = getattr(self, name)
            if given is not None and len(given) != size:
                raise ValueError(f"There are {len(given)} {name} for calls of shape {(n, p)}.")
        if variants is not None and (absent := set(VARIANT_COLUMNS) - set(variants.columns)):
            raise ValueError(f"variants lacks the columns {', '.join(sorted(absent))}.")

    @classmethod
    def from_haplotypes(cls, haplotypes: Any, **annotations: Any) -> Genotypes:
        """Phased genotypes, from alleles 0 and 1 (-1 if missing) of shape (n_samples, 2, n_snps).

        ``annotations`` are the constructor's ``samples``, ``variants`` and ``labels``.
        """
        alleles = np.asarray(haplotypes)
        if alleles.ndim != 3 or alleles.shape[1] != 2:
            raise ValueError(f"Haplotypes must have shape (n, 2, p), not {alleles.shape}.")
        if not ((alleles == 0) | (alleles == 1) | (alleles == -1)).all():
            raise ValueError("Haplotypes must hold 0 and 1, and -1 for a missing allele.")
        return cls(PackedMatrix.from_haplotypes(alleles.astype(np.int8)), **annotations)

    @classmethod
    def from_likelihoods(cls, likelihoods: Any, **annotations: Any) -> Genotypes:
        """Build from the likelihoods of 0, 1 and 2 counted alleles, (n_samples, n_snps, 3).

        Only their ratios at a site matter. Three equal values, or NaN, mean no reads.
        ``annotations`` are the constructor's ``samples``, ``variants`` and ``labels``.
        """
        values = np.asarray(likelihoods)
        if values.ndim != 3 or values.shape[2] != 3:
            raise ValueError(f"Likelihoods must have shape (n, p, 3), not {values.shape}.")
        if (values < 0).any() or np.isinf(values).any():
            raise ValueError("Likelihoods must be finite and not negative: not on a log scale.")
        return cls(LikelihoodMatrix.from_likelihoods(values), **annotations)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of samples and of SNPs."""
        return self.matrix.shape

    @property
    def is_phased(self) -> bool:
        """Whether the phase of every heterozygous call is known."""
        return self.matrix.is_phased

    def haplotypes(self) -> np.ndarray:
        """The alleles of phased genotypes: int8 of shape (n_samples, 2, n_snps), -1 if missing."""
        return self.matrix.haplotypes()

    @property
    def has_likelihoods(self) -> bool:
        """Whether these are genotype likelihoods. ``numpy.asarray`` then gives the likeliest."""
        return self.matrix.has_likelihoods

    def likelihoods(self) -> np.ndarray:
        """Return the likelihoods of 0, 1 and 2 copies, as float32 of shape (n_samples, n_snps, 3).

        Each site's largest likelihood is 1.
        """
        likelihoods = self.matrix.likelihoods()
        if likelihoods is None:
            raise ValueError("These genotypes are calls, without likelihoods.")
        return likelihoods

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        for _, block in self.matrix.row_blocks():
            yield from block.to_array()

    def __getitem__(self, key: Any) -> Genotypes:
        if isinstance(key, tuple) and len(key) != 2:
            raise IndexError("Genotypes take an index of rows, or of rows and columns.")
        rows, columns = map(_as_index, key if isinstance(key, tuple) else (key, ...))
        samples, variants, labels = self.samples, self.variants, self.labels
        if rows is not None:
            samples = samples[rows]
            labels = None if labels is None else getattr(labels, "iloc", labels)[rows]
        if columns is not None and variants is not None:
            variants = variants.iloc[columns]
        matrix = self.matrix.take(rows, columns)
        selection = self.selection
        if rows is not None and selection is not None:
            selection = selection.take(rows)
        return Genotypes(
            matrix, samples=samples, variants=variants, labels=labels, selection=selection
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("Genotypes cannot become an array without a copy.")
        if dtype is None or np.dtype(dtype).kind == "f":
            return self.matrix.to_array(dtype or np.float64)
        values = self.matrix.to_array()
        if np.dtype(dtype).kind in "iub" and np.isnan(values).any():
            raise ValueError(f"Missing calls cannot be held as {np.dtype(dtype)}: ask for floats.")
        return values.astype(dtype)

    def __repr__(self) -> str:
        n, p = self.shape
        kind = ", phased" * self.is_phased + ", likelihoods" * self.has_likelihoods
        return f"<Genotypes: {n:,} samples, {p:,} SNPs{kind}>"


def _is_text(labels: Any) -> bool:
    return np.asarray(labels).dtype.kind in "USOT"


def _as_index(key: Any) -> Any:
    """Convert one axis' index to a slice or a 1-d array, or to None if it takes everything."""
    if key is Ellipsis or (isinstance(key, slice) and key == slice(None)):
        return None
    if isinstance(key, slice):
        return key
    index = np.atleast_1d(key)
    if index.ndim > 1 or (index.size and index.dtype.kind not in "iub"):
        raise IndexError("Index Genotypes by an integer, a slice, a list of integers or a mask.")
    return index if index.size else index.astype(int)
