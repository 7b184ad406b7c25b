"""Read and write panels of allele frequencies."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skancestry._genotypes import AlleleFrequencies
from skancestry._genotypes._chromosomes import is_autosomal
from skancestry._genotypes._container import VARIANT_COLUMNS
from skancestry._genotypes._variants import orient
from skancestry._wording import some_of
from skancestry.io._faults import fault
from skancestry.io._frequency_formats import FrequencyTable, find_reader, read_sizes
from skancestry.io._results import write_results
from skancestry.io._sites import keeper_of_frequencies


def read_frequencies(
    path: str | os.PathLike[str],
    *,
    sizes: str | os.PathLike[str] | Mapping[str, float] | None = None,
    populations: Sequence[str] | None = None,
    n_autosomes: int | None = None,
) -> AlleleFrequencies:
    """Read the populations' allele frequencies at autosomal SNPs.

    :doc:`/frequencies` describes the formats, and which allele each one counts.

    Parameters
    ----------
    path : path-like
        A table with a row for each SNP and a column for each population, as of fastNGSadmix, BIGr
        or :func:`write_frequencies`; a VCF of sites, as of gnomAD; PLINK's .frq.strat; or
        ADMIXTURE's .P.
    sizes : path-like or mapping, optional
        Each population's number of individuals. By default those that the file gives, if any.
    populations : sequence of str, optional
        The populations to keep.
    n_autosomes : int, optional
        As for :func:`~skancestry.read_genotypes`.

    Returns
    -------
    AlleleFrequencies
        Of the alleles that :func:`~skancestry.read_genotypes` counts.
    """
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{path}: there is no such file.")
    if (read := find_reader(path)) is None:
        raise fault(
            path,
            None,
            "this is no table of allele frequencies. One has a header, a row for each SNP, and a "
            "column for each population, of numbers from 0 to 1.",
        )
    table = read()
    names = table.populations if populations is None else list(populations)
    if unknown := [name for name in names if name not in table.populations]:
        problem = f"it has no population {some_of(unknown)}, only {some_of(table.populations)}."
        raise fault(path, None, problem)
    rows = [table.populations.index(name) for name in names] if populations else slice(None)
    columns = np.flatnonzero(is_autosomal(table.variants, n_autosomes))
    if not len(columns):
        raise fault(path, None, "there is no SNP on an autosome.")
    variants, swap = orient(table.variants.iloc[columns])
    frequencies = table.frequencies[rows][:, columns]
    np.subtract(1, frequencies, out=frequencies, where=swap)
    known = _own_sizes(table, rows, columns) if sizes is None else _given_sizes(sizes, names)
    try:
        return AlleleFrequencies(frequencies, names, variants=variants, sizes=known)
    except ValueError as error:
        raise fault(path, None, str(error)) from None


def write_frequencies(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model's allele frequencies as a table that :func:`read_frequencies` reads.

    Parameters
    ----------
    model : fitted estimator or AlleleFrequencies
        `Admixture` writes the frequencies that it predicts by. These already allow for the
        populations' sizes, so none are written. Any other writes its references' frequencies,
        and their numbers of alleles.
    path : path-like
        ``.csv``, or else tab-separated.
    """
    panel = model if isinstance(model, AlleleFrequencies) else _frequencies_of(model)
    if panel.variants is None:
        raise ValueError("A table of frequencies names its SNPs: fit on a Genotypes with variants.")
    columns = {f"AF_{name}": row for name, row in zip(panel.populations, panel.frequencies)}
    if panel.sizes is not None:
        columns |= {f"AN_{name}": 2 * row for name, row in zip(panel.populations, panel.sizes)}
    table = pd.concat([panel.variants[list(VARIANT_COLUMNS)], pd.DataFrame(columns)], axis=1)
    write_results(table.set_index("id"), path)


def holds_frequencies(path: Path) -> bool:
    """Whether a file looks like frequencies. If it cannot be read, its own reader will say why."""
    with suppress(ValueError, OSError):
        return find_reader(path) is not None
    return False


def _own_sizes(table: FrequencyTable, rows: Any, columns: np.ndarray) -> np.ndarray | None:
    if table.sizes is None:
        return None
    return table.sizes[rows] if table.sizes.ndim == 1 else table.sizes[rows][:, columns]


def _given_sizes(sizes: Any, names: list[str]) -> np.ndarray:
    if not isinstance(sizes, Mapping):
        return read_sizes(Path(sizes), names)
    if absent := [name for name in names if name not in sizes]:
        raise ValueError(f"sizes has no number for {some_of(absent)}.")
    return np.array([sizes[name] for name in names])


def _frequencies_of(model: Any) -> AlleleFrequencies:
    model = keeper_of_frequencies(model)
    check_is_fitted(model)
    names = model.classes_[model.has_references_]
    means = model.populations_
    if hasattr(model, "frequencies_"):
        return AlleleFrequencies(model.frequencies_, names, variants=model.variants_)
    if means is None or not model.dosages_in_:
        raise ValueError("This model keeps no frequencies: fit it on dosages, with calibration.")
    frequencies = np.clip((means.center + means.deviations.T) / 2, 0, 1)
    sizes = means.sizes if np.isfinite(means.sizes).all() else None
    return AlleleFrequencies(frequencies, names, variants=model.variants_, sizes=sizes)
