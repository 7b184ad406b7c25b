"""Short blocks of SNPs, each population's haplotypes in them, and the phase that these imply."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skancestry._genotypes._genetic_map import UNMAPPED, GeneticMap
from skancestry._kernels import MISSING, Matrix, record, run_chunks
from skancestry._solvers.phasing._block_loops import count_pairs, likeliest_pairs, likely_pairs

# The longest block in cM. Doehring's chromosomes, with about 10% recombination, stay whole.
MAX_BLOCK_CM = 12.0
# The most SNPs in a block. Doehring's chromosomes have up to 17.
MAX_BLOCK_SNPS = 18
# A stretch with more SNPs is cut into blocks of this size, since the work doubles with each
# heterozygous SNP.
DENSE_BLOCK_SNPS = 12
# A population lists at most this many haplotypes in a block, the commonest ones.
MAX_HAPLOTYPES = 128
# A haplotype with a smaller expected count is not listed.
MIN_COUNT = 0.25
# A thread unpacks the genotypes of at most this many blocks at a time.
_BLOCKS_PER_READ = 64

# One block's counts: the number of haplotypes that each population lists, their codes, their
# counts, and each population's total.
BlockCounts = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@record
@dataclass(frozen=True, eq=False)
class HaplotypeCounts:
    """Expected counts of the haplotypes in each block and population.

    Block ``i`` is the columns ``snps[block_starts[i]:block_starts[i + 1]]``. There, population k
    has the haplotypes ``codes[starts[i, k]:starts[i, k + 1]]``, with bit j for the allele at the
    block's SNP j. Their ``counts`` sum to ``totals[i, k]``, less those too rare to list.
    """

    snps: np.ndarray
    block_starts: np.ndarray
    starts: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    totals: np.ndarray

    @property
    def middles(self) -> np.ndarray:
        """The column in the middle of each block."""
        return self.snps[(self.block_starts[:-1] + self.block_starts[1:]) // 2]


def haplotype_blocks(genetic_map: GeneticMap, parts: np.ndarray | None = None) -> list[np.ndarray]:
    """The columns of each block, in map order. An unmapped SNP is a block by itself.

    `parts` gives each SNP a group, by default its chromosome, and no block spans two groups.
    """
    columns = np.concatenate([*genetic_map.chromosome_columns(), genetic_map.unmapped])
    parts = genetic_map.chromosomes if parts is None else parts
    starts = block_starts(parts[columns], genetic_map.cm[columns])
    return np.split(columns, starts[1:-1])


def block_starts(chromosomes: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Where each block starts among SNPs in map order, and where the last one ends.

    A chromosome is cut into the fewest equal stretches, and a dense stretch into equal blocks.
    """
    opens = _stretch_opens(chromosomes, cm)
    first, stop = _extents(opens)
    sizes = stop - first
    n_blocks = np.where(sizes > MAX_BLOCK_SNPS, -(-sizes // DENSE_BLOCK_SNPS), 1)
    opens |= np.diff((np.arange(len(cm)) - first) * n_blocks // sizes, prepend=0) != 0
    return np.append(np.flatnonzero(opens), len(cm))


def is_dense(genetic_map: GeneticMap) -> bool:
    """Return whether most blocks are limited by their number of SNPs, and not by their length."""
    columns = np.concatenate([*genetic_map.chromosome_columns(), genetic_map.unmapped])
    first, stop = _extents(
        _stretch_opens(genetic_map.chromosomes[columns], genetic_map.cm[columns])
    )
    return bool(np.median(stop - first) > MAX_BLOCK_SNPS)


def _stretch_opens(chromosomes: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Return a mask of the SNPs that start a stretch of at most `MAX_BLOCK_CM`."""
    opens = (np.diff(chromosomes, prepend=UNMAPPED) != 0) | (chromosomes == UNMAPPED)
    first, stop = _extents(opens)
    span = np.maximum(cm[stop - 1] - cm[first], 1e-9)
    n_stretches = np.ceil(span / MAX_BLOCK_CM)
    stretches = np.minimum((cm - cm[first]) * n_stretches // span, n_stretches - 1)
    return opens | (np.diff(stretches, prepend=0) != 0)


def _extents(opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each item's run starts and stops, given a mask of the items that start one."""
    edges = np.append(np.flatnonzero(opens), len(opens))
    runs = np.cumsum(opens)
    return edges[runs - 1], edges[runs]


def count_haplotypes(
    X: Matrix,
    populations: np.ndarray,
    n_populations: int,
    blocks: list[np.ndarray],
    n_jobs: int | None = None,
) -> HaplotypeCounts:
    """Count each population's haplotypes: by EM, or from the phase of X where it has one.

    A sample counts in the blocks where half or more of its SNPs are called. Blocks of one SNP list
    no haplotypes, since the allele frequency says it all.
    """

    def count(start: int, stop: int) -> list[BlockCounts]:
        return count_blocks(X, populations, n_populations, blocks[start:stop])

    parts = run_chunks(count, len(blocks), n_jobs, size=min(_BLOCKS_PER_READ, len(blocks) // 8 + 1))
    return join_blocks(blocks, [block for part in parts for block in part])


def count_blocks(
    X: Matrix, populations: np.ndarray, n_populations: int, blocks: list[np.ndarray]
) -> list[BlockCounts]:
    """Count the haplotypes of each of `blocks` separately, for `join_blocks` to combine."""
    order = np.argsort(populations, kind="stable")
    part = X.take(columns=np.concatenate(blocks))
    alleles = part.haplotypes() if X.is_phased else _split_calls(part.calls())
    alleles = alleles[order].transpose(2, 0, 1)
    populations = populations[order]
    return [
        _count_block(alleles[left:right], X.is_phased, populations, n_populations)
        for left, right in pairwise(np.cumsum([0, *map(len, blocks)]))
    ]


def join_blocks(blocks: list[np.ndarray], counted: list[BlockCounts]) -> HaplotypeCounts:
    lengths, codes, counts, totals = zip(*counted)
    ends = np.cumsum(lengths).reshape(len(blocks), -1)
    return HaplotypeCounts(
        snps=np.concatenate(blocks),
        block_starts=np.cumsum([0, *map(len, blocks)]),
        starts=np.column_stack([np.append(0, ends[:-1, -1]), ends]),
        codes=np.concatenate(codes),
        counts=np.concatenate(counts).astype(np.float32),
        totals=np.array(totals, dtype=np.float32),
    )


def _count_block(
    alleles: np.ndarray, phased: bool, populations: np.ndarray, n_populations: int
) -> BlockCounts:
    n_snps = len(alleles)
    alleles = np.ascontiguousarray(alleles)
    n_called = (alleles != MISSING).sum(axis=0, dtype=np.int8)
    rows = np.flatnonzero((n_called[:, 0] + n_called[:, 1] >= n_snps) & (n_snps > 1))
    if len(rows) == 0:
        none = np.zeros(n_populations, dtype=int)
        return none, np.empty(0, np.uint32), np.empty(0), none
    bounds = np.searchsorted(populations[rows], np.arange(n_populations + 1))
    pairs = likely_pairs(alleles.take(rows, axis=1), phased, bounds)
    owners, codes, counts = count_pairs(*pairs, bounds, n_snps)
    kept = np.flatnonzero(counts >= MIN_COUNT)
    kept = kept[np.lexsort((-counts[kept], owners[kept]))]
    ranks = np.arange(len(kept)) - np.searchsorted(owners[kept], owners[kept])
    kept = kept[ranks < MAX_HAPLOTYPES]
    lengths = np.bincount(owners[kept], minlength=n_populations)
    return lengths, codes[kept], counts[kept], 2 * np.diff(bounds)


def _split_calls(calls: np.ndarray) -> np.ndarray:
    """Split calls, (n, p), into alleles, (n, 2, p), with every heterozygote written as 0, 1."""
    return np.stack([calls >> 1, np.sign(calls)], axis=1)


def estimate_phase(
    calls: np.ndarray,
    populations: np.ndarray,
    genetic_map: GeneticMap,
    rng: np.random.Generator,
    parts: np.ndarray | None = None,
) -> np.ndarray:
    """Phase int8 calls (n, p) within blocks, as alleles (n, 2, p). Missing calls stay missing.

    Each sample gets its likeliest pair of haplotypes, given the others of its population and, less
    so, of all populations. The phase from one block to the next is random. `parts` are those of
    `haplotype_blocks`.
    """
    order = np.argsort(populations, kind="stable")
    bounds = np.append(np.unique(populations[order], return_index=True)[1], len(order))
    alleles = np.ascontiguousarray(_split_calls(calls[order]).transpose(2, 0, 1))
    blocks = haplotype_blocks(genetic_map, parts)
    flips = rng.integers(2, size=(len(blocks), len(order)), dtype=np.int8)

    def phase(start: int, stop: int) -> None:
        for columns, flip in zip(blocks[start:stop], flips[start:stop]):
            block = alleles[columns]
            first = np.zeros(block.shape[:2], dtype=np.uint32)
            if len(columns) > 1:
                codes = likeliest_pairs(*likely_pairs(block, False, bounds))
                first = (codes >> np.arange(len(columns), dtype=np.uint32)[:, None]) & 1
            exchanged = (block[..., 0] ^ block[..., 1]) & (first ^ flip).astype(np.int8)
            alleles[columns] = block ^ exchanged[..., None]

    run_chunks(phase, len(blocks))
    return np.ascontiguousarray(alleles.transpose(1, 2, 0)[np.argsort(order)])
