"""VCF Zarr stores, as bio2zarr writes them. The calls stay in the store until they are used."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import NO_ALLELE, make_variants
from skancestry._kernels import LazyMatrix, Matrix, PackedMatrix, spans
from skancestry.io._faults import fault
from skancestry.io._packing import ANY_OTHER_ALLELE, UNNAMED_ALLELE, count_alt, keeps_phase
from skancestry.io._samples import sample_ids

_NOT_AN_ALLELE = ("", ".", *ANY_OTHER_ALLELE)
_REQUIRED = (
    "call_genotype",
    "sample_id",
    "contig_id",
    "variant_contig",
    "variant_position",
    "variant_allele",
)


@dataclass(frozen=True)
class _StoreReader:
    """Column j counts allele number ``alts[j]`` of the record ``records[j]``."""

    path: Path
    records: np.ndarray
    alts: np.ndarray
    phased: bool

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        records, order = np.unique(self.records[columns], return_inverse=True)
        try:
            alleles = _open(self.path)["call_genotype"].oindex[records, rows][order]
        except (RuntimeError, ValueError) as error:
            raise fault(
                self.path, None, f"a chunk of call_genotype is damaged ({error})."
            ) from None
        first, last = alleles[..., 0], alleles[..., -1]
        alt = self.alts[columns, None]
        calls = count_alt(first, last, alt)
        return PackedMatrix.from_snp_rows(calls, first == alt if self.phased else None)


def read_zarr(path: Path) -> Genotypes:
    """Each ALT allele of a record gets a column, as in a VCF."""
    store = _open(path)
    if absent := [name for name in _REQUIRED if name not in store]:
        raise fault(path, None, f"this is no VCF Zarr store with calls: it lacks {absent[0]}.")
    n_records, n_samples, ploidy = store["call_genotype"].shape
    if (n_records, n_samples) != (store["variant_position"].shape[0], store["sample_id"].shape[0]):
        raise fault(path, None, "call_genotype does not fit the numbers of variants and samples.")
    if ploidy > 2 or not n_records:
        raise fault(path, None, "the store holds no variants, or calls of more than two alleles.")
    alleles = np.pad(
        store["variant_allele"][:].astype(object), ((0, 0), (0, 1)), constant_values=""
    )
    is_alt = ~np.isin(alleles[:, 1:UNNAMED_ALLELE], _NOT_AN_ALLELE)
    has_column = is_alt.copy()
    has_column[:, 0] |= ~is_alt.any(axis=1)
    records, places = np.nonzero(has_column)
    named = is_alt[records, places]
    variants = make_variants(
        len(records),
        chromosome=store["contig_id"][:].astype(object)[store["variant_contig"][:][records]],
        id=store["variant_id"][:].astype(object)[records] if "variant_id" in store else ".",
        position=store["variant_position"][:][records],
        counted=np.where(named, alleles[records, places + 1], NO_ALLELE),
        other=alleles[records, 0],
    )
    alts = np.where(named, places + 1, UNNAMED_ALLELE).astype(np.int8)
    reader = _StoreReader(path.resolve(), records, alts, _is_phased(store))
    matrix = LazyMatrix.from_reader(reader, (n_samples, len(records)), reader.phased)
    # Matching refuses a query that lists only variant sites, which it tells by the carriers.
    called, mean, squares = matrix.column_moments()
    carriers = np.rint((3 * called * mean - squares - called * mean**2) / 2)
    variants["carriers"] = np.minimum(carriers, 2).astype(np.int8)
    samples = sample_ids(path, store["sample_id"][:].tolist())
    return Genotypes(matrix, samples=samples, variants=variants)


def _open(path: Path) -> Any:
    try:
        import zarr
    except ImportError:
        raise fault(path, None, "reading Zarr needs skancestry's 'dask' extra.") from None
    try:
        return zarr.open_group(path, mode="r")
    except (OSError, ValueError):
        raise fault(path, None, "this is not a Zarr store.") from None


def _is_phased(store: Any) -> bool:
    flags = store.get("call_genotype_phased")
    return flags is not None and all(
        keeps_phase(block.sum(), block.size)
        for block in (flags[part] for part in spans(flags.shape[0], flags.chunks[0]))
    )
