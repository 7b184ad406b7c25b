"""STRUCTURE's input, with one row or two for each sample.

The file does not state its layout, so the row of marker names tells it, or else the columns do.
"""

from __future__ import annotations

import re
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from skancestry._genotypes._map_checks import BASES_PER_CM
from skancestry.io._cells import DIPLOIDS_ONLY, is_no_call
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, wrong_width
from skancestry.io._headings import SAMPLE_ROLES
from skancestry.io._layout import Table
from skancestry.io._loci import ROWS_TO_JUDGE, Loci, halves, is_allele, read_alleles
from skancestry.io._samples import population_names, sample_ids
from skancestry.io._text import (
    CELL_BREAK,
    Line,
    Row,
    data_lines,
    head,
    heading,
    to_numbers,
    with_cell_breaks,
)

# The most columns before the loci: label, population, flag, location, phenotype and one more, as in
# fastStructure.
_MAX_LEADING = 6
# Larger distances are base pairs, which PLINK writes. No chromosome has this many cM.
_MAX_CM = 10_000
# A locus has at most this many values: four bases and a code for missing.
_MOST_VALUES_OF_A_LOCUS = 5
# If every ID has one of these numbers of rows, the samples are polyploid.
_PLOIDIES = ({3}, {4}, {6})
# In the right layout, this fraction of the missing alleles have a missing partner. A few calls are
# half made.
_LEAST_PAIRED_GAPS = 0.9
# Correlations that differ by this many standard errors do not differ by chance.
_STANDARD_ERRORS = 3
# Fewer rows or columns than this show too little of the columns' frequencies.
_FEWEST_TO_TELL = 20


