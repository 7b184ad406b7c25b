"""VCF and BCF, with their phase."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import NO_ALLELE, NO_ID, make_variants
from skancestry._kernels import Matrix, PackedMatrix, as_matrix, concatenate
from skancestry.io._faults import fault, quoted
from skancestry.io._packing import (
    ANY_OTHER_ALLELE,
    UNNAMED_ALLELE,
    batches,
    block_length,
    count_alt,
    keeps_phase,
)
from skancestry.io._samples import sample_ids

_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_PART_OF_A_CALL = re.compile(rb"\t[\d.]+[/|]?\Z")

# Chromosome, ID, position, ALT, REF, the number of that ALT, and the samples' values.
Column = tuple[str, str, int, str, str, int, np.ndarray]


class _AlleleTally:
    """Packs blocks of allele numbers, and counts what tells how the file was made."""

    def __init__(self, n_samples: int) -> None:
        self.carriers: list[np.ndarray] = []
        self._blocks: list[PackedMatrix] = []
        self._n_heterozygous = self._n_phased = 0
        self._has_reference_call = np.zeros(n_samples, bool)

    def add(self, first: np.ndarray, second: np.ndarray, phased: np.ndarray, alt: Any) -> None:
        """Take arrays of shape (n_snps, n_samples), and the allele to count in each SNP."""
        calls = count_alt(first, second, alt)
        heterozygous = calls == 1
        self._n_heterozygous += int(np.count_nonzero(heterozygous))
        self._n_phased += int(np.count_nonzero(heterozygous & phased))
        self._has_reference_call |= (calls == 0).any(axis=0)
        carriers = np.bitwise_count(np.packbits(calls > 0, axis=1)).sum(axis=1)
        self.carriers.append(np.minimum(carriers, 2).astype(np.int8))
        self._blocks.append(PackedMatrix.from_snp_rows(calls, first == alt))

    def matrix(self, path: Path, samples: list[str]) -> Matrix:
        """The calls, with their phase if nearly every heterozygote has one."""
        blocks = self._blocks
        if not keeps_phase(self._n_phased, self._n_heterozygous):
            blocks = [PackedMatrix(block.planes[:, :2], block.n_columns) for block in blocks]
        matrix = concatenate(blocks, axis=1)
        n_calls = matrix.call_counts()
        merged = ~self._has_reference_call & (n_calls >= 100) & (n_calls < 0.9 * matrix.shape[1])
        if merged.any():
            raise fault(
                path,
                None,
                f"sample {quoted(samples[merged.argmax()])} has many missing calls and none that "
                "is 0/0, as after merging files that list only variant sites. That would bias "
                "the shares: call the samples jointly, at all sites.",
            )
        return matrix


def read_vcf(path: Path) -> Genotypes:
    """Read GT, or DS where the file has no GT. Each ALT allele of a record gets a column."""
    try:
        return _read(path, [])
    except _UndeclaredContig:
        # cyvcf2 overlooks a fault in the first record of such a contig, and then crashes on it.
        return _read(path, _contigs(path))


def _read(path: Path, contigs: list[str]) -> Genotypes:
    vcf = _open(path)
    try:
        for name in contigs:
            vcf.add_to_header(f"##contig=<ID={name}>")
        declared = {line["ID"] for line in vcf.header_iter() if line.type == "CONTIG"}
        has_calls = vcf.contains("GT") or not vcf.contains("DS")
        columns = _columns(path, vcf, has_calls, declared.union(contigs))
        samples = sample_ids(path, vcf.samples)
        tally, dosages = _AlleleTally(len(samples)), []
        table: list[list[Any]] = [[], [], [], [], []]
        for batch in batches(columns, block_length(len(samples))):
            *fields, alts, values = zip(*batch)
            for column, field in zip(table, fields):
                column.extend(field)
            if has_calls:
                first, second, phased = np.array(values, np.int8).transpose(2, 0, 1).copy()
                tally.add(first, second, phased > 0, np.array(alts, np.int8)[:, None])
            else:
                dosages.append(as_matrix(np.array(values).T))
    finally:
        vcf.close()
    if not table[0]:
        raise fault(path, None, "the file holds no variants.")
    names = ("chromosome", "id", "position", "counted", "other")
    variants = make_variants(len(table[0]), **dict(zip(names, table)))
    if not has_calls:
        return Genotypes(concatenate(dosages, axis=1), samples=samples, variants=variants)
    variants["carriers"] = np.concatenate(tally.carriers)
    return Genotypes(tally.matrix(path, samples), samples=samples, variants=variants)


def _open(path: Path, **options: Any) -> Any:
    try:
        from cyvcf2 import cyvcf2
    except ImportError:
        problem = (
            "reading VCF needs cyvcf2. Install it, or convert the file with plink2 --make-bed."
        )
        raise fault(path, None, problem) from None
    _check_ending(path)
    cyvcf2.set_htslib_log_level(0)
    try:
        # An absolute path, which htslib cannot take for a URL. Lazy, so that no record's calls are
        # unpacked before its contig is checked.
        return cyvcf2.VCF(str(path.resolve()), lazy=True, **options)
    except Exception:
        raise fault(
            path,
            None,
            "there is no valid VCF header. It starts with ##fileformat=VCF, with no byte-order "
            "mark, and ends with a tab-separated #CHROM line that names each sample once. Of "
            "compressed files, only gzip and bgzip can be read.",
        ) from None


def _contigs(path: Path) -> list[str]:
    names: set[str] = set()
    # The full pass says where a fault lies.
    with closing(_open(path, samples=[])) as sites, suppress(Exception):
        for site in sites:
            names.add(site.CHROM)
    return sorted(filter(str.strip, names))


def _check_ending(path: Path) -> None:
    """Find the cuts that htslib takes for the end of the file, or on which cyvcf2 crashes."""
    with open(path, "rb") as stream:
        start = stream.read(16)
        stream.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        end = stream.read()
    if _BGZF_START.match(start) and end != _BGZF_END:
        raise fault(path, None, "the file is cut short: its end-of-file block is missing.")
    if start.startswith(b"##") and _PART_OF_A_CALL.search(end):
        raise fault(path, None, "the file is cut short in its last line.")


def _columns(path: Path, vcf: Any, has_calls: bool, contigs: set[str]) -> Iterator[Column]:
    n_records, chromosome, position = 0, "", 0
    try:
        for record in vcf:
            if (contig := record.CHROM) not in contigs:
                if contig.strip():
                    raise _UndeclaredContig
                continue
            alts = record.ALT
            is_gvcf_block = bool(alts) and alts[0] in ANY_OTHER_ALLELE and record.INFO.get("END")
            if not is_gvcf_block:
                values = record.genotype.array() if has_calls else _dosages(record)
                if has_calls and values.shape[1] != 3:
                    values = _as_diploid(values)
                name, ref = record.ID or NO_ID, record.REF
                for number, alt in enumerate(alts[: UNNAMED_ALLELE - 1] or [NO_ALLELE], 1):
                    if alt in ANY_OTHER_ALLELE:
                        if number > 1:
                            continue
                        alt = NO_ALLELE
                    column = values if has_calls else values[:, number - 1]
                    # An allele that the record does not name counts as missing.
                    counted = number if alt else UNNAMED_ALLELE
                    yield contig, name, record.POS, alt, ref, counted, column
            n_records, chromosome, position = n_records + 1, contig, record.POS
    except _UndeclaredContig:
        raise
    except Exception as error:  # cyvcf2 raises nothing more specific.
        place = f"record {n_records + 1:,}" + (
            f", after {chromosome}:{position}," * bool(n_records)
        )
        cause = (
            error
            if isinstance(error, _Unsupported)
            else "is cut short, blank, malformed or has no GT"
        )
        raise fault(path, None, f"{place} {cause}.") from None


class _UndeclaredContig(Exception):
    """A record is on a contig that the header leaves out."""


class _Unsupported(Exception):
    """A well-formed record that cannot be used."""


def _as_diploid(alleles: np.ndarray) -> np.ndarray:
    if alleles.shape[1] > 3:
        raise _Unsupported("has a call of more than two alleles; only diploids can be read")
    return alleles[:, [0, 0, 1]]


def _dosages(record: Any) -> np.ndarray:
    dosages = record.format("DS")
    if ((dosages < 0) | (dosages > 2)).any():
        raise _Unsupported("has a dosage outside 0 to 2")
    return dosages
