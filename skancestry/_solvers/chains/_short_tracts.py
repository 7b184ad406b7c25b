"""Hapaa's filter of tracts that are too short to be believed."""

import numpy as np

# A tract is removed if its length is below this quantile of the expected tract lengths.
_TAIL = 0.05


def without_short_tracts(path: np.ndarray, gaps: np.ndarray, generations: float) -> np.ndarray:
    """Give each window of a short tract to the nearest long one on its chromosome.

    `gaps` are the cM before each window. A tract that a chromosome's end cuts short is kept.
    """
    is_start = np.isinf(gaps)
    places = np.cumsum(np.where(is_start, 0, gaps))
    opens = is_start | (np.diff(path, prepend=-1) != 0)
    firsts = np.flatnonzero(opens)
    nexts = np.append(firsts[1:], 0)
    # A tract's ends lie halfway to the windows on either side.
    lengths = places[nexts - 1] - places[firsts] + (gaps[firsts] + gaps[nexts]) / 2
    is_kept = (lengths >= -100 * np.log1p(-_TAIL) / generations)[np.cumsum(opens) - 1]
    kept, dropped = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
    after = np.searchsorted(kept, dropped)
    left, right = kept[after - 1], kept[after]
    is_left_nearer = places[dropped] - places[left] <= places[right] - places[dropped]
    filtered = path.copy()
    filtered[dropped] = path[np.where(is_left_nearer, left, right)]
    return filtered