def read_structure(path: Path) -> Loci:
    """Read marker names and distances, if any; then an ID, a population and the alleles.

    The ID and the population may each be absent.
    """
    above, cells = _read_rows(path)
    n_lines, width = cells.codes.shape
    ids = [name for name in above[0][1] if heading(name) not in SAMPLE_ROLES] if above else []
    ids = ids[::2] if ids[::2] == ids[1::2] else ids
    n_rows = None if len(ids) == width else _rows_under_each_id(path, cells.column(0))
    n_ids = int(n_rows is not None)
    if n_rows is None:
        n_rows = (1 if 2 * len(ids) <= width else 2) if above else _rows_by_pairs(path, cells)
    if n_lines % n_rows:
        raise fault(path, cells.lines[-1], "each sample has two rows, but the last has only one.")
    per_locus = 2 // n_rows
    if above:
        # Each of a locus' two columns may have a name.
        ids = ids[::2] if len(ids) * per_locus > width - n_ids and len(ids) % 2 == 0 else ids
        n_leading = width - per_locus * len(ids)
    else:
        n_leading = _count_leading(cells.codes.reshape(-1, n_rows, width), cells.words, n_ids)
        n_loci = (width - n_leading) // per_locus
        # Files without names match by their order, and only if they have as many loci.
        ids = [f"locus{number}of{n_loci}" for number in range(1, n_loci + 1)]
    if not ids or not n_ids <= n_leading <= len(ids) + _MAX_LEADING:
        problem = f"{len(ids):,} markers do not fit rows of {width:,} fields."
        raise fault(path, above[0][0] if above else cells.lines[0], problem)
    columns = np.repeat(ids, per_locus).tolist()
    alleles = read_alleles(path, cells.take(range(n_leading, width)), columns, n_rows == 2)
    numbers = [str(number) for number in range(1, n_lines // n_rows + 1)]
    populations = ["" if name == "0" else name for name in cells.column(n_ids)[::n_rows]]
    return Loci(
        path,
        ids,
        **alleles,
        samples=sample_ids(path, cells.column(0)[::n_rows] if n_ids else numbers),
        labels=population_names(path, populations) if n_leading > n_ids else None,
        places=_place(path, *above[1], len(ids)) if above[1:] else {},
    )


def _read_rows(path: Path) -> tuple[list[Row], CodedCells]:
    """The marker names and distances above the samples, and the samples' own rows."""
    separator = Table.find(path, head(path), lambda row: row[-1].isdigit(), ";,").separator
    rows: list[Line] = []
    for line, text in data_lines(path):
        text = with_cell_breaks(text, separator).strip(CELL_BREAK)
        rows.append((line, re.sub(f"{CELL_BREAK}{CELL_BREAK}+", CELL_BREAK, text)))
    widths = [text.count(CELL_BREAK) + 1 for _, text in rows]
    n_above = widths.index(widths[-1])
    n_above += n_above == 0 and len(rows) > 1 and not is_allele(rows[0][1].split(CELL_BREAK)[-1])
    for (line, _), width in zip(rows[n_above:], widths[n_above:]):
        if width != widths[-1] or n_above > 2:
            raise wrong_width(path, line, width, f"{widths[min(2, len(rows) - 1)]:,}")
    above = [(line, text.split(CELL_BREAK)) for line, text in rows[:n_above]]
    return above, CodedCells.of(rows[n_above:])


def _rows_under_each_id(path: Path, column: list[str]) -> int | None:
    """Return how many rows each ID has, one or two, or None if the first column holds no IDs."""
    runs = [len(list(run)) for _, run in groupby(column)]
    values = set(column)
    recurs = len(values) < len(runs) and len(values) <= _MOST_VALUES_OF_A_LOCUS
    if recurs and all(map(is_allele, values)):
        return None
    if set(runs) in ({1}, {2}):
        return runs[0]
    if np.median(runs) <= 2 or set(runs) in _PLOIDIES:
        problem = f"each sample needs one row, or each two, under its own ID: {DIPLOIDS_ONLY}."
        raise fault(path, None, problem)
    return None


def _rows_by_pairs(path: Path, cells: CodedCells) -> int:
    """Infer whether a sample has one row or two, in a file without IDs or marker names."""
    n_lines, width = cells.codes.shape
    if n_lines % 2:
        return 1
    # The loci end the rows, so their pairs of columns are counted from there.
    codes = cells.codes[:ROWS_TO_JUDGE, width % 2 :]
    is_gap = np.array([word.startswith("-") or is_no_call(word) for word in cells.words])
    if (gaps := is_gap[codes]).any():
        pairs = [halves(gaps, in_two_rows) for in_two_rows in (False, True)]
        fits = [(a & b).sum() >= _LEAST_PAIRED_GAPS * (a | b).sum() for a, b in pairs]
        if sum(fits) == 1:
            return 1 + fits.index(True)
    if min(codes.shape) < _FEWEST_TO_TELL:
        problem = (
            "nothing shows whether a sample has one row or two. Add a first row with the names of "
            "the markers, or a first column of sample IDs."
        )
        raise fault(path, None, problem)
    # The two columns of a locus have the same allele frequencies, and those of two loci do not.
    means = np.argsort(np.argsort(cells.words))[codes].mean(axis=0)
    within = np.corrcoef(means[::2], means[1::2])[0, 1]
    between = np.corrcoef(means[1:-1:2], means[2::2])[0, 1]
    gain = np.subtract(*np.arctanh(np.clip([within, between], -0.999, 0.999)))
    return 1 if gain > _STANDARD_ERRORS * np.sqrt(2 / (len(means) / 2 - 3)) else 2


def _count_leading(cells: np.ndarray, words: np.ndarray, n_ids: int) -> int:
    """Count the columns before the loci.

    Those hold one value per sample: words, many different values, or values in runs.
    """

    def describes_samples(column: np.ndarray) -> bool:
        values = [word for word in words[np.unique(column)] if not word.startswith(("-", "0"))]
        in_runs = len(list(groupby(column[:, 0]))) == len(np.unique(column))
        is_locus = len(values) <= 2 and all(map(is_allele, values)) and not in_runs
        return bool((column[:, 0] == column[:, -1]).all()) and not is_locus

    _, n_rows, width = cells.shape
    n_leading = n_ids
    while n_leading < min(_MAX_LEADING, width) and describes_samples(cells[:, :, n_leading]):
        n_leading += 1
    is_odd = n_rows == 1 and (width - n_leading) % 2
    return n_leading + is_odd * (1 if n_leading == n_ids else -1)


def _place(path: Path, line: int, cells: list[str], n_loci: int) -> dict[str, Any]:
    """Return the markers' chromosomes and cM, from each one's distance to the one before.

    The distance is -1 where a chromosome starts.
    """
    if len(cells) != n_loci:
        raise wrong_width(path, line, len(cells), f"the distances of {n_loci:,} markers")
    steps = to_numbers(path, cells, [line] * n_loci, "distance", float)
    chromosomes, total = np.cumsum(steps < 0), np.cumsum(steps.clip(0))
    along = total - np.maximum.accumulate(np.where(steps < 0, total, 0))
    return {
        "chromosome": chromosomes,
        "cm": along / BASES_PER_CM if along.max() > _MAX_CM else along,
    }
