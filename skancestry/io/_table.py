"""A table of calls under a header, with a row for each sample or for each SNP."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import NO_ID, make_variants
from skancestry.io._cells import CallGrid
from skancestry.io._faults import fault, wrong_width
from skancestry.io._headings import SAMPLE_ROLES, SNP_ROLES, find_columns, is_annotation
from skancestry.io._packing import BLOCK_CALLS, batches, block_length
from skancestry.io._samples import family_labels, population_names, sample_ids
from skancestry.io._text import (
    Row,
    find_separator,
    head,
    heading,
    is_comment,
    read_rows,
    split,
    to_numbers,
)

_NAMED_ALLELE = re.compile(r"(.+)_([ACGT]+|[BDI0-4.])(?:\(/(.+)\))?")
# The counted allele's column and the other's. PLINK's .traw calls the other allele ALT.
_ALLELE_COLUMNS = [("counted", "alt"), ("counted", "other"), ("alt", "ref"), ("b", "a")]


@dataclass(frozen=True)
class Table:
    """Where a table starts in its file, and what its columns are called."""

    path: Path
    line: int
    names: list[str]
    separator: str | None

    @classmethod
    def at(cls, path: Path, line: int, header: str) -> Table:
        separator = find_separator([header.lstrip("#")])
        return cls(path, line, _trimmed(split(header.lstrip("# "), separator)), separator)

    def rows(self) -> Iterator[Row]:
        """The lines below the header, each checked to have its width."""
        width = len(self.names)
        for line, fields in read_rows(self.path, self.separator, self.line):
            if len(fields) != width and (len(fields) < width or any(fields[width:])):
                if is_comment(fields[0]):
                    continue
                raise wrong_width(self.path, line, len(fields), f"the header's {width:,}")
            yield line, fields


def read_table(path: Path) -> Genotypes:
    """Read a plain table. Rows are samples unless the header names a column of SNPs."""
    table = _find_header(path)
    if {"snp", "chromosome"} & find_columns(table.names, SNP_ROLES).keys():
        return read_snp_rows(table)
    return read_sample_rows(table)


def _find_header(path: Path) -> Table:
    """The header is the first line that is as wide as the table, below any title."""
    lines = head(path)
    separator = find_separator([line for _, line in lines])
    rows = [(number, line, _trimmed(split(line, separator))) for number, line in lines]
    widths = sorted(len(fields) for _, line, fields in rows if not is_comment(line))
    width = widths[len(widths) // 2]
    for number, line, names in rows if width > 1 else []:
        if is_comment(line):
            names = _trimmed(split(line.lstrip("# "), separator))
            if len(names) == width:
                return Table(path, number, names, separator)
        elif len(names) >= width:
            return Table(path, number, names, separator)
        elif len(names) == width - 1 > 1 and all(names):
            # R writes no name above its row names.
            return Table(path, number, ["", *names], separator)
    raise fault(
        path,
        lines[0][0],
        "this is neither a known genotype format nor a table with a header and a column of IDs.",
    )


def _trimmed(fields: list[str]) -> list[str]:
    while fields and not fields[-1]:
        fields.pop()
    return fields


def read_snp_rows(
    table: Table,
    samples: dict[int, str] | None = None,
    *,
    rows: Iterable[Row] | None = None,
    counts_b: bool = False,
) -> Genotypes:
    """Read a row for each SNP.

    ``samples`` names the columns of calls, by default all that do not describe the SNP.
    ``counts_b`` says that numbers are copies of allele B, with -1 for missing.
    """
    path = table.path
    roles = find_columns(table.names, SNP_ROLES)
    if not roles.keys() & {"snp", "id"} and 0 not in roles.values():
        roles["snp"] = 0
    if samples is None:
        samples = _call_columns(table, roles, SNP_ROLES)
    ids = sample_ids(path, list(samples.values()))
    grid = CallGrid(path, snps_in_rows=True)
    lines, cells = _fill(grid, rows or table.rows(), list(samples), roles, block_length(len(ids)))
    matrix, p = grid.matrix(), len(lines)
    columns = place_snps(path, cells, lines)
    if grid.holds_pairs:
        columns |= grid.counter.alleles(p)
    elif counts_b:
        columns |= {"counted": "B", "other": "A"}
    else:
        _refuse_centred_codes(path, grid)
        for counted, other in _ALLELE_COLUMNS:
            if counted in cells and (other in cells or other == "other"):
                columns |= {"counted": cells[counted], "other": cells.get(other, "")}
                break
    variants = make_variants(p, **columns)
    if cells.keys() >= {"a", "b"} and "B" in {*variants["counted"], *variants["other"]}:
        letters = np.array([cells["a"], cells["b"]], dtype=object)
        counted, other = np.where(variants["counted"] == "B", letters[::-1], letters)
        variants = make_variants(p, **columns | {"counted": counted, "other": other})
        variants["allele_b"] = cells["b"]
    return Genotypes(matrix, samples=ids, variants=variants)


def place_snps(path: Path, cells: dict[str, list[str]], lines: list[int]) -> dict[str, Any]:
    """The columns of a variant table, but for the alleles, from a table's cells by role."""
    columns: dict[str, Any] = {
        "id": cells.get("snp", cells.get("id", NO_ID)),
        "chromosome": cells.get("chromosome", NO_CHROMOSOME),
    }
    for name, dtype in [("position", int), ("cm", float)]:
        if name in cells:
            columns[name] = to_numbers(path, cells[name], lines, name, dtype)
    return columns


