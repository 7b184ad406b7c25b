"""The bases that a BAM, CRAM or SAM file shows at given sites."""

from __future__ import annotations

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import chromosome_name
from skancestry.io._faults import fault, quoted

# At this quality, at most one read in 100 is in the wrong place.
MIN_MAPPING_QUALITY = 20
# At this quality, at most one base in 20 is wrong.
MIN_BASE_QUALITY = 13
# The flags of unmapped, secondary, failed, duplicate and supplementary reads.
_UNUSED = 0x4 | 0x100 | 0x200 | 0x400 | 0x800
# The flag of a read that has a mate.
_PAIRED = 0x1
# The flag of a read whose pair is properly aligned.
_PROPER = 0x2
# The index is used to skip gaps between sites from this many bases. It finds a place only to within
# 16 kb, so shorter skips save nothing.
_MIN_GAP_TO_SKIP = 1 << 15
# The bases are handed on in tables of about this many rows, which bounds memory.
_BASES_AT_ONCE = 1 << 20
# What is recorded of each base.
_COLUMNS = ["site", "sample", "fragment", "base", "quality"]


@contextmanager
def local_genomes_only() -> Iterator[None]:
    """Keep htslib from downloading a CRAM file's genome, which it would from a URL in REF_PATH.

    Each entry of that variable becomes an absolute path, and so cannot be taken for a URL.
    """
    given = os.environ.get("REF_PATH")
    entries = (given or "").split(os.pathsep)
    os.environ["REF_PATH"] = os.pathsep.join(os.path.abspath(e.lstrip("|")) for e in entries)
    try:
        yield
    finally:
        del os.environ["REF_PATH"]
        os.environ.update({} if given is None else {"REF_PATH": given})


