"""The likelihood of two parents' shares where there are no tracts to follow.

That is so without a map, and in the windows of an old mixture. The admixture model's log-likelihood
is then close to a quadratic in the shares that the sample inherited, which scatter about its
parents' shares and are integrated out. A quadratic is poor for rare alleles, and cannot tell a
first cross from a second, so without a map some SNPs are scored exactly.

``parents`` is always the sources and shares of each parent, and their two numbers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import at_least, lane_log, lane_sum, load, splat
from skancestry._solvers.hmm._engine import Emissions, Floats
from skancestry._solvers.hmm._lanes import Integers

Parents = tuple[Integers, Floats, tuple[int, int]]

# The chance of two alleles of the least frequency. Rounding must not take a genotype's below it.
_LEAST_CHANCE = 1e-6
# float32 holds the product of so many of those.
_ROWS_PER_LOGARITHM = 5


class Unlinked(NamedTuple):
    """One sample's likelihood under the admixture model, for its n sources.

    Attributes
    ----------
    quadratic : ndarray of shape (n + 1, n)
        H above b, for the log-likelihood b'q - q'Hq/2 of shares q. Its maximum is 0.
    sisters : ndarray of shape (n,)
        The source towards which each one drifts. An unknown source is its own.
    distances : ndarray
        How far each of `DISTANCES` moves a source towards its sister.
    coverage : float
        The part of the genome that has calls.
    variances : ndarray
        For each of `GENERATIONS`, that of an inherited share there, as a part of q (1 - q).
    misfit, n_free : float
        A sister is only a prediction, so it misses the truth in each of ``n_free`` directions.
        ``misfit`` is the variance of that miss, in units of the sample's own noise.
    frequencies, genotypes : ndarray of shape (n or 3, n_rows, LANES)
        The sources' frequencies and the genotypes' likelihoods, at the exactly scored SNPs.
    exact_weight, exact_top : float
        The power of their likelihood, and its logarithm at the quadratic's maximum.
    exact_quadratic : ndarray of shape (n + 1, n)
        Their part of ``quadratic``, which their exact likelihood replaces.
    """

    quadratic: Floats
    sisters: Integers
    distances: Floats
    coverage: float
    variances: Floats
    misfit: float
    n_free: float
    frequencies: Emissions
    genotypes: Emissions
    exact_weight: float
    exact_top: float
    exact_quadratic: Floats


@jit(forceinline=True, allocates=False)
def drifted_entry(matrix: Floats, sisters: Integers, distance: float, a: int, b: int) -> float:
    """An entry of a bilinear form on the sources, once both have moved towards their sisters."""
    if not distance:
        return matrix[a, b]
    own = matrix[a, b] + distance * (matrix[a, sisters[b]] - matrix[a, b])
    row = sisters[a]
    others = matrix[row, b] + distance * (matrix[row, sisters[b]] - matrix[row, b])
    return own + distance * (others - own)


@jit(forceinline=True, allocates=False)
def _drifted_slope(quadratic: Floats, sisters: Integers, distance: float, a: int) -> float:
    return quadratic[-1, a] + distance * (quadratic[-1, sisters[a]] - quadratic[-1, a])


@jit(forceinline=True, allocates=False)
def sisters_variance(unlinked: Unlinked, parents: Parents, distance: float) -> float:
    """The variance that the sisters' errors add to the sample's noise, as a multiple of it."""
    sources, shares, sizes = parents
    from_sisters = 0.0
    for side in range(2):
        for i in range(sizes[side]):
            is_unknown = unlinked.sisters[sources[side, i]] == sources[side, i]
            from_sisters += shares[side, i] * (1.0 if is_unknown else distance) / 2
    return unlinked.misfit * from_sisters**2


@jit(fastmath=True, allocates=False)
def exact_correction(
    unlinked: Unlinked, parents: Parents, distance: float, inherited: Floats
) -> float:
    """What the exact SNPs add to the quadratic's integral, at the likeliest `inherited` shares.

    The quadratic is used only for what it does well: to find those shares and their spread.
    """
    sources, _shares, sizes = parents
    n_first, n = sizes[0], sizes[0] + sizes[1]
    apart, together = _exact_log_likelihoods(unlinked, sources, inherited, sizes, distance)
    quadratic, sisters, misfit = (
        unlinked.exact_quadratic,
        unlinked.sisters,
        together - unlinked.exact_top,
    )
    for i in range(n):
        a, pull = sources[0, i] if i < n_first else sources[1, i - n_first], 0.0
        for j in range(n):
            b = sources[0, j] if j < n_first else sources[1, j - n_first]
            pull += drifted_entry(quadratic, sisters, distance, a, b) * inherited[j] / 2
        misfit -= inherited[i] / 2 * (_drifted_slope(quadratic, sisters, distance, a) - pull / 2)
    return misfit / (1 + sisters_variance(unlinked, parents, distance)) + apart - together


@jit(allocates=False)
def _onto_simplex(inherited: Floats, sizes: tuple[int, int]) -> None:
    """Make shares of each parent's part of `inherited`, which a normal draw can leave below 0."""
    for start, stop in ((0, sizes[0]), (sizes[0], sizes[0] + sizes[1])):
        total = 0.0
        for i in range(start, stop):
            inherited[i] = max(inherited[i], 0.0)
            total += inherited[i]
        for i in range(start, stop):
            inherited[i] /= total


