"""The dosages of ``vcftools --012``, whose samples and positions are in two files beside them."""

from __future__ import annotations

from pathlib import Path

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry.io._cells import CallGrid
from skancestry.io._faults import fault
from skancestry.io._layout import Table, count_fields, read_columns
from skancestry.io._samples import sample_ids
from skancestry.io._text import companion, numbered_lines


def read_012(path: Path) -> Genotypes:
    """Read a line for each sample: its number, and its copies of each ALT allele or -1.

    The files name no alleles, so they match only dosages that name none either.
    """
    names = companion(path, ".012.indv")
    samples = sample_ids(names, [text.strip() for _, text in numbered_lines(names)])
    places = read_columns(companion(path, ".012.pos"), {"chromosome": "category", "position": int})
    # People often cut the first column away.
    n_leading = int(count_fields(path) != len(places))
    table = Table(path, ["a number"] * n_leading + ["a call for each position"] * len(places))
    grid = CallGrid(path, snps_in_rows=False)
    for cells in table.coded_blocks():
        grid.add_coded(cells.take(range(n_leading, len(table.names))))
    matrix = grid.matrix()
    if matrix.shape[0] != len(samples):
        problem = (
            f"it has {matrix.shape[0]:,} rows for the {len(samples):,} samples of {names.name}."
        )
        raise fault(path, None, f"{problem} One of them is cut short.")
    variants = make_variants(len(places), **dict(places.items()))
    return Genotypes(matrix, samples=samples, variants=variants)
