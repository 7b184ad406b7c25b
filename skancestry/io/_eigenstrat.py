"""EIGENSTRAT: .geno, as text or packed, with .snp and .ind."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import MISSING, PackedMatrix, concatenate
from skancestry.io._faults import fault
from skancestry.io._packing import batches, block_length
from skancestry.io._samples import population_names, sample_ids
from skancestry.io._text import companion, numbered_lines, read_columns

_SNP_COLUMNS = {
    "id": object,
    "chromosome": object,
    "cm": float,
    "position": int,
    "counted": "category",
    "other": "category",
}
_CHROMOSOME_CODES = {"90": "MT", "91": "XY"}
_MIN_RECORD_BYTES = 48
_SHIFTS = np.array([6, 4, 2, 0], np.uint8)


def read_eigenstrat(path: Path) -> Genotypes:
    """A line for each SNP and a digit for each sample: copies of the .snp's first allele."""
    ind = companion(path, ".ind")
    people = read_columns(ind, dict.fromkeys(["id", "sex", "population"], object))
    snps = read_columns(companion(path, ".snp"), _SNP_COLUMNS)
    snps["chromosome"] = snps["chromosome"].replace(_CHROMOSOME_CODES)
    # The format's unit is the Morgan, which make_variants recognises beside base pairs.
    variants = make_variants(len(snps), **dict(snps.items()))
    n, p = len(people), len(snps)
    with open(path, "rb") as stream:
        magic = stream.read(5)
    if magic == b"TGENO":
        raise fault(path, None, "transposed packed files cannot be read. Convert it with convertf.")
    calls = _packed_calls(path, n, p) if magic.startswith(b"GENO") else _text_calls(path, n)
    blocks = [PackedMatrix.from_snp_rows(block) for block in calls]
    if (found := sum(block.shape[1] for block in blocks)) != p:
        problem = f"it has {found:,} SNPs and its .snp file {p:,}. One of them is cut short."
        raise fault(path, None, problem)
    return Genotypes(
        concatenate(blocks, axis=1),
        samples=sample_ids(ind, list(people["id"])),
        variants=variants,
        labels=population_names(ind, people["population"].replace("Ignore", "")),
    )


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


def _packed_calls(path: Path, n: int, p: int) -> Iterator[np.ndarray]:
    """A header record, then a record for each SNP, in which 3 is missing."""
    width = max(_MIN_RECORD_BYTES, -(-n // 4))
    with open(path, "rb") as stream:
        announced = stream.read(width).split()[1:3]
        if announced != [b"%d" % n, b"%d" % p] or path.stat().st_size != width * (p + 1):
            raise fault(
                path,
                None,
                f"its header or size does not fit the {n:,} samples of its .ind and the {p:,} SNPs "
                "of its .snp. One of the three is cut short or from another set.",
            )
        while records := stream.read(width * block_length(n)):
            codes = np.frombuffer(records, np.uint8)[:, None] >> _SHIFTS & 3
            codes = codes.reshape(-1, 4 * width)[:, :n].astype(np.int8)
            yield np.where(codes == 3, np.int8(MISSING), codes)
