"""Write a file whole or not at all, and several files all or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory


@dataclass
class _Drafts:
    folders: ExitStack
    finished: list[tuple[Path, Path]] = field(default_factory=list)


# The drafts of the outermost `all_or_none` block that is open.
_drafts: ContextVar[_Drafts] = ContextVar("drafts")


@contextmanager
def all_or_none() -> Iterator[_Drafts]:
    """Rename the files of `atomic_path` in this block together, and only if it succeeds."""
    if outer := _drafts.get(None):
        yield outer
        return
    with ExitStack() as folders:
        drafts = _Drafts(folders)
        folders.callback(_drafts.reset, _drafts.set(drafts))
        yield drafts
        _rename(drafts.finished)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces ``path`` only if the block succeeds."""
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(f"{given} is a folder. Give the name of a file.")
    if given.exists() and not given.is_file():  # A pipe or a device must not be replaced.
        yield given
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {given}: the folder {given.parent} does not exist.")
    with all_or_none() as drafts:
        folder = TemporaryDirectory(prefix=".skancestry-", dir=target.parent)
        draft = Path(drafts.folders.enter_context(folder)) / target.name
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        drafts.finished.append((draft, target))


def _rename(finished: list[tuple[Path, Path]]) -> None:
    """Move the drafts into place, and undo that if any move fails.

    Each file that is replaced is kept beside its draft until the last draft has moved.
    """
    with ExitStack() as undo:
        for draft, target in finished[:-1]:
            if target.is_file():
                undo.callback(target.replace(draft.with_stem(f"{draft.stem}~")).replace, target)
            undo.callback(draft.replace(target).unlink)
        for draft, target in finished[-1:]:
            draft.replace(target)
        undo.pop_all()
