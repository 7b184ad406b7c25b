"""Say which populations a panel tells apart, for ``skancestry fit``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skancestry._cli._console import say, say_table
from skancestry._genotypes import Genotypes
from skancestry._solvers._targets import encode_targets
from skancestry._solvers.panel._families import find_families, informative_columns
from skancestry._solvers.panel._resolution import assignment_counts, inseparable_sets
from skancestry._wording import counted, some_of

# The terminal lists at most so many populations. The file has them all.
_MOST_SHOWN = 100
# A set of more populations than this is named after its first, as in "Angus+4".
_MOST_NAMED = 3


@dataclass(frozen=True)
class Resolution:
    """The ``counts`` of `assignment_counts` at ``n_snps`` SNPs, and their `inseparable_sets`."""

    populations: np.ndarray
    counts: np.ndarray
    sets: np.ndarray
    n_snps: int

    @classmethod
    def of(cls, references: Genotypes, groups: Any, ignored: np.ndarray) -> Resolution:
        """Test the labelled `references`, without the rows that the fit has `ignored`."""
        rows = np.delete(np.arange(len(references)), ignored)
        targets = encode_targets(references.labels)
        is_present = targets.shares[rows].any(axis=0)
        Y = targets.shares[rows][:, is_present]
        X = informative_columns(references.matrix).take(rows=rows)
        if not X.is_dosage:
            raise ValueError("The references are not dosages, so none is assigned to a population.")
        families = find_families(X, Y, None if groups is None else groups[rows])
        counts = assignment_counts(X, Y, families)
        if not counts.any():
            raise ValueError("No purebred can be held out to test which populations are distinct.")
        return cls(
            targets.classes[is_present].astype(str), counts, inseparable_sets(counts), X.shape[1]
        )

    def table(self) -> pd.DataFrame:
        """A row for each population. The rates are NaN for one that could not be held out."""
        n_tested = pd.Series(self.counts.sum(axis=1))
        table = pd.DataFrame(
            {
                "group": [_name(self.populations[self.sets == each]) for each in self.sets],
                "held_out": n_tested,
                "right_population": self.counts.diagonal() / n_tested,
                "right_group": self._n_in_right_set() / n_tested,
            }
        )
        return table.set_axis(pd.Index(self.populations, name="population"))

    def say(self, is_written: bool) -> None:
        """Print the rates and the sets. Unless `is_written`, say how to get them as a file."""
        n_tested = self.counts.sum()
        say(
            f"Of {counted(n_tested, 'held-out reference')}, {self.counts.trace() / n_tested:.1%} "
            f"are assigned to their own population, by allele frequencies at "
            f"{counted(self.n_snps, 'SNP')}."
        )
        self._say_rates()
        shared = np.flatnonzero(np.bincount(self.sets) > 1)
        if len(shared):
            say("The panel cannot tell apart the populations within each of these sets:")
            for each in shared:
                say(f"- {', '.join(self.populations[self.sets == each])}")
            advice = "" if is_written else " --write-groups saves the sets for predict --groups."
            say(f"{self._n_in_right_set().sum() / n_tested:.1%} go to the right set.{advice}")

    def _say_rates(self) -> None:
        n_tested = self.counts.sum(axis=1)
        wrong = self.counts - np.diag(self.counts.diagonal())
        rates = self.counts.diagonal() / np.maximum(n_tested, 1)
        erring = [k for k in np.argsort(rates, kind="stable") if wrong[k].any()]
        rows = [
            [
                self.populations[k],
                n_tested[k],
                f"{rates[k]:.1%}",
                self.populations[wrong[k].argmax()],
            ]
            for k in erring[:_MOST_SHOWN]
        ]
        if rows:
            say_table(["population", "held out", "right", "most often taken for"], rows, "<>><")
            if len(erring) > len(rows):
                say(f"And {len(erring) - len(rows):,} more: --write-groups lists all.")
            if n_perfect := int(np.count_nonzero(rates == 1)):
                say(f"All are right in {counted(n_perfect, 'other population')}.")
        if untested := self.populations[n_tested == 0].tolist():
            say(f"Too few purebreds to hold one out: {some_of(untested)}.")

    def _n_in_right_set(self) -> np.ndarray:
        return (self.counts * (self.sets[:, None] == self.sets)).sum(axis=1)


def _name(members: np.ndarray) -> str:
    return "+".join(members) if len(members) <= _MOST_NAMED else f"{members[0]}+{len(members) - 1}"
