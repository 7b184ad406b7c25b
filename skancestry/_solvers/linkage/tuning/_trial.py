"""A model fitted on one training split, and the held-out references to try it on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from skancestry._kernels import Matrix
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage._model import LinkageModel, with_unseen_alleles
from skancestry._solvers.linkage._reader import LinkageReader
from skancestry._solvers.linkage.likelihood._haplotypes import MIN_CALLS_TO_PHASE
from skancestry._solvers.linkage.likelihood._scorer import LinkageScorer
from skancestry._solvers.linkage.tuning._first_crosses import FirstCross, score_first_crosses
from skancestry._solvers.panel._folds import taken_in_turn, turns
from skancestry._solvers.phasing._blocks import MAX_HAPLOTYPES
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.phasing._phaser import phase_references
from skancestry._solvers.phasing._unmarking import n_stored
from skancestry._solvers.scorers._block_haplotypes import tune_smoothing
from skancestry._solvers.validation._pure_founders import with_pure_founders
from skancestry._solvers.validation._splits import Split

# The values of ``LinkageModel.copying_rate`` that are tried.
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


def effective_donors(panel: Panel) -> np.ndarray:
    """How many unrelated animals each population's donors are worth."""
    rows = donor_rows(panel)
    return panel.families.take(rows).weights @ panel.Y[rows]


def predictive_frequencies(panel: Panel) -> np.ndarray:
    """``LinkageModel.frequencies``."""
    return with_unseen_alleles(panel.frequencies, panel.families.weights.sum())


def inbreeding(panel: Panel) -> np.ndarray:
    """``LinkageModel.inbreeding``. It includes the sampling error of the frequencies."""
    columns = slice(None, None, -(-panel.X.shape[1] // 4096))
    X, frequencies = panel.X.take(columns=columns), predictive_frequencies(panel)[:, columns]
    found = np.zeros(len(frequencies))
    for population, rows in enumerate(panel.members):
        if len(rows):
            calls, own = X.take(rows=rows[:_MAX_DONORS]).calls(), frequencies[population]
            expected = (calls >= 0).sum(axis=0) @ (2 * own * (1 - own))
            found[population] = 1 - np.count_nonzero(calls == 1) / max(expected, 1.0)
    return np.maximum(found, 0)


class LinkageTrial:
    """The held-out founders are left out of the model's phasing too, which would leak them."""

    def __init__(
        self, model: LinkageModel, split: Split, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self.rng, self.n_jobs, train = rng, n_jobs, split.train
        self.split = with_pure_founders(split, train.frequencies, n_jobs)
        frequencies = predictive_frequencies(train)
        self.model = replace(
            model, frequencies=frequencies, inbreeding=inbreeding(train), scatter=0.0
        )
        self.donor_rows = donor_rows(train)
        if model.copied_snps is not None:
            sites = np.flatnonzero(model.copied_snps)
            self.donors = phase_references(train, sites, rng, n_jobs, self.donor_rows)
            self.model = replace(self.model, donors=self.donors)
        self.reader = LinkageReader(self.model, train.windows)
        self.scorer = self.reader.scorer
        if haplotypes := self.scorer.haplotypes:
            self.split = self.split.phased(haplotypes.phaser, haplotypes.sites, n_jobs)

    def use(self, **parameters: Any) -> None:
        self.model = replace(self.model, **parameters)
        self.scorer.use(self.model)

    def first_crosses(self, count: int) -> tuple[list[Sample], np.ndarray]:
        """At least `count` first crosses, with every population a parent, and their parents."""
        parents: list[np.ndarray] = []
        while len(parents) < count:
            order = self.rng.permutation(self.split.populations)
            parents.extend(np.resize(order, (-(-len(order) // 2), 2)))
        crosses = self.split.offspring(parents, self.rng)
        return samples_of(crosses.matrix), np.array(parents)

    def singletons(self) -> list[FirstCross]:
        """Each reference that is its population's only one, as a cross with itself.

        They are scored by a model without them, since they shape their relatives' frequencies too.
        """
        train, donors = self.split.train, self.model.donors
        is_alone = [len(rows) == 1 for rows in train.members]
        alone = np.setdiff1d(np.flatnonzero(is_alone), self.split.populations)
        if not len(alone) or not donors:
            return []
        rows = np.concatenate([train.members[k] for k in alone])
        others = train.take(np.setdiff1d(np.arange(len(train.Y)), rows))
        kept = (donors.alleles(k)[: 0 if k in alone else None] for k in range(len(donors.sizes)))
        model = replace(
            self.model, frequencies=predictive_frequencies(others), donors=DonorPanel.pack(kept)
        )
        scorer, samples = LinkageScorer(model, train.windows), samples_of(train.X.take(rows=rows))
        return score_first_crosses(scorer, samples, alone[:, None], self.n_jobs)

    def best_copying(self, samples: list[Sample], parents: np.ndarray) -> dict[str, Any]:
        """The parameters under which the donors best predict the held-out haplotypes."""
        scorer, founders = self.scorer.haplotypes, self.split.founders
        assert scorer
        totals = np.zeros(len(_COPYING_RATES))
        for sample, pair in zip(samples, parents):
            phased = scorer.phase(sample, pair)
            scores = [scorer.copier.scores(*phased, pair, rate) for rate in _COPYING_RATES]
            totals += np.max(scores, axis=4).sum(axis=(1, 2, 3))
        # Blocks serve the samples with too few calls to phase, so they are tuned on as few SNPs.
        n_called = int(MIN_CALLS_TO_PHASE * scorer.n_spans)
        n_called //= 1 if len(scorer.sites) <= n_called else 2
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


def samples_of(X: Matrix) -> list[Sample]:
    return [Sample(calls) for calls in np.ascontiguousarray(X.calls())]
