"""The ``skancestry`` command, and how its failures look."""

import atexit
import gc
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from skancestry import __version__
from skancestry._cli._cluster import cluster
from skancestry._cli._compare import compare
from skancestry._cli._compile import compile_code
from skancestry._cli._console import one_line, warn
from skancestry._cli._demo import demo
from skancestry._cli._fit import fit
from skancestry._cli._predict import predict
from skancestry._cli._score import score
from skancestry._cli._select import select

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# Python's garbage collector runs once in so many allocations. Its default is 700.
_OBJECTS_PER_COLLECTION = 50_000


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that a stopped job removes its unfinished files."""
    received = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    with ExitStack() as handlers:
        for number in signal.Signals:
            # Leave an ignored signal ignored: nohup ignores SIGHUP, and a background job SIGINT.
            if number.name in _STOP_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
                handlers.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield
        except Exception:
            # Compiled code turns an interrupt into another error, such as a SystemError.
            if received:
                raise KeyboardInterrupt from None
            raise


class _Commands(click.Group):
    """Shows a warning or a user's error as one line. A bug keeps its traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        def show(message: object, *_: object, **__: object) -> None:
            # A worker thread has no click context of its own.
            with ctx.scope(cleanup=False):
                warn(str(message))

        try:
            with _interruptible(), warnings.catch_warnings():
                warnings.showwarning = show
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else error
            raise click.ClickException(one_line(cause)) from error
        except (ValueError, ImportError) as error:
            raise click.ClickException(one_line(error)) from error
        except MemoryError as error:
            advice = "Use fewer SNPs or samples, or another method."
            raise click.ClickException(one_line(f"Out of memory. {advice} {error}")) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "skancestry",
    cls=_Commands,
    commands=[demo, fit, predict, score, compare, select, cluster, compile_code],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="skancestry")
def main() -> None:
    """Estimate breed and ancestry shares from SNP genotypes.

    \b
    skancestry fit reference.bed -o breeds.model
    skancestry predict breeds.model mutts.vcf.gz -o shares.tsv --report report.html
    """
    # The libraries' objects live to the end. Searching them for cycles, as they load and again at
    # exit, would take most of a second.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
