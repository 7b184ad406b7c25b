"""What a sample's overall number of heterozygotes says about its ancestry.

Two gametes from one unknown population share its drift, so they are more alike than its predicted
frequencies imply. That tells an unknown purebred from a cross of its neighbours, even unmapped.
But inbreeding and allelic dropout remove heterozygotes too, in an animal of any ancestry.

The rest of the likelihood assumes Hardy and Weinberg's proportions. This term takes back what that
assumption counted, and scores the excess of homozygotes with all three causes allowed for.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.hmm._lanes import Integers
from skancestry._solvers.linkage.likelihood._unlinked import Parents, drifted_entry

# The excess homozygosity that a state leaves unexplained is a mixture of normal distributions.
# A row has its chances if the sample is well and poorly typed, its mean and its standard deviation.
_EXCESS = np.array(
    [
        [0.85, 0.10, 0.00, 0.02],  # outbred, and without dropout
        [0.12, 0.70, 0.15, 0.12],  # inbred, or with dropout
        [0.03, 0.20, 0.60, 0.30],  # an inbred line, or one read a site
    ]
)
# However many SNPs are typed, the excess varies by this much with the tracts that were inherited.
INHERITANCE_SD = 0.03
# Nothing but ancestry adds heterozygotes, so below this the rest of the likelihood needs no help.
_LEAST_EXCESS = -0.15
# An unknown population's drift is known only to within this part of the typical one's.
_DRIFT_ERROR = 0.5


class Homozygosity(NamedTuple):
    """One sample's heterozygosity, beside what its n sources predict.

    Attributes
    ----------
    observed, variance : float
        The part of its genotypes that are heterozygous, and the sampling variance of that over
        the square of its expectation.
    expected : ndarray of shape (n, n)
        The same part under Hardy and Weinberg's law, by pair of sources. It is empty where the
        term is left out.
    sisters : ndarray of shape (n,)
        The source towards which each one drifts. An unknown source is its own.
    drifts : ndarray of shape (n,)
        The excess to expect of a purebred of each source.
    counted, dropout : float
        The precision with which the rest of the likelihood counted the excess, and the excess that
        it already allowed for.
    poor_chance : float
        The prior probability that the sample is poorly typed.
    """

    observed: float
    variance: float
    expected: Floats
    sisters: Integers
    drifts: Floats
    counted: float
    dropout: float
    poor_chance: float


NO_HOMOZYGOSITY = Homozygosity(
    0.0, 0.0, np.empty((0, 0)), np.empty(0, np.intp), np.empty(0), 0.0, 0.0, 0.0
)


@jit(fastmath=True, allocates=False)
def homozygosity_term(
    evidence: Homozygosity, parents: Parents, distance: float, counted_part: float
) -> float:
    """In this state, the rest of the likelihood had only the `counted_part` of its weight."""
    if not evidence.expected.size:
        return 0.0
    sources, shares, sizes = parents
    sisters, drifts = evidence.sisters, evidence.drifts
    expected = sampled = drifted = 0.0
    for i in range(sizes[0]):
        for j in range(sizes[1]):
            a, b, chance = sources[0, i], sources[1, j], shares[0, i] * shares[1, j]
            expected += chance * drifted_entry(evidence.expected, sisters, distance, a, b)
            if sisters[a] == a and sisters[b] == b:
                drifted += chance * (drifts[a] + drifts[b]) / 2
            elif a == b:
                sampled += chance * drifts[a]
                drifted += chance * distance * drifts[sisters[a]]
    excess = max(1 - evidence.observed / expected, _LEAST_EXCESS)
    unexplained = excess - sampled - drifted
    noise = evidence.variance + INHERITANCE_SD**2 + (_DRIFT_ERROR * drifted) ** 2
    density = 1e-30
    for row in range(len(_EXCESS)):
        chance = _EXCESS[row, 0] + evidence.poor_chance * (_EXCESS[row, 1] - _EXCESS[row, 0])
        mean, variance = _EXCESS[row, 2], noise + _EXCESS[row, 3] ** 2
        density += chance * np.exp(-((unexplained - mean) ** 2) / variance / 2) / np.sqrt(variance)
    return np.log(density) + counted_part * evidence.counted * (excess - evidence.dropout) ** 2 / 2
