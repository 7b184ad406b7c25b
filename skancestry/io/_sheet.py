"""Look names up in a small table, however a person or a spreadsheet has saved it.

The names themselves show where the table lies: its rows are those that hold one, and its key is the
column that holds the most.
"""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from charset_normalizer import from_bytes

from skancestry._wording import some_of
from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SAMPLE_ROLES, SUMMARIES, find_columns
from skancestry.io._layout import Table
from skancestry.io._samples import name_key
from skancestry.io._text import FRACTION, NO_NUMBER, NUMBER, Row, heading, split
from skancestry.io._workbook import read_sheets

# The largest table of names that is read, since it is held in memory whole.
_MAX_BYTES = 1 << 28
# The header is sought among this many of the first lines.
_LINES_TO_SEARCH = 2000
# A column whose values all differ in this many rows holds IDs. Among so many samples, two would be
# of one population.
_MANY_ROWS = 20

Key = Callable[[str], str]


def read_lines(path: Path, names: list[str], key: Key) -> list[str]:
    """All lines of a small table: text in any of Excel's encodings, or the sheet with ``names``."""
    if path.stat().st_size > _MAX_BYTES:
        raise fault(path, None, f"a table of names may have at most {_MAX_BYTES >> 20} MB.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        text: object = _sheets_with(path, set(map(key, names)), key)
    else:
        encodings = ["utf_8", "utf_16", "cp1252"]
        text = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10).best()
    if text is None or re.search("[\0-\x08]", str(text)):
        raise fault(path, None, "this is not a text file. Save the table as 'CSV UTF-8' or .xlsx.")
    if not str(text).strip():
        raise fault(path, None, "the file holds no data.")
    return re.split("\r\n|\r|\n", re.sub("[\ufeff\u200b\x1a]", "", str(text)))


def _sheets_with(path: Path, wanted: set[str], key: Key) -> str:
    """Return as text the sheet that best labels the ``wanted``, and any that continue it."""
    sheets = {title: rows for title, rows in read_sheets(path, _MAX_BYTES).items() if len(rows)}
    found = {t: wanted.intersection(map(key, s.to_numpy().ravel())) for t, s in sheets.items()}

    def header(title: str) -> list[str]:
        rows = sheets[title].to_numpy().tolist()
        above = takewhile(lambda row: found[title].isdisjoint(map(key, row)), rows)
        return [[], *filter(any, above)][-1]

    def rank(title: str) -> tuple[bool, int]:
        is_labelled = "population" in find_columns(header(title), SAMPLE_ROLES)
        return is_labelled and bool(found[title]), len(found[title])

    best = max(sheets, key=rank, default="")
    read = [t for t in sheets if t == best or (found[t] and header(t) == header(best))]
    covered = set().union(*(found[title] for title in read))
    others = [t for t in sheets if t not in read and found[t]]
    if rivals := sorted(repr(t) for t in others if found[t] - covered or rank(t) == rank(best)):
        warnings.warn(f"{path}: read the sheet {best!r}, and not {some_of(rivals)}.", stacklevel=2)
    return "".join(sheets[title].to_csv(sep="\t", header=False, index=False) for title in read)


def find_rows(path: Path, lines: list[str], names: list[str], key: Key) -> tuple[Table, list[Row]]:
    """Where the table lies, and the fields of every line that has any."""
    wanted = set(map(key, names))
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    table = Table.find(
        path,
        numbered[:_LINES_TO_SEARCH],
        lambda fields: not wanted.isdisjoint(map(key, fields[:8])),
        "\t;,|",
    )
    rows = [
        (number, split(line, table.separator))
        for number, line in numbered
        if number <= table.line or line != table.header
    ]
    return table, [(number, fields) for number, fields in rows if any(fields)]


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


