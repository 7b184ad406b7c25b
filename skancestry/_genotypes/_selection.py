"""What a selector learned about its references that the kept SNPs no longer show."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Selection:
    """The note that a selector's ``fit_transform`` leaves in ``Genotypes.selection``.

    Attributes
    ----------
    families : ndarray of int, shape (n_samples,)
        Each reference's family, as all the SNPs showed it; -1 for an unlabelled sample. A few
        hundred SNPs do not show half sibs.
    replication : float
        The part of the references' differences between populations that new samples will show at
        these SNPs. It is below 1 where the labels chose the SNPs, since some won by chance.
    """

    families: np.ndarray
    replication: float = 1.0

    def take(self, rows: Any) -> Selection:
        """Return the selection for some of the references."""
        return replace(self, families=self.families[rows])
