"""Open text files, and split their lines into fields and columns."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from pandas.errors import DtypeWarning

from skancestry.io._faults import fault, quoted, wrong_width

Row = tuple[int, list[str]]

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
COMPRESSED = (*_OPENERS, ".zip")
_DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_HEAD_LINES = 40
_HEAD_CHARACTERS = 1 << 21
_LARGEST = 1e12
NO_NUMBER = {"", ".", "-", "--", "---", "NA", "N/A", "NaN", "nan"}


def uncompressed(path: Path) -> Path:
    """The path without a suffix such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def companion(path: Path, suffix: str) -> Path:
    """The file beside ``path`` that has this suffix in place of its own, compressed or not."""
    plain = uncompressed(path).with_suffix(suffix)
    for ending in ("", *COMPRESSED):
        if (found := plain.with_name(plain.name + ending)).exists():
            return found
    raise FileNotFoundError(f"{path} needs {plain.name} beside it, and there is no such file.")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text, which may be compressed."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(open(path, "rb"))
        try:
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(path, archive)))
            elif path.suffix.lower() in _OPENERS:
                stream = stack.enter_context(_OPENERS[path.suffix.lower()](stream))
            yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise fault(
                path,
                None,
                "this is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; if it is "
                "compressed or binary, give it the suffix of its format.",
            ) from None
        except _DAMAGED as error:
            raise fault(path, None, f"the file is cut short or damaged ({error}).") from None


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise fault(path, None, "this archive is not just one unencrypted file. Unpack it first.")
    return members[0]


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, with their numbers."""
    has_content = re.compile(r'[^\s,;"\x1a]').search
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if has_content(line):
                yield number, line.rstrip("\n")


def head(path: Path) -> list[tuple[int, str]]:
    """The first lines of a file: enough to get past its comments and tell its layout."""
    lines, n_lines, n_characters = [], 0, 0
    for number, line in numbered_lines(path):
        lines.append((number, line))
        n_lines += not is_comment(line)
        n_characters += len(line)
        if n_lines >= _HEAD_LINES or (n_lines >= 8 and n_characters > _HEAD_CHARACTERS):
            break
    if not n_lines:
        raise fault(path, None, "the file holds no data.")
    return lines


def is_comment(line: str) -> bool:
    return line.startswith(("#", '"#'))


def find_separator(lines: Sequence[str], candidates: str = "\t;,") -> str | None:
    """The first candidate that splits half of the lines, or else None for spaces."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in lines if not is_comment(line)]
    for separator in candidates:
        if 2 * sum(separator in line for line in lines) >= max(len(lines), 1):
            return separator
    return None


def split(line: str, separator: str | None) -> list[str]:
    """The fields of a line, without their quotes and the spaces around them."""
    if '"' in line:
        line = line if separator else line.strip().replace("\t", " ")
        with suppress(csv.Error):  # An overlong field is left for the caller to refuse.
            fields = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
            return [field.strip() for field in fields]
    fields = line.split(separator)
    return [field.strip() for field in fields] if separator else fields


def read_rows(path: Path, separator: str | None, after: int = 0) -> Iterator[Row]:
    """The fields of each line past line ``after``."""
    return ((n, split(line, separator)) for n, line in numbered_lines(path) if n > after)


def heading(name: str) -> str:
    """A column's name in lower-case letters and digits, to look it up by."""
    return re.sub(r"[\W_]", "", name).lower()


def read_columns(
    path: Path, dtypes: dict[str, Any], *, after: int = 0, separator: str | None = None
) -> pd.DataFrame:
    """Read a long table of known columns, past line ``after``. All must be filled."""
    with suppress(ValueError, OverflowError):
        return _read_plain_columns(path, dtypes, after, separator)
    # pandas does not say where a fault lies, nor read numbers such as NA or 1e+05 as integers.
    rows = list(read_rows(path, separator, after))
    if not rows:
        raise fault(path, None, "the file holds no data.")
    for line, fields in rows:
        if len(fields) != len(dtypes):
            raise wrong_width(path, line, len(fields), f"{len(dtypes)} ({', '.join(dtypes)})")
    lines = [line for line, _ in rows]
    table = pd.DataFrame([fields for _, fields in rows], columns=list(dtypes), dtype=object)
    for name, dtype in dtypes.items():
        if dtype in (int, float):
            table[name] = to_numbers(path, table[name], lines, name, dtype)
    return table


def _read_plain_columns(
    path: Path, dtypes: dict[str, Any], after: int, separator: str | None
) -> pd.DataFrame:
    """The quick way. It raises a ValueError at anything that `to_numbers` should judge."""
    numeric = {name: dtype for name, dtype in dtypes.items() if dtype in (int, float)}
    with open_text(path) as text, warnings.catch_warnings(action="ignore", category=DtypeWarning):
        for _ in range(after):
            text.readline()
        # Told that a column holds integers, pandas would take 1.000 and True for 1.
        given = {at: dtypes[name] for at, name in enumerate(dtypes) if name not in numeric}
        table = pd.read_csv(
            text, sep=separator or r"\s+", header=None, dtype=given, na_filter=False
        )
    table.columns = pd.Index(list(dtypes))
    for name, dtype in numeric.items():
        is_plain = table[name].dtype.kind in ("i" if dtype is int else "if")
        if not (is_plain and table[name].between(-_LARGEST, _LARGEST, "neither").all()):
            raise ValueError(name)
    if separator:
        for name in dtypes.keys() - numeric.keys():
            table[name] = table[name].str.strip()
    if (table.iloc[:, -1] == "").any():
        raise ValueError("a short line")
    return table.astype(numeric)


def to_numbers(path: Path, cells: Any, lines: Any, what: str, dtype: type) -> np.ndarray:
    """Parse a column of positions, in which an empty cell is 0."""
    text = pd.Series(np.asarray(cells, dtype=object))
    numbers = pd.to_numeric(text.mask(text.isin(NO_NUMBER), "0"), errors="coerce").to_numpy(float)
    bad = ~(np.abs(numbers) < _LARGEST) | ((dtype is int) & (numbers != np.floor(numbers)))
    if dtype is int:
        # 1.000 is a thousand in a German spreadsheet.
        bad |= text.str.fullmatch(r"\d{1,3}\.000", na=False).to_numpy(bool)
    if bad.any():
        row = int(bad.argmax())
        kind = "a whole number in plain digits" if dtype is int else "a number with a decimal point"
        raise fault(path, lines[row], f"the {what} {quoted(text[row])} is not {kind}.")
    return numbers.astype(dtype)
