"""Tables of results: rolled up into groups, and written block by block."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from skancestry._genotypes._chromosomes import chromosome_name
from skancestry.io._atomic import atomic_path
from skancestry.io._workbook import sheet_writer

_DECIMALS = 6
_NOT_PLAIN_TEXT = {".xls", ".ods", ".gz", ".bz2", ".zip", ".parquet", ".html"}
# Also after a separator, since a spreadsheet may split on another one than the file's.
_FORMULA = re.compile(r"(^|[,;\t\r\n])(?=[\s\"]*[=+\-@])")


def roll_up(shares: pd.DataFrame, groups: Mapping[str, str]) -> pd.DataFrame:
    """Add up the shares of the populations in each group.

    Parameters
    ----------
    shares : DataFrame of shape (n_samples, n_populations)
        With the populations' names as columns.
    groups : mapping
        From population to group. A population that is not in it stays by itself.

    Returns
    -------
    DataFrame of shape (n_samples, n_groups)

    Examples
    --------
    >>> shares = pd.DataFrame({"Angus": [0.25], "Gir": [0.25], "Nelore": [0.5]})
    >>> roll_up(shares, {"Gir": "Zebu", "Nelore": "Zebu"})
       Angus  Zebu
    0   0.25  0.75
    """
    if not any(name in groups for name in shares.columns):
        raise ValueError(
            f"The groups name none of the populations, such as {shares.columns[0]!r}. "
            "Give each population first, and its group second."
        )
    membership = pd.Index([groups.get(name, name) for name in shares.columns])
    return shares.T.groupby(membership, sort=False).sum(min_count=1).T


def write_results(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table of results in the format that the file's name asks for.

    The file appears only once it is whole.

    Parameters
    ----------
    table : DataFrame
        Indexed by sample, with a column a population.
    path : path-like
        ``.csv``, ``.xlsx``, ``.json`` (a list with an object a sample), ``.Q`` (ADMIXTURE's
        format: the numbers alone, a line a sample) or else tab-separated. In CSV
        and TSV, text that a spreadsheet would run, such as ``=cmd()``, gets a
        leading apostrophe.
    """
    with results_writer(path, len(table.columns)) as write:
        write(table)


def write_tracts(tracts: pd.DataFrame, samples: Sequence[str], path: str | PathLike[str]) -> None:
    """Write local ancestry as a table or as BED.

    Parameters
    ----------
    tracts : DataFrame
        As an estimator gives them, with each sample's row number in ``sample``.
    samples : sequence of str
        The IDs of those rows, such as ``genotypes.samples``.
    path : path-like
        A ``.bed`` file gets four columns, the last being ``sample|copy|population``. Other names
        are as for :func:`write_results`.
    """
    with tracts_writer(path) as write:
        write(name_tracts(tracts, samples))


def name_tracts(tracts: pd.DataFrame, samples: Sequence[str] | np.ndarray) -> pd.DataFrame:
    """Index tracts by sample ID, in place of their column of row numbers."""
    names = np.asarray(samples, dtype=object)[tracts["sample"].to_numpy(int)]
    return tracts.drop(columns="sample").set_axis(names)


def is_q_file(path: Path) -> bool:
    """Whether results are to be written as ADMIXTURE's numbers alone."""
    return _results_suffix(path) == ".q"


def check_table_name(path: Path, contents: str) -> None:
    """Refuse, before any work, a name under which a table with words cannot be written."""
    if is_q_file(path):
        raise ValueError(f"{path}: a .Q file cannot hold {contents}. Use .tsv, .csv or .json.")


