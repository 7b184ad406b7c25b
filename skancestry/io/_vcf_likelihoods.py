"""Genotype likelihoods from a VCF's PL, GL or AD. GP and DS hold a prior, and are never used."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._kernels import LikelihoodMatrix, read_log_chances
from skancestry.io._evidence import Records, Tally
from skancestry.io._faults import fault

# The fields that give likelihoods, and their types.
LIKELIHOOD_FIELDS = {"PL": "Integer", "GL": "Float", "AD": "Integer"}
# Counts of reads come without qualities, so each is taken for a base of quality 20.
_ERROR_RATE = 0.01
# The log10 likelihood of one read of each allele, by genotype.
_BY_READ = read_log_chances(_ERROR_RATE)
# A call without a depth among likelihoods, as from an array, counts as this many reads.
_READS_OF_A_BARE_CALL = 30


class Unusable(Exception):
    """A well-formed record that cannot be used. The reader adds its place."""


class LikelihoodReader:
    """Reads one record after another, and counts the reads that no sample can be given."""

    def __init__(self, n_samples: int) -> None:
        self._n_samples = n_samples
        self._n_records = 0
        self._hidden_share = 0.0

    def read(self, record: Any, n_alts: int) -> np.ndarray | None:
        """The log10 likelihoods of 0, 1 and 2 copies of each ALT: (n_samples, n_alts or 1, 3).

        An unknown value is NaN, or else positive: htslib gives a missing integer as the least one.
        """
        self._n_records += 1
        # This also unpacks the record, without which cyvcf2 crashes on its FORMAT.
        phreds = record.format("PL")
        if not (names := record.FORMAT):
            raise ValueError("The line ends before its calls.")
        # Where no ALT is named, callers leave the likelihoods out or give one value.
        if n_alts and _has_numbers(phreds):
            return _by_alt(phreds * np.float32(-0.1), n_alts, "PL")
        if not n_alts and (reads := self._reads_of_any_allele(record)) is not None:
            return reads[:, None] @ _BY_READ
        logs = None
        if n_alts and "GL" in names and _has_numbers(values := record.format("GL")):
            logs = _by_alt(values - np.fmax.reduce(values, axis=1, keepdims=True), n_alts, "GL")
        # AD comes before GL, because Stacks' GL holds the prior of the samples' own frequencies.
        if "AD" in names and (depths := record.format("AD")).shape[1] == n_alts + 1:
            reads = np.zeros((len(depths), max(n_alts, 1), 2), np.float32)
            reads[:, :n_alts, 0], reads[:, :, 1] = depths[:, 1:], depths[:, :1]
            by_reads = np.maximum(reads, 0) @ _BY_READ
            return by_reads if logs is None else np.where(depths[:, :1, None] < 0, logs, by_reads)
        return _from_calls(record, max(n_alts, 1)) if logs is None and "GT" in names else logs

    def finish(self, path: Path) -> None:
        """Refuse a file that hides more reads than sequencing errors account for."""
        if self._hidden_share > _ERROR_RATE * self._n_records:
            problem = (
                "where its ALT is '.', DP4 shows reads of another allele, and not whose they are. "
                "That would bias the shares towards the genome's own population. Call again with "
                "bcftools call -m -A, which keeps the alleles."
            )
            raise fault(path, None, problem)

    def _reads_of_any_allele(self, record: Any) -> np.ndarray | None:
        """Each sample's reads of other bases and of REF, where ``bcftools call`` dropped the ALT.

        It drops an allele that has too few reads for a call, and only INFO's DP4 still counts them.
        """
        if not isinstance(counts := record.INFO.get("DP4"), tuple):
            return None
        n_reference, n_other = sum(counts[:2]), sum(counts[2:])
        if self._n_samples == 1:
            return np.array([[n_other, n_reference]], np.float32)
        if {"DP", "AD"} <= set(record.FORMAT):
            total, reference = (record.format(name)[:, 0].clip(0) for name in ("DP", "AD"))
            return np.column_stack([(total - reference).clip(0), reference]).astype(np.float32)
        self._hidden_share += n_other / max(n_reference + n_other, 1)
        return None


def likelihood_block(
    tally: Tally, records: Records, chromosomes: Sequence[str], columns: Sequence[np.ndarray]
) -> LikelihoodMatrix:
    """Join the columns that a `LikelihoodReader` gives, without those that ``tally`` drops."""
    logs = np.array(columns, np.float32)
    logs[logs > 0] = np.nan
    by_site = LikelihoodMatrix.from_log10(logs)
    calls = by_site.calls()
    alleles = np.stack([np.sign(calls), calls >> 1, 0 * calls])
    kept = tally.add(records, chromosomes, alleles, np.ones((1, 1), np.int8)) >= 0
    return LikelihoodMatrix((by_site.planes * kept[:, None]).T)


def _has_numbers(values: np.ndarray | None) -> bool:
    """Return whether a field has values. One that is "." in every sample has only one column."""
    return values is not None and values.shape[1] > 1 and values.dtype.kind in "if"


def _by_alt(logs: np.ndarray, n_alts: int, name: str) -> np.ndarray:
    if n_alts == 1 and logs.shape[1] == 3:
        return logs[:, None]
    alts = np.arange(1, n_alts + 1)
    # A haploid call shows one allele, as one read does.
    if logs.shape[1] == n_alts + 1:
        zero, two = np.broadcast_arrays(logs[:, :1], logs[:, alts])
        either = np.logaddexp(zero * np.log(10), two * np.log(10)) / np.log(10) - np.log10(2)
        return np.stack([zero, np.minimum(either, 0), two], axis=2)
    if logs.shape[1] != (n_alts + 1) * (n_alts + 2) // 2:
        raise Unusable(f"has {logs.shape[1]} values of {name} for {n_alts + 1} alleles")
    # The genotype j/k is number k (k + 1) / 2 + j.
    first = alts * (alts + 1) // 2
    return logs[:, np.column_stack([0 * alts, first, first + alts])]


def _from_calls(record: Any, n_alts: int) -> np.ndarray:
    """Derive likelihoods from a record's calls, as if all their reads showed the called alleles.

    Dropping the records that have only calls would drop most 0/0 sites.
    """
    alleles = record.genotype.array()[:, :-1]
    if "DP" in record.FORMAT:
        depths = record.format("DP")[:, :1]
    else:
        total = record.INFO.get("DP")
        depths = np.full((1, 1), _READS_OF_A_BARE_CALL if total is None else total / len(alleles))
    copies = (alleles[:, :, None] == np.arange(n_alts + 1)).sum(axis=1)
    reads = np.maximum(depths, 1) * copies / np.maximum(copies.sum(axis=1, keepdims=True), 1)
    return np.stack(np.broadcast_arrays(reads[:, 1:], reads[:, :1]), axis=2) @ _BY_READ
