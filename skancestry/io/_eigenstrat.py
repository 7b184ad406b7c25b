"""EIGENSTRAT: .geno, as text, packed or packed and transposed (TGENO), with .snp and .ind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import MISSING, LazyMatrix, Matrix, PackedMatrix, concatenate
from skancestry.io._faults import fault
from skancestry.io._layout import count_fields, read_columns
from skancestry.io._packing import batches, block_length
from skancestry.io._samples import population_names, sample_ids
from skancestry.io._text import companion, numbered_lines

# The columns of a .snp file, and their types.
_SNP_COLUMNS = {
    "id": object,
    "chromosome": object,
    "cm": float,
    "position": int,
    "counted": "category",
    "other": "category",
}
# EIGENSTRAT's own numbers for the mitochondrion and the pseudoautosomal region.
_CHROMOSOME_CODES = {"90": "MT", "91": "XY"}
# The least length of a packed file's header, and of each of its SNPs' records.
_MIN_RECORD_BYTES = 48
# The positions of the four calls in a byte, the first of which has the highest bits.
_SHIFTS = np.array([6, 4, 2, 0], np.uint8)


def read_eigenstrat(path: Path) -> Genotypes:
    """Read a .geno file, which counts the copies of the .snp file's first allele."""
    ind = companion(path, ".ind")
    people = read_columns(ind, dict.fromkeys(["id", "sex", "population"], object))
    snp = companion(path, ".snp")
    # The two alleles are optional.
    snps = read_columns(snp, dict([*_SNP_COLUMNS.items()][: 4 if count_fields(snp) == 4 else 6]))
    snps["chromosome"] = snps["chromosome"].replace(_CHROMOSOME_CODES)
    # The format's unit is the Morgan, which make_variants recognises beside base pairs.
    variants = make_variants(len(snps), **dict(snps.items()))
    n, p = len(people), len(snps)
    with open(path, "rb") as stream:
        magic = stream.read(5)
    if magic.startswith((b"GENO", b"TGENO")):
        matrix: Matrix = LazyMatrix.from_reader(_PackedCalls.check(path, n, p), (n, p))
        _check_hashes(path, {ind: people["id"], snp: snps["id"]})
    else:
        matrix = _text_matrix(path, n, p)
    return Genotypes(
        matrix,
        samples=sample_ids(ind, list(people["id"])),
        variants=variants,
        labels=population_names(ind, people["population"].replace("Ignore", "")),
    )


def _header(path: Path) -> list[bytes]:
    """A packed file's kind, its numbers of samples and of SNPs, and the hashes of their IDs."""
    with open(path, "rb") as stream:
        return stream.read(_MIN_RECORD_BYTES).partition(b"\0")[0].split()


def _check_hashes(path: Path, ids_by_file: dict[Path, Iterable[str]]) -> None:
    """Refuse tables that have changed since the calls were packed. Some programs write 0."""
    for announced, (table, ids) in zip(_header(path)[3:], ids_by_file.items()):
        if announced.lower().lstrip(b"0") not in (b"", b"%x" % _hash_ids(ids)):
            problem = (
                f"the IDs in {table.name} are not those that it was written with, or are in "
                "another order, so the calls would go to the wrong ones. Restore that file. If IDs "
                "were only renamed, write the set again with convertf and 'hashcheck: NO'."
            )
            raise fault(path, None, problem)


def _hash_ids(ids: Iterable[str]) -> int:
    """AdmixTools' hash of a list, in 32 bits: base 23 within an ID, and 17 and XOR between them."""
    texts = np.array([name.encode() for name in ids])
    hashes = np.zeros(len(texts), np.uint32)
    # The bytes count as signed, and those after an ID's end are 0.
    for column in texts.view(np.int8).reshape(len(texts), -1).T:
        hashes = np.where(column != 0, 23 * hashes + column.astype(np.uint32), hashes)
    total = 0
    for value in hashes.tolist():
        total = (17 * total ^ value) & 0xFFFFFFFF
    return total


def _text_matrix(path: Path, n: int, p: int) -> Matrix:
    blocks = [PackedMatrix.from_snp_rows(block) for block in _text_calls(path, n)]
    if (found := sum(block.shape[1] for block in blocks)) != p:
        problem = f"it has {found:,} SNPs and its .snp file {p:,}. One of them is cut short."
        raise fault(path, None, problem)
    return concatenate(blocks, axis=1)


def _text_calls(path: Path, n: int) -> Iterator[np.ndarray]:
    for batch in batches(numbered_lines(path), block_length(n)):
        rows = [line.strip().encode() for _, line in batch]
        for (number, _), row in zip(batch, rows):
            if len(row) != n or row.translate(None, b"0129"):
                problem = (
                    f"a digit (0, 1, 2 or 9) is expected for each of the .ind's {n:,} samples."
                )
                raise fault(path, number, problem)
        digits = np.frombuffer(b"".join(rows), np.int8).reshape(-1, n) - ord("0")
        yield np.where(digits == 9, np.int8(MISSING), digits)


@dataclass(frozen=True)
class _PackedCalls:
    """A reader of a packed .geno file.

    After the header comes a record for each SNP, or in TGENO for each sample. The code 3 is
    missing.
    """

    path: Path
    is_transposed: bool
    offset: int
    shape: tuple[int, int]

    @classmethod
    def check(cls, path: Path, n: int, p: int) -> _PackedCalls:
        kind, *announced = _header(path)
        if is_transposed := kind == b"TGENO":
            offset, shape = _MIN_RECORD_BYTES, (n, -(-p // 4))
        else:
            offset = max(_MIN_RECORD_BYTES, -(-n // 4))
            shape = p, offset
        size = offset + shape[0] * shape[1]
        if announced[:2] != [b"%d" % n, b"%d" % p] or path.stat().st_size != size:
            raise fault(
                path,
                None,
                f"its header or size does not fit the {n:,} samples of its .ind and the {p:,} SNPs "
                "of its .snp. One of the three is cut short or from another set.",
            )
        return cls(path.resolve(), is_transposed, offset, shape)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        records = np.memmap(self.path, mode="r", offset=self.offset, shape=self.shape)
        outer, inner = (rows, columns) if self.is_transposed else (columns, rows)
        codes = records[np.ix_(outer, inner // 4)] >> _SHIFTS[inner % 4] & 3
        calls = np.where(codes == 3, np.int8(MISSING), codes.view(np.int8))
        if self.is_transposed:
            return PackedMatrix.from_calls(calls)
        return PackedMatrix.from_snp_rows(calls)
