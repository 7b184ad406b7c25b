"""Give variants their genetic positions from map files."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import (
    NO_CHROMOSOME,
    chromosome_name,
    is_autosomal,
    is_sex_linked,
)
from skancestry._genotypes._map_checks import (
    BASES_PER_CM,
    SHORTEST_GENOME,
    has_plausible_rate,
    in_centimorgans,
    interpolate,
    why_no_map,
)
from skancestry._genotypes._variants import NO_ID, add_notes, encode, folded_ids
from skancestry._wording import some_of
from skancestry.io._faults import fault, quoted
from skancestry.io._headings import SNP_ROLES, find_columns
from skancestry.io._layout import Table
from skancestry.io._text import NUMBER, head, heading, is_comment, split

# The columns that a map may have, and their types.
_DTYPES = {"chromosome": object, "id": object, "position": int, "cm": float}
# The role of each heading in a map. Illumina's SNP_Map.txt heads the alleles SNP, and the IDs Name.
_ROLES = {"name": "id"} | {
    name: "id" if role == "snp" else role for name, role in SNP_ROLES.items() if name != "name"
}
# A column holds base pairs if its first rows reach this number, which cM and chromosomes do not.
_SURELY_BASE_PAIRS = 1000
# A map is refused if the SNPs go on beyond it for this many times its length. It is then in other
# units, or cut short.
_MOST_EXTRAPOLATED = 10
# A chromosome in a file's name, as in chr1.txt or 1.map.
_CHROMOSOME_IN_NAME = re.compile(
    r"(?i)(?:(?:chr(?:om(?:osome)?)?|bta|cfa|eca|oar|ssc)[_.-]?|^(?=\d\d?\.))(\d+|[XYZW])(?![a-z\d])"
)


def apply_map(variants: pd.DataFrame, paths: Sequence[Path], is_made_up: bool) -> pd.DataFrame:
    """Place SNPs by their IDs and interpolate cM, or refuse a map that cannot be used."""
    names = variants["chromosome"].unique()
    only = names[0] if len(names) == len(paths) == 1 else None
    tables = [_read(path, only) for path in paths]
    _refuse_shared_chromosomes(paths, tables)
    genetic_map = pd.concat(tables, ignore_index=True)
    path = paths[0]
    has_cm = bool(genetic_map["cm"].any())
    if has_cm:
        bases = genetic_map["position"].to_numpy()
        distances = genetic_map["cm"].to_numpy()
        genetic_map["cm"] = in_centimorgans(bases, distances)
    was_map = not is_made_up and _problem(variants) is None
    variants = variants.copy()
    used = _interpolate(path, variants, genetic_map, _place(variants, genetic_map, was_map, has_cm))
    if not used.any():
        problem = "the map shares no chromosome or SNP ID with the genotypes."
        if not has_cm:
            problem = (
                "the map has no cM, and places none of the SNPs by its ID. Head that column cM."
            )
        raise fault(path, None, problem)
    flaw = _problem(variants)
    if flaw and (was_map or genetic_map["cm"].max() > SHORTEST_GENOME):
        raise fault(
            path,
            None,
            f"it gives the SNPs no plausible places: {flaw}. Check its units, and that the "
            "genotypes have real positions or the map's SNP IDs.",
        )
    left = variants["chromosome"][~used & is_autosomal(variants) & (variants["position"] > 0)]
    if has_cm and len(left := left[left != NO_CHROMOSOME]):
        chromosomes = some_of(left.unique().tolist())
        note = f"The map has nothing for {len(left):,} SNPs, on chromosomes {chromosomes}."
        if len(left) > used.sum() and not flaw:
            warnings.warn(f"{path}: {note}", stacklevel=2)
        else:
            add_notes(variants, note)
    variants.attrs["map"] = str(path)
    return variants


def _refuse_shared_chromosomes(paths: Sequence[Path], tables: list[pd.DataFrame]) -> None:
    """Refuse two files that both map one chromosome.

    That happens when a column of rates that are all 1 is mistaken for the chromosome.
    """
    owners: dict[str, Path] = {}
    for path, table in zip(paths, tables):
        for name in table["chromosome"][table["cm"] > 0].unique():
            if not is_sex_linked(name) and (first := owners.setdefault(name, path)) != path:
                problem = f"it is a map of chromosome {name}, as {first} is. Give one of each"
                raise fault(path, None, f"{problem}, with its own in its name, as in chr1.txt.")


def _problem(table: pd.DataFrame) -> str | None:
    placed = table[
        (table["chromosome"] != NO_CHROMOSOME) & ((table["position"] > 0) | (table["cm"] != 0))
    ]
    codes = pd.factorize(placed["chromosome"])[0]
    cm = placed["cm"].to_numpy()
    if not has_plausible_rate(codes, placed["position"].to_numpy(), cm):
        return "the cM do not fit the base pairs"
    return why_no_map(codes, cm) if len(placed) else "none has a position"


def _place(
    variants: pd.DataFrame, genetic_map: pd.DataFrame, was_map: bool, has_cm: bool
) -> np.ndarray:
    """Give the map's positions to the SNPs without a real one, matching by ID.

    Returns a mask of the SNPs whose cM the map has settled.
    """
    named = genetic_map[(genetic_map["id"] != NO_ID) & (genetic_map["chromosome"] != NO_CHROMOSOME)]
    named = named.assign(id=folded_ids(named["id"])).drop_duplicates("id", keep=False)
    rows = pd.Index(named["id"]).get_indexer(pd.Index(folded_ids(variants["id"])))
    found = named.iloc[rows[rows >= 0]].set_axis(variants.index[rows >= 0])
    own = variants.loc[found.index]
    lacks_place = (own["chromosome"] == NO_CHROMOSOME) | (own["position"] <= 0)
    if not was_map and (own["position"] != found["position"]).mean() > 0.5:
        lacks_place[:] = True
        variants.loc[rows < 0, ["chromosome", "position", "cm"]] = NO_CHROMOSOME, 0, 0.0
    new = found[lacks_place]
    variants.loc[new.index, "chromosome"] = new["chromosome"]
    variants.loc[new.index, "position"] = new["position"]
    variants.loc[new.index, "cm"] = new["position"] / BASES_PER_CM
    own = variants.loc[found.index]
    if has_cm:
        # Matched by ID, the cM hold for another genome build too.
        agrees = (own["chromosome"] == found["chromosome"]) & (found["cm"] != 0)
        variants.loc[found.index[agrees], "cm"] = found["cm"][agrees]
    else:
        agrees = (own["chromosome"] == found["chromosome"]) & (own["position"] == found["position"])
    return variants.index.isin(found.index[agrees])


def _interpolate(
    path: Path, variants: pd.DataFrame, genetic_map: pd.DataFrame, by_id: np.ndarray
) -> np.ndarray:
    """Interpolate the other SNPs' cM, and return a mask of all SNPs that the map has served."""
    cm = variants["cm"].to_numpy(copy=True)
    positions = variants["position"].to_numpy()
    columns = variants.groupby("chromosome").indices
    used = by_id.copy()
    within = beyond = 0
    for chromosome, part in genetic_map.groupby("chromosome"):
        if chromosome not in columns or chromosome == NO_CHROMOSOME or not part["cm"].any():
            continue
        # The maps of X and of its pseudoautosomal regions each start at 0 cM.
        if is_sex_linked(chromosome):
            continue
        snps = columns[chromosome]
        bases = part["position"].to_numpy()
        distances = part["cm"].to_numpy()
        if not bases.any():
            # A linkage map has no base pairs, so interpolate between the SNPs that it names.
            named = snps[by_id[snps] & (positions[snps] > 0)]
            bases, distances = positions[named], cm[named]
        # A SNP's position of 0 is unknown, as is 0 cM once the map has begun.
        known = (bases > 0) | (distances == 0) | (part["id"] == NO_ID).all()
        known &= (distances != 0) | (bases < bases[known & (distances > 0)].min(initial=1 << 62))
        order = np.flatnonzero(known)[np.lexsort((distances[known], bases[known]))]
        if part["position"].any() and (np.diff(distances[order]) < 0).any():
            raise fault(path, None, f"cM fall as base pairs rise on chromosome {chromosome}.")
        snps = snps[~by_id[snps] & (positions[snps] > 0)]
        if len(order):
            cm[snps] = interpolate(positions[snps], bases[order], distances[order])
            used[snps] = True
            within += np.ptp(bases[order])
            beyond += max(0, positions[snps].max(initial=0) - bases[order[-1]])
    if beyond > max(_MOST_EXTRAPOLATED * within, SHORTEST_GENOME * BASES_PER_CM):
        problem = (
            f"it covers {within:,} base pairs, and the SNPs go on for {beyond:,} more. Its "
            "positions must be base pairs, not kb, along whole chromosomes."
        )
        raise fault(path, None, problem)
    variants["cm"] = cm
    return used


