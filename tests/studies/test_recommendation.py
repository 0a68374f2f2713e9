import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import specviz
from specviz.data import demo
from specviz.data.load import from_arrays
from specviz.quote import rounded_up
from specviz.studies import few_labels
from specviz.studies.recommendation import hold_contest
from specviz.studies.s_verdict import on_s
from specviz.studies.workbench import Workbench
from specviz.theory.confidence import clopper_pearson
from tests.helpers import blobs, patients, rare_positives, run_json

(GOOD, LABELS), POOR = blobs(700, 20, 3, 0.9), blobs(700, 20, 3, 0.25)[0]


def quick(sets, **settings):
    return specviz.compare(sets, quick=True, **settings)


def test_a_clear_winner_is_named_with_its_lead_and_a_bound_that_pays_for_the_choice():
    found = quick({"poor": (POOR, LABELS), "good": (GOOD, LABELS)})
    document, alone = found.to_dict(), specviz.analyze(GOOD, LABELS, tune=True)
    chosen, (poor, good) = document["recommendation"], (m["tuned"] for m in document["models"])
    assert (chosen["best"], chosen["tied_with"], chosen["cheapest"]) == ("good", [], None)
    assert (good["C"], good["test_error"]) == (alone.probe.C, alone.test_error)
    mistakes, count = alone.fitted.test.mistakes, alone.n_test
    assert chosen["bound"] == pytest.approx(stats.beta.ppf(0.975, mistakes + 1, count - mistakes))
    assert good["interval"] == pytest.approx(stats.binomtest(mistakes, count).proportion_ci())
    low, high = chosen["lead_interval"]
    assert 0 < low < chosen["lead"] == poor["test_error"] - good["test_error"] < high
    assert found.answer().startswith("Use good.")
    assert "S agrees" in on_s(found)
    frame = found.to_frame()
    assert frame["best"].tolist() == [False, True] and frame["tuned_error"][1] == alone.test_error


@pytest.mark.slow
def test_an_exact_tie_goes_to_the_cheaper_and_is_worded_as_too_few_rows():
    wide = np.pad(GOOD, ((0, 0), (0, 30)))
    found = quick({"wide": (wide, LABELS), "narrow": (GOOD, LABELS)})
    assert (found.recommendation.tied_with, found.recommendation.cheapest) == (["wide"], None)
    answer = found.answer()
    assert answer.startswith("Use narrow. ") and "too few rows to tell it from wide. " in answer
    assert "cannot be checked" in on_s(found)
    sized = quick({"wide": with_size(wide, 5_000_000), "narrow": with_size(GOOD, 9_000_000)})
    assert sized.answer().startswith("Use wide. ")


def with_size(rows, parameters, labels=LABELS):
    return replace(from_arrays(rows, labels), provenance={"parameters": parameters})


@pytest.mark.slow
@pytest.mark.parametrize(("count", "blur", "is_offered"), [(200, 0.3, False), (8000, 0.04, True)])
def test_a_cheaper_encoder_is_offered_only_if_it_is_shown_nearly_as_good(count, blur, is_offered):
    rows, labels = blobs(count, 12, 3, 0.5)
    blurred = rows + blur * np.random.default_rng(0).standard_normal(rows.shape)
    found = quick({"big": with_size(rows, 9e6, labels), "small": with_size(blurred, 2e6, labels)})
    first, _, rest = found.answer().partition(". ")
    assert first == "Use big" and (found.recommendation.cheapest == "small") == is_offered
    assert ("cheaper" in rest) == is_offered
    assert is_offered or found.recommendation.tied_with == ["small"]
    errors = dict(zip(found.contest.names, found.tuned_errors, strict=True))
    assert rest.startswith(f"Its tuned probe errs on {errors['big']:.3f}")
    if is_offered:
        bound = clopper_pearson(round(errors["small"] * 1600), 1600, 0.025)
        own = f"It errs on {errors['small']:.3f}, and its own bound is {rounded_up(bound)}."
        assert "small is cheaper (2 million parameters)" in rest and rest.endswith(own)


