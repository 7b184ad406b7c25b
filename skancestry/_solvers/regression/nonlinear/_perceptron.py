"""A perceptron that adjusts estimated shares, trained by scikit-learn and kept as arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.neural_network import MLPRegressor

from skancestry._kernels import record
from skancestry._solvers._simplex import project

# The network sees and adjusts at most this many of a sample's shares, the largest.
_INPUTS = 24
# The shares are multiplied by this in training, since the optimiser's defaults expect inputs of
# about 1.
_INPUT_SCALE = 8
# A smaller training set is repeated up to this many rows.
_LEAST_ROWS = 200


@record
@dataclass(frozen=True, eq=False)
class Perceptron:
    """ReLU layers from a sample's largest shares, in decreasing order, to a change in each."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.weights[:-1], self.biases):
            inputs = np.maximum(inputs @ weights + biases, 0)
        return inputs @ self.weights[-1] + self.biases[-1]

    def adjust(self, shares: np.ndarray) -> np.ndarray:
        """Return the adjusted shares, on the simplex.

        A share of 0 stays 0, since the zeros have no meaningful order to give the network.
        """
        order, largest = _largest(shares)
        changed = np.where(largest > 0, largest + self.forward(largest), -1e3)
        adjusted = np.zeros_like(shares)
        np.put_along_axis(adjusted, order, project(changed), axis=1)
        return adjusted


def train_perceptron(network: MLPRegressor, shares: np.ndarray, true: np.ndarray) -> Perceptron:
    """Fit ``network`` to the errors of the estimated ``shares``."""
    order, largest = _largest(shares)
    errors = (np.take_along_axis(true, order, axis=1) - largest) * (largest > 0)
    scale = errors.std()
    # Early stopping needs some rows to set aside.
    rows = np.arange(max(len(shares), _LEAST_ROWS)) % len(shares)
    network.fit(_INPUT_SCALE * largest[rows], errors[rows] / max(scale, 1e-12))
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0] = _INPUT_SCALE * weights[0]
    weights[-1], biases[-1] = scale * weights[-1], scale * biases[-1]
    return Perceptron(weights, biases)


def _largest(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-shares, axis=1, kind="stable")[:, :_INPUTS]
    return order, np.take_along_axis(shares, order, axis=1)
