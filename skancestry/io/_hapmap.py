"""HapMap tables, as TASSEL writes them: eleven columns about the SNP, then the samples."""

from skancestry._genotypes import Genotypes
from skancestry.io._headings import SNP_ROLES
from skancestry.io._layout import Table
from skancestry.io._table import read_snp_rows
from skancestry.io._text import heading

# IUPAC's letters for the heterozygotes.
_HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
# The two alleles of each one-letter call.
_PAIRS = _HETEROZYGOTES | {base: 2 * base for base in "ACGT"}


def is_hapmap(names: list[str]) -> bool:
    return {"protlsid", "assaylsid"} <= set(map(heading, names[:12]))


def read_hapmap(table: Table) -> Genotypes:
    """Read calls of two letters, or of one IUPAC letter. TASSEL's indels count as missing."""
    samples = {
        column: name
        for column, name in enumerate(table.names)
        if column > 11 or (name and heading(name) not in SNP_ROLES)
    }
    return read_snp_rows(
        table, samples, spell=lambda cell: "" if "+" in cell else _PAIRS.get(cell.upper(), cell)
    )
