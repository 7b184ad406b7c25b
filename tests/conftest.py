import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_collection_finish():
    """The libraries and the collected tests live to the end, and a pass over them takes seconds."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_results_of_other_tests():
    from skancestry._kernels import forget

    forget()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("SKANCESTRY_SHARED", default))
    if not (folder / "bench").is_dir():
        pytest.skip("no real data: set SKANCESTRY_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def study():
    """A small simulated panel, and crosses of other animals: (reference, crosses)."""
    from skancestry.datasets import make_study

    return make_study(4, 15, 1200, n_crosses=22, n_chromosomes=10, missing_rate=0.01)


@pytest.fixture(scope="session", params=["tall", "wide", "onehot"])
def oracle(request):
    """Simulated data, with the results of other programs on them."""
    with np.load(Path(__file__).parent / "oracles" / f"{request.param}.npz") as arrays:
        return dict(arrays)


@pytest.fixture
def known_miss(request):
    """Call it before a test's last assertion, to say why the default does not yet meet that."""
    return lambda reason: request.applymarker(pytest.mark.xfail(reason=reason, strict=False))
