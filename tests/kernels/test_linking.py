import pickle

import numpy as np
import pytest

from skancestry._kernels._linking import Loop
from skancestry._solvers._simplex import minimize_quadratic


def loop(function):
    """Without the cache on disk, so that each test compiles."""
    return Loop(function, {"nopython": True})


def test_a_called_loop_is_compiled_only_into_its_caller_and_once_for_all_constants():
    @loop
    def scaled(values, factor=1):
        return factor * values.sum()

    @loop
    def caller(values):
        return scaled(values, 2) + scaled(values, factor=3) + scaled(values)

    assert caller(np.arange(4.0)) == 36
    assert not scaled.signatures
    assert len(scaled._called) == 2  # With the factor, and with its default.
    assert scaled(np.arange(4.0), 5) == 30


def test_arrays_and_errors_come_back_from_a_called_loop():
    @loop
    def ones(n):
        if n < 0:
            raise ValueError("below zero")
        return np.ones(n)

    caller = loop(lambda n: ones(n)[1:])
    assert caller(3).tolist() == [1, 1]
    with pytest.raises(ValueError, match="below zero"):
        caller(-1)


def test_a_loop_is_pickled_by_its_name():
    pickled = pickle.dumps(minimize_quadratic)
    assert len(pickled) < 100
    assert pickle.loads(pickled) is minimize_quadratic
