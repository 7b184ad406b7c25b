import numba
import pytest
from numba.core.caching import IndexDataCacheFile, _CacheLocator

from skancestry._kernels import _disk_cache, jit
from skancestry._kernels._jit import has_empty_cache


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(_disk_cache, "save_failures", [])


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_written_again(suffix, kept, tmp_path):
    jit(double)(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert jit(double)(2) == 4
    assert (healed := jit(double))(3) == 6
    assert healed.stats.cache_hits


def test_a_cache_that_cannot_be_written(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    with pytest.warns(UserWarning, match="cannot be saved .*No space left.*NUMBA_CACHE_DIR"):
        assert jit(double)(2) == 4


def test_a_read_only_cache_is_read_and_what_it_lacks_is_warned_of_once(monkeypatch):
    def read_only(_):
        raise OSError(30, "Read-only file system")

    assert has_empty_cache(jit(double))
    jit(double)(1)
    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", read_only)
    assert (again := jit(double))(2) == 4
    assert again.stats.cache_hits
    assert not again.stats.cache_misses
    assert not has_empty_cache(again)
    with pytest.warns(UserWarning, match="no cache folder can be written") as caught:
        assert [again(0.5), again(1j)] == [1, 2j]
    assert len(caught) == 1
