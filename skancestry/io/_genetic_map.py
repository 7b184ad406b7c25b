"""Give variants their genetic positions from a map file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._variants import NO_ID, folded_ids, make_variants
from skancestry.io._faults import fault
from skancestry.io._headings import SNP_ROLES, find_columns
from skancestry.io._plink import read_map
from skancestry.io._table import Table, place_snps
from skancestry.io._text import head


def apply_map(variants: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Place the variants that have no position by their IDs, then interpolate cM."""
    genetic_map = _read(path)
    variants = variants.copy()
    named = genetic_map.assign(id=folded_ids(genetic_map["id"]))
    named = named[named["id"] != NO_ID].drop_duplicates("id", keep=False)
    rows = pd.Index(named["id"]).get_indexer(pd.Index(folded_ids(variants["id"])))
    placed = (rows >= 0) & ((variants["chromosome"] == NO_CHROMOSOME) | (variants["position"] <= 0))
    for name in ("chromosome", "position", "cm"):
        variants.loc[placed, name] = named[name].to_numpy()[rows[placed]]

    cm, positions = variants["cm"].to_numpy(copy=True), variants["position"].to_numpy()
    columns = variants.groupby("chromosome").indices
    points = genetic_map[
        (genetic_map["chromosome"] != NO_CHROMOSOME) & (genetic_map["position"] > 0)
    ]
    points = points[points["chromosome"].isin(columns)].sort_values(["position", "cm"])
    if points.empty:
        raise fault(path, None, "the map shares no chromosome or SNP ID with the genotypes.")
    for chromosome, part in points.groupby("chromosome"):
        known, distances = part["position"].to_numpy(), part["cm"].to_numpy()
        if (np.diff(distances) < 0).any():
            raise fault(path, None, f"cM fall as base pairs rise on chromosome {chromosome}.")
        bases = positions[columns[chromosome]]
        beyond_ends = bases - np.clip(bases, known[0], known[-1])
        cm[columns[chromosome]] = np.interp(bases, known, distances) + beyond_ends / 1e6
    return variants.assign(cm=np.where(positions > 0, cm, 0.0))


def _read(path: Path) -> pd.DataFrame:
    """A PLINK .map, or a table whose header, below any title, names chromosome and position."""
    for line, text in head(path):
        table = Table.at(path, line, text)
        roles = find_columns(table.names, SNP_ROLES)
        if roles.keys() >= {"chromosome", "position"}:
            break
    else:
        records = read_map(path)
        return make_variants(len(records), **dict(records.items()))
    rows = list(table.rows())
    cells = {role: [fields[column] for _, fields in rows] for role, column in roles.items()}
    return make_variants(len(rows), **place_snps(path, cells, [line for line, _ in rows]))