@dataclass(frozen=True)
class Sheet:
    """The rows of a table that hold one of the names, which are compared by ``key``."""

    path: Path
    header: list[str]
    rows: list[Row]
    key_column: int
    key: Key
    spaced: bool

    @classmethod
    def find(cls, table: Table, rows: list[Row], names: list[str], what: str, key: Key) -> Sheet:
        path = table.path
        wanted = {key(name) for name in names}
        column = _key_column(rows, wanted, key, table.names if what == "sample" else [])
        matched = [row for row in rows if key(_cell(row, column)) in wanted]
        found = {key(_cell(row, column)) for row in matched}
        absent = [name for name in names if key(name) not in found]
        strays = [row for row in rows if key(_cell(row, column)) not in wanted]
        _refuse_altered_ids(path, strays, column, absent)
        if not matched:
            raise fault(
                path,
                None,
                f"no row names a {what}, such as {quoted(names[0])}. Each row needs a {what} and, "
                "in the next column, what it belongs to.",
            )
        for line, fields in rows if absent else ():
            is_wide = len(matched) == 1 and len(wanted.intersection(map(key, fields))) > 2
            title = _cell((line, fields), column) if line == table.line else ""
            if is_wide or (title and fields.count(title) > 1):
                raise fault(path, line, f"the {what}s are in several columns. Give each a row.")
        below = [
            (number, fields)
            for number, fields in strays
            if number > matched[0][0] and sum(map(bool, fields)) > 1
        ]
        if absent and below:
            warnings.warn(
                f"{path}: there is no row for {what} {some_of([quoted(name) for name in absent])}, "
                f"and line {below[0][0]} names {quoted(_cell(below[0], column))}, which is no "
                f"{what}.",
                stacklevel=3,
            )
        return cls(
            path, _header(table.names, matched, column), matched, column, key, not table.separator
        )

    def column(self, *headings: str) -> int | None:
        """The column with the first of these headings that the table has."""
        own = [heading(name) for name in self.header]
        return next((own.index(name) for name in headings if name in own), None)

    def cells(self, column: int) -> list[str]:
        return [_cell(row, column) for row in self.rows]

    def filled_columns(self) -> list[int]:
        """The columns that hold anything, but for the key's and a spreadsheet's row numbers."""
        filled = {c for _, fields in self.rows for c, cell in enumerate(fields) if cell}
        if self.header[:1] == [""] and len(filled) > 2:
            filled.discard(0)
        return sorted(filled - {self.key_column})

    def number_columns(self) -> list[int]:
        """Return the columns that may hold shares, without totals or text such as remarks."""

        def is_extra(column: int) -> bool:
            name = heading(_cell((0, self.header), column))
            has_role = name == "fid" or (name in SAMPLE_ROLES and not self.holds_numbers([column]))
            return has_role or name in SUMMARIES

        named = {column for column, name in enumerate(self.header) if name} - {self.key_column}
        return [c for c in sorted(named.union(self.filled_columns())) if not is_extra(c)]

    def holds_numbers(self, columns: list[int]) -> bool:
        """Return whether nearly all the filled cells of `columns` are numbers."""
        cells = [_cell(row, column) for row in self.rows for column in columns]
        filled = [cell for cell in cells if cell not in NO_NUMBER]
        is_number = [bool(NUMBER.fullmatch(cell) or FRACTION.fullmatch(cell)) for cell in filled]
        return sum(is_number) > 0.9 * len(is_number)

    def value_column(self, named: int | None) -> slice:
        """The column that the header names, or else the only one that it can be."""
        if self.spaced and self.key_column == 0:
            widths = [len(fields) for _, fields in self.rows]
            if (len(self.header) == 2 and named == 1) or (2 in widths and len(self.header) < 3):
                # Spaces both separate the two columns and stand inside names.
                return slice(1, None)
        columns = self.filled_columns()
        if len(columns) > 1:
            cells = {tuple(_cell(row, c) for row in self.rows): c for c in columns}
            columns = [c for values, c in cells.items() if self._may_be_labels(values)]
        if named is not None and named != self.key_column:
            for line, fields in self.rows:
                if any(fields[len(self.header) :]):
                    problem = (
                        "it has more fields than the header. Quote names that hold a separator."
                    )
                    raise fault(self.path, line, problem)
            columns = [named]
        if len(columns) == 1:
            return slice(columns[0], columns[0] + 1)
        line, fields = max(self.rows, key=lambda row: sum(map(bool, row[1])))
        raise fault(
            self.path,
            line,
            f"two columns are expected, and this row fills {sum(map(bool, fields))}. Keep two, "
            "separated by tabs, or name the one to use 'population' or 'group' in a header.",
        )

    def _may_be_labels(self, cells: tuple[str, ...]) -> bool:
        """Return False for a column of further IDs, or of PLINK's placeholders 0, -9 or the ID."""
        ids = (fields[self.key_column] for _, fields in self.rows)
        return not (
            all(cell in ("0", "-9", name) for cell, name in zip(cells, ids))
            or (not self.header and len(set(cells)) == len(cells) >= _MANY_ROWS)
        )

    def values(self, column: slice, names: list[str]) -> list[str]:
        """The cell of each name, which is empty if it has no row."""
        cells: dict[str, tuple[int, str]] = {}
        for line, fields in self.rows:
            name = fields[self.key_column]
            cell = " ".join(fields[column])
            earlier, first = cells.setdefault(self.key(name), (line, cell))
            if name_key(first) != name_key(cell):
                problem = (
                    f"{quoted(name)} is {quoted(cell)}, but {quoted(first)} on line {earlier}."
                )
                raise fault(self.path, line, problem)
        return [cells.get(self.key(name), (0, ""))[1] for name in names]


