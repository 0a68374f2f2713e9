"""The pages where an assumption fails, and the controls that mend it."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from specviz.data import library
from specviz.data.load import from_arrays, load
from tests.helpers import blobs, patients, rare_positives
from tests.ui.driving import checked, press, text_of, visit

SCANS, LABELS, GROUPS = patients(np.random.default_rng(0))


@pytest.mark.parametrize(
    "stem", ["overview", "clusters", "debugger", "ablations", "water_filling", "compare"]
)
def test_a_doubt_is_told_and_its_certificate_is_no_headline(stem):
    library.add_copy(from_arrays(SCANS, LABELS), "scans")
    app = visit(stem, set="scans")
    assert "near-copies" in app.warning[0].value.replace("\\", "")
    assert "Features page" in app.warning[0].value
    assert "**0." not in app.main.markdown[0].value and "at most" not in app.main.markdown[0].value


def test_groups_are_chosen_when_the_features_are_added(tmp_path):
    np.savez(tmp_path / "scans.npz", features=SCANS, labels=LABELS, ward=GROUPS)
    app = visit("features", tab="Open a path")
    checked(app.main.text_input[0].set_value(str(tmp_path / "scans.npz")).run())
    checked(app.selectbox(key="_path0_groups_key").select("ward").run())
    assert "200 groups" in app.success[0].value
    press(app, "Add and use it")
    overview = visit("overview", set="scans")
    assert "which is vacuous" in text_of(overview) and "in doubt" not in text_of(overview)


def test_the_choice_of_repeats_lifts_the_doubt():
    rows, labels = blobs(500)
    library.add_copy(from_arrays(np.r_[rows, rows[:50]], np.r_[labels, labels[:50]]), "twice")
    assert "Every certificate on **twice** is in doubt" in text_of(visit("overview", set="twice"))
    assert "in doubt" not in text_of(visit("overview", set="twice", repeats="drop"))


def test_a_rare_class_is_warned_of_and_the_sidebar_finds_it():
    library.add_copy(from_arrays(*rare_positives()), "rare")
    assert "almost never finds" in visit("overview", set="rare").warning[0].value
    assert not visit("overview", set="rare", tune="true", balanced="true").warning


def test_a_vacuous_bound_gets_no_green_box():
    library.add_copy(from_arrays(*blobs(900, k=2, separation=0.2, label_noise=0.5)), "noisy")
    app = visit("debugger", set="noisy")
    assert not app.success and "is vacuous" in app.warning[-1].value


def test_an_uploaded_head_is_certified_and_leaves_nothing_on_disk(home):
    rows, labels = blobs(900)
    library.add_copy(from_arrays(rows[:600], labels[:600], (rows[600:], labels[600:])), "own")
    model, file = RidgeClassifier().fit(rows[:600], labels[:600]), io.BytesIO()
    np.savez(file, weight=model.coef_, bias=model.intercept_)
    app = checked(
        visit("overview", set="own", center="true").toggle(key="_wants_head").set_value(True).run()
    )
    before = set(home.glob("results/*"))
    checked(app.file_uploader[0].upload("head.npz", file.getvalue()).run())
    assert (
        f"The head on **own** errs on **{1 - model.score(rows[600:], labels[600:]):.1%}"
        in text_of(app)
    )
    assert set(home.glob("results/*")) == before
    checked(app.sidebar.selectbox[0].select("Raw pixels").run())
    assert "784 wide" in app.error[0].value


def add_scans(name, column="patient"):
    rows, labels = blobs(800)
    frame = pd.DataFrame(rows).add_prefix("f").assign(label=labels)
    frame[column] = [f"p{row // 4}" for row in range(800)]
    library.add_copy(load(frame), name)


@pytest.mark.parametrize(
    ("button", "unit"),
    [("Group the rows by **patient**", "groups"), ("The rows are independent", "rows")],
)
def test_one_click_settles_a_column_of_patients_for_that_set_alone(button, unit):
    add_scans("scans"), add_scans("more")
    app = visit("overview", set="scans")
    assert "Every certificate on **scans** is in doubt" in text_of(app)
    assert f"of held-out {unit}" in text_of(press(app, button)) and "in doubt" not in text_of(app)
    linked = visit("overview", set="scans", groups=app.session_state["groups"])
    assert f"of held-out {unit}" in text_of(linked) and not linked.warning
    checked(linked.selectbox(key="set").select("more").run())
    assert "Every certificate on **more** is in doubt" in text_of(linked)
