"""``skancestry select``."""

from typing import Any

import click

from skancestry._cli._options import FILE, METHODS_HELP, reference_options
from skancestry._cli._start_up import import_scikit_learn


@click.command(short_help="Choose a small panel of SNPs.", epilog=METHODS_HELP)
@click.option(
    "-n",
    "--snps",
    "n_snps",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    metavar="N",
    help="How many SNPs to choose.",
)
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    required=True,
    help="The SNPs' IDs, one a line and the most useful first.",
)
@click.option(
    "--model",
    type=FILE,
    metavar="MODEL",
    help="Also save a model for samples that are typed at just these SNPs.",
)
@click.option(
    "--method", default="AutoAncestry", show_default=True, metavar="NAME", help="See below."
)
@reference_options
def select(**options: Any) -> None:
    """Choose SNPs of REFERENCE that tell all its populations apart.

    Also states the error to expect of them. For that, the choice and the fit are repeated without
    some families, and tested on crosses bred from those.
    """
    import_scikit_learn()
    from skancestry._cli._selecting import Selecting

    Selecting(**options).run()
