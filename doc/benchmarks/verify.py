"""Fit the default on random simulated studies, and count how often what it states is untrue.

verify.py                                   every hazard, on seeds 0 to 9
verify.py --seeds 10 30 --hazards absent other_herd+sparse

A seed fixes a species: its populations, their divergence, its SNPs and its map. A hazard then makes
the references or the queries less than ideal. The exit status is 1 if a rate is beyond its limit.

error            the misassigned share, with all unknown populations counted as one more
stated           the mean of expected_error, which should be near it
coverage, width  of the 95% intervals of the true shares above 2%
false_ancestor   animals that are surely given over 2% of a population that they lack
pure_failed      purebreds that fail at 87.5%; pure_passed are those that pass as what they are
cross_passed     animals that pass as a population of which they have under 80%
class_wrong      wrong hybrid classes, among those of unflagged animals that are over 90% sure
false_unknown    animals without unknown ancestry that are told of some
unknown_told     animals with a quarter or more of it that are told
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from common import parser_of

from skancestry import AlleleFrequencies, AutoAncestry, Genotypes
from skancestry._estimators._verdicts import Questions
from skancestry.datasets import SimulatedCrosses, make_crosses, make_panel
from skancestry.feature_selection import FstSelector

PUREBRED = 0.875
# The queries of one round, and the hybrid class of each. Letters stand for random populations.
PEDIGREES = ["AA", "AA", "AA", "AB", "ABAB", "AAAB", "AABC", "old25"]
CLASSES = ["purebred"] * 3 + ["F1", "F2", "backcross", "complex", "old"]
N_ROUNDS = 6
# The queries descend from so many animals of each population, none of which is a reference.
N_FOUNDERS = 16
# A herd's references are the offspring of so many sires.
N_SIRES = 3
# The least or the most of each rate that counts untrue statements.
LEAST = {"coverage": 0.9}
MOST = {
    "false_ancestor": 0.05,
    "pure_failed": 0.03,
    "cross_passed": 0.03,
    "class_wrong": 0.08,
    "false_unknown": 0.08,
}


@dataclass(frozen=True)
class Study:
    """``reference`` is what is fitted, and ``query`` the calls of the ``crosses`` as they came."""

    reference: Genotypes | AlleleFrequencies
    query: Genotypes
    crosses: SimulatedCrosses


def draw_study(seed, is_one_herd):
    rng = np.random.default_rng(seed)
    n_populations, n_each = rng.integers(4, 13), N_SIRES * rng.integers(4, 11)
    n_sibs = n_each // N_SIRES if is_one_herd else 1
    size = n_each + N_FOUNDERS * n_sibs
    panel = make_panel(
        n_populations,
        size,
        rng.choice([300, 2000, 8000]),
        n_chromosomes=rng.integers(10, 31),
        fst=np.exp(rng.uniform(np.log(0.04), np.log(0.3))),
        relatedness=rng.uniform(0, 0.6),
        n_founders=[None, 30][rng.integers(2)],
        family_size=n_sibs,
        missing_rate=0.005,
        phased=True,
        random_state=seed,
    )
    place = np.arange(len(panel)) % size
    founders = panel[(place >= n_each) & (place % n_sibs == 0)]
    n_queries = N_ROUNDS * len(PEDIGREES)
    crosses = make_crosses(founders, n_queries, pedigrees=PEDIGREES, random_state=seed)
    variants = panel.variants if rng.random() < 0.75 else panel.variants.assign(chromosome="0")
    reference, query = panel[place < n_each], crosses.genotypes
    return Study(
        Genotypes(np.asarray(reference), variants=variants, labels=reference.labels),
        Genotypes(np.asarray(query), variants=variants),
        crosses,
    )


def with_calls(X, calls):
    return Genotypes(calls, variants=X.variants, labels=X.labels)


def absent(study, rng):
    """The panel lacks a quarter of the populations."""
    labels = study.reference.labels
    names = np.unique(labels)
    lacking = rng.choice(names, len(names) // 4, replace=False)
    return replace(study, reference=study.reference[~np.isin(labels, lacking)])


def impure(study, rng):
    """A third of the references have a tenth of their genome from any other reference."""
    original = np.asarray(study.reference)
    calls, length = original.copy(), original.shape[1] // 10
    for row in np.flatnonzero(rng.random(len(calls)) < 1 / 3):
        start = rng.integers(calls.shape[1] - length)
        calls[row, start : start + length] = rng.choice(original)[start : start + length]
    return replace(study, reference=with_calls(study.reference, calls))


def chosen(study, rng):
    """The SNPs are the tenth that differ most between the references."""
    reference = study.reference
    selector = FstSelector(n_snps=max(reference.shape[1] // 10, 100))
    kept = selector.fit(reference, reference.labels).get_support()
    return replace(study, reference=reference[:, kept], query=study.query[:, kept])


def frequencies(study, rng):
    """Only a table of the references' allele frequencies is known."""
    reference = study.reference
    table = pd.DataFrame(np.asarray(reference)).groupby(reference.labels).mean() / 2
    table = AlleleFrequencies(table.to_numpy(), list(table.index), variants=reference.variants)
    return replace(study, reference=table)


