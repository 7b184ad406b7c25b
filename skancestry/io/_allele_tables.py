"""Tables with two columns a locus, as for rubias and GenAlEx, or with two rows a sample."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry._genotypes._variants import NO_ALLELE
from skancestry._wording import some_of
from skancestry.io._annotations import CallColumns, without_summaries
from skancestry.io._cells import DIPLOIDS_ONLY
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, quoted, warn_if_short
from skancestry.io._layout import Table
from skancestry.io._loci import ROWS_TO_JUDGE, Loci, allele_name, halves, is_allele, read_alleles
from skancestry.io._packing import BLOCK_CALLS
from skancestry.io._table import all_sample_rows, describe_samples, sample_columns
from skancestry.io._text import Line, head, split

# What R, readr and pandas make of an empty heading.
_BLANK = re.compile(r"|X(\.\d+)?|\.\.\.\d+|Unnamed: \d+")
# Patterns of the two headings of one locus, joined by a line break. The first group is the locus'
# name.
_TWO_NAMES = [
    # L and L, L and L.1, L and L_2, or readr's L...3 and L...4.
    re.compile(r"(.+?)(?:\.\.\.\d+)?\n\1(?:[._ -][12]|\.\.\.\d+)?"),
    # L_1 and L_2, L.A1 and L.A2, or L_allele1 and L_allele2.
    re.compile(r"(?i)(.+?)([._ -]+(?:a|allele[._ -]?)?)[01]\n\1\2[12]"),
    # La and Lb, or L_A and L_B.
    re.compile(r"(?i)(.+?)([._ -]*)a\n\1\2b"),
]
# Cells with these values are whole calls of two numbered alleles, and not single alleles.
_NUMBERED_PAIRS = {"11", "12", "21", "22"}
# A pattern counts as common in more than this fraction of the cells. In dosages, 0 stands beside
# another number at least this often, and two samples differ at least this often.
_COMMON = 0.05
# In dosages, more than this fraction of the cells are 2. Among alleles numbered from 0, a 2 is a
# rare third allele.
_LEAST_TWOS = 0.005
# This many of the first columns show whether a header's names come in pairs.
_COLUMNS_TO_TELL_PAIRS = 200
# A title or Excel's "sep=" line may stand above a GenAlEx sheet, on up to this many lines.
_LINES_ABOVE_SHEET = 5


def read_allele_table(table: Table) -> Loci | None:
    """Read a table whose names come in pairs and whose cells are alleles, or else return None."""
    roles, columns = sample_columns(table)
    # A header ends at its last name, so the last locus' empty heading is not among the names.
    widths = (len(split(text, table.separator)) for n, text in head(table.path) if n > table.line)
    lacks_last = "" in columns.names.values() and min(widths, default=0) > len(table.names)
    names = [*table.names, *[""] * lacks_last]
    places = list(columns.names)
    starts_paired = _paired_columns(names, places[:_COLUMNS_TO_TELL_PAIRS])
    if starts_paired and (loci := _paired_columns(names, places)):
        table = replace(table, names=names)
        if _are_alleles(table, _first_rows(table).take(_both_columns(loci)), False):
            return _read_two_columns(table, roles, loci, columns)
    elif columns.names:
        start = _first_rows(table)
        is_paired = _paired_rows(start.column(roles["sample"]))
        if is_paired and _are_alleles(table, start.take(places), True):
            return _read_two_rows(table, roles, columns)
    return None


def read_genalex(path: Path, lines: list[Line]) -> Loci | None:
    """Read a sheet of GenAlEx, or return None for any other file.

    Its first line counts the loci, the samples, the populations and each one's samples. The third
    is the header, with the samples and the populations first, under any names.
    """
    sheets = (_sheet_start(line, dict(lines)) for line in lines[: _LINES_ABOVE_SHEET + 1])
    if (start := next(filter(None, sheets), None)) is None:
        return None
    counts, line, separator = start
    header = dict(lines)[line]
    names = ["sample", "population", *split(header, separator)[2:]]
    names += [""] * (2 + 2 * counts[0] - len(names))
    # After a column that is empty, a sheet may go on with coordinates.
    end = 2 + 2 * counts[0] if names[2 + 2 * counts[0] :][:1] == [""] else len(names)
    if not (loci := _paired_columns(names, list(range(2, end)))):
        problem = (
            "this GenAlEx sheet has not two columns for each locus. Binary and haploid markers "
            f"are no genotypes, and {DIPLOIDS_ONLY}."
        )
        raise fault(path, line, problem)
    width = max(max(loci) + 2, len(split(header, separator)))
    table = Table(path, names[:width], line, separator, header)
    columns = CallColumns({at: names[at] for at in range(2, min(end, width))}, ())
    found = _read_two_columns(table, {"sample": 0, "population": 1}, loci, columns)
    warn_if_short(path, str(counts[1]), len(found.samples), "samples")
    return found


def _sheet_start(line: Line, lines: dict[int, str]) -> tuple[list[int], int, str] | None:
    """Parse `line` as a GenAlEx sheet's counts, or return None if it is not.

    Returns the counts, the number of the header's line, and the separator.
    """
    number, text = line
    if not text.lstrip('"')[:1].isdigit() or number + 2 not in lines:
        return None
    separator = max("\t;,", key=text.count)
    counts = list(map(int, takewhile(str.isdecimal, split(text, separator))))
    # The sizes of the populations may be followed by the number of regions, and their sizes.
    fits = 3 < len(counts) <= 4 + 2 * counts[2] and counts[1] == sum(counts[3 : 3 + counts[2]])
    # A row of dosages under a numbered ID may add up too, but no header follows it.
    has_header = not any(map(str.isdecimal, split(lines[number + 2], separator)[:2]))
    return (counts, number + 2, separator) if fits and has_header else None


def _read_two_columns(
    table: Table, roles: dict[str, int], loci: dict[int, str], calls: CallColumns
) -> Loci:
    (cells, notes) = all_sample_rows(table, calls)
    columns = calls.names
    paired = _both_columns(loci)
    single = [at for at in sorted(columns.keys() - paired) if any(cells.column(at))]
    # A column of words describes the samples, but one of alleles may be a haploid locus.
    if names := [
        quoted(columns[at]) for at in single if all(map(is_allele, set(cells.column(at))))
    ]:
        problem = f"left out the columns that have no second one beside them: {some_of(names)}."
        warnings.warn(f"{table.path}: {problem}", stacklevel=2)
    ids = list(loci.values())
    alleles = read_alleles(table.path, cells.take(paired), np.repeat(ids, 2).tolist(), False)
    described = {role: cells.column(at) for role, at in roles.items()}
    return Loci(table.path, ids, **alleles, **describe_samples(table.path, described), notes=notes)


def _read_two_rows(table: Table, roles: dict[str, int], calls: CallColumns) -> Loci:
    (cells, notes) = all_sample_rows(table, calls)
    columns = calls.names
    rows = cells.column(roles["sample"])
    samples = [_shared_name(*rows[at : at + 2]) for at in range(0, len(rows), 2)]
    if None in samples:
        at = 2 * samples.index(None)
        problem = f"each sample has two rows, but {quoted(rows[at])} has no second one."
        raise fault(table.path, cells.lines[at], problem)
    ids = list(columns.values())
    alleles = read_alleles(table.path, cells.take(list(columns)), ids, True)
    described = {role: cells.column(at)[::2] for role, at in roles.items()} | {"sample": samples}
    return Loci(table.path, ids, **alleles, **describe_samples(table.path, described), notes=notes)


def _both_columns(loci: dict[int, str]) -> list[int]:
    return [at + step for at in loci for step in (0, 1)]


def _first_rows(table: Table) -> CodedCells:
    start = table.coded(2 * min(ROWS_TO_JUDGE // 2, 2 + BLOCK_CALLS // len(table.names)))
    return without_summaries(start, [], [])


def _shared_name(first: str, second: str | None = None) -> str | None:
    """Return the locus or sample whose two alleles these two names mark, or None."""
    if second is None or not first:
        return None
    if _BLANK.fullmatch(second):
        return first
    matches = (pattern.fullmatch(f"{first}\n{second}") for pattern in _TWO_NAMES)
    return next((found[1] for found in matches if found), None)


def _paired_columns(names: Sequence[str], columns: list[int]) -> dict[int, str]:
    """Map each locus' first column to its name, if most of ``columns`` come in pairs."""
    loci: dict[int, str] = {}
    for at in columns:
        if at - 1 not in loci and (name := _shared_name(*names[at : at + 2])):
            loci[at] = name
    n_single = sum(bool(names[at]) and at not in loci and at - 1 not in loci for at in columns)
    return loci if len(loci) > n_single else {}


