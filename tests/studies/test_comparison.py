from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz.data.load import from_arrays
from specviz.errors import Cancelled
from specviz.studies.cache import ResultCache
from specviz.studies.claims import check_claims
from specviz.studies.comparison import compare
from specviz.studies.scoring import score_encoder
from specviz.studies.workbench import Workbench
from tests.helpers import blobs

CACHE = ResultCache()
SETTINGS = specviz.Settings()


def bench(name, rows, labels, **more):
    return Workbench(replace(from_arrays(rows, labels, **more), name=name), CACHE)


def encoder(name, separation, **more):
    return bench(name, *blobs(700, 40, 3, separation, **more))


GOOD, FAIR, POOR = encoder("good", 0.9), encoder("fair", 0.5), encoder("poor", 0.25)


@pytest.mark.slow
def test_scores_rank_clearly_different_encoders_and_beat_their_controls():
    found = compare([FAIR, GOOD, POOR], SETTINGS)
    assert found.leaders() == ("good", "good")
    for key in ("S", "logme", "hscore", "nleep", "pactran"):
        ranking = found.ranking(key)
        assert ranking.ranks.tolist() == [2, 1, 3]
        assert (ranking.spearman, ranking.kendall) == pytest.approx((1, 1))
        better = (
            ranking.values < ranking.shuffled
            if key == "pactran"
            else ranking.values > ranking.shuffled
        )
        assert better.all()
    assert "With 3 encoders" in found.warnings[0]
    assert found.ranking("S").values[1] == GOOD.analysis(SETTINGS).score


@pytest.mark.slow
def test_encoders_that_cannot_be_told_apart_are_tied():
    rows, labels = blobs(700, 40, 3, 0.5)
    noise = np.random.default_rng(0).standard_normal((2, *rows.shape)) * 0.05
    twins = [bench(name, rows + own, labels) for name, own in zip("ab", noise, strict=True)]
    models = compare([*twins, GOOD], SETTINGS).to_dict()["models"]
    assert models[0]["tied_with"]["logme"] == ["b"]
    assert [model["ranks"]["logme"] for model in models] == [2, 2, 1]


@pytest.mark.slow
def test_fewer_labels_widen_the_intervals_and_none_leave_the_label_free_scores():
    full, few, none = (compare([GOOD, POOR], SETTINGS, count) for count in (None, 50, 0))
    assert np.all(few.ranking("logme").half_widths > full.ranking("logme").half_widths)
    assert none.score_keys == ["d_eff", "rankme", "alpha_req"]
    assert none.to_dict()["models"][0]["scores"]["S"] is None
    np.testing.assert_array_equal(few.ranking("rankme").values, full.ranking("rankme").values)


@pytest.mark.slow
def test_different_rows_are_not_compared_silently():
    rows, labels = blobs(700, 40, 3, 0.5)

    def origin(digest):
        return Workbench(replace(FAIR.feature_set, provenance={"images": {"digest": digest}}))

    others = {
        "numbers of rows": bench("x", rows[:600], labels[:600]),
        "labels": bench("x", rows, labels[::-1]),
        "splits": bench("x", rows[:500], labels[:500], test=(rows[500:], labels[500:])),
        "images": origin("other"),
    }
    for difference, other in others.items():
        found = compare([origin("one"), other], SETTINGS, scored=0)
        assert f"different {difference}" in found.warnings[0]


def test_a_row_is_a_copy_only_if_it_repeats_under_every_encoder():
    (one, labels), other = blobs(700, 40, 3, 0.5), blobs(700, 40, 3, 1)[0]
    one[10], one[11], other[11] = one[3], one[4], other[4]
    benches = [bench("one", one, labels), bench("other", other, labels)]
    first, second = (e.analysis for e in compare(benches, SETTINGS, scored=0).encoders)
    np.testing.assert_array_equal(first.train_rows, second.train_rows)
    assert first.spectrum.repeats.dropped.tolist() == [11]


def test_s_stays_at_one_C_when_C_is_cross_validated():
    tuned = compare([GOOD, POOR], replace(SETTINGS, cross_validate=True), scored=0)
    assert tuned.measure("S") == compare([GOOD, POOR], SETTINGS, scored=0).measure("S")
    assert all(e.analysis.path.best == e.analysis.probe.C for e in tuned.encoders)
    assert any("equal C" in warning for warning in tuned.warnings)


