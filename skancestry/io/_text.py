"""Open text files, and split their lines into fields."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from skancestry.io._faults import fault, quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Line = tuple[int, str]
Row = tuple[int, list[str]]

# The function that opens each kind of compressed file.
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
COMPRESSED = (*_OPENERS, ".zip")
# The errors that the decompressors raise on a damaged file.
_DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
# The files that may take the place of others, as in the sets that plink2 --make-bpgen writes.
_STAND_INS = {".pvar": ".bim", ".psam": ".fam"}
# This many lines, not counting comments, are read to tell a file's layout.
_HEAD_LINES = 40
# Fewer are read once they hold this many characters.
_HEAD_CHARACTERS = 1 << 21
# A position of this size or more is refused.
LARGEST_NUMBER = 1e12
# No text file holds this character, so it can stand between cells that hold any other.
CELL_BREAK = "\0"
# The quotes that a field gains when it is saved as CSV more than once.
_EXTRA_QUOTES = re.compile(r'^"*([^"]*)"*$')
# The characters that `heading` removes.
_NO_LETTER_OR_DIGIT = re.compile(r"[\W_]")
# A number, with a decimal point or comma, and perhaps a percent sign.
NUMBER = re.compile(r"(-?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?|[.,]\d+)\s*%?")
# A fraction such as 1/4.
FRACTION = re.compile(r"(\d{1,6}) ?/ ?([1-9]\d{0,5})")
# The cells that stand for a missing number.
NO_NUMBER = {"", ".", "-", "--", "---", "NA", "N/A", "NaN", "nan"}


def uncompressed(path: Path) -> Path:
    """The path without a suffix such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def companion(path: Path, suffix: str) -> Path:
    """The file beside ``path`` that has this suffix in place of its own, compressed or not."""
    stem = uncompressed(path).stem
    for spelling in (suffix, suffix.upper(), _STAND_INS.get(suffix, suffix)):
        for ending in ("", *COMPRESSED):
            if (found := path.with_name(stem + spelling + ending)).exists():
                return found
    raise FileNotFoundError(f"{path} needs {stem}{suffix} beside it, and there is no such file.")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text, which may be compressed."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(open(path, "rb"))
        stack.enter_context(reporting_damage(path))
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


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the errors of the decompressors into one that names the file."""
    try:
        yield
    except _DAMAGED as error:
        raise fault(path, None, f"the file is cut short or damaged ({error}).") from None


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise fault(path, None, "this archive is not just one unencrypted file. Unpack it first.")
    return members[0]


def numbered_lines(path: Path) -> Iterator[Line]:
    """The lines that hold more than separators, with their numbers."""
    has_content = re.compile(r'[^\s,;"\x1a]').search
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if has_content(line):
                yield number, line.rstrip("\n")


def data_lines(path: Path) -> Iterator[Line]:
    """Yield the numbered lines that are not comments."""
    return (line for line in numbered_lines(path) if not is_comment(line[1]))


def head(path: Path) -> list[Line]:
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


def split(line: str, separator: str | None) -> list[str]:
    """The fields of a line, without their quotes and the spaces around them."""
    if '"' in line:
        line = line if separator else line.strip().replace("\t", " ")
        with suppress(csv.Error):  # An overlong field is left for the caller to refuse.
            fields = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
            # A spreadsheet that took a whole line for one cell has put it in quotes.
            if separator and separator in fields[0] and len(fields) == 1 and fields[0] != line:
                return split(fields[0], separator)
            if '""' in line:
                fields = [_EXTRA_QUOTES.sub(r"\1", field.strip()) for field in fields]
            return [field.strip() for field in fields]
    fields = line.split(separator)
    has_padding = " " in line or not line.isascii() or (separator != "\t" and "\t" in line)
    return [field.strip() for field in fields] if separator and has_padding else fields


def with_cell_breaks(line: str, separator: str | None) -> str:
    """Return the fields that `split` gives, joined by `CELL_BREAK`.

    Most lines take a fast path that makes no string for each field.
    """
    plain, gap = (line, separator) if separator else (line.strip().replace("\t", " "), " ")
    quoted_parts = plain.split('"')[1::2]
    has_real_quotes = "" in quoted_parts or gap in "".join(quoted_parts)
    has_padding = " " in plain and (f"{gap} " in plain or f" {gap}" in plain)
    if has_real_quotes or has_padding:
        return CELL_BREAK.join(split(line, separator))
    return plain.replace('"', "").replace(gap, CELL_BREAK)


def heading(name: str) -> str:
    """A column's name in lower-case letters and digits, to look it up by."""
    return _NO_LETTER_OR_DIGIT.sub("", name).lower()


def to_numbers(path: Path, cells: Any, lines: Any, what: str, dtype: type) -> np.ndarray:
    """Parse a column of positions, in which an empty cell is 0."""
    with suppress(TypeError, ValueError, OverflowError):  # Nearly all are plain digits.
        if "".join(cells).encode().isdigit():
            whole = np.fromiter(map(int, cells), np.int64, len(cells))
            if whole.max() < LARGEST_NUMBER:
                return whole.astype(dtype)
    text = pd.Series(np.asarray(cells, dtype=object))
    numbers = pd.to_numeric(text.mask(text.isin(NO_NUMBER), "0"), errors="coerce").to_numpy(float)
    bad = ~(np.abs(numbers) < LARGEST_NUMBER) | ((dtype is int) & (numbers != np.floor(numbers)))
    if dtype is int:
        # 1.000 is a thousand in a German spreadsheet.
        bad |= text.str.fullmatch(r"\d{1,3}\.000", na=False).to_numpy(bool)
    if bad.any():
        row = int(bad.argmax())
        kind = "a whole number in plain digits" if dtype is int else "a number with a decimal point"
        raise fault(path, lines[row], f"the {what} {quoted(text[row])} is not {kind}.")
    return numbers.astype(dtype)
