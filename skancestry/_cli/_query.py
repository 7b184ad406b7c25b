"""Match a query file to a model once, and assess it block by block."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skancestry._auto import AutoAncestry
from skancestry._cli._console import progress, say, warn
from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import AncestryEstimator
from skancestry._estimators._column_names import names_alleles
from skancestry._estimators.genetic._posterior import PosteriorEstimator
from skancestry._genotypes import Genotypes
from skancestry._genotypes._arrays import check_matrix
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._match_report import MatchReport
from skancestry._kernels import Matrix, spans
from skancestry._report import Findings
from skancestry._wording import counted, some_of
from skancestry.io._read import finish, name_files, read_data_sets
from skancestry.io._sites import model_variants

# A file of up to this many samples would be one block, and its progress bar would not move.
_SMALL_FILE = 1024
# Such a file is cut into blocks of this many samples. So is any file whose samples each get a
# posterior, since their draws can take a megabyte a sample.
_SMALL_BLOCK = 128


def final_estimator(model: Any) -> AncestryEstimator:
    estimator = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(estimator, AncestryEstimator):
        raise ValueError(f"The model is a {type(estimator).__name__}, which estimates no shares.")
    return estimator


@dataclass(frozen=True)
class Query:
    """A data set's calls in the columns of a model's final estimator; on disk if they can be."""

    file: str
    samples: np.ndarray
    matrix: Matrix
    matching: MatchReport
    n_matched: int
    contigs: str
    genotypes: Genotypes

    @classmethod
    def match(cls, file: str, genotypes: Genotypes, model: Any) -> Query:
        steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
        with _naming(file):
            aligned, matching = steps[0].match(genotypes)
            if matching is None:
                raise ValueError(
                    "its SNPs cannot be matched to a model that was fitted on a bare array. Fit "
                    "the model on the result of read_genotypes."
                )
            n_matched = matching.matched
            if len(steps) > 1:
                # Pass a complete sample through, to count the matched SNPs that the selectors keep.
                calls = np.ones((1, genotypes.shape[1]), np.int8)
                complete = model[:-1].transform(Genotypes(calls, variants=genotypes.variants))
                n_matched = max(1, check_matrix(complete).call_counts()[0])
                aligned = model[:-1].transform(aligned)
            matrix, fitted = check_matrix(aligned), steps[0]._fitted_variants()
            if not names_alleles(fitted) and isinstance(steps[-1], AncestryEstimator):
                _check_unnamed_alleles(
                    file, Genotypes(matrix, samples=genotypes.samples), steps[-1]
                )
        contigs = getattr(genotypes.variants, "attrs", {}).get("contigs", "")
        return cls(file, genotypes.samples, matrix, matching, n_matched, contigs, genotypes)

    def findings(
        self, estimator: AncestryEstimator, level: float | None, outputs: Collection[str]
    ) -> Iterator[Findings]:
        """Each block is read once, and assessed where it is read: here, or on the cluster."""
        start = 0
        # The alleles were matched by name, or else `match` has checked them on the whole file.
        unguarded = copy(estimator)
        unguarded.allele_coding_ = None
        assess = partial(_screen_and_assess, unguarded, level, outputs)
        with _naming(self.file):
            results: Iterator[tuple[np.ndarray, np.ndarray, Assessment | None]]
            if self._takes_small_blocks(estimator):
                results = map(assess, _small_blocks(self.matrix))
            else:
                results = self.matrix.map_rows(assess)
            for n_calls, estimated, assessment in results:
                done = slice(start, start := start + len(n_calls))
                yield self.name(done, estimator, n_calls, estimated, assessment)

    def _takes_small_blocks(self, estimator: AncestryEstimator) -> bool:
        if getattr(self.matrix, "is_distributed", False):
            return False
        has_posteriors = isinstance(estimator, AutoAncestry | PosteriorEstimator)
        return has_posteriors or len(self.samples) <= _SMALL_FILE

    def name(
        self,
        rows: slice,
        estimator: AncestryEstimator,
        n_calls: np.ndarray,
        estimated: np.ndarray,
        assessment: Assessment | None,
    ) -> Findings:
        """Put the names of these rows, and of the populations, on an assessment."""
        populations = [str(name) for name in estimator.classes_]
        samples = self.samples[rows]
        return Findings(
            self.file, samples, populations, n_calls, self.n_matched, estimated, assessment
        )


def read_queries(
    paths: Sequence[Path], model: Any, autosomes: int | None, **options: Any
) -> list[Query]:
    """Match each data set, which is a file or those of the same samples' chromosomes.

    ``options`` are the readers'.
    """
    variants = model_variants(model)
    chromosomes = (
        set() if variants is None else set(variants["chromosome"].unique()) - {NO_CHROMOSOME}
    )
    queries = {}
    with progress(f"Reading {name_files(paths)}"):
        for number, part in read_data_sets(paths, chromosomes, sites=model, **options):
            genotypes = finish(part, None, autosomes)
            queries[number] = query = Query.match(part.name, genotypes, model)
            say(f"{part.name}: {counted(len(query.samples), 'sample')}. {query.matching}")
            for note in getattr(genotypes.variants, "attrs", {}).get("notes", ()):
                say(note)
    return [queries[number] for number in sorted(queries)]


def warn_of_few_calls(samples: list[str], estimator: AncestryEstimator) -> None:
    if samples:
        warn(
            f"Too few calls (under {estimator.min_calls_:,}), and so no shares, for "
            f"{counted(len(samples), 'sample')}: {some_of(samples)}."
        )


def _small_blocks(matrix: Matrix) -> Iterator[Matrix]:
    """They are cut from blocks in memory, so that a file is read no more often for them."""
    for _, block in matrix.row_blocks():
        for rows in spans(block.shape[0], _SMALL_BLOCK):
            yield block.take(rows=rows)


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error


def _check_unnamed_alleles(file: str, matched: Genotypes, estimator: AncestryEstimator) -> None:
    """Refuse a file that counts other alleles than the references did.

    That shows in most of its samples. A few that look so are failed wells, and stop nothing.
    """
    if (coding := estimator.allele_coding_) is None:
        return
    is_odd = np.concatenate(list(coding.read(matched.matrix).map_rows(coding.contradicts)))
    if is_odd.any() and 2 * is_odd.sum() < len(is_odd):
        warn(
            f"{file}: some samples carry too many alleles that are rare in every population, as "
            f"a failed well or another coding does: {some_of(matched.samples[is_odd].tolist())}."
        )
        matched = matched[~is_odd]
    estimator._check_allele_coding(matched, matched.matrix)


def _screen_and_assess(
    estimator: AncestryEstimator, level: float | None, outputs: Collection[str], block: Matrix
) -> tuple[np.ndarray, np.ndarray, Assessment | None]:
    n_calls, enough = block.call_counts(), estimator._usable_calls(block) >= estimator.min_calls_
    if not enough.any():
        return n_calls, enough, None
    kept = Genotypes(block if enough.all() else block.take(rows=enough))
    return n_calls, enough, estimator.assess(kept, level, outputs)
