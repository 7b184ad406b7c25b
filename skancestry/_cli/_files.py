"""Make sure, before long work, that the outputs can be written and destroy nothing."""

import os
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryFile

from skancestry.io._formats import FORMATS
from skancestry.io._read import expand, input_files


def check_outputs(
    outputs: Iterable[Path | None], genotypes: Sequence[Path], others: Iterable[Path | None] = ()
) -> None:
    """The inputs are ``genotypes``, with the files that go with them, and ``others``."""
    inputs = input_files(genotypes) if genotypes else []
    inputs += [file for path in others if path for file in expand(path)]
    wanted = list(filter(None, outputs))
    for output in wanted:
        for path in inputs:
            if _is_within(output, path):
                what = f"inside {path}, an input" if path.is_dir() else "an input"
                raise ValueError(f"{output} is {what} of this run. Give the output another name.")
        if _holds_genotypes(output):
            raise ValueError(f"{output} is a genotype file. Give the output another name.")
        _require_writable(output)
    for first, second in combinations(wanted, 2):
        if _is_within(first, second):
            raise ValueError(f"{second} is named for two outputs. Give each its own name.")


def _holds_genotypes(path: Path) -> bool:
    """Whether `path` is a genotype file, as when a shell expands ``-o *.vcf``."""
    suffix = path.suffix.lower()
    if suffix == ".bed":
        return path.with_suffix(".bim").exists()
    return path.exists() and any(suffix in (main, *rest) for main, (_, rest) in FORMATS.items())


def _is_within(path: Path, other: Path) -> bool:
    """Whether `path` is `other` or lies inside it, allowing for links and for letter case."""
    if path.exists() and other.exists() and path.samefile(other):
        return True
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(other))


def _require_writable(output: Path) -> None:
    if output.is_dir():
        raise ValueError(f"Cannot write {output}: it is a folder. Give the name of a file.")
    if output.exists() and not os.access(output, os.W_OK):
        raise ValueError(f"Cannot write {output}: it is read-only.")
    if output.exists() and not output.is_file():
        return
    folder = Path(os.path.realpath(output)).parent
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"Cannot write {output} in {folder}: {error.strerror}.") from error
