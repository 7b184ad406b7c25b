import numpy as np
import pytest
from scipy.special import softmax

from skancestry._kernels import as_matrix
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._mislabelled import _could_be_as_labelled, find_suspects
from skancestry._solvers.panel._resolution import assignment_counts, inseparable_sets


def stocks(n_each, n_snps, spread, seed=0):
    """Calls of three stocks, their labels as shares, and their true allele frequencies."""
    rng = np.random.default_rng(seed)
    frequencies = softmax(spread * rng.normal(size=(2, 3, n_snps)), axis=0)[0]
    Y = np.repeat(np.eye(3), n_each, axis=0)
    return rng.binomial(2, Y @ frequencies).astype(float), Y, frequencies


def test_the_rate_is_close_to_that_of_the_true_frequencies():
    calls, Y, frequencies = stocks(300, 40, 0.2)
    best = (calls @ np.log(frequencies.T) + (2 - calls) @ np.log1p(-frequencies.T)).argmax(axis=1)
    counts = assignment_counts(as_matrix(calls), Y, Families.unrelated(900))
    assert counts.sum(axis=1).tolist() == [300] * 3
    assert 0.5 < counts.trace() / 900 == pytest.approx((best == Y.argmax(axis=1)).mean(), abs=0.04)


def test_relatives_do_not_vouch_for_one_another():
    calls, Y, _ = stocks(50, 600, 0.0)
    X, Y = as_matrix(np.repeat(calls, 3, axis=0)), np.repeat(Y, 3, axis=0)
    clones = Families(np.arange(450) // 3, np.full(450, 1 / 3))
    assert assignment_counts(X, Y, clones).trace() < 450 / 2
    assert assignment_counts(X, Y, Families.unrelated(450)).trace() > 0.8 * 450


def test_a_population_that_is_nearly_one_family_is_not_judged_by_the_rest():
    calls, Y, _ = stocks(30, 300, 0.3)
    codes = np.maximum(np.arange(90) - 28, 0)
    counts = assignment_counts(as_matrix(calls), Y, Families(codes, np.ones(90)))
    assert counts[0].tolist() == [30, 0, 0]


def test_sets_grow_until_none_is_confused_and_one_stray_joins_nothing():
    counts = np.array(
        [
            [50, 42, 8, 0, 0],
            [42, 50, 8, 0, 0],
            [7, 7, 86, 0, 0],
            [1, 0, 0, 3, 0],
            [0, 0, 0, 0, 0],
        ]
    )
    assert inseparable_sets(counts).tolist() == [0, 0, 0, 3, 4]


def test_a_reference_in_the_overlap_is_kept_and_a_stray_is_not():
    calls, Y, frequencies = stocks(100, 200, 0.4)
    # The first lies a little nearer to the second stock than to its own. The next is of the third.
    calls[0] = 2 * np.average(frequencies[:2], axis=0, weights=[0.45, 0.55])
    calls[1] = 2 * frequencies[2]
    X, families = as_matrix(calls), Families.unrelated(300)
    assert _could_be_as_labelled(X, Y, families, np.arange(2)).tolist() == [True, False]
    assert find_suspects(X, Y, families).mislabelled.tolist() == [1]
