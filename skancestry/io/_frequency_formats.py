"""The layouts in which programs and databases publish allele frequencies."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skancestry._estimators._column_names import variants_of_names
from skancestry._genotypes._variants import NO_ID, make_variants
from skancestry._wording import some_of
from skancestry.io._beagle import is_beagle_header
from skancestry.io._bed import read_bed
from skancestry.io._faults import fault, quoted
from skancestry.io._formats import FORMATS
from skancestry.io._headings import SAMPLE_ROLES, SNP_ROLES, SUMMARIES, find_columns
from skancestry.io._layout import Table, count_fields, read_columns
from skancestry.io._plink import read_bim
from skancestry.io._samples import name_key
from skancestry.io._sheet import Sheet, find_rows, read_lines
from skancestry.io._text import (
    NO_NUMBER,
    data_lines,
    head,
    heading,
    is_comment,
    split,
    uncompressed,
)
from skancestry.io._vcf_files import open_vcf

# Pairs of headings: that of the allele whose frequency is given, and that of the other.
_ALLELE_HEADINGS = [
    ("a0freq", "a1"),
    ("counted", "other"),
    ("a1", "a2"),
    ("alt", "ref"),
    ("alleleb", "allelea"),
]
# The headings that describe a SNP, and so are no population.
_ROLES = SNP_ROLES | dict.fromkeys(["a0freq", "a1", "a2"], "unused")
# gnomAD's groups that do not overlap. Its other fields are their parts, their sums and the
# leftovers.
_GNOMAD = ("afr", "ami", "amr", "asj", "eas", "fin", "mid", "nfe", "sas")
# These mark the frequencies in a part of a population, such as 1000 Genomes' unrelated samples.
_SUBSET = re.compile(r"(.+)_(unrel|unrelated|XX|XY|male|female|raw)")
# A number, with a decimal point or comma.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# A decimal fraction that looks like a frequency.
_FREQUENCY = r"[01]?[.,]\d+"
# This many of the first IDs show whether their column holds frequencies instead.
_IDS_TO_JUDGE = 100
# This many SNPs show which allele a .P file counts.
_SNPS_TO_ORIENT = 2000


class FrequencyTable(NamedTuple):
    """The contents of `AlleleFrequencies`, still with the file's own SNPs and orientation."""

    variants: pd.DataFrame
    populations: list[str]
    frequencies: np.ndarray
    sizes: np.ndarray | None = None


def find_reader(path: Path) -> Callable[[], FrequencyTable] | None:
    """Return a function that reads this file, or None if it does not look like frequencies."""
    suffix = uncompressed(path).suffix.lower()
    if suffix in (".vcf", ".bcf"):
        with closing(open_vcf(path)) as vcf:
            return None if vcf.samples else partial(_read_sites, path)
    if suffix in FORMATS:
        return None
    lines = head(path)
    if is_beagle_header(lines[0][1]):
        return None
    table = Table.find(path, lines, _is_row)
    if suffix == ".p" and not table.names:
        return partial(_read_admixture, path)
    if {"clst", "maf", "nchrobs"} <= set(map(heading, table.names)):
        return partial(_read_stratified, table)
    rows = [split(text, table.separator) for n, text in lines if n > table.line]
    rows = [row for row in rows if not is_comment(row[0]) and row[0].lower() not in SUMMARIES]
    if table.names and rows and len(rows[0]) == len(table.names) + 1 and rows[0][-1]:
        # R writes no name above its row names.
        table = Table(path, ["", *table.names], table.line, table.separator, table.header)
    columns = _population_columns(table.names)
    cells = [row[at] for row in rows for at in columns.values() if at < len(row)]
    numbers = np.array([_float(cell) for cell in cells if _NUMBER.fullmatch(cell)])
    # Dosages go beyond 1, and calls are whole numbers.
    is_frequency = len(numbers) and np.mean(numbers > 1) < 0.01 and (numbers % 1).any()
    # An array's report has scores from 0 to 1, in a row for each sample and SNP.
    is_report = "sample" in find_columns(list(columns), SAMPLE_ROLES)
    return partial(_read_wide, table, columns) if is_frequency and not is_report else None


