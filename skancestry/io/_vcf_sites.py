"""Copy the records at a model's sites out of a large VCF or BCF, without parsing the others.

A genome has millions of records, and a model needs thousands. Even to pass over one record costs
htslib and Python several times as much as to find its position and ID among the file's bytes.
"""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import chromosome_name
from skancestry._genotypes._variants import NO_ID, folded_ids
from skancestry._kernels import jit
from skancestry.io._faults import fault
from skancestry.io._hashing import EMPTY_HASH, extend_hash
from skancestry.io._text import reporting_damage
from skancestry.io._vcf_files import open_vcf

# The file is read in pieces of this many bytes.
_PIECE_BYTES = 1 << 22
# No record is shorter: a line has at least eight fields, and a binary record is longer still.
_LEAST_RECORD_BYTES = 8
# The first records are kept too, so that a message can show what the file's SNPs look like.
_FIRST_RECORDS = 16
# To look up one site in an index takes less time than to scan this many compressed bytes.
_BYTES_PER_LOOKUP = 1 << 14
# This many sites are looked up first, to see whether the file has the model's positions.
_SITES_TO_TRY = 100
# The index is used only if this fraction of them have one of the model's alleles. On another genome
# build, half do by chance.
_LEAST_FOUND = 0.9
# A BCF starts with five bytes that name its version, and then the length of its header.
_BCF_HEADER_START = 9
# The bytes that the compiled scan looks for.
_TAB = ord("\t")
_NEWLINE = ord("\n")
_ZERO = ord("0")
_COMMENT = ord("#")
_SMALL_A = ord("a")
_SMALL_Z = ord("z")
# The position given to a line that has none. Such a line is always kept: it is the header's, or
# else htslib says what is wrong.
_NO_POSITION = -1


def copy_sites(path: Path, sites: pd.DataFrame, copy: Path) -> int | None:
    """Write the header and the records that have a position or an ID of ``sites`` to ``copy``.

    Returns how many records were passed over, or None if the file starts with so many of the
    sites that it is better read whole.
    """
    # Many samples make even a few records long, so the copy is compressed, in the quickest way.
    with closing(open_vcf(path)) as vcf, gzip.open(copy, "wb", compresslevel=1) as out:
        if _index_pays(path, len(sites)) and _has_the_positions(vcf, sites):
            return _copy_by_index(path, vcf, sites, out)
        with open(path, "rb") as raw, reporting_damage(path):
            is_compressed = raw.peek(2).startswith(b"\x1f\x8b")
            return _scan(gzip.GzipFile(fileobj=raw) if is_compressed else raw, sites, out)


def _index_pays(path: Path, n_sites: int) -> bool:
    """Return whether the file has an up-to-date index, and is large enough for it to save time.

    An index that is older than its file may be another file's.
    """
    own = path.stat()
    indexes = (Path(f"{path.resolve()}.{kind}") for kind in ("tbi", "csi"))
    ages = [index.stat().st_mtime for index in indexes if index.exists()]
    return min(ages, default=0) >= own.st_mtime and own.st_size > n_sites * _BYTES_PER_LOOKUP


