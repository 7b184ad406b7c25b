"""The work of ``skancestry predict``: blocks of samples in, rows of the outputs out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from skancestry import __version__, load_model, save_model
from skancestry._cli._cohort import Mixture, adapt_to, require_default
from skancestry._cli._console import progress, say, warn, warnings_so_far
from skancestry._cli._files import check_outputs
from skancestry._cli._options import describe
from skancestry._cli._query import Query, final_estimator, read_queries, warn_of_few_calls
from skancestry._cli._verdicts import Tally, read_declarations
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._verdicts import Questions
from skancestry._report import MAX_SAMPLES, TOO_FEW_CALLS, UNEXPLAINED, Findings, write_report
from skancestry._wording import counted, some_of
from skancestry.io import read_groups
from skancestry.io._atomic import all_or_none, atomic_path
from skancestry.io._local_ancestry import check_local_name, write_sites
from skancestry.io._results import check_table_name, is_q_file, results_writer, tracts_writer
from skancestry.io._site_ancestry import SiteAncestry


@dataclass(frozen=True)
class Prediction:
    """The command's arguments."""

    model: Path
    queries: Sequence[Path]
    results: Sequence[Path]
    report: Path | None
    tracts: Path | None
    local: Sequence[Path]
    groups: Path | None
    intervals: bool
    level: float
    autosomes: int | None
    calls: bool
    fasta: Path | None
    purebred: float | None
    declared: Path | None
    risk: float
    tolerance: float
    joint: bool
    adapted: Path | None
    mixture: Path | None
    strata: Path | None

    def run(self) -> None:
        outputs = self._checked_outputs()
        model = load_model(self.model)
        estimator = final_estimator(model)
        if self.joint or self.mixture:
            require_default(estimator, "--joint" if self.joint else "--mixture")
        questions = Questions.of(
            estimator,
            purebred=self.purebred,
            groups=self._read_groups(estimator.classes_),
            risk=self.risk,
            tolerance=self.tolerance,
            level=self.level,
        )
        flagged: dict[str, list[str]] = {TOO_FEW_CALLS: [], UNEXPLAINED: []}
        kept, tally = [], Tally()
        with all_or_none(), ExitStack() as stack:
            n_shares = len(estimator.classes_)
            writers = [stack.enter_context(results_writer(p, n_shares)) for p in self.results]
            write_tracts = stack.enter_context(tracts_writer(self.tracts)) if self.tracts else None
            queries = self._read_queries(model)
            contigs = {query.file: query.contigs for query in queries}
            declared = (
                read_declarations(self.declared, queries, estimator, questions)
                if self.declared
                else None
            )
            mixture = Mixture(estimator, questions, queries, self.strata) if self.mixture else None
            if self.joint:
                model = adapt_to(model, queries)
                estimator = final_estimator(model)
            if self.adapted:
                save_model(model, self.adapted)
            self._write_local(model, queries)
            blocks = stack.enter_context(
                closing(self._assess(queries, estimator, questions, declared))
            )
            lead = _up_to_first_estimate(blocks, estimator.min_calls_)
            self._check_model_gives_all(lead[-1], describe(estimator))
            table_of = partial(Findings.table, intervals=self.intervals, file=len(queries) > 1)
            columns = table_of(lead[-1]).columns
            for block in chain(lead, blocks):
                table = table_of(block).reindex(columns=columns)
                for path, write in zip(self.results, writers):
                    write(block.nearest_fit if is_q_file(path) else table)
                if write_tracts and (tracts := block.tracts) is not None:
                    tracts.attrs["contigs"] = contigs[block.file]
                    write_tracts(tracts)
                for flag, samples in flagged.items():
                    samples.extend(block.samples[block.flags == flag])
                tally.add(block.answers)
                if mixture:
                    mixture.add(block)
                if self.report:
                    kept.append(block)
            composition = mixture.write(self.mixture) if mixture and self.mixture else None
            if self.report:
                draft = stack.enter_context(atomic_path(self.report))
                self._write_report(draft, kept, model, queries, questions, composition)
        warn_of_few_calls(flagged[TOO_FEW_CALLS], estimator)
        _warn_of_unexplained(flagged[UNEXPLAINED])
        tally.say(questions)
        n_samples = sum(len(query.samples) for query in queries)
        say(f"Wrote {counted(n_samples, 'sample')} to {', '.join(map(str, outputs))}.")

    def _checked_outputs(self) -> list[Path]:
        """The files to write, once nothing in the options stands in their way."""
        if self.adapted and not self.joint:
            raise ValueError("--save-model goes with --joint, which adapts the model.")
        if self.strata and not self.mixture:
            raise ValueError("--strata goes with --mixture, which names the file to write.")
        if self.mixture:
            check_table_name(self.mixture, "a mixture")
        for path in self.local:
            check_local_name(path)
        wanted = [*self.results, self.tracts, *self.local, self.report, self.mixture, self.adapted]
        others = [self.model, self.groups, self.declared, self.fasta, self.strata]
        check_outputs(wanted, self.queries, others)
        return [path for path in wanted if path]

    def _read_groups(self, classes: Iterable[Any]) -> dict[Any, str] | None:
        if self.groups is None:
            return None
        populations = {str(name): name for name in classes}
        groups = read_groups(self.groups, list(populations))
        if alone := [name for name in populations if name not in groups]:
            warn(f"{self.groups} has no group for {some_of(alone)}: each stands by itself.")
        return {populations[name]: group for name, group in groups.items()}

    def _read_queries(self, model: Any) -> list[Query]:
        """All of them first, so that a bad file stops the run before the long work."""
        options = {"likelihoods": False if self.calls else None, "fasta": self.fasta}
        queries = read_queries(
            self.queries, model, self.autosomes, whole=bool(self.local), **options
        )
        n_samples = sum(len(query.samples) for query in queries)
        if self.report and n_samples > MAX_SAMPLES:
            raise ValueError(
                f"A report holds at most {MAX_SAMPLES:,} samples, and there are {n_samples:,}. "
                "Leave out --report, or run it on fewer."
            )
        ids = Counter(chain.from_iterable(query.samples for query in queries))
        if repeated := [name for name, count in ids.items() if count > 1]:
            warn(f"Some sample IDs occur more than once, with a row each: {some_of(repeated)}.")
        return queries

    def _write_local(self, model: Any, queries: list[Query]) -> None:
        if not self.local:
            return
        if len(queries) > 1:
            raise ValueError("--local writes one set of samples. Run it on each QUERY by itself.")
        with progress("Estimating local ancestry"):
            sites = SiteAncestry.estimate(model, queries[0].genotypes)
            for path in self.local:
                write_sites(sites, path)

    def _outputs(self) -> list[str]:
        """Only what some file shows is computed."""
        outputs = ["unexplained"]
        has_table = self.report or not all(map(is_q_file, self.results))
        if has_table:
            outputs += ["unexplained_share", "assignment", "likeliest_tree"]
        if has_table or self.purebred or self.declared:
            outputs.append("draws")
        if self.report or self.tracts:
            outputs.append("tracts")
        if self.mixture:
            outputs.append("hypotheses")
        return outputs

    def _assess(
        self,
        queries: list[Query],
        estimator: Any,
        questions: Questions,
        declared: Declarations | None,
    ) -> Generator[Findings, None, None]:
        needs_intervals = self.intervals or self.report or self.purebred or self.declared
        level = self.level if needs_intervals else None
        done, total = 0, sum(len(query.samples) for query in queries)
        with progress(f"Estimating {counted(total, 'sample')}") as update:
            for query in queries:
                for block in query.findings(estimator, level, self._outputs()):
                    rows = slice(done, done := done + len(block.samples))
                    update(done, total)
                    if block.assessment:
                        claims = declared and declared[rows][block.estimated]
                        block = replace(block, verdicts=questions.answer(block.assessment, claims))
                        block = replace(block, declared=claims)
                    yield block

    def _check_model_gives_all(self, block: Findings, method: str) -> None:
        if self.tracts and block.tracts is None:
            raise ValueError(
                f"This {method} model gives no tracts. Leave out --tracts, or fit with --method "
                "LinkageHMM or ChromoPainter on SNPs that have positions."
            )
        if self.intervals and block.assessment and block.assessment.low is None:
            raise ValueError(
                f"This {method} model gives no intervals. Leave out --intervals, or fit it with "
                "its calibration on."
            )

    def _write_report(
        self,
        path: Path,
        findings: list[Findings],
        model: Any,
        queries: list[Query],
        questions: Questions,
        composition: pd.DataFrame | None,
    ) -> None:
        estimator = final_estimator(model)
        method = {"Method": describe(model)}
        if hasattr(estimator, "summary"):
            method["Its choice"] = estimator.summary()
        if self.joint:
            method["Joint run"] = "Each answer also draws on the other samples of this run."
        method |= {
            "Model": f"{self.model.name}, on {counted(estimator.n_features_in_, 'SNP')}",
            "Populations": ", ".join(findings[0].populations),
            "Made": f"{date.today()}, by skancestry {__version__}",
        }
        with progress("Writing the report"):
            write_report(
                path,
                findings,
                questions=questions,
                matching=[(Path(query.file).name, query.matching.counts()) for query in queries],
                method=method,
                notes=warnings_so_far(),
                mixture=composition,
            )


def _up_to_first_estimate(blocks: Iterable[Findings], min_calls: int) -> list[Findings]:
    """Only a block with an estimate shows which columns the model gives."""
    lead = []
    for block in blocks:
        lead.append(block)
        if block.assessment is not None:
            return lead
    raise ValueError(
        f"{lead[0].file}: too few calls. No sample has the {min_calls:,} at the model's SNPs that "
        f"an estimate needs; the best has {max(block.n_calls.max() for block in lead):,} in all."
    )


def _warn_of_unexplained(samples: list[str]) -> None:
    if samples:
        warn(
            f"No mix of the references explains {counted(len(samples), 'sample')}: "
            f"{some_of(samples)}. The panel may lack one of their populations, or their calls "
            "may be poor: see flag_reason."
        )
