"""One person's raw data from 23andMe, AncestryDNA, FamilyTreeDNA, MyHeritage or Living DNA."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from skancestry._genotypes import Genotypes
from skancestry.io._table import Table, read_snp_rows
from skancestry.io._text import Row, heading, uncompressed

_PLACE = ["rsid", "chromosome", "position"]
_CALLS = (["genotype"], ["result"], ["allele1", "allele2"])


def is_consumer_file(table: Table) -> bool:
    """Whether the header has just those firms' columns, in any order."""
    return sorted(map(heading, table.names)) in [sorted(_PLACE + calls) for calls in _CALLS]


def read_consumer(table: Table) -> Genotypes:
    """Read ID, chromosome, position and the call, which may take two columns.

    The file does not name its sample, which gets the file's name.
    """
    # AncestryDNA's files may have runs of tabs and spaces between their columns.
    table = replace(table, separator=None if table.separator == "\t" else table.separator)
    calls = [column for column, name in enumerate(table.names) if heading(name) not in _PLACE]
    sample = {calls[0]: uncompressed(table.path).stem}
    return read_snp_rows(table, sample, rows=_joined_calls(table, calls))


def _joined_calls(table: Table, calls: list[int]) -> Iterator[Row]:
    for line, fields in table.rows():
        fields[calls[0]] = "/".join([fields[column] for column in calls])
        yield line, fields