class Pileup:
    """An open file. ``samples`` are those of its read groups, or else the file's name."""

    def __init__(self, path: Path, fasta: Path | None) -> None:
        try:
            import pysam
        except ImportError:
            problem = "reading alignments needs pysam: pip install 'skancestry[bam]'."
            raise fault(path, None, problem) from None
        if fasta is not None and not fasta.is_file():
            raise FileNotFoundError(f"{fasta}: there is no such file.")
        pysam.set_verbosity(0)
        self.path, self._fasta = path, fasta
        self._genome: Any = None
        try:
            # Absolute paths, which htslib cannot take for URLs.
            genome = None if fasta is None else str(fasta.resolve())
            self.file = pysam.AlignmentFile(str(path.resolve()), reference_filename=genome)
            groups = self.file.header.to_dict().get("RG", [])
        except (OSError, ValueError) as error:
            problem = f"this is no whole BAM, CRAM or SAM file of aligned reads ({error})."
            raise fault(path, None, problem) from None
        names = {group["ID"]: group["SM"] for group in groups if group.get("SM")}
        self.samples = list(dict.fromkeys(names.values())) or [path.stem]
        self._rows = {group: self.samples.index(name) for group, name in names.items()}

    def close(self) -> None:
        with suppress(OSError):  # Closing a damaged file fails too, and would hide the fault.
            self.file.close()
        if self._genome is not None:
            self._genome.close()

    def bases(self, sites: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Tables of a row a base: its ``site``, ``sample``, ``base`` (a byte) and ``quality``."""
        found = array("q")
        try:
            for read, positions, rows, first, stop in self._reads(sites):
                if read.flag & _UNUSED or read.flag & (_PAIRED | _PROPER) == _PAIRED:
                    continue
                if read.mapping_quality >= MIN_MAPPING_QUALITY:
                    # Overlapping mates are near each other in the file, so a new table rarely
                    # separates a pair.
                    if len(found) > _BASES_AT_ONCE * len(_COLUMNS):
                        yield _once_a_fragment(found)
                        found = array("q")
                    self._add(read, positions[first:stop], rows[first:stop], found)
        except OSError:
            problem = "the file is cut short or damaged"
            if self.file.is_cram:
                problem += ", or its genome is not at hand: give that with --fasta, or fasta="
            raise fault(self.path, None, f"{problem}.") from None
        yield _once_a_fragment(found)

    def _reads(self, sites: pd.DataFrame) -> Iterator[tuple[Any, list[int], list[int], int, int]]:
        """Each read that spans a site, with its contig's sites and the range of those spanned."""
        by_contig = self._sites_by_contig(sites)
        for reads, low, high in self._regions(by_contig):
            for read in reads:
                if (on_contig := by_contig.get(read.reference_id)) is None:
                    continue
                positions, rows = on_contig
                first = bisect_left(positions, read.reference_start, low)
                if first < len(positions) and positions[first] < (end := read.reference_end or 0):
                    stop = min(bisect_left(positions, end, first), high)
                    yield read, positions, rows, first, stop

    def _regions(self, by_contig: dict[int, Any]) -> Iterator[tuple[Any, int, int]]:
        """Runs of reads, each with the range of its contig's sites that it is read for."""
        # Only an indexed BAM is read by region. Finding a place in a CRAM file decodes thousands of
        # reads.
        if not (self.file.is_bam and self.file.has_index()):
            yield self.file, 0, np.iinfo(int).max
            return
        for contig, (positions, _) in by_contig.items():
            cuts = (np.flatnonzero(np.diff(positions) > _MIN_GAP_TO_SKIP) + 1).tolist()
            for low, high in zip([0, *cuts], [*cuts, len(positions)]):
                start, stop = positions[low], positions[high - 1] + 1
                yield self.file.fetch(tid=contig, start=start, stop=stop), low, high

    def _sites_by_contig(self, sites: pd.DataFrame) -> dict[int, tuple[list[int], list[int]]]:
        """The sites' sorted positions, from 0, and their rows."""
        contigs = {chromosome_name(name): tid for tid, name in enumerate(self.file.references)}
        placed = sites[sites["position"] > 0].sort_values("position", kind="stable")
        by_contig = {
            contigs[name]: ((group["position"] - 1).tolist(), group.index.tolist())
            for name, group in placed.groupby("chromosome")
            if name in contigs
        }
        if not by_contig:
            raise fault(
                self.path,
                None,
                "none of its contigs is a chromosome of the model. Its first is "
                f"{quoted(self.file.references[0])}, and the model's first SNP is on "
                f"{quoted(sites['chromosome'].iloc[0])}. Rename them, with samtools reheader.",
            )
        return by_contig

    def _add(self, read: Any, positions: list[int], rows: list[int], found: array[int]) -> None:
        bases = read.query_sequence
        qualities = read.query_qualities
        sample = 0
        if qualities is None:
            return
        if len(self.samples) > 1:
            group = read.get_tag("RG") if read.has_tag("RG") else None
            if (sample := self._rows.get(group, -1)) < 0:
                problem = f"the read {quoted(read.query_name)} belongs to none of its samples."
                raise fault(self.path, None, problem)
        fragment = hash(read.query_name) if read.is_paired else len(found)
        for position, row in zip(positions, rows):
            offset = _offset(read.cigartuples, position - read.reference_start)
            if offset is not None and qualities[offset] >= MIN_BASE_QUALITY:
                quality = min(qualities[offset], read.mapping_quality)
                base = self._genome_base(read, position) if bases[offset] == "=" else bases[offset]
                found.extend((row, sample, fragment, ord(base), quality))

    def _genome_base(self, read: Any, position: int) -> str:
        """Return the genome's base, for which ``samtools calmd -e`` writes = in a read."""
        import pysam

        if self._fasta is None:
            problem = (
                "its reads have = for the genome's own bases, as from samtools calmd -e. Give the "
                "genome with --fasta, or fasta=."
            )
            raise fault(self.path, None, problem)
        try:
            if self._genome is None:
                self._genome = pysam.FastaFile(str(self._fasta.resolve()))
            return self._genome.fetch(read.reference_name, position, position + 1).upper()[0]
        except (OSError, LookupError):
            problem = f"this is not the genome of {self.path}, or its .fai index cannot be written."
            raise fault(self._fasta, None, problem) from None


def _offset(cigar: list[tuple[int, int]], along_genome: int) -> int | None:
    """Return the index in a read of the base `along_genome` from its start, or None in a gap."""
    along_read = 0
    for operation, length in cigar:
        in_read = operation in (0, 1, 4, 7, 8)
        in_genome = operation in (0, 2, 3, 7, 8)
        if in_genome and along_genome < length:
            return along_read + along_genome if in_read else None
        along_read += length * in_read
        along_genome -= length * in_genome
    return None


def _once_a_fragment(found: array[int]) -> pd.DataFrame:
    """Count overlapping mates once: keep the better base, or neither if they differ."""
    table = pd.DataFrame(np.array(found).reshape(-1, len(_COLUMNS)), columns=_COLUMNS)
    table = table.sort_values("quality", ascending=False, kind="stable")
    table = table.drop_duplicates(["site", "sample", "fragment", "base"])
    return table.drop_duplicates(["site", "sample", "fragment"], keep=False)
