"""Score a model on crosses of the held-out references."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from skancestry._estimators._seeds import model_seed
from skancestry.metrics import get_scorer
from skancestry.model_selection._founders import Founders


@dataclass(frozen=True)
class CrossbredScorer:
    """Breed crosses from the held-out fold, and score on those. Pass it as ``scoring=``.

    On purebreds alone a search rewards the most overconfident model, which is the worst for
    crossbreds. The crosses cycle through the 11 trees of great-grandparents, purebreds among
    them, and three free mixes of five generations. They recombine along the map, from the given
    phase or one estimated within blocks. Rows that are not genotypes are mixed convexly.

    Parameters
    ----------
    scoring : str, optional
        A name that :func:`skancestry.metrics.get_scorer` knows. By default the estimator's
        ``score``: one minus the misassigned share.
    n_crosses : int, default=120
        For each fold.
    random_state : int, RandomState, Generator or None, default=0
        Every candidate is scored on the same crosses.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from skancestry import Ridge
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 12, 1000)
    >>> scores = cross_val_score(Ridge(), panel, panel.labels, cv=3, scoring=CrossbredScorer())
    >>> bool(scores.mean() > 0.85)
    True
    """

    scoring: str | None = None
    _: KW_ONLY
    n_crosses: int = 120
    random_state: Any = 0

    def __post_init__(self) -> None:
        # Check the arguments now, since a search would turn an error in the call into scores of
        # NaN.
        check_scalar(self.n_crosses, "n_crosses", Integral, min_val=1)
        if self.scoring is not None:
            get_scorer(self.scoring)
        if isinstance(self.random_state, Integral):
            check_scalar(self.random_state, "random_state", Integral, min_val=0)
        # Draw the seed once, so that all candidates get the same crosses.
        else:
            object.__setattr__(self, "random_state", model_seed(self.random_state))

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        """Return the fitted estimator's score on crosses of the samples ``X``, ``y``."""
        founders = Founders(X, y, [estimator], self.random_state)
        (crosses,) = founders.breed([np.arange(founders.matrix.shape[0])], self.n_crosses)
        shares = pd.DataFrame(crosses.shares, columns=founders.targets.classes)
        offspring = founders.like_panel(crosses.matrix)
        score = get_scorer(self.scoring or "neg_misassigned_share")(estimator, offspring, shares)
        return score if self.scoring else 1 + score
