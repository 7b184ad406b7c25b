"""Read one genotype file or several, and give what they hold one form."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from glob import glob
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import NO_CHROMOSOME, is_autosomal, is_sex_linked
from skancestry._genotypes._map_checks import BASES_PER_CM, why_made_up
from skancestry._genotypes._merging import Part, join_parts, stack_parts
from skancestry._genotypes._variants import add_notes, orient
from skancestry._wording import counted, some_of
from skancestry.io._alignments import NO_READS
from skancestry.io._faults import fault, quoted
from skancestry.io._formats import companions, locate, read_file
from skancestry.io._genetic_map import apply_map
from skancestry.io._labels import read_labels

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read_genotypes(
    path: Paths,
    *,
    labels: str | os.PathLike[str] | None = None,
    genetic_map: Paths | None = None,
    n_autosomes: int | None = None,
    lazy: bool = False,
    likelihoods: bool | None = None,
    sites: Any = None,
    fasta: str | os.PathLike[str] | None = None,
) -> Genotypes:
    """Read the autosomal genotypes in a file, or in several.

    Each SNP counts the same allele whatever the file's order of alleles: its C or G where it has
    one. ``variants["counted"]`` names it. :doc:`/files` describes the formats.

    Parameters
    ----------
    path : path-like, or a sequence of them
        PLINK .bed, .pgen, .ped, .tped or .raw; VCF, BCF or VCF Zarr; EIGENSTRAT .geno; an Illumina
        Final Report; an Axiom export; a HapMap, DArT, GENEPOP, STRUCTURE, GenAlEx, rubias, GT-seq
        or vcftools .012 file; a consumer test's raw data; or a table of dosages or alleles. Text
        may be compressed. Beagle, BAM and CRAM files give genotype likelihoods: see
        :doc:`/lowpass`. Of several files, or a pattern such as ``chr*.vcf.gz``, those of the same
        samples on different chromosomes are joined, and those of other samples are merged on the
        SNPs that all have.
    labels : path-like, optional
        A file of populations or known shares: see :func:`skancestry.io.read_labels`. By default
        the labels are the file's own, such as PLINK's family IDs.
    genetic_map : path-like, or a sequence of them, optional
        A map to interpolate cM from, whole or in a file for each chromosome. It also places, by
        their IDs, SNPs that have no position.
    n_autosomes : int, optional
        Leave out the chromosomes numbered above this. By default PLINK's numbers for X, Y and the
        mitochondrion are recognised from the chromosomes' lengths, or from a gap before them.
    lazy : bool, default=False
        Leave the calls of a .bed, .pgen, packed .geno or Zarr store on disk, to be read in blocks
        when used.
    likelihoods : bool, optional
        Whether to read a VCF's PL, GL or AD in place of its calls. By default they are read where
        some sample's calls are shallow, and were not imputed.
    sites : fitted estimator or Genotypes, optional
        The model, or the references, that the file is read for. A BAM or CRAM file is piled up at
        their SNPs, and most of a VCF's other records are passed over, which saves time and memory.
    fasta : path-like, optional
        The genome that a CRAM file was compressed against, unless its header leads to it.

    Returns
    -------
    Genotypes

    Raises
    ------
    ValueError
        If a file is empty, cut short or malformed. The message names the file and the place.
    OSError
        If a file, or one that goes with it, cannot be opened.
    """
    data_sets = read_data_sets(path, likelihoods=likelihoods, sites=sites, fasta=fasta)
    parts = [part for _, part in data_sets]
    if all(part.variants.attrs.get("has_no_reads") for part in parts):
        raise fault(parts[0].name, None, NO_READS)
    merged = parts[0] if len(parts) == 1 else _merge(parts)
    genotypes = finish(merged, genetic_map, n_autosomes)
    matrix = genotypes.matrix
    return Genotypes(
        matrix if lazy or matrix.has_likelihoods else matrix.load(),
        samples=genotypes.samples,
        variants=genotypes.variants,
        labels=genotypes.labels if labels is None else read_labels(labels, list(genotypes.samples)),
    )


def input_files(path: Paths) -> list[Path]:
    """List the files that :func:`~skancestry.read_genotypes` opens for a path.

    Parameters
    ----------
    path : path-like, or a sequence of them
        A genotype file.

    Returns
    -------
    list of Path
        That file and those that go with it, such as the .bim and .fam of a .bed.
    """
    return [file for main in map(locate, expand(path)) for file in (main, *companions(main))]


def expand(paths: Paths) -> list[Path]:
    """Each path, with a pattern's matches in its place."""
    given = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise ValueError("The list of files is empty.")
    matches = [[] if path.exists() else sorted(map(Path, glob(str(path)))) for path in given]
    return [match for path, found in zip(given, matches) for match in found or [path]]


