"""Faults of typing, simulated on arrays of dosages in which NaN is a missing call."""

import numpy as np


def with_wrong_calls(dosages, rate, seed=10):
    """A part of the calls are drawn at random. In a failed well, all are."""
    rng, dosages = np.random.default_rng(seed), np.asarray(dosages, float)
    return np.where(rng.random(dosages.shape) < rate, rng.integers(3, size=dosages.shape), dosages)


def with_lost_heterozygotes(dosages, rate, seed=11):
    """A part of the heterozygotes show only one of their alleles."""
    rng, dosages = np.random.default_rng(seed), np.asarray(dosages, float)
    is_lost = (dosages == 1) & (rng.random(dosages.shape) < rate)
    return np.where(is_lost, 2 * rng.integers(2, size=dosages.shape), dosages)


def with_gaps(dosages, rate, seed=12):
    dosages = np.asarray(dosages, float)
    return np.where(np.random.default_rng(seed).random(dosages.shape) < rate, np.nan, dosages)


def mixed_dna(first, second):
    """Two animals in one well. A signal between two genotypes' clusters is not called."""
    mean = (np.asarray(first, float) + np.asarray(second, float)) / 2
    return np.where(mean % 1 == 0, mean, np.nan)
