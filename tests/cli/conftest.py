import shlex
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from skancestry import Admixture, save_model
from skancestry._cli import main
from skancestry.io import read_genotypes
from skancestry.io._bed import write_bed


@pytest.fixture(scope="session")
def saved(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    reference, crosses = study
    write_bed(reference, folder / "reference.bed")
    write_bed(crosses.genotypes, folder / "query.bed")
    panel = read_genotypes(folder / "reference.bed")
    save_model(Admixture().fit(panel, panel.labels), folder / "model")
    return folder


@pytest.fixture(autouse=True)
def folder(saved, tmp_path, monkeypatch):
    """The working folder, with reference.bed, query.bed and an Admixture model."""
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    def run(command, status=0):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def refused(run, folder):
    """Run a command that must fail with one line, and leave every file as it was."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    def refused(command, message):
        before = contents()
        (line,) = run(command, status=1).stderr.splitlines()
        assert line.startswith("Error: ")
        assert message in line
        assert contents() == before

    return refused


@pytest.fixture
def table():
    return lambda name: pd.read_csv(name, sep="\t", index_col=0)
