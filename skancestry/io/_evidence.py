"""Which calls of a VCF, or of its Zarr store, have evidence, and whether their phase holds."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry._kernels import MISSING
from skancestry._wording import some_of
from skancestry.io._faults import fault, quoted, warn_of_dropped
from skancestry.io._packing import count_alt, keeps_phase

# The values of FILTER that are not failures. Imputation programs use the field to say where a site
# came from, and DeepVariant to say that every sample is 0/0.
_NOT_FAILURES = {
    *("", ".", "0", "PASS", "REFCALL"),
    *("GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED", "IMP"),
}
# A call has reads if the first of these fields that is known for it is above 0.
DEPTH_FIELDS = ("DP", "AD", "GQ", "RGQ", "PL")
# The fields that show that a call without reads was imputed.
IMPUTED_FIELDS = ("DS", "GP")
# Fewer calls than this do not show whether a sample lacks its 0/0.
_FEWEST_CALLS = 100
# A sample lacks its 0/0 calls if they number less than this fraction of its 0/1 or its 1/1 calls,
# whichever are fewer. A genome has about as many at least, while a caller's doubtful 0/0 are far
# fewer.
_LEAST_REFERENCE_CALLS = 1 / 3
# Merging files that list only variant sites leaves most samples with a call rate below this.
_MERGED_CALL_RATE = 0.9
# One such file among complete ones has a call rate below this, since at least a quarter of its
# sites are 0/0.
_LONE_CALL_RATE = 0.75


@dataclass(frozen=True)
class Records:
    """A block of records, with the FILTER of each.

    ``field`` gives a FORMAT field for each record and sample, or None if no record has it: FT as
    text, and others as the largest of their numbers, which is negative or NaN where it is unknown.
    """

    filters: Sequence[str | None]
    field: Callable[[str], np.ndarray | None]
    as_likelihoods: bool = False

    def unsupported(self, called: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each reason to drop calls, with those of the ``called`` that are dropped for it."""
        if failed := {text for text in set(self.filters) if _is_failure(text)}:
            rows = np.array([text in failed for text in self.filters])
            yield f"failed FILTER ({some_of(sorted(map(str, failed)))})", called & rows[:, None]
            called = called & ~rows[:, None]
        if (texts := self.field("FT")) is not None:
            codes, distinct = pd.factorize(texts.ravel())
            fails = np.array([_is_failure(text) for text in distinct])[codes].reshape(texts.shape)
            yield "failed FT", called & fails
            called = called & ~fails
        posteriors = () if self.as_likelihoods else IMPUTED_FIELDS
        if (unread := self._without_reads(called)) is not None and unread.any():
            yield "have no reads", unread & ~self._with(posteriors)
            called = called & ~unread
        # GATK writes 0/0 where the few reads leave it no likelier than 0/1.
        for name in () if self.as_likelihoods else ("GQ", "RGQ"):
            if (values := self.field(name)) is not None and (tied := called & (values == 0)).any():
                yield "have a GQ of 0", tied & ~self._with(posteriors)

    def has_imputed(self, called: np.ndarray) -> bool:
        """Whether some of the ``called`` rest on imputation alone."""
        unread = self._without_reads(called)
        # Beside likelihoods, GP comes from a caller and not from imputation. Without reads, ANGSD's
        # is just its prior.
        is_callers = any(self.field(name) is not None for name in ("PL", "GL"))
        imputed = self._with(["DS"] if is_callers else IMPUTED_FIELDS)
        return unread is not None and bool((unread & imputed).any())

    def _with(self, names: Sequence[str]) -> np.ndarray:
        fields = map(self.field, names)
        return np.any([values >= 0 for values in fields if values is not None], axis=0)

    def _without_reads(self, unknown: np.ndarray) -> np.ndarray | None:
        unread = None
        # bcftools leaves the reads of an allele out of AD if it does not name that allele.
        for name in (name for name in DEPTH_FIELDS if not (self.as_likelihoods and name == "AD")):
            if (values := self.field(name)) is not None:
                unread = (unknown & (values == 0)) | (False if unread is None else unread)
                unknown = unknown & ~(values >= 0)
                if not unknown.any():
                    break
        return unread


def plain_field(name: str, values: np.ndarray) -> np.ndarray:
    """A FORMAT field of shape (records, samples, values) in the form that `Records` takes."""
    if name != "FT" and values.dtype.kind in "if":
        return reduce(np.fmax, values.transpose(2, 0, 1))
    texts = values[..., 0].astype(object)
    if name == "FT":
        return texts
    # Of a field that is declared as text, only its zeros and its changes matter.
    codes = (pd.util.hash_array(texts.ravel()) >> 12).astype(float).reshape(texts.shape)
    return np.select([texts == "0", texts == "."], [0, -1], codes)


def _is_failure(text: str | None) -> bool:
    return not _NOT_FAILURES.issuperset((text or "").upper().split(";"))


