"""The dashboard while images, sets and files change under it, in Chromium."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.helpers import blobs
from tests.ui.driving import IDLE, answer, go_to

SIZE = (1024, 900)


def paint(folder, seed):
    generator = np.random.default_rng(seed)
    for name in ("cat", "dog"):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for index in range(60):
            pixels = generator.integers(1, 255, (8, 8), np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{index}.bmp")


def extracted(server, visitor, folder):
    """The page on which new images in `folder` were extracted, and its button."""
    paint(folder, 0)
    page = visitor(f"{server.url}/features?tab=Extract+from+images", size=SIZE)
    page.get_by_role("textbox", name="Images").fill(str(folder))
    page.keyboard.press("Enter")
    expect(page.locator(".cards img")).to_have_count(6)
    page.get_by_role("combobox", name="Encoders").fill("pixels")
    page.get_by_role("option", name="pixels", exact=True).click()
    page.keyboard.press("Escape")
    extract = page.get_by_role("button", name="Extract", exact=True)
    extract.click()
    expect(page.get_by_text(f"{folder.name} pixels: done")).to_be_visible()
    return page, extract


def add_upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_role("textbox", name="Name")).to_have_value(path.stem)
    page.wait_for_selector(IDLE)
    page.get_by_role("button", name="Add and use it").click()
    expect(page.get_by_text(f"{path.stem} is added and in use")).to_be_visible()
    page.wait_for_selector(IDLE)


def test_edited_images_are_extracted_anew_and_not_shown_for_the_old_set(server, visitor, tmp_path):
    page, extract = extracted(server, visitor, tmp_path / "pets")
    extract.click()
    expect(page.get_by_text("is already listed below")).to_be_visible()

    paint(tmp_path / "pets", 1)
    page.get_by_role("textbox", name="Name", exact=True).fill("edited")
    extract.click()
    expect(page.get_by_text("edited: done")).to_be_visible()
    page.get_by_role("button", name="Use it").click()
    expect(answer(page)).to_contain_text("edited")
    go_to(page, "Overview")
    expect(page.locator(".st-key-cell img").first).to_be_visible()

    old = visitor(f"{server.url}/?set=pets+pixels", size=SIZE)
    expect(old.locator(".st-key-cell")).to_contain_text("changed since they were encoded")
    expect(old.locator(".st-key-cell img")).to_have_count(0)


def test_an_updated_set_shows_nothing_of_the_old_one(server, visitor, tmp_path):
    page, extract = extracted(server, visitor, tmp_path / "zoo")
    overview = visitor(f"{server.url}/?set=zoo+pixels", size=SIZE)
    expect(answer(overview)).to_contain_text("zoo pixels")
    overview.wait_for_selector(IDLE)
    before = answer(overview).inner_text()

    (tmp_path / "zoo" / "cat" / "0.bmp").rename(tmp_path / "zoo" / "dog" / "was-cat.bmp")
    for index in range(40):
        Image.new("L", (8, 8), index + 1).save(tmp_path / "zoo" / "cat" / f"new-{index}.bmp")
    page.get_by_text("Update the set of this name").click()
    extract.click()
    expect(page.get_by_text("119 images kept, 40 encoded, 1 moved")).to_be_visible()
    expect(page.get_by_text("zoo pixels (2)")).to_have_count(0)
    go_to(overview, "Spectrum")
    go_to(overview, "Overview")
    expect(answer(overview)).to_contain_text("zoo pixels")
    overview.wait_for_selector(IDLE)
    assert answer(overview).inner_text() != before
    expect(overview.get_by_text("With 160 rows in 784 dimensions")).to_be_visible()
    page.get_by_role("button", name="Use it").click()
    expect(answer(page)).to_contain_text("zoo pixels")


def test_a_renamed_set_is_missed_in_a_second_tab_and_after_back(server, visitor, tmp_path):
    np.savez(tmp_path / "first.npz", *blobs(200, 8, 2))
    page = visitor(f"{server.url}/features?tab=Upload", size=SIZE)
    add_upload(page, tmp_path / "first.npz")
    second = visitor(f"{server.url}/spectrum?set=first", size=SIZE)
    expect(answer(second)).to_contain_text("first")
    beside = visitor(f"{server.url}/spectrum?with=first", size=SIZE)
    expect(answer(beside)).to_be_visible()
    go_to(page, "Complexity")
    expect(answer(page)).to_contain_text("On first")
    go_to(page, "Features")
    page.get_by_role("tab", name="Library").click()
    page.get_by_role("button", name="Rename it").click()
    page.get_by_role("textbox", name="New name").fill("better")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(answer(page)).to_contain_text("better")
    page.wait_for_selector(IDLE)
    warning = "first was renamed or removed. The set in use is DINOv2-S."
    expect(page.get_by_text("renamed or removed")).to_have_count(0)

    page.go_back()
    expect(page.get_by_text(warning)).to_be_visible()
    for other in (second, beside):
        other.get_by_text("Centre the features").click()
        expect(other.get_by_text(warning)).to_be_visible()
    go_to(second, "Complexity")
    expect(answer(second)).to_contain_text("On DINOv2-S")
    expect(second.get_by_text(warning)).to_be_visible()
    for each in (page, second, beside):
        each.get_by_role("button", name="Dismiss").click()
        expect(each.get_by_text(warning)).to_have_count(0)


def test_the_next_upload_inherits_nothing_and_the_library_shows_groups(server, visitor, tmp_path):
    rows, labels = blobs(200, 8, 2)
    np.savez(tmp_path / "visits.npz", early=rows, late=-rows, y=labels, groups=np.arange(200) // 4)
    np.savez(tmp_path / "plain.npz", features=rows[:150], labels=labels[:150])
    page = visitor(f"{server.url}/features?tab=Upload", size=(1024, 1600))  # a scroll shuts a list
    page.locator("input[type=file]").set_input_files(tmp_path / "visits.npz")
    expect(page.get_by_text("Several arrays")).to_be_visible()
    page.get_by_role("combobox", name="Features", exact=True).click()
    page.get_by_role("option", name="late").click()
    expect(page.get_by_text("200 rows of 8 features")).to_be_visible()
    page.wait_for_selector(IDLE)
    page.get_by_role("combobox", name="Groups", exact=True).click()
    page.get_by_role("option", name="groups", exact=True).click()
    expect(page.get_by_text("in 50 groups")).to_be_visible()
    page.get_by_role("button", name="Add and use it").click()
    expect(page.get_by_text("visits is added and in use")).to_be_visible()
    expect(page.get_by_text("visits.npz")).to_have_count(0)
    add_upload(page, tmp_path / "plain.npz")
    page.get_by_role("tab", name="Library").click()
    expect(page.get_by_role("columnheader", name="groups")).to_be_attached()
    expect(page.get_by_role("row").filter(has_text="visits")).to_contain_text("50")
    expect(page.get_by_role("row").filter(has_text="plain")).to_contain_text("150")
