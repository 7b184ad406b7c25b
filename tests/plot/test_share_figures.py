from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from sklearn.decomposition import PCA

from skancestry import plot
from skancestry.datasets import make_panel
from skancestry.plot._style import INK, UNEXPLAINED_GREY

BREEDS = [f"Long-haired Breed {i}" for i in range(150)]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def assert_legible(ax, texts):
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.padded(-0.5).overlaps(b.padded(-0.5)) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)


def test_150_populations_get_150_colours():
    assert len(set(plot.population_colors(BREEDS).values())) == 150


def test_bars_stack_the_shares_with_the_largest_lowest():
    table = pd.DataFrame(
        [[0.25, 0.7, 0.05], [np.nan] * 3, [1, 0, 0]], ["x", "poor", "$y^$"], ["a", "b", "_c"]
    )
    ax = plot.shares(table)
    names = {color: name for name, color in plot.population_colors(table.columns).items()}
    drawn = {
        names[to_hex(bars.get_facecolor()[0])]: [
            path.get_extents().intervaly.round(6).tolist() for path in bars.get_paths()
        ]
        for bars in ax.collections[1:]
    }
    assert drawn == {"a": [[0.7, 0.95], [0, 1]], "b": [[0, 0.7]], "_c": [[0.95, 1]]}
    assert [text.get_text() for text in ax.texts] == ["a 25%", "a 100%", "b 70%"]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_c"]
    assert_legible(ax, ax.get_xticklabels())


@pytest.mark.parametrize("has_column", [False, True])
def test_what_a_bar_lacks_of_1_is_unexplained(has_column):
    table = pd.DataFrame({"a": [0.6, 0, 0.995], "b": 0.0})
    ax = plot.shares(table.assign(unexplained_share=1 - table["a"]) if has_column else table)
    grey = ax.collections[-1]
    assert to_hex(grey.get_facecolor()[0]) == UNEXPLAINED_GREY
    assert [bar.get_extents().intervaly.tolist() for bar in grey.get_paths()] == [[0.6, 1], [0, 1]]
    assert ax.texts[-2].get_text() == "unexplained 40%"


def test_many_bars_of_numbered_populations_are_gathered_with_the_unexplained():
    ax = plot.shares(np.tile([[0, 1], [0, 0], [1, 0]], (11, 1)))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "1", "unexplained"]


@pytest.mark.parametrize("colors", [None, plot.population_colors(["a"])])
def test_unexplained_tracts_are_grey(colors):
    tracts = pd.DataFrame({"copy": [0, 1], "end": [9e6, 5e6], "population": ["unexplained", "a"]})
    ax = plot.karyotype(tracts.assign(sample=0, chromosome="1", start=1), colors=colors)
    assert [to_hex(bar.get_facecolor()) for bar in ax.patches] == [UNEXPLAINED_GREY, "#0072b2"]


def test_triangle_greys_the_unexplained_and_skips_samples_without_a_class():
    shares = pd.DataFrame({"wolf": [0.5, 0, np.nan], "dog": [0.5, 0.5, np.nan]})
    verdicts = {"hybrid_class": ["F1", "F1", None], "ancestry_heterozygosity": [1, 0.9, np.nan]}
    ax = plot.triangle(shares, pd.DataFrame(verdicts))
    (dots,) = ax.collections
    assert ax.get_xlabel() == "Share of dog"
    assert dots.get_offsets().tolist() == [[0.5, 1], [0.5, 0.9]]
    assert list(map(to_hex, dots.get_facecolor())) == [INK, UNEXPLAINED_GREY]


def test_bars_name_150_breeds_of_unequal_size():
    main = np.r_[np.arange(150), np.zeros(300, int)]
    table = pd.DataFrame(0.8 * np.eye(150)[main] + 0.2 * np.eye(150)[main - 1], columns=BREEDS)
    ax = plot.shares(table)
    assert {tick.get_text() for tick in ax.get_xticklabels()} == set(BREEDS)
    assert_legible(ax, ax.get_xticklabels() + ax.get_legend().get_texts())


def test_bars_are_gathered_by_label():
    ax = plot.shares(pd.DataFrame(np.eye(3)), labels=["herd", None, "herd"])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["herd", "unlabelled"]


def test_confusion_puts_confused_pairs_together_and_names_them():
    table = pd.DataFrame(np.eye(150), BREEDS, BREEDS)
    table.iloc[3, [3, 140]] = 0.7, 0.3
    ax = plot.confusion(table[BREEDS[::-1]])
    order = [tick.get_text() for tick in ax.get_yticklabels()]
    assert abs(order.index(BREEDS[3]) - order.index(BREEDS[140])) == 1
    np.testing.assert_array_equal(ax.images[0].get_array(), table.loc[order, order])
    assert [text.get_text() for text in ax.texts] == [f"{BREEDS[3]}: 30% to {BREEDS[140]}"]
    assert_legible(ax, ax.get_yticklabels())


def test_small_confusion_has_numbers():
    ax = plot.confusion(pd.DataFrame([[0.8, 0.2], [0, 1]], list("ab"), list("ab")))
    assert sorted(text.get_text() for text in ax.texts) == ["100%", "20%", "80%"]


def test_pca_is_scikit_learns_under_pattersons_scaling():
    panel = make_panel(4, 10, 300)
    scores = plot.pca(panel, components=(1, 3)).collections[0].get_offsets()
    X = np.asarray(panel)
    X = X[:, X.std(axis=0) > 0]
    X /= np.sqrt(X.mean(axis=0) * (2 - X.mean(axis=0)))
    expected = PCA(3, svd_solver="full").fit_transform(X)[:, [0, 2]]
    expected /= np.sqrt(X.var(axis=0, ddof=1).sum())
    np.testing.assert_allclose(np.abs(scores), np.abs(expected), atol=1e-4)


@pytest.mark.parametrize("step", [1, 5])
def test_new_purebreds_land_on_their_breed(step):
    """Plain projection would put them at about half of their distance from the centre."""
    panel = make_panel(3, 30, 6000, fst=0.04)
    is_reference = np.arange(90) % 30 < 10
    reference, query = panel[is_reference], panel[~is_reference][:, ::step]
    references, queries = (c.get_offsets() for c in plot.pca(reference, query).collections[:2])
    expected = references.reshape(3, 10, 2).mean(axis=1)
    found = queries.reshape(3, 20, 2).mean(axis=1)
    assert (found * expected).sum() / (expected**2).sum() == pytest.approx(1, abs=0.1)


def test_pca_names_150_breeds_and_a_few_queries():
    panel = make_panel(150, 2, 200)
    ax = plot.pca(panel, panel[:3], labels=np.repeat(BREEDS, 2))
    assert {text.get_text() for text in ax.texts} == {*BREEDS, *panel.samples[:3]}
    assert_legible(ax, ax.texts)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.shares(pd.DataFrame([[np.nan, np.nan]])), "every row is empty"),
        (lambda: plot.shares(pd.DataFrame([[0.5, 0.5, 0.99]])), "populations' columns only"),
        (lambda: plot.shares(pd.DataFrame(np.eye(2)), labels=["a"]), "each of the 2 samples"),
        (lambda: plot.confusion(pd.DataFrame(np.eye(2), columns=["a", "b"])), "same populations"),
        (lambda: plot.pca(np.eye(4)), "no labels"),
        (lambda: plot.pca(np.eye(4), labels=list("ab")), "numbers of samples: 4 and 2"),
        (lambda: plot.pca(np.eye(4), labels=list("aabb"), components=(0, 1)), "from 1 to 3"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
