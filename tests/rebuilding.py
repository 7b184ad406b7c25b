"""Ways to rebuild references from a loaded model file, without any other knowledge of them.

Every attempt is a row of dosages at all SNPs, with NaN where nothing was found. A haplotype is
given as twice its alleles. The panel's SNPs must all be mapped, and in the order of the map.
"""

from dataclasses import fields, is_dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from skancestry._kernels import PackedMatrix
from skancestry._solvers.embedding._axes import Projection
from skancestry._solvers.founders._founder_hmm import FounderHMMs
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._donor_chain import DonorBits
from skancestry._solvers.hmm._site_chain import SiteChain
from skancestry._solvers.hmm._site_loops import HUB
from skancestry._solvers.panel._means import PopulationMeans
from skancestry._solvers.phasing._blocks import HaplotypeCounts
from skancestry._solvers.phasing._donor_panel import DEALT_CM, DonorPanel
from skancestry._solvers.windows._references import WindowedHaplotypes

# A learned chain is followed for this many SNPs on each side of a cut.
OVERLAP = 60
# Two unrelated animals agree at about 70% of their homozygous SNPs, so an attempt with one wrong
# stretch in eight agrees at 96%.
WHOLE = 0.99


def count_rebuilt(model, reference):
    """For each kind of attempt, the number of the references' chromosomes that it gives back."""
    calls, chromosomes = np.asarray(reference), reference.variants["chromosome"].to_numpy()
    found = {}
    for kind, rows in attempts(model):
        agree = rows[:, None] == calls
        for name in np.unique(chromosomes):
            is_homozygous = np.isin(calls, (0, 2)) & (chromosomes == name)
            agreement = (agree & is_homozygous).sum(axis=2) / is_homozygous.sum(axis=1)
            for animal in np.flatnonzero(agreement.max(axis=0) >= WHOLE):
                found.setdefault(kind, set()).add((animal, name))
    return {kind: len(each) for kind, each in found.items()}


def attempts(model):
    """Pairs of a kind of attempt and its rows."""
    parts, n_snps = list(contents(model)), model.n_features_in_
    yield from (("axes", rows) for rows in from_axes(parts))
    grids = [np.array(cuts) for cuts in {tuple(cuts) for cuts in possible_cuts(model)}]
    starts = np.unique(np.maximum(np.concatenate([[0], *grids]) - OVERLAP, 0))
    stores = [rows for part in parts if (rows := stored_rows(part, n_snps)) is not None]
    pieces = [rows for part in parts for rows in short_pieces(part, n_snps, starts)]
    yield from (("rows", rows) for rows in stores + pieces)
    for rows in stores:
        others = [each for each in stores + pieces if each is not rows]
        for cuts in grids:
            yield "missing calls", by_missing_calls(rows, cuts)
            if others:
                yield "overlaps", by_overlaps(rows, cuts, np.vstack(others))
        for means in (part for part in parts if isinstance(part, PopulationMeans)):
            for own, mean, size in by_population(rows, means, parts):
                yield "left out", np.rint(size * mean - own.sum(axis=0) / 2)[None]
                yield from (("means", by_means(own, mean, cuts)) for cuts in grids)


def contents(value):
    """The value and everything inside it."""
    yield value
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif hasattr(value, "get_params"):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from contents(each)