def read_sample_rows(table: Table) -> Genotypes:
    """Read a row for each sample. A dosage's column may name its allele, as ``rs1_A``."""
    path = table.path
    roles = find_columns(table.names, SAMPLE_ROLES)
    if "sample" not in roles:
        roles["sample"] = min({0, 1, 2} - set(roles.values()))
    snps = _call_columns(table, roles, SAMPLE_ROLES)
    names = list(snps.values())
    # With no header, the first sample's calls stand in its place, and repeat.
    if not names or "" in names or (2 * len(set(names)) < len(names) and len(set(names)) < 20):
        raise fault(path, table.line, "the header must name the column of IDs, then each SNP.")
    grid = CallGrid(path, snps_in_rows=False)
    _, cells = _fill(grid, table.rows(), list(snps), roles, 1 + BLOCK_CALLS // len(snps))
    matrix = grid.matrix()
    columns: dict[str, Any] = {"id": names}
    if grid.holds_pairs:
        columns |= grid.counter.alleles(len(names))
    else:
        _refuse_centred_codes(path, grid)
        parts = [found.groups("") for name in names if (found := _NAMED_ALLELE.fullmatch(name))]
        if len(parts) == len(names):
            columns = dict(zip(("id", "counted", "other"), map(list, zip(*parts))))
    labels = None
    if "population" in cells:
        labels = population_names(path, cells["population"])
    elif "family" in cells:
        labels = family_labels(path, cells["family"], cells["sample"])
    samples = sample_ids(path, cells["sample"], cells.get("family"))
    variants = make_variants(len(names), **columns)
    return Genotypes(matrix, samples=samples, variants=variants, labels=labels)


def _call_columns(table: Table, roles: dict[str, int], known: dict[str, str]) -> dict[int, str]:
    return {
        column: name
        for column, name in enumerate(table.names)
        if column not in roles.values()
        and not is_annotation(name, known)
        and (column > 0 or heading(name))
    }


def _fill(
    grid: CallGrid, rows: Iterable[Row], calls: list[int], roles: dict[str, int], batch_size: int
) -> tuple[list[int], dict[str, list[str]]]:
    """Give the ``calls`` columns to ``grid``; return the line numbers and the other columns."""
    numbers: list[int] = []
    columns: dict[str, list[str]] = {role: [] for role in roles}
    for batch in batches(rows, batch_size):
        lines = [line for line, _ in batch]
        grid.add_cells([fields[column] for _, fields in batch for column in calls], lines)
        numbers += lines
        for role, column in roles.items():
            columns[role] += [fields[column] for _, fields in batch]
    return numbers, columns


def _refuse_centred_codes(path: Path, grid: CallGrid) -> None:
    if -1 in grid.numbers_seen and 2 not in grid.numbers_seen:
        problem = "the calls are -1, 0 and 1. Add 1 to each, and write NA for a missing call."
        raise fault(path, None, problem)
