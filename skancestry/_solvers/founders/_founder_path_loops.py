"""Draw haplotypes' paths through founders that are given, and count what the paths use."""

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, load, splat, store

# Single-precision constants keep the compiled loops from widening to float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)


@jit(_nrt=False)
def draw_paths(
    alleles: np.ndarray,
    bounds: np.ndarray,
    ones: np.ndarray,
    moves: np.ndarray,
    keep: np.ndarray,
    uniforms: np.ndarray,
    forward: np.ndarray,
    stayed: np.ndarray,
    paths: np.ndarray,
    jumps: np.ndarray,
) -> None:
    """Draw the paths by forward filtering and backward sampling, `LANES` haplotypes at a time.

    Population k has the rows ``bounds[k]:bounds[k + 1]`` of `alleles`. It keeps its founder on the
    way to SNP j with chance ``keep[k, j]``, and else jumps by ``moves[k]``, whose last row starts
    the segment. ``ones[j, a]`` is the chance that founder a shows allele 1. The number of founders
    must be a multiple of four, since the loop is unrolled by four.
    """
    n_snps, n_founders = ones.shape
    seen = stayed[n_snps]
    for k in range(len(bounds) - 1):
        move = moves[k]
        for first in range(bounds[k], bounds[k + 1], LANES):
            n_lanes = min(LANES, bounds[k + 1] - first)
            scale = splat(_ONE)
            for snp in range(n_snps):
                for lane in range(n_lanes):
                    seen[0, lane] = alleles[first + lane, snp] == 0
                    seen[1, lane] = alleles[first + lane, snp] == 1
                here, before = snp * n_founders, (snp - 1) * n_founders
                kept = splat(keep[k, snp]) * scale
                total = splat(_ZERO)
                for b in range(0, n_founders, 4):
                    if snp:
                        v0 = v1 = v2 = v3 = splat(_ZERO)
                        for a in range(n_founders):
                            source = load(forward, before + a)
                            c = np.uintp(b)
                            v0 = v0 + source * splat(move[a, c])
                            v1 = v1 + source * splat(move[a, c + np.uintp(1)])
                            v2 = v2 + source * splat(move[a, c + np.uintp(2)])
                            v3 = v3 + source * splat(move[a, c + np.uintp(3)])
                    else:
                        v0, v1 = splat(move[-1, b]), splat(move[-1, b + 1])
                        v2, v3 = splat(move[-1, b + 2]), splat(move[-1, b + 3])
                    store(forward, here + b, v0)
                    store(forward, here + b + 1, v1)
                    store(forward, here + b + 2, v2)
                    store(forward, here + b + 3, v3)
                for b in range(n_founders):
                    staying = kept * load(forward, before + b) if snp else splat(_ZERO)
                    value = staying + (scale - kept) * load(forward, here + b)
                    store(stayed, here + b, staying / value)
                    unlike = load(seen, 0) * splat(ones[snp, b])
                    unlike = unlike + load(seen, 1) * splat(_ONE - ones[snp, b])
                    value = value * (splat(_ONE) - unlike)
                    store(forward, here + b, value)
                    total = total + value
                scale = splat(_ONE) / total

            for lane in range(n_lanes):
                row = first + lane
                founder = -1
                chance = 0.0
                for snp in range(n_snps - 1, -1, -1):
                    if founder < 0 or jumps[row, snp + 1]:
                        # Rescale the uniform number that decided on the jump, and reuse it to
                        # choose the previous founder.
                        uniform = uniforms[row, snp + 1]
                        left, to = 0.0, founder
                        for a in range(n_founders):
                            left += forward[snp, a, lane] * (move[a, to] if to >= 0 else _ONE)
                        left *= (uniform - chance) / (1 - chance)
                        for a in range(n_founders):
                            weight = forward[snp, a, lane] * (move[a, to] if to >= 0 else _ONE)
                            if weight > 0 and left >= 0:
                                founder, left = a, left - weight
                    chance = stayed[snp, founder, lane]
                    paths[row, snp], jumps[row, snp] = founder, uniforms[row, snp] >= chance


@jit(_nrt=False)
def count_paths(
    alleles: np.ndarray,
    bounds: np.ndarray,
    paths: np.ndarray,
    jumps: np.ndarray,
    seen: np.ndarray,
    moves: np.ndarray,
    jumps_by_snp: np.ndarray,
) -> None:
    """Add to ``seen[j, founder, allele]``, ``moves[k, from, to]`` and ``jumps_by_snp[k, j]``.

    The last index of ``allele`` counts missing calls, and that of ``from`` the segment's start.
    """
    for k in range(len(bounds) - 1):
        for row in range(bounds[k], bounds[k + 1]):
            before = -1
            for snp in range(alleles.shape[1]):
                founder = paths[row, snp]
                seen[snp, founder, alleles[row, snp]] += 1
                if jumps[row, snp]:
                    moves[k, before, founder] += 1
                    jumps_by_snp[k, snp] += 1
                before = founder