def _cell(row: Row, column: int) -> str:
    return row[1][column] if column < len(row[1]) else ""


def _key_column(rows: list[Row], wanted: set[str], key: Key, header: list[str]) -> int:
    """The column with the most names. Where row numbers pass for IDs, the header decides."""
    found = defaultdict(set)
    for _, fields in rows:
        for column, cell in enumerate(map(key, fields)):
            if cell in wanted:
                found[column].add(cell)
    best = max(sorted(found), key=lambda column: len(found[column]), default=0)
    if (named := find_columns(header, SAMPLE_ROLES).get("sample")) is not None:
        # R writes no name above its row names.
        for column in (
            named + (len(rows[-1][1]) == len(header) + 1 and bool(rows[-1][1][-1])),
            named,
        ):
            if 2 * len(found[column]) >= len(found[best]):
                return column
    return best


def _header(header: list[str], matched: list[Row], key_column: int) -> list[str]:
    """Return the header aligned with the rows, or [] if it is itself a row of data.

    The row above the matched ones may be that of a sample without genotypes.
    """
    values = {cell for _, fields in matched for cell in fields if cell}
    cells = header[key_column + 1 :] or ["x"]
    are_numbers = all(NUMBER.fullmatch(cell) or cell in NO_NUMBER for cell in cells)
    if not header or are_numbers or not values.isdisjoint(header):
        return []
    named = find_columns(header, SAMPLE_ROLES)
    is_short = all(len(fields) == len(header) + 1 for _, fields in matched)
    lacks_first = named.get("sample") == key_column - 1 or not named
    return ["", *header] if is_short and lacks_first else header


def _refuse_altered_ids(path: Path, rows: list[Row], column: int, absent: list[str]) -> None:
    """Stop where a spreadsheet or a typist has changed an ID, as 007 to 7."""

    def loosely(name: str) -> str:
        return re.sub(r"^0+(?=.)|\.0+$", "", name).casefold()

    originals = {loosely(name): name for name in absent}
    for row in rows:
        if original := originals.get(loosely(cell := _cell(row, column))):
            raise fault(
                path,
                row[0],
                f"the ID {quoted(cell)} is {quoted(original)} in the genotypes. Make them equal; "
                "in a spreadsheet, format the column as text.",
            )
