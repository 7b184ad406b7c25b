"""The parts of a `Likelihood` that depend on the genome alone, and that all samples share."""

from __future__ import annotations

import numpy as np

from skancestry._kernels._vectors import LANES
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._engine import redraw_probabilities
from skancestry._solvers.hmm._lanes import LaneLayout
from skancestry._solvers.linkage._state import DISTANCES, GENERATIONS
from skancestry._solvers.linkage.likelihood._tracts import Linked
from skancestry._solvers.linkage.likelihood._unlinked import Unlinked

# Without a map the genome's length is unknown. Those of mammals and birds lie near this.
UNMAPPED_MORGANS = 25.0
# A breakpoint near a window's edge leaves it much as it was. One in this middle part spoils it.
_SPOILING_PART = 0.5


class Genome:
    """Blank likelihoods on some windows, into which each sample's evidence is put.

    Unless it `is_exact`, the linkage is ignored at a few places, which makes the HMM twice as fast.
    `window_size` is in cM. At 0, no window counts as a blend.
    """

    def __init__(self, windows: Windows, window_size: float, is_exact: bool) -> None:
        self.windows = windows
        self.layout = layout = LaneLayout(windows.gaps, is_exact)
        steps = windows.gaps[np.isfinite(windows.gaps)] / 100
        self.morgans = steps.mean() * len(windows.gaps) if len(steps) else UNMAPPED_MORGANS
        redraws = np.array([redraw_probabilities(layout.gaps, age) for age in GENERATIONS])
        no_tables = np.empty((0, 0, 0, LANES), np.float32)
        self.linked = Linked(
            near=no_tables,
            far=no_tables,
            far_distance=0.0,
            blend=np.empty((0, LANES), np.float32),
            # Haldane's map function.
            crossovers=layout.lay(-np.expm1(-layout.gaps / 50) / 2, 0.5),
            redraws=layout.lay(redraws, 1),
            lengths=layout.lay(windows.lengths, 0),
            # A tree's few breakpoints are left out, so those of the youngest mixture are too.
            window_redraws=window_size / 100 * (GENERATIONS - GENERATIONS[0]),
            spoiling=_SPOILING_PART,
            sharpening=1.0,
        )
        no_snps = np.empty((0, 0, LANES), np.float32)
        self.unlinked = Unlinked(
            quadratic=np.empty((0, 0)),
            sisters=np.empty(0, np.intp),
            distances=np.zeros(len(DISTANCES)),
            coverage=1.0,
            variances=self.variances(1.0),
            misfit=0.0,
            n_free=0.0,
            frequencies=no_snps,
            genotypes=no_snps,
            exact_weight=0.0,
            exact_top=0.0,
            exact_quadratic=np.empty((0, 0)),
        )

    def variances(self, coverage: float) -> np.ndarray:
        """``Unlinked.variances`` in this part of the genome.

        They are those of the mean of a Markov chain, over so many of its correlation lengths.
        """
        return 2 / (GENERATIONS * self.morgans * coverage + 2)
