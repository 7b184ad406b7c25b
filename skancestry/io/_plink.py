"""The tables of samples and variants that PLINK's formats share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from skancestry._genotypes._variants import make_variants
from skancestry.io._faults import wrong_width
from skancestry.io._layout import count_fields, read_columns
from skancestry.io._samples import family_labels, sample_ids
from skancestry.io._text import data_lines, split

# The columns of a .map file and their types. A .bim file starts with the same.
MAP_COLUMNS = {"chromosome": "category", "id": object, "cm": float, "position": int}


def read_fam(path: Path) -> dict[str, Any]:
    """The ``samples`` and ``labels`` of a .fam or .tfam file."""
    families, ids = [], []
    width = 0
    for number, line in data_lines(path):
        # Tabs let a name hold spaces. Some programs add columns of phenotypes.
        fields = split(line.strip(), "\t" if line.strip().count("\t") >= 5 else None)
        width = width or max(6, len(fields))
        if len(fields) != width:
            expected = f"{width} (FID, IID, parents, sex, phenotype)"
            raise wrong_width(path, number, len(fields), expected)
        families.append(fields[0])
        ids.append(fields[1])
    return annotate_samples(path, families, ids)


def annotate_samples(path: Path, families: list[str], ids: list[str]) -> dict[str, Any]:
    return {
        "samples": sample_ids(path, ids, families),
        "labels": family_labels(path, families, ids),
    }


def read_bim(path: Path) -> pd.DataFrame:
    """The variants of a .bim file, counting allele 1."""
    table = read_columns(path, {**MAP_COLUMNS, "counted": "category", "other": "category"})
    return make_variants(len(table), **dict(table.items()))


def read_map(path: Path) -> pd.DataFrame:
    """The columns of a .map file, which may leave out cM."""
    has_cm = count_fields(path) != 3
    return read_columns(path, {k: v for k, v in MAP_COLUMNS.items() if has_cm or k != "cm"})
