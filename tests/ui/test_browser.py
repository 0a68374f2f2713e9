"""The dashboard in Chromium."""

import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.server import SPECVIZ, serving
from specviz.analysis.results import Analysis, Spectrum
from specviz.bounds import BOUNDS
from specviz.studies import codec
from tests.helpers import ROOT, blobs, write_images
from tests.ui.driving import IDLE, answer, go_to


def download(page, control):
    with page.expect_download() as waiting:
        control.click()
    return waiting.value


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("classes (")).to_be_visible()
    page.wait_for_selector(IDLE)
    page.get_by_role("button", name="Add and use it").click()
    expect(page.get_by_text("is added and in use")).to_be_visible()


def test_the_animation_plays_pauses_and_scrubs(server, visitor):
    page = visitor(f"{server.url}/water_filling")  # a deep link to a fresh server
    expect(page.get_by_role("link", name="Learn")).to_be_visible()
    level = (
        "document.querySelector('.js-plotly-plot')"
        "._fullData.find(t => t.name == 'water level').y[0]"
    )
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.get_by_text("▶ Play").click()
    page.wait_for_function(f"{level} > -2")
    page.wait_for_function(f"{level} < -2")
    page.get_by_text("Pause").click()
    page.wait_for_timeout(1000)
    paused, caption = page.evaluate(level), page.locator(".gtitle").text_content()
    page.wait_for_timeout(800)
    assert page.evaluate(level) == paused > -8

    rail = page.locator(".slider-rail-touch-rect")
    rail.click(position={"x": rail.bounding_box()["width"] - 2, "y": 8}, force=True)
    page.wait_for_function(f"{level} < -7.7")
    expect(page.locator(".gtitle")).not_to_have_text(caption)
    assert not errors


def test_a_toggle_refits_and_its_link_gives_the_same_page(server, visitor):
    page = visitor(f"{server.url}/ablations")
    expect(answer(page)).to_contain_text("The full method")
    page.get_by_test_id("stCheckbox").get_by_text("hard PCA").click()
    expect(answer(page)).to_contain_text("With hard PCA")
    before, after = re.search(r"from (\S+) to (\d\.\d+)", answer(page).inner_text()).groups()
    assert float(after) > float(before)
    expect(answer(visitor(page.url))).to_have_text(answer(page).inner_text())


def test_a_link_by_a_steps_key_survives_a_reload_and_leads_to_the_clusters(server, visitor):
    page = visitor(f"{server.url}/learn?step=pointing&pointed=Bag")
    link = page.get_by_role("link", name="See each class's clusters")
    expect(link).to_be_visible()
    page.wait_for_selector(IDLE)
    page.reload()
    link.click()
    expect(answer(page)).to_contain_text("names the 10 classes")


def test_settings_survive_page_switches_and_reloads(server, visitor):
    page = visitor(f"{server.url}/overview?set=ResNet-18")
    expect(answer(page)).to_contain_text("ResNet-18")
    plain = answer(page).inner_text()
    page.get_by_text("Centre the features").click()
    expect(answer(page)).not_to_have_text(plain)
    centred = answer(page).inner_text()
    go_to(page, "Complexity")
    expect(answer(page)).to_contain_text("On ResNet-18")
    page.wait_for_selector(IDLE)
    page.reload()
    expect(answer(page)).to_contain_text("On ResNet-18")
    go_to(page, "Overview")
    expect(answer(page)).to_have_text(centred)
    assert all(url.startswith((server.url, "data:", "blob:")) for url in page.requested)


def test_long_work_shows_progress_and_can_be_cancelled(server, visitor):
    page = visitor(f"{server.url}/?set=Synthetic&syn_n=50000&syn_k=200&on_bound=true")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Start it again")).to_be_visible()


