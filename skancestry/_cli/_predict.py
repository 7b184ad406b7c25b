"""``skancestry predict``."""

from typing import Any

import click

from skancestry._cli._options import FILE, autosomes_option, calls_option, cluster, scheduler_option
from skancestry._cli._start_up import import_scikit_learn

_SMALL = click.FloatRange(0, 0.5, min_open=True, max_open=True)


@click.command(short_help="Estimate the shares of new samples.")
@click.argument("model", type=FILE)
@click.argument("queries", type=FILE, nargs=-1, required=True, metavar="QUERY...")
@click.option(
    "-o",
    "--output",
    "results",
    type=FILE,
    metavar="RESULT",
    required=True,
    multiple=True,
    help="A .tsv, .csv, .xlsx, .json or .Q file. Repeat it for several formats.",
)
@click.option("--report", type=FILE, metavar="FILE", help="Also write a page to read: .html.")
@click.option("--intervals", is_flag=True, help="Add the ends of an interval for each share.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    metavar="P",
    help="How often an interval is to hold the true share.",
)
@click.option(
    "--tracts",
    type=FILE,
    metavar="FILE",
    help="Also write the origin of each stretch of chromosome: a table, or .bed.",
)
@click.option(
    "--local",
    type=FILE,
    metavar="FILE",
    multiple=True,
    help="Also write the origin of each SNP: a .vcf or .vcf.gz as FLARE's, or RFMix's .msp.tsv. "
    "Repeat it for both.",
)
@click.option(
    "--groups",
    type=FILE,
    metavar="FILE",
    help="A table of populations and their groups, whose shares are added up.",
)
@click.option(
    "--purebred",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help="Say whether the main population reaches this share, such as 0.875.",
)
@click.option(
    "--declared",
    type=FILE,
    metavar="FILE",
    help="Sample IDs with their claimed populations or shares, to check.",
)
@click.option(
    "--risk",
    type=_SMALL,
    default=0.05,
    show_default=True,
    metavar="P",
    help="A verdict that is likelier than this to be wrong is 'uncertain'.",
)
@click.option(
    "--tolerance",
    type=_SMALL,
    default=0.05,
    show_default=True,
    metavar="SHARE",
    help="How far a share may lie from the declared one, besides the scatter of inheritance.",
)
@click.option(
    "--joint",
    is_flag=True,
    help="First learn from the samples themselves. Each one's answer then depends on the others.",
)
@click.option(
    "--save-model",
    "adapted",
    type=FILE,
    metavar="FILE",
    help="With --joint, also save the adapted model, for later samples.",
)
@click.option(
    "--mixture",
    type=FILE,
    metavar="FILE",
    help="Also write the make-up of the whole cohort, with intervals.",
)
@click.option(
    "--strata",
    type=FILE,
    metavar="FILE",
    help="Sample IDs with their catch, site or year, for the --mixture of each.",
)
@calls_option
@click.option(
    "--fasta",
    type=FILE,
    metavar="FILE",
    help="The genome of a CRAM file.  [default: the one that its header names]",
)
@autosomes_option
@scheduler_option
def predict(scheduler: str | None, **options: Any) -> None:
    """Estimate the shares of the samples in each QUERY, with a MODEL from fit.

    A QUERY may be in any format that fit reads, with other SNPs, order, alleles or strand than the
    references, or a BAM or CRAM file. Files of the same samples on different chromosomes are read
    as one. A sample with too few calls gets a flag and empty shares.
    """
    import_scikit_learn()
    from skancestry._cli._prediction import Prediction

    with cluster(scheduler):
        Prediction(**options).run()
