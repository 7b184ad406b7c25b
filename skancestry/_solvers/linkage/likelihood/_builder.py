"""Weigh one sample's evidence, and arrange it as the `Likelihood` that the sampler evaluates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skancestry._kernels._vectors import LANES
from skancestry._solvers._simplex import minimize_quadratic
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._shortlist import thinned
from skancestry._solvers.linkage._model import LinkageModel
from skancestry._solvers.linkage._state import DISTANCES
from skancestry._solvers.linkage.likelihood._admixture import (
    AdmixtureFit,
    expand_at,
    fit_admixture,
    measure_heterozygosity,
)
from skancestry._solvers.linkage.likelihood._evaluation import Likelihood, Weights, make_likelihood
from skancestry._solvers.linkage.likelihood._genome import Genome
from skancestry._solvers.linkage.likelihood._homozygosity import INHERITANCE_SD, Homozygosity
from skancestry._solvers.linkage.likelihood._scorer import Evidence
from skancestry._solvers.linkage.likelihood._sources import Sources
from skancestry._solvers.linkage.likelihood._tables import evidence_weights, window_tables
from skancestry._solvers.linkage.likelihood._tracts import Linked
from skancestry._solvers.linkage.likelihood._unlinked import Unlinked

# So many SNPs measure the admixture model's curvature, and the heterozygosity, to a few percent.
SUMMARY_SNPS = 4096
# Without a map so many are scored exactly, at every step of the sampler.
_EXACT_SNPS = 1024
# A distance at which no shares come within so many nats of the best fit is not worth a table.
_IMPLAUSIBLE = 10.0
# The squared error of a sister's predicted weights, summed over the populations.
_SISTER_ERROR = 0.05
# The part of the frequencies' weight that the tables leave out which is given to the whole genome.
_GENOME_WIDE_PART = 0.3
# ``Weights.unknown_gain``, as a part of the evidence that neighbouring windows repeat.
_UNKNOWN_GAIN = 0.04
# ``Weights.mosaic_gain`` in the same units, if the references were all one family. Their own drift
# then runs in stretches as long as a great-grandparent's tracts.
_MOSAIC_GAIN = 2.5


class Weighed(NamedTuple):
    """A sample's ``likelihood``, and what was found on the way to it.

    ``shares`` are the admixture model's, of the basis. Only the first ``n_distances`` of
    `DISTANCES` can be evaluated. ``excess_homozygosity`` is relative to ``shares``.
    """

    likelihood: Likelihood
    shares: np.ndarray
    n_distances: int
    excess_homozygosity: float


def weigh_evidence(
    model: LinkageModel, genome: Genome, evidence: Evidence, sources: Sources, unknown_drift: float
) -> Weighed:
    sample, windows = evidence.sample, genome.windows
    snp_weights = np.repeat(evidence.ld_weights, np.diff(windows.bounds))
    sites = thinned(sample.informative, SUMMARY_SNPS)
    start = np.append(0.95 * evidence.shares / evidence.shares.sum(), [0.04, 0.01])
    fit = fit_admixture(sample.genotype_likelihoods, evidence.basis, snp_weights, start, sites)
    weight = model.unlinked_weight_at(sample.density)
    present = np.flatnonzero(fit.shares)
    n_free = min(len(sources.candidates) - 1, 8)
    # The information about a difference in frequency of one unit of drift.
    spread = 2 * float(snp_weights.sum()) * sample.information * unknown_drift
    unlinked = genome.unlinked._replace(
        quadratic=fit.of_blends(sources.weights, weight),
        sisters=sources.sisters,
        misfit=weight * spread * _SISTER_ERROR / n_free,
        n_free=float(n_free),
        coverage=sample.coverage,
        variances=genome.variances(sample.coverage),
        distances=sources.reach * DISTANCES,
    )
    linked, weights, n_distances = genome.linked, Weights(), len(DISTANCES)
    if windows.is_linked:
        # The tempering is in the admixture model's weight already, and will be applied again.
        quadratic = unlinked.quadratic / model.tempering_at(sample.density)
        unlinked = unlinked._replace(quadratic=quadratic, misfit=0.0)
        n_distances = _n_plausible_distances(unlinked)
        linked = window_tables(model, genome, evidence, sources, fit.shares, n_distances - 1)
        weights = _weights(model, evidence, linked, sources)
    else:
        sites = telling_sites(sample, evidence.basis[present])
        weight *= float(snp_weights[sites].mean())
        unlinked = with_exact_snps(
            unlinked, sample, evidence.basis, sites, sources.weights, fit, weight
        )
    drifts = np.full(len(sources.weights), unknown_drift)
    drifts[: len(sources.candidates)] = model.inbreeding[sources.candidates]
    homozygosity, excess = _homozygosity(evidence, sources, fit.shares, sites, drifts, weight)
    return Weighed(
        make_likelihood(linked, unlinked, homozygosity, weights), fit.shares, n_distances, excess
    )


def telling_sites(sample: Sample, frequencies: np.ndarray) -> np.ndarray:
    """The informative SNP at which these populations differ most, in each of some equal runs."""
    called = sample.informative
    if len(called) < 2 * _EXACT_SNPS:
        return thinned(called, _EXACT_SNPS)
    runs = called[: len(called) - len(called) % _EXACT_SNPS].reshape(_EXACT_SNPS, -1)
    return runs[np.arange(len(runs)), np.ptp(frequencies, axis=0)[runs].argmax(axis=1)]


def with_exact_snps(
    unlinked: Unlinked,
    sample: Sample,
    basis: np.ndarray,
    sites: np.ndarray,
    weights: np.ndarray,
    fit: AdmixtureFit,
    power: float,
) -> Unlinked:
    """Add the `sites` that are scored exactly, for sources with these `weights` of the `basis`."""
    width = len(sites) + -len(sites) % LANES
    genotypes, frequencies = (
        np.ones((3, width), np.float32),
        np.full((len(basis), width), 0.5, "f4"),
    )
    genotypes[:, : len(sites)] = sample.genotype_likelihoods.take(sites, axis=1)
    frequencies[:, : len(sites)] = basis.take(sites, axis=1)
    evenly, places = np.ones(width, np.float32), np.arange(len(sites))
    own = expand_at(genotypes, frequencies, evenly, fit.shares, places).of_blends(weights, power)
    p = fit.shares @ frequencies
    chances = (genotypes[0] * (1 - p) + 2 * genotypes[1] * p) * (1 - p) + genotypes[2] * p * p
    return unlinked._replace(
        quadratic=own if len(sites) == len(sample.informative) else unlinked.quadratic,
        frequencies=(weights.astype(np.float32) @ frequencies).reshape(len(weights), -1, LANES),
        genotypes=genotypes.reshape(3, -1, LANES),
        exact_weight=power,
        exact_top=power * np.log(chances).sum(),
        exact_quadratic=own,
    )


def _drifted(sisters: np.ndarray, distance: float) -> np.ndarray:
    """Each source at this distance, as a blend of the sources."""
    sources = np.eye(len(sisters))
    return sources + distance * (sources[sisters] - sources)


def _n_plausible_distances(unlinked: Unlinked) -> int:
    """Count the distances up to the first at which the admixture model fits far worse."""
    for count, distance in enumerate(unlinked.distances[1:], 2):
        moved = _drifted(unlinked.sisters, distance)
        curvature, linear = (
            moved @ unlinked.quadratic[:-1] @ moved.T,
            moved @ unlinked.quadratic[-1],
        )
        shares = minimize_quadratic(curvature, linear)
        if shares @ (linear - curvature @ shares / 2) < -_IMPLAUSIBLE:
            return count
    return len(DISTANCES)


def _weights(model: LinkageModel, evidence: Evidence, linked: Linked, sources: Sources) -> Weights:
    density = evidence.sample.density
    power, alone = model.tempering_at(density), model.unlinked_weight_at(density)
    uncounted = max(1 - power * evidence_weights(model, evidence)[0] / max(alone, 1e-6), 0)
    # The windows' evidence between the leading candidate and its sister, in nats.
    own, sister = linked.near[0, 0], linked.near[0, sources.sisters[0]]
    contrast = 2 * float((((own - sister) / (own + sister)) ** 2).sum())
    # The part of that evidence which neighbouring windows repeat.
    repeated = (1 - 1 / model.sharpening_at(density)) * contrast
    return Weights(
        power=power,
        admixture=_GENOME_WIDE_PART * uncounted,
        unknown_gain=_UNKNOWN_GAIN * density * repeated,
        mosaic_gain=_MOSAIC_GAIN * model.relatedness**2 * repeated,
    )


def _homozygosity(
    evidence: Evidence,
    sources: Sources,
    shares: np.ndarray,
    sites: np.ndarray,
    drifts: np.ndarray,
    weight: float,
) -> tuple[Homozygosity, float]:
    """The term for the sample's heterozygosity at `sites`, and its excess homozygosity."""
    basis = evidence.basis.take(sites, axis=1)
    genotypes = evidence.as_called.genotype_likelihoods.take(sites, axis=1)
    observed, of_blend, variance = measure_heterozygosity(genotypes, shares.astype("f4") @ basis)
    means = sources.weights @ basis.mean(axis=1)
    products = sources.weights @ (basis @ basis.T / len(sites)) @ sources.weights.T
    term = Homozygosity(
        observed=observed,
        variance=variance,
        expected=means[:, None] + means - 2 * products,
        sisters=sources.sisters,
        drifts=drifts,
        counted=(1 - evidence.dropout) ** 2 / (variance / max(weight, 1e-3) + INHERITANCE_SD**2),
        dropout=evidence.dropout,
        poor_chance=evidence.poor_chance,
    )
    return term, 1 - observed / of_blend