def read_sizes(path: Path, names: list[str]) -> np.ndarray:
    """Read the populations' sizes from two columns, or two rows as in fastNGSadmix's nInd."""
    table, rows = find_rows(path, read_lines(path, names, name_key), names, name_key)
    if len(rows) == 2 and all(map(_NUMBER.fullmatch, rows[1][1])):
        rows = [(rows[1][0], list(pair)) for pair in zip(rows[0][1], rows[1][1])]
        table = Table(path, [], separator="\t")
    sheet = Sheet.find(table, rows, names, "population", name_key)
    cells = sheet.values(sheet.value_column(sheet.column("n", "size", "samplesize")), names)
    # 1.200 is over a thousand in a German spreadsheet.
    is_size = re.compile(r"[1-9]\d*(\.(\d\d?|\d{4,}))?").fullmatch
    if absent := [name for name, cell in zip(names, cells) if not is_size(cell)]:
        problem = f"it gives no number of individuals for {some_of(absent)}, in plain digits."
        raise fault(path, None, problem)
    return np.array(cells, float)


def _is_row(fields: list[str]) -> bool:
    numbers = [field for field in fields[1:] if _NUMBER.fullmatch(field)]
    # Populations may be numbered.
    return any(_float(number) <= 1 for number in numbers) and numbers[:2] != ["1", "2"]


def _population_columns(names: list[str]) -> dict[str, int]:
    """Map each population to its column.

    Those are the columns headed AF_name or name_AF if there are any, and otherwise all that do not
    describe the SNP.
    """
    for pattern in "AF_(.+)", "(.+)_AF":
        found = {m[1]: at for at, name in enumerate(names) if (m := re.fullmatch(pattern, name))}
        if {"afr", "eas", "nfe"} <= found.keys():
            return {name: found[name] for name in _GNOMAD if name in found}
        if len(found) > 1:
            parts = [name for name in found if (m := _SUBSET.fullmatch(name)) and m[1] in found]
            return {name: at for name, at in found.items() if name not in parts}
    # A first column of unknown heading holds the IDs, unless another does.
    first = 0 if names[:1] != [""] and find_columns(names, SNP_ROLES).keys() & {"snp", "id"} else 1
    columns = [(name, at) for at, name in enumerate(names) if heading(name) not in _ROLES]
    # A repeated name is kept apart here, and refused by the reader.
    return {name + " " * names[:at].count(name): at for name, at in columns if at >= first}


