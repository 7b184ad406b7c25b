"""References that would mislead a model."""

from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._sample_order import in_order_of
from skancestry._genotypes import Genotypes
from skancestry._genotypes._arrays import check_matrix, refuse_missing_codes
from skancestry._solvers._targets import targets_of
from skancestry._solvers.panel import _duplicates
from skancestry._solvers.panel._families import find_families, group_names, informative_columns
from skancestry._solvers.panel._mean_mixture import reliable_columns
from skancestry._solvers.panel._means import population_means
from skancestry._solvers.panel._mislabelled import find_suspects
from skancestry._wording import some_of

# The ``problem`` of a row that lists a family.
RELATED = "related"
_COLUMNS = ["sample", "population", "problem", "detail"]


def check_panel(X: Any, y: Any, groups: Any = None) -> pd.DataFrame:
    """List the references that look mislabelled, crossbred or duplicated, and the families.

    Each reference is fitted as a mix of the populations, with its family left out. It is listed if
    it gets far less of its own population than the others of its label do, on evidence that stands
    out in the panel. The genetic models' ``fit`` leaves out those listed as ``mislabelled``.
    Time and memory grow about linearly with the number of references.

    Parameters
    ----------
    X : Genotypes or array-like of shape (n_samples, n_snps)
    y : array-like of shape (n_samples,) or (n_samples, n_populations)
        Labels or shares, as for ``fit``. Unlabelled samples are passed over.
    groups : array-like of shape (n_samples,), optional
        Each sample's family. By default families are found from X.

    Returns
    -------
    DataFrame
        A row per finding, the gravest kind first: ``sample`` (its ID, or else its row number),
        ``population`` (as labelled), ``problem`` and ``detail``. A family has one row, of its
        first member, whose problem is ``related``.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 15, 2000)
    >>> labels = panel.labels.copy()
    >>> labels[0] = "breed3"
    >>> check_panel(panel, labels)[["population", "problem"]]
      population      problem
    0     breed3  mislabelled
    """
    y, groups = in_order_of(X, y, "y"), in_order_of(X, groups, "groups")
    matrix = check_matrix(X)
    names = X.samples if isinstance(X, Genotypes) else getattr(X, "index", None)
    names = np.asarray(names) if hasattr(names, "shape") else np.arange(matrix.shape[0])
    refuse_missing_codes(matrix, must_be_dosages=False)
    targets = targets_of([None] * len(names) if y is None else y, len(names))
    present = targets.shares.any(axis=0)
    Y = targets.shares[np.ix_(targets.labelled, present)]
    classes = targets.classes[present]
    names, labels = names[targets.labelled], classes[Y.argmax(axis=1)]
    matrix = informative_columns(matrix.take(rows=targets.labelled))
    populations = population_means(matrix, Y)
    columns = reliable_columns(populations, matrix.is_dosage)
    if len(columns) == 0:
        raise ValueError("No SNP varies among the references.")

    named = None if groups is None else group_names(groups, len(targets.shares))[targets.labelled]
    families = find_families(matrix, Y, named)
    suspects = find_suspects(matrix, Y, families)
    found = [
        (names[row], labels[row], str(problem), _describe(shares, classes))
        for row, problem, shares in zip(suspects.rows, suspects.problems, suspects.shares)
    ]
    few = columns[: _duplicates.MAX_SNPS]
    repeats = _duplicates.find_duplicates(
        matrix.take(columns=few),
        Y.argmax(axis=1),
        populations.center[few],
        populations.variance[few],
    )
    for row, first, agreement in repeats:
        detail = f"{agreement:.0%} of its calls are those of {names[first]} ({labels[first]})"
        found.append((names[row], labels[row], "duplicated", detail))
    is_original = ~np.isin(np.arange(len(Y)), [row for row, _, _ in repeats])
    for rows in _relatives(families.codes, is_original):
        size = families.weights[rows].sum()
        detail = (
            f"a family of {len(rows):,} with {some_of(names[rows[1:]].tolist())}, "
            f"which counts as {size:.1f} unrelated animals"
        )
        found.append((names[rows[0]], labels[rows[0]], RELATED, detail))
    return pd.DataFrame(found, columns=_COLUMNS)


def _relatives(codes: np.ndarray, is_original: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each family, largest first, except those of one animal's duplicates."""
    sizes = np.bincount(codes, is_original)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [members[code] for code in np.argsort(-sizes, kind="stable") if sizes[code] > 1]


def _describe(shares: np.ndarray, classes: np.ndarray) -> str:
    largest = np.argsort(-shares)[:3]
    shown = [k for k in largest if shares[k] >= min(0.1, shares.max())]
    return "looks " + ", ".join(f"{shares[k]:.0%} {classes[k]}" for k in shown)
