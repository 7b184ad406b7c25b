"""The search for one change of ancestry inside each window."""

import numpy as np

from skancestry._kernels import jit


@jit
def best_breakpoints(
    totals: np.ndarray,
    pair_numbers: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    log_shares: np.ndarray,
    log_breaks: np.ndarray,
) -> np.ndarray:
    """Each window's likeliest (kept, before, after, breakpoint).

    One copy has ancestry ``kept``. The other has ``before`` on the tiles up to the breakpoint, and
    ``after`` from it on; without a change, the breakpoint is the window's stop. ``totals`` are the
    running log-likelihoods of the pairs, in the columns that ``pair_numbers`` gives, and
    ``log_breaks`` the log chances that a given copy redraws its ancestry just before each tile.
    """
    n_states = len(log_shares)
    found = np.zeros((len(starts), 4), np.int64)
    for w in range(len(starts)):
        first = starts[w]
        last = stops[w]
        top = -np.inf
        for kept in range(n_states):
            for cut in range(first + 1, last + 1):
                left = -np.inf
                right = -np.inf
                before = 0
                after = 0
                for state in range(n_states):
                    pair = pair_numbers[kept, state]
                    score = totals[cut, pair] - totals[first, pair] + log_shares[state]
                    # Count both ways of giving the two roles to the two copies.
                    if cut < last or state != kept:
                        score += np.log(2.0)
                    if score > left:
                        left, before = score, state
                    score = totals[last, pair] - totals[cut, pair] + log_shares[state]
                    if score > right:
                        right, after = score, state
                score = log_shares[kept] + left
                if cut < last:
                    score += right + log_breaks[cut]
                else:
                    after = before
                if score > top:
                    top = score
                    found[w, 0] = kept
                    found[w, 1] = before
                    found[w, 2] = after
                    found[w, 3] = cut
    return found
