"""Tell a table's annotations from its calls, where a sample or a SNP is named like one."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, islice

from skancestry._wording import some_of
from skancestry.io._cells import is_no_call
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import quoted
from skancestry.io._headings import FRACTIONS, SUMMARIES
from skancestry.io._layout import Table
from skancestry.io._text import heading

# This many rows are read to judge a column. Among them a column of calls shows more than one kind
# of call.
ROWS_TO_TELL_A_COLUMN = 50
# The most cells that are read for that, since the rows of a whole chip are long.
_MOST_CELLS_TO_TELL = 1 << 18
# In a table of samples, these rows describe the SNPs.
_NO_SAMPLES = (*SUMMARIES, "chr", "chrom", "chromosome")
# A call of two letters, such as AG or A/G.
_LETTER_PAIR = re.compile(r"([ABCGT])[/|:_ ]?([ABCGT])")
# A name that ends in a number, such as r2.
_NUMBERED = re.compile(r"([a-z]+)\d+")


@dataclass(frozen=True)
class CallColumns:
    """A table's columns of calls: their ``names`` by index, and ``notes`` on doubtful others."""

    names: dict[int, str]
    notes: tuple[str, ...]

    @classmethod
    def find(cls, table: Table, known: Collection[str], taken: Collection[int]) -> CallColumns:
        """Find the columns of calls.

        Those are all but the ``taken`` ones, and those with a ``known`` heading whose cells fit it.
        """
        keys = [heading(name) for name in table.names]
        described = set(known)
        # These headings are annotations only in pairs. Alone, each is the name of a sample.
        for pair in {"major", "minor"}, {"a1", "a2"}:
            if not pair <= set(keys):
                described -= pair
        free = [at for at, key in enumerate(keys) if at not in taken and (at > 0 or key)]
        calls = {at for at in free if keys[at] not in described}
        if not (annotations := [at for at in free if at not in calls]):
            return cls({at: table.names[at] for at in free}, ())
        # A heading in the same series as the samples' is a sample: R2 among R1 and R3, or A1 among
        # other wells.
        series = {_series(keys[at]) for at in calls} - {None}
        n_rows = min(ROWS_TO_TELL_A_COLUMN, 2 + _MOST_CELLS_TO_TELL // len(keys))
        start = [fields for _, fields in islice(table.rows(), n_rows)]
        doubtful = []
        for at in annotations:
            cells = [fields[at] for fields in start]
            is_fraction = keys[at] in FRACTIONS
            if _holds_letter_calls(cells):
                calls.add(at)
            elif _holds_numbers(cells, "012"):
                if _series(keys[at]) in series or (is_fraction and "2" in cells):
                    calls.add(at)
                else:
                    doubtful.append(table.names[at])
        return cls({at: table.names[at] for at in sorted(calls)}, skipped("columns", doubtful))


def without_summaries(cells: CodedCells, calls: list[int], doubtful: list[str]) -> CodedCells:
    """Return the rows that are samples, without those that summarise. See `keeps_summary`."""
    is_kept = [
        name.lower() not in _NO_SAMPLES
        or keeps_summary(name, cells.words[codes[calls]].tolist(), doubtful)
        for name, codes in zip(cells.column(0), cells.codes)
    ]
    if all(is_kept):
        return cells
    return CodedCells(list(compress(cells.lines, is_kept)), cells.codes[is_kept], cells.words)


def keeps_summary(name: str, cells: list[str], doubtful: list[str]) -> bool:
    """Whether a row with a name such as Count or Mean holds letters, and so is no summary.

    If its numbers could be dosages or alleles, its name is added to the ``doubtful``.
    """
    if _holds_numbers(cells, "01234"):
        doubtful.append(name)
    return _holds_letter_calls(cells) or not set(cells).isdisjoint("ACGT")


def _holds_letter_calls(cells: Sequence[str]) -> bool:
    """Whether these are calls such as AG. A column of SNPs' alleles has no homozygote."""
    pairs = [_LETTER_PAIR.fullmatch(cell) for cell in _called(cells)]
    return all(pairs) and any(pair and pair[1] == pair[2] for pair in pairs)


def _holds_numbers(cells: Sequence[str], digits: str) -> bool:
    return bool(called := _called(cells)) and called <= set(digits)


def _called(cells: Sequence[str]) -> set[str]:
    return {cell for cell in set(cells) - {"00", "-1", "-9"} if not is_no_call(cell)}


def skipped(what: str, names: Sequence[str]) -> tuple[str, ...]:
    """The note on rows or columns that were taken for annotations, and could have been calls."""
    listed = some_of([quoted(name) for name in names])
    note = f"Skipped these {what} as annotations: {listed}. Rename any that holds calls."
    return (note,) if names else ()


def _series(key: str) -> str | None:
    """The letters before a name's number. All the wells of a plate are one series."""
    if re.fullmatch(r"[a-h]\d\d?", key):
        return "well"
    return found[1] if (found := _NUMBERED.fullmatch(key)) else None
