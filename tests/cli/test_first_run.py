import subprocess

import pytest

from skancestry import AutoAncestry, Ridge
from skancestry._cli import _first_run
from skancestry._kernels._jit import has_empty_cache
from skancestry._solvers.linkage.sampler._metropolis import run_chains
from skancestry.datasets import make_panel


def test_the_other_process_compiles_the_one_signature_that_a_fit_uses():
    _first_run._compile_sampler()
    panel = make_panel(3, 8, 600)
    AutoAncestry().fit(panel, panel.labels)
    assert len(run_chains.signatures) == 1
    assert not has_empty_cache(run_chains)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [(AutoAncestry(n_jobs=2), 1), (AutoAncestry(n_jobs=1), 0), (Ridge(), 0)],
)
def test_it_starts_only_where_it_helps_and_ends_with_the_fit(estimator, expected, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr("skancestry._kernels._jit.has_empty_cache", lambda _: True)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    with pytest.raises(KeyboardInterrupt), _first_run.compiling_alongside(estimator):
        raise KeyboardInterrupt
    assert [each.poll() is not None for each in started] == [True] * expected