def test_the_folds_decide_among_those_that_the_test_rows_cannot_tell_apart():
    """On its test rows the marred set is the better by one row, and on the others it is noise."""
    marred, tested = GOOD.copy(), specviz.analyze(GOOD, LABELS).test_rows
    spoilt = np.setdiff1d(np.arange(700), tested)[::4]
    marred[spoilt] = POOR[spoilt][::-1]
    usual = GOOD.copy()
    usual[tested[:3]] = GOOD[tested[3:6]][::-1] + 1e-3 * POOR[:3]
    found = quick({"marred": (marred, LABELS), "usual": (usual, LABELS)})
    chosen = found.recommendation
    assert (chosen.best, chosen.tied_with) == ("usual", ["marred"]) and chosen.lead < 0
    assert chosen.bound == clopper_pearson(round(found.tuned_errors[1] * 140), 140, 0.025)


@pytest.mark.slow
def test_the_saved_pick_has_the_very_bound_that_was_printed(tmp_path, capsys):
    for name, rows in (("poor", POOR), ("good", GOOD), ("half", GOOD[:, :3])):
        np.savez(tmp_path / f"{name}.npz", features=rows, labels=LABELS)
    files, saved = sorted(tmp_path.iterdir()), tmp_path / "probe.npz"
    chosen = run_json(capsys, "compare", *files, "--quick", "--all-labels", "--save-weights", saved)
    about = json.loads(str(np.load(saved)["about"]))
    assert about["certificates"]["holdout"]["bound"] == chosen["recommendation"]["bound"]
    said = specviz.predict(saved, GOOD[:1]).statement
    assert re.findall(r"0\.\d+", said) == ["0.95", rounded_up(chosen["recommendation"]["bound"])]
    assert "picking the encoder among 3" in said and "vacuous" not in said
    tested = np.load(saved)["rows_test"]
    error = 1 - specviz.load_probe(saved).score(GOOD[tested], LABELS[tested])
    assert error == pytest.approx(chosen["models"][0]["tuned"]["test_error"])
    with pytest.raises(specviz.InputError, match="one of the inputs"):
        quick(files, save_weights=files[0])
    with pytest.raises(specviz.InputError, match="no encoder is recommended"):
        quick([files[0], (GOOD[1:], LABELS[1:])], save_weights=tmp_path / "none.npz")
    with pytest.raises(specviz.InputError, match="analyze it instead"):
        quick(files[:1], save_weights=tmp_path / "none.npz")
    assert not (tmp_path / "none.npz").exists()


def test_a_saved_pick_that_beats_no_guess_says_so_when_it_predicts(tmp_path):
    labels, saved = LABELS[::-1], tmp_path / "probe.npz"
    found = quick({"wide": (GOOD, labels), "narrow": (GOOD[:, :5], labels)}, save_weights=saved)
    width = 5 if found.recommendation.best == "narrow" else None
    predicted = specviz.predict(saved, GOOD[:1, :width])
    assert found.recommendation.vacuous and "vacuous" in predicted.statement
    assert f"It was fitted on the set {found.recommendation.best}." in predicted.notes


def test_a_lead_of_one_row_is_a_tie():
    test, marred = slice(500, None), GOOD.copy()
    marred[500] = GOOD[LABELS[500] != LABELS].mean(axis=0)
    sets = [from_arrays(x[:500], LABELS[:500], (x[test], LABELS[test])) for x in (marred, GOOD)]
    chosen = quick(sets).recommendation
    assert chosen.lead == pytest.approx(1 / 200)
    assert (chosen.best, chosen.tied_with) == ("set 2", ["set 1"]) and chosen.more_rows > 40


@pytest.mark.parametrize("count", [16, 600])
def test_random_labels_or_a_tiny_set_get_no_advice(count):
    generator = np.random.default_rng(1)
    labels = generator.integers(2, size=count)
    found = quick([(generator.standard_normal((count, width)), labels) for width in (5, 9)])
    answer = found.answer()
    assert found.recommendation.vacuous and "no better than" in answer
    assert "too few rows to tell" in answer and "use" not in answer.lower()


def test_sets_that_are_not_comparable_get_no_winner():
    for sets in ([(GOOD, LABELS), (POOR[1:], LABELS[1:])], [GOOD, POOR], [(GOOD, LABELS)]):
        found = quick(sets)
        assert found.to_dict()["recommendation"] is None
        assert not found.answer().startswith("Use")
        with pytest.raises(specviz.InputError, match="same labelled test rows"):
            found.differences("set 1", "set 2")


def test_dependent_rows_get_no_bound_until_their_groups_are_named():
    rows, labels, groups = patients(np.random.default_rng(0), width=256)
    sets = {"all": (rows, labels), "some": (rows[:, :8], labels)}
    found = quick(sets)
    assert found.recommendation.bound is None and "near-copies" in found.recommendation.in_doubt
    assert found.answer().startswith("No encoder can be recommended")
    assert quick(sets, groups=groups).recommendation.bound > 0.5


