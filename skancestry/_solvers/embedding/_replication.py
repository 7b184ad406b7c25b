"""Tell structure, which runs through the whole genome, from linkage, which is local."""

from scipy.special import chdtrc

from skancestry._solvers.embedding._axes import Axes
from skancestry._solvers.embedding._standardised import Standardised

# The test's significance level. It is strict because a panel has some tens of groups to test.
_LEVEL = 1e-3


def replicates(axes: Axes) -> bool:
    """Test whether the first axis of half the SNPs also shows in the other half.

    It must have more than the mean variance there. LD alone makes an axis significant in a large
    sample, but such an axis is confined to one region.
    """
    X = axes.Z.matrix
    middle = X.shape[1] // 2
    if middle == 0:
        return True
    first, second = (Standardised(X.take(columns=s)) for s in (slice(middle), slice(middle, None)))
    _, vector = first.leading(1)
    if not vector.size or not second.rank:
        return True
    ratio = (second.t_dot(vector) ** 2).sum() * (X.shape[0] - 1) / second.total
    n_snps = axes.remainders.n_snps[-1] / 2
    return bool(chdtrc(n_snps, ratio * n_snps) < _LEVEL)