class Tally:
    """Takes blocks of records, and counts what tells how the file was made."""

    def __init__(self, n_samples: int) -> None:
        self.carriers: list[np.ndarray] = []
        self.dropped: Counter[str] = Counter()
        self._n_snps = 0
        self._n_calls, self._n_reference = np.zeros((2, n_samples), np.int64)
        self._n_heterozygous, self._n_phased = np.zeros((2, n_samples), np.int64)
        self._has_phase_mark = self._has_sets = False
        self._phase_sets: dict[object, np.ndarray] = {}

    def drop(self, records: Records, values: np.ndarray, missing: float) -> None:
        """Make the calls or dosages that have no evidence ``missing``."""
        for reason, dropped in records.unsupported(values >= 0):
            values[dropped] = missing
            self.dropped[reason] += int(np.count_nonzero(dropped))

    def add(
        self, records: Records, chromosomes: Sequence[object], alleles: np.ndarray, alt: np.ndarray
    ) -> np.ndarray:
        """Count a block of records, and return its calls.

        `alleles` holds the first alleles, the second alleles and the phase marks,
        (3, snps, samples).
        """
        calls = count_alt(alleles[0], alleles[1], alt)
        carriers = np.bitwise_count(np.packbits(calls > 0, axis=1)).sum(axis=1)
        self.drop(records, calls, MISSING)
        # A site without any sound call does not show that the file lists the sites that are 0/0.
        is_unknown = (carriers == 0) & (calls.max(axis=1) < 0)
        self.carriers.append(np.where(is_unknown, -1, np.minimum(carriers, 2).astype(np.int8)))
        heterozygous = calls == 1
        phased = heterozygous & (alleles[2] > 0)
        if phased.any() and (sets := records.field("PS")) is not None:
            self._has_sets = True
            phased &= self._in_first_set(np.asarray(chromosomes), np.fmax(sets, -1), phased)
        self._n_snps += len(calls)
        self._n_calls += _count(calls >= 0)
        self._n_heterozygous += _count(heterozygous)
        self._n_phased += _count(phased)
        self._n_reference += _count(calls == 0)
        self._has_phase_mark |= bool(((alleles[2] > 0) & (alleles[1] >= 0) & (calls >= 0)).any())
        return calls

    def _in_first_set(
        self, chromosomes: np.ndarray, sets: np.ndarray, phased: np.ndarray
    ) -> np.ndarray:
        """Return a mask of the calls in their chromosome's first phase set.

        Nothing ties the phase of a later set to that of the first.
        """
        same = np.empty_like(phased)
        for chromosome, rows in pd.Series(chromosomes).groupby(chromosomes).indices.items():
            first = self._phase_sets.setdefault(chromosome, np.full(sets.shape[1], np.nan))
            new = np.flatnonzero(np.isnan(first) & phased[rows].any(axis=0))
            first[new] = sets[rows[phased[rows].argmax(axis=0)[new]], new]
            same[rows] = sets[rows] == first
        return same

    @property
    def is_phased(self) -> bool:
        return self._has_phase_mark and keeps_phase(self._n_phased, self._n_heterozygous)

    @property
    def notes(self) -> tuple[str, ...]:
        is_lost = self._has_sets and not self.is_phased
        return ("Its phase holds only within sets (PS), and is not used.",) * is_lost

    def finish(self, path: Path, samples: list[str]) -> np.ndarray:
        """Warn of the dropped calls, and return a mask of the samples that would bias the shares.

        Those samples have missing calls where they should be 0/0. If most do, the file is refused.
        """
        warn_of_dropped(path, self.dropped)
        n_calls, n_reference = self._n_calls, self._n_reference
        n_homozygous = n_calls - n_reference - self._n_heterozygous
        # At the fixed differences of two species, a purebred or an F1 rightly has no 0/0. It then
        # has only one of the other two kinds of call.
        expected = _LEAST_REFERENCE_CALLS * np.minimum(self._n_heterozygous, n_homozygous)
        is_judged = n_calls >= _FEWEST_CALLS
        lacks_reference = is_judged & ((n_reference < expected) | ~n_reference.any())
        cause = "as after merging files that list only variant sites. That would bias the shares"
        merged = lacks_reference & (n_calls < _MERGED_CALL_RATE * self._n_snps)
        if 2 * merged.sum() > is_judged.sum():
            first = merged.argmax()
            problem = (
                f"sample {quoted(samples[first])} has many missing calls and "
                f"{'hardly one' if n_reference[first] else 'none'} that is 0/0, {cause}"
            )
            raise fault(path, None, f"{problem}: call the samples jointly, at all sites.")
        is_biased = lacks_reference & (n_calls < _LONE_CALL_RATE * self._n_snps)
        if names := [quoted(samples[row]) for row in np.flatnonzero(is_biased)]:
            warnings.warn(
                f"{path}: some samples have many missing calls and hardly one that is 0/0, "
                f"{cause}, so all their calls are read as missing: {some_of(names)}.",
                stacklevel=2,
            )
        return is_biased


def _count(marks: np.ndarray) -> np.ndarray:
    return marks.view(np.uint8).sum(axis=0, dtype=np.uint32)