def noisy(study, rng):
    """The queries lose a fifth of their heterozygotes and a tenth of their calls; 2% are random."""
    calls = np.array(study.query)
    is_lost = (calls == 1) & (rng.random(calls.shape) < 0.2)
    calls[is_lost] = rng.choice([0, 2], is_lost.sum())
    is_wrong = rng.random(calls.shape) < 0.02
    calls[is_wrong] = rng.integers(3, size=is_wrong.sum())
    calls[rng.random(calls.shape) < 0.1] = np.nan
    return replace(study, query=with_calls(study.query, calls))


def sparse(study, rng):
    """The queries have a sixth of the SNPs."""
    return replace(study, query=study.query[:, ::6])


def one_chromosome(study, rng):
    """The queries have the first chromosome alone."""
    variants = study.crosses.genotypes.variants
    is_first = study.query.variants["id"].isin(variants["id"][variants["chromosome"] == "1"])
    return replace(study, query=study.query[:, is_first.to_numpy()])


# In the order in which they apply. "other_herd" acts before them all, when the animals are bred.
CHANGES = [absent, impure, chosen, frequencies, noisy, sparse, one_chromosome]
HAZARDS = ["none", "other_herd", *(change.__name__ for change in CHANGES)]


def judge(study):
    """Each measure's values, over the animals or the shares to which it applies."""
    model = AutoAncestry().fit(study.reference, getattr(study.reference, "labels", None))
    rows = np.flatnonzero(model.has_enough_calls(study.query))
    if not len(rows):
        return {}
    found = model.assess(study.query[rows], outputs=["unexplained", "unexplained_share", "draws"])
    table = Questions.of(model, purebred=PUREBRED).answer(found)
    truth = study.crosses.shares[model.classes_].to_numpy()[rows]
    unknown, is_present, is_pure = 1 - truth.sum(axis=1), truth > 0.02, truth.max(axis=1) > 0.999
    errors = np.abs(found.shares - truth).sum(axis=1) + np.abs(found.unexplained_share - unknown)
    named = truth[table["purebred_population"].to_numpy()[:, None] == model.classes_]
    passes, is_told = table["purebred_verdict"] == "pass", found.flag_reason == "unknown_population"
    # Two unknown populations count as one, so the class of their crosses is not defined.
    is_sure = (table["hybrid_class_probability"] > 0.9) & ~found.unexplained & (unknown < 1e-6)
    return {
        "error": errors / 2,
        "stated": found.expected_error,
        "coverage": ((found.low - 1e-4 <= truth) & (truth <= found.high + 1e-4))[is_present],
        "width": (found.high - found.low)[is_present],
        "false_ancestor": ((truth == 0) & (found.low > 0.02)).any(axis=1),
        "pure_failed": (table["purebred_verdict"] == "fail")[is_pure],
        "pure_passed": (passes & (named > 0.999))[is_pure],
        "cross_passed": (passes & (named < 0.8))[~is_pure],
        "class_wrong": (table["hybrid_class"] != np.tile(CLASSES, N_ROUNDS)[rows])[is_sure],
        "false_unknown": is_told[unknown < 1e-6],
        "unknown_told": is_told[unknown >= 0.25],
    }


def rates(hazards, seeds):
    """Each measure's mean over the studies of all the seeds."""
    measured = {}
    for seed in seeds:
        study, rng = draw_study(seed, "other_herd" in hazards), np.random.default_rng(seed)
        for change in CHANGES:
            if change.__name__ in hazards:
                study = change(study, rng)
        for name, values in judge(study).items():
            measured.setdefault(name, []).extend(values)
    return pd.Series({name: np.mean(each) if each else np.nan for name, each in measured.items()})


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 10), metavar=("FIRST", "END"))
    parser.add_argument("--hazards", nargs="+", default=HAZARDS, help="join several with +")
    options = parser.parse_args()
    if unknown := {name for each in options.hazards for name in each.split("+")} - set(HAZARDS):
        parser.error(f"There is no hazard {min(unknown)!r}. Choose from {', '.join(HAZARDS)}.")
    seeds = range(*options.seeds)
    table = pd.DataFrame({each: rates(each.split("+"), seeds) for each in options.hazards}).T
    print(table.round(3).to_string(na_rep=""))
    least, most = (pd.Series(limits).reindex(table.columns) for limits in (LEAST, MOST))
    is_beyond = (table < least) | (table > most)
    for hazard, row in is_beyond[is_beyond.any(axis=1)].iterrows():
        print(f"Beyond the limit on {hazard}: {', '.join(row.index[row])}")
    return int(is_beyond.any(axis=None))


if __name__ == "__main__":
    sys.exit(main())
