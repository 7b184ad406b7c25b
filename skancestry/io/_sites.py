"""What a reader needs to know of the model for which it reads a query."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes


def model_variants(model: Any) -> pd.DataFrame | None:
    """The SNPs of a fitted model, a pipeline or a `Genotypes`, if it knows them."""
    if isinstance(model, Genotypes):
        return model.variants
    return getattr(model[0] if hasattr(model, "steps") else model, "variants_", None)


def keeper_of_frequencies(model: Any) -> Any:
    """The estimator that holds the references' frequencies: a pipeline's last, or a chosen one."""
    model = model[-1] if hasattr(model, "steps") else model
    if getattr(model, "populations_", None) is None and hasattr(model, "estimators_"):
        return model.estimators_[0]
    return model


def model_frequencies(model: Any, variants: pd.DataFrame) -> np.ndarray:
    """The counted allele's frequency in the references at its ``variants``, or else NaN."""
    if isinstance(model, Genotypes):
        return model.matrix.column_moments()[1] / 2
    keeper = keeper_of_frequencies(model)
    if getattr(keeper, "populations_", None) is None or keeper.variants_ is None:
        return np.full(len(variants), np.nan)
    # A pipeline's last step may know only some of the SNPs.
    key = ["chromosome", "position", "counted"]
    known = keeper.variants_[key].assign(mean=keeper.populations_.center).drop_duplicates(key)
    return variants[key].merge(known, how="left")["mean"].to_numpy() / 2
