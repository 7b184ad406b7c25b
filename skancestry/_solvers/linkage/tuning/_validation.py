"""Try the linkage model on held-out crosses of every kind and age."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

import numpy as np

from skancestry._kernels import run_each
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.linkage.tuning._trial import LinkageTrial, samples_of
from skancestry._solvers.validation._calibration import TRIAL_KINDS, Validation, calibrate

_N_ROUNDS = 3


def validate(trials: list[LinkageTrial], n_jobs: int | None) -> tuple[Validation, float]:
    """The errors to expect, and ``LinkageModel.scatter``."""
    kinds = [list(TRIAL_KINDS * _N_ROUNDS)[turn :: len(trials)] for turn in range(len(trials))]
    bred = [trial.split.crosses(own, trial.rng) for trial, own in zip(trials, kinds)]
    tasks = [(trial, each) for trial, own in zip(trials, bred) for each in samples_of(own.matrix)]

    def read(number: int) -> Posterior:
        trial, sample = tasks[number]
        return trial.reader(Sample(sample.calls), number).summary()

    truth = np.concatenate([each.shares for each in bred])
    posteriors = run_each(read, len(tasks), n_jobs)
    found = calibrate(posteriors, truth, list(chain(*kinds)))
    return replace(found, interval_sd=np.zeros(2)), 0.0