def test_unlabelled_sets_get_the_label_free_scores():
    (model,) = compare([bench("x", blobs(200)[0], None)], SETTINGS).to_dict()["models"]
    assert model["scores"]["rankme"] > 1
    assert model["scores"]["logme"] is None and model["test_error"] is None


def test_every_difference_is_named_and_also_rows_that_cannot_be_checked():
    few = bench("few", *blobs(600, 40, 2))
    (warning,) = compare([GOOD, few], SETTINGS, scored=0).mismatches
    assert "rows (600 and 700) and numbers of classes (2 and 3)" in warning
    assert "cannot be checked" in compare([GOOD, POOR], SETTINGS, scored=0).warnings[-1]

    def with_ids(of, ids):
        return Workbench(replace(of.feature_set, ids=ids.astype(str)), CACHE)

    forward = np.char.add("image", np.arange(700).astype(str))
    same = compare([with_ids(GOOD, forward), with_ids(POOR, forward)], SETTINGS, scored=0)
    assert "cannot be checked" not in "".join(same.warnings)
    others = [FAIR, with_ids(GOOD, forward), with_ids(POOR, forward[::-1])]
    assert "poor and good have different row ids" in compare(others, SETTINGS, scored=0).warnings[0]


@pytest.mark.parametrize("change", [{"ablate": "no-l2"}, {"tune": True}, {"balanced": True}])
def test_an_encoder_has_one_s_and_it_is_that_of_the_papers_probe(change):
    found = compare([GOOD, POOR], replace(SETTINGS, **change))
    papers = [each.analysis(SETTINGS).score for each in (GOOD, POOR)]
    assert found.measure("S") == found.ranking("S").values.tolist() == papers


def test_a_set_that_is_too_small_is_named_and_the_others_still_show():
    tiny = bench("tiny", *(each[:10] for each in blobs(700, 40, 3)))
    found = compare([GOOD, tiny, POOR], SETTINGS)
    assert any("no probe for tiny. Too few rows" in warning for warning in found.warnings)
    assert np.isfinite(found.errors).tolist() == [True, False, True]
    assert found.to_dict()["recommendation"] is None
    with pytest.raises(specviz.InputError, match="no probe for tiny"):
        compare([tiny], SETTINGS)


def test_the_scores_can_be_cancelled_before_any_row_is_read():
    def cancel(stage, share):
        raise Cancelled

    fresh = Workbench(GOOD.feature_set)
    with pytest.raises(Cancelled):
        score_encoder(fresh, SETTINGS, 1, progress=cancel)
    assert fresh._scan is None


def verdicts(*benches):
    return {claim.text: claim.verdict for claim in check_claims(benches, SETTINGS).claims}


ORDER, FLAT, BEST = (
    "A smaller d_eff means better accuracy",
    "MAE has the flattest spectrum",
    "S ranks encoders best",
)


@pytest.mark.slow
def test_verdicts_follow_the_data():
    flat = encoder("my-mae", 0.1, alpha=0.2)
    found = verdicts(encoder("steep", 3, alpha=2.2), encoder("middle", 0.6, alpha=1.6), flat)
    assert list(found.values())[1:5] == ["holds for some", "holds for some", "holds", "holds"]
    assert found[BEST] == "cannot tell"  # every score has this order right
    found = verdicts(
        encoder("mae", 0.1, alpha=0.7), encoder("b", 0.25, alpha=0.4), encoder("c", 0.5, alpha=0)
    )
    assert list(found.values())[1:5] == ["does not hold"] * 4
    assert found["The isotropic prior is vacuous"] == "does not hold"


@pytest.mark.slow
def test_tied_or_mismatched_encoders_decide_no_claim_about_their_order():
    rows, labels = blobs(700, 40, 3, 0.5)
    noise = np.random.default_rng(0).standard_normal((3, *rows.shape)) * 1e-3
    tied = [
        bench(name, rows + own, labels) for name, own in zip(("mae", "b", "c"), noise, strict=True)
    ]
    found = verdicts(*tied)
    assert {found[ORDER], found[FLAT], found[BEST]} == {"cannot tell"}
    found = verdicts(GOOD, POOR, bench("other", *blobs(500, 40, 3, 0.5)))
    assert found[ORDER] == found[BEST] == "cannot tell"


@pytest.mark.slow
def test_the_papers_main_claim_follows_its_formula():
    claim = "The paper formula is non-vacuous"
    assert verdicts(bench("narrow", *blobs(4000, 4, 20, 3, alpha=0)))[claim] == "holds"
    assert verdicts(GOOD)[claim] == "does not hold"
