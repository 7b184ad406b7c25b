"""Summaries on standard output; warnings and progress on standard error."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

_WARNINGS = "skancestry.warnings"


def one_line(text: object) -> str:
    """Replace line breaks and control characters by spaces, so no name can drive a terminal."""
    return re.sub(r"\s*[\x00-\x1f\x7f-\x9f]+\s*", " ", str(text)).strip()


def _echo(line: str, stream: TextIO) -> None:
    """Print a line. If the pipe is closed, as by ``head``, go on so that files get written."""
    try:
        click.echo(line, file=stream)
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say(text: object = "") -> None:
    # sys.stdout is looked up here, since a progress bar puts its own in place.
    _echo(one_line(text), sys.stdout)


def warn(text: str) -> None:
    """Show a warning once, however many blocks raise it."""
    if (line := one_line(text)) not in warnings_so_far():
        warnings_so_far().append(line)
        _echo(f"Warning: {line}", sys.stderr)


def warnings_so_far() -> list[str]:
    return click.get_current_context().meta.setdefault(_WARNINGS, [])


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]], align: str) -> None:
    """Print indented columns. ``align`` has a ``<`` or a ``>`` for each."""
    cells = [[one_line(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        padded = (f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths))
        _echo("  " + "  ".join(padded).rstrip(), sys.stdout)


@contextmanager
def progress(what: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, and yield ``update(done, total)``. Until then the bar pulses."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(one_line(what), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
