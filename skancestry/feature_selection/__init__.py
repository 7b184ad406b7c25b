"""Transformers that choose SNPs, and keep a `Genotypes` packed with its variants attached."""

from skancestry.feature_selection._fst import FstSelector
from skancestry.feature_selection._linkage import LDPruner, VIFPruner
from skancestry.feature_selection._merger import SNPMerger
from skancestry.feature_selection._panel import PanelSelector
from skancestry.feature_selection._quality import QualityFilter
from skancestry.feature_selection._spacing import SpacingSelector

__all__ = [
    "FstSelector",
    "LDPruner",
    "PanelSelector",
    "QualityFilter",
    "SNPMerger",
    "SpacingSelector",
    "VIFPruner",
]
