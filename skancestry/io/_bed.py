"""PLINK 1 binary files: .bed, with .bim and .fam."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._kernels import LazyMatrix, Matrix, PackedMatrix, thread_count
from skancestry.io._faults import fault
from skancestry.io._plink import read_bim, read_fam
from skancestry.io._text import companion

# The first bytes of a SNP-major .bed file.
_MAGIC = b"\x6c\x1b\x01"


def read_bed(path: Path) -> Genotypes:
    """Read the tables and check the .bed against them, leaving its calls on disk."""
    with open(path, "rb") as stream:
        magic = stream.read(len(_MAGIC))
    if magic != _MAGIC:
        raise fault(
            path,
            None,
            "its first bytes are not those of a SNP-major PLINK .bed file. If it is another "
            "format, give it that format's suffix; otherwise write it again with plink --make-bed.",
        )
    annotations = read_fam(companion(path, ".fam"))
    variants = read_bim(companion(path, ".bim"))
    shape = len(annotations["samples"]), len(variants)
    _check_size(path, *shape)
    matrix = LazyMatrix.from_reader(_BedCalls(path.resolve(), shape), shape)
    return Genotypes(matrix, variants=variants, **annotations)


def _check_size(path: Path, n: int, p: int) -> None:
    size = path.stat().st_size
    expected = len(_MAGIC) + p * -(-n // 4)
    if size != expected:
        raise fault(
            path,
            None,
            f"it has {size:,} bytes, but the {n:,} samples of its .fam and the {p:,} SNPs of its "
            f".bim need {expected:,}. One of the three is cut short or from another set.",
        )
    # Four samples share a byte, so the size alone can hide a line lost from the .fam.
    if n % 4:
        records = np.memmap(path, mode="r", offset=len(_MAGIC), shape=(p, -(-n // 4)))
        if np.ptp(records[:256, -1] >> 2 * (n % 4)):
            raise fault(
                path,
                None,
                f"it holds calls for more than the {n:,} samples of its .fam. Restore the .fam, "
                "and leave samples out with plink --remove.",
            )


@dataclass(frozen=True)
class _BedCalls:
    path: Path
    shape: tuple[int, int]

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        from bed_reader import open_bed

        with open_bed(self.path, *self.shape, num_threads=thread_count()) as bed:
            return PackedMatrix.from_snp_rows(bed.read((rows, columns), dtype="int8").T)


def write_bed(genotypes: Genotypes, path: Path) -> None:
    """Write a PLINK set, with the labels as family IDs where they are names."""
    from bed_reader import to_bed

    variants, labels = genotypes.variants, genotypes.labels
    assert variants is not None
    columns = {
        "chromosome": "chromosome",
        "sid": "id",
        "cm_position": "cm",
        "bp_position": "position",
        "allele_1": "counted",
        "allele_2": "other",
    }
    properties = {key: variants[column].tolist() for key, column in columns.items()}
    properties["iid"] = list(genotypes.samples)
    if isinstance(labels, np.ndarray):
        properties["fid"] = list(labels)
    to_bed(path, np.asarray(genotypes, dtype=np.float32), properties=properties)
