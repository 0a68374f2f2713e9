"""The Clusters page, and the Overview that leads to it."""

import io
import json
import re

import numpy as np
from sklearn.linear_model import RidgeClassifier

import specviz
from specviz import figures
from specviz.analysis.named_classes import worst_first
from specviz.data import library
from specviz.data.load import from_arrays
from tests.helpers import blobs
from tests.ui.driving import SYNTHETIC, checked, press, text_of, visit


def html_of(app):
    return "".join(each.proto.body for each in app.main.get("html"))


def classes_shown(app):
    return re.findall(r"<b>[\d,]+\. (.*?)</b>", html_of(app))


def bars_shown(app):
    traces = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    return {trace["name"] for trace in traces if trace["type"] == "bar"}


def with_a_head(stem):
    rows, labels = blobs(500)
    library.add_copy(from_arrays(rows[:300], labels[:300], (rows[300:], labels[300:])), "own")
    model, file = RidgeClassifier().fit(rows[:300], labels[:300]), io.BytesIO()
    np.savez(file, weight=model.coef_, bias=model.intercept_)
    app = checked(visit(stem, set="own").toggle(key="_wants_head").set_value(True).run())
    return checked(app.file_uploader[0].upload("head.npz", file.getvalue()).run())


def test_the_demo_shows_the_pictures_that_name_each_class():
    app = visit("clusters")
    analysis = specviz.analyze("demo:dinov2-small")
    assert classes_shown(app) == [each.name for each in worst_first(analysis)]
    assert html_of(app).count("<img") == 8 * len(analysis.clusters.naming.rows)
    assert not app.main.selectbox and not app.warning


def test_many_classes_come_ten_at_a_time_and_the_link_holds_the_place():
    features = from_arrays(*blobs(900, 16, 25, separation=1))
    library.add_copy(features, "many")
    found = worst_first(specviz.analyze(features))
    names = [each.name for each in found]
    app = visit("clusters", set="many")
    assert classes_shown(app) == names[:10]
    assert f"Named by <b>row {found[0].rows[0]} (" in html_of(app) and "<img" not in html_of(app)
    assert classes_shown(press(app, "Better")) == names[10:20]
    assert classes_shown(press(app, "Better")) == names[20:]
    assert classes_shown(press(app, "Worse")) == names[10:20]
    assert classes_shown(visit("clusters", set="many", from_class=names[3])) == names[3:13]


def test_names_stay_text_and_unlabelled_prior_rows_get_no_labels():
    rows, labels = blobs(400, k=2, separation=0.2)
    names = np.array(["<img src=x>", "<i>b"])[labels]
    library.add_copy(from_arrays(rows[100:], names[100:], prior=rows[:100]), "odd")
    page = html_of(visit("clusters", set="odd"))
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<i>" not in page
    assert "turn out" not in page


def test_the_page_says_why_there_is_no_cluster_bound(monkeypatch):
    assert "says nothing about your head" in text_of(with_a_head("clusters"))
    monkeypatch.setattr("specviz.theory.clusters._MOST_VALUES", 10)
    assert "too much memory" in text_of(visit("clusters", **SYNTHETIC | {"syn_seed": "91"}))


def test_overview_folds_two_bounds_away_unless_they_are_asked_for_or_there_is_a_head():
    folded = {"deployed", "deployed_gap"}
    calm, whole = visit("overview", **SYNTHETIC), visit("overview", all_bounds="true", **SYNTHETIC)
    assert bars_shown(whole) - bars_shown(calm) == folded and "clusters" in bars_shown(calm)
    for cell in ("<td>margin bound", "<td>runner-up bound"):
        assert cell in html_of(whole) and cell not in html_of(calm)
    assert folded <= bars_shown(with_a_head("overview"))


def test_overview_keeps_the_bound_that_its_answer_quotes():
    rows, labels = blobs(3000, separation=1)
    test = rows[2000:] + 0.3 * np.eye(24)[20], labels[2000:]
    features = from_arrays(rows[:2000], labels[:2000], test)
    library.add_copy(features, "shifted")
    assert specviz.analyze(features).best_without_test_labels.kind == "deployed"
    assert "deployed" in bars_shown(visit("overview", set="shifted"))


def test_overview_shows_the_commonest_mistakes_of_more_classes_than_a_matrix_holds():
    features = from_arrays(*blobs(1500, 16, 110, separation=1))
    library.add_copy(features, "many")
    analysis = specviz.analyze(features)
    counts = np.zeros((110, 110), int)
    np.add.at(counts, (analysis.test_labels, analysis.fitted.test.top), 1)
    np.fill_diagonal(counts, 0)
    bars = figures.commonest_mistakes(analysis).data[0]
    assert list(bars.x) == sorted(counts.ravel(), reverse=True)[:10]
    assert list(bars.x) == list(counts.ravel()[list(bars.customdata)])
    app = visit("overview", set="many")
    assert "taken for" in app.get("plotly_chart")[1].proto.spec
    assert f"for {counts.max()} test rows of the class" in text_of(app)
