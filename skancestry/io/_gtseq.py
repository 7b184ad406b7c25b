"""The table that the GT-seq pipeline compiles: each sample's read counts, and then its calls."""

from __future__ import annotations

import re

from skancestry.io._cells import Unreadable, decode, is_no_call
from skancestry.io._faults import quoted
from skancestry.io._layout import Table
from skancestry.io._loci import Loci, number_alleles
from skancestry.io._table import all_sample_rows, describe_samples, sample_columns
from skancestry.io._text import heading

# A call. A dash is a deletion, so that -- is a call too. The pipeline's numeric calls are 11, 12
# and 22.
_CALL = re.compile(r"([ACGTXY-])[:/]?([ACGTXY-])|([12])[:/]?([12])")
# The pipeline's missing call.
_NO_CALL = re.compile(r"0[:/]?0?")


def is_gtseq(names: list[str]) -> bool:
    return {"rawreads", "ontargetreads"} <= set(map(heading, names[:20]))


def read_gtseq(table: Table) -> Loci:
    roles, columns = sample_columns(table)
    (cells, notes) = all_sample_rows(table, columns)
    ids = list(columns.names.values())
    calls = cells.take(list(columns.names))
    pairs = decode(table.path, _alleles, calls.codes, calls.words, calls.lines, ids)
    numbers, alleles = number_alleles(pairs)
    first, second = (column.take(calls.codes) for column in numbers.T)
    described = describe_samples(table.path, {role: cells.column(at) for role, at in roles.items()})
    return Loci(table.path, ids, first, second, alleles, **described, notes=notes)


def _alleles(cell: str) -> tuple[str, ...]:
    if found := _CALL.fullmatch(cell.upper()):
        return tuple(filter(None, found.groups()))
    if _NO_CALL.fullmatch(cell) or is_no_call(cell):
        return "0", "0"
    raise Unreadable(f"{quoted(cell)} is not a call such as AG, and read counts are no genotypes")
