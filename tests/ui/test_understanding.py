"""Spectrum, Complexity, Water-filling and Ablations, where they could mislead."""

import json

import numpy as np

import specviz
from specviz import figures
from specviz.data import library
from specviz.data.load import from_arrays
from specviz.figures import eigenvalues, phi
from specviz.studies.ablations import TOGGLES
from tests.helpers import blobs
from tests.ui.driving import SYNTHETIC, text_of, visit


def add_offset_rows():
    rows, labels = blobs(400)
    features = from_arrays(rows + np.r_[-3, np.full(23, 2)], labels)
    library.add_copy(features, "offset")
    return features


def spec_of(app, at):
    return json.loads(app.get("plotly_chart")[at].proto.spec)


def test_the_mean_row_is_not_drawn_as_a_contrast_of_classes():
    add_offset_rows()
    app = visit("spectrum", set="offset", direction="1")
    assert "It is mostly the mean row" in text_of(app) and "to the left" not in text_of(app)
    low, high = spec_of(app, 1)["layout"]["xaxis"]["range"]
    assert low < 0 < 0.9 < high
    for view in ({"direction": "2"}, {"direction": "1", "moment": "centred"}):
        assert "mean row" not in text_of(visit("spectrum", set="offset", **view)).split("holds")[1]


def test_rows_that_the_sidebar_centres_are_never_called_uncentred():
    features = add_offset_rows()
    for setting in ("center", "tune"):
        app = visit("spectrum", set="offset", **{setting: "true"})
        rows = app.main.get("button_group")[0]
        assert rows.value == "centred" and rows.disabled
        d_eff = specviz.analyze(features, center=True).spectrum.d_eff
        assert f"d_eff = **{d_eff:.1f}** directions." in text_of(app)
    view = {"set": "offset", "tab": "Centred or not"}
    assert spec_of(visit("spectrum", center="true", **view), -1) == spec_of(
        visit("spectrum", **view), -1
    )


def test_a_fit_range_of_one_direction_is_named_as_the_cause():
    warning = visit("spectrum", ranks=["5", "5"], **SYNTHETIC).warning[0].value
    assert "single direction" in warning and "variance" not in warning


def test_phi_is_not_filled_and_each_of_its_peaks_has_a_dot(analysis):
    assert phi.by_direction(analysis).data[0].fill is None
    values = np.ones(384)
    values[[300, 301, 302]] = 9, 8, 7
    dots = eigenvalues.with_dots(phi.by_direction(analysis), values, phi.PHI, 1).data[-2]
    assert {1, 301, 302, 303} <= set(dots.customdata)


def test_the_water_level_is_named_in_the_legend_and_the_heat_map_has_a_key(analysis):
    figure = figures.water_filling(analysis)
    (level,) = figure.select_traces({"name": "water level"})
    (surface,) = figure.select_traces({"type": "heatmap"})
    assert level.text is None and level.showlegend is not False
    assert surface.showscale is not False and surface.colorbar.title.text == "the bound"


def test_no_level_is_called_the_best_where_all_are_vacuous():
    library.add_copy(from_arrays(*blobs(300, separation=0)), "noise")
    app = visit("water_filling", set="noise")
    assert "**vacuous** at every" in text_of(app) and "the best" not in text_of(app)
    chart = app.get("plotly_chart")[0].proto.spec
    assert "vacuous at every level" in chart and "the best" not in chart


def test_ablations_count_many_switches_and_say_that_they_ignore_balancing():
    app = visit("ablations", **SYNTHETIC, **{f"ablate-{name}": "true" for name in TOGGLES})
    assert "With these 6 switches on" in text_of(app) and not app.info
    assert "weights the classes" in visit("ablations", balanced="true", **SYNTHETIC).info[0].value


def test_the_curves_do_not_jump_where_every_scale_gives_a_bound_of_one():
    figure = figures.water_filling(specviz.analyze(*blobs(600, 32, 40, separation=1.5)))
    (bound,) = figure.select_traces({"name": "bound"})
    (price,) = figure.select_traces({"name": "for the weights"})
    flat = np.flatnonzero(bound.y > 0.9995)
    assert len(flat) > 5 and bound.y.min() < 0.9 and len(set(price.y[flat])) == 1


def test_a_direction_marks_the_classes_that_it_leaves_out():
    names = spec_of(visit("spectrum", **SYNTHETIC | {"syn_k": "30"}), 1)["layout"]["yaxis"]
    assert len(names["ticktext"]) == 21 and names["ticktext"][10] == "(10 more)"
