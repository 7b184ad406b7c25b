"""Queries with a half and a tenth of dog_array's SNPs: partial.py [ESTIMATOR ...]

Each is scored by the model of all SNPs, and by one fitted on its SNPs alone.
"""

import sys

import numpy as np
from common import load_task

import skancestry

task = load_task("dog_array")
reference, n_snps = task.reference, task.reference.shape[1]
# ChromoPainter needs phase, which this task lacks.
for name in sys.argv[1:] or [name for name in skancestry._ESTIMATORS if name != "ChromoPainter"]:
    full = getattr(skancestry, name)().fit(reference, reference.labels)
    for divisor in (2, 10):
        kept = np.sort(np.random.default_rng(0).permutation(n_snps)[: n_snps // divisor])
        refitted = getattr(skancestry, name)().fit(reference[:, kept], reference.labels)
        whole, own = (
            task.score(model.predict(task.query[:, kept]), model.classes_)
            for model in (full, refitted)
        )
        print(
            f"{name}, 1/{divisor} of SNPs: error {whole['error']:.3f}, refitted {own['error']:.3f},"
            f" ratio {whole['error'] / own['error']:.2f}; purebred median {whole['median_1']:.3f},"
            f" refitted {own['median_1']:.3f}",
            flush=True,
        )
