"""Whether any mix of the reference populations explains a sample, and if not, why.

There are two ways to fail. A sample may lie beyond every mix, with alleles that the references
do not predict. Or it may lie among them, as a purebred of an unknown breed does when the panel
has many: then it looks like a mix of several, but is too homozygous to be one. Crosses have more
heterozygosity than their shares predict, and an inbred purebred is no mix, so neither is flagged.
Wrong calls and lost heterozygotes give the same signs, so a flagged sample's typing is judged too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from skancestry._kernels import Matrix, record
from skancestry._solvers.panel._call_quality import MAX_ERROR_RATE, poor_typing_chance
from skancestry._solvers.panel._design import Design
from skancestry._solvers.panel._dropout import (
    READ_ERROR,
    fit_runs,
    has_runs,
    part_by_descent,
    read_corrections,
)
from skancestry._solvers.panel._families import MAX_SNPS, Families
from skancestry._solvers.panel._folds import taken_in_turn
from skancestry._solvers.panel._mean_mixture import (
    MIX,
    SAMPLE,
    VARIANCE,
    MeanMixture,
    Mixes,
    reliable_columns,
)
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.panel._poor_calls import faults_of_typing

UNKNOWN_POPULATION, POOR_CALLS, INBRED = "unknown_population", "poor_calls", "inbred"
# Enough for the median and the ninth decile, from which the limits are extrapolated.
_MAX_HELD_OUT = 120
_MIN_HELD_OUT = 6
# Limits are also set on a tenth and a hundredth of the SNPs, for low-density samples.
_THINNING = 10
_MIN_CALIBRATED_SNPS = 30
_TAIL = 0.002
# Queries are often typed less well than references: this share of wrong alleles is allowed for.
_TOLERATED_ERRORS = 0.015
_TOLERATED_INBREEDING = 1 / 16  # That of the offspring of first cousins.
_MIN_INBREEDING = 1 / 8  # That of the offspring of half sibs: the least that is reported.
# Drift between breeds seldom removes half of the heterozygotes; two rounds of selfing remove 3/4.
_MAX_DRIFT = 0.625
# A backcross has a concentration of 0.63, and a second backcross 0.78.
_PUREBRED_CONCENTRATION = 0.75
# Two animals' DNA together leaves more than this part of the SNPs uncalled.
_LEAST_GAPS_OF_MIXED_DNA = 0.1


class Diagnoses(NamedTuple):
    """Per sample: a ``score`` above 1 if unexplained, a ``reason`` or "", and its homozygosity.

    ``excess_homozygosity`` is the part that it lacks of the heterozygotes that its mix predicts:
    0 for an outbred purebred, 1 for a doubled haploid, and below 0 for a first cross. It is NaN
    where X is not dosages.
    """

    score: np.ndarray
    reason: np.ndarray
    excess_homozygosity: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[tuple[float, str, float]]) -> Diagnoses:
        """From each sample's three values."""
        score, reason, excess_homozygosity = zip(*rows)
        return cls(np.array(score), np.array(reason, object), np.array(excess_homozygosity))


class _Signs(NamedTuple):
    """All near zero in a purebred, but for the chance that two alleles share a population.

    Shallow reads add ``hidden`` to the homozygosity of the calls, and an error, ``unsure``.
    """

    misfit: np.ndarray
    homozygosity: np.ndarray
    mixedness: np.ndarray
    concentration: np.ndarray
    hidden: np.ndarray
    unsure: np.ndarray


