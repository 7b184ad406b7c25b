"""Sequencing reads of known genotypes."""

from typing import Any

import numpy as np

from skancestry._estimators._seeds import generator
from skancestry._genotypes import Genotypes
from skancestry._kernels import LikelihoodMatrix, concatenate
from skancestry.datasets._mosaics import with_matrix


def make_reads(
    genotypes: Genotypes, depth: Any = 1.0, *, error_rate: float = 0.01, random_state: Any = 0
) -> Genotypes:
    """Sequence each sample, and return the genotype likelihoods of its reads.

    Parameters
    ----------
    genotypes : Genotypes
        The true genotypes. A missing call gets no reads.
    depth : float or array-like of shape (n_samples,)
        The mean of the Poisson number of reads at a site.
    error_rate : float
        The chance that a read shows the SNP's other allele.
    random_state : int or Generator

    Returns
    -------
    Genotypes
        With likelihoods. ``numpy.asarray`` gives the hard calls: the likeliest genotypes.

    Examples
    --------
    >>> reads = make_reads(Genotypes([[0, 1, 2, np.nan]]), depth=30)
    >>> reads.likelihoods()[0].round(2)
    array([[1., 0., 0.],
           [0., 1., 0.],
           [0., 0., 1.],
           [1., 1., 1.]], dtype=float32)
    """
    depths = np.asarray(depth, float)
    if (
        depths.shape not in [(), (len(genotypes),)]
        or not (np.isfinite(depths) & (depths >= 0)).all()
    ):
        raise ValueError("depth must be a number of at least 0, or one for each sample.")
    if not 0 <= error_rate < 0.5:
        raise ValueError(f"error_rate must be at least 0 and under 0.5, not {error_rate!r}.")
    rng = generator(random_state)
    depths = np.broadcast_to(depths, len(genotypes))
    chance_by_call = np.array([error_rate, 0.5, 1 - error_rate])
    samples = []
    for rows, block in genotypes.matrix.row_blocks():
        for calls, mean in zip(block.calls()[:, None], depths[rows]):
            n_reads = rng.poisson(mean, calls.shape) * (calls >= 0)
            counted = rng.binomial(n_reads, chance_by_call[calls])
            samples.append(LikelihoodMatrix.from_reads(counted, n_reads - counted, error_rate))
    return with_matrix(genotypes, concatenate(samples))
