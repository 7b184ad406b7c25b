"""A table of calls under a header, with a row for each sample or for each SNP."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import NO_ID, add_notes, make_variants
from skancestry._kernels import DenseMatrix, Matrix
from skancestry.io._annotations import (
    ROWS_TO_TELL_A_COLUMN,
    CallColumns,
    keeps_summary,
    skipped,
    without_summaries,
)
from skancestry.io._cells import CallGrid, is_call
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SAMPLE_ROLES, SNP_ROLES, SUMMARIES, find_columns
from skancestry.io._layout import Table
from skancestry.io._packing import block_length
from skancestry.io._samples import family_labels, population_names, sample_ids
from skancestry.io._text import (
    NO_NUMBER,
    Line,
    Row,
    heading,
    is_comment,
    split,
    to_numbers,
    uncompressed,
)

# A column's name that ends in its counted allele, and perhaps the other, as PLINK writes it.
_NAMED_ALLELE = re.compile(r"(.+)_([ACGTN]+|[BDI0-4.*-]|<.+?>)(?:\(/(.+)\))?")
# The counted allele's column and the other's. PLINK's .traw calls the other allele ALT.
_ALLELE_COLUMNS = [("counted", "alt"), ("counted", "other"), ("alt", "ref"), ("b", "a")]
# bcftools query numbers its headings, and follows a sample's with the field: [4]Rex:TGT.
_BCFTOOLS_MARKS = re.compile(r"^\[\d+\]|:(T?GT|DS)$")
# The first columns of a consumer test's raw data.
_PLACE = ["rsid", "chromosome", "position"]
# Headings that say what a column holds, and so are not the name of its sample.
_NO_NAMES = ("gt", "call", "calls", "geno", "genotypes", "dosage")
# What laboratories write at the start of the rows above a header. DArT writes a star.
_ABOVE_HEADER = ("*", "plate", "well", "row", "column", "batch")
# It takes this many missing cells, all in pairs of columns, to rule out chance.
_FEWEST_PAIRED_GAPS = 10
# That test looks at this many of the first rows and columns.
_SIDE_TO_TELL_PAIRS = 512


def find_table(path: Path, lines: list[Line]) -> Table:
    """Find the table and its header.

    Only a file of one sample's SNP IDs, chromosomes, positions and calls may lack a header.
    """
    table = Table.find(path, lines, _holds_calls)
    if table.names[:1] and table.names[0].startswith("[1]"):
        table = replace(table, names=[_BCFTOOLS_MARKS.sub("", name) for name in table.names])
    below = [text for line, text in lines if line > table.line and not is_comment(text)]
    rows = [split(text, table.separator) for text in below]
    if not find_columns(table.names, SNP_ROLES) and rows:
        for pattern, calls in [
            (r"\D\D?|00", ["genotype"]),
            (r"[\D0] [\D0]", ["allele1", "allele2"]),
        ]:
            layout = re.compile(rf"\S+ \w+ \d+ ({pattern})")
            if 2 * sum(bool(layout.fullmatch(" ".join(row).strip())) for row in rows) > len(rows):
                return replace(table, names=_PLACE + calls, header="")
    if not table.names:
        raise fault(
            path,
            lines[0][0],
            "the header must name the column of IDs, as 'id' or 'SNP', and then each column of "
            "calls. This is neither such a table nor a known genotype format.",
        )
    if rows and all(table.names) and all(len(row) == len(table.names) + 1 for row in rows):
        is_padding = not any(row[-1] for row in rows)
        return table if is_padding else replace(table, names=["", *table.names])
    return table


def _holds_calls(fields: list[str]) -> bool:
    first, *cells = fields[:200]
    # Samples or SNPs may be numbered 1, 2, 3.
    counts_up = len(cells) > 2 and all(
        a.isdecimal() and b.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(cells)
    )
    if not first or first.lower() in _ABOVE_HEADER or (counts_up and cells[0] != "0"):
        return False
    bases = [cell for cell in cells if cell in ("A", "C", "G", "T")]
    return any(map(is_call, cells)) or len(set(bases)) < len(bases)


def has_snps_in_rows(table: Table) -> bool:
    """Return whether the header names a column of SNPs. Otherwise the rows are samples."""
    return bool(find_columns(table.names, SNP_ROLES).keys() & {"snp", "chromosome", "position"})


def read_snp_table(table: Table) -> Genotypes:
    """Read a plain table with a row for each SNP."""
    roles = find_columns(table.names, SNP_ROLES)
    taken = {*roles.values(), *[0] * _lacks_ids(roles)}
    columns = CallColumns.find(table, SNP_ROLES, taken)
    samples = columns.names
    if (column := find_columns(list(samples.values()), SAMPLE_ROLES).get("sample")) is not None:
        raise fault(
            table.path,
            table.line,
            f"there is a column of SNPs, and one of samples, {quoted([*samples.values()][column])}."
            " Give each sample a column of its own, or use a Final Report's headings.",
        )
    if "call" in roles:
        return _read_one_sample(table, [roles["call"]])
    if [heading(name) for name in samples.values()] in [[name] for name in _NO_NAMES]:
        return _read_one_sample(table, list(samples))
    if not samples and roles.keys() >= {"first", "second"}:
        return _read_one_sample(table, [roles["first"], roles["second"]])
    start = [fields for _, fields in islice(table.rows(), ROWS_TO_TELL_A_COLUMN)]
    for column, name in samples.items() if len(start) > 1 else ():
        cells = {fields[column] for fields in start} - {"-"}
        if cells and cells <= set("ACGT+"):
            problem = f"the column {quoted(name)} holds single alleles or strands, and no calls."
            raise fault(table.path, table.line, f"{problem} Remove it, or write calls as AG.")
    return read_snp_rows(table, samples, notes=columns.notes)


def _read_one_sample(table: Table, calls: list[int]) -> Genotypes:
    """Read a consumer test's raw data. Their unnamed sample gets the file's name."""
    if table.separator == "\t" and len(table.names) == len(_PLACE) + len(calls):
        # AncestryDNA's files may have runs of tabs and spaces between their columns.
        table = replace(table, separator=None)

    def joined() -> Iterator[Row]:
        for line, fields in table.rows():
            fields[calls[0]] += "/" + fields[calls[1]]
            yield line, fields

    rows = joined() if len(calls) == 2 else None
    return read_snp_rows(table, {calls[0]: uncompressed(table.path).stem}, rows=rows)


def read_snp_rows(
    table: Table,
    samples: dict[int, str],
    *,
    rows: Iterable[Row] | None = None,
    spell: Callable[[str], str] = str,
    counts_b: bool = False,
    notes: tuple[str, ...] = (),
) -> Genotypes:
    """Read a row for each SNP.

    ``samples`` names the columns of calls, and ``spell`` turns a format's own codes into those of
    a plain table. ``counts_b`` says that numbers are copies of allele B.
    ``notes`` are what the caller has to say of the table.
    """
    path = table.path
    described = ["" if at in samples else name for at, name in enumerate(table.names)]
    roles = find_columns(described, SNP_ROLES)
    if _lacks_ids(roles):
        roles["snp"] = 0
    ids = sample_ids(path, list(samples.values()))
    grid = CallGrid(path, snps_in_rows=True, names=ids, spell=spell)
    name = roles.get("snp", roles.get("id", 0))
    telling = _picker([roles.get("chromosome", roles.get("position", 0)), *samples])
    doubtful: list[str] = []

    def is_snp(row: Row) -> bool:
        """Return False for a row of units or remarks, which has neither a place nor a call."""
        fields = row[1]
        if fields[0].lower() in SUMMARIES:
            return keeps_summary(fields[0], [fields[at] for at in samples], doubtful)
        if fields[name] in NO_NUMBER:
            return not NO_NUMBER.issuperset(telling(fields))
        return any(telling(fields))

    rows = filter(is_snp, rows or table.rows())
    lines, cells = _fill(grid, rows, list(samples), roles, block_length(len(ids)))
    matrix, p = grid.matrix(), len(lines)
    _refuse_frequencies(table, matrix, ids)
    columns: dict[str, Any] = {
        "id": cells.get("snp", cells.get("id", NO_ID)),
        "chromosome": cells.get("chromosome", NO_CHROMOSOME),
    }
    if "cm" in cells:
        columns["cm"] = to_numbers(path, cells["cm"], lines, "cm", float)
    if "position" in cells:
        # Outside PLINK's files, a negative position is an unknown one.
        columns["position"] = to_numbers(path, cells["position"], lines, "position", int).clip(0)
    if grid.holds_pairs:
        columns |= grid.counter.alleles(p)
    elif counts_b:
        columns |= {"counted": "B", "other": "A"}
    else:
        _refuse_centred_codes(path, grid)
        _refuse_paired_gaps(path, matrix, snps_in_rows=True)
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
    add_notes(variants, *notes, *skipped("rows", doubtful))
    return Genotypes(matrix, samples=ids, variants=variants)


def sample_columns(table: Table) -> tuple[dict[str, int], CallColumns]:
    """Return a table of samples' descriptive columns by role, and its columns of calls."""
    roles = find_columns(table.names, SAMPLE_ROLES)
    if "sample" not in roles:
        roles["sample"] = min({0, 1, 2, 3} - set(roles.values()))
    return roles, CallColumns.find(table, SAMPLE_ROLES, set(roles.values()))


