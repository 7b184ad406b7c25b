"""The work of ``skancestry fit``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry import Admixture, VariantMatcher, save_model
from skancestry._cli._cohort import adapt_to
from skancestry._cli._console import progress, say, say_table, warn
from skancestry._cli._files import check_outputs
from skancestry._cli._first_run import compiling_alongside
from skancestry._cli._options import describe, make_estimator
from skancestry._cli._panel import labelled_only, read_frequency_panel, read_panel
from skancestry._cli._query import Query, read_queries, warn_of_few_calls
from skancestry._cli._resolution import Resolution
from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import min_calls
from skancestry._estimators._frequency_panel import FitsFrequencies
from skancestry._estimators._likelihood_input import is_too_shallow
from skancestry._estimators._panel_check import RELATED, check_panel
from skancestry._estimators.genetic._cohort import LearnsFromCohort
from skancestry._genotypes import Genotypes
from skancestry._kernels import concatenate
from skancestry._report import Findings
from skancestry._solvers._targets import encode_targets
from skancestry._solvers.panel._mislabelled import MISLABELLED
from skancestry._wording import counted, some_of
from skancestry.io import read_families, write_frequencies, write_results
from skancestry.io._atomic import all_or_none
from skancestry.io._frequencies import holds_frequencies
from skancestry.io._read import name_files
from skancestry.io._results import is_q_file, results_writer

# The terminal lists at most so many doubtful references.
_MOST_SUSPECTS = 40


@dataclass(frozen=True)
class Fitting:
    """The command's arguments."""

    references: Sequence[Path]
    model: Path
    method: str | None
    labels: Path | None
    groups: Path | None
    genetic_map: Sequence[Path]
    autosomes: int | None
    check: bool
    sets: Path | None
    joint: Path | None
    queries: Sequence[Path]
    calls: bool
    sizes: Path | None
    frequencies: Path | None

    def run(self) -> None:
        # --sizes says that it is a table, and its reader then says what is wrong with it.
        is_table = self.sizes or (self.labels is None and holds_frequencies(self.references[0]))
        estimator = make_estimator(self.method or "AutoAncestry")
        if self.joint and not isinstance(estimator, Admixture | LearnsFromCohort):
            raise ValueError(
                f"--joint is a mode of the default and of Admixture, not of {describe(estimator)}."
            )
        if self.queries and not self.joint:
            raise ValueError("--query goes with --joint. To apply a model, use predict.")
        is_uncalibrated = getattr(estimator, "calibration", True) is None
        if self.frequencies and is_uncalibrated and not estimator._keeps_populations:
            raise ValueError(
                f"{describe(estimator)} keeps no frequencies. Leave out --frequencies, or fit with "
                "its calibration on."
            )
        if self.sets and self.sets.suffix.lower() in (".json", ".q"):
            raise ValueError(f"{self.sets}: predict --groups reads a .tsv, .csv or .xlsx file.")
        outputs = [path for path in (self.model, self.joint, self.frequencies, self.sets) if path]
        others = [self.labels, self.groups, self.sizes, *self.genetic_map]
        check_outputs(outputs, [*self.references, *self.queries], others)
        with all_or_none():
            estimator = (self._fit_table if is_table else self._fit_genotypes)(estimator)
            save_model(estimator, self.model)
            if self.frequencies:
                write_frequencies(estimator, self.frequencies)
        say(f"Wrote {', '.join(map(str, outputs))}.")

    def _fit_table(self, estimator: Any) -> Any:
        path, *more = self.references
        if more or self.labels or self.groups or self.genetic_map or self.joint or self.sets:
            raise ValueError(
                f"{path} is read as allele frequencies, which take no second file, --labels, "
                "--groups, --map, --joint or --write-groups."
            )
        if not isinstance(estimator, FitsFrequencies):
            raise ValueError(
                f"{path} is read as frequencies, and {describe(estimator)} needs genotypes. Leave "
                "out --method, or use Admixture or FrequencyRegression."
            )
        estimator.fit(read_frequency_panel(path, self.sizes, self.autosomes), None)
        say(f"Fitted {describe(estimator)}.")
        return estimator

    def _fit_genotypes(self, estimator: Any) -> Any:
        panel, labelled = read_panel(
            self.references, self.labels, self.genetic_map, self.autosomes, self.calls
        )
        groups = read_families(self.groups, list(panel.samples))[labelled] if self.groups else None
        if self.joint:
            references, queries = panel[labelled], self._unlabelled(panel, labelled)
            if not self.method and is_too_shallow(references.matrix):
                # The default would choose it for such references, and could not then adapt it.
                estimator = Admixture()
            n_shares = len(encode_targets(references.labels).classes)
            with results_writer(self.joint, n_shares) as write:
                fit = _fit_jointly if isinstance(estimator, Admixture) else _fit_and_adapt
                estimator, blocks = fit(estimator, references, groups, queries)
                if is_q_file(self.joint):
                    write(pd.concat(block.nearest_fit for block in blocks))
                else:
                    tables = [block.table(file=len(queries) > 1) for block in blocks]
                    write(pd.concat(tables)[max(tables, key=lambda t: t.shape[1]).columns])
            lacking = [sample for block in blocks for sample in block.samples[~block.estimated]]
            warn_of_few_calls(lacking, estimator)
        else:
            references = labelled_only(panel, labelled)
            fit_with_progress(estimator, references, groups)
        if self.check or self.sets:
            self._resolve(references, groups, estimator.ignored_references_)
        if self.check:
            _say_suspects(estimator, references, groups)
        return estimator

    def _resolve(self, references: Genotypes, groups: Any, ignored: np.ndarray) -> None:
        try:
            with progress("Assigning held-out references"):
                resolution = Resolution.of(references, groups, ignored)
        except ValueError as error:
            if self.sets:
                raise
            say(error)  # The model is good without the rates.
            return
        resolution.say(is_written=self.sets is not None)
        if self.sets:
            write_results(resolution.table(), self.sets)

    def _unlabelled(self, panel: Genotypes, labelled: np.ndarray) -> list[Query]:
        matcher = VariantMatcher().fit(panel)
        name = name_files(self.references)
        own = [] if labelled.all() else [Query.match(name, panel[~labelled], matcher)]
        if not own and not self.queries:
            raise ValueError(
                f"--joint needs unlabelled samples, and {name} has none. Leave some out "
                "of --labels, or add a file of them with --query."
            )
        if not self.queries:
            return own
        likelihoods = False if self.calls else None
        return own + read_queries(self.queries, matcher, self.autosomes, likelihoods=likelihoods)


