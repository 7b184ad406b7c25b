"""Find a table in a text file, whatever stands above it: its separator, header and rows."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd
from pandas.errors import DtypeWarning

from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, wrong_width
from skancestry.io._headings import is_heading
from skancestry.io._packing import BLOCK_CALLS, batches
from skancestry.io._text import (
    CELL_BREAK,
    LARGEST_NUMBER,
    Line,
    Row,
    data_lines,
    is_comment,
    numbered_lines,
    open_text,
    split,
    to_numbers,
    with_cell_breaks,
)

# Tells a row of data from a header or a title, by its fields.
IsData = Callable[[list[str]], bool]

# Only this much of a line is used to find its separator, since a line of calls may have millions of
# characters.
_LINE_START = 2000


@dataclass(frozen=True)
class Table:
    """The rows below line ``line``. Without a ``header``, the format gives the ``names``."""

    path: Path
    names: list[str]
    line: int = 0
    separator: str | None = None
    header: str = ""

    @classmethod
    def find(
        cls, path: Path, lines: Sequence[Line], is_data: IsData, separators: str = "\t;,"
    ) -> Table:
        """Search a file's first ``lines``. ``is_data`` tells a row of the table by its fields.

        The header is the line above those rows that is as wide as they are, and most like a
        header: by its known headings, and then by its words. If there is none, there are no names.
        """
        separator = _separator([text for _, text in lines], is_data, separators)
        rows = [(number, text, _names(text, separator)) for number, text in lines]
        width = median_high([len(row) for _, text, row in rows if not is_comment(text)] or [0])
        ranked, first_data = [], None
        for number, text, row in rows:
            n_known = _n_headings(row)
            comment = is_comment(text)
            if len(row) < 2:
                continue
            if not comment and n_known < 2 and not is_heading(row[0]) and is_data(row):
                first_data = first_data or number
                if len(row) >= width:
                    break
            # R writes no name above its row names.
            elif (is_wide := len(row) == width if comment else len(row) >= width - 1) or n_known:
                n_words = sum(bool(re.search(r"[^\W\d]", name)) for name in row)
                rank = is_wide, n_known - comment, not comment, len(row) >= width, n_words, number
                ranked.append((rank, cls(path, row, number, separator, text)))
        if not ranked:
            return cls(path, [], (first_data or 1) - 1, separator)
        return max(ranked, key=lambda pair: pair[0])[1]

    def rows(self) -> Iterator[Row]:
        """The lines below the header, but for its repeats, each checked to have its width."""
        width = len(self.names)
        header = _names(self.header, self.separator)
        start = header[0] if header else None
        for line, text in numbered_lines(self.path):
            if line <= self.line:
                continue
            fields = split(text, self.separator)
            is_plain = len(fields) == width and fields[0] != start and not is_comment(text)
            if is_plain or self._is_row(line, text, fields, header):
                yield line, fields

    def coded(self, n_rows: int | None = None) -> CodedCells:
        """Return the rows, or the first `n_rows`, as `CodedCells`, which suit wide tables."""
        if not (rows := list(islice(self._unsplit_rows(), n_rows))):
            raise fault(self.path, None, "the file holds no calls.")
        return CodedCells.of(rows)

    def coded_blocks(self) -> Iterator[CodedCells]:
        """Yield the rows as `CodedCells`, a block at a time."""
        return map(CodedCells.of, batches(self._unsplit_rows(), 1 + BLOCK_CALLS // len(self.names)))

    def _unsplit_rows(self) -> Iterator[Line]:
        width = len(self.names)
        header = _names(self.header, self.separator)
        start = header[0] if header else None
        for line, text in numbered_lines(self.path):
            if line <= self.line:
                continue
            cells = with_cell_breaks(text, self.separator)
            # Some programs end each row with a separator.
            if (n_extra := cells.count(CELL_BREAK) + 1 - width) > 0:
                cells = cells.removesuffix(n_extra * CELL_BREAK)
                n_extra = cells.count(CELL_BREAK) + 1 - width
            if not n_extra and cells.partition(CELL_BREAK)[0] != start and not is_comment(text):
                yield line, cells
            elif self._is_row(line, text, fields := split(text, self.separator), header):
                yield line, CELL_BREAK.join(fields[:width])

    def _is_row(self, line: int, text: str, fields: list[str], header: list[str]) -> bool:
        """Return False for a comment or a repeated header. A row of another width raises."""
        width = len(self.names)
        if header and _names(text, self.separator) == header:
            return False
        if CELL_BREAK in text:
            raise fault(self.path, line, "this line holds a zero byte, so the file is damaged.")
        if len(fields) >= width and not any(fields[width:]):
            return True
        if is_comment(text):
            return False
        expected = f"the header's {width:,}" if header else self._listed()
        raise wrong_width(self.path, line, len(fields), expected)

    def columns(self, wanted: Mapping[str, tuple[int, Any]]) -> pd.DataFrame:
        """Read a long table. ``wanted`` gives each column's name, place and dtype."""
        with suppress(ValueError, OverflowError):
            return self._plain_columns(wanted)
        # pandas does not say where a fault lies, nor read numbers such as NA or 1e+05 as integers.
        rows = [row for row in self.rows() if not is_comment(row[1][0])]
        if not rows:
            raise fault(self.path, None, "the file holds no data.")
        lines = [line for line, _ in rows]
        table = pd.DataFrame()
        for name, (at, dtype) in wanted.items():
            table[name] = pd.Series([fields[at] for _, fields in rows], dtype=object)
            if dtype is float and self.separator == ";":
                table[name] = table[name].str.replace(",", ".")
            if dtype in (int, float):
                table[name] = to_numbers(self.path, table[name], lines, name, dtype)
        return table

    def _plain_columns(self, wanted: Mapping[str, tuple[int, Any]]) -> pd.DataFrame:
        """Read the columns by pandas. Raises ValueError at what `to_numbers` must judge."""
        with open_text(self.path) as stream:
            for _ in range(self.line):
                stream.readline()
            text = stream.read()
        if "#" in text:
            text = re.sub(r'\n"?#.*', "", "\n" + text)
        if self.header:
            text = text.replace(f"\n{self.header}\n", "\n")
        # Told that a column holds integers, pandas would take 1.000 and True for 1.
        given = {at: dtype for at, dtype in wanted.values() if dtype not in (int, float)}
        with warnings.catch_warnings(action="ignore", category=DtypeWarning):
            whole = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=self.separator or r"\s+",
                header=None,
                dtype=given,
                na_filter=False,
            )
        if whole.shape[1] != len(self.names) or (whole.iloc[:, -1] == "").any() or '""' in text:
            raise ValueError("a short line, or doubled quotes")
        table = pd.DataFrame({name: whole[at] for name, (at, _) in wanted.items()})
        for name, (_, dtype) in wanted.items():
            if dtype in (int, float):
                is_plain = table[name].dtype.kind in ("i" if dtype is int else "if")
                if not (is_plain and (table[name].abs() < LARGEST_NUMBER).all()):
                    raise ValueError(name)
                table[name] = table[name].astype(dtype)
            elif self.separator:
                table[name] = table[name].str.strip()
        return table

    def _listed(self) -> str:
        return f"{len(self.names):,} ({', '.join(dict.fromkeys(self.names))})"


