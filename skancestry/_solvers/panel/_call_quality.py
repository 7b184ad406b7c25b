"""How well a sample was typed: its rate of wrong calls, and whether it is two animals' DNA.

Both show against the allele frequencies of the sample's rough shares. The SNPs are counted in bins
of that frequency, folded so that the rarer allele is the counted one.
"""

from __future__ import annotations

import numpy as np

from skancestry._kernels import jit

# A sample is flagged if more of its calls than this are random, which no working assay gives.
MAX_ERROR_RATE = 0.06
# The parts of the calls that may be random, and their prior. Most arrays err in under 0.5%.
_ERROR_RATES = np.array([0.0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 0.99])
_IF_WELL_TYPED = np.array([0.35, 0.3, 0.2, 0.1, 0.03, 0.01, 0.005, 0.002, 0.001, 0.001, 0.001])
_IF_POORLY_TYPED = np.array([0.02, 0.05, 0.1, 0.2, 0.23, 0.18, 0.1, 0.05, 0.03, 0.02, 0.02])
# Poor DNA loses calls before it gives wrong ones, so the call rate predicts poor typing. Where most
# calls are missing, the cause is more likely another chip. A row is a call rate and that chance.
_POOR_TYPING = np.array([[0.5, 0.2], [0.75, 0.7], [0.93, 0.7], [0.985, 0.05]])
# The parts of a genome that may be as far from the panel as an unknown ancestor, and their prior.
_OUTSIDE_PARTS = np.array([0.0, 0.12, 0.25, 0.5, 0.75, 1.0, 1.5])
_OUTSIDE_CHANCES = np.array([0.45, 0.17, 0.15, 0.12, 0.04, 0.05, 0.02])
# A panel of few or close populations cannot show how many alleles it lacks. So a sample may also
# have them at one of these frequencies, each with this prior.
_UNFORESEEN_LOSSES = np.array([0.02, 0.04, 0.08])
_UNFORESEEN_CHANCE = 0.02
# The bins are even in the root of the frequency, since errors show most at the rarest alleles.
_N_BINS = 12
# The largest part of the rarer homozygotes that a first cross lacks, as one of two species does.
_MOST_HETEROSIS = 0.99
# The prior log odds that a sample is two animals' DNA.
_MIXED_DNA_LOG_ODDS = np.log(1e-3)
# The parts of its ambiguous signals that may go uncalled. The others are called heterozygous.
_LOST_PARTS = np.array([1.0, 0.75, 0.5, 0.25])
# The columns of the counts: the three calls, the missing ones, and the mean frequency.
_MISSING = 3
_FREQUENCY = 4


def poor_typing_chance(call_rate: float) -> float:
    """The prior probability of many wrong calls, or of allelic dropout."""
    return float(np.interp(call_rate, _POOR_TYPING[:, 0], _POOR_TYPING[:, 1]))


@jit
def assess_calls(
    calls: np.ndarray, frequencies: np.ndarray, lost_alleles: float, poor_chance: float
) -> tuple[float, bool]:
    """The posterior median of the part of the calls that are random, and whether DNA is mixed.

    An allele that the panel lacks need not be an error: an unknown ancestor has it at the frequency
    `lost_alleles`.
    """
    counts = _binned_calls(calls, frequencies)
    scores = np.empty(len(_ERROR_RATES))
    best = -np.inf
    for i in range(len(scores)):
        scores[i] = -np.inf
        chance = _IF_WELL_TYPED[i] + poor_chance * (_IF_POORLY_TYPED[i] - _IF_WELL_TYPED[i])
        for j in range(len(_OUTSIDE_PARTS)):
            score = _one_animal(counts, _ERROR_RATES[i], _OUTSIDE_PARTS[j] * lost_alleles)
            scores[i] = np.logaddexp(scores[i], score + np.log(chance * _OUTSIDE_CHANCES[j]))
        for lost in _UNFORESEEN_LOSSES:
            score = _one_animal(counts, _ERROR_RATES[i], lost)
            scores[i] = np.logaddexp(scores[i], score + np.log(chance * _UNFORESEEN_CHANCE))
        best = max(best, scores[i])
    total = 0.0
    for i in range(len(scores)):
        total += np.exp(scores[i] - best)
        scores[i] = total
    median = 0
    while scores[median] < total / 2:
        median += 1
    is_mixed = False
    for lost_part in _LOST_PARTS:
        by_calls, by_gaps = _two_animals(counts, lost_part)
        by_calls -= best + np.log(total)
        # Some assays fail in some populations, which mimics the gaps. So each sign must be clear.
        is_mixed |= min(by_calls, by_gaps) > -_MIXED_DNA_LOG_ODDS
    return _ERROR_RATES[median], is_mixed


