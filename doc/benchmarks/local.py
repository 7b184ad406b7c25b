"""Score estimators of local ancestry.

On human_local, whose tracts are known, each column is a share of sites:

pair          both populations of the site are right, in either order
either_order  the site's copies that are right, in the better of their two orders
haplotype     the copies that are right as the query's phase orders them, which a method
              that reads only genotypes cannot know
right_at_90   the same among copies whose best population has a posterior of 0.85 to 0.95

The rows go into the manual's table.
"""

import ast

import numpy as np
import pandas as pd
from common import parser_of, record, task_folder

import skancestry


def by_site(tracts, samples, positions, classes):
    """Population codes, (n_samples, 2, n_snps), from rows of sample, copy, start, end, name."""
    codes = np.full((len(samples), 2, len(positions)), -1)
    for sample, copy, start, end, population in tracts.itertuples(index=False):
        sites = (start <= positions) & (positions <= end)
        codes[samples.index(sample), copy, sites] = classes.index(population)
    return codes


def site_scores(found, true):
    """The three shares of sites, from two results of `by_site`."""
    either = np.maximum((found == true).mean(axis=1), (found == true[:, ::-1]).mean(axis=1))
    return {
        "pair": (either == 1).mean(),
        "either_order": either.mean(),
        "haplotype": (found == true).mean(),
    }


def load_human_local():
    """The references, the queries, and the queries' true populations by site."""
    folder = task_folder("human_local")
    reference = skancestry.read_genotypes(
        folder / "reference.vcf.gz", labels=folder / "labels.tsv", genetic_map=folder / "plink.map"
    )
    query = skancestry.read_genotypes(folder / "query.vcf.gz")
    tracts = pd.read_csv(folder / "tracts.tsv", sep="\t")
    return reference, query, by_site(tracts, list(query.samples), *sites_of(reference))


def sites_of(reference):
    return reference.variants["position"].to_numpy(), sorted(set(reference.labels))


def with_switch_errors(query, rate):
    """The haplotypes change places at this share of the heterozygotes."""
    pairs = query.haplotypes()
    is_drawn = np.random.default_rng(0).random(query.shape) < rate
    is_swapped = np.cumsum(is_drawn & (pairs[:, 0] != pairs[:, 1]), axis=1) % 2
    pairs = np.where(is_swapped[:, None], pairs[:, ::-1], pairs)
    return skancestry.Genotypes.from_haplotypes(pairs, variants=query.variants)


def right_at_90(local, true, positions):
    posteriors = local.posteriors[:, :, np.searchsorted(local.windows["end"], positions)]
    return (posteriors.argmax(axis=3) == true)[np.abs(posteriors.max(axis=3) - 0.9) < 0.05].mean()


def score_tracts(models, switch_errors):
    reference, query, true = load_human_local()
    query = with_switch_errors(query, switch_errors)
    for model in models:
        local = model.fit(reference, reference.labels).predict_local(query)
        tracts = local.tracts.drop(columns="chromosome")
        scores = site_scores(by_site(tracts, range(len(true)), *sites_of(reference)), true)
        yield scores | {"right_at_90": right_at_90(local, true, sites_of(reference)[0])}


def build(method):
    """The estimator that a text such as "Lamp" or "Lamp(generations=8)" names."""
    call = ast.parse(method if "(" in method else f"{method}()", mode="eval").body
    options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return getattr(skancestry, call.func.id)(**options)


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("methods", nargs="+", help='such as Lamp or "Lamp(generations=8)"')
    parser.add_argument("--switch-errors", type=float, default=0.0, help="such as 0.01")
    given = parser.parse_args()
    scores = score_tracts(map(build, given.methods), given.switch_errors)
    for method, found in zip(given.methods, scores):
        row = {
            "Class": f"``{method}``",
            "Switch errors": f"{given.switch_errors:.0%}",
            "Pair": f"{found['pair']:.1%}",
            "Either order": f"{found['either_order']:.1%}",
        }
        # After a switch error, the given phase no longer says which copy is which.
        if not given.switch_errors:
            row["Haplotype"] = f"{found['haplotype']:.1%}"
            row["Right at 90%"] = f"{found['right_at_90']:.0%}"
        record("local", [row], n_keys=2)
