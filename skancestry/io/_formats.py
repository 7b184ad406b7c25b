"""Choose the reader for a genotype file, by its suffix or its first lines."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry.io._alignments import ALIGNMENTS, read_alignments
from skancestry.io._allele_tables import read_allele_table, read_genalex
from skancestry.io._axiom import read_axiom
from skancestry.io._beagle import is_beagle_header, read_beagle
from skancestry.io._bed import read_bed
from skancestry.io._dart import is_dart, read_dart
from skancestry.io._eigenstrat import read_eigenstrat
from skancestry.io._faults import fault
from skancestry.io._genepop import is_genepop, read_genepop
from skancestry.io._gtseq import is_gtseq, read_gtseq
from skancestry.io._hapmap import is_hapmap, read_hapmap
from skancestry.io._illumina import read_illumina
from skancestry.io._loci import Loci
from skancestry.io._ped import read_ped, read_tped
from skancestry.io._pgen import read_pgen
from skancestry.io._sites import model_variants
from skancestry.io._structure import read_structure
from skancestry.io._table import find_table, has_snps_in_rows, read_sample_rows, read_snp_table
from skancestry.io._text import companion, head, heading, uncompressed
from skancestry.io._vcf import read_vcf
from skancestry.io._vcftools import read_012

# For each suffix, its reader and the suffixes of the files that go with it.
FORMATS: dict[str, tuple[Callable[[Path], Genotypes | Loci], tuple[str, ...]]] = {
    ".bed": (read_bed, (".bim", ".fam")),
    ".pgen": (read_pgen, (".pvar", ".psam")),
    ".ped": (read_ped, (".map",)),
    ".tped": (read_tped, (".tfam",)),
    **dict.fromkeys(
        [".geno", ".tgeno", ".eigenstratgeno", ".packedancestrymapgeno"],
        (read_eigenstrat, (".snp", ".ind")),
    ),
    **dict.fromkeys([".str", ".stru", ".structure", ".strct_in"], (read_structure, ())),
    **dict.fromkeys([".gen", ".genepop"], (read_genepop, ())),
    ".012": (read_012, (".012.indv", ".012.pos")),
    ".vcf": (read_vcf, ()),
    ".bcf": (read_vcf, ()),
    ".beagle": (read_beagle, ()),
}


def locate(path: Path) -> Path:
    """Return the file that `path` names. As in PLINK, a set may be named without its suffix."""
    if path.exists():
        return path
    found = [p for suffix in FORMATS if (p := path.with_name(path.name + suffix)).exists()]
    if len(found) > 1:
        raise fault(path, None, f"this could be {' or '.join(p.name for p in found)}. Name one.")
    if not found:
        raise FileNotFoundError(f"{path}: there is no such file.")
    return found[0]


def companions(path: Path) -> list[Path]:
    _, suffixes = FORMATS.get(_suffix(path), (None, ()))
    return [companion(path, suffix) for suffix in suffixes]


def read_file(
    path: Path,
    *,
    likelihoods: bool | None = None,
    sites: Any = None,
    fasta: str | os.PathLike[str] | None = None,
    whole: bool = False,
) -> Genotypes:
    """Read one file, with its alleles in the file's own orientation.

    ``sites`` is the model that it is read for. A VCF's other records are kept only with ``whole``.
    """
    if _suffix(path) in ALIGNMENTS:
        found: Genotypes | Loci = read_alignments(path, sites, Path(fasta) if fasta else None)
    else:
        found = _read(path, likelihoods, None if whole else model_variants(sites))
    genotypes = found.genotypes(model_variants(sites)) if isinstance(found, Loci) else found
    if likelihoods and not genotypes.has_likelihoods:
        raise fault(path, None, "this format holds calls, and no likelihoods.")
    if likelihoods is False and genotypes.has_likelihoods:
        raise fault(path, None, "this format holds likelihoods, and no calls.")
    return genotypes


def _read(path: Path, likelihoods: bool | None, sites: pd.DataFrame | None) -> Genotypes | Loci:
    suffix = _suffix(path)
    if suffix in (".zarr", ".vcz"):
        from skancestry.io._zarr import read_zarr

        return read_zarr(path)
    if not path.is_file():
        raise fault(path, None, "this is a folder or a pipe, and a genotype file is needed.")
    if not path.stat().st_size:
        raise fault(path, None, "the file is empty.")
    if suffix in (".vcf", ".bcf"):
        return read_vcf(path, likelihoods, sites)
    if suffix in FORMATS:
        return FORMATS[suffix][0](path)
    for main, (_, others) in FORMATS.items():
        if suffix in others or f"{main}{suffix}" in others:
            raise fault(path, None, f"a {suffix} file holds no calls. Give its {main} file.")
    return _read_by_header(path, likelihoods, sites)


def _suffix(path: Path) -> str:
    return uncompressed(path).suffix.lower()


def _read_by_header(
    path: Path, likelihoods: bool | None, sites: pd.DataFrame | None
) -> Genotypes | Loci:
    lines = head(path)
    if lines[0][1].startswith("##fileformat=VCF"):
        return read_vcf(path, likelihoods, sites)
    if is_beagle_header(lines[0][1]):
        return read_beagle(path)
    if is_genepop(path, lines):
        return read_genepop(path)
    if sheet := read_genalex(path, lines):
        return sheet
    marks = [heading(text[:200]) if text.lstrip('" ')[0] == "[" else "" for _, text in lines]
    if "data" in marks[:-1]:
        return read_illumina(find_table(path, lines[marks.index("data") + 1 :]))
    if "header" in marks:
        raise fault(path, lines[-1][0], "the Final Report has no calls under [Data].")
    table = find_table(path, lines)
    names = [heading(name) for name in table.names[:200]]
    is_long = {"sampleid", "samplename"} & set(names)
    if "snpname" in names and is_long and any(name.startswith("allele1") for name in names):
        return read_illumina(table)
    if "probesetid" in names:
        return read_axiom(table)
    if is_hapmap(table.names):
        return read_hapmap(table)
    if is_dart(table.names):
        return read_dart(table)
    if has_snps_in_rows(table):
        return read_snp_table(table)
    if loci := read_allele_table(table):
        return loci
    return read_gtseq(table) if is_gtseq(table.names) else read_sample_rows(table)
