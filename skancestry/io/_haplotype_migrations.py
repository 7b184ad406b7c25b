"""Convert the stored haplotypes of format version 2 to those of version 3."""

from typing import Any

import numpy as np

from skancestry.io._model_state import Node

# Version 2 padded each population's donors to a multiple of this.
_LANES = 16
# Version 2 shuffled the references of `DBAncestry` in stretches that end at multiples of this many
# cM.
_DEALT_CM = 20.0


def stored_haplotypes_from_version_2(node: Node) -> None:
    fields = node.fields
    if node.tag == "PhasedModel":
        copying = fields.pop("copying").fields
        fields.update(donors=donors_by_row(copying["donors"].fields), rates=copying["rates"])
    elif node.tag == "DBAncestry" and "model_" in fields:
        model = fields["model_"].fields
        if model.get("references") is not None:
            snps = model["haplotypes"].fields["snps"]
            model["stretches"] = _stretches(fields["map_"].fields, snps)


def donors_by_row(donors: dict[str, Any]) -> Node:
    """Build a `DonorPanel` node from version 2's donors, stored by SNP in groups of 16."""
    bits, sizes = donors["bits"], donors["sizes"]
    alleles = np.unpackbits(bits.astype("<u2").view(np.uint8), 1, bitorder="little")
    padded = -(-sizes // _LANES) * _LANES
    is_donor = np.concatenate([np.arange(n) < size for n, size in zip(padded, sizes)])
    by_row = np.packbits(alleles.T[is_donor], axis=1, bitorder="little")
    return Node("DonorPanel", {"bits": by_row, "sizes": sizes, "n_sites": len(bits)})


def _stretches(genetic_map: dict[str, Any], snps: np.ndarray) -> np.ndarray:
    chromosomes = genetic_map["chromosomes"][snps]
    cells = genetic_map["cm"][snps] // _DEALT_CM
    numbers = np.cumsum(np.diff([chromosomes, cells], prepend=0).any(axis=0))
    return np.where(chromosomes < 0, -1, numbers)
