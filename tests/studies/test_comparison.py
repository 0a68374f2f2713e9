from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz.data.load import from_arrays
from specviz.studies.cache import ResultCache
from specviz.studies.claims import check_claims
from specviz.studies.comparison import compare
from specviz.studies.shift import study_shift
from specviz.studies.workbench import Workbench
from tests.helpers import blobs

CACHE = ResultCache()
SETTINGS = specviz.Settings()


def bench(name, rows, labels, **more):
    return Workbench(replace(from_arrays(rows, labels, **more), name=name), CACHE)


def encoder(name, separation, **more):
    return bench(name, *blobs(700, 40, 3, separation, **more))


GOOD, FAIR, POOR = encoder("good", 0.9), encoder("fair", 0.5), encoder("poor", 0.25)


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


def test_encoders_that_cannot_be_told_apart_are_tied():
    rows, labels = blobs(700, 40, 3, 0.5)
    noise = np.random.default_rng(0).standard_normal((2, *rows.shape)) * 0.05
    twins = [bench(name, rows + own, labels) for name, own in zip("ab", noise, strict=True)]
    models = compare([*twins, GOOD], SETTINGS).to_dict()["models"]
    assert models[0]["tied_with"]["logme"] == ["b"]
    assert [model["ranks"]["logme"] for model in models] == [2, 2, 1]


def test_fewer_labels_widen_the_intervals_and_none_leave_the_label_free_scores():
    full, few, none = (compare([GOOD, POOR], SETTINGS, count) for count in (None, 50, 0))
    assert np.all(few.ranking("logme").half_widths > full.ranking("logme").half_widths)
    assert none.score_keys == ["d_eff", "rankme", "alpha_req"]
    assert none.to_dict()["models"][0]["scores"]["S"] is None
    np.testing.assert_array_equal(few.ranking("rankme").values, full.ranking("rankme").values)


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
        found = compare([origin("one"), other], SETTINGS, scored=False)
        assert f"different {difference}" in found.warnings[0]


def test_a_row_is_a_copy_only_if_it_repeats_under_every_encoder():
    (one, labels), other = blobs(700, 40, 3, 0.5), blobs(700, 40, 3, 1)[0]
    one[10], one[11], other[11] = one[3], one[4], other[4]
    benches = [bench("one", one, labels), bench("other", other, labels)]
    first, second = (e.analysis for e in compare(benches, SETTINGS, scored=False).encoders)
    np.testing.assert_array_equal(first.train_rows, second.train_rows)
    assert first.spectrum.repeats.dropped.tolist() == [11]


def test_s_stays_at_one_C_when_C_is_cross_validated():
    tuned = compare([GOOD, POOR], replace(SETTINGS, cross_validate=True), scored=False)
    assert tuned.measure("S") == compare([GOOD, POOR], SETTINGS, scored=False).measure("S")
    assert all(e.analysis.path.best == e.analysis.probe.C for e in tuned.encoders)
    assert any("equal C" in warning for warning in tuned.warnings)


def test_unlabelled_sets_get_the_label_free_scores():
    (model,) = compare([bench("x", blobs(200)[0], None)], SETTINGS).to_dict()["models"]
    assert model["scores"]["rankme"] > 1
    assert model["scores"]["logme"] is None and model["test_error"] is None


def verdicts(*benches):
    return [claim.verdict for claim in check_claims(benches, SETTINGS)]


@pytest.mark.slow
def test_verdicts_follow_the_data():
    flat = encoder("my-mae", 0.1, alpha=0.2)
    found = verdicts(encoder("steep", 3, alpha=2.2), encoder("middle", 0.6, alpha=1.6), flat)
    assert found[:4] == ["holds for some", "holds for some", "holds", "holds"]
    found = verdicts(
        encoder("mae", 0.1, alpha=0.7), encoder("b", 0.2, alpha=0.4), encoder("c", 0.35, alpha=0)
    )
    assert found[:4] == ["does not hold"] * 4
    assert found[5] == "does not hold" and found[6] != "holds"
    assert verdicts(GOOD)[2:5] == ["cannot tell"] * 3


def test_shift_matches_classes_by_name():
    rows, labels = blobs(2400, 20, 3, 3)
    names = np.array(["a", "b", "c"])[labels]
    some = np.flatnonzero(labels[800:] > 0) + 800
    benches = [
        bench("source", rows[:800], names[:800]),
        bench("same", rows[800:], names[800:]),
        bench("subset", rows[some], names[some]),
        bench("turned", rows[800:, ::-1], names[800:]),
        bench("other classes", rows[800:], labels[800:]),
        bench("unlabelled", rows[800:], None),
    ]
    same, subset, turned, other, bare = study_shift(benches, SETTINGS).targets
    assert same.shift.delta_shift < 0.1 < 0.5 < turned.shift.delta_shift
    assert (
        max(same.source_probe_error, subset.source_probe_error) < 0.02 < turned.source_probe_error
    )
    assert turned.bound == pytest.approx(same.bound, abs=1e-3)  # its own probe is as good
    assert other.source_probe_error is None and bare.analysis is None
    with pytest.raises(specviz.InputError, match="one encoder"):
        study_shift([benches[0], GOOD], SETTINGS)
