"""Every method's error and CPU time on 48 queries of pig, as the manual's table.

python methods.py [CLASS ...]        with classes, only their rows are measured again
"""

import sys

import numpy as np
import pandas as pd
from common import RESULTS, cpu_timed, load_task
from local import build

from skancestry._kernels import forget
from skancestry._solvers.panel._folds import taken_in_turn
from skancestry.datasets import make_panel

N_QUERIES = 48
ANY = "Any numbers"
CALLS = "Genotypes"
MAP = "Genotypes, a map"
METHODS = [
    ("Least squares", "MMLR", ANY),
    ("Principal components regression", "PCR", ANY),
    ("Ridge regression", "Ridge", ANY),
    ("Lasso", "Lasso", ANY),
    ("Elastic net", "ElasticNet", ANY),
    ("Curds and whey", "CurdsWhey", ANY),
    ("Reduced-rank regression", "RRR", ANY),
    ("Partial least squares", "PLS2", ANY),
    ("Kernel PLS", "KernelPLS", ANY),
    ("MRCE", "MRCE", ANY),
    ("Multi-task relationship learning", "MTRL", ANY),
    ("The two together", "MTRLMRCE", ANY),
    ("Conditional Gaussian graphical model", "MMLRC", ANY),
    ("HyperLasso", "HyperLasso", ANY),
    ("Multinomial regression", "MultinomialGLM", ANY),
    ("Neural network", "NeuralNetwork", ANY),
    ("Regression on allele frequencies", "FrequencyRegression", CALLS),
    ("Structure", "Admixture(solver='gibbs')", CALLS),
    ("Frappe", "Admixture(solver='em')", CALLS),
    ("ADMIXTURE", "Admixture", CALLS),
    ("Structure 2, ADMIXMAP, AncestryMap", "LinkageHMM", CALLS),
    ("Saber", "Saber", MAP),
    ("Switch", "Switch", MAP),
    ("HAPMIX", "Hapmix", MAP),
    ("HAPAA", "Hapaa", MAP),
    ("LAMP-LD", "LampLD", MAP),
    ("ALLOY", "Alloy", MAP),
    ("ChromoPainter", "ChromoPainter", "Phased genotypes"),
    ("LAMP", "Lamp", MAP),
    ("WINPOP", "WinPop", MAP),
    ("GEDI-ADMX", "GEDIADMX", MAP),
    ("MULTIMIX", "Multimix", MAP),
    ("PCAdmix", "PCAdmix", MAP),
    ("String-kernel SVM", "StringKernelSVM", MAP),
    ("smartpca", "SmartPCA", CALLS),
    ("ipPCA", "IPPCA", CALLS),
    ("Spectral-GEM", "SpectralGEM", CALLS),
    ("SVM with a radial kernel", "RBFSVM", CALLS),
    ("ETHNOPRED", "EthnoPred", CALLS),
    ("Infinite HMM", "InfiniteHMM", MAP),
    ("Fragmentation-coagulation", "FragCoag", MAP),
    ("The thesis' MCMC on family trees", "DBAncestry", CALLS),
    ("The default", "AutoAncestry", CALLS),
]


def measure(model):
    """The error and the times, on queries that are spread over the kinds of cross."""
    task = load_task("pig")
    kinds = pd.factorize(task.kinds)[0]
    rows = taken_in_turn(np.arange(len(kinds)), kinds, N_QUERIES, np.random.default_rng(0))
    forget()  # An earlier fit of this panel has left its products.
    fit_seconds = cpu_timed(lambda: model.fit(task.reference, task.reference.labels))[1]
    found, seconds = cpu_timed(lambda: model.assess(task.query[rows]))
    truth = task.truth[model.classes_].to_numpy()[rows]
    return {
        "Error": f"{1 - np.minimum(found.shares, truth).sum(axis=1).mean():.3f}",
        "Fit, s": f"{fit_seconds:.1f}",
        "A query, ms": f"{1000 * seconds / N_QUERIES:.1f}",
    }


def row(published, method, inputs):
    name, _, options = method.partition("(")
    found = {"Method": published, "Class": f":class:`~skancestry.{name}`", "Takes": inputs}
    found["Class"] += f" with ``{options[:-1]}``" * bool(options)
    if name == "ChromoPainter":  # The pigs are not phased.
        return found
    small = make_panel(3, 8, 1500, n_chromosomes=3)
    build(method).fit(small, small.labels).assess(small[:2])  # Compiles its loops.
    print(found := found | measure(build(method)), flush=True)
    return found


if __name__ == "__main__":
    path, names = RESULTS / "methods.csv", sys.argv[1:]
    earlier = pd.read_csv(path, dtype=str).to_dict("records") if names else [None] * len(METHODS)
    rows = [
        row(*each) if each[1] in names or not names else old for each, old in zip(METHODS, earlier)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
