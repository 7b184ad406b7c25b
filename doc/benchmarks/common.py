"""What the benchmarks share: the accuracy tasks, their scores, timing, and the peers' venv."""

import argparse
import os
import subprocess
import sys
import time
import venv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

SHARED = Path(os.environ.get("SKANCESTRY_SHARED", Path(__file__).parents[3] / "shared"))
PEERS = Path(os.environ.get("SKANCESTRY_PEERS", Path(__file__).parent / ".peers"))
TASKS = ("dog_panel", "dog_array", "dog_exome", "pig", "human", "human_nomap")
TASKS += ("cattle_herd", "dog_old", "pig_old", "human_old")
# Each of these is the named task with some populations taken out of its references.
INCOMPLETE_TASKS = {"pig_missing": "pig", "cattle_missing": "cattle_herd"}
# Every sixth population is taken out, in alphabetical order, from the third on.
LEFT_OUT = slice(2, None, 6)
# The column of a result, and of the truth, for the populations that the references lack.
UNEXPLAINED = "unexplained_share"
RESULTS = Path(__file__).parent / "results"
COMMAND = [sys.executable, "-m", "skancestry"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


@dataclass(eq=False)
class Task:
    """A labelled panel and queries, with their realised shares and their pedigrees' shares."""

    name: str
    reference: object
    query: object
    truth: pd.DataFrame
    expected: pd.DataFrame
    kinds: np.ndarray

    def error(self, shares):
        """The mean misassigned share. Unknown ancestry counts as one more population."""
        found = shares.reindex(columns=self.truth.columns, fill_value=0.0).fillna(0.0)
        return 1 - np.minimum(found.to_numpy(), self.truth.to_numpy()).sum(axis=1).mean()

    def without(self, populations, name):
        """The same queries, against references that lack these populations."""
        reference = self.reference[~np.isin(self.reference.labels, populations)]
        truth = self.truth.drop(columns=populations)
        truth[UNEXPLAINED] = self.truth[populations].sum(axis=1)
        return replace(self, name=name, reference=reference, truth=truth)


def task_folder(name):
    folder = SHARED / "bench" / name
    if not folder.is_dir():
        sys.exit(f"Skipped: {folder} is absent. Set SKANCESTRY_SHARED to the folder of the tasks.")
    return folder


def load_task(name):
    from skancestry import read_genotypes

    if name in INCOMPLETE_TASKS:
        whole = load_task(INCOMPLETE_TASKS[name])
        return whole.without(sorted(whole.truth.columns)[LEFT_OUT], name)
    folder = task_folder(name)
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)
    pedigree = pd.read_csv(folder / "pedigree.tsv", sep="\t", index_col=0)
    counts = [pd.Series(a.split(",")).value_counts(normalize=True) for a in pedigree["ancestors"]]
    expected = pd.DataFrame(counts, index=truth.index).reindex(columns=truth.columns).fillna(0.0)
    reference, query = (read_genotypes(folder / f"{part}.bed") for part in ("reference", "query"))
    return Task(name, reference, query, truth, expected, pedigree["kind"].to_numpy())


def parser_of(doc):
    return argparse.ArgumentParser(
        description=doc, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def record(name, rows, n_keys=1):
    """Print these rows, and put them into one of the manual's tables.

    A row replaces the earlier one that has the same first `n_keys` cells.
    """
    new, path = pd.DataFrame(rows).fillna("").astype(str), RESULTS / f"{name}.csv"
    print(new.to_string(index=False), flush=True)
    table = pd.concat([pd.read_csv(path, dtype=str), new]) if path.exists() else new
    table.groupby(list(new.columns[:n_keys]), sort=False).last().to_csv(path)


def cpu_timed(function):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(), time.process_time() - start


@dataclass
class Run:
    seconds: float
    peak_mb: float
    finished: bool
    cpu_seconds: float

    def __add__(self, other):
        """One run after the other."""
        return Run(
            self.seconds + other.seconds,
            max(self.peak_mb, other.peak_mb),
            self.finished and other.finished,
            self.cpu_seconds + other.cpu_seconds,
        )


def run_measured(command, folder=None, limit=None, environment=None):
    """Run a command for at most ``limit`` CPU seconds, sampling its resident memory."""
    start, peak, used = time.perf_counter(), 0, 0
    with psutil.Popen(
        [str(word) for word in command], cwd=folder, stdout=subprocess.DEVNULL, env=environment
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            used = sum(process.cpu_times()[:2])
            if limit and used > limit:
                process.kill()
                return Run(time.perf_counter() - start, peak / 1e6, False, limit)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(time.perf_counter() - start, peak / 1e6, True, used)


def peer_program(name):
    """The path of a peer's command. The peers are installed on first use, in their own venv."""
    programs = PEERS / ("Scripts" if os.name == "nt" else "bin")
    if not (programs / name).exists():
        if not programs.exists():
            venv.create(PEERS, with_pip=True)
        package = name.split("-")[0]
        subprocess.run([programs / "python", "-m", "pip", "install", "-q", package], check=True)
    return programs / name
