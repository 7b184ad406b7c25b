"""VCF Zarr stores, as bio2zarr writes them. The calls stay in the store until they are used."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import is_sex_linked
from skancestry._genotypes._merging import without_calls
from skancestry._genotypes._variants import NO_ALLELE, add_notes, make_variants
from skancestry._kernels import MISSING, LazyMatrix, Matrix, PackedMatrix, spans
from skancestry.io._cells import DIPLOIDS_ONLY
from skancestry.io._evidence import Records, Tally, plain_field
from skancestry.io._faults import fault
from skancestry.io._packing import ANY_OTHER_ALLELE, UNNAMED_ALLELE, block_length, count_alt
from skancestry.io._samples import sample_ids

# The entries of ``variant_allele`` that name no allele.
_NOT_AN_ALLELE = ("", ".", *ANY_OTHER_ALLELE)
# The arrays that a store must have.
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
    """A reader of the calls. Column j counts allele ``alts[j]`` of record ``records[j]``."""

    path: Path
    records: np.ndarray
    alts: np.ndarray
    phased: bool = False
    drops_calls: bool = False

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        store = _open(self.path)
        alleles = self.read(store, "call_genotype", rows, columns)[..., :2]
        first, alt = alleles[..., 0], self.alts[columns, None]
        calls = count_alt(first, alleles[..., -1], alt)
        if self.drops_calls:
            Tally(len(rows)).drop(self.evidence(store, rows, columns), calls, MISSING)
        return PackedMatrix.from_snp_rows(calls, first == alt if self.phased else None)

    def read(self, store: Any, name: str, rows: Any, columns: Any) -> np.ndarray:
        records, order = np.unique(self.records[columns], return_inverse=True)
        try:
            return store[name].oindex[records, rows][order]
        except (RuntimeError, ValueError) as error:
            raise fault(self.path, None, f"a chunk of {name} is damaged ({error}).") from None

    def evidence(self, store: Any, rows: Any, columns: Any) -> Records:
        def field(name: str) -> np.ndarray | None:
            if f"call_{name}" not in store:
                return None
            values = self.read(store, f"call_{name}", rows, columns)
            return plain_field(name, values.reshape(*values.shape[:2], -1))

        filters: list[str | None] = []
        if "variant_filter" in store and "filter_id" in store:
            names = store["filter_id"][:].astype(object)
            marks = self.read(store, "variant_filter", slice(None), columns)
            filters = [";".join(names[row]) for row in marks]
        return Records(filters, field)


def read_zarr(path: Path) -> Genotypes:
    """Each ALT allele of a record gets a column, as in a VCF."""
    store = _open(path)
    if absent := [name for name in _REQUIRED if name not in store]:
        raise fault(path, None, f"this is no VCF Zarr store with calls: it lacks {absent[0]}.")
    n_records, n_samples, ploidy = store["call_genotype"].shape
    if (n_records, n_samples) != (store["variant_position"].shape[0], store["sample_id"].shape[0]):
        raise fault(path, None, "call_genotype does not fit the numbers of variants and samples.")
    if not n_records:
        raise fault(path, None, "the store holds no variants.")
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
    reader = _StoreReader(path.resolve(), records, alts)
    samples = sample_ids(path, store["sample_id"][:].tolist())
    tally = Tally(n_samples)
    chromosomes = variants["chromosome"].to_numpy(object)
    for part in spans(len(records), max(store["call_genotype"].chunks[0], block_length(n_samples))):
        calls = reader.read(store, "call_genotype", slice(None), part)
        polyploid = (calls[..., 2:] >= 0).any(axis=(1, 2))
        if not all(map(is_sex_linked, set(chromosomes[part][polyploid]))):
            raise fault(path, None, f"it has calls of more than two alleles; {DIPLOIDS_ONLY}.")
        marks = np.zeros(calls.shape[:2], calls.dtype)
        if "call_genotype_phased" in store:
            marks[:] = reader.read(store, "call_genotype_phased", slice(None), part)
        pairs = np.stack([calls[..., 0], calls[..., min(ploidy, 2) - 1], marks])
        evidence = reader.evidence(store, slice(None), part)
        tally.add(evidence, chromosomes[part], pairs, alts[part, None])
    is_biased = tally.finish(path, samples)
    add_notes(variants, *tally.notes)
    variants["carriers"] = np.concatenate(tally.carriers)
    reader = replace(reader, phased=tally.is_phased, drops_calls=tally.dropped.total() > 0)
    matrix = LazyMatrix.from_reader(reader, (n_samples, len(records)), reader.phased)
    return Genotypes(without_calls(matrix, is_biased), samples=samples, variants=variants)


def _open(path: Path) -> Any:
    try:
        import zarr
    except ImportError:
        raise fault(path, None, "reading Zarr needs skancestry's 'dask' extra.") from None
    try:
        return zarr.open_group(path, mode="r")
    except (OSError, ValueError):
        raise fault(path, None, "this is not a Zarr store.") from None
