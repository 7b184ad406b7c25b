"""PLINK 2 files: .pgen, with .pvar and .psam."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import LazyMatrix, Matrix, PackedMatrix, as_matrix, concatenate
from skancestry.io._faults import fault
from skancestry.io._layout import Table
from skancestry.io._packing import block_length, count_allele, keeps_phase
from skancestry.io._plink import annotate_samples, read_bim, read_fam
from skancestry.io._text import companion, head, split

# The column of the variant table that each column of a .pvar file gives.
_PVAR_NAMES = {
    "CHROM": "chromosome",
    "POS": "position",
    "ID": "id",
    "REF": "other",
    "ALT": "counted",
}


def read_pgen(path: Path) -> Genotypes:
    """Read the tables and check the .pgen against them, leaving its calls on disk."""
    annotations = _read_psam(companion(path, ".psam"))
    variants, n_alleles = _read_pvar(companion(path, ".pvar"))
    offsets = np.cumsum([0, *n_alleles], dtype=np.uintp) if n_alleles.max() > 2 else None
    shape = len(annotations["samples"]), len(variants)
    calls = _PgenCalls(path.resolve(), shape, offsets)
    calls = replace(calls, phased=calls.is_phased())
    matrix = LazyMatrix.from_reader(calls, shape, calls.phased)
    return Genotypes(matrix, variants=variants, **annotations)


def _header(path: Path) -> Table | None:
    found = [row for row in head(path) if row[1].startswith(("#CHROM", "#FID", "#IID"))]
    if not found:
        return None
    line, text = found[0]
    separator = "\t" if "\t" in text else None
    return Table(path, split(text[1:].strip(), separator), line, separator, text)


def _read_psam(path: Path) -> dict[str, Any]:
    table = _header(path)
    if table is None:
        return read_fam(path)
    if "IID" not in table.names:
        raise fault(path, table.line, "there is no IID column.")
    rows = [dict(zip(table.names, fields)) for _, fields in table.rows()]
    return annotate_samples(
        path, [row.get("FID", "0") for row in rows], [row["IID"] for row in rows]
    )


def _read_pvar(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """The variants, counting the first ALT allele, and how many alleles each has."""
    table = _header(path)
    if table is None:
        variants = read_bim(path)
        return variants, np.full(len(variants), 2)
    if not set(table.names) >= _PVAR_NAMES.keys():
        raise fault(path, table.line, f"the columns {', '.join(_PVAR_NAMES)} are needed.")
    dtypes = dict.fromkeys(_PVAR_NAMES, object) | {"POS": int, "CM": float}
    records = table.columns(
        {name: (at, dtypes[name]) for at, name in enumerate(table.names) if name in dtypes}
    )
    columns = {role: records[name] for name, role in _PVAR_NAMES.items()}
    columns["counted"] = [alts.partition(",")[0] for alts in records["ALT"]]
    variants = make_variants(len(records), cm=records.get("CM", 0.0), **columns)
    return variants, np.array([2 + alts.count(",") for alts in records["ALT"]])


@dataclass(frozen=True, eq=False)
class _PgenCalls:
    path: Path
    shape: tuple[int, int]
    allele_offsets: np.ndarray | None
    phased: bool = False

    def is_phased(self) -> bool:
        """Whether nearly all heterozygotes have a phase, in SNPs spread over the file."""
        n, p = self.shape
        # With the last SNP among them, this also finds a file that is cut short.
        columns = np.unique(np.linspace(p - 1, 0, block_length(n)).astype(np.uint32))
        with self._open(np.arange(n)) as reader:
            first, second, phased = _read_alleles(reader, columns, n)
            nearest = np.rint(self._dosages(reader, columns, n))
        heterozygous = np.where(first < 0, nearest == 1, first != second)
        phased &= first != second
        return bool(phased.any()) and keeps_phase(phased.sum(axis=0), heterozygous.sum(axis=0))

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        step = block_length(len(rows))
        parts = np.split(columns.astype(np.uint32), range(step, len(columns), step))
        with self._open(rows) as reader:
            return concatenate([self._read(reader, part, len(rows)) for part in parts], axis=1)

    def _read(self, reader: Any, columns: np.ndarray, n: int) -> Matrix:
        if self.phased:
            first, second, _ = _read_alleles(reader, columns, n)
            calls = count_allele(first, second, 1, 0)
            # PLINK leaves a call out where its dosage is far from a whole number.
            if (rows := (first < 0).any(axis=1)).any():
                nearest = np.rint(self._dosages(reader, columns[rows], n))
                calls[rows] = np.where(first[rows] < 0, nearest, calls[rows])
            return PackedMatrix.from_snp_rows(calls, first == 1)
        dosages = self._dosages(reader, columns, n)
        calls = dosages.astype(np.int8)
        if np.array_equal(calls, dosages):
            # pgenlib's missing call is -9, which packs as missing because it is odd and negative.
            return PackedMatrix.from_snp_rows(calls)
        return as_matrix(np.where(dosages < 0, np.float32(np.nan), dosages).T)

    def _dosages(self, reader: Any, columns: np.ndarray, n: int) -> np.ndarray:
        """Return the dosages of the first ALT allele, negative where missing."""
        dosages = np.empty((len(columns), n), np.float32)
        offsets = self.allele_offsets
        if offsets is None:
            reader.read_dosages_list(columns, dosages)
            return dosages
        is_plain = offsets[columns + 1] - offsets[columns] == 2
        if is_plain.any():
            dosages[is_plain] = replace(self, allele_offsets=None)._dosages(
                reader, columns[is_plain], n
            )
        if not is_plain.all():
            first, second, _ = _read_alleles(reader, columns[~is_plain], n)
            dosages[~is_plain] = count_allele(first, second, 1, 0)
        return dosages

    @contextmanager
    def _open(self, rows: np.ndarray) -> Iterator[Any]:
        try:
            from pgenlib import PgenReader
        except ImportError:
            problem = "reading .pgen needs pgenlib: pip install 'skancestry[pgen]'."
            raise fault(self.path, None, problem) from None
        n, p = self.shape
        subset = rows.astype(np.uint32) if len(rows) < n else None
        try:
            with PgenReader(os.fsencode(self.path), n, p, subset, self.allele_offsets) as reader:
                yield reader
        except RuntimeError:
            raise fault(
                self.path,
                None,
                f"this is not a whole .pgen file of the {n:,} samples of its .psam and the {p:,} "
                "variants of its .pvar. One of the three is cut short or from another set.",
            ) from None


def _read_alleles(reader: Any, columns: np.ndarray, n: int) -> tuple[np.ndarray, ...]:
    alleles = np.empty((len(columns), 2 * n), np.int32)
    phased = np.empty((len(columns), n), bool)
    reader.read_alleles_and_phasepresent_list(columns, alleles, phased)
    return alleles[:, ::2], alleles[:, 1::2], phased
