"""What each step of the lesson claims, at every stop of its sliders.

The stops are read from the page, and the claims are then held on the computed values.
"""

from itertools import pairwise, product

import numpy as np
import pytest

import specviz
from specviz.bounds.paper import paper_formula
from specviz.data import demo
from specviz.studies import lesson
from specviz.theory import probe
from specviz.theory.basis import eigenbasis
from specviz.theory.margins import predict
from specviz.theory.rows import Rows, unit_length
from specviz.ui.lesson_text import STEPS
from tests.ui.test_lesson import tried


def stops(key, right, **controls):
    """Each slider's stops, in a step whose right answer is `right`."""
    assert STEPS[key].choices[STEPS[key].right] == right
    page = tried(key, **controls).main
    found = {}
    for slider in page.slider:
        every = np.arange(slider.min, slider.max + slider.step / 2, slider.step)
        found[slider.key] = [number(f"{stop:g}") for stop in every]
    for slider in page.select_slider:
        found[slider.key] = [number(option) for option in slider.options]
    return found


def number(text):
    if text == "all":
        return None
    return int(text) if text.isdigit() else float(text)


def rises(values):
    return all(before < after for before, after in pairwise(values))


def falls(values):
    return all(before > after for before, after in pairwise(values))


def test_twice_the_features_need_twice_the_rows():
    widths = stops("puzzle", "Twice as many")["width"]
    for narrow, wide in pairwise(map(lesson.counting, widths)):
        same_gap = np.interp(-narrow.gaps[:40], -wide.gaps, wide.counts)
        assert same_gap == pytest.approx(2 * narrow.counts[:40], rel=0.01)


def test_a_steeper_spectrum_has_fewer_directions():
    slopes = stops("few-directions", "It falls")["decay"]
    assert falls(lesson.participation(alpha)[1] for alpha in slopes)


def test_noise_in_the_top_directions_causes_more_mistakes():
    none, *strengths = stops("noise", "Noise in the top 4 directions")["shake"]
    assert none == 0
    for strength in strengths:
        plain, top, rest = (np.mean(each < 0) for each in lesson.shaken(strength).values())
        assert top > max(plain, rest)


def test_moving_and_squeezing_buy_fewer_mistakes_for_more_kl():
    found = stops("price-of-learning", "Fewer mistakes and more KL")
    planes = [[lesson.plane(move, nu) for nu in found["squeeze"]] for move in found["move"]]
    errors = np.array([[plane.error for plane in row] for row in planes])
    kls = np.array([[plane.kl for plane in row] for row in planes])
    assert all(map(rises, kls)) and all(map(rises, kls.T))
    assert errors[0] == pytest.approx(0.5)
    assert all(map(falls, errors[1:]))
    assert np.all(errors[1:, -1] < 0.75 * errors[1:, 0])  # by enough to see


def test_an_even_cut_costs_more_and_the_vessels_above_the_level_lose_over_half():
    for level in stops("water-filling", "More")["level"]:
        found = lesson.filling(level)
        assert found.even_noise.sum() == pytest.approx(found.posterior_noise.sum())
        assert found.even_kl > 1.5 * found.kl
        kept = found.posterior_noise / found.prior_noise
        assert np.all(kept < 1) and np.sum(kept < 0.5) == found.above
        assert np.all(found.posterior_noise < level)


def test_doubling_both_the_kl_and_the_rows_leaves_the_bound():
    found = stops("kl-to-bound", "It stays about the same")
    nats = np.array(found["nats"])
    for loss, rows in product(found["loss"], found["rows"]):
        before = lesson.bounds_from(loss, nats, rows)
        after = lesson.bounds_from(loss, 2 * nats, 2 * rows)
        assert after == pytest.approx(before, abs=0.02)


def test_a_steeper_spectrum_helps_a_wide_direction_and_hurts_a_narrow_one():
    found = stops("chain", "It falls for 1 and rises for 500")
    assert {1, 500} <= set(found["home"])
    wide, narrow = ([lesson.chain(each, home) for each in found["steepness"]] for home in (1, 500))
    for link in ("loss", "kl", "bound"):
        assert falls(getattr(each, link) for each in wide)
    assert rises(each.bound for each in narrow) and rises(each.loss for each in narrow)
    assert falls(each.kl for each in narrow) and 0.45 < narrow[-1].loss < 0.5


