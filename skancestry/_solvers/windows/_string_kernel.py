"""Label each window of a haplotype by support vector machines on the string kernel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import record, require_memory, run_each
from skancestry._solvers.windows._references import Fold, WindowedHaplotypes, cut
from skancestry._solvers.windows._smoother import LabelSmoother
from skancestry._solvers.windows._string_kernel_loops import elect, string_kernel, train_pairs

# The values of C that are tried. A haplotype's kernel with itself is 1, so these run from a soft
# margin to a nearly hard one.
_PENALTIES = (1.0, 4.0)


@record
@dataclass(frozen=True, eq=False)
class WindowMachines:
    """A machine for each window and pair of populations.

    Attributes
    ----------
    references : WindowedHaplotypes
    duals : ndarray of uint8, shape (n_windows, n_haplotypes, n_populations)
        Each haplotype's coefficient against each population. Only a decision's sign counts, so
        each machine is scaled to a greatest coefficient of 255.
    intercepts : ndarray of shape (n_windows, n_populations, n_populations)
        On the same scale, in favour of the row's population.
    C : float
    smoother : LabelSmoother
    """

    references: WindowedHaplotypes
    duals: np.ndarray
    intercepts: np.ndarray
    C: float
    smoother: LabelSmoother

    @classmethod
    def fit(
        cls,
        references: WindowedHaplotypes,
        folds: list[Fold],
        gaps: np.ndarray,
        C: float | None,
        n_jobs: int | None,
    ) -> WindowMachines:
        """Train the machines. The `folds` train the smoother, and choose C unless it is given."""
        n_windows, n_haplotypes = references.bits.shape[:2]
        b = len(references.bounds) - 1
        require_memory(
            n_windows * b * (n_haplotypes + 4 * b),
            "The support vector machines",
            "Use fewer SNPs or populations, or Multimix.",
        )
        penalties = _PENALTIES if C is None else (float(C),)
        tests = [_label_held_out(references, fold, gaps, penalties, n_jobs) for fold in folds]
        tested = np.concatenate([np.empty((len(penalties), 3, 0), int), *tests], axis=2)
        best = np.count_nonzero(tested[:, 0] == tested[:, 1], axis=1).argmax()
        C = penalties[best]
        references = references.sorted()
        duals = np.empty((n_windows, n_haplotypes, b), np.uint8)
        intercepts = np.empty((n_windows, b, b), np.float32)

        def train(w: int) -> None:
            alleles = _strings(references, w)
            duals[w], intercepts[w] = _machines(_kernel(alleles, alleles), references.bounds, C)

        run_each(train, n_windows, n_jobs)
        return cls(references, duals, intercepts, C, LabelSmoother.fit(tested[best], b))

    def labels(self, haplotypes: np.ndarray) -> np.ndarray:
        """Label each window of a sample's `haplotypes`, (2, n_windows); -1 where it has no call."""
        references = self.references
        points = np.ascontiguousarray(cut(haplotypes, references.columns))
        labels = np.full((2, len(points)), -1)
        for w in np.flatnonzero((points >= 0).any(axis=(1, 2))).tolist():
            kernel = _kernel(points[w], _strings(references, w))
            labels[:, w] = elect(kernel, references.bounds, self.duals[w], self.intercepts[w])
        return labels


def _label_held_out(
    references: WindowedHaplotypes,
    fold: Fold,
    gaps: np.ndarray,
    penalties: tuple[float, ...],
    n_jobs: int | None,
) -> np.ndarray:
    """Label a fold's held-out windows with each value of C.

    Returns the input of `LabelSmoother.fit` for each, (n_penalties, 3, n_labels).
    """
    bounds = np.searchsorted(fold.train, references.bounds)

    def label(number: int) -> list[np.ndarray]:
        alleles = _strings(references, fold.windows[number])
        train = alleles[fold.train]
        kernel = _kernel(train, train)
        tested = _kernel(alleles[fold.test], train)
        return [elect(tested, bounds, *_machines(kernel, bounds, C)) for C in penalties]

    labels = np.stack(run_each(label, len(fold.windows), n_jobs), axis=2)
    follows = (np.diff(fold.windows, prepend=-2) == 1) & np.isfinite(gaps[fold.windows])
    previous = np.where(follows, np.roll(labels, 1, axis=2), -1)
    truth = np.broadcast_to(references.owners[fold.test, None], labels.shape)
    return np.stack([truth, labels, previous], axis=1).reshape(len(penalties), 3, -1)


def _strings(references: WindowedHaplotypes, w: int) -> np.ndarray:
    alleles = references.alleles(slice(w, w + 1), slice(None))[0].view(np.int8)
    return alleles[:, : np.count_nonzero(references.columns[w] >= 0)]


def _kernel(haplotypes: np.ndarray, references: np.ndarray) -> np.ndarray:
    return string_kernel(np.ascontiguousarray(haplotypes), np.ascontiguousarray(references.T))


def _machines(kernel: np.ndarray, bounds: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    duals, intercepts = train_pairs(kernel, bounds, C)
    greatest = np.maximum.reduceat(duals, bounds[:-1])
    scales = 255 / (np.maximum(greatest, greatest.T) + np.eye(len(greatest), dtype=np.float32))
    scaled = duals * np.repeat(scales, np.diff(bounds), axis=0)
    return np.rint(scaled).astype(np.uint8), intercepts * scales
