"""Join blocks of haplotypes into the windows along which a pedigree's likelihood is chained."""

from dataclasses import replace

import numpy as np

from skancestry._genotypes._genetic_map import UNMAPPED, GeneticMap
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped
from skancestry._solvers.phasing._blocks import HaplotypeCounts

# Neighbouring blocks are treated as inherited together up to this length in cM. Over a parent's two
# meioses that is about 8% recombination.
WINDOW_CM = 4.0
# Without a map, this many consecutive SNPs of the file stand for a stretch of chromosome.
STRETCH_SNPS = 100


def group_blocks(
    haplotypes: HaplotypeCounts, genetic_map: GeneticMap, length: float, n_unmapped: int = 1
) -> np.ndarray:
    """Return the number of each block's group.

    A group spans at most ``length`` cM, or holds at most ``n_unmapped`` unmapped SNPs.
    """
    firsts = haplotypes.snps[haplotypes.block_starts[:-1]]
    lasts = haplotypes.snps[haplotypes.block_starts[1:] - 1]
    chromosomes, begins, ends = genetic_map.chromosomes[firsts], *genetic_map.cm[[firsts, lasts]]
    is_start = np.zeros(len(firsts), dtype=bool)
    start = 0
    for i, chromosome in enumerate(chromosomes):
        is_full = (
            i - start >= n_unmapped if chromosome == UNMAPPED else ends[i] - begins[start] > length
        )
        if i > 0 and (is_full or chromosome != chromosomes[start]):
            is_start[i], start = True, i
    return np.cumsum(is_start)


def block_windows(haplotypes: HaplotypeCounts, genetic_map: GeneticMap) -> Windows:
    """Return the windows of the model's SNPs. With a map, each unmapped SNP is its own window."""
    snps = haplotypes.snps
    if not is_mostly_mapped(genetic_map):
        return replace(Windows.in_file_order(len(snps), -(-len(snps) // STRETCH_SNPS)), snps=snps)
    window_of_block = group_blocks(haplotypes, genetic_map, WINDOW_CM)
    window_of_snp = np.repeat(window_of_block, np.diff(haplotypes.block_starts))
    sizes = np.bincount(window_of_snp)
    centres = np.bincount(window_of_snp, genetic_map.cm[haplotypes.snps]) / sizes
    chromosomes = genetic_map.chromosomes[haplotypes.snps[np.cumsum(sizes) - 1]]
    is_start = (np.diff(chromosomes, prepend=-2) != 0) | (chromosomes == UNMAPPED)
    gaps = np.where(is_start, np.inf, np.maximum(np.diff(centres, prepend=0), 0.01))
    return Windows(snps, np.append(0, sizes.cumsum()), gaps, genetic_map.cm[snps], None)
