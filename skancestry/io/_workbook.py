"""Excel workbooks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd

from skancestry.io._faults import fault

# The most rows that an Excel sheet holds.
_MAX_ROWS = 1 << 20
# The most columns that it holds.
_MAX_COLUMNS = 1 << 14


def read_sheets(path: Path, max_bytes: int) -> dict[str, pd.DataFrame]:
    """Every sheet, as text, by its title."""
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise ValueError(f"it unpacks to over {max_bytes >> 20} MB")
        # openpyxl warns of every style and extension that it does not know.
        with warnings.catch_warnings(action="ignore"):
            sheets = pd.read_excel(
                path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
            )
    except (BadZipFile, KeyError, ParseError, ValueError) as error:
        raise fault(path, None, f"this is no readable .xlsx workbook ({error}).") from None
    return {name: s.fillna("").replace(r"\s+", " ", regex=True) for name, s in sheets.items()}


@contextmanager
def sheet_writer(path: Path, decimals: int) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends rows. pandas' own writer would hold every cell in memory."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("results")
    n_rows = 0

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        # Mark the cell as text, or a name such as =cmd() would be a formula.
        text.data_type = "s"
        return text

    def write(block: pd.DataFrame) -> None:
        nonlocal n_rows
        rows = [] if n_rows else [list(map(str, block.columns))]
        rows += block.round(decimals).to_numpy(object).tolist()
        n_rows += len(rows)
        if n_rows > _MAX_ROWS or block.shape[1] > _MAX_COLUMNS:
            raise ValueError(
                f"A sheet holds {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} columns at most. Write "
                f"{path.name} as .tsv or .csv."
            )
        for row in rows:
            sheet.append(list(map(cell, row)))

    try:
        yield write
    except BaseException:
        sheet.close()
        raise
    book.save(path)
