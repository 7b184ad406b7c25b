"""Small tables that people make: labels, known shares, and groups of populations."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SAMPLE_ROLES, find_columns
from skancestry.io._samples import name_key, population_names
from skancestry.io._sheet import NUMBER, Sheet, composed, read_lines
from skancestry.io._text import NO_NUMBER, heading

_ROUNDING = 0.021


def read_labels(path: str | os.PathLike[str], samples: Sequence[str]) -> np.ndarray | pd.DataFrame:
    """Read the populations, or the known shares, of some samples.

    Parameters
    ----------
    path : path-like
        A table of sample IDs and populations; a table of sample IDs and shares, under a header
        that names the populations; or an ADMIXTURE ``.pop`` file, with a line for each sample.
    samples : sequence of str
        The IDs to look up, such as ``genotypes.samples``.

    Returns
    -------
    ndarray of shape (n_samples,) or DataFrame of shape (n_samples, n_populations)
        Population names, with ``None`` for the unlabelled; or shares, with a row of NaN for them.
    """
    path, ids = Path(path), [str(sample) for sample in samples]
    lines = read_lines(path)
    if path.suffix.lower() == ".pop" and not any("\t" in line.strip() for line in lines):
        return _read_pop(path, lines, len(ids))
    sheet = Sheet.find(path, lines, ids, "sample", composed)
    named = find_columns(sheet.header, SAMPLE_ROLES)
    if not named.keys() & {"population", "family"} and sheet.holds_numbers():
        return _read_shares(sheet, ids)
    column = sheet.value_column(named.get("population"))
    return population_names(path, sheet.values(column, ids))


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
    path, names = Path(path), [str(population) for population in populations]
    sheet = Sheet.find(path, read_lines(path), names, "population", name_key)
    headings = [heading(name) for name in sheet.header]
    column = sheet.value_column(headings.index("group") if "group" in headings else None)
    groups = population_names(path, sheet.values(column, names))
    return {name: group for name, group in zip(names, groups) if group is not None}


def _read_pop(path: Path, lines: list[str], n: int) -> np.ndarray:
    """An empty line is an unlabelled sample, so only those past the last sample are dropped."""
    lines = lines if lines[-1] else lines[:-1]
    if len(lines) < n or "".join(lines[n:]).strip():
        raise fault(
            path,
            None,
            f"it has {len(lines):,} lines, and a .pop file has one for each of the {n:,} samples, "
            "in their order, with - for the unlabelled.",
        )
    return population_names(path, [line.strip('" \t') for line in lines[:n]])


def _read_shares(sheet: Sheet, ids: list[str]) -> pd.DataFrame:
    """Rows that add up to 1, or to 100, within rounding."""
    path = sheet.path
    named = [c for c, name in enumerate(sheet.header) if name and c != sheet.key_column]
    if not set(named) >= set(sheet.filled_columns()):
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
            raise fault(path, line, f"the shares add up to {total:g}, not to 1 or 100.")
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
    found = NUMBER.fullmatch(cell)
    if found is None or cell.startswith("-"):
        raise fault(path, line, f"{quoted(cell)} is not a share, such as 0.25 or 25%.")
    return float(found[1].replace(",", "."))
