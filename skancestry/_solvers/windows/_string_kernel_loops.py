"""The string kernel of haplotypes, and one-against-one support vector machines on it."""

import numpy as np

from skancestry._kernels import jit

# Training stops once the optimality conditions are violated by less than this. The margin is 1.
_TOLERANCE = 0.01


@jit
def string_kernel(haplotypes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The share of intervals on which each of (n, m) haplotypes matches each of (m, N) references.

    Both are int8, and m is at most 255, so that the counts fit 16 bits. A haplotype's missing
    alleles are left out of both strings.
    """
    n_references = references.shape[1]
    kernel = np.empty((len(haplotypes), n_references), np.float32)
    runs = np.empty(n_references, np.int16)
    totals = np.empty(n_references, np.int16)
    for row in range(len(haplotypes)):
        for i in range(n_references):
            runs[i], totals[i] = 0, 0
        n_called, n_intervals = 0, 0
        for snp in range(haplotypes.shape[1]):
            allele = haplotypes[row, snp]
            if allele >= 0:
                n_called += 1
                n_intervals += n_called
                for i in range(n_references):
                    # Multiply instead of branching, since a branch would be vectorised only with
                    # AVX-512's masks.
                    run = np.int16((runs[i] + 1) * (references[snp, i] == allele))
                    runs[i] = run
                    totals[i] += run
        scale = np.float32(1 / max(n_intervals, 1))
        for i in range(n_references):
            kernel[row, i] = totals[i] * scale
    return kernel


@jit(fastmath=True)
def train_pairs(kernel: np.ndarray, bounds: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Train a machine for each pair of the classes that `bounds` delimits, by SMO.

    Returns each row's dual coefficient against each class, (N, b), and the intercepts, (b, b).
    The two classes of a pair weigh the same in its loss, whatever their sizes.
    """
    n_classes = len(bounds) - 1
    duals = np.zeros((len(kernel), n_classes), np.float32)
    intercepts = np.zeros((n_classes, n_classes), np.float32)
    for first in range(n_classes):
        for second in range(first):
            n_first = bounds[first + 1] - bounds[first]
            n = n_first + bounds[second + 1] - bounds[second]
            rows, block = np.empty(n, np.uint64), np.empty((n, n), np.float32)
            # The room that each signed coefficient has to rise and to fall, and the residuals.
            rise = np.zeros(n)
            fall = np.zeros(n)
            residuals = np.empty(n, np.float32)
            for i in range(n):
                if i < n_first:
                    rows[i] = bounds[first] + i
                    rise[i] = C * n / (2 * n_first)
                    residuals[i] = 1
                else:
                    rows[i], residuals[i] = bounds[second] + i - n_first, -1
                    fall[i] = C * n / (2 * (n - n_first))
            for i in range(n):
                for j in range(n):
                    block[i, j] = kernel[rows[i], rows[j]]
            while True:
                up = 0
                down = 0
                high = np.float32(-1e30)
                low = np.float32(1e30)
                for i in range(n):
                    if residuals[i] > high and rise[i] > 0:
                        up, high = i, residuals[i]
                    if residuals[i] < low and fall[i] > 0:
                        down, low = i, residuals[i]
                if high - low < _TOLERANCE:
                    break
                curvature = max(block[up, up] + block[down, down] - 2 * block[up, down], 1e-12)
                step = min((high - low) / curvature, rise[up], fall[down])
                rise[up], fall[up] = rise[up] - step, fall[up] + step
                rise[down], fall[down] = rise[down] + step, fall[down] - step
                change = np.float32(step)
                for i in range(n):
                    residuals[i] -= change * (block[up, i] - block[down, i])
            for i in range(n):
                if i < n_first:
                    duals[rows[i], second] = fall[i]
                else:
                    duals[rows[i], first] = rise[i]
            intercepts[first, second] = (high + low) / 2
            intercepts[second, first] = -(high + low) / 2
    return duals, intercepts


@jit(fastmath=True)
def elect(
    kernel: np.ndarray, bounds: np.ndarray, duals: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """The class that wins most of its pairs, for each row of `kernel`. Margins settle a tie."""
    n_classes = len(bounds) - 1
    labels = np.zeros(len(kernel), np.int64)
    for row in range(len(kernel)):
        support = np.zeros((n_classes, n_classes), np.float32)
        for k in range(n_classes):
            for i in range(bounds[k], bounds[k + 1]):
                similarity = kernel[row, i]
                for other in range(n_classes):
                    support[k, other] += similarity * np.float32(duals[i, other])
        most, widest = -1, 0.0
        for k in range(n_classes):
            wins, total = 0, 0.0
            for other in range(n_classes):
                margin = support[k, other] - support[other, k] + intercepts[k, other]
                wins += margin > 0
                total += margin
            if wins > most or (wins == most and total > widest):
                labels[row], most, widest = k, wins, total
    return labels