def all_sample_rows(table: Table, calls: CallColumns) -> tuple[CodedCells, tuple[str, ...]]:
    """The samples' rows at once, and the notes on the rows and columns that are skipped."""
    doubtful: list[str] = []
    cells = without_summaries(table.coded(), list(calls.names), doubtful)
    if not cells.lines:
        raise fault(table.path, None, "the file holds no samples.")
    return cells, (*calls.notes, *skipped("rows", doubtful))


def describe_samples(path: Path, cells: Mapping[str, Any]) -> dict[str, Any]:
    """The ``samples`` and ``labels`` of such a table, from its columns by role."""
    labels = None
    if "population" in cells:
        kinds = cells.get("kind", repeat(""))
        names = (
            "" if kind == "mixture" else name for name, kind in zip(cells["population"], kinds)
        )
        labels = population_names(path, names)
    elif "family" in cells:
        labels = family_labels(path, cells["family"], cells["sample"])
    families = cells.get("family", cells.get("population"))
    return {"samples": sample_ids(path, cells["sample"], families), "labels": labels}


def read_sample_rows(table: Table) -> Genotypes:
    """Read a row for each sample. A dosage's column may name its allele, as ``rs1_A``."""
    path = table.path
    roles, found = sample_columns(table)
    # PLINK's --recode AD follows each dosage with whether it is 1.
    snps = {column: name for column, name in found.names.items() if not name.endswith("_HET")}
    names = list(snps.values())
    if not names or "" in names:
        raise fault(path, table.line, "the header must name the column of IDs, then each SNP.")
    if len(set(names)) <= len(names) / 2:
        problem = "the header repeats its names. Give each SNP one column, with calls such as AG."
        raise fault(path, table.line, problem)
    grid = CallGrid(path, snps_in_rows=False, names=names)
    cells: dict[str, list[str]] = {role: [] for role in roles}
    doubtful: list[str] = []
    for block in table.coded_blocks():
        if (block := without_summaries(block, list(snps), doubtful)).lines:
            grid.add_coded(block.take(list(snps)))
            for role, at in roles.items():
                cells[role] += block.column(at)
    matrix = grid.matrix()
    columns: dict[str, Any] = {"id": names}
    if grid.holds_pairs:
        columns |= grid.counter.alleles(len(names))
    else:
        _refuse_centred_codes(path, grid)
        _refuse_paired_gaps(path, matrix, snps_in_rows=False)
        parts = [match.groups("") for name in names if (match := _NAMED_ALLELE.fullmatch(name))]
        if len(parts) == len(names):
            columns = dict(zip(("id", "counted", "other"), map(list, zip(*parts))))
        elif len(parts) > 0.9 * len(names):
            odd = next(name for name in names if not _NAMED_ALLELE.fullmatch(name))
            problem = f"the column {quoted(odd)} names no allele, as the SNPs do. Remove it."
            raise fault(path, table.line, problem)
    variants = make_variants(len(names), **columns)
    add_notes(variants, *found.notes, *skipped("rows", doubtful))
    return Genotypes(matrix, variants=variants, **describe_samples(path, cells))


