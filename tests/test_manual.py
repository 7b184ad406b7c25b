"""The commands that the manual and the README show. The Python examples run as doctests."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from skancestry._cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.rst"))]


def commands_of(page):
    """The arguments of each line that runs skancestry."""
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    lines = re.findall(r"^(?: +\$ )?skancestry ((?:[a-z]+ .*)?-.*)$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_every_command_that_is_shown_has_those_options():
    shown = [words for page in PAGES for words in commands_of(page)]
    assert len(shown) > 10
    for name, *words in shown:
        known = {option for parameter in main.commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("-")} <= known


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "result"), [("quick_start", "shares.tsv"), ("breed_society", "known.tsv")]
)
def test_a_walk_through_runs_as_written(page, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in commands_of(ROOT / "doc" / f"{page}.rst"):
        run = CliRunner().invoke(main, words)
        assert run.exit_code == 0, run.output
    assert set(pd.read_csv(result, sep="\t")["flag"]) == {"ok"}
    assert list(tmp_path.glob("*.html"))
