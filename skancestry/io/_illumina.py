"""Illumina Final Reports from GenomeStudio, in the long and the matrix layout."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skancestry._genotypes import Genotypes
from skancestry._genotypes._variants import make_variants
from skancestry._kernels import MISSING, Matrix, PackedMatrix, concatenate, require_memory
from skancestry.io._cells import LOW_GC_SCORE, MIN_GC_SCORE, THIRD_ALLELE, AlleleCounter, decode
from skancestry.io._faults import fault, quoted, warn_if_short, warn_of_dropped
from skancestry.io._layout import Table
from skancestry.io._packing import BLOCK_CALLS
from skancestry.io._samples import sample_ids
from skancestry.io._table import read_snp_rows
from skancestry.io._text import head, heading, open_text, split, to_numbers

# The allele columns, in order of preference: letters before codes, and the genome's own strand
# first.
_STRANDS = ("plus", "forward", "top", "design", "ab", "")
# The lines that are parsed at a time, which bounds memory.
_CHUNK_LINES = 1 << 18
# The positions of the four calls in a byte.
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)


def read_illumina(table: Table) -> Genotypes:
    """Read a report with a line for each call, or with a column for each sample."""
    is_long = any(heading(name).startswith(("allele", "sampleid")) for name in table.names)
    genotypes = _read_long(table) if is_long else read_snp_rows(table, _matrix_columns(table))
    above = [split(line, table.separator) for n, line in head(table.path) if n < table.line]
    header = {heading(fields[0]): fields[1] for fields in above if len(fields) > 1}
    for what, found in zip(("samples", "SNPs"), genotypes.shape):
        warn_if_short(table.path, header.get(heading(f"Num {what}"), ""), found, what)
    return genotypes


def _matrix_columns(table: Table) -> dict[int, str]:
    return {
        column: name
        for column, name in enumerate(table.names)
        if column and heading(name) not in ("snpname", "name", "chr", "position")
    }


def _read_long(table: Table) -> Genotypes:
    path = table.path
    counter = AlleleCounter()
    calls = _CallStore(path)
    samples: dict[str, int] = {}
    snps: dict[str, int] = {}
    chromosomes: list[str] = []
    positions: list[int] = []
    b_alleles: dict[int, str] = {}
    n_low_scores = 0
    for chunk in _chunks(table, _columns(table)):
        lines = chunk.index.to_numpy()
        rows, _ = _number(chunk["sample"], samples)
        columns, new = _number(chunk["snp"], snps)
        if "position" in chunk and "chromosome" in chunk:
            chromosomes += [name.strip() for name in chunk["chromosome"].iloc[new]]
            positions += list(
                to_numbers(path, chunk["position"].iloc[new], lines[new], "position", int).clip(0)
            )
        alleles = []
        for name in ("first", "second"):
            codes, distinct = pd.factorize(chunk[name])
            alleles.append(decode(path, counter.number, codes, distinct, lines)[codes])
            if f"{name} code" in chunk:
                is_b = np.flatnonzero(chunk[f"{name} code"].to_numpy() == "B")
                is_b = is_b[~pd.Index(columns[is_b]).duplicated()]
                b_alleles.update(zip(columns[is_b].tolist(), chunk[name].iloc[is_b].to_list()))
        dosages = counter.count(columns, *alleles)
        if "score" in chunk:
            codes, distinct = pd.factorize(chunk["score"])
            scores = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce").to_numpy()
            is_low = (scores < MIN_GC_SCORE)[codes] & (dosages != MISSING)
            dosages[is_low] = MISSING
            n_low_scores += int(is_low.sum())
        repeated = calls.add(rows, columns, dosages)
        if repeated.any():
            sample, snp = chunk[["sample", "snp"]].iloc[repeated.argmax()]
            problem = f"sample {quoted(sample)} has a second call at {quoted(snp)}."
            raise fault(
                path, lines[repeated.argmax()], f"{problem} Give each replicate its own ID."
            )
    ids = sample_ids(path, list(samples))
    warn_of_dropped(path, {LOW_GC_SCORE: n_low_scores, THIRD_ALLELE: counter.n_third_alleles})
    if chunk["last"].iloc[-1] == "" and chunk["last"].iloc[:-1].all():
        raise fault(path, lines[-1], "the file is cut short in this line.")
    n_lines = calls.n_lines[: len(ids)]
    if (n_lines[:-1] == len(snps)).all() and n_lines[-1] < len(snps):
        raise fault(
            path,
            lines[-1],
            f"the file is cut short. Its last sample, {quoted(ids[-1])}, has {n_lines[-1]:,} of "
            f"the {len(snps):,} SNPs.",
        )
    variants = make_variants(
        len(snps),
        id=list(snps),
        chromosome=chromosomes or "0",
        position=positions or 0,
        **counter.alleles(len(snps)),
    )
    if b_alleles:
        variants["allele_b"] = [b_alleles.get(snp, "").strip() for snp in range(len(snps))]
    return Genotypes(calls.matrix(len(ids), len(snps)), samples=ids, variants=variants)


def _columns(table: Table) -> dict[str, int]:
    found = {heading(name): column for column, name in enumerate(table.names)}
    strand = next((s for s in _STRANDS if {f"allele1{s}", f"allele2{s}"} <= found.keys()), None)
    wanted = {
        "snp": "snpname",
        "sample": "sampleid" if "sampleid" in found else "samplename",
        "first": f"allele1{strand}",
        "second": f"allele2{strand}",
    }
    if not found.keys() >= set(wanted.values()):
        problem = "a Final Report needs the columns SNP Name, Sample ID, Allele1 and Allele2."
        raise fault(table.path, table.line, problem)
    wanted |= {"chromosome": "chr", "position": "position", "score": "gcscore"}
    if strand != "ab":
        wanted |= {"first code": "allele1ab", "second code": "allele2ab"}
    columns = {role: found[name] for role, name in wanted.items() if name in found}
    # A repeated header shows in the first column, and a line that is cut short in the last.
    return {**columns, "lead": 0, "last": len(table.names) - 1}


def _chunks(table: Table, columns: dict[str, int]) -> Iterator[pd.DataFrame]:
    """The wanted columns, indexed by line number."""
    in_header = 0
    with open_text(table.path) as text:
        for _ in range(table.line):
            text.readline()
        try:
            for chunk in pd.read_csv(
                text,
                sep=table.separator or r"\s+",
                names=range(len(table.names)),
                usecols=list(set(columns.values())),
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=_CHUNK_LINES,
            ):
                chunk = chunk[list(columns.values())].set_axis(list(columns), axis=1)
                chunk.index += table.line + 1
                empty = chunk[["snp", "sample", "first", "second"]].to_numpy() == ""
                blank = empty.all(axis=1) | (chunk["lead"].to_numpy() == table.names[0])
                if in_header or empty.any():
                    # Reports that were joined repeat their lines from [Header] to [Data].
                    marks = chunk["lead"].map({"[Header]": 1, "[Data]": 0})
                    inside = marks.ffill().fillna(in_header).to_numpy() == 1
                    blank = blank | inside | marks.notna().to_numpy()
                    in_header = int(inside[-1])
                if (short := empty.any(axis=1) & ~blank).any():
                    problem = "the SNP, the sample or an allele is empty. Is the file cut short?"
                    raise fault(table.path, chunk.index[short.argmax()], problem)
                if not blank.all():
                    yield chunk[~blank]
        except pd.errors.ParserError as error:
            raise fault(
                table.path, None, f"the data cannot be split ({str(error).strip()})."
            ) from None


def _number(names: pd.Series, numbers: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Number names in order of appearance; also return the rows at which new ones appear."""
    n_before = len(numbers)
    codes, distinct = pd.factorize(names.to_numpy())
    found = np.array([numbers.setdefault(name.strip(), len(numbers)) for name in distinct])[codes]
    highest = np.maximum.accumulate(np.maximum(found, n_before - 1))
    return found, np.flatnonzero(np.diff(highest, prepend=n_before - 1))


