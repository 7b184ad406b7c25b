"""Haplotype frequencies, smoothed as far as held-out references ask."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize

from skancestry._kernels import jit
from skancestry._solvers.phasing._blocks import HaplotypeCounts
from skancestry._solvers.phasing._donor_panel import DonorPanel
from skancestry._solvers.scorers._block_loops import window_tables

_SMOOTHING_CALLS = 30_000
_MIN_SMOOTHING_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class HaplotypeModel:
    """Haplotype counts and what smooths them.

    ``allele_frequencies``, (n_populations, n_snps), and ``cm`` are in the order of
    ``haplotypes.snps``. ``recombination`` (per cM) and ``pseudocount`` count haplotypes.
    """

    haplotypes: HaplotypeCounts
    allele_frequencies: np.ndarray
    cm: np.ndarray
    recombination: float = 10.0
    pseudocount: float = 5.0

    def tables(
        self,
        calls: np.ndarray,
        populations: np.ndarray,
        windows: np.ndarray,
        n_windows: int,
        n_meioses: int = 0,
    ) -> tuple[np.ndarray, float]:
        """Each window's likelihood by pair of ``populations``, and the log of their common factor.

        ``calls`` are in the order of ``haplotypes.snps``, and ``windows`` has each block's window.
        """
        tables = np.ones((n_windows, len(populations), len(populations)), np.float32)
        found = self.haplotypes
        arrays = [calls, self.cm, self.allele_frequencies, found.block_starts, found.starts]
        arrays += [found.codes, found.counts, found.totals, populations, windows]
        smoothing = (float(self.recombination), float(self.pseudocount), n_meioses / 100)
        return tables, window_tables(*map(_read_only, arrays), *smoothing, tables)


Model = TypeVar("Model", bound=HaplotypeModel)


def donors_in_blocks(
    donors: DonorPanel, populations: np.ndarray, sites: np.ndarray, block_starts: np.ndarray
) -> HaplotypeCounts:
    """Count these populations' distinct haplotypes, in blocks of some of the donors' `sites`."""
    bits = _read_only(donors.bits)
    starts, codes, counts = _count_distinct(bits, donors.bounds, populations, sites, block_starts)
    totals = np.tile(donors.sizes[populations].astype("f4"), (len(block_starts) - 1, 1))
    return HaplotypeCounts(sites, block_starts, starts, codes, counts, totals)


@jit
def _count_distinct(
    bits: np.ndarray,
    bounds: np.ndarray,
    populations: np.ndarray,
    sites: np.ndarray,
    block_starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ``starts``, ``codes`` and ``counts`` of `HaplotypeCounts`."""
    n_blocks, n_donors, size = len(block_starts) - 1, 0, 0
    for k in populations:
        n_donors += bounds[k + 1] - bounds[k]
    starts = np.empty((n_blocks, len(populations) + 1), np.intp)
    codes, counts = (
        np.empty(n_blocks * n_donors, np.uint32),
        np.empty(n_blocks * n_donors, np.float32),
    )
    for block in range(n_blocks):
        own_sites = sites[block_starts[block] : block_starts[block + 1]]
        for place, k in enumerate(populations):
            starts[block, place] = size
            for donor in range(bounds[k], bounds[k + 1]):
                code = 0
                for bit, site in enumerate(own_sites):
                    code |= (bits[donor, site >> 3] >> (site & 7) & 1) << bit
                entry = starts[block, place]
                while entry < size and codes[entry] != code:
                    entry += 1
                if entry == size:
                    codes[entry], counts[entry], size = code, 0, size + 1
                counts[entry] += 1
        starts[block, -1] = size
    return starts, codes[:size], counts[:size]


def _read_only(array: np.ndarray) -> np.ndarray:
    """joblib hands its workers read-only models, for which numba would compile everything again."""
    view = array.view()
    view.flags.writeable = False
    return view


def tune_smoothing(model: Model, calls: np.ndarray, populations: np.ndarray) -> Model:
    """Maximise the likelihood of the first few held-out genotypes in their own populations."""
    if not len(model.haplotypes.codes):
        return model
    calls = calls[: max(_SMOOTHING_CALLS // calls.shape[1], _MIN_SMOOTHING_SAMPLES)]
    windows = np.zeros(len(model.haplotypes.totals), dtype=np.int64)

    def smoothed(logs: np.ndarray) -> Model:
        return replace(
            model, recombination=float(np.exp(logs[0])), pseudocount=float(np.exp(logs[1]))
        )

    def loss(logs: np.ndarray) -> float:
        trial = smoothed(logs)
        return -sum(trial.tables(x, k, windows, 1)[1] for x, k in zip(calls, populations[:, None]))

    start = np.log([model.recombination, model.pseudocount])
    options = {
        "initial_simplex": start + 1.5 * np.eye(3, 2),
        "maxfev": 24,
        "xatol": 0.2,
        "fatol": 1,
    }
    best = minimize(loss, start, method="Nelder-Mead", bounds=[(-2, 9), (-1, 9)], options=options)
    return smoothed(best.x)