def test_few_real_rows_beat_guessing():
    counts = stops("real-images", "An error below that of guessing")["train_rows"]
    guessing = lesson.guessing_error(specviz.load(demo.DEFAULT))
    assert guessing == pytest.approx(0.9, abs=0.01)
    found = {rows: specviz.analyze(demo.DEFAULT, max_train=rows).randomized for rows in counts}
    assert falls([guessing, *(each.bound for each in found.values())])
    assert found[100].bound > guessing - 0.05
    assert [rows for rows in counts if found[rows].quote.is_vacuous] == [100]


def test_pointing_costs_less_than_half_of_describing():
    assert not stops("pointing", "Less than half as much")
    analysis = specviz.analyze(demo.DEFAULT)
    found = lesson.Pointing.of(analysis)
    assert found.pointed.nats < found.described.kl / 2
    assert found.pointed.bound < found.described.bound
    assert analysis.test_error < found.test_error < found.pointed.bound


def test_fewer_directions_need_not_give_a_smaller_bound():
    assert not stops("summary", "No")
    dino, mae = (lesson.Chain.of(specviz.analyze(each)) for each in (demo.DEFAULT, "demo:mae-base"))
    assert mae.d_eff < dino.d_eff / 4 and mae.bound > dino.bound
    rows = unit_length(specviz.load("demo:mae-base").features[:].astype(float))
    assert np.sum(rows.mean(axis=0) ** 2) > 0.9  # the mean row's share of the spectrum


def paper_on_random_labels(classes, seed):
    """The formula alone, which is far quicker than a whole analysis."""
    noise = lesson.random_labels(classes, seed)
    rows = unit_length(noise.features[:])
    basis = eigenbasis(rows[:100].T @ rows[:100] / 100)
    train, labels = Rows.of(rows[100:400]), noise.labels[100:400]
    weights = probe.fit(train, labels, classes, probe.DEFAULT_C).weights
    margins = predict(train, weights, labels).margins
    energy = basis.energy(weights)
    return paper_formula(basis.values, energy, margins, classes, 0.05).bound


def test_the_paper_formula_promises_the_impossible_on_every_draw_of_100_classes():
    found = stops("flaw-in-the-formula", "At least 0.99")
    shown = lesson.counterexample(100, 0)[0].paper.bound
    assert paper_on_random_labels(100, 0) == pytest.approx(shown, abs=0.01)
    assert all(paper_on_random_labels(100, seed) < 0.99 for seed in found["noise_seed"])
    for classes in found["noise_classes"]:
        analysis, truth = lesson.counterexample(classes, 0)
        assert analysis.certificates["deployed"].bound >= truth <= analysis.randomized.bound


def test_the_factor_falls_from_two_towards_one_and_covers_every_mistake():
    found = [
        lesson.step_back(theta)
        for theta in stops("back-to-the-probe", "It falls towards 1")["theta"]
    ]
    assert found[0].factor == 2 and falls([*(each.factor for each in found), 1])
    for each in found:
        assert np.all(each.factor * each.loss[each.margins <= 0] >= 1 - 1e-12)


@pytest.mark.slow
def test_a_lower_confidence_buys_a_lower_bound_that_fails_more_often():
    found = stops("confidence", "It falls, and fails more often", draws=20)
    fewest, most = found["draws"][0], found["draws"][-1]
    by_risk = [[lesson.draw(seed, delta) for seed in range(fewest)] for delta in found["risk"]]
    for same_rows in zip(*by_risk, strict=True):
        for kind in ("holdout", "deployed"):
            assert falls(each.bounds[kind] for each in same_rows)
    # A bound only falls as δ rises, so further experiments can only widen this lead.
    *others, riskiest = (lesson.failures(draws, "holdout") for draws in by_risk)
    assert riskiest > max(others)
    assert lesson.failures([lesson.draw(seed, 0.5) for seed in range(most)], "deployed") == 0
