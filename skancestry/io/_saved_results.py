"""Read back the shares that ``skancestry predict`` wrote."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SUMMARIES
from skancestry.io._sheet import composed, find_rows, read_lines
from skancestry.io._text import NO_NUMBER, NUMBER

# The values of a result's flag column.
_FLAGS = ["ok", "unexplained", "too_few_calls"]
# The apostrophes that the writer puts before a name to keep a spreadsheet from running it as a
# formula.
_GUARD = re.compile(r"(^|[,;\t\r\n])'(?=[\s\"]*[=+\-@])")


def read_result(path: Path) -> list[pd.DataFrame]:
    """The shares, indexed by sample, and then the low and the high ends if it has them."""
    cells = _json_cells(path) if path.suffix.lower() == ".json" else _table_cells(path)
    if not {"sample", "flag"} <= set(cells) or cells.columns.has_duplicates:
        raise _no_result(path)
    names = list(cells)
    populations = names[names.index("sample") + 1 : names.index("flag")]
    if not populations:
        raise _no_result(path)
    cells = cells.set_index("sample")
    tables = []
    for prefix in ("", "low:", "high:"):
        if set(columns := [prefix + name for name in populations]) <= set(names):
            numbers = cells[columns].map(lambda cell: _share(path, cell))
            tables.append(numbers.set_axis(populations, axis=1))
    return tables if len(tables) == 3 else tables[:1]


def _json_cells(path: Path) -> pd.DataFrame:
    with open(path, encoding="utf-8-sig") as file:
        try:
            table = pd.read_json(file, orient="records", dtype=False, convert_axes=False)
        except ValueError:
            raise _no_result(path) from None
    return table.astype(object).fillna("").astype(str)


def _table_cells(path: Path) -> pd.DataFrame:
    """Read a result's cells, locating the table by its flags in case a spreadsheet has moved it."""
    lines = read_lines(path, _FLAGS, composed)
    _, rows = find_rows(path, lines, ["sample", *_FLAGS], composed)
    fields = [[_GUARD.sub(r"\1", cell) for cell in row] for _, row in rows]
    start = next((i for i, row in enumerate(fields) if {"sample", "flag"} <= set(row)), None)
    if start is None:
        raise _no_result(path)
    header, kept = fields[start], []
    for (line, _), row in zip(rows[start + 1 :], fields[start + 1 :]):
        if row == header or sum(cell not in NO_NUMBER for cell in row) <= 1:
            continue
        if row[0].lower() in SUMMARIES and not set(row) & set(_FLAGS):
            continue
        kept.append((row + [""] * len(header))[: len(header)])
        if kept[-1][header.index("flag")] not in _FLAGS:
            problem = f"its flag is none of {', '.join(_FLAGS)}"
            raise fault(path, line, f"{problem}, so its cells do not line up with the header.")
    return pd.DataFrame(kept, columns=header).drop(columns="", errors="ignore")


def _share(path: Path, cell: str) -> float:
    if cell in NO_NUMBER:
        return np.nan
    found = NUMBER.fullmatch(cell)
    share = float(found[1].replace(",", ".")) / (100 if "%" in cell else 1) if found else np.nan
    if not 0 <= share <= 1:
        raise fault(path, None, f"{quoted(cell)} is not a share, such as 0.25 or 25%.")
    return share


def _no_result(path: Path) -> ValueError:
    problem = "a result of predict is expected, with the columns sample, the populations and flag."
    return fault(path, None, problem)
