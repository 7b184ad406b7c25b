"""Sample IDs, and the population names that come with them."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from skancestry._wording import some_of
from skancestry.io._faults import fault, quoted

# The labels that mean "unknown", in lower case.
_UNLABELLED = {"", "-", "--", ".", "?", "-9", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}


def sample_ids(path: Path, ids: Sequence[str], families: Sequence[str] | None = None) -> list[str]:
    """Check the IDs. One that several families use becomes ``FAMILY_ID``."""
    if not len(ids):
        raise fault(path, None, "the file holds no samples.")
    if "" in ids:
        raise fault(path, None, f"sample number {list(ids).index('') + 1} has no ID.")
    counts = Counter(ids)
    names = [
        f"{families[row]}_{name}" if families is not None and counts[name] > 1 else name
        for row, name in enumerate(ids)
    ]
    for row, count in enumerate(map(Counter(names).get, names)):
        if count != 1:
            problem = f"{count} samples have the ID {quoted(ids[row])}. Give each its own."
            raise fault(path, None, problem)
    return names


def family_labels(path: Path, families: Sequence[str], ids: Sequence[str]) -> np.ndarray | None:
    """Populations from PLINK's family IDs, which say nothing if they are 0 or repeat the IDs."""
    sizes = Counter(families)
    unknown = {"0"} | {
        family for family, name in zip(families, ids) if family == name and sizes[name] == 1
    }
    labels = population_names(path, ("" if family in unknown else family for family in families))
    return labels if any(labels) else None


def population_names(path: Path, cells: Iterable[str], what: str = "population") -> np.ndarray:
    """Give each population its commonest spelling, and None to the unlabelled."""
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
    spelling: dict[str, str | None] = {}
    commonest: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        unlabelled = name.lower() in _UNLABELLED
        spelling[name] = None if unlabelled else commonest.setdefault(name_key(name), name)
    merged = [f"{quoted(a)} as {quoted(b)}" for a, b in spelling.items() if b and a != b]
    if merged:
        warnings.warn(f"{path}: read the {what} {some_of(merged)}.", stacklevel=2)
    return np.array([spelling[name] for name in names], dtype=object)


def name_key(name: str) -> str:
    """What is left of a name without its case, accents and the gaps between its words."""
    name = re.sub("[\u0300-\u036f\u200b\ufeff]", "", unicodedata.normalize("NFKD", name))
    name = re.sub(r"(?<=[^\W_])[\s_\-–'’]+(?=[^\W_])", " ", name.casefold().strip(" .,;"))
    return re.sub(r"(?<!\d) | (?!\d)", "", name)
