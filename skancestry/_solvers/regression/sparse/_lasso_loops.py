"""Coordinate descent on a working set.

A working set lists SNPs by population, as a CSR matrix does: population ``k`` owns
``columns[starts[k]:starts[k + 1]]``. ``snps`` has a SNP in each row. Residuals are
zero at held-out samples and sum to zero, so a product with one needs no centring.
"""

import numpy as np

from skancestry._kernels import jit


@jit
def _shuffle(order: np.ndarray, state: int) -> int:
    """Shuffle with a congruential generator of our own, so that threads share no state.

    Population structure correlates all SNPs, and then a fixed order converges slowly.
    """
    for i in range(len(order) - 1, 0, -1):
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        other = (state * (i + 1)) >> 31
        order[i], order[other] = order[other], order[i]
    return state


@jit(fastmath=True)
def add_fitted(snps: np.ndarray, means: np.ndarray, coef: np.ndarray, fitted: np.ndarray) -> None:
    """Add ``coef @ (snps - means)`` to ``fitted``, reading only the SNPs in use."""
    for j in range(len(snps)):
        x, mean = snps[j], means[j]
        for k in range(len(coef)):
            if coef[k, j] != 0:
                value = snps.dtype.type(coef[k, j])
                row = fitted[k]
                for i in range(len(x)):
                    row[i] += value * (x[i] - mean)


@jit(fastmath=True)
def _pass(
    snps: np.ndarray,
    means: np.ndarray,
    norms: np.ndarray,
    training: np.ndarray,
    r: np.ndarray,
    weight: float,
    ridge: float,
    values: np.ndarray,
    columns: np.ndarray,
    penalties: np.ndarray,
    units: np.ndarray,
    entries: np.ndarray,
) -> float:
    """Update each entry, for the loss ``(weight |r|^2 + ridge |values|^2) / 2`` and the penalties.

    Returns the worst violation.
    """
    real = snps.dtype.type
    worst = 0.0
    # Each change is applied to the residual in the loop that takes the next SNP's product. That
    # hides the wait for the next SNP to arrive from memory.
    change, changed = real(0), 0
    for entry in entries:
        j = columns[entry]
        product, mean = real(0), means[changed]
        if change != 0:
            for i in range(len(r)):
                updated = r[i] - change * training[i] * (snps[changed, i] - mean)
                r[i] = updated
                product += snps[j, i] * updated
        else:
            for i in range(len(r)):
                product += snps[j, i] * r[i]
        old, curvature = values[entry], weight * norms[j] + ridge
        free = old + (weight * product - ridge * old) / curvature
        shrink = penalties[entry] / curvature
        values[entry] = best = free - min(max(free, -shrink), shrink)
        worst = max(worst, abs(best - old) * curvature / units[entry])
        change, changed = real(best - old), j
    for i in range(len(r)):
        r[i] -= change * training[i] * (snps[changed, i] - means[changed])
    return worst


@jit
def momentum_after(n_descents: int) -> float:
    """Nesterov's momentum from pass to pass. Callers restart it when the objective rises."""
    return max(n_descents - 1, 0) / (n_descents + 2)


@jit(fastmath=True)
def _extrapolate(current: np.ndarray, earlier: np.ndarray, momentum: float) -> None:
    for i in range(len(current)):
        current[i], earlier[i] = current[i] + momentum * (current[i] - earlier[i]), current[i]


@jit(fastmath=True)
def _add(total: np.ndarray, weight: float, row: np.ndarray) -> None:
    factor = total.dtype.type(weight)
    for i in range(len(total)):
        total[i] += factor * row[i]


@jit(fastmath=True)
def _loss(residual: np.ndarray, precision: np.ndarray, block: np.ndarray) -> float:
    total = 0.0
    for k in block:
        for other in block:
            if other <= k and precision[k, other] != 0:
                product = 0.0
                for i in range(residual.shape[1]):
                    product += residual[k, i] * residual[other, i]
                total += precision[k, other] * (product / 2 if other == k else product)
    return total


