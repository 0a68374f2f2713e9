from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz import figures
from specviz.analysis import pipeline
from specviz.data.load import from_arrays
from specviz.figures import style
from specviz.figures.report import report
from specviz.figures.style import binned, shown_ranks
from specviz.theory.basis import Eigenbasis
from specviz.theory.rows import unit_length
from specviz.theory.waterfilling import Family
from tests.helpers import blobs, bounds_of


def trace_of(figure, **marks):
    """The one trace that has these properties."""
    (trace,) = figure.select_traces(marks)
    return trace


def moved_in(frame, figure, **marks):
    """A frame names the traces that it moves by their places in the figure."""
    wanted = trace_of(figure, **marks)
    moves = zip(frame.traces, frame.data, strict=True)
    return next(move for at, move in moves if figure.data[at] is wanted)


def bars_of(analysis):
    return {bar.name: bar for bar in figures.bounds(analysis).data if bar.type == "bar"}


def test_the_paper_formula_is_never_drawn_as_a_certificate(analysis):
    bars = bars_of(analysis)
    assert bars.pop("paper formula").marker.pattern.shape
    assert not any(bar.marker.pattern.shape for bar in bars.values())
    assert {kind: bar.x[0] for kind, bar in bars.items()} == bounds_of(analysis)


def test_the_bars_are_ordered_by_need_and_a_huge_paper_formula_does_not_squeeze_them():
    analysis = specviz.analyze(*blobs(600), ablate=["no-l2"])
    figure, bars = figures.bounds(analysis), bars_of(analysis)
    assert analysis.paper.bound > 100 and figure.layout.xaxis.range[1] < 1.1
    assert list(bars)[:4] == ["holdout", "anchored", "deployed_gap", "deployed"]
    labels = " ".join(trace_of(figure, mode="text").text)
    assert f"{analysis.holdout.bound / analysis.test_error:.1f} × the error" in labels
    assert f"{analysis.paper.bound:,.3f}, off the scale" in labels


def test_each_frame_lowers_the_level_and_cuts_the_same_vessels_down_to_it(analysis):
    figure = figures.water_filling(analysis)
    frames = figure.frames
    levels = [moved_in(frame, figure, name="water level").y[0] for frame in frames]
    assert len(frames) == 50 and np.all(np.diff(levels) < 0)
    cut, water = (trace_of(figure, name=name) for name in ("noise cut off", "noise kept"))
    rims = cut.base + cut.y
    for frame, level in zip(frames, levels, strict=True):
        surface = water.base + moved_in(frame, figure, name="noise kept").y
        expected = -np.log10(10.0**-rims + 10.0**-level)
        np.testing.assert_allclose(surface, np.maximum(expected, water.base), atol=0.02)
        assert f"cuts <b>{np.sum(rims > level)}</b> of 24" in frame.layout.title.text


def test_the_animation_opens_with_its_slider_and_its_dot_on_the_minimum(analysis):
    figure = figures.water_filling(analysis)
    slider = figure.layout.sliders[0]
    frame = figure.frames[int(slider.steps[slider.active].args[0][0])]
    surface = trace_of(figure, type="heatmap")
    dot = moved_in(frame, figure, name="now", yaxis=surface.yaxis)
    row, column = np.unravel_index(surface.z.argmin(), surface.z.shape)
    assert (dot.x[0], dot.y[0]) == pytest.approx((surface.x[column], surface.y[row]), abs=1e-5)
    assert dot.x[0] == pytest.approx(trace_of(figure, name="water level").y[0])
    assert [each for each in figure.frames if "the best" in each.layout.title.text] == [frame]


def test_a_centred_spectrum_is_drawn_in_shares_of_the_centred_variance():
    rows = blobs(600)[0] + 3
    values = np.linalg.eigvalsh(np.cov(unit_length(rows.astype(float)).T))
    figure = figures.spectra({"x": specviz.analyze(rows)}, centered=True)
    curve = trace_of(figure, name="x", showlegend=None)
    assert curve.y[0] == pytest.approx(values[-1] / values.sum(), rel=1e-3)


def test_the_histogram_holds_every_train_row(analysis):
    figure = figures.margin_histogram(analysis, "deployed")
    assert sum(trace_of(figure, name="wrong").y) == analysis.fitted.train.mistakes
    assert sum(sum(trace.y) for trace in figure.data) == analysis.n_train


def test_joined_panels_keep_each_curve_and_mark_on_its_own_axes(analysis):
    figure = figures.complexity(analysis)
    eigenvalues = trace_of(figure, name="eigenvalue")
    axis = figure.layout[eigenvalues.yaxis.replace("y", "yaxis")]
    assert axis.title.text == "eigenvalue (lowers Φ)" and axis.type == "log"
    plots = {(trace.xaxis, f"{trace.yaxis} domain") for trace in figure.data}
    assert len(plots) == 4 and {(mark.xref, mark.yref) for mark in figure.layout.shapes} == plots


