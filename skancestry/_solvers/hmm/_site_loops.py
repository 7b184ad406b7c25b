"""The loops of `SiteChain`.

A message is a matrix with a row for each state. Its columns are haplotypes, or for genotypes the
states of the other copy, so that one routine moves both kinds along, `LANES` columns at a time.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, lane_sum, load, splat, store

# Added to every message. It is far below any probability that matters, and far above float32's slow
# subnormal numbers.
_FLOOR = 1e-24
# The number of the silent state, through which many states reach many others with few edges.
HUB = 2**16 - 1


@jit(forceinline=True, _nrt=False)
def _add_row(
    target: np.ndarray, to: int, source: np.ndarray, row: int, weight: float, width: int
) -> None:
    stride = target.shape[1] // LANES
    factor = splat(np.float32(weight))
    for v in range(width):
        place = to * stride + v
        store(target, place, load(target, place) + factor * load(source, row * stride + v))


@jit
def has_stray_edges(
    sizes: np.ndarray, edge_bounds: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> bool:
    """Whether an edge names a state that its SNP lacks."""
    n_strays = 0
    for p in range(sizes.shape[0]):
        for snp in range(sizes.shape[1]):
            for e in range(edge_bounds[p, snp, 0], edge_bounds[p, snp, 1]):
                source, target = sources[e], targets[e]
                n_strays += (sizes[p, snp - 1] <= source < HUB) + (sizes[p, snp] <= target < HUB)
                n_strays += source == target == HUB
    return n_strays > 0


@jit
def sweep(
    chain: tuple,
    populations: np.ndarray,
    stay: np.ndarray,
    moves: np.ndarray,
    evidence: np.ndarray,
    is_diploid: bool,
    scratch: tuple,
    snps: np.ndarray,
    is_backward: bool,
    message: np.ndarray,
    slots: np.ndarray,
    filtered: np.ndarray,
    totals: np.ndarray,
    posteriors: np.ndarray,
) -> None:
    """Carry `message` through `snps`. Its last row holds the scale factor still to be applied.

    Where ``slots[snp] >= 0``, a forward sweep saves the message in that slot of `filtered`, and a
    backward sweep uses it to write the slot's unnormalised `posteriors`. ``totals[snp]`` receives
    what the message sums to. `evidence` is (n_snps, 2 or 3, LANES).
    """
    starts, alleles, entry, keep, redraw, edge_bounds, sources, targets, weights = chain
    (n_snps, n_populations) = stay.shape
    one = np.float32(1)
    last, stride = message.shape[0] - 1, message.shape[1] // LANES
    moved, pooled, emitted = scratch
    old = np.zeros(n_populations + 1, np.intp)
    new = np.zeros(n_populations + 1, np.intp)
    tails, heads = (targets, sources) if is_backward else (sources, targets)
    for snp in snps:
        # Treat the genome as a ring. The first chromosome's start forgets the state, so this is
        # harmless.
        before = (snp + 1 if is_backward else snp + n_snps - 1) % n_snps
        step = before if is_backward else snp
        for k in range(n_populations):
            p = populations[k]
            old[k + 1] = old[k] + starts[p, before + 1] - starts[p, before]
            new[k + 1] = new[k] + starts[p, snp + 1] - starts[p, snp]
        n_old, n_new = old[n_populations], new[n_populations]

        width = (n_old + LANES - 1) // LANES if is_diploid else 1
        for copy in range(1 + is_diploid):
            if copy:
                for i in range(n_old):
                    for j in range(n_new):
                        message[np.uintp(i), np.uintp(j)] = moved[np.uintp(j), np.uintp(i)]
                width = (n_new + LANES - 1) // LANES
            for v in range(width):
                for k in range(n_populations):
                    first = starts[populations[k], step] - old[k]
                    summed = splat(0.0)
                    for i in range(old[k], old[k + 1]):
                        weight = entry[np.uintp(first + i)] if is_backward else one
                        summed = summed + splat(weight) * load(message, i * stride + v)
                    store(pooled, k * stride + v, summed)
                for k in range(n_populations):
                    p = populations[k]
                    inflow = splat(stay[step, k] * redraw[p, step]) * load(pooled, k * stride + v)
                    for other in range(n_populations):
                        move = moves[step, k, other] if is_backward else moves[step, other, k]
                        inflow = inflow + splat(move) * load(pooled, other * stride + v)
                    first = starts[p, step] - new[k]
                    for i in range(new[k], new[k + 1]):
                        weight = one if is_backward else entry[np.uintp(first + i)]
                        store(moved, i * stride + v, splat(weight) * inflow)
            for k in range(n_populations):
                p, stays = populations[k], stay[step, k]
                kept = stays * keep[p, step]
                if kept > 0:
                    for i in range(min(new[k + 1] - new[k], old[k + 1] - old[k])):
                        _add_row(moved, new[k] + i, message, old[k] + i, kept, width)
                followed = stays * (1 - keep[p, step] - redraw[p, step])
                if followed > 0:
                    to, origin = new[k], old[k]
                    # The population's row of `pooled` is no longer needed, so zero it and reuse it
                    # for the silent state.
                    _add_row(pooled, k, pooled, k, -1.0, width)
                    low, high = edge_bounds[p, step, 0], edge_bounds[p, step, 1]
                    for edge in range(low, high):
                        e = np.uintp(low + high - 1 - edge if is_backward else edge)
                        head, tail, weight = heads[e], tails[e], weights[e]
                        if head == HUB:
                            _add_row(pooled, k, message, origin + tail, weight, width)
                        elif tail == HUB:
                            _add_row(moved, to + head, pooled, k, followed * weight, width)
                        else:
                            _add_row(
                                moved, to + head, message, origin + tail, followed * weight, width
                            )

        slot = slots[snp]
        if is_backward and slot >= 0:
            saved = slot * message.shape[0]
            for k in range(n_populations):
                for v in range(width):
                    joint = splat(0.0)
                    for i in range(new[k], new[k + 1]):
                        forward = load(filtered, (saved + i) * stride + v)
                        joint = joint + forward * load(moved, i * stride + v)
                    store(pooled, v, joint)
                for group in range(posteriors.shape[2]):
                    low, high = (new[group], new[group + 1]) if is_diploid else (group, group + 1)
                    mass = 0.0
                    for j in range(low, high):
                        mass += pooled[0, j]
                    posteriors[slot, k, group] = mass

        # Row a of `emitted` is the likelihood in each column, given that the row's state emits
        # allele a.
        if is_diploid:
            for k in range(n_populations):
                first = starts[populations[k], snp] - new[k]
                for j in range(new[k], new[k + 1]):
                    chance = alleles[first + j]
                    for a in range(2):
                        likelihood = (1 - chance) * evidence[snp, a, 0]
                        emitted[a, j] = likelihood + chance * evidence[snp, a + 1, 0]
            for j in range(n_new, width * LANES):
                emitted[0, j] = emitted[1, j] = 0
        else:
            store(emitted, 0, load(evidence, 2 * snp))
            store(emitted, 1, load(evidence, 2 * snp + 1))
        total = splat(0.0)
        scale = load(message, last * stride)
        for k in range(n_populations):
            first = starts[populations[k], snp] - new[k]
            for i in range(new[k], new[k + 1]):
                shows = splat(alleles[first + i])
                of_one, of_zero = shows * scale, (splat(1.0) - shows) * scale
                for v in range(width):
                    value = of_zero * load(emitted, v) + of_one * load(emitted, stride + v)
                    value = value * load(moved, i * stride + v) + splat(_FLOOR)
                    store(message, i * stride + v, value)
                    total = total + value
        if is_diploid:
            total = splat(lane_sum(total))
        store(totals, snp, total)
        store(message, last * stride, splat(1.0) / total)
        if not is_backward and slot >= 0:
            for place in range(n_new * stride):
                store(filtered, slot * message.shape[0] * stride + place, load(message, place))