def _read_wide(table: Table, populations: dict[str, int]) -> FrequencyTable:
    path = table.path
    headings = [heading(name) for name in table.names]
    roles = find_columns(table.names, SNP_ROLES)
    kinds = {"chromosome": object, "position": int, "cm": float}
    wanted = {role: (roles[role], kind) for role, kind in kinds.items() if role in roles}
    # fastNGSadmix's id is the place, and its name the ID.
    at = headings.index("name") if "a0freq" in headings else roles.get("snp", roles.get("id"))
    if at is not None or "position" not in roles:
        wanted["id"] = at or 0, object
    alleles = next((pair for pair in _ALLELE_HEADINGS if set(pair) <= set(headings)), ())
    for role, name in zip(("counted", "other"), alleles):
        wanted[role] = headings.index(name), object
    counts = [f"AN_{name}" for name in populations]
    numbers = [*populations.values(), *(table.names.index(n) for n in counts if n in table.names)]
    cells = table.columns(wanted | {str(at): (at, object) for at in numbers})
    # A row of totals is no SNP, nor is one of units, which has neither a name nor a frequency.
    labels = cells[[role for role in ("id", "chromosome") if role in wanted]]
    is_blank = labels.isin(NO_NUMBER).all(axis=1) & cells[str(numbers[0])].isin(NO_NUMBER)
    is_total = labels.apply(lambda column: column.str.lower()).isin(SUMMARIES).any(axis=1)
    cells = cells[~(is_blank | is_total)].reset_index(drop=True)
    if "id" in wanted and cells["id"].head(_IDS_TO_JUDGE).str.fullmatch(_FREQUENCY).mean() > 0.5:
        problem = "its first column holds frequencies. Put the SNPs' IDs there"
        raise fault(path, table.line, f"{problem}, or give a .P file with no line above its rows.")
    described = {role: cells[role] for role in wanted}
    if not alleles and "id" in described:
        named = variants_of_names(cells["id"].to_numpy())
        described |= {role: named[role] for role in ("id", "counted", "other")}
    variants = make_variants(len(cells), **described)
    values = np.array([_numbers(path, cells[str(at)], table.names[at]) for at in numbers])
    names = [name.strip() for name in populations]
    sizes = np.nan_to_num(values[len(names) :]) / 2 if len(values) == 2 * len(names) else None
    sizes_file = path.with_name(path.name.replace("refPanel", "nInd", 1))
    if sizes_file != path and sizes_file.exists():
        sizes = read_sizes(sizes_file, names)
    return FrequencyTable(variants, names, values[: len(names)], sizes)


def _read_stratified(table: Table) -> FrequencyTable:
    """Read PLINK's .frq.strat, which has a row for each SNP and cluster. MAF is that of A1."""
    path = table.path
    headings = [heading(name) for name in table.names]
    names = ("chr", "snp", "clst", "a1", "a2", "maf", "nchrobs")
    if absent := [name.upper() for name in names if name not in headings]:
        raise fault(path, table.line, f"the header lacks {some_of(absent)}.")
    cells = table.columns({name: (headings.index(name), object) for name in names})
    clusters = pd.unique(cells["clst"]).tolist()
    if len(cells) % len(clusters) or (cells["clst"] != np.resize(clusters, len(cells))).any():
        raise fault(path, None, "some SNP lacks a row for each cluster. The file is cut short.")
    frequencies, n_alleles = (
        _numbers(path, cells[name], name.upper()).reshape(-1, len(clusters)).T
        for name in ("maf", "nchrobs")
    )
    snps = cells[:: len(clusters)].reset_index()
    variants = make_variants(
        len(snps), chromosome=snps["chr"], id=snps["snp"], counted=snps["a1"], other=snps["a2"]
    )
    if bim := _beside(path, ".bim"):
        places = read_bim(bim).drop_duplicates("id").set_index("id")[["position", "cm"]]
        places = places.reindex(variants["id"], fill_value=0)
        variants = variants.assign(**{name: places[name].to_numpy() for name in places})
    return FrequencyTable(variants, clusters, frequencies, n_alleles / 2)


def _read_admixture(path: Path) -> FrequencyTable:
    """Read a .P file of bare numbers, with the SNPs and names from the other files of its run."""
    if (bim := _beside(path, ".bim")) is None:
        raise fault(path, None, "a .P file names no SNPs. Put the .bim file of its run beside it.")
    variants = read_bim(bim)
    b = count_fields(path)
    names = [f"pop{k + 1}" for k in range(b)]
    cells = read_columns(path, dict.fromkeys(names, object))
    if len(cells) != len(variants):
        problem = f"it has {len(cells):,} rows for the {len(variants):,} SNPs of {bim.name}."
        raise fault(path, None, problem)
    frequencies = np.array([_numbers(path, cells[name], name) for name in names])
    if not _counts_first_allele(path, bim.with_suffix(".bed"), frequencies):
        frequencies = 1 - frequencies
    # A supervised run numbers its populations in the order of their first appearance.
    if labels := _beside(path, ".pop"):
        known = [*dict.fromkeys(t.strip() for _, t in data_lines(labels) if t.strip() != "-")]
        names = known if len(known) == b else names
    return FrequencyTable(variants, names, frequencies, _summed_shares(path, b))


