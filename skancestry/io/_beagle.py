"""Genotype likelihoods in the Beagle format that ANGSD writes."""

from __future__ import annotations

import re
from os.path import commonprefix
from pathlib import Path

import numpy as np

from skancestry._genotypes import Genotypes
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import LikelihoodMatrix, LikelihoodSpool
from skancestry.io._decimals import parse_decimals
from skancestry.io._faults import fault, quoted, wrong_width
from skancestry.io._packing import batches, block_length
from skancestry.io._samples import sample_ids
from skancestry.io._text import heading, numbered_lines

# The characters that may separate fields, also after a spreadsheet has saved the file.
_SEPARATORS = '\t ,;"'
# One field, quoted or not.
_FIELD = re.compile(f'"([^"]+)"|([^{_SEPARATORS}]+)')
# The first three fields of a line: the marker and its two alleles.
_SITE = re.compile(f"[{_SEPARATORS}]*" + f"([^{_SEPARATORS}]+)[{_SEPARATORS}]+" * 3)
# A marker's chromosome and position. The chromosome may hold underscores itself, and vcftools
# writes a colon.
_MARKER = re.compile(r"(.+)[_:](\d{1,12})")
# ANGSD's numbers for the bases. A data frame writes 1 as 1.0.
_BASES = {f"{code}{end}": base for code, base in enumerate("ACGTN") for end in ("", ".0")}


def is_beagle_header(line: str) -> bool:
    site = _SITE.match(line)
    names = [heading(name) for name in site.groups()] if site else []
    return names in (["marker", "allele1", "allele2"], ["marker", "allelea", "alleleb"])


def read_beagle(path: Path) -> Genotypes:
    """Read a line a site: its marker, two alleles, and three likelihoods for each sample."""
    if ".gprobs" in path.suffixes:
        raise fault(
            path,
            None,
            "a .gprobs file holds posterior probabilities, which already hold a prior. Give the "
            "likelihoods, which ANGSD writes with -doGlf 2.",
        )
    lines = numbered_lines(path)
    samples = _samples(path, *next(lines, (1, "")))
    spool = LikelihoodSpool(len(samples))
    sites = []
    for batch in batches(lines, block_length(len(samples))):
        values = np.empty((len(batch), 3 * len(samples)), np.float32)
        sites += [_read_line(path, *line, row) for line, row in zip(batch, values)]
        by_site = LikelihoodMatrix.from_likelihoods(values.reshape(len(batch), -1, 3))
        spool.add(LikelihoodMatrix(by_site.planes.T))
    if not sites:
        raise fault(path, None, "the file holds no sites.")
    columns = dict(zip(("chromosome", "position", "id", "other", "counted"), zip(*sites)))
    variants = make_variants(len(sites), **{name: list(values) for name, values in columns.items()})
    return Genotypes(spool.matrix(), samples=samples, variants=variants)


def _samples(path: Path, line: int, header: str) -> list[str]:
    if not is_beagle_header(header):
        raise fault(path, line, "a Beagle file starts with the header: marker allele1 allele2.")
    fields = header.split("\t") if "\t" in header else map("".join, _FIELD.findall(header))
    names = [name for field in fields if (name := field.strip(_SEPARATORS))][3:]
    # A sample's three headings may differ by an ending, such as _AA, or R's .1 and .2.
    triples = [names[start : start + 3] for start in range(0, len(names), 3)]
    stems = [commonprefix(triple) for triple in triples]  # noqa: RUF071
    if len(names) % 3 or not all(stems):
        raise fault(
            path, line, "the header must name each sample three times, once for each genotype."
        )
    ids = [
        stem if stem == triple[0] else re.sub(r"[_.:][A-Za-z]?$", "", stem)
        for stem, triple in zip(stems, triples)
    ]
    return sample_ids(path, ids)


def _read_line(path: Path, line: int, text: str, out: np.ndarray) -> tuple[str, int, str, str, str]:
    """Write the likelihoods to ``out``; return the chromosome, position, ID and alleles."""
    site = _SITE.match(text)
    numbers = text[site.end() :] if site else ""
    count = parse_decimals(np.frombuffer(numbers.encode(), np.uint8), out)
    if site is None or count != len(out):
        if is_beagle_header(text):
            raise fault(path, line, "the header is repeated. Join files without their headers.")
        if count >= 0:
            raise wrong_width(
                path, line, len(_FIELD.findall(text)), f"the header's {len(out) + 3:,}"
            )
        field = "".join(_FIELD.findall(numbers)[-count - 1])
        raise fault(
            path, line, f"{quoted(field)} is no likelihood: a number of 0 or more, not a logarithm."
        )
    marker, first, second = site.groups()
    if second.isdecimal() and second not in _BASES:
        raise fault(path, line, f"{quoted(second)} is no allele: a letter, or 0 to 3 for ACGT.")
    place = _MARKER.fullmatch(marker)
    chromosome, position = place.groups() if place else (NO_CHROMOSOME, 0)
    return chromosome, int(position), marker, _BASES.get(first, first), _BASES.get(second, second)
