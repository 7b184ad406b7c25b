"""VCF and BCF, with their phase."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import is_sex_linked
from skancestry._genotypes._merging import without_calls
from skancestry._genotypes._variants import NO_ALLELE, NO_ID, add_notes, make_variants
from skancestry._kernels import LikelihoodSpool, Matrix, PackedMatrix, as_matrix, concatenate
from skancestry._wording import counted
from skancestry.io._cells import DIPLOIDS_ONLY
from skancestry.io._evidence import DEPTH_FIELDS, IMPUTED_FIELDS, Records, Tally, plain_field
from skancestry.io._faults import fault
from skancestry.io._packing import ANY_OTHER_ALLELE, UNNAMED_ALLELE, batches, block_length
from skancestry.io._samples import sample_ids
from skancestry.io._vcf_files import open_vcf
from skancestry.io._vcf_likelihoods import (
    LIKELIHOOD_FIELDS,
    LikelihoodReader,
    Unusable,
    likelihood_block,
)
from skancestry.io._vcf_sites import copy_sites

# The types of the fields that are added to a header that lacks them. htslib would otherwise read
# them as text.
_FIELD_TYPES = dict.fromkeys(DEPTH_FIELDS, "Integer") | dict.fromkeys(IMPUTED_FIELDS, "Float")
_FIELD_TYPES |= LIKELIHOOD_FIELDS
# Up to this many records may have polyploid calls, since those may be a mitochondrion's under an
# unknown name. It has fewer bases than this.
_MAX_POLYPLOID_RECORDS = 20_000
# They must also be less than this fraction of the file's records.
_MAX_POLYPLOID_SHARE = 0.1
# The depth is judged on this many sites. Even at a depth of 0.01, some of them have reads.
_COLUMNS_TO_JUDGE_DEPTH = 4096
# Deep sequencing, which is the common case, already shows in this many sites.
_COLUMNS_TO_SEE_DEPTH = 64
# The most records in a batch. More would outlive the garbage collector's young generations, which
# slows the reading.
_MAX_RECORDS_HELD = 1024
# The kinds of values that can be read, as messages name them.
_CALLS = "GT"
_DOSAGES = "DS"
_LIKELIHOODS = "PL, GL or AD"

# Chromosome, ID, position, ALT, REF, the number of that ALT, the samples' values, and the record.
Column = tuple[str, str, int, str, str, int, np.ndarray, Any]


@dataclass(frozen=True)
class _Source:
    """The file to read: messages name ``path``, and the records come from ``data``.

    ``data`` may be a copy of part of the file. ``contigs`` are added to its header.
    """

    path: Path
    data: Path
    contigs: Sequence[str] = ()


def read_vcf(
    path: Path, likelihoods: bool | None = None, sites: pd.DataFrame | None = None
) -> Genotypes:
    """Read GT, or DS where the file has no GT. Each ALT allele of a record gets a column.

    With ``likelihoods``, read PL, GL or AD. None does so where the calls are shallow or absent.
    With ``sites``, a model's variants, records that cannot match any of them may be passed over.
    """
    if sites is not None:
        with TemporaryDirectory(prefix="skancestry-") as folder:
            copy = Path(folder) / "sites.gz"
            if (n_passed_over := copy_sites(path, sites, copy)) is not None:
                genotypes = _read_source(_Source(path, copy), likelihoods)
                assert genotypes.variants is not None
                genotypes.variants.attrs["passed_over"] = n_passed_over
                return genotypes
    return _read_source(_Source(path, path), likelihoods)


def _read_source(source: _Source, likelihoods: bool | None) -> Genotypes:
    try:
        return _read(source, _choose(source, likelihoods))
    except _UndeclaredContig:
        # cyvcf2 overlooks a fault in the first record of such a contig, and then crashes on it.
        source = replace(source, contigs=_contigs(source.data))
        return _read(source, _choose(source, likelihoods))


def _choose(source: _Source, likelihoods: bool | None) -> str:
    with closing(open_vcf(source.data)) as vcf:
        fields = {line["ID"] for line in vcf.header_iter() if line.type == "FORMAT"}
    plain = _DOSAGES if "DS" in fields and "GT" not in fields else _CALLS
    if likelihoods is not None or fields.isdisjoint(LIKELIHOOD_FIELDS):
        if likelihoods and fields.isdisjoint(LIKELIHOOD_FIELDS):
            problem = f"its header declares no {_LIKELIHOODS}, so no likelihoods."
            raise fault(source.path, None, problem)
        return _LIKELIHOODS if likelihoods else plain
    if "GT" not in fields:
        return _LIKELIHOODS
    start = _read(source, _LIKELIHOODS, _COLUMNS_TO_SEE_DEPTH).matrix
    if start.is_shallow().any() or start.call_counts().min() < _COLUMNS_TO_SEE_DEPTH / 4:
        start = _read(source, _LIKELIHOODS, _COLUMNS_TO_JUDGE_DEPTH).matrix
    if not start.is_shallow().any():
        return _CALLS
    # Prefer imputed calls, which use more than their own reads. They show by being phased
    # throughout, or by some having no reads.
    calls = _read(source, _CALLS, _COLUMNS_TO_JUDGE_DEPTH)
    assert calls.variants is not None
    return _CALLS if calls.is_phased or calls.variants.attrs["has_imputed"] else _LIKELIHOODS


def _read(source: _Source, kind: str, n_columns: int | None = None) -> Genotypes:
    path = source.path
    vcf = open_vcf(source.data)
    try:
        for name in source.contigs:
            vcf.add_to_header(f"##contig=<ID={name}>")
        declared = {line["ID"] for line in vcf.header_iter() if line.type == "CONTIG"}
        fields = {line["ID"] for line in vcf.header_iter() if line.type == "FORMAT"}
        for name in _FIELD_TYPES.keys() - fields:
            declaration = f'ID={name},Number=.,Type={_FIELD_TYPES[name]},Description=""'
            vcf.add_to_header(f"##FORMAT=<{declaration}>")
        columns = islice(_columns(source, vcf, kind, declared.union(source.contigs)), n_columns)
        samples = sample_ids(path, vcf.samples)
        tally = Tally(len(samples))
        spool = LikelihoodSpool(len(samples))
        has_imputed = False
        blocks: list[Matrix] = []
        table: list[list[Any]] = [[], [], [], [], []]
        for batch in batches(columns, min(block_length(len(samples)), _MAX_RECORDS_HELD)):
            *described, alts, values, sources = zip(*batch)
            for column, part in zip(table, described):
                column.extend(part)
            filters = [record.FILTER for record in sources]
            records = Records(filters, _Fields(sources, len(samples)), kind == _LIKELIHOODS)
            if kind == _LIKELIHOODS:
                spool.add(likelihood_block(tally, records, described[0], values))
            elif kind == _CALLS:
                alleles = _stacked(values).transpose(2, 0, 1).astype(np.int8, order="C")
                alt = np.array(alts, np.int8)[:, None]
                calls = tally.add(records, described[0], alleles, alt)
                has_imputed |= n_columns is not None and records.has_imputed(calls >= 0)
                blocks.append(PackedMatrix.from_snp_rows(calls, alleles[0] == alt))
            else:
                tally.drop(records, dosages := np.array(values), np.nan)
                blocks.append(as_matrix(dosages.T))
    finally:
        vcf.close()
    if not table[0]:
        raise fault(path, None, f"the file holds no variants with {kind}.")
    names = ("chromosome", "id", "position", "counted", "other")
    variants = make_variants(len(table[0]), **dict(zip(names, table)))
    variants["ref"] = variants["other"]
    if kind != _DOSAGES:
        variants["carriers"] = np.concatenate(tally.carriers)
    if kind == _LIKELIHOODS:
        add_notes(variants, f"Read as genotype likelihoods, from its {_LIKELIHOODS}.")
        matrix = spool.matrix()
    else:
        add_notes(variants, *tally.notes)
        blocks = blocks if tally.is_phased else [block.without_phase() for block in blocks]
        matrix = concatenate(blocks, axis=1)
    if n_columns is None:
        matrix = without_calls(matrix, tally.finish(path, samples))
    else:
        variants.attrs["has_imputed"] = has_imputed
    return Genotypes(matrix, samples=samples, variants=variants)


class _Fields:
    """The FORMAT fields of some records, unpacked when `Records` asks for them."""

    def __init__(self, records: Sequence[Any], n_samples: int) -> None:
        self._records, self._n_samples = records, n_samples
        self._names = set(chain.from_iterable(map(attrgetter("FORMAT"), records)))

    def __call__(self, name: str) -> np.ndarray | None:
        if name not in self._names:
            return None
        parts = [record.format(name) for record in self._records]
        rows = [row for row, part in enumerate(parts) if part is not None]
        parts = parts if len(rows) == len(parts) else [parts[row] for row in rows]
        if len({part.size for part in parts}) > 1:
            parts = [np.fmax.reduce(part, axis=1, keepdims=True) for part in parts]
        found = plain_field(name, _stacked(parts).reshape(len(rows), self._n_samples, -1))
        if len(rows) == len(self._records):
            return found
        unknown = np.array(".", object) if name == "FT" else -1.0
        whole = np.full((len(self._records), self._n_samples), unknown)
        whole[rows] = found
        return whole


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays of one shape. ``np.array`` is slow on many that hold only a few calls each."""
    first = arrays[0]
    if first.dtype.kind not in "if":  # Texts differ in their widths.
        return np.array(arrays)
    content = b"".join(map(np.ndarray.tobytes, arrays))
    return np.frombuffer(content, first.dtype).reshape(len(arrays), *first.shape)