def test_downloads_and_the_report_offline(server, visitor, tmp_path):
    page = visitor(server.url)
    download(page, page.get_by_role("button", name="Report")).save_as(tmp_path / "report.html")
    page.locator(".js-plotly-plot").first.hover()
    camera = page.locator('.modebar-btn[data-title^="Download"]').first
    saved = download(page, camera)
    assert saved.path().read_text().startswith("<svg")
    assert saved.suggested_filename == "DINOv2-S-bounds.svg"

    page = visitor(f"{server.url}/complexity?figures=PNG")
    page.locator(".js-plotly-plot").first.hover()
    camera = page.locator('.modebar-btn[data-title^="Download"]').first
    assert download(page, camera).path().read_bytes().startswith(b"\x89PNG")
    go_to(page, "Ablations")
    page.get_by_role("tab", name="Before and after").click()
    expect(page.get_by_role("columnheader", name="before")).to_be_visible()
    table = download(page, page.get_by_role("button", name="CSV")).path().read_text("utf-8-sig")
    assert table.startswith("under,term,before,after") and "\nprobe,features d,384" in table

    page = visitor((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(9)
    assert len(page.requested) == 1


def test_an_extraction_survives_a_reload_and_ends_in_the_library(server, visitor, tmp_path):
    write_images(tmp_path / "pets", each=20)
    page = visitor(f"{server.url}/features?tab=Extract+from+images")
    page.get_by_role("textbox", name="Images").fill(str(tmp_path / "pets"))
    page.keyboard.press("Enter")
    expect(page.locator(".cards img")).to_have_count(6)
    page.get_by_role("combobox", name="Encoders").fill("pixels")
    page.get_by_role("option", name="pixels", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Extract").click()
    expect(page.get_by_text("pets pixels")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Use it").click()
    expect(answer(page)).to_contain_text("pets pixels")
    go_to(page, "Debugger")
    page.get_by_role("tab", name="Directions, classes, rows").click()
    expect(page.locator('[data-testid=stMain] img[src^="data:image/png"]')).to_have_count(16)


def test_two_extractions_lead_to_their_comparison(server, visitor, tmp_path):
    write_images(tmp_path / "farm", each=20)
    page = visitor(f"{server.url}/features?tab=Extract+from+images")
    page.get_by_role("textbox", name="Images").fill(str(tmp_path / "farm"))
    page.keyboard.press("Enter")
    expect(page.locator(".cards img")).to_have_count(6)
    page.get_by_role("combobox", name="Encoders").fill("pixels")
    page.get_by_role("option", name="pixels", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_text("Checkpoints, layers").click()
    for count, size in enumerate(("8", "12"), 1):
        page.get_by_role("spinbutton", name="Size in pixels").fill(size)
        page.keyboard.press("Tab")
        page.get_by_role("button", name="Extract", exact=True).click()
        expect(page.get_by_role("button", name="Use it")).to_have_count(count)
    page.get_by_role("button", name="Compare these 2 sets").click()
    expect(answer(page)).to_contain_text("farm pixels (2)")


def test_a_class_server_keeps_uploads_apart_and_names_as_text(visitor, tmp_path):
    with serving(tmp_path, (*SPECVIZ[:-1], "--read-only", "--port")) as shared:
        names = [
            f"![x]({shared.url}/leak.png)",
            "<a href='/leak'>x</a>",
            "$a$ :smile: www.leak.test",
        ]
        rows, labels = blobs(300, 8, 3)
        np.savez(tmp_path / "[secret](leak) **b**.npz", X=rows, y=np.array(names)[labels])
        page = visitor(f"{shared.url}/features?tab=Upload")
        upload(page, tmp_path / "[secret](leak) **b**.npz")
        assert page.locator('[data-testid=stMain] a[href*="leak"], .katex').count() == 0
        expect(page.get_by_role("tab")).to_have_text(["Library", "Upload"])
        go_to(page, "Complexity")
        expect(answer(page)).to_contain_text("On [secret](leak) **b** [your upload]")
        expect(page.locator(".ytick").get_by_text("<a href='/leak'>x</a>")).to_have_count(2)
        assert page.locator(".js-plotly-plot svg a").count() == 0
        assert not [url for url in page.requested if "leak.png" in url]

        other = visitor(page.url)
        expect(other.get_by_text("not here")).to_be_visible()
        expect(answer(other)).to_contain_text("On DINOv2-S")
        assert not (tmp_path / "home" / "library").exists()
        kept = [codec.restore(path) for path in tmp_path.glob("home/results/*.npz")]
        widths = {result.d for result in kept if isinstance(result, Analysis | Spectrum)}
        assert 384 in widths and rows.shape[1] not in widths  # the demo's alone


def test_a_built_wheel_opens_the_demo_with_no_checkout_and_no_torch(visitor, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/specviz/py.typed").exists()
    for name in ("torch", "timm", "transformers"):
        (tmp_path / "site" / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    environment = {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        variables = os.environ | environment
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    where = python("-c", "from specviz.data.home import *; print(dashboard_folder())").stdout
    assert where.startswith(str(tmp_path))
    refused = python(
        "-m", "specviz", "extract", write_images(tmp_path / "i"), "--model=pixels", "--out=o"
    )
    assert refused.returncode == 2 and "extract extra" in refused.stderr
    with serving(tmp_path, environment=environment) as installed:
        page = visitor(installed.url)
        bars = page.locator(".js-plotly-plot").first.locator(".bars .point")
        expect(bars).to_have_count(len(BOUNDS) - 2)  # the margin and runner-up bounds are folded
        expect(answer(page)).to_contain_text("DINOv2-S")


@pytest.mark.parametrize("stem", ["", "spectrum", "water_filling", "complexity", "shift"])
def test_the_folded_formulas_are_typeset(stem, server, visitor):
    page = visitor(f"{server.url}/{stem}?formulas=true")
    expect(page.locator(".katex-display")).to_have_count(1)
    assert page.locator(".katex-error").count() == 0
