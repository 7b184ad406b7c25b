"""Where the sampler draws a new population from."""

import numpy as np

# Steps of EM for the rough shares that guide the proposals.
_SHARE_SWEEPS = 8


def uniform_proposal(n_populations: int) -> np.ndarray:
    """Row a is the chance of proposing each population in place of a: the same for all others."""
    return (1 - np.eye(n_populations)) / (n_populations - 1)


def similar_proposal(distances: np.ndarray) -> np.ndarray:
    """Propose a population's r-th nearest neighbour in proportion to 1 / r."""
    everyone = np.arange(len(distances))
    neighbours = np.argsort(np.where(everyone[:, None] == everyone, -np.inf, distances))[:, 1:]
    by_rank, proposal = 1 / everyone[1:], np.zeros(distances.shape)
    proposal[everyone[:, None], neighbours] = by_rank / by_rank.sum()
    return proposal


def likely_populations(tables: np.ndarray) -> np.ndarray:
    """Weights that favour the populations in a sample, from its tables (b, b, ...).

    They mix rough shares, fitted by EM as if the windows were unlinked, with each population's
    likelihood as one more great-grandparent, and with a floor that keeps every one within reach.
    """
    n_populations = len(tables)
    shares = np.full(n_populations, 1 / n_populations, dtype=np.float32)
    for _ in range(_SHARE_SWEEPS):
        support = (shares @ tables.reshape(n_populations, -1)).reshape(n_populations, -1)
        support /= shares @ support
        shares = shares * support.mean(axis=1)
    gain = np.log(0.75 + 0.25 * support).sum(axis=1, dtype=float)
    gain = np.exp((gain - gain.max()) * min(1, 50 / support.shape[1]))
    weights = 0.45 * shares + 0.45 * gain / gain.sum() + 0.1 / n_populations
    return weights / weights.sum()