def test_thinning_keeps_the_total():
    terms, ranks = np.random.default_rng(0).random(4096), shown_ranks(4096)
    assert len(ranks) <= 300
    assert binned(terms, ranks) @ np.diff([0, *ranks]) == pytest.approx(terms.sum())


@pytest.mark.slow
def test_charts_stay_light_at_4096_dimensions_and_1000_classes(analysis):
    generator, d, k = np.random.default_rng(0), 4096, 1000
    values = 0.1 / np.arange(1, d + 1)
    weights = generator.standard_normal((d, k), np.float32)
    sample = replace(
        analysis.sample, scores=weights[:8], labels=np.arange(8), squares=np.tile(values, (8, 1))
    )
    large = replace(
        analysis,
        classes=tuple(map(str, range(k))),
        spectrum=replace(analysis.spectrum, values=values, centered_values=values),
        family=Family(values, k),
        prior_basis=Eigenbasis(values, np.eye(d, dtype=np.float32)),
        fitted=replace(analysis.fitted, weights=weights),
        bounds=analysis.bounds | {"paper formula": replace(analysis.paper, phi_terms=values)},
        sample=sample,
    )
    makers = (
        figures.complexity,
        figures.class_heat_map,
        figures.water_filling,
        figures.loss_by_class,
    )
    for figure in (*(make(large) for make in makers), figures.spectra({"x": large.spectrum})):
        assert len(figure.to_json()) < 150_000


def test_the_report_states_everything_and_recomputes_nothing(monkeypatch):
    rows, labels = blobs(300)
    names = np.array(["</script><script>x()", "<img src=x>", "c", "d"])
    features = replace(from_arrays(rows, names[labels]), name="<b>mine")
    analysis = specviz.analyze(features, seed=7)
    monkeypatch.delattr(pipeline, "run")
    body = report(analysis, [features], analysis.settings).partition("<body>")[2]
    assert all(markup not in body for markup in ("<b>mine", "<img src=x", "<script>x()"))
    assert features.digest in body and "&quot;seed&quot;: 7" in body and np.__version__ in body
    assert (
        "The encoder was not trained on these rows" in body
        and analysis.statement("deployed") in body
    )
    assert f"S is {analysis.score:.3g}" in body


def test_a_certificate_in_doubt_is_never_drawn_or_listed_like_a_proved_one():
    rows, labels = blobs(3000, separation=1)
    test = rows[2000:] + 0.3 * np.eye(24)[20], labels[2000:]
    features = from_arrays(rows[:2000], labels[:2000], test)
    analysis = specviz.analyze(features)
    empty = {kind for kind, bar in bars_of(analysis).items() if bar.marker.color == "rgba(0,0,0,0)"}
    assert empty == {"deployed_gap", "anchored"}
    total = trace_of(figures.waterfall(analysis, "anchored"), name="anchored")
    assert total.marker.color == "rgba(0,0,0,0)"
    assert figures.bounds(analysis).to_json().count("in doubt") == 2
    assert analysis._repr_html_().count("(in doubt)") == 2
    assert analysis.to_frame()["bound: in doubt"].sum() == 2
    page = report(analysis, [features], analysis.settings)
    assert "runner-up bound and the second-probe bound are in doubt" in page
    assert "quote the held-out bound" in page


def test_compared_sets_never_share_a_colour():
    names = [f"layer {index}" for index in range(40)]
    given = {name: style.PALETTE[index % 10] for index, name in enumerate(names)}
    assert len(set(style.colours_for(names, given).values())) == 40
    found = style.colours_for(["layer 3", "layer 13", "layer 0"], given)
    assert found["layer 3"] == given["layer 3"] != found["layer 13"] != found["layer 0"]


def test_the_chart_of_costs_labels_every_point_and_refuses_a_cost_that_is_not_recorded():
    sets = {name: blobs(400, 12, 3, 0.6) for name in ("<b>one", "two")}
    found = specviz.compare(sets, quick=True)
    first, second = figures.error_against_cost(found).layout.annotations
    assert (first.text, second.text) == ("&lt;b&gt;one", "two")
    assert first.y == second.y and second.yshift - first.yshift >= 14
    with pytest.raises(specviz.InputError, match="parameters"):
        figures.error_against_cost(found, "parameters")
    assert figures.in_order(found, ["two", "<b>one"]).layout.xaxis.ticktext[0] == "two"