@jit(fastmath=True, allocates=False)
def _exact_log_likelihoods(
    unlinked: Unlinked,
    sources: Integers,
    inherited: Floats,
    sizes: tuple[int, int],
    distance: float,
) -> tuple[float, float]:
    """That of two copies with these shares, and that of two copies with their mean shares."""
    frequencies, genotypes, sisters = unlinked.frequencies, unlinked.genotypes, unlinked.sisters
    n_rows, zero, one, half = frequencies.shape[1], splat(0.0), splat(1.0), splat(0.5)
    least = splat(_LEAST_CHANCE)
    apart, together, apart_product, together_product = zero, zero, one, one
    for row in range(n_rows):
        first = second = zero
        for side in range(2):
            first, second = second, zero
            for i in range(sizes[side]):
                source = sources[side, i]
                own = load(frequencies, source * n_rows + row)
                if distance:
                    sister = load(frequencies, sisters[source] * n_rows + row)
                    own = own + splat(distance) * (sister - own)
                second = second + splat(inherited[side * sizes[0] + i]) * own
        none, single = load(genotypes, row), load(genotypes, n_rows + row)
        rise, bend = single - none, load(genotypes, 2 * n_rows + row) - single - single + none
        linear, mean = none + rise * (first + second), half * (first + second)
        apart_product = apart_product * at_least(linear + bend * first * second, least)
        together_product = together_product * at_least(linear + bend * mean * mean, least)
        if row % _ROWS_PER_LOGARITHM == 0 or row == n_rows - 1:
            apart, apart_product = apart + lane_log(apart_product), one
            together, together_product = together + lane_log(together_product), one
    return unlinked.exact_weight * lane_sum(apart), unlinked.exact_weight * lane_sum(together)


