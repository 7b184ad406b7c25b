from dataclasses import replace

import matplotlib.pyplot as plt
import pytest
from matplotlib.colors import to_hex

from skancestry import plot
from skancestry._solvers.linkage.summaries._pedigrees import Ancestor, Pedigree, PedigreePosterior
from skancestry.plot._style import UNEXPLAINED_GREY

POSTERIOR = PedigreePosterior(
    trees={"AAAABBCD": 0.8},
    pedigrees=[Pedigree((*["Beagle"] * 4, "Pug", "Pug", "$Akita$", 7), "AAAABBCD", 0.6)],
    ancestors={
        "Beagle": Ancestor(1.0, 0.5, 0.5, 0.5),
        "Pug": Ancestor(0.97, 0.25, 0.125, 0.25),
        "$Akita$": Ancestor(0.7, 0.1, 0, 0.125),
    },
    older_mixture=False,
    r_hat=1.0,
    effective_size=900.0,
    n_iterations=4000,
    acceptance_rate=0.05,
    converged=True,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_purebred_stands_in_its_generation():
    ax = plot.pedigree(POSTERIOR)
    generations = {t.get_text(): t.get_position()[0] for t in ax.texts if t.get_text() != "Cross"}
    assert generations == {"Beagle (100%)": 1, "Pug (97%)": 2, r"\$Akita\$ (70%)": 3, "7 (<1%)": 3}
    assert ax.get_title() == "Tree AAAABBCD 80%, this pedigree 60%"


def test_given_axes_and_colours_are_used():
    _, ax = plt.subplots()
    assert (
        plot.pedigree(
            POSTERIOR, ax=ax, colors=dict.fromkeys(POSTERIOR.pedigrees[0].ancestors, "#123456")
        )
        is ax
    )
    assert [to_hex(box.get_facecolor()) for box in ax.patches].count("#123456") == 4


def test_an_older_mixture_is_in_the_title():
    title = plot.pedigree(replace(POSTERIOR, older_mixture=True)).get_title()
    assert "only the nearest tree" in title


@pytest.mark.parametrize("colors", [None, plot.population_colors(["Pug"])])
def test_an_unknown_parent_is_grey(colors):
    cross = Pedigree(("unexplained",) * 4 + ("Pug",) * 4, "AAAABBBB", 0.9)
    posterior = replace(POSTERIOR, trees={"AAAABBBB": 1}, pedigrees=[cross])
    boxes = plot.pedigree(posterior, colors=colors).patches
    assert [to_hex(box.get_facecolor()) for box in boxes[1:]] == [UNEXPLAINED_GREY, "#0072b2"]
