"""GENEPOP's input: a title, the names of the loci, and each population's samples after "Pop"."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from skancestry.io._cells import DIPLOIDS_ONLY, Unreadable, decode, is_no_call
from skancestry.io._coded_cells import CodedCells
from skancestry.io._faults import fault, quoted, wrong_width
from skancestry.io._loci import Loci, number_alleles, warn_of_loci
from skancestry.io._samples import population_names, sample_ids
from skancestry.io._text import CELL_BREAK, Line, numbered_lines, with_cell_breaks

# The line that starts a population. Some programs write its name after the word, and a spreadsheet
# adds empty cells.
_POP = re.compile(r'(?i)[\s"]*pop(?:[\s:_-]+([^,;"\t]*?)|\d*)[\s,;"]*')
# The start of a sample's line: its ID ends at a comma, and its calls are digits.
_SAMPLE = re.compile(r'[^,]*,[\s,;"]*\d+([\s,;"]|$)')
# The characters between the names of two loci.
_NAME_BREAK = re.compile(r'[,;\t"]')
# Turns the separators that a spreadsheet puts between calls into spaces.
_TO_SPACES = str.maketrans(',;"', "   ")
# The calls of a locus with one allele a sample, such as a mitochondrial one, get this name.
_HAPLOID = "haploid"


@dataclass
class _Population:
    """The name after "Pop", if any, and the IDs of the samples below it."""

    name: str
    ids: list[str] = field(default_factory=list)


def is_genepop(path: Path, lines: list[Line]) -> bool:
    """Whether a line says "Pop" and a sample follows. ``lines`` are the first of the file."""
    # With a line for each locus, the first population may start far down.
    has_one_name = len(_names(lines[-1][1])) == 1 and len(lines[-1][1].split()) <= 3
    return _first_population(list(_top(path)) if has_one_name else lines) is not None


def read_genepop(path: Path) -> Loci:
    """Read calls of two or three digits an allele, of which 0 is missing."""
    lines = list(numbered_lines(path))
    if (start := _first_population(lines)) is None:
        problem = (
            "a GENEPOP file has a title, the names of the loci, and then a line 'Pop' above each "
            "population's samples, whose IDs end in a comma. Oxford's .gen files cannot be read."
        )
        raise fault(path, None, problem)
    ids = [name for number, text in lines[:start] if number > 1 for name in _names(text)]
    populations, rows = _read_samples(path, lines[start:], len(ids))
    cells = CodedCells.of(rows)
    pairs = decode(path, _call_reader(cells.words), cells.codes, cells.words, cells.lines, ids)
    is_haploid = pairs[:, 0] == _HAPLOID
    numbers, alleles = number_alleles(np.where(is_haploid[:, None], "0", pairs))
    first, second = (column.take(cells.codes) for column in numbers.T)
    if is_haploid.any():
        is_diploid = first.any(axis=0) | ~is_haploid[cells.codes].any(axis=0)
        if not first.any():
            raise fault(path, None, f"each call is one allele, and {DIPLOIDS_ONLY}.")
        if left_out := np.compress(~is_diploid, ids).tolist():
            warn_of_loci(path, "left out {} with haploid calls", left_out)
        ids = np.compress(is_diploid, ids).tolist()
        first, second = first[:, is_diploid], second[:, is_diploid]
    return Loci(path, ids, first, second, alleles, *_samples_and_labels(path, populations))


def _top(path: Path) -> Iterator[Line]:
    """The lines up to the first that could be a sample's."""
    for line in numbered_lines(path):
        yield line
        if line[0] > 2 and _SAMPLE.match(line[1]):
            return


def _first_population(lines: list[Line]) -> int | None:
    for at, ((_, text), (_, below)) in enumerate(pairwise(lines)):
        if at and _POP.fullmatch(text) and _SAMPLE.match(below):
            return at
    return None


def _names(text: str) -> list[str]:
    return [name for part in _NAME_BREAK.split(text) if (name := part.strip())]


def _read_samples(
    path: Path, lines: list[Line], n_loci: int
) -> tuple[list[_Population], list[Line]]:
    """The populations, and each sample's calls. These may go on over several lines."""
    populations: list[_Population] = []
    rows: list[Line] = []
    for line, text in lines:
        if found := _POP.fullmatch(text):
            populations.append(_Population(found[1] or ""))
            continue
        name, comma, calls = text.partition(",")
        calls = with_cell_breaks((calls if comma else text).translate(_TO_SPACES), None)
        if comma:
            populations[-1].ids.append(name.strip(' \t";'))
            rows.append((line, calls))
        else:
            rows[-1] = rows[-1][0], f"{rows[-1][1]}{CELL_BREAK}{calls}".lstrip(CELL_BREAK)
    for line, calls in rows:
        if (n_calls := calls.count(CELL_BREAK) + 1) != n_loci:
            raise wrong_width(path, line, n_calls, f"the calls of {n_loci:,} loci")
    return [population for population in populations if population.ids], rows


def _call_reader(words: np.ndarray) -> Callable[[str], tuple[str, str]]:
    """Return a function that splits a call in two, even if it has lost its leading zeros."""
    calls = [word for word in words if word.isdecimal() and int(word)]
    lengths = set(map(len, calls))
    has_lost_zeros = not any(word.startswith("0") for word in words if word != "0")
    # Without leading zeros, 001003 has become 1003, and 0103 has become 103.
    had_six_digits = has_lost_zeros and all(re.fullmatch(r"\d00\d", call) for call in calls)
    least_length = 3 if has_lost_zeros and lengths <= {3, 4} else 4

    def read(word: str) -> tuple[str, str]:
        if is_no_call(word):
            return "0", "0"
        if not word.isdecimal() or len(word) > 6:
            raise Unreadable(f"{quoted(word)} is not a call of 4 or 6 digits, such as 0103")
        if len(word) < least_length and int(word):
            return _HAPLOID, _HAPLOID
        first, second = divmod(int(word), 1000 if len(word) > 4 or had_six_digits else 100)
        return str(first), str(second)

    return read


def _samples_and_labels(path: Path, populations: list[_Population]) -> tuple[list[str], np.ndarray]:
    """Return unique sample IDs and labels, where names are absent and IDs empty or repeated.

    A population without a name gets what its IDs start with, as Elk from Elk_01 and Elk_02. If
    that does not tell the populations apart, each gets its last sample's ID, as in GENEPOP.
    """
    stems = [_stem(population.ids) for population in populations]
    lasts = [population.ids[-1] for population in populations]
    numbers = [f"pop{number}" for number in range(1, len(populations) + 1)]
    found = next(names for names in (stems, lasts, numbers) if len(set(names) - {""}) == len(names))
    ids, labels = [], []
    for population, name in zip(populations, found):
        counts = Counter(population.ids)
        label = population.name or name
        for number, own in enumerate(population.ids, 1):
            ids.append(own if own and counts[own] == 1 else f"{own or label}_{number}")
            labels.append(label)
    return sample_ids(path, ids, labels), population_names(path, labels)


def _stem(ids: list[str]) -> str:
    """Return what the IDs have in common: the whole ID, all but a last number, or a first word."""
    for ending in "$", r"[ ._-]*\d+$", "[ _-].*":
        if len(stems := {re.sub(ending, "", name) for name in ids}) == 1:
            return stems.pop()
    return ""
