"""How the time and memory of ``skancestry predict`` grow with the number of animals.

python doc/benchmarks/streaming.py [--method ridge] [--populations 100] [--animals 10000 100000]

The animals are simulated, at 50,000 SNPs. 100,000 of them take 1.3 GB of the temporary folder.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import run_measured

from skancestry.datasets import make_study
from skancestry.io._bed import write_bed

N_SNPS = 50_000
N_DISTINCT = 200
COMMAND = [sys.executable, "-m", "skancestry"]


def repeat_animals(source, target, n):
    """A PLINK set of n animals that repeats those of a small one."""
    records = np.fromfile(source, np.uint8, offset=3).reshape(N_SNPS, -1)
    with target.open("wb") as bed:
        bed.write(source.read_bytes()[:3])
        for record in records:
            bed.write(np.resize(record, n // 4))
    shutil.copy(source.with_suffix(".bim"), target.with_suffix(".bim"))
    target.with_suffix(".fam").write_text("".join(f"0 a{i} 0 0 0 -9\n" for i in range(n)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="ridge")
    parser.add_argument("--animals", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--populations", type=int, default=100)
    options = parser.parse_args()
    reference, crosses = make_study(
        options.populations, 10, N_SNPS, n_crosses=N_DISTINCT, missing_rate=0.005
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_bed(reference, folder / "reference.bed")
        write_bed(crosses.genotypes, folder / "few.bed")
        fit = ["fit", "reference.bed", "--method", options.method, "--no-check", "-o", "model"]
        run_measured([*COMMAND, *fit], folder)
        run_measured([*COMMAND, "predict", "model", "few.bed", "-o", "warm.tsv"], folder)
        figures = []
        for n in options.animals:
            repeat_animals(folder / "few.bed", folder / "many.bed", n - n % 4)
            before = sum(os.times()[2:4])
            run = run_measured([*COMMAND, "predict", "model", "many.bed", "-o", "r.tsv"], folder)
            figures.append([run.seconds, sum(os.times()[2:4]) - before, run.peak_mb])
            print("{:>9,} animals: {:.1f} s, {:.1f} CPU s, {:.0f} MB".format(n, *figures[-1]))
    ratios = np.divide(figures[1], figures[0])
    print("Ratios: {:.1f} in time, {:.1f} in CPU time, {:.2f} in memory".format(*ratios))


if __name__ == "__main__":
    main()