def _contigs(path: Path) -> list[str]:
    names: set[str] = set()
    # The full pass says where a fault lies.
    with closing(open_vcf(path, samples=[])) as sites, suppress(Exception):
        for site in sites:
            names.add(site.CHROM)
    return sorted(filter(str.strip, names))


def _columns(source: _Source, vcf: Any, kind: str, contigs: set[str]) -> Iterator[Column]:
    path = source.path
    n_records = 0
    chromosome = ""
    position = 0
    polyploid: list[str] = []
    likelihoods = LikelihoodReader(len(vcf.samples))
    has_calls = kind == _CALLS
    try:
        for record in vcf:
            if (contig := record.CHROM) not in contigs:
                if contig.strip():
                    raise _UndeclaredContig
                continue
            alts = record.ALT
            if kind == _LIKELIHOODS:
                values = likelihoods.read(record, len(alts))
            else:
                values = _values(record, has_calls)
            is_symbolic = alts and alts[0] in ANY_OTHER_ALLELE
            if values is None or (is_symbolic and record.INFO.get("END")):
                pass  # It has no calls, or is a gVCF's block.
            elif has_calls and len(alts) == 1 and not is_symbolic and values.shape[1] == 3:
                # Nearly every record is this simple.
                yield contig, record.ID or NO_ID, record.POS, alts[0], record.REF, 1, values, record
            else:
                if has_calls and values.shape[1] == 2:
                    values = values[:, [0, 0, 1]]
                elif has_calls and values.shape[1] > 3:
                    values = np.full((len(values), 3), -1, values.dtype)
                    if not is_sex_linked(contig):
                        polyploid.append(f"{contig}:{record.POS}")
                        if len(polyploid) > _MAX_POLYPLOID_RECORDS:
                            break
                name, ref = record.ID or NO_ID, record.REF
                for number, alt in enumerate(alts[: UNNAMED_ALLELE - 1] or [NO_ALLELE], 1):
                    if alt in ANY_OTHER_ALLELE:
                        # The symbolic allele carries the likelihoods of the model's allele where no
                        # read shows that one.
                        if number > 1 and kind != _LIKELIHOODS:
                            continue
                        alt = NO_ALLELE
                    column = values if has_calls else values[:, number - 1]
                    # An allele that the record does not name counts as missing.
                    wanted = number if alt else UNNAMED_ALLELE
                    yield contig, name, record.POS, alt, ref, wanted, column, record
            n_records = n_records + 1
            chromosome = contig
            position = record.POS
    except _UndeclaredContig:
        raise
    except Exception as error:  # cyvcf2 raises nothing more specific.
        place = f"record {n_records + 1:,}" if source.data == path else "a record"
        place += f", after {chromosome}:{position}," * bool(n_records)
        is_named = isinstance(error, Unusable)
        cause = error if is_named else "is cut short, blank or malformed"
        raise fault(path, None, f"{place} {cause}.") from None
    likelihoods.finish(path)
    if polyploid:
        problem = (
            f"{counted(len(polyploid), 'record')}, from {polyploid[0]} on, with a call of "
            f"more than two alleles; {DIPLOIDS_ONLY}."
        )
        if len(polyploid) > min(_MAX_POLYPLOID_RECORDS, _MAX_POLYPLOID_SHARE * n_records):
            raise fault(path, None, f"it has {problem}")
        warnings.warn(f"{path}: read as missing {problem}", stacklevel=2)


def _values(record: Any, has_calls: bool) -> np.ndarray | None:
    """The alleles or the dosages, or None for a whole record without them."""
    try:
        if has_calls:
            return record.genotype.array()
    except Exception:
        pass
    # This also unpacks the record, without which cyvcf2 crashes on its FORMAT.
    dosages = record.format("DS")
    if not record.FORMAT or (has_calls and "GT" in record.FORMAT):
        raise ValueError("The line ends before its calls.")
    if has_calls or dosages is None:
        return None
    if ((dosages < 0) | (dosages > 2)).any():
        raise Unusable(f"has a dosage outside 0 to 2, and {DIPLOIDS_ONLY}")
    return dosages


class _UndeclaredContig(Exception):
    """A record is on a contig that the header leaves out."""
