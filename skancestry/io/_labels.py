"""Small tables that people make: labels, known shares, families, and groups of populations."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry.io._claims import refuse_second_breeds, share_column
from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SAMPLE_ROLES, find_columns
from skancestry.io._layout import Table
from skancestry.io._samples import name_key, population_names
from skancestry.io._sheet import Sheet, composed, find_rows, read_lines
from skancestry.io._text import FRACTION, NO_NUMBER, NUMBER, Row, heading

# A row of shares may miss a total of 1 by this much, since people round them.
_ROUNDING = 0.021
# The headings of a column of families, in order of preference.
_FAMILY_HEADINGS = ("family", "familyid", "litter", "sire", "group", "fid")
# In a table of more than two columns, only this heading says which holds the strata.
_STRATUM_HEADINGS = ("stratum", "strata")
# The column of the populations in files without a header, by suffix and number of columns.
_POPULATION_COLUMNS = {(".fam", 6): 0, (".tfam", 6): 0, (".ind", 3): 2}


def read_labels(path: str | os.PathLike[str], samples: Sequence[str]) -> np.ndarray | pd.DataFrame:
    """Read the populations, or the known shares, of some samples.

    Parameters
    ----------
    path : path-like
        A table of sample IDs and populations; a table of sample IDs and shares, under a header
        that names the populations, or with a row for each share; a column of IDs under each
        population; or a line for each sample, as in an ADMIXTURE ``.pop`` file. A table may be
        text or ``.xlsx``.
    samples : sequence of str
        The IDs to look up, such as ``genotypes.samples``.

    Returns
    -------
    ndarray of shape (n_samples,) or DataFrame of shape (n_samples, n_populations)
        Population names, with ``None`` for the unlabelled; or shares, with a row of NaN for them.
    """
    return read_claims(path, samples, ())


def read_claims(
    path: str | os.PathLike[str], samples: Sequence[str], populations: Sequence[str]
) -> np.ndarray | pd.DataFrame:
    """Read labels or shares, as `read_labels` does.

    A model's ``populations`` help to tell whether a further column is part of a claim.
    """
    path = Path(path)
    ids = [str(sample) for sample in samples]
    lines = read_lines(path, ids, composed)
    if _is_one_column(path, lines, ids):
        return _populations(path, _read_one_column(path, lines, len(ids)), ids)
    table, rows = find_rows(path, lines, ids, composed)
    if listed := _read_lists(table, rows, ids):
        return _populations(path, [listed.get(composed(name), "") for name in ids], ids)
    sheet = Sheet.find(table, rows, ids, "sample", composed)
    named = find_columns(sheet.header, SAMPLE_ROLES).get("population")
    width = len(sheet.rows[0][1])
    if (layout := (path.suffix.lower(), width)) in _POPULATION_COLUMNS and not sheet.header:
        named = _POPULATION_COLUMNS[layout]
        sheet = replace(sheet, header=[""] * width)
    if named is not None:
        refuse_second_breeds(sheet, named, populations)
        if (share := share_column(sheet, named, len(populations) > 0)) is not None:
            where = f" in the column {quoted(sheet.header[share])}"
            return _read_shares(_pivot(sheet, named, share), ids, where)
    columns = sheet.number_columns()
    if named is None and len(columns) > 1 and sheet.holds_numbers(columns):
        return _read_shares(sheet, ids)
    column = sheet.value_column(named)
    _refuse_merged_cells(sheet, column)
    return _populations(path, sheet.values(column, ids), ids)


def read_families(path: str | os.PathLike[str], samples: Sequence[str]) -> np.ndarray:
    """Read a table of sample IDs and their families, as ``groups`` for ``fit``.

    Parameters
    ----------
    path : path-like
        A table of two columns, saved in any of the ways that :func:`read_labels` takes. In a wider
        one, the header names the column ``family``, ``litter``, ``sire``, ``group`` or ``FID``.
    samples : sequence of str
        The IDs to look up, such as ``genotypes.samples``.

    Returns
    -------
    ndarray of shape (n_samples,)
        The families' names. It is ``None`` for a sample without a row, or with an empty cell or
        0, which marks an unknown parent in a pedigree.
    """
    cells = _cells_by_sample(Path(path), samples, _FAMILY_HEADINGS)
    return population_names(Path(path), ["" if cell == "0" else cell for cell in cells], "family")


def read_strata(path: Path, samples: Sequence[str]) -> np.ndarray:
    """Each sample's catch, site or year, from a table like that of `read_families`, or None."""
    return population_names(path, _cells_by_sample(path, samples, _STRATUM_HEADINGS), "stratum")


