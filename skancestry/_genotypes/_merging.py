"""Merge files that hold other chromosomes of the same samples, or other samples."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from skancestry._genotypes._alleles import COMPLEMENT, LETTER_OF_DIGIT, respelling
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._container import Genotypes
from skancestry._genotypes._matching import match_columns
from skancestry._genotypes._variants import NO_ALLELE, NO_ID, folded_ids
from skancestry._kernels import LazyMatrix, LikelihoodMatrix, Matrix, concatenate


@dataclass(frozen=True, eq=False)
class Part:
    """One file's genotypes, under the name by which messages call it."""

    name: str
    genotypes: Genotypes

    @property
    def variants(self) -> pd.DataFrame:
        assert self.genotypes.variants is not None
        return self.genotypes.variants

    @cached_property
    def stretches(self) -> pd.DataFrame:
        """The first and the last position on each chromosome."""
        placed = self.variants[self._is_placed]
        return placed.groupby("chromosome", sort=False)["position"].agg(["min", "max"])

    @cached_property
    def _is_placed(self) -> pd.Series:
        return (self.variants["chromosome"] != NO_CHROMOSOME) & (self.variants["position"] > 0)

    def shares_samples(self, other: Part) -> bool:
        return not set(self.genotypes.samples).isdisjoint(other.genotypes.samples)

    def overlaps(self, other: Part) -> bool:
        """Whether the two cover any of the same genome: by place, or else by SNP IDs."""
        mine, theirs = self.stretches.align(other.stretches, join="inner", axis=0)
        if ((mine["min"] <= theirs["max"]) & (theirs["min"] <= mine["max"])).any():
            return True
        if self._is_placed.all() and other._is_placed.all():
            return False
        ids = set(folded_ids(self.variants["id"])) - {NO_ID}
        return not ids.isdisjoint(folded_ids(other.variants["id"]))


def join_parts(parts: Sequence[Part]) -> Genotypes:
    """Join parts of the genome in order. A sample's calls are missing in a part that lacks it.

    Calls that are all on disk stay there.
    """
    if len(parts) == 1:
        return parts[0].genotypes
    parts = sorted(parts, key=_genome_order)
    sets = [part.genotypes for part in parts]
    samples = pd.Index(np.concatenate([part.samples for part in sets])).unique()
    variants = pd.concat([part.variants for part in parts], join="inner", ignore_index=True)
    spellings = [part.variants.attrs.get("contigs") for part in parts]
    notes = {note: None for part in parts for note in part.variants.attrs.get("notes", ())}
    variants.attrs = {"contigs": "\t".join(filter(None, spellings)), "notes": tuple(notes)}
    # The result is phased only if no chromosome spans two files, since nothing ties their phases.
    chromosomes = pd.Index([name for part in parts for name in part.stretches.index])
    joined = _Joined(
        [part.matrix for part in sets],
        [pd.Index(part.samples).get_indexer(samples) for part in sets],
        all(part.is_phased for part in sets) and chromosomes.is_unique,
    )
    shape = len(samples), len(variants)
    on_disk = [isinstance(part.matrix, LazyMatrix) for part in sets]
    if any(on_disk) if joined.has_likelihoods else all(on_disk):
        matrix: Matrix = LazyMatrix.from_reader(
            joined, shape, joined.phased, joined.has_likelihoods
        )
    else:
        matrix = joined(np.arange(shape[0]), np.arange(shape[1]))
    labels = _labels(sets[::-1])
    return Genotypes(
        matrix,
        samples=samples,
        variants=variants,
        labels=None if labels is None else list(map(labels.get, samples)),
    )


def _genome_order(part: Part) -> tuple[str, int]:
    chromosome, position = part.variants.iloc[0][["chromosome", "position"]]
    return re.sub(r"\d+", lambda number: number[0].zfill(12), chromosome), position


def _labels(sets: Sequence[Genotypes]) -> dict[str, str] | None:
    pairs = (zip(part.samples, part.labels) for part in sets if part.labels is not None)
    return {sample: label for pair in pairs for sample, label in pair if label} or None


@dataclass(frozen=True, eq=False)
class _Joined:
    """A reader of several matrices side by side.

    For each matrix, ``rows`` gives its row for every sample, or -1 where it lacks the sample.
    """

    matrices: list[Matrix]
    rows: list[np.ndarray]
    phased: bool

    @property
    def has_likelihoods(self) -> bool:
        return any(matrix.has_likelihoods for matrix in self.matrices)

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        blocks, start = [], 0
        for matrix, own_rows in zip(self.matrices, self.rows):
            own = columns[(columns >= start) & (columns < start + matrix.shape[1])] - start
            start += matrix.shape[1]
            if len(own):
                blocks.append(self._block(matrix, own_rows[rows], own))
        return concatenate(blocks, axis=1)

    def _block(self, matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> Matrix:
        block = matrix.take(
            rows.clip(0), columns if len(columns) < matrix.shape[1] else None
        ).load()
        block = without_calls(block, rows < 0)
        if self.has_likelihoods:
            return LikelihoodMatrix.of(block)
        return block if self.phased else block.without_phase()


def without_calls(matrix: Matrix, is_blank: np.ndarray) -> Matrix:
    """Return the matrix with the rows `is_blank` set to missing, loading it if there are any."""
    if not is_blank.any():
        return matrix
    (n, p) = matrix.shape
    matrix = matrix.load()
    empty = matrix.take(rows=[0]).align(np.full(p, -1), np.zeros(p, bool))
    return concatenate([matrix, empty]).take(np.where(is_blank, n, np.arange(n)))


def stack_parts(parts: Sequence[Part], samples: Sequence[str]) -> Genotypes:
    """Put all samples on the SNPs that every part has, by the rules of matching.

    A SNP that only some chips have would be missing in whole populations.
    """
    base = min(parts, key=lambda part: (part.stretches.empty, len(part.variants)))
    variants = base.variants.drop(columns="carriers", errors="ignore")
    matches = []
    spelling = respelling(variants)
    for part in parts:
        try:
            match = match_columns(base.variants, part.genotypes)
        except ValueError as error:
            raise ValueError(
                f"{part.name} (the query) cannot be merged with {base.name} (the model). {error}"
            ) from None
        matches.append(match)
        # A file of few samples names only one allele of many SNPs, so fill in the other from this
        # part.
        for name, opposite in [("counted", "other"), ("other", "counted")]:
            rows = np.flatnonzero((variants[name] == NO_ALLELE) & (match.source >= 0))
            theirs = part.variants.iloc[match.source[rows]]
            alleles = theirs[name].mask(match.swap[rows], theirs[opposite])
            flipped = alleles.replace(LETTER_OF_DIGIT).map(COMPLEMENT)
            alleles = alleles.mask(match.flipped[rows], flipped).replace(spelling)
            variants.loc[rows, name] = alleles.to_numpy()
    kept = np.all([match.source >= 0 for match in matches], axis=0)
    if not kept.any():
        raise ValueError(f"No SNP is in all of {', '.join(part.name for part in parts)}.")
    sets = [part.genotypes for part in parts]
    blocks = [part.matrix.align(m.source[kept], m.swap[kept]) for part, m in zip(sets, matches)]
    labels = [[None] * len(part) if part.labels is None else list(part.labels) for part in sets]
    return Genotypes(
        concatenate(blocks),
        samples=samples,
        variants=variants[kept],
        labels=[label for part in labels for label in part] if _labels(sets) else None,
    )
