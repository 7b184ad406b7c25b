"""Genotype likelihoods from aligned reads, at a model's sites."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._container import VARIANT_COLUMNS
from skancestry._genotypes._variants import add_notes
from skancestry._kernels import LikelihoodMatrix
from skancestry.io._faults import fault
from skancestry.io._pileup import MIN_BASE_QUALITY, MIN_MAPPING_QUALITY, Pileup, local_genomes_only
from skancestry.io._sites import model_frequencies, model_variants

# The suffixes of files of aligned reads.
ALIGNMENTS = (".bam", ".cram", ".sam")
# What is said of a file that has no usable read.
NO_READS = (
    f"no read covers a SNP of the model, with a mapping quality of {MIN_MAPPING_QUALITY} and a "
    f"base quality of {MIN_BASE_QUALITY} or more."
)
# In this order, a base's complement is 3 minus its number.
_BASES = pd.Index(list("ACGT"))
# The number of the base that each byte spells, or -1.
_NUMBER_OF_BYTE = _BASES.get_indexer([chr(byte) for byte in range(256)])
# The fraction of bases that may be neither allele. Errors and ancient damage cause a few in 100,
# and the wrong genome build about half.
_MAX_THIRD_ALLELES = 0.1
# Beyond this fraction of such bases, the cause may be mixed strands. An array's own strands, such
# as Illumina's TOP, flip half of the SNPs, whose bases are then neither allele. Another build gives
# this many only if 60% of the sites have moved.
_MIN_THIRD_ALLELES_OF_FLIPS = 0.3
# The least slope of the reads' alleles on the references' frequencies that confirms the build. It
# is 1 on the right build, and at most 0.4 with 60% of the sites moved.
_MIN_SLOPE = 0.6


def read_alignments(path: Path, model: Any, fasta: Path | None) -> Genotypes:
    """Pile up the SNPs of a fitted ``model``, or of a `Genotypes`, and name them as it does."""
    sites, frequencies = _sites_of(path, model)
    counted, other = (_BASES.get_indexer(sites[name]) for name in ("counted", "other"))
    is_snp = (counted >= 0) & (other >= 0) & (sites["position"] > 0).to_numpy()
    if not is_snp.any():
        raise fault(
            path,
            None,
            "reads can be piled up only at SNPs with a position and two alleles among A, C, G "
            "and T, and the model has none.",
        )
    with local_genomes_only(), closing(Pileup(path, fasta)) as pileup:
        shape = len(pileup.samples), len(sites)
        # The log10 likelihoods on the model's strand and on the other, and the reads of each base.
        logs = np.zeros((2, *shape, 3), np.float32)
        seen = np.zeros((len(sites), 4))
        for table in pileup.bases(sites[is_snp]):
            table = table.assign(base=_NUMBER_OF_BYTE[table["base"]]).query("base >= 0")
            sample, site, base, quality = table[["sample", "site", "base", "quality"]].to_numpy().T
            np.add.at(seen, (site, base), 1)
            for strand, as_read in zip(logs, (base, 3 - base)):
                chances = _log_chances(as_read == counted[site], as_read == other[site], quality)
                np.add.at(strand, (sample, site), chances)
    if not seen.any():
        # A negative control has no reads, and must not stop the other files.
        sites.attrs["has_no_reads"] = True
        add_notes(sites, f"{path}: {NO_READS}")
    is_palindrome = counted + other == 3
    if _strands_are_mixed(path, seen, counted, other, is_snp & ~is_palindrome, frequencies):
        # A base that is neither allele favours no genotype, so the right strand's terms decide.
        logs[0] = np.where(is_palindrome[:, None], 0, logs[0] + logs[1])
    matrix = LikelihoodMatrix.from_log10(logs[0])
    return Genotypes(matrix, samples=pileup.samples, variants=sites)


def _sites_of(path: Path, model: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the model's SNPs, and the references' allele frequencies where they are known."""
    if (variants := model_variants(model)) is None:
        raise fault(
            path,
            None,
            "aligned reads are piled up at a model's SNPs. Give the file to predict, or pass as "
            "sites= a model that was fitted on the result of read_genotypes.",
        )
    sites = variants[list(VARIANT_COLUMNS)].reset_index(drop=True)
    # What was noted of the references' file does not hold for the reads.
    sites.attrs = {"contigs": variants.attrs.get("contigs", "")}
    return sites, model_frequencies(model, variants)


def _log_chances(is_counted: np.ndarray, is_other: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """Return each base's log10 likelihood of 0, 1 and 2 counted alleles, up to a constant.

    A sequencing error gives any of the other three bases.
    """
    error = 10 ** (-quality / 10)
    two, zero = (np.where(is_it, 1 - error, error / 3) for is_it in (is_counted, is_other))
    return np.log10(np.column_stack([zero, (zero + two) / 2, two]) / (error[:, None] / 3))


def _strands_are_mixed(
    path: Path,
    seen: np.ndarray,
    counted: np.ndarray,
    other: np.ndarray,
    shows_strand: np.ndarray,
    frequencies: np.ndarray,
) -> bool:
    """Return whether many SNPs are on the opposite strand, and raise if the build differs."""
    sites = np.flatnonzero(shows_strand & seen.any(axis=1))
    shares = seen[sites] / seen[sites].sum(axis=1, keepdims=True)
    of_counted, of_other, of_complement = (
        shares[np.arange(len(sites)), base[sites]] for base in (counted, other, 3 - counted)
    )
    n_third = np.sum(1 - of_counted - of_other)
    # Three standard errors allow for chance, where few sites have reads.
    if n_third <= _MAX_THIRD_ALLELES * len(sites) + 3 * np.sqrt(_MAX_THIRD_ALLELES * len(sites)):
        return False
    is_known = ~np.isnan(frequencies[sites])
    if is_known.any() and n_third > _MIN_THIRD_ALLELES_OF_FLIPS * len(sites):
        # On the right build, reads show an allele as often as the references have it.
        expected = frequencies[sites[is_known]] - frequencies[sites[is_known]].mean()
        spread = expected @ expected
        observed = (of_counted + of_complement)[is_known]
        if expected @ observed - np.sqrt(spread) > _MIN_SLOPE * spread:
            return True
    raise fault(
        path,
        None,
        f"{n_third / len(sites):.0%} of its bases at the model's SNPs are neither allele, "
        "so the reads are aligned to another genome build. Align them to the references' build, "
        "or fit the model on references with this build's positions and forward strand.",
    )