def _results_suffix(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix in _NOT_PLAIN_TEXT:
        raise ValueError(
            f"{path}: results cannot be written as {suffix}. Use .tsv, .csv, .xlsx or .json."
        )
    return suffix


@contextmanager
def results_writer(
    path: str | PathLike[str], n_shares: int = 0
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends a block of rows to the file of `write_results`.

    A .Q file takes only the first ``n_shares`` columns.
    """
    suffix = _results_suffix(path)
    if suffix == ".xlsx":
        with atomic_path(path) as draft, sheet_writer(draft, _DECIMALS) as append:
            yield lambda block: append(_with_samples(block))
        return
    # Excel shows the accents in a CSV file only after a byte-order mark.
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"
    with atomic_path(path) as draft, open(draft, "w", encoding=encoding, newline="") as file:
        is_first = True

        def write(block: pd.DataFrame) -> None:
            nonlocal is_first
            if suffix == ".q":
                _write_numbers(file, block.iloc[:, :n_shares])
            elif suffix == ".json":
                if block.empty:
                    return
                file.write(("\n" if is_first else ",\n") + _json_lines(block))
            else:
                _write_delimited(file, block, "," if suffix == ".csv" else "\t", is_first)
            is_first = False

        file.write("[" if suffix == ".json" else "")
        yield write
        file.write("\n]\n" if suffix == ".json" else "")


@contextmanager
def tracts_writer(path: str | PathLike[str]) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends tracts, indexed by sample, to a table or a BED file."""
    suffix = Path(path).suffix.lower()
    if suffix == ".q":
        raise ValueError(f"{path}: a .Q file cannot hold tracts. Use .tsv, .csv, .json or .bed.")
    if suffix != ".bed":
        with results_writer(path) as write:
            yield write
        return
    with atomic_path(path) as draft, open(draft, "w", encoding="utf-8", newline="") as file:
        yield lambda tracts: file.writelines(_bed_lines(tracts))


def own_chromosome_names(table: pd.DataFrame) -> dict[str, str]:
    """The input's own names of the chromosomes, by which other programs find them."""
    return {
        chromosome_name(name): name for name in table.attrs.get("contigs", "").split("\t") if name
    }


def _bed_lines(tracts: pd.DataFrame) -> Iterator[str]:
    own = own_chromosome_names(tracts)
    for tract in tracts.itertuples():
        chromosome = as_text(own.get(tract.chromosome, tract.chromosome))
        name = re.sub(r"\s", "_", f"{tract.Index}|{tract.copy}|{tract.population}")
        # BED counts from 0 and leaves out the end.
        start = max(tract.start - 1, 0)
        yield f"{chromosome}\t{start}\t{tract.end}\t{as_text(name)}\n"


def as_text(value: object) -> str:
    return _FORMULA.sub(r"\1'", str(value))


def _with_samples(block: pd.DataFrame) -> pd.DataFrame:
    name = block.index.name or "sample"
    if name in block.columns:
        raise ValueError(f"A population is called {name!r}, as the results' first column is.")
    return block.rename_axis(name).reset_index()


def _with_floats_as_text(block: pd.DataFrame, missing: str) -> pd.DataFrame:
    """Several times as fast as ``float_format``, since most shares are 0 and formatted once."""
    is_float = np.array([dtype.kind == "f" for dtype in block.dtypes], bool)
    values = block.loc[:, is_float].to_numpy(float, na_value=np.nan) + 0.0  # No negative zero.
    codes, distinct = pd.factorize(values.ravel())
    texts = np.array([*(f"{value:.{_DECIMALS}f}" for value in distinct.tolist()), missing], object)
    cells = np.empty(block.shape, object)
    cells[:, is_float] = texts[codes].reshape(values.shape)
    cells[:, ~is_float] = block.loc[:, ~is_float].astype(object)
    return pd.DataFrame(cells, columns=block.columns, dtype=object)


def _write_delimited(file: TextIO, block: pd.DataFrame, separator: str, header: bool) -> None:
    block = _with_samples(block)
    for name in block.select_dtypes(exclude=["number", "bool"]):
        block[name] = block[name].map(as_text, na_action="ignore")
    _with_floats_as_text(block, "").to_csv(
        file,
        sep=separator,
        header=header and [as_text(name) for name in block.columns],
        index=False,
        lineterminator="\n",
    )


def _write_numbers(file: TextIO, block: pd.DataFrame) -> None:
    # An empty row stays, as nan: readers pair the lines with the samples by their order.
    _with_floats_as_text(block, "nan").to_csv(
        file,
        sep=" ",
        header=False,
        index=False,
        na_rep="nan",
        lineterminator="\n",
    )


def _json_lines(block: pd.DataFrame) -> str:
    lines = _with_samples(block).to_json(orient="records", lines=True, double_precision=_DECIMALS)
    return lines.rstrip("\n").replace("\n", ",\n")
