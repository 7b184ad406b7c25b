"""Samples' draws, reduced to what the learned parts of the prior can tell apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from skancestry._solvers.linkage.prior._expectations import Expectations
from skancestry._solvers.linkage.prior._prior import weighted_orders
from skancestry._solvers.linkage.summaries._draws import UNKNOWN
from skancestry._solvers.linkage.summaries._findings import LinkagePosterior

# A sample with more distinct hypotheses than this is described by this many of its draws.
_MOST_HYPOTHESES = 40
_TRAITS = np.dtype(
    [
        ("pattern", np.int16),
        ("distance", np.int8),
        ("has_unknown", np.bool_),
        ("hybrid_class", np.int8),
        ("generations", np.float32),
        ("log_evidence", np.float32),
    ]
)


@dataclass(frozen=True)
class Hypotheses:
    """n hypotheses about some samples. Each sample's are consecutive.

    Attributes
    ----------
    sizes : ndarray of shape (n_samples,)
        The number of each sample's hypotheses.
    traits : ndarray of shape (n,)
        ``pattern`` is a place in `Expectations.patterns`. ``generations`` is NaN in a family tree,
        and without a map. ``log_evidence`` is the posterior less the prior.
    named : sparse array of shape (n, n_populations)
        1 where an ancestor is of that population.
    shares : sparse array of shape (n, n_populations + 1)
        The mean shares of the hypothesis' draws. The unexplained one is last.
    """

    sizes: np.ndarray
    traits: np.ndarray
    named: sparse.csr_array
    shares: sparse.csr_array

    @classmethod
    def of(cls, posterior: LinkagePosterior) -> Hypotheses:
        """Those of one sample."""
        draws, states = posterior.draws(), posterior.chains.draws.ravel()
        has = posterior.widen(draws.parents.sum(axis=1)) > 0
        patterns = Expectations.pattern_of(states)
        keys = np.column_stack([patterns, states["distance"], draws.classes, np.packbits(has, 1)])
        keys = keys.view(f"V{keys[0].nbytes}").ravel()
        rows = np.arange(len(states))
        if len(np.unique(keys)) > _MOST_HYPOTHESES:
            rows = rows[:: -(-len(rows) // _MOST_HYPOTHESES)]
        _, firsts, places, counts = np.unique(keys[rows], True, True, True)
        firsts, averaging = rows[firsts], (places == np.arange(len(counts))[:, None])

        traits = np.zeros(len(firsts), _TRAITS)
        traits["pattern"], traits["distance"] = patterns[firsts], states["distance"][firsts]
        traits["has_unknown"], traits["hybrid_class"] = has[firsts, UNKNOWN], draws.classes[firsts]
        ages = draws.generations[firsts]
        traits["generations"] = ages if posterior.genome.windows.is_linked else np.nan
        shares = posterior.widen(averaging @ draws.shares[rows] / counts[:, None])
        found = cls(
            sizes=np.array([len(firsts)]),
            traits=traits,
            named=sparse.csr_array(has[firsts, :UNKNOWN], dtype=np.float32),
            shares=sparse.csr_array(shares, dtype=np.float32),
        )
        traits["log_evidence"] = np.log(counts) - found.log_prior(posterior.problem.expectations)
        return found

    @classmethod
    def join(cls, parts: Sequence[Hypotheses]) -> Hypotheses:
        return cls(
            sizes=np.concatenate([part.sizes for part in parts]),
            traits=np.concatenate([part.traits for part in parts]),
            named=sparse.vstack([part.named for part in parts], format="csr"),
            shares=sparse.vstack([part.shares for part in parts], format="csr"),
        )

    def take(self, is_kept: np.ndarray) -> Hypotheses:
        """Those of the samples in this mask."""
        rows = np.flatnonzero(is_kept[self.owners])
        kept = {name: getattr(self, name)[rows] for name in ("traits", "named", "shares")}
        return replace(self, sizes=self.sizes[is_kept], **kept)

    @cached_property
    def owners(self) -> np.ndarray:
        """The number of each hypothesis' sample."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def log_prior(self, expected: Expectations) -> np.ndarray:
        """The terms of the default's log prior that depend on the `expected`."""
        weights, traits = expected.populations * len(expected.populations), self.traits
        unknown = np.where(traits["has_unknown"], expected.unknown, 1 - expected.unknown)
        chances = expected.patterns[traits["pattern"]] * expected.distances[traits["distance"]]
        orders = weighted_orders(weights)[np.diff(self.named.indptr)]
        return np.log(chances * unknown) + self.named @ np.log(weights) - np.log(orders)

    def probabilities(self, expected: Expectations) -> np.ndarray:
        """Each hypothesis' posterior probability under another prior."""
        logs, starts = self.traits["log_evidence"] + self.log_prior(expected), self.starts
        odds = np.exp(logs - np.maximum.reduceat(logs, starts)[self.owners])
        return odds / np.add.reduceat(odds, starts)[self.owners]

    def unknown_chances(self, expected: Expectations) -> np.ndarray:
        """Each sample's probability of an ancestor that the panel lacks, under another prior."""
        return np.add.reduceat(
            self.probabilities(expected) * self.traits["has_unknown"], self.starts
        )

    @cached_property
    def starts(self) -> np.ndarray:
        """The place of each sample's first hypothesis."""
        return np.cumsum(self.sizes) - self.sizes
