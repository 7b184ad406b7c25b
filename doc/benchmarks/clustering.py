"""Clustering from genotype likelihoods, beside fastmixture2 on the same Beagle file.

The reads are simulated, from simulated purebreds and crosses. Both log-likelihoods are computed
here, from the file's own numbers. Times are CPU seconds on one thread, with the reading.
"""

import gzip
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import COMMAND, ONE_THREAD, cpu_timed, parser_of, peer_program, record, run_measured
from threadpoolctl import threadpool_limits

from skancestry import Admixture, Genotypes, read_genotypes
from skancestry._kernels import concatenate
from skancestry.datasets import make_reads, make_study

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from sequence_files import beagle_text


def write_reads(path, K, options):
    """Half of the samples are purebreds. Returns the file's likelihoods, (3, samples, SNPs)."""
    n_each = options.samples // 2 // K
    reference, crosses = make_study(
        K, n_each, options.snps, n_crosses=options.samples - K * n_each, fst=options.fst
    )
    everyone = concatenate([reference.matrix, crosses.genotypes.matrix.without_phase()])
    reads = make_reads(Genotypes(everyone, variants=reference.variants), options.depth)
    path.write_bytes(gzip.compress(beagle_text(reads, alternate=False).encode(), 1))
    values = pd.read_csv(path, sep="\t").iloc[:, 3:].to_numpy()
    return values.reshape(len(values), -1, 3).T


def log_likelihood(likelihoods, Q, F):
    """With F for whichever allele fits better."""
    zero, one, two = likelihoods
    h = Q / Q.sum(axis=1, keepdims=True) @ F
    return max(
        np.log(zero * (1 - p) ** 2 + 2 * one * p * (1 - p) + two * p**2).sum() for p in (h, 1 - h)
    )


def compare(folder, K, options):
    path, environment = folder / "reads.beagle.gz", os.environ | ONE_THREAD
    likelihoods = write_reads(path, K, options)
    peer = [peer_program("fastmixture2"), *f"--beagle {path} -k {K} -t 1 -o found".split()]
    theirs = run_measured(peer, folder, environment=environment).cpu_seconds
    Q, P = (np.loadtxt(next(folder.glob(f"found.K{K}.*.{end}"))) for end in "QP")
    reached = log_likelihood(likelihoods, Q, P.T)

    Admixture(2).fit(read_genotypes(path)[::20, :500])  # Compiles.
    with threadpool_limits(1):
        model, ours = cpu_timed(lambda: Admixture(K, n_jobs=1).fit(read_genotypes(path)))
    gain = log_likelihood(likelihoods, model.transduction_, model.frequencies_) - reached
    command = [*COMMAND, *f"cluster {path} -k {K} -o out".split()]
    whole = run_measured(command, folder, environment=environment).cpu_seconds
    row = {
        "K": K,
        "fastmixture2, s": f"{theirs:.1f}",
        "``skancestry cluster``, s": f"{whole:.1f}",
        "``Admixture.fit``, s": f"{ours:.1f}",
        "Log-likelihood gained": f"{gain:+.2f}",
    }
    record("clustering", [row])


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[3, 7], help="the values of K")
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--snps", type=int, default=20_000)
    parser.add_argument("--depth", type=float, default=2.0)
    parser.add_argument("--fst", type=float, default=0.1)
    given = parser.parse_args()
    for count in given.counts:
        with tempfile.TemporaryDirectory() as name:
            compare(Path(name), count, given)
