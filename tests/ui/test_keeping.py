"""What is kept between runs is never stale, never another visitor's, and never too much."""

import gc
import io
import json
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from specviz.analysis.settings import Settings
from specviz.data import library
from specviz.data.featureset import Caveat
from specviz.data.groups import WIDER_GROUPS
from specviz.data.load import from_arrays
from specviz.display.sections import Rate
from specviz.figures import style
from specviz.text import bold, named
from specviz.ui import keeping, tasks
from specviz.ui.keeping import made
from specviz.ui.navigation import PAGES
from tests.helpers import blobs
from tests.ui.driving import SYNTHETIC, checked, text_of, visit


@dataclass(frozen=True)
class Frozen:
    value: int


@dataclass
class Changing:
    value: int


def boxed(*arguments):
    return [*arguments]


def charts(app):
    return [json.loads(each.proto.spec) for each in app.get("plotly_chart")]


def shown(app):
    return charts(app), text_of(app), [each.proto.body for each in app.get("html")]


def test_equal_arguments_find_what_was_made():
    result = Frozen(1)

    def arguments():
        return result, {"a": [1, 2.5, None]}, np.arange(5000), named("x"), boxed

    assert made(boxed, *arguments()) is made(boxed, *arguments())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1, True),
        (0.5, Rate(0.5)),
        ("x", named("x")),
        (bold("x"), named("x")),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (np.arange(5000), np.where(np.arange(5000) == 2500, 0, np.arange(5000))),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (Frozen(1).__repr__, Frozen(2).__repr__),
    ],
)
def test_arguments_that_only_look_alike_are_told_apart(one, other):
    assert made(boxed, one) is not made(boxed, other)


def test_what_a_function_closes_over_cannot_be_forgotten():
    assert [made(lambda value=value: value) for value in range(50)] == list(range(50))


def test_nothing_is_found_again_under_a_value_that_can_change():
    def read(box):
        return box.value

    box = Changing(1)
    assert made(read, box) == 1
    box.value = 2
    assert made(read, box) == 2


def test_a_result_is_not_taken_for_a_dead_one_at_its_address_nor_kept_alive():
    def read(result):
        return result.value

    assert [made(read, Frozen(value)) for value in range(200)] == list(range(200))
    result = Frozen(0)
    made(read, result)
    alive = weakref.ref(result)
    del result
    gc.collect()
    assert alive() is None


def test_the_store_forgets_rather_than_grows():
    third = keeping.MOST_BYTES // 3

    def large(label, size):
        return Frozen({"rows": np.empty(size, np.uint8)})

    alive = [weakref.ref(made(large, label, third)) for label in range(4)]
    alive.append(weakref.ref(keeping.under_name("too large", lambda: large(0, 4 * third))))
    assert [each() is not None for each in alive] == [False, False, True, True, False]


@pytest.mark.parametrize("stem", [stem for stem in PAGES if stem != "features"])
def test_a_second_visitor_gets_the_same_page_with_no_work_and_no_new_figure(stem, monkeypatch):
    first = shown(visit(stem, **SYNTHETIC))
    monkeypatch.delattr(tasks, "submit")
    monkeypatch.delattr(style, "go")
    assert shown(visit(stem, **SYNTHETIC)) == first


@pytest.mark.parametrize(
    ("stem", "change"),
    [
        ("overview", {"all_bounds": "true"}),
        ("overview", {"delta": "0.01"}),
        ("spectrum", {"moment": "centred"}),
        ("spectrum", {"direction": "5"}),
        ("complexity", {"direction": "5"}),
        ("complexity", {"syn_seed": "7"}),
        ("water_filling", {"center": "true"}),
        ("ablations", {"ablate-top-r": "true"}),
    ],
)
def test_after_another_visitor_a_page_is_what_it_would_be_on_a_new_server(stem, change):
    other = shown(visit(stem, **SYNTHETIC))
    own = shown(visit(stem, **SYNTHETIC, **change))
    assert own[0] != other[0]
    keeping._store.clear()
    assert shown(visit(stem, **SYNTHETIC, **change)) == own


def test_a_kept_chart_follows_the_colour_of_its_set():
    library.add_copy(from_arrays(*blobs()), "mine")
    before = charts(visit("spectrum", set="mine"))[0]["data"][0]["line"]["color"]
    library.add_copy(from_arrays(*blobs(seed=1)), "a set that comes first")
    assert charts(visit("spectrum", set="mine"))[0]["data"][0]["line"]["color"] != before


def test_uploads_with_equal_names_and_rows_do_not_share_their_warnings():
    rows = from_arrays(*blobs())
    caveat = Caveat(WIDER_GROUPS, "A secret column could be the groups.")
    for upload in (replace(rows, caveats=(caveat,)), rows):
        app = visit("overview", **SYNTHETIC)
        app.session_state["_private_uploads"] = {"mine": upload}
        checked(checked(app.run()).selectbox(key="set").select("mine").run())
        assert any("secret" in each.value for each in app.warning) == (upload is not rows)


def test_each_visitor_sees_their_own_head():
    feature_set = from_arrays(*blobs())
    library.add_copy(feature_set, "own")
    seen = [json.dumps(charts(visit("complexity", set="own")))]
    for seed in (0, 1):
        k = len(feature_set.classes)
        weight = np.random.default_rng(seed).normal(size=(k, feature_set.d))
        np.savez(file := io.BytesIO(), weight=weight, bias=np.zeros(k))
        app = visit("complexity", set="own").toggle(key="_wants_head").set_value(True).run()
        checked(app.file_uploader[0].upload("head.npz", file.getvalue()).run())
        seen.append(json.dumps(charts(app)))
    assert len(set(seen)) == 3 and all(each != "[]" for each in seen)
    assert json.dumps(charts(visit("complexity", set="own"))) == seen[0]


def test_a_folded_setting_that_is_applied_unseen_reaches_the_address():
    def page():
        import streamlit as st

        from specviz.analysis.settings import Settings
        from specviz.ui import sidebar

        st.session_state["got"] = sidebar.draw()[2]
        st.button("Apply", on_click=sidebar.apply, args=(Settings(prior_share=0.5, seed=3),))

    app = checked(AppTest.from_function(page, default_timeout=240).run())
    assert not app.number_input
    checked(app.button[0].click().run())
    linked = AppTest.from_function(page, default_timeout=240)
    linked.query_params.update(app.query_params)
    for each in (app, checked(linked.run())):
        assert each.session_state["got"] == Settings(prior_share=0.5, seed=3)
