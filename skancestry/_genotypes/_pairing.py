"""Find each of a model's variants in a query, by its ID or its position."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skancestry._genotypes._alleles import CONFLICT, AlleleComparison
from skancestry._genotypes._chromosomes import NO_CHROMOSOME, chromosome_name
from skancestry._genotypes._variants import NO_ID, encode, folded_ids

# At most this many records with the same ID or position are tried, which bounds the size of the
# join.
_MAX_CANDIDATES = 8

Rows = NDArray[np.intp]


def pair_variants(
    reference: pd.DataFrame, query: pd.DataFrame, alleles: AlleleComparison
) -> tuple[Rows, Rows, NDArray[np.bool_], NDArray[np.bool_]]:
    """Find at most one query column for each row of the reference.

    Returns the rows, their columns, which were paired by position, and which are
    at different positions in the two tables.
    """
    n = len(reference)
    names = ["chromosome", "id", "position"]
    both = pd.concat([reference[names], query[names]], ignore_index=True)
    ids = _id_keys(both)
    places = _place_keys(both)
    model_places, query_places = places[:n], places[n:]
    by_id = _join(_distinct(ids[:n], model_places), _distinct(ids[n:], query_places))
    by_place = _join(model_places, query_places)

    if by_id.shape[1] and (_counts_lines(model_places) or _counts_lines(query_places)):
        by_place = by_place[:, :0]

    def is_moved(pairs: Rows) -> NDArray[np.bool_]:
        here, there = model_places[pairs[0]], query_places[pairs[1]]
        return (here != there) & (here >= 0) & (there >= 0)

    def n_compatible(pairs: Rows) -> int:
        return len(pd.unique(pairs[0, alleles.relate(*pairs).compatible]))

    # If most IDs are at other positions, the genome builds differ or the IDs only number each
    # file's lines. One of the two keys then misleads, so keep the one under which more alleles
    # agree.
    if 2 * is_moved(by_id).sum() > by_id.shape[1]:
        if n_compatible(by_id) >= n_compatible(by_place):
            by_place = by_place[:, :0]
        else:
            by_id = by_id[:, :0]

    pairs = np.hstack([by_id, by_place])
    by_position = np.arange(pairs.shape[1]) >= by_id.shape[1]
    relations = alleles.relate(*pairs)
    best_first = np.lexsort(
        (
            relations.direct == CONFLICT,
            -relations.n_named,
            by_position,
            ~relations.compatible,
            pairs[0],
        )
    )
    best = best_first[np.diff(pairs[0, best_first], prepend=-1) > 0]
    return pairs[0, best], pairs[1, best], by_position[best], is_moved(pairs)[best]


def _id_keys(variants: pd.DataFrame) -> Rows:
    ids = folded_ids(variants["id"])
    keys, _ = pd.factorize(ids)
    return np.where((ids == NO_ID) | (ids == ""), -1, keys)


def _place_keys(variants: pd.DataFrame) -> Rows:
    chromosomes, names = encode(variants["chromosome"], chromosome_name)
    positions = variants["position"].fillna(0).to_numpy(np.int64)
    keys = chromosomes * (positions.max() + 1) + positions
    return np.where((chromosomes == names.index(NO_CHROMOSOME)) | (positions <= 0), -1, keys)


def _counts_lines(places: Rows) -> bool:
    """Return whether the positions are 1, 2, 3 and so on, and so only number the file's lines."""
    return len(places) > 2 and bool(np.mean(np.diff(places) == 1) > 0.5)


def _distinct(ids: Rows, places: Rows) -> Rows:
    """Blank out repeated IDs, unless all their records are at one known place."""
    repeated = np.flatnonzero(pd.Index(ids).duplicated(keep=False) & (ids >= 0))
    groups = pd.Series(places[repeated]).groupby(ids[repeated])
    first, last = groups.transform("min"), groups.transform("max")
    ids = ids.copy()
    ids[repeated[(first != last) | (first < 0)]] = -1
    return ids


def _join(left: Rows, right: Rows) -> Rows:
    """Return the (2, n_pairs) indices of equal keys; a negative key equals none."""
    order = np.argsort(right, kind="stable")
    start = np.searchsorted(right[order], left)
    count = np.searchsorted(right[order], left, side="right") - start
    count = np.where(left < 0, 0, np.minimum(count, _MAX_CANDIDATES))
    rows = np.repeat(np.arange(len(left)), count)
    rank = np.arange(len(rows)) - (np.cumsum(count) - count)[rows]
    return np.stack([rows, order[start[rows] + rank]])