def _cells_by_sample(path: Path, samples: Sequence[str], headings: Sequence[str]) -> list[str]:
    ids = [str(sample) for sample in samples]
    lines = read_lines(path, ids, composed)
    sheet = Sheet.find(*find_rows(path, lines, ids, composed), ids, "sample", composed)
    return sheet.values(sheet.value_column(sheet.column(*headings)), ids)


def read_groups(path: str | os.PathLike[str], populations: Sequence[str]) -> dict[str, str]:
    """Read a table of populations and the groups that they belong to.

    Parameters
    ----------
    path : path-like
        A table of two columns, saved in any of the ways that :func:`read_labels` takes.
    populations : sequence of str
        The names to look up, such as ``model.classes_``. Case and accents do not matter.

    Returns
    -------
    dict
        The group of each population that has one.
    """
    path = Path(path)
    names = [str(population) for population in populations]
    lines = read_lines(path, names, name_key)
    sheet = Sheet.find(*find_rows(path, lines, names, name_key), names, "population", name_key)
    groups = population_names(path, sheet.values(sheet.value_column(sheet.column("group")), names))
    return {name: group for name, group in zip(names, groups) if group is not None}


def _populations(path: Path, cells: list[str], ids: list[str]) -> np.ndarray:
    """Return the population names in `cells`, and refuse cells that are sample IDs or shares.

    A number may be both an ID and a population.
    """
    labels = population_names(path, cells)
    names = set(labels) - {None}
    odd = sorted(name for name in names.intersection(ids) if not name.isdecimal())
    if 2 * len(odd) > len(names):
        raise fault(
            path,
            None,
            f"{quoted(odd[0])} is a sample, and stands where a population should. Give each "
            "sample's ID and population, or head each column of IDs with its population.",
        )
    odd = sorted(names - {"0", "1"})
    if odd and all(re.fullmatch(r"[01]?[.,]\d+|[\d., ]+%", name) for name in odd):
        problem = f"{quoted(odd[0])} is a share, and stands where a population should."
        raise fault(path, None, f"{problem} Give each population a column, under its name.")
    return labels


def _refuse_merged_cells(sheet: Sheet, column: slice) -> None:
    """Refuse labels that look like merged cells, of which a spreadsheet saves only the first."""
    cells = ["".join(fields[column]) for _, fields in sheet.rows]
    named = list(filter(None, cells))
    if cells[0] and 1 < len(set(named)) == len(named) <= len(cells) / 3:
        raise fault(
            sheet.path,
            sheet.rows[cells.index("")][0],
            "each population is named once, above empty cells, as when cells are merged. Name it "
            "in every row, or write - for an unlabelled sample.",
        )


def _cells(lines: list[str]) -> list[str]:
    return [line.strip(" \t,;\xa0").strip('" ') for line in lines]


def _is_one_column(path: Path, lines: list[str], ids: list[str]) -> bool:
    """Return whether the file lists labels alone, whose lines repeat as those with IDs do not."""
    cells = [cell for cell in _cells(lines) if cell]
    is_pop = path.suffix.lower() == ".pop"
    n_split = sum("," in cell or ";" in cell for cell in cells)
    if (
        not cells
        or any("\t" in cell for cell in cells)
        or (2 * n_split > len(cells) and not is_pop)
    ):
        return False
    distinct = set(cells)
    words = distinct.union(*(re.split(r'[\s,;|"]+', cell) for cell in distinct))
    if words.isdisjoint(ids):
        return is_pop or len(distinct) <= 0.8 * len(cells)
    # Populations and samples may both be numbered.
    return len(distinct) <= (0.8 if is_pop else 0.5) * len(cells)


def _read_one_column(path: Path, lines: list[str], n: int) -> list[str]:
    """Return the labels of `n` samples, one to a line.

    An empty line is an unlabelled sample, unless every sample has a label without it.
    """
    cells = _cells(lines if lines[-1] else lines[:-1])
    filled = [cell for cell in cells if cell]
    is_extra = len(filled) == n + 1 and filled.count(filled[0]) == 1
    if is_extra or (heading(filled[0]) in SAMPLE_ROLES and filled.count(filled[0]) == 1):
        cells, filled = cells[cells.index(filled[0]) + 1 :], filled[1:]
    if len(filled) == n:
        return filled
    if len(cells) < n or any(cells[n:]):
        raise fault(
            path,
            None,
            f"it has {len(cells):,} lines and no sample IDs, so it needs one for each of the {n:,} "
            "samples, in their order, with - for the unlabelled.",
        )
    return cells[:n]


