"""Claims of ancestry, with their populations spelled as a model spells them."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skancestry.io._labels import read_claims
from skancestry.io._samples import name_key


def read_ancestry(
    path: str | os.PathLike[str], samples: Sequence[str], populations: Sequence[str]
) -> np.ndarray | pd.DataFrame:
    """Read labels as `read_labels` does, and respell them as the model's ``populations``.

    Case, accents and spacing may differ.
    """
    spelling = {name_key(name): name for name in populations}

    def spelled(name: str | None) -> str | None:
        return name if name is None or name in populations else spelling.get(name_key(name), name)

    labels = read_claims(path, samples, populations)
    if isinstance(labels, pd.DataFrame):
        return labels.rename(columns=spelled)
    return np.array([spelled(name) for name in labels], dtype=object)
