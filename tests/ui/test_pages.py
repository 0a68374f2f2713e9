"""The pages without a browser."""

import io
import json
import re
import shlex

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import specviz
from specviz.data import library
from specviz.data.load import from_arrays
from specviz.quote import rounded_up
from specviz.theory.powerlaw import fit_power_law
from specviz.ui import access
from specviz.ui.navigation import PAGES
from tests.helpers import ROOT, blobs, run_json
from tests.ui.driving import SYNTHETIC, checked, press, text_of, visit

TABS = {
    "spectrum": ["Cumulative variance", "Centred or not", "d_eff against rows"],
    "complexity": ["What it is made of", "Table"],
    "compare": [
        "All scores",
        "Few labels",
        "Two encoders",
        "In order",
        "Choosing C",
        "The paper's claims",
        "The paper's table",
    ],
    "ablations": ["Before and after"],
    "debugger": ["Directions, classes, rows", "Remedies", "Label budget"],
    "shift": ["Does the shift predict trouble?", "Spectra", "Principal angles", "Classes"],
    "features": ["Upload", "Open a path", "Extract from images"],
}
VIEWS = [(stem, None) for stem in PAGES] + [(s, tab) for s, tabs in TABS.items() for tab in tabs]


@pytest.mark.parametrize(("stem", "tab"), VIEWS)
def test_every_view_works_on_synthetic_data(stem, tab):
    library.add_copy(from_arrays(*blobs(500, 16, 3, separation=1)), "other")
    app = visit(stem, tab=tab, with_own="other", targets_own="other", **SYNTHETIC)
    assert not app.error and app.title
    if tab == "Remedies":  # the drawn probe is as good here as these settings can make it
        assert any(each.value.startswith("Nothing helps") for each in app.markdown)
    else:
        assert stem == "features" or app.get("plotly_chart") or app.get("download_button")
    assert set(re.findall(r"\b[a-z]+_[a-z_]+\b", labels_of(app))) <= {"d_eff"}


def labels_of(app):
    """The words of a page outside its hovers: sentences, controls, tables and charts."""
    controls = [*app.main.selectbox, *app.main.radio, *app.main.get("button_group")]
    words = [text_of(app), *(each.value for each in [*app.caption, *app.warning])]
    words += [str(each.options) for each in controls]
    words += [each.proto.body for each in app.main.get("html") if "<table" in each.proto.body]
    for spec in (json.loads(chart.proto.spec) for chart in app.get("plotly_chart")):
        shown = [trace for trace in spec["data"] if trace.get("showlegend", True)]
        words += [str(trace.get("name")) for trace in shown]
        words += [str(trace.get("text")) for trace in spec["data"]] + [str(spec["layout"])]
    return " ".join(words).replace("\\", "")


