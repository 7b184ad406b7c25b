"""``skancestry compile``. A real run takes minutes, so here the commands that it runs do less."""

import warnings
from pathlib import Path

import numba
import pytest

from skancestry._cli import _rehearsal, main
from skancestry._kernels import _disk_cache, run_each
from skancestry.io import read_genotypes


@pytest.fixture(autouse=True)
def cache_folder(folder, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder))
    monkeypatch.setattr(_disk_cache, "save_failures", [])


def test_each_rehearsal_is_a_valid_command_on_files_that_can_be_read(run, folder, monkeypatch):
    methods, read = [], {}

    def note(method=None, references=(), queries=(), files=(), **_):
        methods.append(method)
        for path in {*references, *queries, *files} - {*read, Path("frequencies.tsv")}:
            read[path] = read_genotypes(path)

    for name in main.commands.keys() - {"compile"}:
        monkeypatch.setattr(main.commands[name], "callback", note)
    output = run("compile --method Ridge").stdout
    assert f"Compiling for Ridge.\nThe cache is in {folder}." in output
    assert "Ridge" in methods
    assert read[Path("phased_query.vcf")].is_phased
    assert read[Path("reads.vcf")].matrix.has_likelihoods
    assert Path.cwd() == folder


def test_it_fails_where_the_cache_cannot_be_written(refused, run, folder, monkeypatch):
    def fail():
        _disk_cache.save_failures.append("the disk is full")

    monkeypatch.setattr(_rehearsal, "rehearsals", lambda *_: [("a test", fail)])
    refused("compile", "cannot be saved (the disk is full)")
    refused("compile --method ridje", "Did you mean Ridge?")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder / "model" / "cache"))
    refused("compile", "Cannot write to NUMBA_CACHE_DIR")


@pytest.mark.filterwarnings("default:From a thread")
def test_a_worker_thread_can_warn(run, monkeypatch):
    def warn_from_threads(**_):
        run_each(lambda _: warnings.warn("From a thread.", stacklevel=1), 2, n_jobs=2)

    monkeypatch.setattr(main.commands["demo"], "callback", warn_from_threads)
    assert run("demo").stderr == "Warning: From a thread.\n"
