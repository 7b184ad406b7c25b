"""Text exports of the Axiom Analysis Suite and the Array Power Tools."""

from __future__ import annotations

import re
from itertools import dropwhile, takewhile

from skancestry._genotypes import Genotypes
from skancestry.io._faults import warn_if_short
from skancestry.io._headings import SNP_ROLES
from skancestry.io._table import Table, read_snp_rows
from skancestry.io._text import head, heading

_ANNOTATION = re.compile(
    "affysnpid|stop|dbsnp.*|flank|refallele|altallele|cytoband|custid|cr|fld|homfld|hetso|homro"
    "|nclus|n(aa|ab|bb|nc)|hemizygous|conversiontype|best.*probeset|bestandrecommended"
    "|minorallele.*|orderedalleles|callmodified|extendedrsid"
)
_ARRAY_FILE = re.compile(r"(?i)(\.cel)?_call_code$|\.cel$")


def read_axiom(table: Table) -> Genotypes:
    """Read call codes (AB), their numbers (1) or base calls (A/G), among any annotations."""

    def is_annotation(column: tuple[int, str]) -> bool:
        name = heading(column[1])
        return name in SNP_ROLES or bool(_ANNOTATION.fullmatch(name))

    # Samples are named after their array files, or else stand together between annotations.
    columns = list(enumerate(table.names))
    samples = [column for column in columns if _ARRAY_FILE.search(column[1])] or takewhile(
        lambda column: not is_annotation(column), dropwhile(is_annotation, columns)
    )
    ids = {column: _ARRAY_FILE.sub("", name) for column, name in samples}
    genotypes = read_snp_rows(table, ids, counts_b=True)
    for _, line in head(table.path):
        if found := re.match(r"##snp-count=(\d+)", line):
            warn_if_short(table.path, found[1], genotypes.shape[1], "SNPs")
    return genotypes