def _read(path: Path, only_chromosome: str | None) -> pd.DataFrame:
    """Read a map into the columns of `_DTYPES`.

    A map without a column of chromosomes must have its chromosome in the file's name.
    """
    lines = head(path)
    table = Table.find(path, lines, lambda fields: any(map(NUMBER.fullmatch, fields[1:])))
    rows = [split(t, table.separator) for n, t in lines if n > table.line and not is_comment(t)]
    rows = [row for row in rows if row != table.names]
    in_name = _CHROMOSOME_IN_NAME.findall(path.name)
    chromosome = chromosome_name(in_name[-1]) if in_name else None
    if rows and len(table.names) > 1 and len(rows[0]) == len(table.names) + 1 and rows[0][-1]:
        table = replace(table, names=["", *table.names])
    roles = {role: at for role, at in find_columns(table.names, _ROLES).items() if role in _DTYPES}
    if not roles.keys() & {"position", "cm"}:
        table = replace(table, names=_guess_names(table, rows, chromosome))
        roles = {name: at for at, name in enumerate(table.names) if name in _DTYPES}
    elif "cm" not in roles or "position" not in roles:
        _refuse_unknown_columns(table, roles, rows)
    points = table.columns({role: (at, _DTYPES[role]) for role, at in roles.items()})
    if "chromosome" not in roles:
        if not (chromosome := chromosome or only_chromosome):
            problem = (
                "the map has no column of chromosomes. Put its own in its name, as in chr1.txt."
            )
            raise fault(path, None, problem)
        points["chromosome"] = chromosome
    codes, names = encode(points["chromosome"], chromosome_name)
    points["chromosome"] = np.array(names, dtype=object)[codes]
    points = points.assign(**{"id": NO_ID, "position": 0, "cm": 0.0} | dict(points.items()))
    return points[points["position"] >= 0]


