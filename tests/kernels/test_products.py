"""Every form of X gives the products that plain NumPy gives."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from skancestry._kernels import (
    Centered,
    DenseMatrix,
    LazyMatrix,
    PackedMatrix,
    _centered,
    _convert,
    _matrix,
    _reuse,
    as_matrix,
    concatenate,
    remember,
    repacked,
    reuse_products,
)


def random_calls(n, p, missing, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, rng.random(p), (n, p)).astype(float)
    X[rng.random((n, p)) < missing] = np.nan
    return X


def on_disk(X):
    return LazyMatrix.from_reader(lambda rows, cols: as_matrix(X[np.ix_(rows, cols)]), X.shape)


FORMS = [as_matrix, DenseMatrix, on_disk]
cases = st.builds(
    random_calls,
    st.sampled_from([1, 7, 33, 300]),
    st.sampled_from([1, 63, 64, 65, 700]),
    st.sampled_from([0, 0.03, 0.6]),
    st.integers(0, 99),
)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_matrix, "MAX_BLOCK_WIDTH", 256)
        patch.setattr(_matrix, "MAX_BLOCK_HEIGHT", 100)
        yield


@pytest.mark.parametrize("form", FORMS)
@given(cases)
def test_products_match_numpy(form, X):
    called = ~np.isnan(X)
    mean = np.nansum(X, axis=0) / np.maximum(called.sum(axis=0), 1)
    Z = np.nan_to_num(X - mean)
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(len(X), 3)), rng.normal(size=(X.shape[1], 3))
    centered = Centered(form(X))
    assert_allclose(centered.mean, mean, atol=1e-12)
    assert_allclose(centered.gram(), Z @ Z.T, atol=1e-9)
    assert_allclose(centered.covariance(), Z.T @ Z, atol=1e-9)
    assert_allclose(centered.dot(B), Z @ B, atol=1e-9)
    assert_allclose(centered.t_dot(A), Z.T @ A, atol=1e-9)
    assert_allclose(centered.squared_norms(), (Z**2).sum(axis=0), atol=1e-9)
    assert_allclose(centered.columns([0]), Z[:, :1], atol=1e-12)
    assert_array_equal(form(X).call_counts(), called.sum(axis=1))
    for Y in (np.eye(3)[rng.integers(3, size=len(X))], rng.dirichlet(np.ones(3), len(X))):
        sums, weights = form(X).group_sums(Y)
        assert_allclose(sums, np.nan_to_num(X).T @ Y, atol=1e-9)
        assert_allclose(weights, called.T @ Y, atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@given(cases)
def test_selection_and_alignment(form, X):
    rng = np.random.default_rng(0)
    rows, source = rng.integers(len(X), size=5), rng.integers(-1, X.shape[1], size=90)
    swap = rng.random(90) < 0.5
    expected = np.where(source < 0, np.nan, X[rows][:, source])
    aligned = form(X).take(rows=rows).align(source, swap)
    assert_array_equal(aligned.to_array(), np.where(swap, 2 - expected, expected))
    assert_array_equal(form(X).take(columns=slice(0, 64)).to_array(), X[:, :64])
    assert_array_equal(form(X).calls(), np.nan_to_num(X, nan=-1))
    for axis in (0, 1):
        joined = concatenate([form(X), as_matrix(X)], axis)
        assert_array_equal(joined.to_array(), np.concatenate([X, X], axis))


def test_gram_over_many_words():
    X = random_calls(5, 70_000, 0.01)
    Z = np.nan_to_num(X - np.nanmean(X, axis=0))
    assert_allclose(Centered(as_matrix(X)).gram(), Z @ Z.T, atol=1e-8)


def test_phase_follows_a_swap():
    haplotypes = np.random.default_rng(0).integers(2, size=(4, 2, 70), dtype=np.int8)
    haplotypes[1, :, 5] = -1
    swap = np.arange(70) % 2 == 1
    aligned = PackedMatrix.from_haplotypes(haplotypes).align(np.arange(70), swap)
    expected = np.where(swap & (haplotypes >= 0), 1 - haplotypes, haplotypes)
    assert_array_equal(pickle.loads(pickle.dumps(aligned)).haplotypes(), expected)


def test_only_whole_calls_are_packed():
    masked = np.ma.masked_equal(np.array([[0, -127, 2]], np.int8), -127)
    assert isinstance(as_matrix(masked), PackedMatrix)
    assert_array_equal(as_matrix(masked).to_array(), [[0, np.nan, 2]])
    for other in ([[0, 0.5, 2]], [[0, -1, 1]], [[0, 257, 1]]):
        assert_array_equal(as_matrix(np.array(other)).values, other)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_gram_matrix_is_shared_by_equal_content_and_never_stale(scale):
    values = scale * np.random.default_rng(0).integers(3, size=(9, 70)).astype(float)
    first = Centered(as_matrix(values)).gram()
    assert Centered(as_matrix(values.copy())).gram() is first
    assert not first.flags.writeable
    values[3, 5] = 2 * scale * (values[3, 5] == 0)
    centred = values - values.mean(axis=0)
    assert_allclose(Centered(as_matrix(values)).gram(), centred @ centred.T, atol=1e-9)


def test_kept_results_are_bounded_and_copied(monkeypatch):
    monkeypatch.setattr(_reuse, "_limits", [10**6])
    for key in range(30):
        remember(key, lambda: [np.zeros(10**4)])[0][0] = 1
    assert 0 < sum(size for _, size in _reuse._kept.values()) <= 10**6
    assert remember(29, list)[0][0] == 0
    with reuse_products():
        large = remember("large", lambda: np.zeros(10**6))
        assert remember("large", list) is large
    assert remember("large", list) == []


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", ">i4"])
def test_every_layout_is_packed_alike(dtype, order, monkeypatch):
    monkeypatch.setattr(_convert, "_PACK_BYTES", 2000)
    values = np.array(random_calls(9, 150, 0.1 * ("f" in dtype)), dtype, order=order)
    packed = as_matrix(values)
    assert_array_equal(packed.planes, PackedMatrix.from_calls(np.nan_to_num(values, nan=-1)).planes)
    assert_array_equal(packed.to_array(), values)
    assert_array_equal(packed.gaps(), np.flatnonzero(np.isnan(values)))
    values[8, 149] = -1
    assert isinstance(as_matrix(values), DenseMatrix)


def test_a_rough_gram_matrix_has_single_precision(monkeypatch):
    monkeypatch.setattr(_centered, "_MIN_ROUGH_PRODUCTS", 0)
    numbers = np.random.default_rng(0).normal(5, size=(20, 3000))
    for values in (numbers, StandardScaler().fit_transform(random_calls(150, 3000, 0.01))):
        X = Centered(repacked(as_matrix(values)))
        assert 0 < np.abs(X.rough_gram() - X.gram()).max() < 1e-6 * X.gram().max()


@pytest.mark.parametrize("width", [1, 16, 37])
def test_products_by_tables_span_blocks(width):
    X, rng = random_calls(1030, 1100, 0.01), np.random.default_rng(0)
    center, A, B = rng.random(1100), rng.normal(size=(1030, width)), rng.normal(size=(1100, width))
    packed, Z = as_matrix(X), np.nan_to_num(X - center)
    assert_allclose(packed.dot(B, center), Z @ B, atol=1e-10)
    assert_allclose(packed.t_dot(A, center), Z.T @ A, atol=1e-10)
    assert_allclose(packed.rough_dot(B, center), Z @ B, atol=1e-4)


@given(cases.filter(lambda X: len(X) > 1 and X.shape[1] > 1))
def test_scaled_calls_are_packed_again_and_give_the_same(X):
    rng = np.random.default_rng(0)
    values = (X - 3 - rng.random(X.shape[1])) * rng.lognormal(size=X.shape[1]).clip(0.1)
    dense = DenseMatrix(values)
    scaled = repacked(dense)
    assert scaled is not dense
    source, swap = rng.integers(-1, X.shape[1], size=90), rng.random(90) < 0.5
    A, B, mean = rng.random((len(X), 3)), rng.random((X.shape[1], 3)), dense.column_moments()[1]
    for method, *arguments in [
        ["column_moments"],
        ["call_counts"],
        ["missing"],
        ["calls"],
        ["gram", mean],
        ["covariance", mean],
        ["dot", B, mean],
        ["t_dot", A, mean],
        ["group_sums", A],
    ]:
        found, expected = (getattr(each, method)(*arguments) for each in (scaled, dense))
        assert_allclose(found, expected, atol=1e-8, err_msg=method)
    found, expected = (each.take([1, 0]).align(source, swap).to_array() for each in (scaled, dense))
    assert_allclose(found, expected, atol=1e-12)


def test_a_fourth_value_keeps_scaled_calls_as_they_are():
    values = StandardScaler().fit_transform(random_calls(40, 600, 0))
    values[7, 599] += 1e-9
    dense = DenseMatrix(values)
    assert repacked(dense) is dense
