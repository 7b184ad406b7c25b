"""``skancestry fit``."""

from typing import Any

import click

from skancestry._cli._options import (
    FILE,
    METHODS_HELP,
    cluster,
    reference_options,
    scheduler_option,
)
from skancestry._cli._start_up import import_scikit_learn


@click.command(short_help="Learn the populations from a reference panel.", epilog=METHODS_HELP)
@click.option(
    "-o", "--output", "model", type=FILE, metavar="MODEL", required=True, help="The model's file."
)
@click.option("--method", metavar="NAME", help="See below.  [default: AutoAncestry]")
@reference_options
@click.option(
    "--check/--no-check",
    default=True,
    help="Say which populations the panel tells apart, and list references that seem mislabelled, "
    "crossbred or duplicated.  [default: check]",
)
@click.option(
    "--write-groups",
    "sets",
    type=FILE,
    metavar="FILE",
    help="Write the sets of populations that the panel cannot tell apart, and each population's "
    "rate of right assignment: a .tsv, .csv or .xlsx for predict --groups.",
)
@click.option(
    "--joint",
    type=FILE,
    metavar="RESULT",
    help="Also learn from the unlabelled samples, and write their shares.",
)
@click.option(
    "--query",
    "queries",
    type=FILE,
    metavar="FILE",
    multiple=True,
    help="More unlabelled samples for --joint. May be repeated.",
)
@click.option(
    "--sizes",
    type=FILE,
    metavar="FILE",
    help="The number of individuals of each population, where REFERENCE holds frequencies.",
)
@click.option(
    "--frequencies",
    type=FILE,
    metavar="FILE",
    help="Also write the model's allele frequencies: a .tsv or .csv that fit can read.",
)
@scheduler_option
def fit(scheduler: str | None, **options: Any) -> None:
    """Learn the populations from the labelled samples in REFERENCE, and save a model.

    REFERENCE is a PLINK .bed, .pgen, .ped, .tped or .raw file, VCF, BCF, EIGENSTRAT, an Illumina
    Final Report, an Axiom export, a HapMap, DArT, GENEPOP, STRUCTURE, GenAlEx, rubias, GT-seq or
    vcftools .012 file, or a table of dosages or alleles. Several files, of other chromosomes or
    other samples, make one panel.

    The default and Admixture also learn from genotype likelihoods, or from a table of allele
    frequencies.
    """
    import_scikit_learn()
    from skancestry._cli._fitting import Fitting

    with cluster(scheduler):
        Fitting(**options).run()
