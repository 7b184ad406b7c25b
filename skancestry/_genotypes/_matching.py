"""Put a query's genotypes in the columns and orientation of a model's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skancestry._genotypes._alleles import (
    CONFLICT,
    SWAPPED,
    AlleleComparison,
    AlleleRelations,
)
from skancestry._genotypes._arrays import as_objects
from skancestry._genotypes._container import VARIANT_COLUMNS, Genotypes
from skancestry._genotypes._match_report import MatchReport
from skancestry._genotypes._pairing import Rows, pair_variants
from skancestry._genotypes._variants import NO_ALLELE

# A query must have this fraction of the model's SNPs. Fewer may be shared by chance, or say too
# little.
MIN_SHARED = 0.02
# A query is refused if its alleles conflict at more than this fraction of the shared SNPs.
# Unrelated SNPs conflict a third of the time or more, and true third alleles are rare.
_MAX_CONFLICTS = 0.25
# The limit is lower for numbered bases. Numbering them in another order conflicts only at some
# kinds of SNP, and silently swaps the alleles of others.
_MAX_CONFLICTS_OF_DIGITS = 0.03
# At most this fraction of the SNPs may be left out for lack of allele names. More would bias the
# shares.
_MAX_UNNAMED = 0.1
# Two files are on one strand if at most this fraction of their SNPs is flipped.
_MAX_FLIPS_ON_ONE_STRAND = 0.001
# It takes this many informative SNPs to establish the strand, or that the alleles differ.
_MIN_WITNESSES = 20
# A VCF is tested for omitted sites only if this fraction of its sites has exactly one carrier.
_MIN_SINGLE_CARRIERS = 0.03
# A VCF of variant sites is accepted if it lacks less than this fraction of the model's SNPs.
_MAX_OMITTED = 0.02


class Match(NamedTuple):
    """The query's column for each of the model's SNPs, or -1, and how their alleles differ."""

    source: Rows
    swap: NDArray[np.bool_]
    flipped: NDArray[np.bool_]
    report: MatchReport
    is_same_table: bool = False


def match_variants(reference: pd.DataFrame, query: Genotypes) -> tuple[Genotypes, MatchReport]:
    """Return the query in the columns and orientation of ``reference``.

    SNPs that the query lacks become missing calls. Only the two variant tables
    decide the match, and calls that are on disk stay there. Raises ``ValueError``
    where no trustworthy match exists.
    """
    source, swap, _, report, is_same_table = match_columns(reference, query)
    if is_same_table:
        return query, report
    matrix = query.matrix.align(source, swap)
    return Genotypes(matrix, samples=query.samples, variants=reference, labels=query.labels), report


def match_columns(reference: pd.DataFrame, query: Genotypes) -> Match:
    """Find the model's SNPs in the query, or refuse it."""
    variants = query.variants
    if variants is None:
        raise ValueError(
            "The query has no variant table, so its SNPs cannot be matched to the "
            "model's. Read it with read_genotypes, or give Genotypes its variants."
        )
    n_model = len(reference)
    n_query = len(variants) + variants.attrs.get("passed_over", 0)
    non_autosomal = variants.attrs.get("non_autosomal", 0)
    if variants is reference or _same_table(reference, variants):
        report = MatchReport(n_model, n_query, n_model, non_autosomal=non_autosomal)
        unchanged = np.zeros(n_model, dtype=bool)
        return Match(np.arange(n_model), unchanged, unchanged, report, is_same_table=True)

    alleles = AlleleComparison(reference, variants)
    rows, columns, by_position, moved = pair_variants(reference, variants, alleles)
    relations = alleles.relate(rows, columns)
    flipped, ambiguous = _choose_strands(relations)
    order = np.where(flipped, relations.flipped, relations.direct)
    kept = (order != CONFLICT) & ~ambiguous
    swapped = order == SWAPPED
    report = MatchReport(
        n_model,
        n_query,
        matched=int(kept.sum()),
        by_position=int((kept & by_position).sum()),
        swapped=int((kept & swapped).sum()),
        flipped=int((kept & flipped).sum()),
        moved=int((kept & moved).sum()),
        absent=n_model - int((~relations.unnamed).sum()),
        strand_ambiguous=int(ambiguous.sum()),
        other_alleles=int((~kept & ~ambiguous & ~relations.unnamed).sum()),
        non_autosomal=non_autosomal,
    )
    _check_alleles(relations, alleles.has_digits)
    _check_calls_are_named(query, columns)
    _check_overlap(report, reference, variants)
    if "carriers" in variants:
        carriers = variants["carriers"].to_numpy()[columns[kept]]
        _check_absence_is_random(report, carriers, len(query))

    source = np.full(n_model, -1, dtype=np.intp)
    source[rows[kept]] = columns[kept]
    swap, flip = np.zeros((2, n_model), dtype=bool)
    swap[rows[kept]], flip[rows[kept]] = swapped[kept], flipped[kept]
    return Match(source, swap, flip, report)