def _lacks_ids(roles: dict[str, int]) -> bool:
    """Whether the SNPs' IDs are in a first column of unknown heading."""
    return not roles.keys() & {"snp", "id"} and 0 not in roles.values()


def _fill(
    grid: CallGrid, rows: Iterable[Row], calls: list[int], roles: dict[str, int], batch_size: int
) -> tuple[list[int], dict[str, list[str]]]:
    """Give the ``calls`` columns to ``grid``; return the line numbers and the other columns."""
    numbers: list[int] = []
    cells: list[str] = []
    described: list[str] = []
    calls_of, roles_of = _picker(calls), _picker(list(roles.values()))
    rows = iter(rows)
    while True:
        start = len(numbers)
        # Keep no list of rows, since the garbage collector would visit each of them again and
        # again.
        for line, fields in islice(rows, batch_size):
            numbers.append(line)
            cells += calls_of(fields)
            described += roles_of(fields)
        if len(numbers) == start:
            return numbers, {role: described[at :: len(roles)] for at, role in enumerate(roles)}
        grid.add_cells(cells, numbers[start:])
        cells.clear()


def _picker(columns: list[int]) -> Callable[[list[str]], Sequence[str]]:
    """Return a function that takes these fields of a row, always as a sequence."""
    if len(columns) > 1:
        return itemgetter(*columns)
    return itemgetter(slice(columns[0], columns[0] + 1) if columns else slice(0))


