"""SNP reports from Diversity Arrays Technology (DArT), with one row or two for each SNP."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from skancestry._genotypes import Genotypes
from skancestry.io._cells import Unreadable, is_no_call
from skancestry.io._faults import fault, quoted
from skancestry.io._layout import Table
from skancestry.io._table import read_snp_rows
from skancestry.io._text import Row, head, heading, split

# The headings of the columns that describe a SNP, in the form that `heading` gives.
_METRIC = re.compile(
    "alleleid|cloneid|(allele|trimmed|clusterconsensus)sequence.*|chrom.*|aln(cnt|evalue).*|strand.*"
    "|snp|snpposition|callrate|oneratio.*|freqh(om.*|ets)|pic(ref|snp)|avg(pic|count.*)|repavg"
    "|ratioavg.*|reproducibility|clone|uid|rdepth|maf"
)
# A SNP's reference and alternative bases, as in 20:A>C.
_CHANGE = re.compile(r"([ACGT])>([ACGT])")
# The copies of the SNP allele for each code of the one-row format, in which 2 is the heterozygote.
_ONE_ROW = {"0": "0", "1": "2", "2": "1"}
# The copies for each pair of codes of the two-row format, which say whether each allele was seen.
_TWO_ROWS = {"1 0": "0", "0 1": "2", "1 1": "1", "0 0": ""}


def is_dart(names: list[str]) -> bool:
    return bool({"alleleid", "cloneid"} & set(map(heading, names[:3])))


def read_dart(table: Table) -> Genotypes:
    """Read a DArT report. The rows above its header have a * over each column of metrics."""
    keys = [heading(name) for name in table.names]
    if not {"alleleid", "snp"} <= set(keys):
        problem = "a DArT report needs the columns AlleleID and SNP. SilicoDArT has no genotypes."
        raise fault(table.path, table.line, problem)
    above = [split(text, table.separator) for line, text in head(table.path) if line < table.line]
    n_metrics = 1 + max(
        [column for row in above for column, cell in enumerate(row) if cell == "*"]
        + [column for column, key in enumerate(keys) if _METRIC.fullmatch(key)]
    )
    name, change = keys.index("alleleid"), keys.index("snp")
    chromosome = _first(keys[:n_metrics], "chrom(?!pos)")
    position = _first(keys[:n_metrics], "chrompossnp", "chrompos")
    start = [fields for _, fields in islice(table.rows(), 2)]
    has_two_rows = len(start) == 2 and ("--" in start[0][name] or not start[0][change])
    codes = _TWO_ROWS if has_two_rows else _ONE_ROW

    def spell(cell: str) -> str:
        if cell not in codes and not any(map(is_no_call, cell.split() or [""])):
            raise Unreadable(f"{quoted(cell)} is no DArT code, and read counts are no genotypes")
        return codes.get(cell, "")

    def rows() -> Iterator[Row]:
        for line, fields in _paired(table, n_metrics, name) if has_two_rows else table.rows():
            if not (alleles := _CHANGE.search(fields[change])):
                raise fault(table.path, line, "the column SNP names no alleles, as in 20:A>C.")
            where = ["" if at is None else fields[at] for at in (chromosome, position)]
            about = [fields[name], where[0].partition(" ")[0], where[1], *alleles.groups()]
            yield line, about + fields[n_metrics:]

    about = ["snp", "chromosome", "position", "ref", "alt"]
    samples = dict(enumerate(table.names[n_metrics:], len(about)))
    # dartR adds the column uid, and writes its tables as dosages.
    is_recoded = "uid" in keys[:n_metrics]
    return read_snp_rows(
        replace(table, names=about), samples, rows=rows(), spell=str if is_recoded else spell
    )


def _first(keys: list[str], *patterns: str) -> int | None:
    return next((at for p in patterns for at, key in enumerate(keys) if re.match(p, key)), None)


def _paired(table: Table, n_metrics: int, name: int) -> Iterator[Row]:
    """Join each SNP's two rows into one, whose cells are the two alleles' codes."""
    rows = table.rows()
    for line, reference in rows:
        _, fields = next(rows, (line, None))
        if fields is None or fields[name].split("|")[0] != reference[name].split("|")[0]:
            raise fault(table.path, line, "this allele's row is not followed by the other's.")
        calls = map(" ".join, zip(reference[n_metrics:], fields[n_metrics:]))
        yield line, [*fields[:n_metrics], *calls]
