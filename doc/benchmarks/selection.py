"""The figures of the manual's pages on model selection and on the non-linear models.

Run with: python doc/benchmarks/selection.py [compare] [selectors] [cross_fit] [herds] [softmax]
"""

import sys

import pandas as pd
from common import load_task
from sklearn.pipeline import make_pipeline

from skancestry import Admixture, MultinomialGLM, Ridge
from skancestry.feature_selection import FstSelector, SpacingSelector
from skancestry.model_selection import compare


def query_error(model, task):
    model.fit(task.reference, task.reference.labels)
    return task.score(model.predict(task.query), model.classes_)["error"]


def errors(models, tasks):
    return pd.DataFrame(
        {
            task.name: {name: query_error(model, task) for name, model in models.items()}
            for task in map(load_task, tasks)
        }
    )


def compare_with_truth():
    """What `compare` expects from the references alone, beside the error on the queries."""
    models = {
        "Admixture": Admixture(),
        "Ridge": Ridge(),
        "Ridge, uncorrected": Ridge(calibration=None),
        "softmax": MultinomialGLM(calibration=None),
    }
    tables = {}
    for task in map(load_task, ["pig", "human"]):
        table = compare(models, task.reference, task.reference.labels).table
        found = [query_error(models[name], task) for name in table.index]
        tables[task.name] = table[["error", "standard_error"]].assign(queries=found)
    return pd.concat(tables)


def selectors():
    """The error of Admixture on 1,000 SNPs."""
    choices = {
        "evenly spaced": SpacingSelector(),
        "highest Fst": FstSelector(),
        "balanced Fst": FstSelector(balanced=True),
    }
    models = {name: make_pipeline(choice, Admixture()) for name, choice in choices.items()}
    return errors(models, ["pig", "human", "dog_array"])


def cross_fit():
    """The stated error on the 300 SNPs of highest Fst, without the selector's note and with it."""
    rows = {}
    for task in map(load_task, ["dog_exome", "pig"]):
        X, y = task.reference, task.reference.labels
        for cls in (Admixture, Ridge):
            model = make_pipeline(FstSelector(n_snps=300), cls())
            error = query_error(model, task)
            naive = cls().fit(model[0].transform(X), y).expected_error_
            rows[task.name, cls.__name__] = naive, model[-1].expected_error_, error
    return pd.DataFrame(rows, index=["without", "with", "queries"]).T


def herds():
    """The part of cattle_herd's true shares above 2% that the 95% intervals cover."""
    task, rows = load_task("cattle_herd"), {}
    for selector in (FstSelector(n_snps=1000), SpacingSelector(n_snps=300)):
        for cls in (Admixture, Ridge):
            model = make_pipeline(selector, cls()).fit(task.reference, task.reference.labels)
            low, high = model[-1].predict_interval(selector.transform(task.query))
            truth = task.truth[model.classes_].to_numpy()
            rows[str(selector), cls.__name__] = ((low <= truth) & (truth <= high))[
                truth > 0.02
            ].mean()
    return pd.Series(rows)


def softmax():
    """The error of the multinomial model without its correction, and with it."""
    models = {"softmax": MultinomialGLM(calibration=None), "corrected": MultinomialGLM()}
    return errors(models, ["pig", "human"])


if __name__ == "__main__":
    parts = {
        "compare": compare_with_truth,
        "selectors": selectors,
        "cross_fit": cross_fit,
        "herds": herds,
        "softmax": softmax,
    }
    for name in sys.argv[1:] or parts:
        print(parts[name].__doc__, parts[name]().round(3).to_string(), sep="\n", end="\n\n")