def _refuse_frequencies(table: Table, matrix: Matrix, names: list[str]) -> None:
    """Refuse a column of frequencies or scores, which pass for dosages but never exceed 1."""
    if not isinstance(matrix, DenseMatrix):
        return
    for name, values in zip(names, matrix.values):
        if not (values > 1).any() and (values % 1 > 0).sum() >= ROWS_TO_TELL_A_COLUMN:
            problem = f"the column {quoted(name)} holds fractions of 1, and no calls. Remove it."
            raise fault(table.path, table.line, problem)


def _refuse_paired_gaps(path: Path, matrix: Matrix, snps_in_rows: bool) -> None:
    """Refuse alleles 1 and 2 in pairs of columns, which would pass for dosages.

    They show by their missing calls, which always fill two columns side by side.
    """
    corner = slice(_SIDE_TO_TELL_PAIRS)
    values = matrix.take(corner, corner).to_array()
    gaps = ~((values.T if snps_in_rows else values) > 0)
    if gaps.shape[1] % 2 or not np.array_equal(gaps[:, ::2], gaps[:, 1::2]):
        return
    # A row that is all gaps shows nothing.
    scattered = gaps[~gaps.all(axis=1), ::2]
    if scattered.sum() >= _FEWEST_PAIRED_GAPS and {1, 2} <= set(values.ravel()):
        problem = (
            "its columns come in pairs, as the two alleles of a call do, and are no dosages. Give "
            "each sample a row, and head both columns of a locus with its name."
        )
        raise fault(path, None, problem)


def _refuse_centred_codes(path: Path, grid: CallGrid) -> None:
    if -1 in grid.numbers_seen and 2 not in grid.numbers_seen:
        problem = "the calls are -1, 0 and 1. Add 1 to each, and write NA for a missing call."
        raise fault(path, None, problem)
