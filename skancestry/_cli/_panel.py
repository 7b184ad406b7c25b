"""Read a reference panel for a command, and say what is in it."""

from pathlib import Path

import numpy as np

from skancestry._cli._console import progress, say, warn
from skancestry._genotypes import Genotypes
from skancestry._solvers._targets import encode_targets
from skancestry._wording import counted, some_of
from skancestry.io import read_genotypes

_FEW_REFERENCES = 5


def read_panel(
    path: Path, labels: Path | None, genetic_map: Path | None, autosomes: int | None
) -> tuple[Genotypes, np.ndarray]:
    """Return the panel, on disk where its format allows, and which samples are labelled."""
    with progress(f"Reading {path.name}"):
        panel = read_genotypes(
            path, labels=labels, genetic_map=genetic_map, n_autosomes=autosomes, lazy=True
        )
    advice = "Give --labels a table of sample IDs and populations."
    targets = None if panel.labels is None else encode_targets(panel.labels)
    if targets is None or not targets.labelled.any():
        raise ValueError(f"{labels or path} names no sample's population. {advice}")
    if len(targets.classes) == 1:
        raise ValueError(
            f"{labels or path} names one population only, {targets.classes[0]}, and shares need "
            f"two or more. {advice}"
        )
    sizes = targets.shares.sum(axis=0)
    if labels is None and len(sizes) > 2 and np.mean(sizes == 1) > 0.5:
        raise ValueError(
            f"{path}: most samples have a family ID of their own, so these IDs are not "
            f"populations. {advice}"
        )

    span = " to ".join(f"{size:,.0f}" for size in sorted({sizes.min(), sizes.max()}))
    say(
        f"{path}: {counted(targets.labelled.sum(), 'reference')} of "
        f"{counted(len(sizes), 'population')} ({span} each), "
        f"{counted(panel.shape[1], 'SNP')}{', phased' if panel.is_phased else ''}."
    )
    if n_left_out := getattr(panel.variants, "attrs", {}).get("non_autosomal"):
        say(f"Left out {counted(n_left_out, 'sex-linked or mitochondrial SNP')}.")
    if len(small := targets.classes[sizes < _FEW_REFERENCES]):
        warn(
            f"Shares will be rough for the populations with under {_FEW_REFERENCES} references: "
            f"{some_of(small.tolist())}."
        )
    return panel, targets.labelled


def labelled_only(panel: Genotypes, labelled: np.ndarray) -> Genotypes:
    if len(unlabelled := panel.samples[~labelled].tolist()):
        say(f"Left out {counted(len(unlabelled), 'unlabelled sample')}: {some_of(unlabelled)}.")
    return panel[labelled] if unlabelled else panel
