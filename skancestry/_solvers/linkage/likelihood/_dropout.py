"""Heterozygotes that were called as homozygotes, as from one read or a few.

Inbreeding needs no such model: where the two copies are the same haplotype, each chain of the HMM
rightly sees that haplotype. It leaves runs of homozygosity, whereas dropout is even along a genome.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import thinned
from skancestry._solvers.panel._dropout import READ_ERROR, homozygosity_in_runs

# So many calls measure the loss to about a percent, and are close enough together to show runs.
_MAX_SITES = 16_384
# Without dropout, the part of the heterozygotes that is lost still varies by this much.
_USUAL_SD = 0.04
# With dropout, its prior has this mean and standard deviation.
_DROPOUT_MEAN = 0.25
_DROPOUT_SD = 0.3
# A smaller loss does no harm, and certain calls are quicker to score.
_MIN_DROPOUT = 0.07
# Inbred lines lead one to expect fewer heterozygotes than this a call, and so show no loss.
_MIN_HETEROZYGOSITY = 0.01
# Unlike parents add up to twice their populations' variance to the chance of a heterozygote, and
# tracts of one population take as much away. This is the prior's standard deviation of that factor.
_HETEROSIS_SD = 1.5
# Misread homozygotes show only at SNPs that are expected to be heterozygous less often than this.
_SELDOM = 0.1


def estimate_dropout(
    sample: Sample, frequencies: np.ndarray, shares: np.ndarray, inbreeding: float, chance: float
) -> float:
    """The posterior mean of the part of the heterozygotes that were lost in typing.

    The sample has these rough `shares` of populations with these `frequencies` and `inbreeding`.
    `chance` is the prior probability of any such loss.
    """
    if not len(sites := thinned(sample.informative, _MAX_SITES)):
        return 0.0
    is_heterozygous = sample.calls[sites] == 1
    expected, kept, variance = _fit_heterozygosity(is_heterozygous, frequencies, shares, sites)
    if expected.mean() < _MIN_HETEROZYGOSITY or 1 - kept < _MIN_DROPOUT:
        return 0.0
    _, in_runs, error = np.ravel(homozygosity_in_runs(is_heterozygous[None], expected[None]))
    by_descent = min(max(in_runs - error, inbreeding), 0.99)
    lost, variance = 1 - kept / (1 - by_descent), variance / (1 - by_descent) ** 2
    without, within = variance + _USUAL_SD**2, variance + _DROPOUT_SD**2
    log_odds = np.log(chance / (1 - chance) * np.sqrt(without / within))
    log_odds += lost**2 / without / 2 - (lost - _DROPOUT_MEAN) ** 2 / within / 2
    if_any = lost + (_DROPOUT_MEAN - lost) * variance / within
    dropout = min(if_any / (1 + np.exp(-log_odds)), 1.0)
    return float(dropout) if dropout >= _MIN_DROPOUT else 0.0


@jit(fastmath=True)
def _fit_heterozygosity(
    is_heterozygous: np.ndarray, frequencies: np.ndarray, shares: np.ndarray, sites: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Regress the heterozygotes on those of the blend, and on the populations' variance.

    The second term keeps a first cross from hiding its losses. Returns the chance of a heterozygote
    at each site without any loss, the part of those that were kept, and the variance of that part.
    """
    means, squares = np.zeros(len(sites), np.float32), np.zeros(len(sites), np.float32)
    for k in range(len(shares)):
        for i in range(len(sites) if shares[k] else 0):
            p = frequencies[k, sites[i]]
            means[i] += shares[k] * p
            squares[i] += shares[k] * p * p
    hh = hv = hy = vy = 1e-9
    vv = 1 / _HETEROSIS_SD**2
    for i in range(len(sites)):
        h, v = 2 * means[i] * (1 - means[i]), squares[i] - means[i] * means[i]
        weight = 1 / (h * (1 - h) + 0.02)
        hh, hv, vv = hh + weight * h * h, hv + weight * h * v, vv + weight * v * v
        hy, vy = hy + weight * h * is_heterozygous[i], vy + weight * v * is_heterozygous[i]
    determinant = hh * vv - hv * hv
    kept = (hy * vv - vy * hv) / determinant
    heterosis = min(max((vy * hh - hy * hv) / determinant / max(kept, 0.1), -2.0), 2.0)
    kept = hy / (hh + heterosis * hv)
    for i in range(len(sites)):
        squares[i] = 2 * means[i] * (1 - means[i]) + heterosis * (squares[i] - means[i] * means[i])
    return squares, kept, vv / determinant * max(kept, 0.05)


def with_dropout(sample: Sample, dropout: float, frequencies: np.ndarray) -> Sample:
    """A homozygous call may be a heterozygote that lost either allele, and any may be misread.

    One wrong read among a few makes a homozygote look heterozygous. How often shows where
    `frequencies` leave few heterozygotes to expect, and such calls have hidden as many losses.
    """
    is_called = sample.calls >= 0
    expected, seen = (2 * frequencies * (1 - frequencies))[is_called], sample.calls[is_called] == 1
    false = 0.0
    if expected.min() < _SELDOM < expected.max():
        false = max(np.polyfit(expected, seen, 1, w=(expected + READ_ERROR) ** -0.5)[1], 0)
    kept = max(1 - dropout - false * (1 / expected.mean() - 1), (1 - dropout) / 2)
    lost, wrong, misread = (1 - kept) / 2, READ_ERROR * dropout, min(false / max(kept, 1e-3), 0.5)
    table = np.array([[1, misread, wrong, 1], [lost, 1, lost, 1], [wrong, misread, 1, 1]], "f4")
    return replace(sample, likelihoods=table.take(sample.calls, axis=1), haplotypes=None)