@record
@dataclass(frozen=True, eq=False)
class UnexplainedTest:
    """What held-out families show a well explained sample to look like.

    For a sample with ``n_calls[i]`` calls among ``columns``, ``limits[i]`` bounds the misfit, the
    homozygosity of a cross and that of a purebred, and the mixedness of a purebred. Both are
    empty where too few references could be held out. ``runs`` is the result of `fit_runs`.
    """

    columns: np.ndarray
    noise: np.ndarray
    is_dosage: bool
    n_calls: np.ndarray
    limits: np.ndarray
    runs: np.ndarray

    def diagnose(self, X: Matrix, populations: PopulationMeans) -> Diagnoses:
        """Judge each row. One with too few calls to tell has a score of NaN."""
        n = X.shape[0]
        found = Diagnoses(np.full(n, np.nan), np.full(n, "", object), np.full(n, np.nan))
        # A sample with few calls is given more of the columns, until it has enough or all.
        waiting, width = np.arange(n if len(self.columns) else 0), MAX_SNPS
        while len(waiting):
            columns = np.sort(self.columns[:width])
            block = X.take(rows=waiting).take(columns=columns)
            ready = (block.call_counts() >= MAX_SNPS // 2) | (width >= len(self.columns))
            if ready.any():
                mixture = MeanMixture(populations, columns, self.noise, self.is_dosage)
                block, rows = block.take(rows=ready), waiting[ready]
                mixes = mixture.fit(block)
                signs = _signs(mixes, self.is_dosage)
                if self.is_dosage and X.has_likelihoods:
                    signs = _signs_of_reads(signs, block, mixture, mixes)
                judged = self._judge(signs, mixes, len(columns), X.take(rows=rows), populations)
                if self.is_dosage:
                    _blame_faults_of_typing(judged, block, mixture, mixes)
                for whole, part in zip(found, judged):
                    whole[rows] = part
            waiting, width = waiting[~ready], 4 * width
        return found

    def _judge(
        self, signs: _Signs, mixes: Mixes, n_snps: int, X: Matrix, populations: PopulationMeans
    ) -> Diagnoses:
        homozygosity = np.clip(signs.homozygosity, -1, 1)
        score, reason = np.full(X.shape[0], np.nan), np.full(X.shape[0], "", object)
        if len(self.n_calls):
            beyond, among, homozygous = self._ratios(signs, mixes.n_calls)
            inbreeding = homozygosity - 3 * signs.unsure
            rows = np.flatnonzero((homozygous > 1) & (homozygosity <= _MAX_DRIFT))
            if self.runs[1] and len(rows) and not X.has_likelihoods:
                kept = part_by_descent(
                    X.take(rows=rows), mixes.shares[rows], populations, self.runs
                )
                homozygous[rows] *= kept
                inbreeding[rows] *= kept
                # Calls that lose alleles come from few reads, whose errors they keep.
                misfit = signs.misfit.copy()
                misfit[rows[kept < 1]] -= READ_ERROR
                beyond = self._ratios(signs._replace(misfit=misfit), mixes.n_calls)[0]
                among = np.minimum(among, homozygous)
            is_judged = mixes.n_calls >= 0.75 * self.n_calls[-1]
            score[is_judged] = np.maximum(np.maximum(beyond, among), 0)[is_judged]
            is_inbred = np.where(homozygous > 1, _MIN_INBREEDING, _MAX_DRIFT) < inbreeding
            reason[is_judged & is_inbred] = INBRED
            reason[score > 1] = UNKNOWN_POPULATION
            # Poor DNA loses calls and heterozygotes. Only runs would point to descent instead.
            call_rates = mixes.n_calls / n_snps
            is_suspect = np.array([poor_typing_chance(each) > 0.5 for each in call_rates])
            rows = np.flatnonzero(is_suspect & (score > 1) & (beyond <= 1))
            if len(rows) and not X.has_likelihoods:
                is_drifted = has_runs(X.take(rows=rows), mixes.shares[rows], populations)
                reason[rows[~is_drifted]] = POOR_CALLS
        return Diagnoses(score, reason, homozygosity if self.is_dosage else homozygosity * np.nan)

    def _ratios(self, signs: _Signs, n_calls: np.ndarray) -> tuple[np.ndarray, ...]:
        """Both ways to fail, and the homozygosity alone, as ratios to their limits."""
        # Sampling error goes with the inverse root of the number of calls.
        at, known = 1 / np.sqrt(np.maximum(n_calls, 1)), 1 / np.sqrt(self.n_calls)
        max_misfit, of_cross, of_purebred, max_mixedness = (
            np.maximum(np.interp(at, known, limit), 1e-6) for limit in self.limits.T
        )
        if not self.is_dosage:
            return signs.misfit / max_misfit, 0 * at, 0 * at
        # Each homozygous call repeats one allele, and so varies more than the references' did.
        scatter = np.sqrt(np.maximum((1 + signs.homozygosity + signs.hidden) / (1 + of_cross), 1))
        max_misfit = _TOLERATED_ERRORS + (max_misfit - _TOLERATED_ERRORS) * scatter
        max_homozygosity = of_cross + signs.concentration * (of_purebred - of_cross)
        homozygous = signs.homozygosity / np.hypot(max_homozygosity, 3 * signs.unsure)
        mixed = np.minimum(
            signs.mixedness / max_mixedness,
            (1 - signs.concentration) / (1 - _PUREBRED_CONCENTRATION),
        )
        among = np.where(signs.homozygosity > _MAX_DRIFT, 0, np.minimum(homozygous, mixed))
        return signs.misfit / max_misfit, among, homozygous


def _blame_faults_of_typing(
    found: Diagnoses, X: Matrix, mixture: MeanMixture, mixes: Mixes
) -> None:
    """Change the reason of the flagged rows with many wrong calls, and flag mixed DNA."""
    has_gaps = mixes.n_calls < (1 - _LEAST_GAPS_OF_MIXED_DNA) * X.shape[1]
    rows = np.flatnonzero((found.score > 1) | (has_gaps & np.isfinite(found.score)))
    if not len(rows):
        return
    error_rates, is_mixed_dna = faults_of_typing(X.take(rows=rows), mixture, mixes.shares[rows])
    # None of the calls of two animals together can be trusted.
    found.score[rows[is_mixed_dna]] = 1 / MAX_ERROR_RATE
    # A random call has one of its two alleles wrong on average.
    is_poor = is_mixed_dna | (error_rates / 2 > _TOLERATED_ERRORS)
    found.reason[rows[is_poor & (found.score[rows] > 1)]] = POOR_CALLS


def fit_unexplained_test(
    X: Matrix, Y: np.ndarray, families: Families, populations: PopulationMeans
) -> UnexplainedTest:
    """Set the limits from a bounded sample of the references, each held out with its family."""
    is_dosage = X.is_dosage
    columns = reliable_columns(populations, is_dosage)
    runs = fit_runs(X, populations) if is_dosage else np.zeros(2)
    X = X.take(columns=np.sort(columns[:MAX_SNPS])).load()
    call_rate = max(X.call_counts().mean(), 1) / max(X.shape[1], 1)
    design = Design(Y, families, call_rate)
    rows = design.testable_rows()
    # A population that is one family is tested on relatives, who fit too well.
    if len(unrelated := rows[~design.is_sole_family[rows]]) >= _MIN_HELD_OUT:
        rows = unrelated
    if len(rows) < _MIN_HELD_OUT or len(columns) == 0:
        return UnexplainedTest(
            columns, design.noise, is_dosage, np.empty(0), np.empty((0, 4)), runs
        )
    rows = np.sort(taken_in_turn(rows, Y.argmax(axis=1), _MAX_HELD_OUT, np.random.default_rng(0)))

    def mixes_at(width: int) -> Mixes:
        some, used = np.sort(columns[:width]), np.sort(columns[:MAX_SNPS])
        part = X if width == X.shape[1] else X.take(columns=np.searchsorted(used, some))
        mixture = MeanMixture(populations, some, design.noise, is_dosage)
        return mixture.fit_held_out(part, design, rows)

    widths, limits = limits_by_density(mixes_at, X.shape[1], is_dosage)
    return UnexplainedTest(columns, design.noise, is_dosage, call_rate * widths, limits, runs)


def limits_by_density(
    mixes_at: Callable[[int], Mixes], n_snps: int, is_dosage: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Some numbers of SNPs, and the limits that explained samples' mixes at so many give."""
    widths = [n_snps]
    while widths[-1] // _THINNING >= _MIN_CALIBRATED_SNPS:
        widths.append(widths[-1] // _THINNING)
    return np.array(widths), np.array([_limits(mixes_at(width), is_dosage) for width in widths])


def _signs(mixes: Mixes, is_dosage: bool) -> _Signs:
    residual, concentration = mixes.distance(SAMPLE, MIX), np.vecdot(mixes.shares, mixes.shares)
    zero = np.zeros(len(residual))
    if not is_dosage:
        # The most scatter that a cross has, when both parents are the same mix.
        misfit = np.cbrt(residual / (mixes.within + mixes.between / 2)) - 1
        return _Signs(misfit, zero, zero, concentration, zero, zero)
    # With m the mix's mean, these are sums of (1 - m)², (1 - x)² and (x - m)(1 - m).
    expected, homozygotes = mixes.distance(VARIANCE, MIX), mixes.distance(VARIANCE, SAMPLE)
    surprise = (residual + expected - homozygotes) / 2
    return _Signs(
        # The share of wrong alleles that would account for it, less where the means are noisy.
        surprise / np.maximum(2 * expected, 1) / (1 + mixes.noise),
        1 - 2 * (mixes.n_calls - homozygotes) / np.maximum(mixes.n_calls - expected, 1),
        mixes.between / (mixes.within + mixes.between),
        concentration,
        hidden=zero,
        unsure=zero,
    )


def _signs_of_reads(signs: _Signs, X: Matrix, mixture: MeanMixture, mixes: Mixes) -> _Signs:
    """From the signs of the likeliest calls, which have wrong reads and lack heterozygotes."""
    means = mixture.center + mixes.shares @ mixture.basis[:, :-1].T
    heterozygotes, error, wrong = read_corrections(X, means / 2)
    expected = np.maximum(mixes.n_calls - mixes.distance(VARIANCE, MIX), 1) / 2
    homozygosity = 1 - heterozygotes / expected
    return signs._replace(
        misfit=signs.misfit - wrong,
        homozygosity=homozygosity,
        hidden=signs.homozygosity - homozygosity,
        unsure=error,
    )


def _limits(mixes: Mixes, is_dosage: bool) -> list[float]:
    """Limits that explained samples seldom pass, and that a few odd references do not move."""
    ordered, ranks = np.sort(_signs(mixes, is_dosage)[:3]), np.linspace(0, 1, len(mixes.shares))
    middle, upper = np.transpose([np.interp([0.5, 0.9], ranks, sign) for sign in ordered])
    deviation = (upper - middle) / ndtri(0.9)
    max_misfit = max(middle[0], 0) + stdtrit(len(mixes.shares) // 2, 1 - _TAIL) * deviation[0]
    if not is_dosage:
        return [max_misfit, 0, 0, 0]
    # References vary in inbreeding, which a cross loses; it keeps the error of counting.
    heterozygotes, n_calls = mixes.within.mean(), mixes.n_calls.mean()
    error = np.sqrt(max(1 / max(heterozygotes, 1) - 1 / max(n_calls, 1), 0))
    of_cross = np.hypot(max(_TOLERATED_INBREEDING, middle[1]), 2 * error)
    of_purebred = max(of_cross, middle[1] + 2 * deviation[1])
    return [max_misfit + _TOLERATED_ERRORS, of_cross, of_purebred, upper[2]]
