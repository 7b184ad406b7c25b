"""Li and Stephens's copying model: the haploid chain whose states are reference haplotypes.

Donors come in groups of `LANES`: bit ``i`` of ``bits[snp, group]`` is the allele of the group's
donor ``i``. Emissions are read off those bits, since a table of them would be too large.

`DonorChain` is the general form of this chain. It gives posteriors only by layer, and with a layer
for each population it takes two to four times as long, so painting keeps a loop of its own.
"""

import numpy as np
from numpy.typing import NDArray

from skancestry._kernels import jit
from skancestry._kernels._vectors import choose, lane_sum, load, splat, store

Bits = NDArray[np.uint16]
Singles = NDArray[np.float32]
Integers = NDArray[np.intp]
Alleles = NDArray[np.int8]


@jit(fastmath=True)
def copying_pass(
    bits: Bits,
    weights: Singles,
    sites: Integers,
    jumps: Singles,
    miscopy: float,
    alleles: Alleles,
    probes: Integers,
    posteriors: Singles,
    is_return: bool,
) -> float:
    """Run the chain over all donors, whose prior is `weights`, and return the log-likelihood.

    At a SNP with ``probes[snp] >= 0``, a first pass leaves its state in that row of `posteriors`,
    (n_probes, n_groups, LANES). The chain is reversible, so the return pass runs the same
    recursion and multiplies its own state in: the product is the posterior times the prior.
    """
    n_groups = len(weights)
    state = np.zeros_like(weights)
    hit = splat(1 - miscopy)
    total = np.float32(1)
    log_likelihood = 0.0
    product = 1.0
    for t in range(len(sites)):
        snp = sites[t]
        chance = jumps[t] if t else np.float32(1)
        jump, keep = splat(chance), splat((np.float32(1) - chance) / total)
        miss = hit if alleles[snp] < 0 else splat(miscopy)
        flip = alleles[snp] - 1
        row = probes[snp] * n_groups
        summed = splat(0.0)
        for g in range(n_groups):
            before = keep * load(state, g) + jump * load(weights, g)
            after = before * choose(bits[snp, g] ^ flip, hit, miss)
            store(state, g, after)
            summed = summed + after
            if row >= 0:
                store(
                    posteriors, row + g, before * load(posteriors, row + g) if is_return else after
                )
        total = lane_sum(summed)
        product *= total
        if t % 16 == 15:
            log_likelihood = log_likelihood + np.log(product)
            product = 1.0
    return log_likelihood + np.log(product)
