"""The compiled forward and backward pass of `DonorChain`."""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import choose, lane_sum, load, splat, store, swap_neighbours


@jit(fastmath=True)
def sweep(
    bits: np.ndarray,
    groups: np.ndarray,
    bounds: np.ndarray,
    priors: np.ndarray,
    miscopies: np.ndarray,
    crossings: np.ndarray,
    stay: np.ndarray,
    moves: np.ndarray,
    alleles: np.ndarray,
    snps: np.ndarray,
    is_backward: bool,
    message: np.ndarray,
    slots: np.ndarray,
    filtered: np.ndarray,
    totals: np.ndarray,
    posteriors: np.ndarray,
) -> None:
    """Carry `message` through `snps`, as the sweep of `SiteChain` does.

    A backward message is stored multiplied by the priors, so that it follows the same recursion as
    a forward one. If `posteriors` is empty, it is also saved in `filtered` like a forward one.
    """
    n_snps, n_layers = stay.shape
    n_rows, one = len(groups), np.float32(1)
    sums = np.zeros(n_layers, np.float32)
    inflow = np.zeros(n_layers, np.float32)
    for k in range(n_layers):
        for row in range(bounds[k], bounds[k + 1]):
            sums[k] += lane_sum(load(message, row))
    scale = one / sums.sum()
    is_joined = is_backward and len(posteriors) > 0
    for snp in snps:
        step = snp if not is_backward else snp + 1 if snp + 1 < n_snps else 0
        for k in range(n_layers):
            arriving = np.float32(0)
            for other in range(n_layers):
                move = moves[step, k, other] if is_backward else moves[step, other, k]
                arriving += move * sums[other]
            inflow[k] = arriving * scale
        slot = slots[snp]
        crossing = crossings[step]
        total = np.float32(0)
        flip = np.uint16(alleles[snp] - 1)
        is_called = np.float32(alleles[snp] >= 0)
        donors = bits[snp]
        for k in range(n_layers):
            stays = stay[step, k] * scale
            fresh = splat(inflow[k])
            keep = splat(stays * (one - crossing))
            cross = splat(stays * crossing)
            summed, joint = splat(0.0), splat(0.0)
            for row in range(np.uintp(bounds[k]), np.uintp(bounds[k + 1])):
                before, prior = load(message, row), load(priors, row)
                before = keep * before + cross * swap_neighbours(before) + fresh * prior
                miscopy = miscopies[row] * is_called
                hit, miss = splat(one - miscopy), splat(miscopy + (one - is_called))
                after = before * choose(np.uint16(donors[groups[row]] ^ flip), hit, miss)
                store(message, row, after)
                summed = summed + after
                if slot >= 0:
                    place = slot * n_rows + np.intp(row)
                    if is_joined:
                        joint = joint + load(filtered, place) * (before / (prior + splat(1e-30)))
                    else:
                        store(filtered, place, after)
            sums[k] = lane_sum(summed)
            total += sums[k]
            if slot >= 0 and is_joined:
                posteriors[slot, k] = lane_sum(joint)
        totals[snp], scale = total, one / total
