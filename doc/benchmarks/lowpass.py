"""Ancestry from simulated reads: Poisson depth, and 1% of reads wrong.

It measures the error and the coverage at each depth, and draws the manual's figure again. Among
the methods, "fastmixture2" is that program's projection.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import RESULTS, load_task, parser_of, peer_program, record, run_measured

import skancestry
from skancestry import Admixture, Genotypes
from skancestry.datasets import make_reads
from skancestry.metrics import misassigned_share

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from sequence_files import beagle_text

PEER = "fastmixture2"


def spread(task, n_queries):
    """Rows at even steps, and so of every kind."""
    return np.linspace(0, len(task.query) - 1, min(n_queries, len(task.query))).astype(int)


def hard_calls(genotypes, depth):
    return Genotypes(np.asarray(make_reads(genotypes, depth)), variants=genotypes.variants)


def run_peer(plain, reads, folder):
    """The peer's shares, given the frequencies of Admixture without shrinkage."""
    varies = np.ptp(plain.frequencies_, axis=0) > 0
    text = beagle_text(reads[:, varies], alternate=False)
    (folder / "reads.beagle.gz").write_bytes(gzip.compress(text.encode(), 1))
    np.savetxt(folder / "reference.P", plain.frequencies_[:, varies].T, "%.10f")
    options = f"--beagle reads.beagle.gz --projection reference.P --K {len(plain.classes_)} --out a"
    run_measured([peer_program(PEER), *options.split()], folder)
    shares = np.loadtxt(next(folder.glob("a.*.Q")))
    return shares / shares.sum(axis=1, keepdims=True)


def measure(model, X, truth):
    found, is_present = model.assess(X, outputs=()), truth > 0.02
    return {
        "error": 1 - np.minimum(truth, found.shares).sum(axis=1).mean(),
        "coverage": ((found.low <= truth) & (truth <= found.high))[is_present].mean(),
    }


def accuracy(options, folder):
    records = []
    for task in map(load_task, options.tasks):
        rows, reference = spread(task, options.queries), task.reference
        query, truth = task.query[rows], task.truth.sort_index(axis=1).to_numpy()[rows]
        inputs = {f"{depth:g}x": make_reads(query, depth) for depth in options.depths}
        for method in options.methods:
            if method == PEER:
                plain = Admixture(shrinkage=False).fit(reference, reference.labels)
                shares = {name: run_peer(plain, X, folder) for name, X in inputs.items()}
                found = {name: {"error": misassigned_share(truth, Q)} for name, Q in shares.items()}
            else:
                model = getattr(skancestry, method)().fit(reference, reference.labels)
                every = inputs | {"4x calls": hard_calls(query, 4), "array": query}
                found = {name: measure(model, X, truth) for name, X in every.items()}
            described = {"task": task.name, "method": method, "queries": len(rows)}
            records += [described | {"input": name} | row for name, row in found.items()]
    record("lowpass", pd.DataFrame(records).round(4), n_keys=4)


def curve():
    table = pd.read_csv(RESULTS / "lowpass.csv")
    table["depth"] = table["input"].str.extract(r"^([\d.]+)x$").astype(float)
    figure, panels = plt.subplots(1, table["task"].nunique(), figsize=(11, 3), layout="constrained")
    for axes, (task, of_task) in zip(panels, table.groupby("task", sort=False)):
        for method, runs in of_task.sort_values("depth").groupby("method"):
            (line,) = axes.semilogx(runs["depth"], runs["error"], "o-", label=method, markersize=4)
            for error in runs.loc[runs["input"] == "array", "error"]:
                axes.axhline(error, color=line.get_color(), linestyle=":", linewidth=1)
        depths = np.unique(of_task["depth"].dropna())
        axes.set(title=task, xlabel="Depth", ylim=(0, None))
        axes.set_xticks(depths, [f"{depth:g}x" for depth in depths])
        axes.minorticks_off()
    panels[0].set_ylabel("Share misassigned")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(RESULTS / "lowpass.png", dpi=110)


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("tasks", nargs="*", default=["dog_array", "cattle_herd", "pig", "human"])
    parser.add_argument("--queries", type=int, default=84)
    parser.add_argument("--depths", type=float, nargs="+", default=[1, 0.2, 0.05, 4])
    parser.add_argument("--methods", nargs="+", default=["AutoAncestry", "Admixture"])
    with tempfile.TemporaryDirectory() as name:
        accuracy(parser.parse_args(), Path(name))
    curve()
