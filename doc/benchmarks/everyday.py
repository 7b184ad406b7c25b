"""Everyday work with Ridge beside scikit-learn's, in CPU seconds on one thread.

Run it with NUMBA_NUM_THREADS=1.
"""

import numpy as np
from common import cpu_timed, load_task, parser_of, record
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skancestry import Ridge
from skancestry._kernels import forget
from skancestry.datasets import make_panel


def seconds(function, repeats):
    """The least of some runs, none of which reuses anything of an earlier one."""
    times = []
    for _ in range(repeats):
        forget()
        times.append(cpu_timed(function)[1])
    return min(times)


def report(name, ours, theirs, repeats):
    own, other = (seconds(function, repeats) for function in (ours, theirs))
    times = {"Ours, s": f"{own:.3g}", "scikit-learn, s": f"{other:.3g}"}
    record("everyday", [{"Work": name, **times, "Times as fast": f"{other / own:.2g}"}])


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
    name = "Grid search: 8 penalties, 5 folds, 1,500 by 20,000"
    report(name, lambda: ours.fit(X, y), lambda: theirs.fit(X, one_hot(y)), 1)


def scaled(task):
    X, y = StandardScaler().fit_transform(complete(task.reference)), task.reference.labels
    ours, theirs = Ridge(), linear_model.RidgeCV()
    name = "Tuned fit on dog_array after a scaler, beside ``RidgeCV``"
    report(name, lambda: ours.fit(X, y), lambda: theirs.fit(X, one_hot(y)), 2)


def predict(task):
    X, y = complete(task.reference), task.reference.labels
    ours, theirs = Ridge().fit(X, y), linear_model.Ridge().fit(X, one_hot(y))
    floats, whole = np.asarray(task.query), complete(task.query)
    name = "Predict dog_array, with missing calls that scikit-learn is spared"
    report(name, lambda: ours.predict(floats), lambda: theirs.predict(whole), 7)


def small(_):
    panel = make_panel(4, 15, 300)
    X, y, Y = complete(panel), panel.labels, one_hot(panel.labels)
    ours, theirs = Ridge(10), linear_model.Ridge(10)
    report("Fit on 60 by 300", lambda: ours.fit(X, y), lambda: theirs.fit(X, Y), 50)


if __name__ == "__main__":
    works = {work.__name__: work for work in (search, scaled, predict, small)}
    parser = parser_of(__doc__)
    parser.add_argument("works", nargs="*", default=works, help=", ".join(works))
    arguments = parser.parse_args()
    dogs = load_task("dog_array")
    Ridge().fit(dogs.reference[::8], dogs.reference.labels[::8]).assess(dogs.query[:2])  # Compiles.
    Ridge(1).fit(dogs.reference[::8], dogs.reference.labels[::8])
    with threadpool_limits(1):
        for work in arguments.works:
            works[work](dogs)
