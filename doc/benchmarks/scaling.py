"""How time and memory grow, on simulated bed files that it writes to a temporary folder.

python doc/benchmarks/scaling.py [snps] [biobank] [threads] [search] [start] [--populations N]
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
import pandas as pd
import psutil
from common import run_measured, timed
from sklearn.model_selection import GridSearchCV

import skancestry
from skancestry._kernels import Centered
from skancestry.datasets import make_panel, make_study

COMMAND = [sys.executable, "-m", "skancestry"]
FST = 0.1


def write_bed(stem, n_samples, n_snps, n_populations, seed):
    """Purebreds at unlinked SNPs. Files of one ``n_snps`` share their populations."""
    model, rng = np.random.default_rng(0), np.random.default_rng(seed)
    populations = np.arange(n_samples) * n_populations // n_samples
    sizes = np.bincount(populations)
    with open(f"{stem}.bed", "wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(n_snps // 100):
            mean = model.uniform(0.1, 0.9, (100, 1)) * np.ones(n_populations)
            frequencies = model.beta(mean * (1 / FST - 1), (1 - mean) * (1 / FST - 1))
            limits = np.repeat((255 * frequencies).astype(np.uint8), sizes, axis=1)
            first, second = (
                rng.integers(255, size=limits.shape, dtype="u1") < limits for _ in "12"
            )
            codes = 3 - (first | second).view("u1") - 2 * (first & second).view("u1")
            bed.write(
                (
                    codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
                ).tobytes()
            )
    Path(f"{stem}.fam").write_text(
        "".join(f"p{k} s{i} 0 0 0 0\n" for i, k in enumerate(populations))
    )
    Path(f"{stem}.bim").write_text(
        "".join(
            f"{1 + 20 * j // n_snps} v{j} 0 {1 + 2 * 10**9 // n_snps * (j % (n_snps // 20))} G A\n"
            for j in range(n_snps)
        )
    )
    return f"{stem}.bed"


def command(label, *words):
    run = run_measured([*COMMAND, *words])
    print(f"{label}: {run.seconds:.1f} s, {run.peak_mb:.0f} MB", flush=True)
    return run


def fit(label, bed, method, model):
    return command(label, "fit", bed, "--method", method, "-o", model)


def error_of(result, n_populations):
    table = pd.read_csv(result, sep="\t", index_col=0)
    shares = table[[f"p{k}" for k in range(n_populations)]].to_numpy()
    rows = np.arange(len(shares))
    return 1 - shares[rows, rows * n_populations // len(shares)].mean()


def snps(folder, b):
    small, large = (write_bed(folder / f"r{p}", 2000, p, b, 1) for p in (50_000, 500_000))
    fit("warm-up", small, "ridge", folder / "m")
    first = fit("fit, 2,000 by 50,000", small, "ridge", folder / "m")
    second = fit("fit, 2,000 by 500,000", large, "ridge", folder / "m")
    print(
        f"{second.seconds / first.seconds:.1f} times as long, "
        f"{second.peak_mb - first.peak_mb:.0f} MB more"
    )


def biobank(folder, b):
    reference = write_bed(folder / "r", 50_000, 50_000, b, 1)
    query = write_bed(folder / "q", 400, 50_000, b, 2)
    for method in ("ridge", "admixture"):
        fit(f"{method}, 50,000 by 50,000", reference, method, folder / "m")
        command("  predict 400", "predict", folder / "m", query, "-o", folder / "q.tsv")
        print(f"  error on new purebreds: {error_of(folder / 'q.tsv', b):.4f}")


def threads(folder, b):
    reference, crosses = make_study(20, 50, 20_000, n_crosses=64)
    wide = skancestry.read_genotypes(write_bed(folder / "r", 4000, 50_000, b, 1)).matrix
    sampler = skancestry.DBAncestry().fit(reference, reference.labels)
    hmm = skancestry.LinkageHMM().fit(reference, reference.labels)
    jobs = {
        "Gram kernel": lambda: Centered(wide).gram(),
        "sampler": lambda: sampler.predict(crosses.genotypes),
        "HMM": lambda: hmm.predict(crosses.genotypes),
    }
    for name, job in jobs.items():
        # By turns, so that a busy moment slows both sides.
        one, two = np.min([[on_threads(count, job) for count in (1, 2)] for _ in range(5)], axis=0)
        print(f"{name}: {one:.2f} s on one thread, {one / two:.2f} times as fast on two")


def on_threads(count, job):
    numba.set_num_threads(count)
    return timed(job)[1]


def search(folder, b):
    panel = make_panel(20, 50, 50_000)
    grids = [
        (skancestry.Ridge(), {"alpha": [1e2, 1e3, 1e4, 1e5]}),
        (skancestry.Admixture(), {"shrinkage": [True, False]}),
    ]
    for (estimator, grid), n_jobs in product(grids, (1, 2)):
        fit = partial(GridSearchCV(estimator, grid, n_jobs=n_jobs, refit=False).fit, panel)
        fit(panel.labels)  # Starts the workers.
        with ThreadPoolExecutor(1) as pool:
            done, counts = pool.submit(timed, partial(fit, panel.labels), 3), []
            while not done.done():
                counts.append(running_threads())
                time.sleep(0.02)
        print(
            f"{estimator}, n_jobs={n_jobs}: {done.result()[1]:.1f} s; {np.mean(counts):.1f} "
            f"threads running or waiting for a core, over {os.cpu_count()} in "
            f"{np.mean(np.greater(counts, os.cpu_count())):.0%} of the moments"
        )


def running_threads():
    """In this process and its workers, apart from the thread that asks. Needs Linux."""
    count, parent = -1, psutil.Process()
    for process in (parent, *parent.children(recursive=True)):
        for thread in process.threads():
            with suppress(psutil.NoSuchProcess):
                count += psutil.Process(thread.id).status() == psutil.STATUS_RUNNING
    return count


def start(folder, b):
    for code in (
        "import sklearn.base, pandas",
        "import skancestry",
        "from skancestry import Ridge",
    ):
        seconds = timed(
            lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 5
        )[1]
        print(f"{code}: {seconds:.2f} s")
    print(f"skancestry --help: {timed(lambda: run_measured([*COMMAND, '--help']), 5)[1]:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (snps, biobank, threads, search, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--populations", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with TemporaryDirectory() as temporary:
            parts[name](Path(temporary), arguments.populations)
