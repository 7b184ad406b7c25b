"""Breed and ancestry shares from SNP genotypes, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# The module of each estimator. Names load on first use, so that ``skancestry --help`` waits for
# none of them.
_ESTIMATORS = {
    "MMLR": "_estimators.regression._mmlr",
    "PCR": "_estimators.regression._pcr",
    "Ridge": "_estimators.regression._ridge",
    "Lasso": "_estimators.regression._lasso",
    "ElasticNet": "_estimators.regression._elastic_net",
    "CurdsWhey": "_estimators.regression._curds_whey",
    "RRR": "_estimators.regression._rrr",
    "PLS2": "_estimators.regression._pls",
    "KernelPLS": "_estimators.regression._kernel_pls",
    "MRCE": "_estimators.regression._mrce",
    "MTRL": "_estimators.regression._mtrl",
    "MTRLMRCE": "_estimators.regression._mtrl_mrce",
    "MMLRC": "_estimators.regression._mmlrc",
    "HyperLasso": "_estimators.regression._hyperlasso",
    "MultinomialGLM": "_estimators.regression._multinomial",
    "NeuralNetwork": "_estimators.regression._neural_network",
    "FrequencyRegression": "_estimators.regression._frequency_regression",
    "SmartPCA": "_estimators.embedding._smartpca",
    "IPPCA": "_estimators.embedding._ippca",
    "SpectralGEM": "_estimators.embedding._spectral_gem",
    "RBFSVM": "_estimators.embedding._rbf_svm",
    "EthnoPred": "_estimators.embedding._ethnopred",
    "DBAncestry": "_estimators.genetic._db_ancestry",
    "Admixture": "_estimators.genetic._admixture",
    "LinkageHMM": "_estimators.genetic._linkage_hmm",
    "ChromoPainter": "_estimators.genetic._chromopainter",
    "Saber": "_estimators.genetic._saber",
    "Switch": "_estimators.genetic._saber",
    "Hapmix": "_estimators.genetic._hapmix",
    "Hapaa": "_estimators.genetic._hapmix",
    "Lamp": "_estimators.genetic._lamp",
    "WinPop": "_estimators.genetic._winpop",
    "GEDIADMX": "_estimators.genetic._gedi_admx",
    "Multimix": "_estimators.genetic._multimix",
    "PCAdmix": "_estimators.genetic._pcadmix",
    "StringKernelSVM": "_estimators.genetic._string_kernel_svm",
    "LampLD": "_estimators.genetic._lamp_ld",
    "Alloy": "_estimators.genetic._alloy",
    "InfiniteHMM": "_estimators.genetic._infinite_hmm",
    "FragCoag": "_estimators.genetic._frag_coag",
    "AutoAncestry": "_auto",
}
# The module of every public name.
_HOMES = {
    **_ESTIMATORS,
    "AlleleFrequencies": "_genotypes",
    "Genotypes": "_genotypes",
    "PopulationClassifier": "_estimators._classifier",
    "VariantMatcher": "_estimators._variant_matcher",
    "read_genotypes": "io",
    "save_model": "io",
    "load_model": "io",
}
_SUBMODULES = ("datasets", "feature_selection", "io", "metrics", "model_selection", "plot")

# Type checkers see the names as plain imports, and no `__getattr__` that would allow any other.
if TYPE_CHECKING:
    from skancestry import datasets as datasets
    from skancestry import feature_selection as feature_selection
    from skancestry import io as io
    from skancestry import metrics as metrics
    from skancestry import model_selection as model_selection
    from skancestry import plot as plot
    from skancestry._auto import AutoAncestry as AutoAncestry
    from skancestry._estimators._classifier import PopulationClassifier as PopulationClassifier
    from skancestry._estimators._variant_matcher import VariantMatcher as VariantMatcher
    from skancestry._estimators.embedding._ethnopred import EthnoPred as EthnoPred
    from skancestry._estimators.embedding._ippca import IPPCA as IPPCA
    from skancestry._estimators.embedding._rbf_svm import RBFSVM as RBFSVM
    from skancestry._estimators.embedding._smartpca import SmartPCA as SmartPCA
    from skancestry._estimators.embedding._spectral_gem import SpectralGEM as SpectralGEM
    from skancestry._estimators.genetic._admixture import Admixture as Admixture
    from skancestry._estimators.genetic._alloy import Alloy as Alloy
    from skancestry._estimators.genetic._chromopainter import ChromoPainter as ChromoPainter
    from skancestry._estimators.genetic._db_ancestry import DBAncestry as DBAncestry
    from skancestry._estimators.genetic._frag_coag import FragCoag as FragCoag
    from skancestry._estimators.genetic._gedi_admx import GEDIADMX as GEDIADMX
    from skancestry._estimators.genetic._hapmix import Hapaa as Hapaa
    from skancestry._estimators.genetic._hapmix import Hapmix as Hapmix
    from skancestry._estimators.genetic._infinite_hmm import InfiniteHMM as InfiniteHMM
    from skancestry._estimators.genetic._lamp import Lamp as Lamp
    from skancestry._estimators.genetic._lamp_ld import LampLD as LampLD
    from skancestry._estimators.genetic._linkage_hmm import LinkageHMM as LinkageHMM
    from skancestry._estimators.genetic._multimix import Multimix as Multimix
    from skancestry._estimators.genetic._pcadmix import PCAdmix as PCAdmix
    from skancestry._estimators.genetic._saber import Saber as Saber
    from skancestry._estimators.genetic._saber import Switch as Switch
    from skancestry._estimators.genetic._string_kernel_svm import StringKernelSVM as StringKernelSVM
    from skancestry._estimators.genetic._winpop import WinPop as WinPop
    from skancestry._estimators.regression._curds_whey import CurdsWhey as CurdsWhey
    from skancestry._estimators.regression._elastic_net import ElasticNet as ElasticNet
    from skancestry._estimators.regression._frequency_regression import (
        FrequencyRegression as FrequencyRegression,
    )
    from skancestry._estimators.regression._hyperlasso import HyperLasso as HyperLasso
    from skancestry._estimators.regression._kernel_pls import KernelPLS as KernelPLS
    from skancestry._estimators.regression._lasso import Lasso as Lasso
    from skancestry._estimators.regression._mmlr import MMLR as MMLR
    from skancestry._estimators.regression._mmlrc import MMLRC as MMLRC
    from skancestry._estimators.regression._mrce import MRCE as MRCE
    from skancestry._estimators.regression._mtrl import MTRL as MTRL
    from skancestry._estimators.regression._mtrl_mrce import MTRLMRCE as MTRLMRCE
    from skancestry._estimators.regression._multinomial import MultinomialGLM as MultinomialGLM
    from skancestry._estimators.regression._neural_network import NeuralNetwork as NeuralNetwork
    from skancestry._estimators.regression._pcr import PCR as PCR
    from skancestry._estimators.regression._pls import PLS2 as PLS2
    from skancestry._estimators.regression._ridge import Ridge as Ridge
    from skancestry._estimators.regression._rrr import RRR as RRR
    from skancestry._genotypes import AlleleFrequencies as AlleleFrequencies
    from skancestry._genotypes import Genotypes as Genotypes
    from skancestry.io import load_model as load_model
    from skancestry.io import read_genotypes as read_genotypes
    from skancestry.io import save_model as save_model
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
