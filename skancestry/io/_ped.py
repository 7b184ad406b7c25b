"""PLINK's text files: .ped with .map, and their transpose, .tped with .tfam."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry.io._cells import CallGrid, decode
from skancestry.io._faults import fault, wrong_width
from skancestry.io._packing import BLOCK_CALLS, batches, block_length
from skancestry.io._plink import annotate_samples, read_fam, read_map
from skancestry.io._text import companion, data_lines, to_numbers


def read_ped(path: Path) -> Genotypes:
    """Read a .ped file: for each sample, the six columns of a .fam and two alleles per SNP."""
    table = read_map(companion(path, ".map"))
    grid = CallGrid(path, snps_in_rows=False)
    _, (families, ids) = _read_lines(path, grid, 6, 2, len(table), 1 + BLOCK_CALLS // len(table))
    matrix = grid.matrix()
    variants = make_variants(len(table), **dict(table.items()), **grid.counter.alleles(len(table)))
    return Genotypes(matrix, variants=variants, **annotate_samples(path, families, ids))


def read_tped(path: Path) -> Genotypes:
    """Read a .tped file: for each SNP, the four columns of a .map and two alleles per sample."""
    annotations = read_fam(companion(path, ".tfam"))
    n = len(annotations["samples"])
    grid = CallGrid(path, snps_in_rows=True)
    lines, (chromosomes, ids, cm, positions) = _read_lines(path, grid, 4, 4, n, block_length(n))
    matrix = grid.matrix()
    variants = make_variants(
        len(ids),
        chromosome=chromosomes,
        id=ids,
        cm=to_numbers(path, cm, lines, "cM", float),
        position=to_numbers(path, positions, lines, "position", int),
        **grid.counter.alleles(len(ids)),
    )
    return Genotypes(matrix, variants=variants, **annotations)


def _read_lines(
    path: Path, grid: CallGrid, n_leading: int, n_kept: int, n_calls: int, batch_size: int
) -> tuple[list[int], list[list[str]]]:
    """Give the calls to ``grid``; return the line numbers and the first ``n_kept`` columns."""
    numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in range(n_kept)]
    for batch in batches(data_lines(path), batch_size):
        lines = [number for number, _ in batch]
        rows = [line.rstrip().split(None, n_leading) for _, line in batch]
        tails = [row[n_leading] if len(row) > n_leading else "" for row in rows]
        codes, distinct = _single_characters(tails, n_calls) or _words(
            path, batch, n_leading, n_calls
        )
        if not numbers and _counts_from_zero(codes, distinct):
            problem = "its alleles are 0 and 1, as from --recode 01, and 0 means missing here."
            raise fault(path, None, f"{problem} Write it again with letters, or as a .bed.")
        alleles = decode(path, grid.counter.number, codes, distinct, lines).astype(np.int32)
        grid.add_pairs(alleles[codes[:, ::2]], alleles[codes[:, 1::2]])
        numbers += lines
        for column, fields in zip(columns, zip(*rows)):
            column += fields
    return numbers, columns


def _counts_from_zero(codes: np.ndarray, distinct: Any) -> bool:
    """Return whether 0 is an allele here, and not the code for missing.

    It is if 1 is the only other allele, or if 0 often stands beside 1, since half calls are rare.
    """
    words = list(distinct)
    if "0" not in words or "1" not in words:
        return False
    zeros, ones = codes == words.index("0"), codes == words.index("1")
    halves = (zeros[:, ::2] & ones[:, 1::2]) | (ones[:, ::2] & zeros[:, 1::2])
    return bool(halves.mean() > 0.01) or not set(words) & set("234ACGT")


def _single_characters(tails: list[str], n_calls: int) -> tuple[np.ndarray, list[str]] | None:
    """Where every allele is one character, read them as bytes, without splitting."""
    if not all(len(tail) == 4 * n_calls - 1 and tail.isascii() for tail in tails):
        return None
    text = np.frombuffer((" ".join(tails) + " ").encode(), np.uint8).reshape(len(tails), -1)
    codes, gaps = text[:, ::2], text[:, 1::2]
    if gaps.max() > ord(" ") or codes.min() <= ord(" "):
        return None
    counts = np.bincount(codes.ravel())
    return codes, [chr(code) if count else "" for code, count in enumerate(counts)]


def _words(
    path: Path, batch: Sequence[tuple[int, str]], n_leading: int, n_calls: int
) -> tuple[np.ndarray, np.ndarray]:
    words: list[str] = []
    for number, line in batch:
        fields = line.split()
        calls = fields[n_leading:]
        if len(calls) == n_calls and all(len(call) == 2 for call in calls):
            calls = list("".join(calls))
        if len(calls) != 2 * n_calls:
            expected = (
                f"{n_leading + 2 * n_calls:,} ({n_leading}, then {n_calls:,} pairs of alleles)"
            )
            raise wrong_width(path, number, len(fields), expected)
        words += calls
    codes, distinct = pd.factorize(np.array(words, dtype=object))
    return codes.reshape(len(batch), -1), distinct