@jit(fastmath=True)
def sweep_block(
    snps: np.ndarray,
    means: np.ndarray,
    norms: np.ndarray,
    training: np.ndarray,
    precision: np.ndarray,
    residual: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    penalties: np.ndarray,
    units: np.ndarray,
    ridge: float,
    block: np.ndarray,
    goal: float,
    max_passes: int,
    seed: int,
) -> float:
    """Sweep the coefficients of a `block` of populations that interact with no others.

    It stops once the violation meets ``goal``, and returns the violation of the first pass.
    ``values``, ``penalties`` and ``units`` have an item per entry of the working set. The last two,
    like ``ridge``, are on the scale of sums over samples.
    """
    n, offset = snps.shape[1], starts[block[0]]
    earlier_values = np.zeros(starts[block[-1] + 1] - offset)
    earlier_residual = np.zeros((len(block), n), snps.dtype)
    pull = np.zeros(n, snps.dtype)
    first_worst = 0.0
    objective = 0.0
    n_descents = 0
    state = seed
    for n_passes in range(max_passes):
        momentum = momentum_after(n_descents)
        for position, k in enumerate(block):
            own = values[starts[k] : starts[k + 1]]
            _extrapolate(own, earlier_values[starts[k] - offset :], momentum)
            _extrapolate(residual[k], earlier_residual[position], momentum)

        worst, penalty = 0.0, 0.0
        for k in block:
            # With the others held fixed, this is a plain lasso on a shifted residual.
            r, weight = residual[k], precision[k, k]
            pull[:] = 0
            for other in block:
                if other != k and precision[k, other] != 0:
                    _add(pull, precision[k, other] / weight, residual[other])
            entries = np.arange(starts[k], starts[k + 1])
            state = _shuffle(entries, state)
            _add(r, 1.0, pull)
            found = _pass(
                snps,
                means,
                norms,
                training,
                r,
                weight,
                ridge,
                values,
                columns,
                penalties,
                units,
                entries,
            )
            _add(r, -1.0, pull)
            worst = max(worst, found)
            for entry in entries:
                size = abs(values[entry])
                penalty += (penalties[entry] + ridge * size / 2) * size

        if n_passes == 0:
            first_worst = worst
        if worst <= goal:
            break
        before = objective
        objective = _loss(residual, precision, block) + penalty
        n_descents = n_descents + 1 if n_passes == 0 or objective < before else 0
    return first_worst


@jit(fastmath=True)
def sweep_groups(
    snps: np.ndarray,
    means: np.ndarray,
    norms: np.ndarray,
    training: np.ndarray,
    residual: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    penalty: float,
    seed: int,
) -> float:
    """Update each SNP's column of ``values`` once; return the worst violation."""
    real = snps.dtype.type
    b, n = residual.shape
    x = np.empty(n, snps.dtype)
    free = np.empty(b)
    worst = 0.0
    order = np.arange(len(columns))
    _shuffle(order, seed)
    for entry in order:
        j = columns[entry]
        for i in range(n):
            x[i] = training[i] * (snps[j, i] - means[j])
        length = 0.0
        for k in range(b):
            product = real(0)
            for i in range(n):
                product += x[i] * residual[k, i]
            free[k] = values[k, entry] + product / norms[j]
            length += free[k] ** 2
        length = np.sqrt(length) * norms[j]
        kept = 1 - penalty / length if length > penalty else 0.0
        moved = 0.0
        for k in range(b):
            change = kept * free[k] - values[k, entry]
            if change != 0:
                values[k, entry] = kept * free[k]
                moved += change**2
                step = real(change)
                for i in range(n):
                    residual[k, i] -= step * x[i]
        worst = max(worst, np.sqrt(moved) * norms[j])
    return worst
