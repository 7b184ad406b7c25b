"""DBAncestry beside the figures of Doehring's thesis, on dog_panel, which simulates its design."""

import numpy as np
from common import load_task, record

from skancestry import DBAncestry, metrics

# For each ancestral level: its share of a pedigree, and the median estimate and the part recovered
# that the thesis reports. The order is that of `metrics.LEVELS`.
THESIS = [
    (0, "", "97%"),
    (1 / 8, "0.12", "74%"),
    (1 / 4, "0.20", "37%"),
    (1 / 2, "0.41", "64%"),
    (1, "0.87", "85%"),
]

if __name__ == "__main__":
    task = load_task("dog_panel")
    is_tree = ~np.isin(task.kinds, ["deep", "backcross"])
    model = DBAncestry().fit(task.reference, task.reference.labels)
    shares = model.predict(task.query[is_tree])
    expected = task.expected[model.classes_].to_numpy()[is_tree]
    # Each half of the crosses is judged by cut-offs learnt from the other.
    halves = [(expected[half::2], shares[half::2]) for half in (0, 1)]
    recovered = sum(
        metrics.level_recovery(*judged, metrics.level_cutoffs(*other)) / 2
        for judged, other in (halves, halves[::-1])
    )
    rows = [
        {
            "Level": level,
            "Median estimate": f"{np.median(shares[expected == share]):.2f}",
            "Thesis' median": median,
            "Recovered": f"{recovered[level]:.0%}",
            "Thesis' recovered": part,
        }
        for level, (share, median, part) in zip(metrics.LEVELS, THESIS, strict=True)
    ]
    record("thesis", rows)