AWKWARD = {
    "unlabelled": lambda: from_arrays(blobs(100)[0]),
    "one class": lambda: from_arrays(blobs(100)[0], np.zeros(100)),
    "tiny": lambda: from_arrays(*blobs(14, 2, 2)),
    "wide noise": lambda: from_arrays(*blobs(60, 200, 20, separation=0)),
    "no test labels": lambda: from_arrays(*blobs(200), test=(blobs(50, seed=1)[0], None)),
    "no margin": lambda: from_arrays(*blobs(900, 2, 9, separation=0)),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_features_get_a_page_or_a_message_and_never_a_traceback(kind):
    for name in ("odd", "twin"):
        library.add_copy(AWKWARD[kind](), name)
    for stem, tab in VIEWS:
        if stem not in ("learn", "features") and tab != "Remedies":
            app = visit(stem, tab=tab, set="odd", with_own="twin", targets_own="twin")
            assert not app.error or kind in ("unlabelled", "one class"), (stem, app.error[0].value)
    assert not visit("spectrum", set="odd").error


@pytest.mark.parametrize("stem", ["overview", "spectrum", "compare", "shift"])
def test_the_demo_opens_with_no_click(stem):
    app = visit(stem)
    assert not app.error and not app.warning and app.get("plotly_chart")


def test_a_page_also_runs_as_the_main_script():
    app = checked(AppTest.from_file(str(ROOT / "pages/complexity.py"), default_timeout=240).run())
    plain = text_of(app)
    assert "complexity Φ is" in plain
    assert text_of(checked(app.toggle(key="center").set_value(True).run())) != plain


def test_the_overview_shows_what_the_library_computes():
    expected = specviz.analyze("synthetic:n=500,d=16,k=3", C=10, center=True, delta=0.01)
    app = visit("overview", C="10", center="true", delta="0.01", **SYNTHETIC)
    metrics = {metric.label: metric.value for metric in app.metric}
    assert metrics["Held-out error"] == f"{expected.test_error:.3f}"
    assert metrics["True error (synthetic)"] == f"{expected.fitted.true_error:.3f}"
    for bound in (expected.holdout.bound, expected.best_without_test_labels.bound):
        assert f"at most **{rounded_up(100 * bound, 1)}%" in text_of(app)
    assert "99% confidence" in text_of(app)


@pytest.mark.parametrize(
    ("stem", "key", "value"),
    [("learn", "set", "gone"), ("overview", "C", "0.5"), ("spectrum", "direction", "999")],
)
def test_a_link_that_a_control_cannot_follow_says_so(stem, key, value):
    warning = visit(stem, **SYNTHETIC | {key: value}).warning[0].value.replace("\\", "")
    assert "not here" in warning and f"{key} = {value}" in warning


def test_a_link_that_spells_out_the_defaults_gets_no_warning():
    assert not visit("overview", C="0.316", center="false", delta="0.05", **SYNTHETIC).warning


def test_the_spectrums_headline_follows_the_range_and_the_centring():
    spectrum = specviz.analyze("synthetic:n=500,d=16,k=3").spectrum
    text = text_of(visit("spectrum", moment="centred", ranks=["2", "8"], **SYNTHETIC))
    alpha = fit_power_law(spectrum.centered_values, (2, 8)).alpha
    assert f"a d_eff of **{spectrum.d_eff_centered:.1f}**. From direction 2 to 8" in text
    assert f"α = **{alpha:.2f}**" in text
    assert "No power law" in visit("spectrum", ranks=["50", "100"], **SYNTHETIC).warning[0].value


def test_without_images_a_direction_shows_the_ids_of_its_rows(tmp_path):
    rows, labels = blobs(200)
    np.savez(tmp_path / "x.npz", X=rows, y=labels, ids=[f"ward/scan{n}" for n in range(200)])
    library.add_copy(specviz.load(tmp_path / "x.npz"), "scans")
    cards = "".join(each.proto.body for each in visit("spectrum", set="scans").main.get("html"))
    assert cards.count("ward/scan") == 12 and "<img" not in cards


def test_each_command_on_the_ablations_page_gives_its_row(capsys):
    app = visit("ablations", cv="true", C="10", seed="3", **SYNTHETIC, **{"ablate-center": "true"})
    commands, labels = app.code[0].value.splitlines(), labels_of(app)
    assert len(commands) == 6
    for command in commands:
        found = run_json(capsys, *shlex.split(command, comments=True)[1:])
        bound, title = found["certificates"]["randomized"]["bound"], command.split("# ")[1]
        assert f"{title}</b> {rounded_up(bound)}".lower() in labels.lower()


def test_each_remedy_gives_the_bound_that_it_promised():
    rows, labels = blobs(500, 32, 3)
    library.add_copy(from_arrays(rows + 2, labels), "offset")
    view = {"tab": "Remedies", "set": "offset", "certificate": "randomized"}
    titles = [button.key.removeprefix("_apply_") for button in visit("debugger", **view).button]
    assert {"Tune the probe", "Centre, with an intercept"} <= set(titles)
    for title in titles:
        app = visit("debugger", **view)
        text = text_of(app).replace("\\", "")
        promised = re.search(rf"\*\*{title}\*\* lowers it by \S+ to (\*\*.+?\*\*)", text)[1]
        app.query_params["tab"] = "Where it comes from"
        checked(app.button(key=f"_apply_{title}").click().run())
        assert f"noisy-probe bound is {promised}" in text_of(app)


def test_a_path_is_reviewed_chosen_from_and_linked(tmp_path):
    rows, labels = blobs(100)
    np.savez(tmp_path / "two.npz", early=rows, late=rows[:, :9], labels=labels)
    app = visit("features", tab="Open a path")
    checked(app.main.text_input[0].set_value(str(tmp_path / "two.npz")).run())
    assert "Several arrays" in app.error[0].value
    checked(app.main.selectbox[0].select("late").run())
    assert "100 rows of 9 features" in app.success[0].value
    assert press(app, "Add and use it").sidebar.selectbox[0].value == "two"
    assert library.open_entry("two").d == 9


def test_an_upload_cannot_point_at_the_servers_images():
    stored = dict(np.load(ROOT / "tests" / "stored" / "version-1.npz"))
    file = io.BytesIO()
    np.savez(file, **stored)
    app = visit("features", tab="Upload")
    checked(app.file_uploader[0].upload("mine.npz", file.getvalue()).run())
    press(app, "Add and use it")
    assert "path" not in library.open_entry("mine").provenance["images"]


def test_read_only_has_no_paths_no_extraction_and_no_removal(monkeypatch):
    library.add_copy(from_arrays(*blobs(100)), "the course")
    assert [b.label for b in visit("features", set="the course").button] == ["Rename", "Remove"]
    monkeypatch.setenv("SPECVIZ_READ_ONLY", "1")
    app = visit("features", tab="Open a path", set="the course")
    assert [tab.label for tab in app.tabs] == ["Library", "Upload"]
    assert not app.main.text_input and not app.button


@pytest.mark.parametrize(
    ("address", "read_only"),
    [
        ("127.0.0.1", False),
        ("::1", False),
        ("localhost", False),
        ("0.0.0.0", True),
        ("lab.example", True),
        (None, True),
    ],
)
def test_any_address_but_loopback_is_read_only(address, read_only, monkeypatch):
    monkeypatch.delenv("SPECVIZ_READ_ONLY")
    monkeypatch.setattr("streamlit.get_option", lambda name: address)
    assert access.is_read_only() == read_only


def test_compare_names_what_a_link_or_a_set_lacks_and_shows_the_rest():
    library.add_copy(from_arrays(*(each[:10] for each in blobs(500, 16, 3))), "tiny")
    app = visit("compare", with_own=["tiny", "gone"], **SYNTHETIC)
    warnings = " ".join(each.value for each in app.warning)
    assert not app.error and "gone" in warnings and "no probe for tiny" in warnings
    assert "No encoder is recommended" in text_of(app) and app.get("plotly_chart")


def test_a_stage_is_drawn_while_the_next_takes_long():
    def script():
        import time
        from functools import partial

        import streamlit as st

        from specviz.ui.shell import in_stages
        from specviz.ui.waiting import result_of

        def stage(name, seconds):
            return partial(result_of, name, lambda progress: time.sleep(seconds) or name)

        drawn = st.session_state["drawn"] = []
        stages = [stage("first", 0), stage("second", 0), stage("slow", 2)]
        in_stages(stages, lambda result, suffix: drawn.append(result))

    app = checked(AppTest.from_function(script, default_timeout=60).run())
    assert app.session_state["drawn"][-2:] == ["second", "slow"]


def test_the_review_names_controls_follows_the_files_and_warns_of_a_tiny_set(tmp_path):
    rows, labels = blobs(100)
    (folder := tmp_path / "run").mkdir()
    np.savez(folder / "x.npz", features=rows[:, :, None] * [1, 2], labels=labels)
    app = visit("features", tab="Open a path")
    checked(app.main.text_input[0].set_value(str(folder)).run())
    assert "“Pooling”" in app.error[0].value and "--" not in app.error[0].value.replace("\\", "")
    np.savez(folder / "x.npz", features=rows[:10], labels=labels[:10])
    assert "Too few rows" in checked(app.run()).warning[0].value and not app.success


def test_a_set_is_added_once_under_the_typed_name_and_can_be_renamed_and_removed(tmp_path):
    np.savez(tmp_path / "x.npz", *blobs(100))
    app = visit("features", tab="Open a path")
    for _ in range(2):
        app.query_params["tab"] = "Open a path"
        checked(app.main.text_input[0].set_value(str(tmp_path / "x.npz")).run())
        app.query_params["tab"] = "Open a path"
        app.main.text_input[-1].set_value("typed")
        press(app, "Add and use it")
    assert library.names() == ["typed"]
    app = visit("features", set="typed")
    app.main.text_input[0].set_value("better")
    assert press(app, "Rename").sidebar.selectbox[0].value == "better"
    assert not press(app, "Remove").warning and not library.names()


@pytest.mark.parametrize(("width", "is_said"), [(12, False), (40, True)])
def test_complexity_explains_the_directions_that_no_prior_row_touches(width, is_said):
    library.add_copy(from_arrays(*blobs(100, width, 3)), "own")
    captions = " ".join(each.value for each in visit("complexity", set="own").caption)
    assert ("after 20, so which is which is arbitrary" in captions) == is_said
