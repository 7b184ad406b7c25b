"""Keep the SNPs that differ most between populations."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from skancestry._estimators._constraints import COUNT, FRACTION
from skancestry._kernels import Matrix
from skancestry._solvers.panel._families import Families
from skancestry.feature_selection._base import SNPSelector, labelled_dosages
from skancestry.feature_selection._differentiation import Differentiation, balanced_choice
from skancestry.feature_selection._replication import replication

# The SNPs that are kept by default, which is the size of a usual low-density chip.
_DEFAULT_SNPS = 1000


class FstSelector(SNPSelector):
    """Keep the SNPs of highest Fst.

    Fst is Hudson's, which corrects for the sample sizes and weighs all populations alike. With
    more than two, its numerator and its denominator are each summed over all pairs.

    Parameters
    ----------
    n_snps : int, optional
        The most SNPs to keep. By default all that reach ``threshold``, or 1,000 without one.
    threshold : float, optional
        The least Fst over all populations that a kept SNP has.
    balanced : bool, default=False
        Serve every pair of populations: the pair that is least separated so far, allowing for
        the turns that it has had, picks its own best SNP. The plain ranking favours the deepest
        splits, and may leave close populations with nothing.

    Attributes
    ----------
    fst_ : ndarray of shape (n_snps_in,)
        Fst over all populations. It can fall a little below 0 by chance.
    support_ : ndarray of bool, shape (n_snps_in,)

    Notes
    -----
    The kept SNPs look better in the samples that chose them than in new ones. On a `Genotypes`,
    ``fit_transform`` measures by how much, and notes it in the result's ``selection``. The next
    step of a ``Pipeline`` allows for that. An array or a frame has no place for the note.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 10, 500)
    >>> FstSelector(n_snps=48).fit_transform(panel, panel.labels)
    <Genotypes: 30 samples, 48 SNPs>
    """

    _parameter_constraints = {
        "n_snps": [COUNT, None],
        "threshold": [FRACTION, None],
        "balanced": ["boolean"],
    }

    def __init__(
        self, *, n_snps: int | None = None, threshold: float | None = None, balanced: bool = False
    ) -> None:
        self.n_snps = n_snps
        self.threshold = threshold
        self.balanced = balanced

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _select(self, X: Matrix, y: Any) -> np.ndarray:
        X, Y = labelled_dosages(X, y, "FstSelector")
        differentiation = Differentiation(X, Y)
        self.fst_ = differentiation.overall()
        if not (chosen := self._best(differentiation, self.fst_)).any():
            raise ValueError(
                f"No SNP reaches an Fst of {self.threshold}: the highest is "
                f"{self.fst_.max():.3g}. Lower the threshold."
            )
        return chosen

    def _best(self, differentiation: Differentiation, fst: np.ndarray) -> np.ndarray:
        eligible = fst >= (-np.inf if self.threshold is None else self.threshold)
        n_snps = self.n_snps or (_DEFAULT_SNPS if self.threshold is None else len(fst))
        if n_snps >= eligible.sum():
            return eligible
        if self.balanced:
            return balanced_choice(differentiation, eligible, n_snps)
        eligible[np.argsort(-fst, kind="stable")[n_snps:]] = False
        return eligible

    def _replication(self, X: Matrix, Y: np.ndarray, families: Families) -> float:
        def choose(references: Matrix, shares: np.ndarray) -> np.ndarray:
            differentiation = Differentiation(references, shares)
            return self._best(differentiation, differentiation.overall())

        return 1.0 if self.support_.all() else replication(choose, self.support_, X, Y, families)
