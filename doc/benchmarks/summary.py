"""The manual's tables and its plot of error against time, from run.py's results."""

import pandas as pd
from common import RESULTS
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

DEFAULT = "AutoAncestry"
JOINT = "AutoAncestry joint"
PEER = "fastmixture2 projection"
HIGHLIGHTS = {
    DEFAULT: ("#d55e00", "*"),
    JOINT: ("#e69f00", "*"),
    "DBAncestry": ("#882255", "D"),
    "LinkageHMM": ("#cc79a7", "D"),
    "Admixture": ("#0072b2", "o"),
    "Admixture joint": ("#0072b2", "^"),
    "Ridge": ("#009e73", "o"),
    "MRCE": ("#56b4e9", "o"),
    "fastmixture2 projection": ("black", "o"),
    "fastmixture2 joint": ("black", "^"),
    "adamixture joint": ("black", "v"),
    "hapla projection": ("0.45", "s"),
    "hapla joint": ("0.45", "P"),
    "scikit-learn RidgeCV": ("black", "x"),
}


def write_summary(runs, folder):
    tasks = pd.Index(runs["task"].unique(), name="Task")
    others = [name for name in runs["method"].unique() if name not in (DEFAULT, JOINT)]

    def figure(method, name):
        own = runs[runs["method"] == method].set_index("task")
        return own.reindex(index=tasks, columns=[name])[name]

    def cells(values, pattern):
        """What was not measured, or was stopped, stays empty."""
        return values.map(pattern.format, na_action="ignore")

    def errors(method):
        return cells(figure(method, "error"), "{:.3f}")

    def seconds(method, part=0):
        return cells(figure(method, "seconds") - part, "{:.1f}")

    best = pd.read_csv(RESULTS / "best_peers.csv", index_col=0, dtype=str).reindex(tasks)
    fit = figure(DEFAULT, "fit_seconds")
    tables = {
        "errors": {"Default": errors(DEFAULT), "Best peer": best["projection"]}
        | {name: errors(name) for name in others},
        "joint": {
            "Default": errors(DEFAULT),
            "With ``--joint``": errors(JOINT),
            "Best peer, joint": best["joint"],
        },
        "intervals": {
            "Error": errors(DEFAULT),
            "Stated error": cells(figure(DEFAULT, "stated"), "{:.3f}"),
            "Coverage": cells(figure(DEFAULT, "coverage"), "{:.1%}"),
            "Width": cells(figure(DEFAULT, "width"), "{:.2f}"),
            "Flagged": cells(figure(DEFAULT, "flagged"), "{:.1%}"),
        },
        "commands": {
            "``fit``": cells(fit, "{:.1f}"),
            "``predict``": seconds(DEFAULT, fit),
            "Both": seconds(DEFAULT),
            "fastmixture2": seconds(PEER),
            "``predict --joint``": seconds(JOINT, figure(JOINT, "fit_seconds")),
            "Peak MB": cells(figure(DEFAULT, "peak_mb"), "{:.0f}"),
            "fastmixture2's MB": cells(figure(PEER, "peak_mb"), "{:.0f}"),
        },
        "seconds": {name: seconds(name) for name in others if name != PEER},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns, index=tasks).to_csv(folder / f"{name}.csv")
    shown = runs[runs["error"].notna() & (runs["method"] != "equal shares")]
    plot(shown).savefig(folder / "error_and_time.png", dpi=90)


def plot(runs):
    tasks = runs["task"].unique()
    columns = min(4, len(tasks))
    rows = -(-len(tasks) // columns)
    figure = Figure(figsize=(3.0 * columns + 2.4, 3.2 * rows), layout="constrained")
    handles = {}
    for place, task in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, columns, place, xscale="log", title=task)
        for run in runs[runs["task"] == task].itertuples():
            color, marker = HIGHLIGHTS.get(run.method, ("0.75", "."))
            label = run.method if run.method in HIGHLIGHTS else "our other methods"
            size = 150 if marker == "*" else 40
            handles[label] = axes.scatter(
                run.seconds, run.error, size, color, marker=marker, zorder=1 + (marker != ".")
            )
        axes.set(xlabel="CPU seconds", ylabel="misassigned share", ylim=(0, None))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    figure.legend(handles.values(), handles.keys(), loc="outside right center", frameon=False)
    return figure
