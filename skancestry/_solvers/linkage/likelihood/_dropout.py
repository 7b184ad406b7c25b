"""Heterozygotes that were called as homozygotes, as from one read or a few.

Inbreeding needs no such model: where the two copies are the same haplotype, each chain of the HMM
rightly sees that haplotype. It leaves runs of homozygosity, whereas dropout is even along a genome.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.panel._dropout import READ_ERROR, columns_for_runs, homozygosity_in_runs

# A stretch has enough expected heterozygotes to measure their loss to about a tenth.
_PER_STRETCH = 100
# Breeds differ from Hardy and Weinberg's proportions by less than this.
_MIN_DROPOUT = 0.15
# Few stretches cannot tell dropout from the runs that a second cross has by chance.
_FEW_STRETCHES, _MIN_DROPOUT_IN_FEW = 5, 0.5
# Misread homozygotes show only at SNPs that are expected to be heterozygous less often than this.
_SELDOM = 0.1
# With so many expected heterozygotes, runs are measured to a percent, and a smaller loss shows:
# that of a depth of about 6.
_ENOUGH_FOR_RUNS, _MIN_BEYOND_RUNS = 2000, 0.06


def estimate_dropout(calls: np.ndarray, frequencies: np.ndarray) -> float:
    """The part of the heterozygotes that the calls lack beyond their runs of homozygosity."""
    expected, seen = 2 * frequencies * (1 - frequencies) * (calls >= 0), calls == 1
    total = expected.sum()
    # Inbred lines, with the error that their frequencies allow for, lead one to expect none.
    if total < max(_PER_STRETCH / 2, len(calls) / 1000) or seen.sum() > total:
        return 0.0
    n_stretches = max(int(total / _PER_STRETCH), 1)
    edges = np.searchsorted(expected.cumsum(), np.arange(n_stretches) * total / n_stretches)
    kept = np.quantile(np.add.reduceat(seen, edges, dtype=int), 0.8) * n_stretches / total
    if total < _ENOUGH_FOR_RUNS or not seen.any():
        least = _MIN_DROPOUT if n_stretches >= _FEW_STRETCHES else _MIN_DROPOUT_IN_FEW
        return float(1 - kept) if kept < 1 - least else 0.0
    columns = columns_for_runs(2 * frequencies)
    whole, in_runs, error = np.ravel(
        homozygosity_in_runs(seen[None, columns], expected[None, columns])
    )
    beyond_runs = 1 - (1 - whole) / (1 - in_runs)
    is_clear = kept < 1 - _MIN_DROPOUT or beyond_runs - 2 * error > _MIN_BEYOND_RUNS
    return float(max(1 - kept, beyond_runs)) if is_clear else 0.0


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
