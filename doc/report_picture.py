"""Draw _static/report.png: the report of a small simulated herd. It needs Chromium.

Run it from the top of the repository, after a change to the report's looks.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from skancestry import Genotypes
from skancestry.datasets import make_study
from skancestry.io._bed import write_bed

PICTURE = Path(__file__).parent / "_static" / "report.png"
# Each animal's ancestors, as numbers of breeds, and the breed on its papers.
HERD = [
    ("11", "breed1"),
    ("22", "breed2"),
    ("33", "breed1"),
    ("2224", "breed2"),
    ("1135", None),
    ("34", None),
]
# The place of the card that is shown open.
OPEN = 4


def write_report(folder: Path) -> None:
    pedigrees = [[f"breed{number}" for number in ancestors] for ancestors, _ in HERD]
    reference, crosses = make_study(8, 30, 10_000, pedigrees=pedigrees)
    write_bed(reference, folder / "reference.bed")
    names = [f"calf{number + 1}" for number in range(len(HERD))]
    herd = Genotypes(np.asarray(crosses.genotypes), samples=names, variants=reference.variants)
    write_bed(herd, folder / "herd.bed")
    papers = zip(names, (breed for _, breed in HERD))
    (folder / "papers.tsv").write_text("".join(f"{a}\t{breed}\n" for a, breed in papers if breed))
    for command in (
        "fit reference.bed -o herd.model",
        "predict herd.model herd.bed -o r.tsv --report r.html "
        "--purebred 0.875 --declared papers.tsv",
    ):
        subprocess.run(
            [sys.executable, "-m", "skancestry", *command.split()], cwd=folder, check=True
        )


with TemporaryDirectory() as name, sync_playwright() as playwright:
    write_report(Path(name))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1000, "height": 800})
    page.goto((Path(name) / "r.html").as_uri())
    page.locator("details").evaluate_all(f"all => all.forEach((e, i) => e.open = i === {OPEN})")
    page.add_style_tag(content="#samples { margin: 1rem -1rem 0; padding: 1px 1rem 1rem }")
    page.add_style_tag(content="#samples h2 { margin-top: .8rem }")
    page.locator("#samples").screenshot(path=PICTURE)
