"""``skancestry compile``."""

import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import click

from skancestry._cli._console import say
from skancestry._cli._options import METHODS_HELP, make_estimator


@click.command("compile", short_help="Compile the numerical code in advance.", epilog=METHODS_HELP)
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="Also compile this method. May be repeated.",
)
def compile_code(methods: tuple[str, ...]) -> None:
    """Compile what the commands need with the default method, and save it in numba's cache.

    Run it once when a container image or a shared install is built. Later runs then compile
    nothing, even if the cache is read-only. They need the same install path and the same settings:

    \b
    NUMBA_CACHE_DIR     the cache's folder  [default: within the package]
    NUMBA_CPU_NAME      the processor to compile for  [default: this one]
    NUMBA_CPU_FEATURES  its extensions  [default: this one's]

    For nodes with different processors, set NUMBA_CPU_NAME=x86-64-v3 (which needs AVX2) and
    NUMBA_CPU_FEATURES to the empty text. NUMBA_CPU_NAME=generic runs anywhere, but more slowly.
    """
    from skancestry._cli._rehearsal import rehearsals
    from skancestry._kernels._disk_cache import numba_config, save_failures

    for method in methods:
        make_estimator(method)
    if numba_config.CACHE_DIR:
        _require_writable(numba_config.CACHE_DIR)
    with TemporaryDirectory(prefix="skancestry-") as folder, chdir(folder):
        for subject, rehearse in rehearsals(methods):
            say(f"Compiling for {subject}.")
            rehearse()
            if save_failures:
                raise ValueError(
                    f"Compiled code cannot be saved ({save_failures[0]}). Set NUMBA_CACHE_DIR to "
                    "a folder that can be written."
                )
    say(f"The cache is in {numba_config.CACHE_DIR or _default_folder()}.")
    say(_describe_processor(numba_config.CPU_NAME, numba_config.CPU_FEATURES))


def _require_writable(folder: str) -> None:
    """numba would turn to another folder in silence."""
    try:
        os.makedirs(folder, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"Cannot write to NUMBA_CACHE_DIR, {folder}: {error.strerror}.") from error


def _default_folder() -> str:
    from skancestry._solvers._simplex import minimize_quadratic

    written = Path(minimize_quadratic.stats.cache_path)
    if written.name == "__pycache__":
        return f"the __pycache__ folders of {written.parents[1]}"
    return str(written.parent)


def _describe_processor(name: str | None, features: str | None) -> str:
    if name is None or features is None:
        return (
            "It holds only on processors like this one. For other nodes, set both NUMBA_CPU_NAME "
            "and NUMBA_CPU_FEATURES, as --help explains."
        )
    return f"It holds for runs with NUMBA_CPU_NAME={name} and NUMBA_CPU_FEATURES='{features}'."
