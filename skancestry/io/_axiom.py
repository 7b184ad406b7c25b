"""Text exports of the Axiom Analysis Suite and the Array Power Tools."""

from __future__ import annotations

import re
from itertools import dropwhile, islice, takewhile

from skancestry._genotypes import Genotypes
from skancestry.io._faults import warn_if_short
from skancestry.io._headings import SNP_ROLES
from skancestry.io._layout import Table
from skancestry.io._table import read_snp_rows
from skancestry.io._text import head, heading

# The headings of Axiom's annotation columns, in the form that `heading` gives.
_ANNOTATION = re.compile(
    "affysnpid|dbsnp.*|flank|cytoband|custid|cr|fld|homfld|hetso|homro|nclus|n(aa|ab|bb|nc)"
    "|hemizygous|conversiontype|best.*probeset|bestandrecommended|minorallele.*|orderedalleles"
    "|callmodified|extendedrsid"
)
# The ending of a sample's heading, which is the name of its array file.
_ARRAY_FILE = re.compile(r"(?i)(\.cel)?_call_code$|\.cel$")
# Other letters and numbers are further alleles, single copies and kinds of no-call.
_OTHER_CODE = re.compile(r"(?![AB]{2}$|[012]$)([A-Z]{1,2}|-?\d+)")
# This many rows are enough to meet either allele B or a base, which tells codes from bases.
_ROWS_TO_TELL_CODES = 200


def read_axiom(table: Table) -> Genotypes:
    """Read call codes (AB), their numbers (1) or base calls (A/G), among any annotations."""

    def is_annotation(column: tuple[int, str]) -> bool:
        name = heading(column[1])
        is_well = re.fullmatch(r"a\d", name)
        return not is_well and (name in SNP_ROLES or bool(_ANNOTATION.fullmatch(name)))

    # Samples are named after their array files, or else stand together between annotations.
    columns = list(enumerate(table.names))
    samples = [column for column in columns if _ARRAY_FILE.search(column[1])] or takewhile(
        lambda column: not is_annotation(column), dropwhile(is_annotation, columns)
    )
    ids = {column: _ARRAY_FILE.sub("", name) for column, name in samples}
    cells = {row[at] for _, row in islice(table.rows(), _ROWS_TO_TELL_CODES) for at in ids}
    are_bases = not cells & {"AB", "BB"} and any(re.fullmatch(".?[GT].?", cell) for cell in cells)
    genotypes = read_snp_rows(table, ids, spell=str if are_bases else _two_alleles, counts_b=True)
    for _, line in head(table.path):
        if found := re.match(r"##snp-count=(\d+)", line):
            warn_if_short(table.path, found[1], genotypes.shape[1], "SNPs")
    return genotypes


def _two_alleles(cell: str) -> str:
    return "" if _OTHER_CODE.fullmatch(cell) else cell
