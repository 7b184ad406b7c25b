"""The references as `DBAncestry` keeps them, and their haplotypes at a sample's few SNPs."""

from dataclasses import dataclass, replace

import numpy as np

from skancestry._genotypes._genetic_map import UNMAPPED, GeneticMap
from skancestry._kernels import PackedMatrix, record
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.phasing._blocks import (
    BlockCounts,
    block_starts,
    count_blocks,
    join_blocks,
)
from skancestry._solvers.phasing._donor_panel import DEALT_CM, dealt_stretches
from skancestry._solvers.scorers._block_haplotypes import HaplotypeModel

# Haplotypes are recounted only for a sample up to this call rate. One with a higher rate has enough
# calls in the model's own blocks.
_MAX_RECOUNTED_CALL_RATE = 0.4
# Nor are they recounted above this many calls per cM, where longer blocks gain little and take long
# to count.
_MAX_RECOUNTED_CALLS_PER_CM = 3.0
# The most recounted blocks that are cached, which bounds their memory.
_MAX_REMEMBERED_BLOCKS = 10_000


@record
@dataclass(frozen=True, eq=False, kw_only=True)
class PedigreeModel(HaplotypeModel):
    """Smoothed haplotype counts, with the corrections that were learned on held-out references.

    ``resemblance[a, b]`` is the part of population a's windows that look like population b's.
    Neighbouring blocks and windows are not independent, so likelihoods are raised to ``power``
    before they are mixed by it, and to ``mixed_power`` after.
    A dense panel keeps purebred ``references`` without missing calls, in the order of
    ``haplotypes.snps``, with their ``populations``. ``stretches`` numbers the stretch of each of
    those SNPs, and the rows are shuffled anew for every stretch.
    """

    resemblance: np.ndarray
    power: float = 1.0
    mixed_power: float = 1.0
    references: PackedMatrix | None = None
    populations: np.ndarray | None = None
    stretches: np.ndarray | None = None


def stretches_of(genetic_map: GeneticMap) -> np.ndarray:
    """The number of the dealt stretch that each SNP lies in, or `UNMAPPED`."""
    stretches = np.full(len(genetic_map.cm), UNMAPPED)
    if len(genetic_map.unmapped) < len(stretches):
        windows = Windows.along(genetic_map, DEALT_CM)
        stretches[windows.snps] = dealt_stretches(windows.places)
    return stretches


class Recounter:
    """Recounts haplotypes for a sample that has only a call or two in each of the model's blocks.

    Samples typed on one chip share most of their blocks, so the counts are cached.
    """

    def __init__(self, model: PedigreeModel, genetic_map: GeneticMap) -> None:
        self.model = model
        self.max_calls = min(
            _MAX_RECOUNTED_CALL_RATE * len(model.cm),
            _MAX_RECOUNTED_CALLS_PER_CM * genetic_map.length(),
        )
        self._counted: dict[bytes, BlockCounts] = {}

    def is_low_density(self, calls: np.ndarray) -> bool:
        return self.model.references is not None and (calls >= 0).sum() <= self.max_calls

    def at(self, sites: np.ndarray) -> PedigreeModel:
        """Return the model restricted to `sites`, which index the whole model's SNPs."""
        model = self.model
        assert model.references is not None and model.populations is not None
        assert model.stretches is not None
        blocks = np.split(sites, block_starts(model.stretches[sites], model.cm[sites])[1:-1])
        keys = [block.tobytes() for block in blocks]
        counted = {key: self._counted[key] for key in keys if key in self._counted}
        if new := {key: block for key, block in zip(keys, blocks) if key not in counted}:
            found = count_blocks(
                model.references, model.populations, len(model.resemblance), list(new.values())
            )
            counted.update(zip(new, found))
            if len(self._counted) < _MAX_REMEMBERED_BLOCKS:
                self._counted.update(counted)
        return replace(
            model,
            haplotypes=join_blocks(blocks, [counted[key] for key in keys]),
            allele_frequencies=model.allele_frequencies.take(sites, axis=1),
            cm=model.cm[sites],
        )
