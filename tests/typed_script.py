"""A user's script, which mypy checks against the package's signatures. It is never run.

mypy reports an ignore comment that is not needed, so each line with one must be an error.
"""

from typing import assert_type

import numpy as np
import pandas as pd

import skancestry
from skancestry import AutoAncestry, Genotypes, Ridge, read_genotypes
from skancestry.feature_selection import FstSelector

# isort: split
from skancestry import Nonsense  # type: ignore[attr-defined]  # noqa: F401
from skancestry.metrics import nonsense  # type: ignore[attr-defined]  # noqa: F401

reference = assert_type(read_genotypes("reference.bed"), Genotypes)
model = assert_type(AutoAncestry(n_jobs=2).fit(reference, reference.labels), AutoAncestry)
shares = assert_type(model.predict(reference[:5]), np.ndarray)
assert_type(model.assess(reference).shares, np.ndarray)
assert_type(model.summary(), str)
assert_type(FstSelector(n_snps=300).fit(reference, reference.labels).get_support(), np.ndarray)
assert_type(skancestry.datasets.make_panel(3, 10), Genotypes)
assert_type(skancestry.metrics.misassigned_share(pd.DataFrame(shares), shares), float)

Ridge(alfa=1.0)  # type: ignore[call-arg]
AutoAncestry(n_jobs="all")  # type: ignore[arg-type]
model.predict_interval(reference, level="95%")  # type: ignore[arg-type]
skancestry.save_model(model)  # type: ignore[call-arg]
skancestry.Rigde()  # type: ignore[attr-defined]
skancestry.model_selection.PopulationKFold(folds=5)  # type: ignore[call-arg]
skancestry.plot.nonsense()  # type: ignore[attr-defined]
