"""``skancestry score``."""

from __future__ import annotations

from pathlib import Path

import click

from skancestry._cli._console import say, say_table, warn
from skancestry._cli._options import FILE
from skancestry._cli._start_up import import_scikit_learn
from skancestry._wording import counted, some_of

_FORMATS = {"n": ",d", "error": ".1%", "bias": "+.1%", "coverage": ".1%", "n_false": ",d"}


@click.command(short_help="Check a result against known ancestry.")
@click.argument("result", type=FILE)
@click.argument("truth", type=FILE)
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Write the table: .tsv, .csv, .xlsx, .json."
)
def score(result: Path, truth: Path, output: Path | None) -> None:
    """Give each population's error, bias and coverage in a RESULT of predict.

    TRUTH has sample IDs with their populations or shares, in any form that --labels takes.
    Coverage needs a RESULT that was made with --intervals.
    """
    import_scikit_learn()
    import pandas as pd

    from skancestry._cli._files import check_outputs
    from skancestry._solvers._targets import encode_targets
    from skancestry.io import write_results
    from skancestry.io._declared import read_ancestry
    from skancestry.io._saved_results import read_result
    from skancestry.metrics._validation import MIN_SHARE, validation_table

    check_outputs([output], [], [result, truth])
    tables = read_result(result)
    shares = tables[0]
    known = encode_targets(read_ancestry(truth, list(shares.index), list(shares.columns)))
    is_estimated = shares.notna().all(axis=1).to_numpy()
    if not (rows := known.labelled & is_estimated).any():
        raise ValueError(f"No sample has both shares in {result} and its ancestry in {truth}.")
    for lacks, what in (~is_estimated, "shares"), (is_estimated & ~rows, "known ancestry"):
        if samples := shares.index[lacks].tolist():
            warn(f"Left out {counted(len(samples), 'sample')} without {what}: {some_of(samples)}.")
    true = pd.DataFrame(known.shares[rows], columns=known.classes)
    if lacking := true.columns[true.any()].difference(list(shares.columns)).tolist():
        warn(f"Populations that {result} lacks count as wrong: {some_of(lacking)}.")
    table = validation_table(true, *(each[rows].reset_index(drop=True) for each in tables))
    shown = table[(table["n"] > 0) | (table["n_false"] > 0)]
    cells = [
        [name, *("-" if pd.isna(v) else format(v, _FORMATS[k]) for k, v in zip(table, values))]
        for name, *values in shown.itertuples()
    ]
    say_table(["population", *table], cells, "<" + ">" * table.shape[1])
    say(
        f"A population's figures are of the n samples with over {MIN_SHARE:.0%} of it; n_false "
        f"counts the others that were given over {MIN_SHARE:.0%} too much."
    )
    say(f"On average {table['error'].iloc[-1]:.1%} of a genome is misassigned.")
    if "coverage" not in table:
        say("For coverage, run predict with --intervals.")
    if output:
        write_results(table, output)
        say(f"Wrote {output}.")
