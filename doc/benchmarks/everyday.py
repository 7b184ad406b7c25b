"""Everyday work on the dog_array task, beside scikit-learn's, in processor seconds.

Run it on one thread: OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1. Or on all, with --wall.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import SHARED, load_task
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from skancestry import Admixture, Ridge, save_model
from skancestry._kernels import forget
from skancestry.datasets import make_panel

CLOCK = time.perf_counter if "--wall" in sys.argv else time.process_time


def seconds(function, repeats):
    """The least of some runs, none of which reuses anything of an earlier one."""
    times = []
    for _ in range(repeats):
        forget()
        start = CLOCK()
        function()
        times.append(CLOCK() - start)
    return min(times)


def report(name, ours, theirs, repeats):
    own, other = (seconds(function, repeats) for function in (ours, theirs))
    print(f"{name}: {own:.4g} s beside {other:.4g} s; {other / own:.2f} times as fast", flush=True)


def complete(genotypes):
    return np.maximum(genotypes.matrix.calls(), 0)


def one_hot(labels):
    return (labels[:, None] == np.unique(labels)).astype(float)


def search(_):
    """On a simulated panel of 1,500 references, 20,000 SNPs and 80 populations."""
    panel = make_panel(80, [19] * 60 + [18] * 20, 20_000)
    X, y = complete(panel), panel.labels
    options = {
        "param_grid": {"alpha": np.logspace(0, 4, 8)},
        "cv": list(StratifiedKFold(5).split(X, y)),
    }
    ours, theirs = (GridSearchCV(model, **options) for model in (Ridge(), linear_model.Ridge()))
    report("GridSearchCV", lambda: ours.fit(X, y), lambda: theirs.fit(X, one_hot(y)), 1)


def scaled(task):
    X, y = StandardScaler().fit_transform(complete(task.reference)), task.reference.labels
    ours, theirs = Ridge(), linear_model.RidgeCV()
    report("Fit on scaled X", lambda: ours.fit(X, y), lambda: theirs.fit(X, one_hot(y)), 2)


def predict(task):
    X, y = complete(task.reference), task.reference.labels
    ours, theirs = Ridge().fit(X, y), linear_model.Ridge().fit(X, one_hot(y))
    floats, whole = np.asarray(task.query), complete(task.query)
    report("predict", lambda: ours.predict(floats), lambda: theirs.predict(whole), 7)


def assess(task):
    for cls in (Ridge, Admixture):
        model = cls().fit(task.reference, task.reference.labels)
        both = (partial(method, task.query) for method in (model.predict, model.assess))
        report(f"{cls.__name__}'s predict beside its assess", *both, 3)


def small(_):
    panel = make_panel(4, 15, 300)
    X, y, Y = complete(panel), panel.labels, one_hot(panel.labels)
    ours, theirs = Ridge(10), linear_model.Ridge(10)
    report("Fit on 60 by 300", lambda: ours.fit(X, y), lambda: theirs.fit(X, Y), 50)


def command(task, n_samples):
    """The queries over and over, through ``skancestry predict``."""
    source, n = SHARED / "bench" / task.name / "query", len(task.query)
    with tempfile.TemporaryDirectory() as name:
        folder, copies = Path(name), -(-n_samples // n)
        save_model(Ridge().fit(task.reference, task.reference.labels), folder / "model")
        content = source.with_suffix(".bed").read_bytes()
        rows = np.frombuffer(content[3:], np.uint8).reshape(-1, n // 4)
        (folder / "many.bed").write_bytes(content[:3] + np.tile(rows, copies).tobytes())
        (folder / "many.bim").write_bytes(source.with_suffix(".bim").read_bytes())
        (folder / "many.fam").write_text("".join(f"0 dog{i} 0 0 0 -9\n" for i in range(n * copies)))
        words = ["predict", folder / "model", folder / "many.bed", "-o", folder / "shares.tsv"]
        subprocess.run([sys.executable, "-m", "skancestry", *words], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"skancestry predict, {n * copies:,} animals: {used.ru_utime + used.ru_stime:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help="search, scaled, predict, assess, small, command")
    parser.add_argument("--animals", type=int, default=100_000)
    parser.add_argument("--wall", action="store_true", help="time by the clock, on all threads")
    arguments = parser.parse_args()
    works = {work.__name__: work for work in (search, scaled, predict, assess, small)}
    works["command"] = partial(command, n_samples=arguments.animals)
    dogs = load_task("dog_array")
    Ridge().fit(dogs.reference[::8], dogs.reference.labels[::8]).assess(dogs.query[:2])  # Compiles.
    Ridge(1).fit(dogs.reference[::8], dogs.reference.labels[::8])
    for work in arguments.works or works:
        works[work](dogs)