def test_s_is_explained_where_its_probe_under_fits():
    found = quick({"offset": (GOOD + 30, LABELS), "poor": (POOR, LABELS)})
    assert found.recommendation.best == "offset" and found.leaders() == ("poor", "poor")
    assert "under-fits offset" in on_s(found)
    boards = [found.to_dict()[key]["S"]["spearman"] for key in ("scoreboard", "tuned_scoreboard")]
    assert boards == pytest.approx([1, -1])


def test_differences_list_the_rows_that_only_one_gets_right():
    found = quick({"good": (GOOD, LABELS), "poor": (POOR, LABELS)})
    differences = found.differences("good", "poor")
    assert np.diff(differences.by_class.sum(axis=1))[0] == -round(found.recommendation.lead * 140)
    for rows, labels, others in zip(
        differences.rows, differences.labels, differences.mistaken_for, strict=True
    ):
        assert (LABELS[rows] == labels).all() and (labels != others).all()
    with pytest.raises(specviz.InputError, match="fair is not among"):
        found.differences("good", "fair")


def test_files_of_one_name_are_told_apart(tmp_path):
    for folder, rows in (("a", GOOD), ("b", POOR)):
        (tmp_path / folder).mkdir()
        np.savez(tmp_path / folder / "features.npz", features=rows, labels=LABELS)
    paths = [tmp_path / folder / "features.npz" for folder in "aba"]
    assert len(set(quick(paths).to_frame()["name"])) == 3
    with pytest.raises(specviz.InputError, match="in a list"):
        quick(paths[0])


def test_errors_fall_from_one_label_a_class_and_equal_rows_get_equal_draws():
    sets = {"good": GOOD, "copy": GOOD * 2, "poor": POOR}
    benches = [Workbench(replace(from_arrays(x, LABELS), name=name)) for name, x in sets.items()]
    good, copy, poor = few_labels.shot_curves(benches, specviz.Settings(), list(sets)).values()
    assert good.shots.tolist() == [1, 2, 5, 10, 20, 50, 100] and good.errors.shape[1] == 10
    np.testing.assert_array_equal(good.errors, copy.errors)
    assert good.errors[-1].mean() < good.errors[0].mean() < poor.errors[0].mean()
    assert good.errors[0].std() > good.errors[-1].std()


@pytest.mark.parametrize("classes", [2, 10, 100])
def test_a_probe_can_be_fitted_on_one_row_a_class(classes):
    rows, names = np.eye(classes) + 0.1, [f"class{code}" for code in range(classes)]
    assert specviz.fit_probe(rows, names).predict(rows).tolist() == names


def test_tuning_stops_early_but_not_on_the_level_start_of_a_rare_class():
    path = specviz.analyze(POOR, LABELS, tune=True).path
    assert len(path.candidates) < 11 and path.best < path.candidates[-1]
    rare = specviz.analyze(*rare_positives(), tune=True).path
    assert rare.errors[0] == rare.errors[1] > rare.errors.min()


@pytest.mark.slow
def test_the_winners_bound_holds_although_the_test_rows_picked_it():
    """Twenty equally poor encoders. The control does not divide delta for the lowest error."""
    failures = np.zeros(3)
    for seed in range(12):
        generator = np.random.default_rng(seed)
        labels = generator.integers(2, size=200)
        sets = [from_arrays(generator.standard_normal((200, 2)), labels) for _ in range(20)]
        contest = hold_contest([Workbench(each) for each in sets], specviz.Settings(delta=0.2))
        unpaid = clopper_pearson(round(contest.errors.min() * 40), 40, 0.2)
        lowest = min(contest.quote(name).bound for name in contest.names)
        failures += np.array([contest.recommendation().bound, lowest, unpaid]) < 0.5
    assert failures[0] <= failures[1] <= 5 and failures[2] >= 9


@pytest.mark.slow
def test_on_the_demo_mae_is_level_with_the_best_and_pixels_are_not():
    found = quick(list(demo.ENCODERS))
    chosen = found.recommendation
    assert {chosen.best, *chosen.tied_with} == {"dinov2-small", "vit-base", "mae-base"}
    assert (chosen.best, chosen.cheapest) == ("dinov2-small", None)
    assert found.to_frame()["parameters"].notna().all()
    assert "puts mae-base below pixels" in on_s(found)