def read_data_sets(
    paths: Paths, chromosomes: Collection[str] = (), **options: Any
) -> Iterator[tuple[int, Part]]:
    """Join the files that hold the same samples' chromosomes, and number each set by its first.

    A set that has all of ``chromosomes`` comes as soon as the next file is another's, so that many
    whole genomes are not held at once. ``options`` are those of `read_file`.
    """
    pending: dict[int, list[Part]] = {}
    for number, path in enumerate(map(locate, expand(paths))):
        part = Part(str(path), read_file(path, **options))
        home = next((key for key, parts in pending.items() if _continues(parts, part)), number)
        for key in sorted(pending.keys() - {home}) if chromosomes else ():
            if {name for own in pending[key] for name in own.stretches.index} >= set(chromosomes):
                yield key, _join(pending.pop(key))
        pending.setdefault(home, []).append(part)
    for key in list(pending):
        yield key, _join(pending.pop(key))


def _continues(parts: list[Part], part: Part) -> bool:
    return any(map(part.shares_samples, parts)) and not any(map(part.overlaps, parts))


def _join(parts: list[Part]) -> Part:
    name = name_files([part.name for part in parts])
    # A file of X or Y alone often lacks samples or phase, which the others must not lose.
    n_snps = sum(len(part.variants) for part in parts)
    n_passed_over = sum(part.variants.attrs.get("passed_over", 0) for part in parts)
    if len(parts) > 1:
        parts = [
            p for p in parts if not all(map(is_sex_linked, p.variants["chromosome"].unique()))
        ] or parts
    joined = Part(name, join_parts(parts))
    joined.variants.attrs["non_autosomal"] = n_snps - len(joined.variants)
    joined.variants.attrs["passed_over"] = n_passed_over
    for part in parts if len(parts) > 1 else ():
        if absent := sorted(set(joined.genotypes.samples) - set(part.genotypes.samples)):
            warnings.warn(f"{part.name} lacks {some_of(absent)}: no calls there.", stacklevel=2)
    return joined


def name_files(paths: Sequence[object]) -> str:
    """What messages call the files of one data set."""
    return f"{paths[0]} and {counted(len(paths) - 1, 'more file')}" if paths[1:] else str(paths[0])


def _merge(parts: list[Part]) -> Part:
    owners: dict[str, Part] = {}
    for part in parts:
        for sample in part.genotypes.samples:
            if (first := owners.setdefault(sample, part)) is not part:
                raise ValueError(
                    f"{first.name} and {part.name} both have sample {quoted(sample)}, on the same "
                    "stretch of the genome. Leave it out of one, or give each its own ID."
                )
    merged = Part(name_files([part.name for part in parts]), stack_parts(parts, list(owners)))
    n_kept = len(merged.variants)
    sizes = [len(part.variants) for part in parts]
    note = f"Kept the {n_kept:,} SNPs that all share, of {some_of([f'{n:,}' for n in sizes])}."
    merged.variants.attrs["notes"] = (note,)
    if n_kept < min(sizes) / 2:
        warnings.warn(f"{merged.name}: {note}", stacklevel=3)
    return merged


def finish(part: Part, genetic_map: Paths | None, n_autosomes: int | None) -> Genotypes:
    """Apply the map, keep the autosomes, and give each SNP its one orientation."""
    genotypes, variants = part.genotypes, part.variants
    # A negative position is how PLINK's files exclude a SNP.
    included = variants["position"].to_numpy() >= 0
    # Phased data must have had a real map, so their positions are not doubted.
    made_up = None if genotypes.is_phased else _why_made_up(variants)
    if genetic_map is not None:
        variants = apply_map(variants, expand(genetic_map), is_made_up=bool(made_up))
    autosomal = is_autosomal(variants, n_autosomes)
    columns = np.flatnonzero(autosomal & included)
    if not len(columns):
        raise fault(part.name, None, "there is no SNP on an autosome.")
    variants, swap = orient(variants.iloc[columns] if len(columns) < len(variants) else variants)
    variants.attrs["non_autosomal"] = variants.attrs.get("non_autosomal", 0) + int(
        (~autosomal).sum()
    )
    if made_up and genetic_map is None:
        variants.attrs["made_up"] = made_up
    if n_excluded := int((autosomal & ~included).sum()):
        add_notes(variants, f"Left out {counted(n_excluded, 'SNP')} with a negative position.")
    matrix = genotypes.matrix.align(columns, swap)
    return Genotypes(matrix, samples=genotypes.samples, variants=variants, labels=genotypes.labels)


def _why_made_up(variants: pd.DataFrame) -> str | None:
    """Return why the positions look made up, or None. A file's own cM vouch for them."""
    positions = variants["position"].to_numpy()
    chromosomes = variants["chromosome"].array
    if not np.array_equal(variants["cm"], positions.clip(0) / BASES_PER_CM):
        return None
    placed = (positions > 0) & ~chromosomes.isin([NO_CHROMOSOME])
    return why_made_up(chromosomes[placed], positions[placed])
