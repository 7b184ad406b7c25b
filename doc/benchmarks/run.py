"""Run our main estimators, scikit-learn and the peers side by side, and write the manual's tables.

The default runs as users run it: ``skancestry fit``, and then ``skancestry predict --intervals``.
"AutoAncestry joint" adds ``--joint``, and shares the fit. Every other run is one process that
reads, fits and predicts. All use one thread. Without the real tasks it uses simulated ones.
"""

import os
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import (
    COMMAND,
    INCOMPLETE_TASKS,
    ONE_THREAD,
    RESULTS,
    SHARED,
    TASKS,
    Task,
    load_task,
    parser_of,
    run_measured,
    task_folder,
)
from peers import PEERS, run_peer
from summary import DEFAULT, JOINT, write_summary

from skancestry.datasets import TREES, make_study
from skancestry.io._bed import write_bed

HEADLINE = ["equal shares", DEFAULT, JOINT, "Admixture", "Ridge", "MRCE", PEERS[0]]
# Coverage and width are measured on the true shares above this.
LEAST_TESTED_SHARE = 0.02
# The true shares are given to four decimals.
ROUNDING = 1e-4
SIMULATED = {
    "simulated_panel": {"n_populations": 40, "n_per_population": 50, "n_snps": 400, "block_cm": 40},
    "simulated_array": {"n_populations": 30, "n_per_population": 20, "n_snps": 15_000},
}


def simulate(name, **settings):
    reference, crosses = make_study(pedigrees=[*TREES, "deep"], **{"n_crosses": 240} | settings)
    truth = crosses.shares, crosses.pedigree_shares, crosses.trees
    return Task(name, reference, crosses.genotypes, *truth)


def files_of(task, scratch):
    """The folder of the task's reference.bed and query.bed, which are written if it has none."""
    if task.name in TASKS:
        return task_folder(task.name)
    write_bed(task.reference, scratch / "reference.bed")
    write_bed(task.query, scratch / "query.bed")
    return scratch


@cache
def fit_default(source, model):
    return run_measured([*COMMAND, "fit", source / "reference.bed", "-o", model])


def run_default(task, source, scratch, is_joint):
    """The result table, the two commands' `Run`, and the figures that only the default has."""
    model, output = scratch / f"{task.name}.model", scratch / "result.tsv"
    fit = fit_default(source, model)
    options = ["-o", output, "--intervals", *["--joint"] * is_joint]
    predict = run_measured([*COMMAND, "predict", model, source / "query.bed", *options])
    table = pd.read_csv(output, sep="\t", index_col=0)
    populations = np.unique(task.reference.labels)
    truth = task.truth[populations].to_numpy()
    low, high = (table[[f"{end}:{k}" for k in populations]].to_numpy() for end in ("low", "high"))
    is_tested = truth > LEAST_TESTED_SHARE
    figures = {
        "fit_seconds": fit.cpu_seconds,
        "stated": table["expected_error"].mean(),
        "coverage": ((low - ROUNDING <= truth) & (truth <= high + ROUNDING))[is_tested].mean(),
        "width": (high - low)[is_tested].mean(),
        "flagged": (table["flag"] == "unexplained").mean(),
    }
    return table, fit + predict, figures


def run_method(task, source, scratch, method, limit):
    """A row of the results, with no error if the run was stopped at the limit."""
    figures = {}
    if method in (DEFAULT, JOINT):
        table, run, figures = run_default(task, source, scratch, method == JOINT)
    elif method in PEERS:
        with TemporaryDirectory() as folder:
            shares, classes, run = run_peer(task, method, folder, limit, threads=1)
        table = pd.DataFrame(shares, columns=classes)
    else:
        output, worker = scratch / "shares.csv", Path(__file__).with_name("estimate.py")
        run = run_measured([sys.executable, worker, method, source, output], limit=limit)
        table = pd.read_csv(output) if run.finished else None
    return {
        "task": task.name,
        "method": method,
        "error": task.error(table) if run.finished else np.nan,
        "seconds": run.cpu_seconds,
        "peak_mb": run.peak_mb,
        **figures,
    }


def compile_loops(methods, scratch):
    """Run each of our methods on a tiny task, so that no compilation is timed later."""
    tiny = simulate("warm-up", n_populations=3, n_per_population=10, n_snps=4000, n_crosses=12)
    for method in methods:
        if method not in PEERS:
            run_method(tiny, files_of(tiny, scratch), scratch, method, None)


def main():
    tasks = [*TASKS, *INCOMPLETE_TASKS] if (SHARED / "bench").is_dir() else list(SIMULATED)
    parser = parser_of(__doc__)
    parser.add_argument("--tasks", nargs="+", default=tasks)
    parser.add_argument("--methods", nargs="+", default=HEADLINE)
    parser.add_argument("--limit", type=float, help="CPU seconds for any method but the default")
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument(
        "--update", action="store_true", help="keep the rows that are not run again"
    )
    arguments = parser.parse_args()
    os.environ.update(ONE_THREAD)
    arguments.output.mkdir(exist_ok=True)
    path = arguments.output / "runs.csv"
    rows = pd.read_csv(path).to_dict("records") if arguments.update else []
    results = {(row["task"], row["method"]): row for row in rows}
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        compile_loops(arguments.methods, scratch)
        for name in arguments.tasks:
            task = simulate(name, **SIMULATED[name]) if name in SIMULATED else load_task(name)
            source = files_of(task, scratch)
            for method in arguments.methods:
                row = run_method(task, source, scratch, method, arguments.limit)
                results[name, method] = row
                print(
                    "{task} {method}: {error:.4f}, {seconds:.1f} s, {peak_mb:.0f} MB".format(**row),
                    flush=True,
                )
                pd.DataFrame(results.values()).round(4).to_csv(path, index=False)
    write_summary(pd.read_csv(path), arguments.output)


if __name__ == "__main__":
    main()
