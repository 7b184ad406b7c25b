"""A regression seen through its kernel alone, whole or with a fold held out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from skancestry._kernels import Centered
from skancestry._solvers.regression._references import Folds
from skancestry._solvers.regression.dense._spectrum import Spectrum


@dataclass(frozen=True)
class KernelFold:
    """One cross-validation fold of a kernel regression.

    Dual coefficients A fit ``kernel @ A`` to ``targets``, and predict ``test_kernel @ A``. Both
    kernels are centred on the training rows, whose mean predicts ``offset`` for the test rows.
    """

    kernel: Any
    targets: np.ndarray
    test_kernel: np.ndarray
    test: np.ndarray
    offset: np.ndarray

    def diagonalized(self) -> KernelFold:
        """Return the fold in the basis of the kernel's eigenvectors, largest first."""
        if not isinstance(self.kernel, np.ndarray):
            return self
        spectrum = Spectrum.of_gram(self.kernel)
        U = spectrum.U
        return KernelFold(
            diags_array(spectrum.s),
            U.T @ self.targets,
            self.test_kernel @ U,
            self.test,
            self.offset,
        )


@dataclass(frozen=True)
class ComponentPath:
    """A fold's predictions with k components are ``scores[:, :k] @ loadings[:k]``."""

    scores: np.ndarray
    loadings: np.ndarray
    test: np.ndarray
    offset: np.ndarray


def linear_folds(X: Centered, Y: np.ndarray, folds: Folds) -> Iterator[KernelFold]:
    """Folds of the kernel X Xᵀ, which is not formed where samples outnumber SNPs."""
    for train, test in folds:
        roots, test_roots = X.roots[train], X.roots[test]
        averaging = roots / (roots @ roots)
        mean = averaging @ Y[train]
        targets = Y[train] - np.outer(roots, mean)
        if X.shape[0] <= X.shape[1]:
            kernel = X.gram()[np.ix_(train, train)]
            outer = X.gram()[np.ix_(test, train)]
            means = averaging @ kernel
            for block, its_roots in ((kernel, roots), (outer, test_roots)):
                block -= np.outer(its_roots, means)
                block -= np.outer(block @ averaging, roots)
        else:
            inner = X.take(train)
            spectrum = Spectrum.of(inner)
            kernel = diags_array(spectrum.s)
            targets = spectrum.U.T @ targets
            outer = X.matrix.take(rows=test).dot(inner.t_dot(spectrum.U), inner.mean)
            outer *= test_roots[:, None]
        yield KernelFold(kernel, targets, outer, test, np.outer(test_roots, mean))


def best_component_count(paths: list[ComponentPath], Y: np.ndarray, least: int) -> int:
    """The count of least held-out squared error, from ``least`` up."""
    longest = max(least, *(len(path.loadings) for path in paths))
    errors = np.zeros(longest + 1)
    for path in paths:
        overlaps = (path.scores.T @ path.scores) * (path.loadings @ path.loadings.T)
        gains = ((path.scores.T @ (Y[path.test] - path.offset)) * path.loadings).sum(axis=1)
        steps = 2 * np.tril(overlaps, -1).sum(axis=1) + np.diag(overlaps) - 2 * gains
        errors[1:] += np.cumsum(np.pad(steps, (0, longest - len(steps))))
    # Take the first of any near-ties, so that rounding does not decide.
    return least + int(np.argmax(errors[least:] <= errors[least:].min() + 1e-9 * np.sum(Y**2)))


def held_out_predictions(paths: list[ComponentPath], Y: np.ndarray, count: int) -> np.ndarray:
    """Every row's centred prediction from the fold that held it out."""
    predictions = np.empty_like(Y)
    for path in paths:
        predictions[path.test] = path.scores[:, :count] @ path.loadings[:count]
    return predictions
