"""Read a reference panel for a command, and say what is in it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skancestry._cli._console import progress, say, warn
from skancestry._genotypes import AlleleFrequencies, GeneticMap, Genotypes
from skancestry._solvers._targets import encode_targets
from skancestry._wording import counted, some_of
from skancestry.io import read_frequencies, read_genotypes
from skancestry.io._read import name_files

# A population with fewer references than this gets a warning.
_FEW_REFERENCES = 5
# If more one-animal populations than this have names that end in a digit, those are sample IDs.
# Fewer may be real names, such as Line1 and Line2.
_MOST_NUMBERED_POPULATIONS = 50


def read_panel(
    paths: Sequence[Path],
    labels: Path | None,
    maps: Sequence[Path],
    autosomes: int | None,
    calls: bool,
) -> tuple[Genotypes, np.ndarray]:
    """Return the panel, on disk where its format allows, and which samples are labelled."""
    path = name_files(paths)
    with progress(f"Reading {path}"):
        panel = read_genotypes(
            paths,
            labels=labels,
            genetic_map=maps or None,
            n_autosomes=autosomes,
            lazy=True,
            likelihoods=False if calls else None,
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
    if labels is None and _number_the_samples(targets.classes[sizes == 1], len(sizes)):
        raise ValueError(
            f"{path}: most samples have a family ID of their own, which numbers them and is no "
            f"population. {advice}"
        )

    span = " to ".join(f"{size:,.0f}" for size in sorted({sizes.min(), sizes.max()}))
    say(
        f"{path}: {counted(targets.labelled.sum(), 'reference')} of "
        f"{counted(len(sizes), 'population')} ({span} each), "
        f"{counted(panel.shape[1], 'SNP')}{', phased' if panel.is_phased else ''}."
    )
    assert panel.variants is not None
    if n_left_out := panel.variants.attrs.get("non_autosomal"):
        say(f"Left out {counted(n_left_out, 'sex-linked or mitochondrial SNP')}.")
    for note in panel.variants.attrs.get("notes", ()):
        say(note)
    if (genetic_map := GeneticMap.from_variants(panel.variants, panel.shape[1])).names:
        chromosomes = counted(len(genetic_map.names), "chromosome")
        say(f"The map has {genetic_map.length():,.1f} cM on {chromosomes}.")
    if len(small := targets.classes[sizes < _FEW_REFERENCES]):
        warn(
            f"Shares will be rough for the populations with under {_FEW_REFERENCES} references: "
            f"{some_of(small.tolist())}."
        )
    return panel, targets.labelled


def read_frequency_panel(
    path: Path, sizes: Path | None, autosomes: int | None
) -> AlleleFrequencies:
    with progress(f"Reading {path}"):
        panel = read_frequencies(path, sizes=sizes, n_autosomes=autosomes)
    say(
        f"{path}: allele frequencies of {counted(panel.shape[0], 'population')} "
        f"({some_of(panel.populations.tolist())}) at {counted(panel.shape[1], 'SNP')}."
    )
    if panel.sizes is None:
        say("It gives no sample sizes. If they are small, --sizes makes the shares more accurate.")
    return panel


def _number_the_samples(singletons: np.ndarray, n_populations: int) -> bool:
    """Whether most labels are sample numbers, judging by the populations of one animal."""
    numbered = [name for name in map(str, singletons) if name[-1].isdigit()]
    if len(numbered) <= _MOST_NUMBERED_POPULATIONS:
        numbered = [name for name in numbered if name.isdigit()]
    return n_populations > 2 and 2 * len(numbered) > n_populations


def labelled_only(panel: Genotypes, labelled: np.ndarray) -> Genotypes:
    if len(unlabelled := panel.samples[~labelled].tolist()):
        say(f"Left out {counted(len(unlabelled), 'unlabelled sample')}: {some_of(unlabelled)}.")
    return panel[labelled] if unlabelled else panel