@jit(fastmath=True)
def _binned_calls(calls: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Each bin's counts of the three calls and of the missing ones, and its mean frequency."""
    # The SNPs' cells are found in a loop of their own, which runs in SIMD lanes.
    cells, folded = np.empty(len(calls), np.uint8), np.empty(len(calls), np.float32)
    one, last_row = np.float32(1), np.float32(_N_BINS - 1)
    for snp in range(len(calls)):
        call, frequency = calls[snp], np.float32(frequencies[snp])
        folded[snp] = rarer = min(frequency, one - frequency)
        snp_row = np.int32(min(np.sqrt(np.float32(2 * _N_BINS**2) * rarer), last_row))
        cells[snp] = 4 * snp_row + ((2 - call if frequency > rarer else call) & _MISSING)
    sizes, sums = np.zeros(4 * _N_BINS), np.zeros(4 * _N_BINS)
    for snp in range(len(calls)):
        sizes[cells[snp]] += 1
        sums[cells[snp]] += folded[snp]
    counts = np.empty((_N_BINS, 5))
    for row in range(_N_BINS):
        n_snps = total = 0.0
        for call in range(4):
            counts[row, call] = sizes[4 * row + call]
            n_snps, total = n_snps + counts[row, call], total + sums[4 * row + call]
        counts[row, _FREQUENCY] = max(total, 1e-6) / max(n_snps, 1.0)
    return counts


@jit
def _one_animal(counts: np.ndarray, error_rate: float, lost: float) -> float:
    """The calls' log-likelihood, at the inbreeding or heterosis that gives their heterozygotes.

    Inbreeding takes a part of the heterozygotes. Unlike parents take a part of the rarer
    homozygotes, since one of them tends to lack that allele.
    """
    expected = heterozygotes = most_added = 1e-9
    for row in range(_N_BINS):
        p = lost + (1 - 2 * lost) * counts[row, _FREQUENCY]
        n_called = counts[row, 0] + counts[row, 1] + counts[row, 2]
        expected += n_called * 2 * p * (1 - p) * (1 - error_rate)
        most_added += n_called * 2 * p * p * (1 - error_rate)
        heterozygotes += counts[row, 1] - n_called * error_rate / 3
    kept = min(max(heterozygotes / expected, 1e-3), 1.0)
    heterosis = min(max((heterozygotes - expected) / most_added, 0.0), _MOST_HETEROSIS)
    value = 0.0
    for row in range(_N_BINS):
        p = lost + (1 - 2 * lost) * counts[row, _FREQUENCY]
        single = kept * 2 * p * (1 - p) + heterosis * 2 * p * p
        chances = 1 - p - single / 2, single, p - single / 2
        for call in range(3):
            value += counts[row, call] * np.log((1 - error_rate) * chances[call] + error_rate / 3)
    return value


@jit
def _two_animals(counts: np.ndarray, lost_part: float) -> tuple[float, float]:
    """The log-likelihood of the calls of an even mixture, and the gain from its missing ones.

    Where just one of the two animals is heterozygous, the signal lies between two genotypes'
    clusters. This part of those is not called, so calls go missing where heterozygotes are common.
    """
    by_calls = n_called = n_snps = callable = 0.0
    for row in range(_N_BINS):
        p = counts[row, _FREQUENCY]
        none, single, both = (1 - p) ** 2, 2 * p * (1 - p), p * p
        clear = 1 - lost_part * 2 * single * (1 - single)
        chances = none * none, clear - none * none - both * both, both * both
        for call in range(3):
            by_calls += counts[row, call] * np.log(0.99 * chances[call] / clear + 0.01 / 3)
        called = counts[row, 0] + counts[row, 1] + counts[row, 2]
        n_called, n_snps = n_called + called, n_snps + called + counts[row, _MISSING]
        callable += (called + counts[row, _MISSING]) * clear
    by_gaps, evenly = 0.0, min(n_called / n_snps, 0.999)
    for row in range(_N_BINS):
        single = 2 * counts[row, _FREQUENCY] * (1 - counts[row, _FREQUENCY])
        chance = min(n_called / callable, 0.999) * (1 - lost_part * 2 * single * (1 - single))
        by_gaps += (counts[row, 0] + counts[row, 1] + counts[row, 2]) * np.log(chance / evenly)
        by_gaps += counts[row, _MISSING] * np.log((1 - chance) / (1 - evenly))
    return by_calls, by_gaps
