"""The dashboard under a hand: on a phone and a projector, going back, and clicking on charts."""

import re

import pytest
from playwright.sync_api import expect

from specviz.ui.navigation import PAGES
from tests.ui.driving import IDLE, answer, go_to

PHONE, PROJECTOR, LAPTOP = (390, 844), (1024, 768), (1280, 720)
VIEWS = [
    *PAGES,
    "learn?step=price-of-learning&formulas=true",
    "learn?step=real-images",
    "debugger?tab=Remedies&set=Synthetic&syn_n=500&syn_d=16&syn_k=3&C=0.01",
    "compare?tab=All+scores&set=Synthetic&syn_n=500&syn_d=16&syn_k=3",
]
PLOT_WIDTHS = "charts => charts.map(chart => chart._fullLayout._size.w)"
CONTROLS = (
    ".stMain :is(button, a, input:not([type=range], [type=radio], [type=checkbox]), "
    ".updatemenu-button, .slider-grip-rect):visible"
)
# Those at whose centre a click would reach something else. A chart's own toolbar shows on a hover,
# a row of tabs scrolls, and the input of a multiselect lies behind its tags.
COVERED = """controls => controls.filter(control => {
    if (control.closest('.modebar, [data-testid=stElementToolbar], [role=tablist]')) return false;
    control.scrollIntoView({block: 'center', behavior: 'instant'});
    const box = control.getBoundingClientRect();
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return !(control.closest('.slider-group, .stMultiSelect') ?? control).contains(top);
}).map(control => control.outerHTML.slice(0, 200))"""


def settled(page):
    page.wait_for_selector(".js-plotly-plot .trace, .stMain .stDownloadButton", state="attached")
    page.wait_for_selector(IDLE)
    page.wait_for_timeout(500)
    return page


def click_on(page, mark):
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.wait_for_selector(".hovertext", state="attached")
    page.mouse.down()
    page.mouse.up()


@pytest.mark.parametrize("view", VIEWS)
def test_charts_keep_their_width_and_nothing_covers_a_control(view, server, visitor):
    for size in (PHONE, PROJECTOR):
        page = settled(visitor(f"{server.url}/{view}", size=size))
        if size == PHONE:
            widths = page.locator(".js-plotly-plot").evaluate_all(PLOT_WIDTHS)
            assert all(width > PHONE[0] / 2.2 for width in widths), widths
        assert page.locator(".stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
        assert page.locator(CONTROLS).count() and not page.locator(CONTROLS).evaluate_all(COVERED)
        page.close()


def test_play_is_on_the_first_screen_and_pause_never_covers_the_handle(server, visitor):
    page = settled(visitor(f"{server.url}/water_filling", size=LAPTOP))
    expect(page.locator(".updatemenu-button").first).to_be_in_viewport(ratio=1)
    for size in (PHONE, PROJECTOR):
        page = settled(visitor(f"{server.url}/water_filling", size=size))
        pause = page.locator(".updatemenu-button").last.bounding_box()
        rail = page.locator(".slider-rail-touch-rect").bounding_box()
        assert pause["x"] + pause["width"] < rail["x"] and rail["width"] > 100


def test_one_press_of_back_restores_a_pages_own_controls(server, visitor):
    page = settled(visitor(f"{server.url}/debugger"))
    page.get_by_role("combobox", name="Certificate").click()
    page.get_by_role("option", name="Held-out bound").click()
    expect(answer(page)).to_contain_text("held-out bound")
    for title, words in (("Water-filling", "water level"), ("Complexity", "complexity Φ")):
        go_to(page, title)
        expect(answer(page)).to_contain_text(words)
    for words in ("water level", "held-out bound"):
        page.wait_for_selector(IDLE)
        page.go_back()
        expect(answer(page)).to_contain_text(words)
    expect(page).to_have_url(re.compile("debugger.*certificate="))


def test_back_restores_the_open_tab(server, visitor):
    page = settled(visitor(f"{server.url}/complexity"))
    page.get_by_role("tab", name="Table").click()
    expect(page).to_have_url(re.compile("tab=Table"))
    for title, words in (("Water-filling", "water level"), ("Spectrum", "d_eff =")):
        go_to(settled(page), title)
        expect(answer(page)).to_contain_text(words)
        settled(page).go_back()
        expect(answer(page)).to_contain_text("complexity Φ")
        assert settled(page).get_by_role("tab", selected=True).inner_text() == "Table"
        assert "tab=Table" in page.url


def choose(page, label, option):
    control = settled(page).get_by_role("combobox", name=label)
    control.scroll_into_view_if_needed()
    settled(page)  # a scroll would shut the list
    control.click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_change_of_set_takes_the_confusion_cell_out_of_the_address(server, visitor):
    page = visitor(f"{server.url}/?true=Bag&taken_for=Coat")
    expect(page.locator(".st-key-cell")).to_contain_text("of the class Bag")
    choose(page, "Feature set", "ResNet-18")
    expect(answer(page)).to_contain_text("ResNet-18")
    assert "true=" not in settled(page).url and "taken_for=" not in page.url


def test_the_pair_of_encoders_is_in_the_link_and_follows_the_sets(server, visitor):
    page = visitor(f"{server.url}/compare?tab=Two+encoders&with=MAE-B")
    pair = page.get_by_text("Test rows that only")
    expect(pair).to_contain_text(["DINOv2-S", "MAE-B"])
    choose(page, "Another", "MAE-B")  # which is also the suggestion
    expect(page).to_have_url(re.compile("other=MAE-B"))
    choose(page, "Feature set", "ResNet-18")
    expect(pair.filter(has_text="ResNet-18")).to_have_count(1)
    assert "other=" not in settled(page).url


@pytest.mark.parametrize("stem", ["overview", "compare", "ablations", "shift"])
def test_the_latex_download_stands_beside_the_csv(stem, server, visitor):
    page = settled(visitor(f"{server.url}/{stem}", size=PROJECTOR))
    latex = page.get_by_role("button", name="LaTeX").first
    height = latex.bounding_box()["y"]
    assert height in [
        csv.bounding_box()["y"] for csv in page.get_by_role("button", name="CSV").all()
    ]
    with page.expect_download() as waiting:
        latex.click()
    assert r"\begin{tabular}" in waiting.value.path().read_text("utf-8")


def test_next_starts_the_step_at_its_top_and_learn_is_never_under_more(server, visitor):
    page = settled(visitor(f"{server.url}/learn", size=PHONE))
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("The way out is")).to_be_in_viewport()
    page = settled(visitor(server.url, size=PROJECTOR))
    expect(page.get_by_role("link", name="Learn", exact=True)).to_be_in_viewport()


