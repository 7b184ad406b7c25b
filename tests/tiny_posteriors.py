"""States and likelihoods of the linkage model on a few windows, and plain versions of its HMMs.

``tables`` always has shape (n_windows, n_sources, n_sources), and ``gaps`` are in cM.
"""

import numpy as np

from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.linkage._state import STATE, UNITS, complete, tree_states
from skancestry._solvers.linkage.likelihood._evaluation import Weights, make_likelihood
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._homozygosity import NO_HOMOZYGOSITY


def genome_of(gaps, window_size=0.0):
    """One SNP a window."""
    n = len(gaps)
    windows = Windows(np.arange(n), np.arange(n + 1), np.array(gaps, float), np.zeros(n), None)
    return Genome(windows, window_size, is_exact=True)


def laid(genome, tables):
    return genome.layout.lay(np.moveaxis(tables, 0, -1), 1)


def linked_likelihood(genome, tables, far=None, **changes):
    """The tracts' likelihood alone. The `far` tables are those of the greatest distance."""
    near = laid(genome, tables)
    far = near if far is None else laid(genome, far)
    changes.setdefault("blend", np.ones(genome.layout.shape, np.float32))
    linked = genome.linked._replace(near=near, far=far, far_distance=1.0, **changes)
    return make_likelihood(linked, genome.unlinked, NO_HOMOZYGOSITY, Weights())


def tree(slots, distance=0):
    states = tree_states(np.array([slots]))
    states["distance"] = distance
    complete(states[0])
    return states[0]


def mixture(units, rate, distance=0):
    """From each parent's units of each source, of shape (2, n_sources)."""
    units = np.asarray(units)
    states, present = np.zeros(1, STATE), np.flatnonzero(units.sum(axis=0))
    assert (units.sum(axis=1) == UNITS).all()
    states["size"], states["rate"], states["distance"] = len(present), rate, distance
    states["populations"][0, : len(present)] = present
    states["units"][0, :, : len(present)] = units[:, present]
    complete(states[0])
    return states[0]


def meiosis_steps(gaps):
    """For each window, the chance that a copy moves between any two of four great-grandparents."""
    return [
        (1 - r) * np.kron(np.eye(2), [[1 - r, r], [r, 1 - r]])
        + r * np.kron(1 - np.eye(2), np.full((2, 2), 0.5))
        for r in (1 - np.exp(-np.asarray(gaps) / 50)) / 2
    ]


def redraw_steps(gaps, shares, generations):
    """The same for a copy whose source is redrawn by its parent's `shares`."""
    kept = np.exp(-generations * np.asarray(gaps) / 100)
    return [each * np.eye(len(shares)) + (1 - each) * np.asarray(shares) for each in kept]


def tree_likelihoods(tables, gaps, slots):
    """That of each row of eight great-grandparents."""
    weights = np.full((len(slots), 16), 1 / 16)
    for table, step in zip(tables, meiosis_steps(gaps)):
        emissions = table[slots[:, :4, None], slots[:, None, 4:]].reshape(-1, 16)
        weights = weights @ np.kron(step, step) * emissions
    return weights.sum(axis=1)


def mixture_likelihood(tables, gaps, shares, generations):
    """That of two parents with these `shares`, of shape (2, n_sources)."""
    weights = np.outer(*shares)
    steps = (redraw_steps(gaps, own, generations) for own in shares)
    for table, first, second in zip(tables, *steps):
        weights = first.T @ weights @ second * table
    return weights.sum()