def _same_table(reference: pd.DataFrame, query: pd.DataFrame) -> bool:
    return len(reference) == len(query) and all(
        np.array_equal(reference[name].array, query[name].array)
        for name in VARIANT_COLUMNS
        if name != "cm"
    )


def _choose_strands(
    relations: AlleleRelations,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tell which SNPs to flip, and which to drop because nothing shows their strand.

    The files are known to share a strand if the SNPs that would show a flip
    (A/G against T/C) do not.
    """
    direct = relations.direct != CONFLICT
    flipped = relations.flipped != CONFLICT
    needs_flip = flipped & ~direct
    witnesses = (direct != flipped) & ~relations.palindromic
    # A lone T against A/G may be a flip or a third allele; T/C is surely a flip.
    complete = relations.n_named == 4
    if (witnesses & complete).sum() >= _MIN_WITNESSES:
        witnesses &= complete
    if (
        witnesses.sum() >= _MIN_WITNESSES
        and needs_flip[witnesses].mean() <= _MAX_FLIPS_ON_ONE_STRAND
    ):
        return needs_flip & complete, np.zeros_like(direct)
    return needs_flip, relations.palindromic & relations.compatible


def _check_alleles(relations: AlleleRelations, has_digits: bool) -> None:
    # A single named allele fits nearly any SNP on one strand or the other, so prefer complete
    # pairs.
    compared = relations.n_named == 4
    if compared.sum() < _MIN_WITNESSES:
        compared = ~relations.unnamed
    n_conflicts = (compared & ~relations.compatible).sum()
    if n_conflicts > _MAX_CONFLICTS * max(compared.sum(), _MIN_WITNESSES):
        raise ValueError(
            f"The query has other alleles than the model at {n_conflicts:,} of {compared.sum():,} "
            "SNPs with the same ID or position, so these are not the same SNPs. Check the "
            "species, the genome build and the allele coding."
        )
    if has_digits and n_conflicts > 1 + _MAX_CONFLICTS_OF_DIGITS * compared.sum():
        raise ValueError(
            f"The query has other alleles than the model at {n_conflicts:,} of {compared.sum():,} "
            "SNPs, so their bases are numbered in different orders. Write both as letters, or as "
            "1, 2, 3 and 4 for A, C, G and T."
        )


def _check_calls_are_named(query: Genotypes, columns: Rows) -> None:
    assert query.variants is not None
    counted, other = (as_objects(query.variants[name])[columns] for name in ("counted", "other"))
    unnamed = columns[(counted == NO_ALLELE) & (other == NO_ALLELE)]
    if not _MAX_UNNAMED * len(columns) < len(unnamed) < len(columns):
        return
    if query.matrix.take(columns=unnamed).call_counts().any():
        raise ValueError(
            f"The query has calls but names no allele at {len(unnamed):,} of the {len(columns):,} "
            "SNPs that it shares with the model, and leaving them out would bias the shares. A "
            ".raw file of few samples loses the alleles of SNPs that do not vary: give the .bed "
            "or .ped file instead."
        )


def _check_overlap(report: MatchReport, reference: pd.DataFrame, query: pd.DataFrame) -> None:
    def first(variants: pd.DataFrame) -> str:
        chromosome, name, position = variants.iloc[0][["chromosome", "id", "position"]]
        return f"{name!r} at {chromosome}:{position}"

    if report.matched < MIN_SHARED * report.n_model:
        raise ValueError(
            f"Too few SNPs are shared with the model: at least {MIN_SHARED:.0%} are "
            f"needed. {report} The model's first SNP is {first(reference)} and the "
            f"query's is {first(query)}. Check that both use the same SNP IDs or "
            "genome build, or fit a model on the query's SNPs."
        )


def _check_absence_is_random(
    report: MatchReport, carriers: NDArray[np.int8], n_samples: int
) -> None:
    """Refuse a VCF that omits the sites where no sample has the ALT allele.

    For each site with one carrier, a complete file of n samples has at least 1 / 3n sites with
    none: that is the ratio at an allele frequency of a half. Callers also list a few doubtful
    sites as 0/0, so a file with under half of that ratio counts as one of variant sites. The share
    of sites with one carrier estimates how much the omission hides.
    """
    none, one = (carriers == 0).sum(), (carriers == 1).sum()
    is_telling = one >= max(_MIN_WITNESSES, _MIN_SINGLE_CARRIERS * len(carriers))
    omits_sites = is_telling and none < one / min(6 * n_samples, _MIN_WITNESSES)
    if omits_sites and report.absent > _MAX_OMITTED * report.n_model:
        raise ValueError(
            f"The query lists only variant sites, so each of the {report.absent:,} "
            "SNPs of the model that it lacks may be homozygous for the reference "
            "allele or not sequenced, and the shares would be biased. Call genotypes "
            "at all of the model's SNPs, for example with bcftools call -m -A and without -v, "
            "or GATK GenotypeGVCFs --include-non-variant-sites."
        )