def _has_the_positions(vcf: Any, sites: pd.DataFrame) -> bool:
    """Whether an index finds the sites. It cannot find those that only their IDs would match."""
    with suppress(Exception):  # cyvcf2 raises nothing more specific, and a scan needs no index.
        contigs = [name for name in vcf.seqnames if next(vcf(name), None) is not None]
        # A file of one chromosome is not expected to have the others' sites.
        is_elsewhere = ~sites["chromosome"].isin(list(map(chromosome_name, contigs)))
        own = sites[~is_elsewhere | (sites["position"] <= 0)]
        tried = own[:: max(1, len(own) // _SITES_TO_TRY)]
        alleles = tried[["position", "counted", "other"]].melt("position")
        expected = set(zip(alleles["position"], alleles["value"]))
        found = {(record.POS, record.REF) for record in _look_up(vcf, tried)} & expected
        return vcf.num_records > 0 and len(found) >= _LEAST_FOUND * len(tried) > 0
    return False


def _copy_by_index(path: Path, vcf: Any, sites: pd.DataFrame, out: Any) -> int:
    n_kept = 0
    out.write(vcf.raw_header.encode())
    try:
        for record in _look_up(vcf, sites):
            out.write(str(record).encode())
            n_kept += 1
    except OSError:
        raise
    except Exception:
        raise fault(path, None, "it is malformed, or its index is another file's.") from None
    return vcf.num_records - n_kept


def _look_up(vcf: Any, sites: pd.DataFrame) -> Iterator[Any]:
    """The records that start at the sites, in the order of the genome."""
    positions = sites[sites["position"] > 0].groupby("chromosome")["position"].unique()
    for contig in vcf.seqnames:
        for position in sorted(positions.get(chromosome_name(contig), ())):
            region = f"{contig}:{position}-{position}"
            yield from (record for record in vcf(region) if position == record.POS)


def _scan(stream: Any, sites: pd.DataFrame, out: Any) -> int | None:
    positions = pd.Index([_NO_POSITION, *sites["position"]]).unique()
    hashes = pd.Index(_hash_ids(sites["id"])).unique()
    find_records = _find_lines
    rest = stream.read(_BCF_HEADER_START)
    if rest.startswith(b"BCF"):
        out.write(rest + stream.read(int.from_bytes(rest[-4:], "little")))
        find_records, rest = _find_binary_records, b""
    n_records = n_kept = 0
    while piece := stream.read(_PIECE_BYTES):
        data = np.frombuffer(text := rest + piece, np.uint8)
        ends, found, ids = np.empty((3, len(data) // _LEAST_RECORD_BYTES + 2), np.int64)
        ends[0], n = 0, find_records(data, ends[1:], found, ids)
        is_record = found[:n] != _NO_POSITION
        is_kept = (positions.get_indexer(found[:n]) >= 0) | (hashes.get_indexer(ids[:n]) >= 0)
        if not n_records and is_record.any():
            if is_kept[is_record].mean() > 0.5:
                return None
            is_kept[np.flatnonzero(is_record)[:_FIRST_RECORDS]] = True
        kept = np.flatnonzero(is_kept)
        out.write(b"".join(map(text.__getitem__, map(slice, ends[kept], ends[kept + 1]))))
        n_records = n_records + is_record.sum()
        n_kept = n_kept + (is_kept & is_record).sum()
        rest = text[ends[n] :]
    # The last line may lack its line break, or be cut short.
    out.write(rest)
    return int(n_records - n_kept)


def _hash_ids(ids: pd.Series) -> np.ndarray:
    """The hashes that these IDs have in the lines of a VCF."""
    names = [name for name in folded_ids(ids) if name not in (NO_ID, "")]
    text = "".join(f"contig\t1\t{name}\t\n" for name in names).encode()
    ends, positions, hashes = np.empty((3, len(names) + 1), np.int64)
    return hashes[: _find_lines(np.frombuffer(text, np.uint8), ends, positions, hashes)]


@jit
def _find_lines(data: np.ndarray, ends: np.ndarray, positions: np.ndarray, ids: np.ndarray) -> int:
    """Write each whole line's end, its position and the hash of its ID. Returns their number."""
    n, at = 0, 0
    while n < len(ends) and at < len(data):
        is_record = data[at] != _COMMENT
        field = 0
        position = 0
        value = EMPTY_HASH
        while at < len(data) and field < 3 and data[at] != _NEWLINE:
            if data[at] == _TAB:
                field += 1
            elif field == 1:
                is_record &= _ZERO <= data[at] <= _ZERO + 9
                position = 10 * position + int(data[at]) - _ZERO
            elif field == 2:
                value = _extend_in_capitals(value, data[at])
            at += 1
        while at < len(data) and data[at] != _NEWLINE:
            at += 1
        if at == len(data):
            break
        at += 1
        ends[n], ids[n] = at, value
        positions[n] = position if is_record and field == 3 else _NO_POSITION
        n += 1
    return n


@jit
def _find_binary_records(
    data: np.ndarray, ends: np.ndarray, positions: np.ndarray, ids: np.ndarray
) -> int:
    """Write each whole BCF record's end, position and ID hash, and return their number.

    A record starts with eight numbers of four bytes. The first two add up to the length of the
    rest, and the fourth is the position, from 0. Then comes the ID, after a byte whose high half is
    its length. If that is 15, the length follows as a number of its own.
    """
    n, at = 0, 0
    while at + 8 <= len(data):
        end = at + 8 + _number(data, at, 4) + _number(data, at + 4, 4)
        if end > len(data):
            break
        positions[n], value = _NO_POSITION, EMPTY_HASH
        if end > at + 32:
            positions[n], start, length = _number(data, at + 12, 4) + 1, at + 33, data[at + 32] >> 4
            if length == 15 and end > start + 4:
                n_bytes = 1 << (min(max(data[start] & 15, 1), 3) - 1)
                start, length = start + 1 + n_bytes, _number(data, start + 1, n_bytes)
            for byte in data[start : min(start + length, end)]:
                value = _extend_in_capitals(value, byte)
        ends[n], ids[n] = end, value
        n, at = n + 1, end
    return n


@jit
def _number(data: np.ndarray, start: int, n_bytes: int) -> int:
    """An unsigned number whose lowest byte comes first."""
    value = 0
    for k in range(n_bytes):
        value |= int(data[start + k]) << (8 * k)
    return value


@jit
def _extend_in_capitals(value: np.uint64, byte: int) -> np.uint64:
    return extend_hash(value, byte - 32 if _SMALL_A <= byte <= _SMALL_Z else byte)