@jit(fastmath=True, allocates=False)
def admixture_log_likelihood(
    unlinked: Unlinked,
    parents: Parents,
    distance: float,
    rate: int,
    weight: float,
    work: Floats,
    inherited: Floats,
) -> float:
    """Integrate the quadratic's likelihood, to the power `weight`, over the inherited shares.

    `inherited` goes out as each source's share of its parent's copy, the first parent's first. If
    it comes in as zeros, those are the likeliest shares. Standard normal numbers give a posterior
    draw.
    """
    sources, shares, sizes = parents
    n, n_first = sizes[0] + sizes[1], sizes[0]
    tolerance = weight * sisters_variance(unlinked, parents, distance)
    weight /= 1 + tolerance
    # Rows of `work`: the sources' part of H, its Cholesky factor, and then six vectors.
    factor, share, root, slope, pull, solved = n, 2 * n, 2 * n + 1, 2 * n + 2, 2 * n + 3, 2 * n + 5
    for i in range(n):
        side = int(i >= n_first)
        a = sources[side, i - side * n_first]
        work[share, i] = shares[side, i - side * n_first]
        work[root, i] = np.sqrt(unlinked.variances[rate] * work[share, i]) / 2
        work[slope, i] = weight * _drifted_slope(unlinked.quadratic, unlinked.sisters, distance, a)
        for j in range(i + 1):
            b = sources[0, j] if j < n_first else sources[1, j - n_first]
            entry = drifted_entry(unlinked.quadratic, unlinked.sisters, distance, a, b)
            work[i, j] = work[j, i] = weight * entry
    value = -unlinked.n_free / 2 * np.log1p(tolerance) if tolerance else 0.0
    # Each parent's shares sum to 1, so the scatter is centred on their weighted means.
    first_slope = second_slope = first_pull = crossed_pull = second_pull = 0.0
    for i in range(n):
        by_first = by_second = 0.0
        for j in range(n_first):
            by_first += work[i, j] * work[share, j]
        for j in range(n_first, n):
            by_second += work[i, j] * work[share, j]
        work[pull, i], work[pull + 1, i] = by_first, by_second
        own, gradient = work[share, i], work[slope, i] - (by_first + by_second) / 2
        value += own * (work[slope, i] + gradient) / 4
        work[slope, i] = gradient
        if i < n_first:
            first_slope, first_pull = first_slope + own * gradient, first_pull + own * by_first
        else:
            second_slope, second_pull = second_slope + own * gradient, second_pull + own * by_second
            crossed_pull += own * by_first
    determinant = 1.0
    for i in range(n):  # The Cholesky factor of I + B'HB, where B scales and centres each side.
        side = int(i >= n_first)
        for j in range(i + 1):
            other = int(j >= n_first)
            mean = crossed_pull if side != other else second_pull if side else first_pull
            entry = work[i, j] + mean - work[pull + other, i] - work[pull + side, j]
            entry = (i == j) + work[root, i] * work[root, j] * entry
            for k in range(j):
                entry -= work[factor + i, k] * work[factor + j, k]
            if i == j:
                # The diagonal is kept as its inverse, which spares the later rows a division.
                work[factor + i, i], determinant = 1 / np.sqrt(entry), determinant * entry
            else:
                work[factor + i, j] = entry * work[factor + j, j]
        step = work[root, i] * (work[slope, i] - (second_slope if side else first_slope))
        for k in range(i):
            step -= work[factor + i, k] * work[solved, k]
        work[solved, i] = step * work[factor + i, i]
        value += work[solved, i] ** 2 / 2
    value -= np.log(determinant) / 2
    first_shift = second_shift = 0.0
    for i in range(n - 1, -1, -1):
        step = work[solved, i] + inherited[i]
        for k in range(i + 1, n):
            step -= work[factor + k, i] * work[solved, k]
        work[solved, i] = step * work[factor + i, i]
        inherited[i] = 2 * work[root, i] * work[solved, i]
        if i < n_first:
            first_shift += inherited[i]
        else:
            second_shift += inherited[i]
    least = 0.0
    for i in range(n):
        inherited[i] += work[share, i] * (1 - (first_shift if i < n_first else second_shift))
        work[solved, i], least = inherited[i], min(least, inherited[i])
    if least < 0:
        # A normal scatter can reach below 0, where the quadratic would go on rising.
        _onto_simplex(inherited, sizes)
        for i in range(n):
            gradient = work[slope, i]
            for j in range(n):
                gradient -= work[i, j] * ((inherited[j] + work[solved, j]) / 2 - work[share, j]) / 2
            value += gradient * (inherited[i] - work[solved, i]) / 2
    return value
