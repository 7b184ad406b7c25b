"""The options that several commands share."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skancestry

if TYPE_CHECKING:
    from skancestry._estimators._base import AncestryEstimator

# Files are opened by the commands, whose messages say more than click's checks.
FILE = click.Path(path_type=Path, readable=False)
METHODS = list(skancestry._ESTIMATORS)
METHODS_HELP = (
    f"Methods, in any letter case: {', '.join(METHODS)}. "
    "Parameters follow a colon, as in ridge:alpha=100,calibration=none."
)
_WORDS = {"none": None, "true": True, "false": False}

autosomes_option = click.option(
    "--autosomes",
    type=click.IntRange(min=1),
    metavar="N",
    help="Leave out chromosomes numbered above N.  [default: recognise X, Y and MT]",
)
calls_option = click.option(
    "--calls",
    is_flag=True,
    help="Read a VCF's calls, however shallow.  [default: its likelihoods, where they are shallow]",
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on this Dask cluster, whose workers see the same files.",
)


def reference_options(command: Callable[..., None]) -> Callable[..., None]:
    """The argument and the options that say how to read a reference panel."""
    labels = click.option(
        "--labels",
        type=FILE,
        metavar="FILE",
        help="Sample IDs with their populations or shares, or a .pop file.  [default: the FIDs]",
    )
    genetic_map = click.option(
        "--map",
        "genetic_map",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="A genetic map. Repeat it, or quote a pattern, for a file a chromosome.  "
        "[default: the file's own cM, or 1 cM a Mb]",
    )
    groups = click.option(
        "--groups",
        type=FILE,
        metavar="FILE",
        help="Sample IDs with their families.  [default: found from the genotypes]",
    )
    files = click.argument("references", type=FILE, nargs=-1, required=True, metavar="REFERENCE...")
    return files(labels(groups(genetic_map(calls_option(autosomes_option(command))))))


def cluster(address: str | None) -> AbstractContextManager[None]:
    from skancestry._kernels import on_cluster

    return on_cluster(address) if address else nullcontext()


def make_estimator(method: str) -> AncestryEstimator:
    """Build an estimator from ``name`` or ``name:parameter=value,...``, and check it."""
    given, _, settings = method.partition(":")
    names = {name.lower(): name for name in METHODS}
    if (name := names.get(given.strip().lower())) is None:
        close = get_close_matches(given.lower(), names, n=1)
        advice = f"Did you mean {names[close[0]]}?" if close else f"Use {', '.join(METHODS)}."
        raise ValueError(f"There is no method {given!r}. {advice}")
    estimator = getattr(skancestry, name)()
    known = estimator.get_params()
    for setting in filter(None, settings.split(",")):
        parameter, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or parameter not in known:
            raise ValueError(
                f"{name} cannot take {setting!r}. Write PARAMETER=VALUE, with one of "
                f"{', '.join(known)}."
            )
        estimator.set_params(**{parameter: _value(value)})
    estimator._validate_params()
    return estimator


def describe(estimator: Any) -> str:
    """The estimator's name, with the parameters that are not at their defaults."""
    return " ".join(repr(estimator).split()).removesuffix("()")


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)
