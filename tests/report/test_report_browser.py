import re
import shutil

import pytest
from invented_report import MARKUP, invented_findings, invented_mixture, with_draws, write_page

DARK_GREY = "rgb(140, 140, 140)"
PHONE_WIDTH = 360


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    with api.sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(executable_path=program)
        except api.Error as error:
            pytest.skip(f"no browser: install Chromium ({error.message.splitlines()[0]})")


@pytest.fixture(scope="module")
def five_dogs(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "r.html"
    return write_page(path, with_draws(invented_findings(5)), invented_mixture())


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def visit(tab):
    """Open a report. The test fails if the page has an error or asks for anything else."""
    events, allowed = [], set()
    listeners = {
        "pageerror": lambda error: events.append(error),
        "console": lambda message: events.append(message),
        "request": lambda request: request.url in allowed or events.append(request),
    }

    def visit(path, width=1100):
        allowed.add(path.as_uri())
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media="null")
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not events


def listed(page):
    return page.locator("#cards details:not([hidden]) summary b").all_text_contents()


def style(element, name):
    return element.first.evaluate(f"e => getComputedStyle(e).{name}")


def printed_text(page):
    page.emulate_media(media="print")
    return page.locator("body").inner_text()


def test_five_dogs_on_a_phone(visit, five_dogs):
    page = visit(five_dogs, PHONE_WIDTH)
    cards = page.locator("#cards details")
    poor, plain, flagged, _, _ = cards.all_inner_texts()
    assert MARKUP in poor and "Too few calls" in poor and "Call rate 0.2%" in poor
    assert "Breed 1\t37.5%\t30% to 45%" in plain and "Unexplained ancestry" not in plain
    assert " + Breed 9\t50.0%\t50% to 50%" in plain
    assert "Unexplained ancestry" in flagged and "unexplained\t25.0%\t25% to 25%" in flagged
    assert "exactly this tree is 80%" in flagged
    assert "with swapped alleles\t321" in page.locator("#matching").inner_text()
    assert page.locator("main section").first.get_attribute("id") == "verdicts"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    assert page.evaluate("window.ran") is None


def test_a_population_has_one_colour_and_the_unexplained_is_grey(visit, five_dogs):
    page = visit(five_dogs)
    card = page.locator("#cards details").nth(2)
    colors = []
    for name in ("Breed 1", "Breed 2", "unexplained"):
        key = style(card.locator(".shares tr", has_text=name).locator(".key"), "backgroundColor")
        assert style(card.locator(".tree td", has_text=name), "backgroundColor") == key
        colors.append(key)
    assert style(card.locator(".painting path", has_text="Breed 1"), "stroke") == colors[0]
    assert style(card.locator(".painting path", has_text="unexplained"), "stroke") == DARK_GREY
    assert len(set(colors)) == 3 and colors[-1] == DARK_GREY
    assert style(page.locator(".triangle a:not([class])"), "fill") not in colors


def test_chromosome_numbers_are_legible_on_a_phone(visit, five_dogs):
    panel = visit(five_dogs, PHONE_WIDTH).locator(".painting svg").first
    scale = panel.evaluate("e => e.clientWidth / e.viewBox.baseVal.width")
    (font_size,) = re.findall(r"font-size%3D%22(\d+)", style(panel, "backgroundImage"))
    assert int(font_size) * scale >= 10


def test_filters_and_sorting(visit, five_dogs):
    page = visit(five_dogs)
    page.select_option("[name=flag]", "any")
    assert listed(page) == [MARKUP, "dog0002", "dog0003"]
    page.select_option("[name=flag]", "inbred")
    assert listed(page) == ["dog0003"]
    page.click("[data-column=purebred_verdict][data-value=uncertain]")
    assert listed(page) == ["dog0001"]
    page.click("#shown button")
    page.select_option("#order", "purebred_verdict")
    assert listed(page) == ["dog0001", "dog0002", "dog0003", "dog0004", MARKUP]
    page.select_option("#order", "id")
    assert listed(page)[0] == MARKUP


def test_a_dot_of_the_triangle_names_and_lists_its_samples(visit, five_dogs):
    page = visit(five_dogs)
    page.locator(".triangle a", has_text="dog0004").click()
    assert listed(page) == ["dog0004"]


def test_the_list_follows_the_menus_after_back(visit, five_dogs):
    page = visit(five_dogs)
    page.select_option("[name=purebred_verdict]", "pass")
    page.select_option("#order", "hybrid_class")
    before = listed(page)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#shown")
    assert page.input_value("[name=purebred_verdict]") == "pass"
    assert listed(page) == before and len(before) == 3


def test_a_printed_list_says_its_filter(visit, five_dogs):
    page = visit(five_dogs)
    page.select_option("[name=purebred_verdict]", "uncertain")
    page.fill("#search", "dog")
    assert "Showing 1 of 5 samples. Purebred at 45%: uncertain. Search: “dog”." in printed_text(
        page
    )


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("n_more_rows", [0, 40])
def test_a_certificate_is_one_page_about_one_sample(visit, five_dogs, paper, n_more_rows):
    page = visit(five_dogs)
    card = page.locator("#cards details").nth(2)
    card.locator(".shares tbody").evaluate(
        "(e, n) => { while (n--) e.append(e.rows[0].cloneNode(true)) }", n_more_rows
    )
    page.evaluate("window.print = () => {}")
    card.locator("button").click()
    text = printed_text(page)
    assert "Ancestry certificate" in text and set(re.findall(r"dog\d+", text)) == {"dog0002"}
    assert card.locator(".headline").inner_text() in text and "What to do" in text
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
    assert page.locator(".certificate").count() == 0


def test_the_cohorts_composition(visit, five_dogs):
    section = visit(five_dogs).locator("#mixture")
    populations, groups, classes = section.locator("> .tables tbody").all_inner_texts()
    assert [row.split("\t")[:3] for row in populations.splitlines() if row.strip()] == [
        ["Breed 1", "59.0%", "50.0% to 70.0%"],
        [MARKUP, "30.0%", "25.0% to 35.0%"],
        ["unexplained", "10.0%", "5.0% to 15.0%"],
        ["Breed 2", "0.4%", "0.1% to 1.0%"],
        ["2 more, under 1% each", "0.6%", ""],
    ]
    assert "unexplained" in groups and "unexplained" not in classes
    text = section.inner_text()
    assert "all 1,200 samples" in text and "about 12 generations ago (likely 8 to 17)" in text
    assert section.locator("summary b").all_text_contents() == ["west", MARKUP]
    assert section.locator(".gist").all_text_contents() == [
        "Breed 1 100% (90% to 100%), unexplained 0% (0% to 4%)",
        "Breed 2 100%",
    ]
    assert section.text_content().count("generations ago") == 1


def test_2000_dogs(visit, tmp_path):
    path = write_page(tmp_path / "r.html", invented_findings(2000))
    assert path.stat().st_size < 10e6
    page = visit(path)
    assert page.evaluate("document.querySelectorAll('details:not([hidden])').length") == 2000
    page.fill("#search", "DOG1999")
    assert page.locator("#count").inner_text().startswith("Showing 1 of 2,000 samples.")
    shown = page.locator("details:not([hidden])")
    shown.locator("summary").click()
    assert shown.locator(".tree").is_visible() and shown.locator(".painting").is_visible()
