"""The linkage model of a part of the references, and crosses of the others to try it on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from skancestry._kernels import Matrix, run_each
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.panel._folds import taken_in_turn, turns
from skancestry._solvers.phasing._blocks import MAX_HAPLOTYPES
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._phaser import phase_references
from skancestry._solvers.phasing._unmarking import n_stored
from skancestry._solvers.scorers._block_haplotypes import tune_smoothing
from skancestry._solvers.scorers._linkage import MIN_CALLS_TO_PHASE, LinkageScorer
from skancestry._solvers.scorers._linkage_model import LinkageModel
from skancestry._solvers.scorers._linkage_scores import LinkageScores
from skancestry._solvers.tuning._linkage_reader import LinkageReader
from skancestry._solvers.validation._pure_founders import with_pure_founders
from skancestry._solvers.validation._splits import Split

_COPYING_RATES = (1.5, 4.0, 12.0, 36.0, 108.0, 324.0)
# Animals of a population. A block of a low-density sample lists both haplotypes of each.
_MAX_DONORS = MAX_HAPLOTYPES // 2


def donor_rows(panel: Panel) -> np.ndarray:
    """Each population's purebreds, one of each family before a second of any."""
    codes = panel.families.codes
    return np.concatenate(
        [
            rows[np.argsort(turns(codes[rows]), kind="stable")[: n_stored(len(rows), _MAX_DONORS)]]
            for rows in panel.members
        ]
    )


class LinkageTrial:
    """The rest are phased without the founders: a phase fitted to those would give them away."""

    def __init__(
        self, model: LinkageModel, split: Split, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self.rng, self.n_jobs, train = rng, n_jobs, split.train
        split = with_pure_founders(split, train.frequencies, n_jobs)
        self.model = replace(model, frequencies=train.frequencies)
        self.donor_rows = donor_rows(train)
        if model.copied_snps is not None:
            sites = np.flatnonzero(model.copied_snps)
            self.donors = phase_references(train, sites, rng, n_jobs, self.donor_rows)
            self.model = replace(self.model, donors=self.donors)
        self.reader = LinkageReader(self.model, train.windows)
        self.scorer = self.reader.scorer
        self.split = split.phased(self.scorer.phaser, sites, n_jobs) if self.model.donors else split

    def use(self, **parameters: Any) -> None:
        self.model = replace(self.model, **parameters)
        self.reader.use(self.model)

    def effective_sizes(self) -> np.ndarray:
        """How many unrelated animals each population's donors are worth."""
        donors = self.split.train.take(self.donor_rows)
        return donors.families.weights @ donors.Y

    def first_crosses(self, count: int) -> tuple[list[Sample], np.ndarray]:
        """At least `count` first crosses, with every population a parent, and their parents."""
        parents: list[np.ndarray] = []
        while len(parents) < count:
            order = self.rng.permutation(self.split.populations)
            parents.extend(np.resize(order, (-(-len(order) // 2), 2)))
        crosses = self.split.offspring(parents, self.rng)
        return _samples(crosses.matrix), np.array(parents)

    def crosses(self, kinds: list[str]) -> tuple[list[Sample], np.ndarray]:
        """Crosses of these kinds, and their true shares."""
        crosses = self.split.crosses(kinds, self.rng)
        return _samples(crosses.matrix), crosses.shares

    def score_first_crosses(
        self, samples: list[Sample], parents: np.ndarray
    ) -> list[LinkageScores]:
        return _score_with_parents(self.scorer, samples, parents, self.n_jobs)

    def singletons(self) -> list[LinkageScores]:
        """Each reference that is its population's only one, and has it as first candidate.

        They are scored by a model without them, since they shape their relatives' frequencies too.
        """
        train, donors = self.split.train, self.model.donors
        alone = np.setdiff1d(
            np.flatnonzero([len(rows) == 1 for rows in train.members]), self.split.populations
        )
        if not len(alone) or not donors:
            return []
        rows = np.concatenate([train.members[k] for k in alone])
        others = train.take(np.setdiff1d(np.arange(len(train.Y)), rows))
        kept = (donors.alleles(k)[: 0 if k in alone else None] for k in range(len(donors.sizes)))
        model = replace(self.model, frequencies=others.frequencies, donors=DonorPanel.pack(kept))
        scorer, samples = LinkageScorer(model, train.windows), _samples(train.X.take(rows=rows))
        return _score_with_parents(scorer, samples, alone[:, None], self.n_jobs)

    def best_copying(self, samples: list[Sample], parents: np.ndarray) -> dict[str, Any]:
        """The parameters under which the donors best predict the held-out haplotypes."""
        scorer, founders, totals = self.scorer, self.split.founders, np.zeros(len(_COPYING_RATES))
        for sample, pair in zip(samples, parents):
            phased = scorer.phase(sample, pair)
            scores = [scorer.copier.scores(*phased, pair, rate) for rate in _COPYING_RATES]
            totals += np.max(scores, axis=4).sum(axis=(1, 2, 3))
        # Blocks serve the samples with too few calls to phase, so they are tuned on as few SNPs.
        n_called = MIN_CALLS_TO_PHASE * len(founders.windows.gaps) // 2
        called = np.sort(self.rng.permutation(len(scorer.sites))[:n_called])
        populations = founders.Y.argmax(axis=1)
        rows = taken_in_turn(np.arange(len(populations)), populations, len(populations), self.rng)
        smoothed = tune_smoothing(
            scorer.haplotypes_at(called, np.arange(founders.Y.shape[1])),
            np.ascontiguousarray(founders.X.take(rows=rows, columns=scorer.sites[called]).calls()),
            populations[rows],
        )
        return {
            "copying_rate": _COPYING_RATES[totals.argmax()],
            "recombination": smoothed.recombination,
            "pseudocount": smoothed.pseudocount,
        }


def _samples(X: Matrix) -> list[Sample]:
    return [Sample(calls) for calls in np.ascontiguousarray(X.calls())]


def _score_with_parents(
    scorer: LinkageScorer, samples: list[Sample], parents: np.ndarray, n_jobs: int | None
) -> list[LinkageScores]:
    def score(row: int) -> LinkageScores:
        """Tuning reads only the parents' rows, and whole tables would fill the memory."""
        found = scorer.score(Sample(samples[row].calls), parents[row])
        tables = {name: getattr(found, name) for name in ("by_frequency", "by_blocks")}
        kept = {name: each[:, :2].copy() for name, each in tables.items() if each is not None}
        return replace(found, sample=samples[row], **kept)

    return run_each(score, len(samples), n_jobs)
