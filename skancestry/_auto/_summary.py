"""Put `AutoAncestry`'s choice into words."""

from typing import Any

import numpy as np

from skancestry._estimators.genetic._linkage_hmm import LinkageHMM
from skancestry._wording import some_of

# A few dozen crosses cannot show that an error is smaller.
_LEAST_ERROR = 0.001


def describe(estimator: Any, n_purebreds: dict[Any, int], n_mislabelled: int) -> str:
    """One fact a line."""
    lines, expected_errors = [f"Chose {type(estimator).__name__}."], estimator.expected_errors_
    if isinstance(estimator, LinkageHMM):
        lines += _describe_linkage(estimator)
        if lacking := [name for name, count in n_purebreds.items() if not count]:
            lines.append(
                f"No haplotypes are compared, for want of purebreds of {some_of(lacking)}."
            )
    if n_mislabelled:
        lines.append(f"References left out as plainly mislabelled: {n_mislabelled}.")
    if not expected_errors:
        lines.append(
            "No references could be held out to measure the error. Each sample's expected_error "
            "rests on the model alone."
        )
    else:
        stated = ", ".join(
            f"{max(error, _LEAST_ERROR):.1%} in {kind}" for kind, error in expected_errors.items()
        )
        lines.append(
            f"Expect about this much of a genome to be misassigned: {stated}. That is how crosses "
            "bred from held-out families came out."
        )
        if untested := [name for name, count in n_purebreds.items() if count < 2]:
            lines.append(
                f"Expect more in descendants of {some_of(untested)}: those crosses leave out any "
                "population with fewer than two purebreds."
            )
    return "\n".join(lines)


def _describe_linkage(estimator: LinkageHMM) -> list[str]:
    model = estimator.model_
    by_frequency, by_copying = model.weights[-1]
    if np.isnan(model.window_size):
        lines = ["The SNPs count as unlinked. A map of whole chromosomes would lower the error."]
    else:
        lines = [
            f"LinkageHMM weighs allele frequencies by {by_frequency:.2f} and shared haplotypes by "
            f"{by_copying:.2f}, in windows of {model.window_size:.1f} cM."
        ]
    return lines
