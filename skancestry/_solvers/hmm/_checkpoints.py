"""Forward-backward in bounded memory."""

from collections.abc import Callable

import numpy as np

from skancestry._kernels._vectors import aligned_zeros

# Each thread may use this many bytes for saved forward messages. Beyond that it keeps checkpoints,
# and recomputes the messages from them.
_SAVED_BYTES = 2**26

Sweep = Callable[[np.ndarray, bool, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


def forward_backward_at(
    sweep: Sweep,
    forward: np.ndarray,
    n_snps: int,
    sites: np.ndarray,
    posteriors: np.ndarray,
) -> None:
    """Fill `posteriors`, which has a row for each of the ascending `sites`.

    ``sweep(snps, is_backward, message, slots, filtered, posteriors)`` carries a message through
    `snps` in place, starting from `forward`, or from ones on the way back.
    """
    n_slots = max(_SAVED_BYTES // forward.nbytes, int(np.sqrt(len(sites))), 1)
    filtered = np.empty((min(n_slots, len(sites)), *forward.shape), np.float32)
    slots = np.full(n_snps, -1)
    slots[sites] = np.arange(len(sites)) % n_slots
    segments = np.split(np.arange(n_snps), sites[n_slots::n_slots])
    checkpoints = []
    for snps in segments:
        checkpoints.append(forward.copy())
        sweep(snps, False, forward, slots, filtered, posteriors)
    backward = aligned_zeros(*forward.shape)
    backward[:] = 1
    for index, snps in reversed(list(enumerate(segments))):
        if index < len(segments) - 1:
            forward[:] = checkpoints[index]
            sweep(snps, False, forward, slots, filtered, posteriors)
        sweep(snps[::-1].copy(), True, backward, slots, filtered, posteriors[index * n_slots :])
