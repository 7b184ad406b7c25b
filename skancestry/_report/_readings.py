"""One sample's results, read either by population or by group.

The model answers several questions that overlap. A `Reading` settles which answers are sure
enough to state, so that the headline, the badges and the counts all say the same.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skancestry._estimators._verdicts import Questions
from skancestry._report._drawings import SMALLEST_SHARE, largest_first
from skancestry._solvers.genome._windows import UNKNOWN_NAME
from skancestry._solvers.linkage.summaries._classes import HYBRID_CLASSES

UNCERTAIN = "uncertain"
# What the page says of a sample's hybrid class.
KINDS = (*HYBRID_CLASSES, UNCERTAIN)

# A card lists no more shares than this.
_MOST_SHARES = 16
# The assignment supposes a purebred, so it is shown only if that class has this probability.
_PLAUSIBLY_PUREBRED = 0.2
# A sample with this much of one origin, which is 7/8, could be a purebred of it.
_NEARLY_PURE = 0.875
# The shares say little if the largest one's interval is wider than this.
_VAGUE_WIDTH = 0.5


class Share(NamedTuple):
    name: str
    share: float
    low: float | None = None
    high: float | None = None

    @property
    def width(self) -> float:
        """The width of the interval, or 0 without one."""
        return 0.0 if self.low is None or self.high is None else self.high - self.low


def listed(names: Sequence[str], figures: np.ndarray) -> list[Share]:
    """The shares worth showing, largest first. ``figures`` is as in `Reading`."""
    columns = largest_first(figures[0])[:_MOST_SHARES]
    return [Share(names[k], *figures[:, k].tolist()) for k in columns if figures[0, k] > 0]


@dataclass(frozen=True)
class Reading:
    """A sample's shares and verdicts among the populations, or among their groups.

    Attributes
    ----------
    figures : ndarray of shape (1, len(names)) or (3, len(names))
        The shares, and the low and high ends of their intervals if the model gives them.
    unexplained : Share or None
        The share from populations that the panel lacks, if the model gives it.
    assignment : ndarray of shape (len(names) + 1,) or None
        If the sample is purebred, the probability of each name, and last of none.
    verdicts : mapping
        The sample's cells of the verdicts' columns that are not empty.
    """

    is_by_group: bool
    names: Sequence[str]
    figures: np.ndarray
    unexplained: Share | None
    assignment: np.ndarray | None
    verdicts: Mapping[str, Any]
    questions: Questions

    @property
    def noun(self) -> str:
        return "group" if self.is_by_group else "population"

    def column(self, name: str) -> str:
        """The name that a column of the populations' verdicts has in this reading."""
        return f"group_{name}" if self.is_by_group else name

    def get(self, name: str) -> Any:
        return self.verdicts.get(self.column(name))

    def share_of(self, name: str) -> Share:
        return Share(name, *self.figures[:, list(self.names).index(name)].tolist())

    @cached_property
    def known(self) -> list[Share]:
        return listed(self.names, self.figures)

    @cached_property
    def shares(self) -> list[Share]:
        """The known shares and the unexplained one, largest first."""
        is_shown = self.unexplained and self.unexplained.share >= SMALLEST_SHARE
        parts = [*self.known, self.unexplained] if self.unexplained and is_shown else self.known
        return sorted(parts, key=lambda part: -part.share)

    @property
    def rest(self) -> float:
        """The sum of the known shares that are not listed."""
        return float(self.figures[0].sum()) - sum(part.share for part in self.known)

    @property
    def main(self) -> Share:
        return self.shares[0]

    @property
    def is_foreign(self) -> bool:
        """Whether nearly all of it comes from populations that the panel lacks."""
        return self.unexplained is not None and self.unexplained.share >= _NEARLY_PURE

    @property
    def is_vague(self) -> bool:
        return self.main.width > _VAGUE_WIDTH

    @property
    def purity(self) -> str | None:
        """The verdict on the rule for purebreds, if one was asked for."""
        return self.get("purebred_verdict")

    @property
    def candidate(self) -> Share:
        """The share that the rule for purebreds was applied to."""
        return self.share_of(str(self.verdicts[f"purebred_{self.noun}"]))

    @cached_property
    def classes(self) -> list[tuple[str, float]]:
        """The hybrid classes with their probabilities, likeliest first, if the model gives them."""
        chances = [(name, self.get(f"class:{name}")) for name in HYBRID_CLASSES]
        return sorted((each for each in chances if each[1] is not None), key=lambda c: -c[1])

    @cached_property
    def kind(self) -> str | None:
        """One of `KINDS`: the class if it is as sure as a verdict. The rule for purebreds prevails.

        So a late backcross that passes the rule counts as purebred. A sample of the class purebred
        that does not pass is called so only where its population is unknown or in doubt.
        """
        if not self.classes:
            return None
        if self.purity == "pass":
            return "purebred"
        name, probability = self.classes[0]
        if not self.is_sure(probability):
            return UNCERTAIN
        if name == "purebred" and self.purity and not self.is_foreign:
            return name if self.purity == UNCERTAIN and self.is_origin_in_doubt else UNCERTAIN
        return name

    @property
    def is_cross(self) -> bool:
        return self.kind not in (None, "purebred", UNCERTAIN)

    @property
    def backcross_to(self) -> str | None:
        """The population that a backcross goes back to, if that is sure."""
        is_sure = self.is_sure(self.get("backcross_to_probability") or 0)
        return str(self.get("backcross_to")) if is_sure else None

    @cached_property
    def origins(self) -> list[tuple[str, float]]:
        """Where it comes from if purebred, likeliest first. Empty if it plainly is no purebred."""
        if self.assignment is None:
            return []
        if self.classes:
            is_plausible = dict(self.classes)["purebred"] >= _PLAUSIBLY_PUREBRED
        else:
            is_plausible = self.figures[-1].max() >= _NEARLY_PURE
        if not is_plausible or (self.purity == "fail" and not self.is_foreign):
            return []
        names = [*self.names, UNKNOWN_NAME]
        return [(names[k], float(self.assignment[k])) for k in largest_first(self.assignment)]

    @property
    def is_in_doubt(self) -> bool:
        """Whether the SNPs do not single out its populations, as is common with few SNPs."""
        return self.is_vague or (self.kind == "purebred" and self.is_origin_in_doubt)

    @property
    def is_origin_in_doubt(self) -> bool:
        """Whether the assignment is unsure, or names another population than the largest share."""
        if not self.origins:
            return False
        name, probability = self.origins[0]
        return not self.is_sure(probability) or name != self.main.name

    @property
    def clarity(self) -> int:
        """Rank what it can state: 3 a pass or a class, 2 shares, 1 an origin, 0 a guess."""
        if self.purity == "pass":
            return 3
        if self.is_in_doubt:
            return int(bool(self.origins) and self.is_sure(self.origins[0][1]))
        return 2 if self.kind in (None, UNCERTAIN) else 3

    def is_sure(self, probability: float) -> bool:
        return probability >= 1 - self.questions.risk
