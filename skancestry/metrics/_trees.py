"""Family trees read from ancestral levels, and accuracy tree by tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skancestry._solvers.validation._breeding import TREES
from skancestry.metrics._inputs import estimate_frame, paired_shares
from skancestry.metrics._levels import LEVEL_SHARES, LEVELS, assign_levels, level_quartiles

# The ancestors in a family tree, and so the most populations that it can hold.
_GREAT_GRANDPARENTS = 8


class AncestorROC(NamedTuple):
    """A ROC curve and the area under it."""

    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    area: float


def _largest_first(shares: np.ndarray) -> np.ndarray:
    """Sort each row downwards, padded with zeros to at least a tree's eight shares."""
    padding = max(_GREAT_GRANDPARENTS - shares.shape[1], 0)
    return np.pad(-np.sort(-shares, axis=1), ((0, 0), (0, padding)))


def _tree_profiles() -> dict[tuple[float, ...], str]:
    """Name the trees that have each list of shares, largest first."""
    trees: dict[tuple[float, ...], list[str]] = {}
    for tree in TREES:
        counts = sorted(Counter(tree).values(), reverse=True)
        counts += [0] * (_GREAT_GRANDPARENTS - len(counts))
        trees.setdefault(tuple(count / len(tree) for count in counts), []).append(tree)
    return {profile: " or ".join(names) for profile, names in trees.items()}


def _distances(shares: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Return the L1 distance from each sample's sorted shares to each tree's."""
    first, rest = np.split(_largest_first(shares), [_GREAT_GRANDPARENTS], axis=1)
    return np.abs(first[:, None] - profiles).sum(axis=2) + rest.sum(axis=1, keepdims=True)


def infer_trees(y_pred: ArrayLike, cutoffs: ArrayLike) -> pd.DataFrame:
    """Infer each sample's family tree from how many ancestors it has at each level.

    Two of the 11 trees have the same counts, two grandparents and four
    great-grandparents, so they are reported together as
    ``"AABBCDEF or AABCDDEF"``. :class:`~skancestry.DBAncestry` can tell them apart.

    Parameters
    ----------
    y_pred : array-like of shape (n_samples, n_populations)
        Estimated shares.
    cutoffs : array-like of shape (4,)
        From :func:`level_cutoffs`.

    Returns
    -------
    DataFrame
        A row a sample: the ``tree``, whether the counts are ``exact`` for it,
        and the count at each level above none. Counts that fit no tree get the
        nearest one; among equally near trees the shares themselves decide.

    Examples
    --------
    >>> infer_trees([[0.45, 0.27, 0.27, 0.01]], [0.02, 0.17, 0.29, 0.53])
           tree  exact  great-grandparent  grandparent  parent  purebred
    0  AAAABBCC   True                  0            2       1         0
    """
    estimated = estimate_frame(y_pred)
    levels = assign_levels(estimated, cutoffs)
    names = _tree_profiles()
    profiles = np.array(list(names))
    by_level = _distances(np.take(LEVEL_SHARES, levels), profiles)
    nearest = by_level == by_level.min(axis=1, keepdims=True)
    choice = np.where(nearest, _distances(estimated.to_numpy(), profiles), np.inf).argmin(axis=1)
    columns = {"tree": np.take(list(names.values()), choice), "exact": by_level.min(axis=1) == 0}
    counts = {name: (levels == level).sum(axis=1) for level, name in enumerate(LEVELS) if level}
    return pd.DataFrame(columns | counts, index=estimated.index)


def split_by_tree(
    y_true: ArrayLike, y_pred: ArrayLike, trees: ArrayLike
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield the name, true shares and estimates of each tree's samples, then of all."""
    true, estimated = paired_shares(y_true, y_pred)
    names = np.asarray(trees, dtype=str)
    if names.shape != np.shape(y_pred)[:1]:
        raise ValueError(
            f"trees must name the tree of each of the {np.shape(y_pred)[0]} samples; "
            f"got shape {names.shape}."
        )
    names = names[true.index]
    for name in np.unique(names):
        yield str(name), true[names == name], estimated[names == name]
    yield "all", true, estimated


def tree_medians(y_true: ArrayLike, y_pred: ArrayLike, trees: ArrayLike) -> pd.DataFrame:
    """Return the median estimate at each true level, for each tree and overall.

    Parameters
    ----------
    y_true, y_pred : array-like
        As in :func:`level_quartiles`.
    trees : array-like of shape (n_samples,)
        The name of the true tree of each row of ``y_true``.

    Returns
    -------
    DataFrame
        A row a tree and a last row ``"all"``; a column a level.

    Examples
    --------
    >>> true, found = [[1, 0], [0.5, 0.5]], [[0.9, 0.1], [0.4, 0.6]]
    >>> tree_medians(true, found, ["AAAAAAAA", "AAAABBBB"])["purebred"].to_dict()
    {'AAAAAAAA': 0.9, 'AAAABBBB': nan, 'all': 0.9}
    """
    medians = {
        name: level_quartiles(true, estimated)["median"]
        for name, true, estimated in split_by_tree(y_true, y_pred, trees)
    }
    return pd.DataFrame(medians).T.rename_axis("tree")


def ancestor_roc(y_true: ArrayLike, y_pred: ArrayLike) -> AncestorROC:
    """Return the ROC curve for "is this population an ancestor", pooled over populations.

    Each pair of a sample and a population is one case. It is positive if the
    true share is above 0, and is ranked by its estimate.

    Parameters
    ----------
    y_true, y_pred : array-like
        As in :func:`level_quartiles`. ``y_pred`` may also hold each
        population's probability of being an ancestor.

    Returns
    -------
    false_positive_rate, true_positive_rate : ndarray
        The curve. NaN if every population is an ancestor of every sample.
    area : float
        The chance that an ancestor has a larger estimate than a population
        that is none, with ties counting half.

    Examples
    --------
    >>> ancestor_roc([[0.5, 0.5, 0]], [[0.7, 0.1, 0.2]]).area
    0.5
    """
    # This import is slow, and the commands load this module without calling this function.
    from sklearn.metrics import auc, roc_curve

    true, estimated = paired_shares(y_true, y_pred)
    is_ancestor = true.to_numpy().ravel() > 0
    if is_ancestor.all():
        return AncestorROC(np.full(1, np.nan), np.full(1, np.nan), np.nan)
    false_rate, true_rate, _ = roc_curve(is_ancestor, estimated.to_numpy().ravel())
    return AncestorROC(false_rate, true_rate, float(auc(false_rate, true_rate)))


def ancestor_auc_by_tree(y_true: ArrayLike, y_pred: ArrayLike, trees: ArrayLike) -> pd.Series:
    """Return the area under :func:`ancestor_roc` for each tree and overall.

    Parameters
    ----------
    y_true, y_pred, trees : array-like
        As in :func:`tree_medians`.

    Returns
    -------
    Series
        By tree, with a last entry ``"all"``.

    Examples
    --------
    >>> true, found = [[1, 0, 0], [0.5, 0.5, 0]], [[0.9, 0.1, 0], [0.7, 0.1, 0.2]]
    >>> ancestor_auc_by_tree(true, found, ["AAAAAAAA", "AAAABBBB"]).round(2).to_dict()
    {'AAAAAAAA': 1.0, 'AAAABBBB': 0.5, 'all': 0.83}
    """
    areas = {
        name: ancestor_roc(true, estimated).area
        for name, true, estimated in split_by_tree(y_true, y_pred, trees)
    }
    return pd.Series(areas, name="area").rename_axis("tree")
