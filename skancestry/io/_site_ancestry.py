"""Put a model's tracts on a query's own SNPs and haplotypes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from skancestry._estimators.genetic._local import LocalAncestry
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._genotypes._arrays import check_matrix
from skancestry._genotypes._chromosomes import NO_CHROMOSOME
from skancestry._genotypes._matching import match_columns
from skancestry._kernels import Matrix, require_memory, spans
from skancestry._solvers.genome._windows import UNKNOWN_NAME

NO_ANCESTRY = -1
# Samples whose posteriors are held at once.
_BLOCK = 32
# No chromosome has this many bases, so one integer orders the genome.
_CHROMOSOME_STEP = 2**40


@dataclass(frozen=True)
class SiteAncestry:
    """``codes[sample, haplotype, variants["site"]]`` are numbers of ``populations``.

    ``variants`` are the query's in order of position, with their ``column`` in ``genotypes``.
    Where a sample's ``follows_phase`` is false, only its pair of codes means anything.
    """

    genotypes: Genotypes
    variants: pd.DataFrame
    populations: list[str]
    codes: np.ndarray
    follows_phase: np.ndarray

    @classmethod
    def estimate(cls, model: Any, genotypes: Genotypes) -> SiteAncestry:
        """A sample with too few calls has `NO_ANCESTRY`."""
        is_pipeline = isinstance(model, Pipeline)
        estimator = model[-1] if is_pipeline else model
        if not hasattr(estimator, "predict_local"):
            raise ValueError(
                f"{type(estimator).__name__} gives no local ancestry. Fit AutoAncestry or Hapmix."
            )
        if getattr(estimator, "variants_", None) is None:
            raise ValueError(
                "Local ancestry by SNP needs a model fitted on read_genotypes' result."
            )
        source = match_columns(estimator.variants_, genotypes).source
        aligned = model[:-1].transform(genotypes) if is_pipeline else model.match(genotypes)[0]
        matrix, genetic_map = check_matrix(aligned), estimator.map_
        snps = np.flatnonzero((source >= 0) & (genetic_map.chromosomes >= 0))
        shape = len(genotypes), 2, len(snps)
        require_memory(2 * np.prod(shape, dtype=float), "Local ancestry", "Pass fewer samples.")
        populations = [*map(str, estimator.classes_)]
        codes, follows_phase = np.full(shape, NO_ANCESTRY, np.int16), np.zeros(shape[0], bool)
        for span in spans(shape[0], _BLOCK):
            block: Matrix = matrix.take(rows=span).load()
            rows = np.flatnonzero(estimator._usable_calls(block) >= estimator.min_calls_)
            if len(rows):
                local = estimator.predict_local(Genotypes(block.take(rows=rows)))
                codes[span][rows] = _at_snps(local, genetic_map.take(snps))
                follows_phase[span][rows] = local.follows_phase
        variants = _query_sites(genotypes, source[snps], genetic_map.take(snps))
        if codes.max(initial=0) == len(populations):
            populations.append(UNKNOWN_NAME)
        return cls(genotypes, variants, populations, codes, follows_phase)


def _at_snps(local: LocalAncestry, genetic_map: GeneticMap) -> np.ndarray:
    """Each haplotype's populations, (n_samples, 2, n_snps), with the repairs of phase undone.

    Ancestry that the panel lacks is numbered after its populations.
    """
    names = pd.Index(local.windows["chromosome"].unique())

    def places(chromosomes: Any, positions: Any) -> np.ndarray:
        return names.get_indexer(chromosomes) * _CHROMOSOME_STEP + np.asarray(positions)

    chromosomes = np.array(genetic_map.names, object)[genetic_map.chromosomes]
    snps, starts = places(chromosomes, genetic_map.bases()), places(chromosomes, 0)
    codes = np.empty((len(local.posteriors), 2, len(snps)), np.int16)
    for (sample, copy), tracts in local.tracts.groupby(["sample", "copy"]):
        ends = places(tracts["chromosome"], tracts["end"])
        found = pd.Index(local.populations).get_indexer(tracts["population"])
        found[found < 0] = len(local.populations)
        codes[sample, copy] = found[np.searchsorted(ends, snps).clip(max=len(ends) - 1)]
    for sample, switches in local.switches.groupby("sample"):
        errors = places(switches["chromosome"], switches["position"])
        n_before = np.searchsorted(errors, snps, "right") - np.searchsorted(errors, starts)
        codes[sample] = np.where(n_before % 2, codes[sample, ::-1], codes[sample])
    return codes


def _query_sites(genotypes: Genotypes, columns: np.ndarray, matched: GeneticMap) -> pd.DataFrame:
    """The query's SNPs. One that the model lacks takes the ``site`` of its neighbour."""
    assert genotypes.variants is not None
    variants = genotypes.variants.assign(column=np.arange(genotypes.shape[1]), site=np.nan)
    variants.loc[columns, "site"] = np.arange(len(columns))
    own = variants.loc[columns]
    is_unplaced = ((own["position"] <= 0) | (own["chromosome"] == NO_CHROMOSOME)).to_numpy()
    variants.loc[columns[is_unplaced], "position"] = matched.bases()[is_unplaced]
    names = np.array(matched.names, object)[matched.chromosomes[is_unplaced]]
    variants.loc[columns[is_unplaced], "chromosome"] = names
    variants = variants[(variants["position"] > 0) & (variants["chromosome"] != NO_CHROMOSOME)]
    variants = variants.iloc[
        np.lexsort((variants["position"], pd.factorize(variants["chromosome"])[0]))
    ]
    chromosomes = variants["chromosome"]
    sites = variants["site"].groupby(chromosomes).ffill().groupby(chromosomes).bfill().dropna()
    sites = sites.astype(int)
    return variants.loc[sites.index].assign(site=sites, cm=matched.cm[sites])