def _guess_names(table: Table, rows: list[list[str]], chromosome: str | None) -> list[str]:
    """Name the columns of a map without a header, by where its base pairs are."""
    columns = [column for column in zip(*rows) if any(column)]

    def are_base_pairs(column: Sequence[str]) -> bool:
        numbers = pd.to_numeric(pd.Series(column), errors="coerce")
        return bool((numbers % 1 == 0).all() and numbers.max() >= _SURELY_BASE_PAIRS)

    def has_ids() -> bool:
        return not all(map(NUMBER.fullmatch, columns[1])) or are_base_pairs(columns[-1])

    if len(columns) == 3 and are_base_pairs(columns[0]) and len(set(columns[0][:2])) > 1:
        names = set(columns[1])
        are_rates = any(re.fullmatch(r"0|\d*\.\d+.*|\d+e.*", name) for name in names)
        are_rates |= chromosome is not None and set(map(chromosome_name, names)) != {chromosome}
        return ["position", "rate" if are_rates else "chromosome", "cm"]  # IMPUTE2; SHAPEIT 4
    if len(columns) == 3:  # PLINK; RFMix
        return ["chromosome", *(["id", "position"] if has_ids() else ["position", "cm"])]
    if len(columns) == 4 and not has_ids():
        return ["chromosome", "position", "rate", "cm"]  # Eagle, HapMap
    if len(columns) in (4, 6):  # PLINK, Beagle
        return ["chromosome", "id", "cm", "position", "allele 1", "allele 2"][: len(columns)]
    problem = "a map needs a header that names its columns: chromosome, position and cM."
    raise fault(table.path, table.line or None, problem)


def _refuse_unknown_columns(table: Table, roles: dict[str, int], rows: list[list[str]]) -> None:
    """Refuse a map that lacks positions or cM, if an unknown rising column may hold them."""
    lacking = "position" if "cm" in roles else "cM"
    for at, name in enumerate(table.names):
        cells = pd.Series(
            [row[at].replace(",", ".") for row in rows if at < len(row)], dtype=object
        )
        steps = pd.to_numeric(cells, errors="coerce").diff()[1:]
        rises = (steps >= 0).mean() > 0.9 and (steps > 0).any() and (steps != 1).any()
        if at not in roles.values() and heading(name) not in SNP_ROLES and name and rises:
            raise fault(
                table.path,
                table.line,
                f"the column {quoted(name)} is not understood. If it holds the {lacking}, head it "
                f"{lacking}; otherwise remove it.",
            )
    if "id" not in roles:
        problem = (
            f"none of the columns {some_of(list(map(quoted, table.names)))} is headed {lacking}."
        )
        raise fault(table.path, table.line, problem)
