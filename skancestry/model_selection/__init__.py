"""Folds, scorers and comparisons for reference panels."""

from skancestry._estimators._panel_check import check_panel
from skancestry.model_selection._compare import Comparison, compare
from skancestry.model_selection._families import find_families
from skancestry.model_selection._scorer import CrossbredScorer
from skancestry.model_selection._splitter import PopulationKFold

__all__ = [
    "Comparison",
    "CrossbredScorer",
    "PopulationKFold",
    "check_panel",
    "compare",
    "find_families",
]