def test_a_swipe_over_a_chart_scrolls_the_page_and_does_not_zoom(server, visitor):
    page = settled(visitor(server.url, size=PHONE, has_touch=True, is_mobile=True))
    chart, finger = page.locator(".js-plotly-plot").first, page.context.new_cdp_session(page)
    shown = "chart => [chart._fullLayout.xaxis.range, chart._fullLayout.yaxis.range]"
    before, start = chart.evaluate(shown), chart.bounding_box()["y"] + 250
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": 200 + 4 * step, "y": start - 20 * step}]
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("document.querySelector('.stMain').scrollTop > 50")
    assert chart.evaluate(shown) == before


@pytest.mark.parametrize("stem", ["spectrum", "complexity"])
def test_a_click_on_a_dot_shows_that_direction(stem, server, visitor):
    page = settled(visitor(f"{server.url}/{stem}", size=LAPTOP))
    pictures = page.locator(".cards img")
    expect(pictures).to_have_count(12)
    before = pictures.first.get_attribute("src")
    dots = page.locator(".js-plotly-plot").first.locator(".scatterlayer .trace").nth(-2)
    click_on(page, dots.locator(".point").nth(3))
    expect(page.locator(".st-key-direction_in_words")).to_contain_text("Direction 4 ")
    expect(pictures.first).not_to_have_attribute("src", before)
    expect(page).to_have_url(re.compile("direction=4"))
    expect(pictures.first).to_be_in_viewport(ratio=1)
    expect(pictures.last).to_be_in_viewport()


def test_a_click_on_a_class_among_many_starts_the_clusters_there(server, visitor):
    page = settled(visitor(f"{server.url}/clusters?set=Synthetic&syn_n=1000&syn_d=16&syn_k=30"))
    click_on(page, page.locator(".barlayer .point").nth(12))
    expect(page.locator(".named-class").first).to_contain_text("13. ")
    expect(page).to_have_url(re.compile("from_class="))


def test_a_click_on_a_cell_shows_its_images(server, visitor):
    page = settled(visitor(server.url))
    click_on(page, page.locator(".st-key-chart_confusion_0 .point").nth(1))
    cell = page.locator(".st-key-cell")
    expect(cell).to_contain_text("says Bag for 1 test row of the class Ankle boot")
    expect(cell.locator("img")).to_have_count(1)


def test_a_word_explains_itself_and_no_slider_shows_an_unused_c(server, visitor):
    page = settled(visitor(server.url))
    word = answer(page).get_by_text("confidence", exact=True)
    word.hover()
    assert "unlucky sample" in word.evaluate("word => getComputedStyle(word, '::after').content")
    expect(page.get_by_text("C (larger means")).to_be_visible()
    page.get_by_text("Choose C by cross-validation").click()
    expect(page.get_by_text("C (larger means")).to_be_hidden()