class _CallStore:
    """Calls that arrive in any order, held at two bits each as dosage + 1."""

    def __init__(self, path: Path) -> None:
        self.n_lines = np.zeros(0, np.int64)
        self._path = path
        self._bytes = np.zeros((0, 0), np.uint8)

    def add(self, rows: np.ndarray, columns: np.ndarray, calls: np.ndarray) -> np.ndarray:
        """Store calls, and tell which of them have been given before."""
        self._reserve(rows.max() + 1, columns.max() // 4 + 1)
        self.n_lines += np.bincount(rows, minlength=len(self.n_lines))
        places = rows * self._bytes.shape[1] + columns // 4
        shifts = _SHIFTS[columns % 4]
        flat = self._bytes.reshape(-1)
        repeated = ((flat[places] >> shifts) & 3 > 0) | pd.Index(
            4 * places + columns % 4
        ).duplicated()
        np.add.at(flat, places, (calls + 1).astype(np.uint8) << shifts)
        return repeated

    def _reserve(self, *shape: Any) -> None:
        extra = [
            max(new - old, old // 2) if new > old else 0
            for new, old in zip(shape, self._bytes.shape)
        ]
        if any(extra):
            size = np.prod(np.add(self._bytes.shape, extra), dtype=float)
            require_memory(
                size, f"Reading {self._path}", "Check its Sample ID column, or split it."
            )
            self._bytes = np.pad(self._bytes, [(0, n) for n in extra])
            self.n_lines = np.pad(self.n_lines, (0, extra[0]))

    def matrix(self, n: int, p: int) -> Matrix:
        blocks = []
        for rows in np.array_split(self._bytes[:n], min(n, 1 + n * p // BLOCK_CALLS)):
            codes = (rows[:, :, None] >> _SHIFTS) & 3
            blocks.append(
                PackedMatrix.from_calls(codes.reshape(len(rows), -1)[:, :p].view(np.int8) - 1)
            )
        return concatenate(blocks)
