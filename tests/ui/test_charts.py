"""How charts get to the page: fresh, whole, and in the page's colours."""

import json
from xml.etree import ElementTree

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from specviz.data import library
from specviz.data.load import from_arrays
from specviz.ui.navigation import PAGES
from tests.helpers import blobs
from tests.ui.driving import IDLE, SYNTHETIC, checked, go_to, visit

# The texts that reach beyond the edge of their chart.
CLIPPED = """charts => charts.flatMap(chart => {
    const frame = chart.getBoundingClientRect();
    const texts = chart.querySelectorAll('.xtick text, .ytick text, .legendtext, .annotation text');
    return [...texts].filter(text => {
        const box = text.getBoundingClientRect();
        return box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    }).map(text => text.textContent);
})"""


def first_chart(app):
    return app.get("plotly_chart")[0].proto


def test_a_chart_follows_a_control_that_is_not_in_the_link():
    def page():
        import streamlit

        from specviz.figures.style import bars, figure
        from specviz.ui import show

        show.chart("toy", figure, [bars([0], [streamlit.slider("height")], "bar", "red")], "x", "y")

    app = checked(AppTest.from_function(page, default_timeout=240).run())
    checked(app.slider[0].set_value(37).run())
    assert json.loads(first_chart(app).spec)["data"][0]["y"] == [37]


def test_a_chart_never_outlives_the_data_behind_a_name():
    specs = set()
    for seed in (0, 1):
        library.add_copy(from_arrays(*blobs(seed=seed)), "mine")
        specs.add(first_chart(visit("overview", set="mine")).spec)
        library.remove("mine")
    assert len(specs) == 2


def test_visitors_whose_uploads_share_a_name_get_their_own_charts():
    specs = set()
    for seed in (0, 1):
        app = visit("overview", **SYNTHETIC)
        app.session_state["_private_uploads"] = {"mine": from_arrays(*blobs(seed=seed))}
        chosen = checked(app.run()).selectbox(key="set").select("mine")
        specs.add(first_chart(checked(chosen.run())).spec)
    assert len(specs) == 2


def test_no_page_of_the_demo_clips_the_text_of_a_chart(server, visitor):
    page = visitor(f"{server.url}/features", size=(1024, 768))
    expect(page.get_by_role("tab").first).to_be_visible()
    for title in (title for title in PAGES.values() if title != "Features"):
        question = page.locator("h1").inner_text()
        go_to(page, title)
        expect(page.locator("h1")).not_to_have_text(question)
        page.wait_for_selector(IDLE)
        page.wait_for_selector(".js-plotly-plot .trace", state="attached")
        page.wait_for_timeout(1000)  # in which Plotly widens the margins
        assert page.locator(".js-plotly-plot").evaluate_all(CLIPPED) == [], title


def test_a_chart_follows_the_dark_theme_and_the_window_but_is_saved_dark_on_white(server, visitor):
    page = visitor(server.url, color_scheme="dark")
    ink = page.locator("h1").evaluate("title => getComputedStyle(title).color")
    for text in (".xtick text", ".xtitle", ".legendtext", ".textpoint text"):
        expect(page.locator(text).first).to_have_css("fill", ink)
    picture = page.locator(".main-svg").first
    expect(picture).to_have_css("background-color", "rgba(0, 0, 0, 0)")

    width = picture.bounding_box()["width"]
    page.set_viewport_size({"width": 1080, "height": 900})
    expect(picture).to_have_attribute("width", f"{width - 200:g}")

    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as waiting:
        page.locator('.modebar-btn[data-title^="Download"]').first.click()
    saved = ElementTree.parse(waiting.value.path())
    assert "fill: rgb(255, 255, 255)" in saved.find("{*}rect").get("style")
    assert all("fill: rgb(49, 51, 63)" in text.get("style") for text in saved.findall(".//{*}text"))