def _read_lists(table: Table, rows: list[Row], ids: list[str]) -> dict[str, str] | None:
    """Each sample's population, if the IDs are listed under their populations or after them."""
    wanted = set(map(composed, ids))
    found = [
        (line, fields, column, composed(cell))
        for line, fields in rows
        for column, cell in enumerate(fields)
        if composed(cell) in wanted
    ]
    columns = {column for _, _, column, _ in found}
    is_table = find_columns(table.names, SAMPLE_ROLES).keys() & {"sample", "population"}
    if len(columns) < 2 or is_table or len({name for *_, name in found}) < len(found):
        return None
    header = table.names
    if any(header.count(name) > 1 for name in filter(None, header)):
        return None
    if header and not NUMBER.fullmatch(header[-1]):
        if len(rows[-1][1]) == len(header) + 1 and min(columns) and rows[-1][1][-1]:
            header = ["", *header]
        for line, fields, *_ in found:
            if any(fields[len(header) :]) or (not table.separator and len(fields) < len(header)):
                problem = "its IDs do not line up with the header. Separate the columns by tabs."
                raise fault(table.path, line, problem)
        return {name: header[column] for _, _, column, name in found}
    return None if 0 in columns else {name: fields[0].rstrip(":") for _, fields, _, name in found}


def _pivot(sheet: Sheet, population: int, share: int) -> Sheet:
    """Pivot a row for each of a sample's populations into a column for each population."""
    rows = [(line, [*fields, *[""] * len(sheet.header)]) for line, fields in sheet.rows]
    names = population_names(sheet.path, [fields[population] for _, fields in rows])
    header = ["", *dict.fromkeys(filter(None, names))]
    wide: dict[str, Row] = {}
    for (line, fields), name in zip(rows, names):
        sample = fields[sheet.key_column]
        _, cells = wide.setdefault(sample, (line, [sample, *[""] * (len(header) - 1)]))
        if name:
            if cells[header.index(name)] not in ("", fields[share]):
                raise fault(sheet.path, line, f"{quoted(sample)} has two shares of {quoted(name)}.")
            cells[header.index(name)] = fields[share] or "1"
    return replace(sheet, header=header, rows=list(wide.values()), key_column=0)


def _read_shares(sheet: Sheet, ids: list[str], where: str = "") -> pd.DataFrame:
    """Read shares whose rows add up to 1 or to 100. Error messages name the place `where`."""
    path = sheet.path
    named = sheet.number_columns()
    if not all(column < len(sheet.header) and sheet.header[column] for column in named):
        problem = "a table of shares needs a header that names the population of each column."
        raise fault(path, sheet.rows[0][0], problem)
    populations = [composed(sheet.header[column]) for column in named]
    if len(set(map(name_key, populations))) < len(populations):
        raise fault(path, None, "the header names a population twice.")
    shares: dict[str, np.ndarray] = {}
    for line, fields in sheet.rows:
        cells = [fields[column] if column < len(fields) else "" for column in named]
        row = np.array([_share(path, line, cell) for cell in cells])
        total = row.sum()
        if (
            not NO_NUMBER.issuperset(cells)
            and min(abs(total - 1), abs(total / 100 - 1)) > _ROUNDING
        ):
            raise fault(path, line, f"the shares add up to {total:g}{where}, not to 1 or 100.")
        row /= total or np.nan
        name = fields[sheet.key_column]
        if not np.array_equal(shares.setdefault(sheet.key(name), row), row, equal_nan=True):
            raise fault(path, line, f"sample {quoted(name)} has other shares on an earlier line.")
    unknown = np.full(len(named), np.nan)
    rows = [shares.get(sheet.key(name), unknown) for name in ids]
    return pd.DataFrame(rows, index=ids, columns=populations)


def _share(path: Path, line: int, cell: str) -> float:
    if cell in NO_NUMBER:
        return 0.0
    if parts := FRACTION.fullmatch(cell):
        return int(parts[1]) / int(parts[2])
    found = NUMBER.fullmatch(cell)
    if found is None or cell.startswith("-"):
        raise fault(path, line, f"{quoted(cell)} is not a share, such as 0.25, 25% or 1/4.")
    return float(found[1].replace(",", "."))