def _paired_rows(ids: list[str]) -> bool:
    """Return whether the first IDs come in pairs.

    A single pair must be equal, since fish_1 and fish_2 may be two fish.
    """
    names = [_shared_name(*ids[at : at + 2]) for at in range(0, min(len(ids), 4), 2)]
    return all(names) and (len(names) > 1 or names[0] == ids[0])


def _are_alleles(table: Table, cells: CodedCells, in_two_rows: bool) -> bool:
    """Whether cells that come in pairs are alleles, and not whole calls of similar names."""
    names = np.array([allele_name(w) if is_allele(w) else None for w in cells.words], dtype=object)
    codes = cells.codes[: len(cells.codes) // 2 * 2] if in_two_rows else cells.codes
    first, second = (names[part] for part in halves(codes, in_two_rows))
    called = set(names) - {NO_ALLELE, "-", "0"}
    if pd.isna(first).mean() > _COMMON or (called and called <= _NUMBERED_PAIRS):
        return False
    if "0" not in names or not called <= {"1", "2", "5", "9"}:
        return True
    is_called = (first != NO_ALLELE) & (second != NO_ALLELE)
    pairs = first[is_called] + second[is_called]
    if {"02", "20"} & set(pairs) and set(pairs) <= {"02", "11", "20"}:
        problem = "it has a column of counts for each allele. Keep one column for each SNP."
        raise fault(table.path, table.line, problem)
    has_lone_zeros = ((first == "0") != (second == "0")).mean() > _COMMON
    has_twos = (first == "2").mean() > _LEAST_TWOS
    # Two rows of dosages that agree are one sample typed twice.
    are_replicates = in_two_rows and (first != second).mean() < _COMMON
    return not (has_twos and (has_lone_zeros or are_replicates))