def possible_cuts(model):
    """The first SNPs of the stretches, by each rule that a release has dealt them by."""
    if not hasattr(model, "map_"):
        return
    chromosomes, cm = model.map_.chromosomes, model.map_.cm
    from_start = cm - cm[np.searchsorted(chromosomes, chromosomes)]
    rules = [cm, from_start, Windows.along(model.map_, DEALT_CM).places]
    if hasattr(model, "window_size_"):
        windows = model._read_windows()
        rules.append(from_start[windows.bounds[windows.of_snps]])
    for part in contents(model):
        if isinstance(part, HaplotypeCounts):
            rules.append(np.repeat(from_start[part.block_starts[:-1]], np.diff(part.block_starts)))
    for places in rules:
        is_new = np.diff([places // DEALT_CM, chromosomes], prepend=-1).any(axis=0)
        yield np.append(np.flatnonzero(is_new), len(cm))


def stored_rows(part, n_snps):
    """The rows of a part that has one for each haplotype. A genotype counts as two."""
    if isinstance(part, PackedMatrix):
        if not part.is_phased:
            return part.to_array().repeat(2, axis=0)
        alleles = part.haplotypes().reshape(-1, n_snps)
    elif isinstance(part, DonorPanel):
        alleles = np.vstack([part.alleles(k) for k in range(len(part.sizes))])
    elif isinstance(part, DonorBits):
        bits = np.unpackbits(part.bits.view(np.uint8), axis=1, bitorder="little")
        alleles = bits.T[part.numbers.ravel() >= 0]
    else:
        return None
    return np.where(alleles < 0, np.nan, 2.0 * alleles)


def short_pieces(part, n_snps, starts):
    """Haplotypes of windows and of blocks, and likely paths through learned chains."""

    def placed(alleles, snps):
        rows = np.full((len(alleles), n_snps), np.nan)
        rows[:, snps] = 2 * alleles
        return rows

    if isinstance(part, WindowedHaplotypes):
        for snps, alleles in zip(part.columns, part.alleles(slice(None), slice(None))):
            yield placed(alleles[:, snps >= 0], snps[snps >= 0])
    elif isinstance(part, HaplotypeCounts):
        for bounds, snps in zip(part.starts, np.split(part.snps, part.block_starts[1:-1])):
            codes = part.codes[bounds[0] : bounds[-1], None]
            yield placed(codes >> np.arange(len(snps)) & 1, snps)
    elif isinstance(part, SiteChain):
        for k in range(len(part.starts)):
            yield from paths(*chain_steps(part, k), starts)
    elif isinstance(part, FounderHMMs):
        for codes in part.codes:
            alleles = codes[..., -1] < codes[..., -2]
            yield from paths(alleles, codes[..., :-2].argmin(axis=2), starts)


def chain_steps(chain, k):
    """At each SNP, the states' alleles, and the state that each earlier one likeliest moves to."""
    alleles, moves = [], []
    for (first, last), edges in zip(pairwise(chain.starts[k]), chain.edge_bounds[k]):
        n_before = len(alleles[-1]) if alleles else 0
        move = np.minimum(np.arange(n_before), last - first - 1)
        if chain.keep[k, len(alleles)] < 0.5:
            order = edges[0] + np.argsort(chain.weights[slice(*edges)])
            order = order[(chain.sources[order] != HUB) & (chain.targets[order] != HUB)]
            move[chain.sources[order]] = chain.targets[order]
        alleles.append(chain.alleles[first:last] > 0.5)
        moves.append(move)
    return alleles, moves


def paths(alleles, moves, starts):
    """The likeliest path from every state: along the genome, and across each cut."""
    for start in starts:
        states = np.arange(len(alleles[start]))
        rows = np.full((len(states), len(alleles)), np.nan)
        for snp in range(start, min(start + 2 * OVERLAP, len(alleles)) if start else len(alleles)):
            states = moves[snp][states] if snp > start else states
            rows[:, snp] = 2 * alleles[snp][states]
        yield rows


def by_missing_calls(rows, cuts):
    """Join the stretches that have the most missing calls."""
    stretches = np.split(rows, cuts[1:-1], axis=1)
    return np.hstack([each[[np.isnan(each).sum(axis=1).argmax()]] for each in stretches])


def by_overlaps(rows, cuts, bridges):
    """Join the stretches that one of the `bridges` matches furthest on both sides of their cut."""
    joined, is_known = rows.copy(), ~np.isnan(bridges)
    for before, cut, after in zip(cuts, cuts[1:], cuts[2:]):
        near = bridges[is_known[:, before:cut].any(axis=1) & is_known[:, cut:after].any(axis=1)]
        left, right = (
            first_matches(joined[:, side], near[:, side])
            for side in (np.arange(cut - 1, before - 1, -1), np.arange(cut, after))
        )
        overlaps = (left[:, None] * right).max(axis=2, initial=0)
        order = linear_sum_assignment(overlaps, maximize=True)[1]
        joined[:, cut:after] = joined[order, cut:after]
    return joined


def first_matches(rows, bridges):
    """For each row and bridge, the SNPs at which they agree before they first differ."""
    differences = np.abs(rows[:, None] - bridges)
    return ((differences == 0) & ~np.logical_or.accumulate(differences > 0, axis=2)).sum(axis=2)


def by_population(rows, means, parts):
    """Each population's stored haplotypes, its mean dosages and its number of references."""
    for part in parts:
        sizes = getattr(part, "sizes", None) if isinstance(part, DonorPanel | DonorBits) else None
        if hasattr(part, "references") and getattr(part, "populations", None) is not None:
            sizes = 2 * np.bincount(part.populations)
        if sizes is not None and sizes.sum() == len(rows):
            dosages = means.center + means.deviations.T
            yield from zip(np.split(rows, sizes.cumsum()[:-1]), dosages, means.sizes)
            return


def by_means(rows, mean, cuts):
    """Join the stretches that have the alleles which the population's mean lacks.

    A mean over one reference fewer is a fraction with another denominator. It shows the SNPs at
    which a call was missing, and the stored haplotypes' excess there is what was filled in.
    """
    n = len(rows) // 2
    is_whole, lacks_one = (np.abs(mean * k - np.rint(mean * k)) < 1e-3 for k in (n, n - 1))
    filled = np.where(lacks_one & ~is_whole, np.nansum(rows, axis=0) / 2 - mean * (n - 1), np.nan)
    chosen = []
    for part in map(slice, cuts[:-1], cuts[1:]):
        pairs = (rows[:, None, part] + rows[:, part]) / 2
        misfit = np.nansum(np.abs(pairs - filled[part]), axis=2) + np.diag(np.full(2 * n, np.inf))
        chosen.append(rows[list(np.unravel_index(misfit.argmin(), misfit.shape)), part])
    return np.hstack(chosen)


def from_axes(parts):
    """Multiply the stored coordinates of the references by the loadings of their axes."""
    tables = [part for part in parts if isinstance(part, np.ndarray) and part.ndim == 2]
    for axes in (part for part in parts if isinstance(part, Projection)):
        for scores in tables:
            if scores.shape[1] == axes.loadings.shape[1] and len(scores) < len(axes.loadings):
                scale = np.where(axes.scale > 0, axes.scale, np.inf)
                deviations = scores / axes.enlargement @ axes.loadings.T / scale
                # The coordinates' scale is unknown, and the right one gives nearly whole numbers.
                for factor in np.geomspace(0.5, 4, 13):
                    yield np.clip(np.rint(axes.mean + factor * deviations), 0, 2)