def read_columns(path: Path, dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """Read a file of known columns, between spaces and without a header."""
    wanted = {name: (at, dtype) for at, (name, dtype) in enumerate(dtypes.items())}
    return Table(path, list(dtypes)).columns(wanted)


def count_fields(path: Path) -> int:
    """Return the number of fields in the first row of a file without a header."""
    return len(next(data_lines(path), (0, ""))[1].split())


def _separator(lines: list[str], is_data: IsData, separators: str) -> str | None:
    """Return the table's separator, or None for spaces.

    It is the first that splits off known headings, or gives half as many data rows as the best.
    """
    lines = [line[:_LINE_START] for line in lines if not is_comment(line)]
    candidates = [*separators, None]
    splits = [[row for line in lines if len(row := split(line, sep)) > 1] for sep in candidates]
    counts = [sum(map(is_data, rows)) for rows in splits]
    if not any(counts):
        counts = list(map(len, splits))
    return next(
        separator
        for separator, rows, count in zip(candidates, splits, counts)
        if 2 * count >= max(counts)
        or (2 * len(rows) > len(lines) and any(_n_headings(row) > 1 for row in rows[:10]))
    )


def _n_headings(fields: list[str]) -> int:
    return sum(map(is_heading, set(fields[:_LINE_START])))


def _names(line: str, separator: str | None) -> list[str]:
    """A line's fields as a header's: without a comment mark, or empty ones at the end."""
    fields = split(re.sub(r'^("?)#+ *', r"\1", line), separator)
    while fields and not fields[-1]:
        fields.pop()
    return fields
