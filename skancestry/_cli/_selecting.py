"""The work of ``skancestry select``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from skancestry import save_model
from skancestry._cli._console import one_line, progress, say, warn
from skancestry._cli._files import check_outputs
from skancestry._cli._options import describe, make_estimator
from skancestry._cli._panel import labelled_only, read_panel
from skancestry._genotypes import Genotypes
from skancestry._solvers.panel._families import find_families
from skancestry._wording import counted, some_of
from skancestry.feature_selection import PanelSelector
from skancestry.feature_selection._base import labelled_rows
from skancestry.feature_selection._nested import nested_errors
from skancestry.io import read_families
from skancestry.io._atomic import all_or_none, atomic_path
from skancestry.io._results import as_text


@dataclass(frozen=True)
class Selecting:
    """The command's arguments."""

    references: Sequence[Path]
    n_snps: int
    output: Path
    model: Path | None
    method: str
    labels: Path | None
    groups: Path | None
    genetic_map: Sequence[Path]
    autosomes: int | None
    calls: bool

    def run(self) -> None:
        estimator, selector = make_estimator(self.method), PanelSelector(n_snps=self.n_snps)
        outputs = [path for path in (self.output, self.model) if path]
        check_outputs(outputs, self.references, [self.labels, self.groups, *self.genetic_map])
        panel = self._read()
        groups = read_families(self.groups, list(panel.samples)) if self.groups else None
        with progress("Choosing SNPs"):
            if self.model:
                chosen = selector.fit_transform(panel, panel.labels)
                estimator.fit(chosen, panel.labels, groups=groups)
            else:
                selector.fit(panel, panel.labels)
        say(f"Chose {counted(self.n_snps, 'SNP')}.")
        _say_errors(selector, estimator, panel, groups)
        with all_or_none():
            _write_ids(panel, selector.ranking_, self.output)
            if self.model:
                save_model(make_pipeline(selector, estimator), self.model)
        say(f"Wrote {', '.join(map(str, outputs))}.")

    def _read(self) -> Genotypes:
        """The labelled references, in memory."""
        panel = labelled_only(
            *read_panel(self.references, self.labels, self.genetic_map, self.autosomes, self.calls)
        )
        if self.n_snps > panel.shape[1]:
            raise ValueError(
                f"The references have {counted(panel.shape[1], 'SNP')}, so {self.n_snps:,} cannot "
                "be chosen. Lower -n."
            )
        annotations = {"samples": panel.samples, "variants": panel.variants, "labels": panel.labels}
        return Genotypes(panel.matrix.load(), **annotations)


def _say_errors(selector: PanelSelector, estimator: Any, panel: Genotypes, groups: Any) -> None:
    X, Y = labelled_rows(panel.matrix, panel.labels)
    families = find_families(X, Y, groups)
    with progress("Testing on held-out families") as update:
        errors = nested_errors(selector, estimator, panel, Y, families, update)
    if not errors:
        warn("No references could be held out, so the error of these SNPs is not known.")
        return
    stated = ", ".join(f"{error:.1%} in {kind}" for kind, error in errors.items())
    say(
        f"With {describe(estimator)}, expect about this much of a genome to be misassigned: "
        f"{stated}. That is how crosses came out whose ancestors had no part in choosing the SNPs."
    )


def _write_ids(panel: Genotypes, columns: np.ndarray, path: Path) -> None:
    """Write one ID a line, as PLINK's --extract reads them."""
    assert panel.variants is not None
    variants = panel.variants
    ids, chosen = variants["id"].astype(str), variants.iloc[columns]
    is_unclear = (ids.duplicated(keep=False) | ids.isin(["", "."])).to_numpy()[columns]
    places = chosen["chromosome"].astype(str) + ":" + chosen["position"].astype(str)
    if is_unclear.any():
        warn(
            "Some chosen SNPs have no ID of their own, and are written as chromosome:position: "
            f"{some_of(places[is_unclear].tolist())}."
        )
    names = np.where(is_unclear, places, ids.iloc[columns])
    with atomic_path(path) as draft:
        draft.write_text("".join(f"{as_text(one_line(name))}\n" for name in names), "utf-8")
