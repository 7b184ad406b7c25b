"""Model files: an uncompressed zip of ``model.json`` and NumPy arrays."""

from __future__ import annotations

import json
import math
import os
from functools import cache, partial
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from sklearn.utils.validation import check_is_fitted

from skancestry import __version__
from skancestry.io._atomic import atomic_path
from skancestry.io._model_migrations import FORMAT_VERSION, migrate
from skancestry.io._model_state import Encoder, build, decode, map_nodes

# Marks ``model.json`` as this package's.
FORMAT = "skancestry model"

# The errors that a damaged or foreign file can cause while it is read.
_DAMAGE = (BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError)


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a ``Pipeline`` of skancestry's classes, without pickle.

    An existing file is replaced only once the new one is whole. Some models hold their
    references' own genotypes: see :doc:`/models` before passing a file on.

    Parameters
    ----------
    model : estimator
    path : path-like
    """
    check_is_fitted(model)
    encoder = Encoder()
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": encoder.encode(model, "the model"),
    }
    with atomic_path(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(ZipInfo("model.json"), json.dumps(content))
        for place, array in enumerate(encoder.arrays):
            with archive.open(f"{place}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read what :func:`save_model` wrote. No code in the file is run.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    estimator
    """
    with open(path, "rb") as stream:
        try:
            with ZipFile(stream) as archive:
                _check_sizes(archive, os.fstat(stream.fileno()).st_size)
                content = json.loads(archive.read("model.json"))
                if content["format"] != FORMAT:
                    raise ValueError("it is of another kind")
                if content["format_version"] <= FORMAT_VERSION:
                    nodes = decode(content["model"], cache(partial(_read_array, archive)))
                    model = map_nodes(build, migrate(nodes, content["format_version"]))
                    check_is_fitted(model)
                    return model
        except (*_DAMAGE, OSError) as error:
            raise ValueError(
                f"{path}: this is not a skancestry model, or it is truncated or damaged "
                f"({error}). Copy it again, or fit the model again."
            ) from None
    raise ValueError(
        f"{path}: this model has format version {content['format_version']}, from a newer "
        "skancestry. Upgrade to read it."
    )


def _check_sizes(archive: ZipFile, file_size: int) -> None:
    """Refuse an archive that is compressed or larger than its file, as no true model is."""
    members = archive.infolist()
    if sum(member.file_size for member in members) > file_size or any(
        member.compress_type != ZIP_STORED for member in members
    ):
        raise ValueError("it is compressed, or would unpack to more than its own size")


def _read_array(archive: ZipFile, place: int) -> np.ndarray:
    member = archive.getinfo(f"{place}.npy")
    with archive.open(member) as stream:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in "biuf":
            raise ValueError(f"array {place} does not hold numbers")
        if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
            raise ValueError(f"array {place} claims an impossible size, {shape}")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
