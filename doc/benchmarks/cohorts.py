"""What a joint run gains where samples share founders and where none do, and how it dates a cohort.

All animals are simulated. It writes the manual's two tables.
"""

import numpy as np
import pandas as pd
from common import RESULTS

from skancestry import AutoAncestry, Genotypes
from skancestry.datasets import make_crosses, make_panel

N_BREEDS = 4
N_REFERENCES = 10
N_SAMPLES = 100
# Each cross is bred from this many animals of each breed, which no other cross need share.
N_FOUNDERS = 4
PEDIGREES = ["AAAABBCC", "AABBCCDD", "AAAABBCD", "old20"]
GENERATIONS = [5, 10, 20, 50]


def study(n_snps, fst):
    """A fitted model, the panel, and its rows by breed that are no references."""
    size = N_REFERENCES + N_SAMPLES * N_FOUNDERS
    panel = make_panel(N_BREEDS, size, n_snps, fst=fst, phased=True)
    references, others = np.split(np.arange(len(panel)).reshape(N_BREEDS, -1), [N_REFERENCES], 1)
    labels = panel.labels[references.ravel()]
    return AutoAncestry().fit(unphased(panel[references.ravel()]), labels), panel, others


def unphased(genotypes):
    return Genotypes(np.asarray(genotypes), variants=genotypes.variants)


def gains(model, panel, others):
    for name, n_sets in {"16 founders in all": 1, "No founder shared": N_SAMPLES}.items():
        sets = others.reshape(N_BREEDS, N_SAMPLES, N_FOUNDERS)
        bred = [
            make_crosses(
                panel[sets[:, i % n_sets].ravel()],
                pedigrees=[PEDIGREES[i % len(PEDIGREES)]],
                random_state=i,
            )
            for i in range(N_SAMPLES)
        ]
        cohort = Genotypes(np.vstack([each.genotypes for each in bred]), variants=panel.variants)
        truth = np.vstack([each.shares for each in bred])
        found = [each.assess(cohort, None, []).shares for each in (model, model.adapt(cohort))]
        alone, jointly = (1 - np.minimum(shares, truth).sum(axis=1).mean() for shares in found)
        yield {"Cohort": name, "Default": f"{alone:.3f}", "With ``--joint``": f"{jointly:.3f}"}


def dates(model, panel, others):
    for age in GENERATIONS:
        crosses = make_crosses(panel[others[:, :40].ravel()], N_SAMPLES, pedigrees=[f"old{age}"])
        row = model.mixture(unphased(crosses.genotypes)).set_index("quantity").loc["generations"]
        interval = f"{row['low']:.1f} to {row['high']:.1f}"
        yield {"Generations": age, "Estimate": f"{row['estimate']:.1f}", "Interval": interval}


if __name__ == "__main__":
    for name, rows in {
        "cohort_gains": gains(*study(8000, fst=0.06)),
        "cohort_dates": dates(*study(30_000, fst=0.15)),
    }.items():
        table = pd.DataFrame(rows)
        table.to_csv(RESULTS / f"{name}.csv", index=False)
        print(table.to_string(index=False))