def _counts_first_allele(path: Path, bed: Path, frequencies: np.ndarray) -> bool:
    """Return whether a .P file counts the .bim's first allele.

    fastmixture2 does, and ADMIXTURE counts the second.
    """
    if bed.exists():
        some = slice(None, None, -(-frequencies.shape[1] // _SNPS_TO_ORIENT))
        mean_dosage = read_bed(bed).matrix.take(columns=some).column_moments()[1]
        return bool((mean_dosage - 1) @ (frequencies[:, some].mean(axis=0) - 0.5) > 0)
    if not re.search(r"\.\d+\.P$", uncompressed(path).name):
        raise fault(
            path,
            None,
            "programs differ in the allele that a .P file counts, and this is not named as "
            f"ADMIXTURE's are. Put {bed.name} beside it, which shows the allele.",
        )
    return False


def _summed_shares(path: Path, b: int) -> np.ndarray | None:
    shares = uncompressed(path).with_suffix(".Q")
    if not shares.exists() or count_fields(shares) != b:
        return None
    return read_columns(shares, {f"share {k + 1}": float for k in range(b)}).sum().to_numpy()


def _read_sites(path: Path) -> FrequencyTable:
    """The ALT alleles' frequencies in INFO, at the records that pass their filters."""
    with closing(open_vcf(path)) as vcf:
        fields = [line["ID"] for line in vcf.header_iter() if line.type == "INFO"]
        columns = {name: fields[at] for name, at in _population_columns(fields).items()}
        keys = [key for key in columns.values() if re.match("AF_|.+_AF$", key)]
        if len(keys) < 2:
            problem = "it has neither samples nor populations' frequencies, such as AF_afr in INFO."
            raise fault(path, None, problem)
        counts = [f"AN_{name}" for name in columns]
        keys += counts if set(counts) <= set(fields) else []
        sites, values = [], []
        try:
            for record in vcf:
                found = [record.INFO.get(key) for key in keys]
                for k, alt in enumerate(record.ALT if record.FILTER is None else ()):
                    sites.append((record.CHROM, record.ID or NO_ID, record.POS, alt, record.REF))
                    row = [value[k] if isinstance(value, tuple) else value for value in found]
                    values.append(np.array(row, np.float32))
        except Exception:  # cyvcf2 raises nothing more specific.
            problem = f"it is cut short or malformed after {len(sites):,} sites."
            raise fault(path, None, problem) from None
    if not sites:
        raise fault(path, None, "the file holds no variants that pass their filters.")
    described = zip(("chromosome", "id", "position", "counted", "other"), map(list, zip(*sites)))
    frequencies, n_alleles = np.split(np.array(values).T, [len(columns)])
    sizes = np.nan_to_num(n_alleles) / 2 if len(n_alleles) else None
    return FrequencyTable(
        make_variants(len(sites), **dict(described)), [*columns], frequencies, sizes
    )


def _numbers(path: Path, cells: pd.Series, name: str) -> np.ndarray:
    """Parse a column of numbers, with NaN for an empty cell, where `to_numbers` would give 0."""
    known: Any = cells.mask(cells.isin({*NO_NUMBER, "n/a", "#N/A"}))
    with suppress(ValueError):
        return known.to_numpy(np.float32)
    if bad := next((cell for cell in known.dropna() if not _NUMBER.fullmatch(cell)), None):
        problem = f"{quoted(bad)}, under {quoted(name)}, is not a number with a decimal point."
        raise fault(path, None, problem)
    return known.map(_float, na_action="ignore").to_numpy(np.float32)


def _float(cell: str) -> float:
    return float(cell.replace(",", "."))


def _beside(path: Path, suffix: str) -> Path | None:
    """The file whose name is the longest start of this one's, with ``suffix``."""
    while path.suffix:
        if (found := path.with_suffix(suffix)).exists():
            return found
        path = path.with_suffix("")
    return None