def _fit_and_adapt(
    estimator: Any, references: Genotypes, groups: Any, queries: list[Query]
) -> tuple[Any, list[Findings]]:
    """Fit on the references, and go on as ``predict --joint`` does."""
    fit_with_progress(estimator, references, groups)
    queries = [Query.match(query.file, query.genotypes, estimator) for query in queries]
    adapted, outputs = adapt_to(estimator, queries), ["unexplained", "unexplained_share"]
    with progress("Estimating the unlabelled samples"):
        return adapted, [
            each for query in queries for each in query.findings(adapted, None, outputs)
        ]


def _fit_jointly(
    estimator: Any, references: Genotypes, groups: Any, queries: list[Query]
) -> tuple[Any, list[Findings]]:
    """Fit on the references followed by those unlabelled samples that have enough calls."""
    blocks = [query.matrix.load().without_phase() for query in queries]
    counts = [block.call_counts() for block in blocks]
    masks = [block.effective_calls() >= min_calls(references.shape[1]) for block in blocks]
    kept = [block.take(rows=mask) for block, mask in zip(blocks, masks) if mask.any()]
    matrix = concatenate([references.matrix.load().without_phase(), *kept], axis=0)
    names = [references.samples, *(query.samples[mask] for query, mask in zip(queries, masks))]
    targets = encode_targets(references.labels)
    shares = pd.DataFrame(targets.shares, columns=targets.classes).reindex(range(matrix.shape[0]))
    say(f"Estimating {counted(len(shares) - len(references), 'unlabelled sample')} jointly.")
    fit_with_progress(
        estimator,
        Genotypes(
            matrix, samples=np.concatenate(names), variants=references.variants, labels=shares
        ),
        None if groups is None else [*groups, *[None] * (len(shares) - len(groups))],
    )
    estimates = np.split(estimator.transduction_, np.cumsum([len(part) for part in names]))[1:]
    return estimator, [
        query.name(slice(None), estimator, n_calls, mask, Assessment(estimate))
        for query, n_calls, mask, estimate in zip(queries, counts, masks, estimates)
    ]


def fit_with_progress(estimator: Any, panel: Genotypes, groups: Any = None) -> None:
    with progress(f"Fitting {describe(estimator)}"), compiling_alongside(estimator):
        estimator.fit(panel, panel.labels, groups=groups)
    say(f"Fitted {describe(estimator)}.")
    if ignored := panel.samples[estimator.ignored_references_].tolist():
        say(f"Left out {counted(len(ignored), 'mislabelled reference')}: {some_of(ignored)}.")
    for line in estimator.summary().splitlines() if hasattr(estimator, "summary") else ():
        say(line)


def _say_suspects(estimator: Any, references: Genotypes, groups: Any) -> None:
    try:
        with progress("Checking the references"):
            suspects = check_panel(references, references.labels, groups)
    except ValueError as error:  # The model is good without the check.
        warn(f"The references were not checked. {error}")
        return
    is_family = suspects["problem"] == RELATED
    if n_families := int(is_family.sum()):
        say(f"Families of two or more, which are held out whole: {n_families:,}.")
    suspects = suspects[~is_family]
    if suspects.empty:
        say("No reference looks mislabelled, crossbred or duplicated.")
        return
    say(f"Look again at {counted(suspects['sample'].nunique(), 'reference')}:")
    shown = suspects[["sample", "population", "problem", "detail"]].head(_MOST_SUSPECTS)
    say_table(list(shown.columns), shown.to_numpy().tolist(), "<<<<")
    if len(suspects) > len(shown):
        say(f"And {len(suspects) - len(shown):,} more: model_selection.check_panel lists all.")
    if (suspects["problem"] == MISLABELLED).any() and not len(estimator.ignored_references_):
        warn(f"{describe(estimator)} learns the labels as given. Correct them, and fit again.")
