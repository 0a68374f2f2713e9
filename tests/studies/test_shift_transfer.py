"""What a shift says of the source's probe on a target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz.analysis.settings import Settings
from specviz.data.arguments import named_set
from specviz.figures.shift import predicted_mix
from specviz.progress import silent
from specviz.studies.shift_advice import next_step
from specviz.studies.shift_transfer import transfer
from specviz.studies.workbench import Workbench
from specviz.theory.confidence import clopper_pearson
from specviz.theory.shift import rows_to_label

D, K = 24, 4
CENTRES = np.random.default_rng(0).normal(size=(100, D)) * 0.45


def draw(count, seed, noise=1.0, classes=range(K)):
    generator = np.random.default_rng(seed)
    labels = generator.choice(classes, count)
    return CENTRES[labels] + noise * generator.normal(size=(count, D)), labels


SOURCE = draw(500, 1)


def table(rows, labels, **more):
    return pd.DataFrame(rows).add_prefix("f").assign(label=labels, **more), "label"


def loaded(rows, labels, groups=None):
    return named_set((rows, labels), "rows", groups=groups)


def shifted(target, source=SOURCE, **settings):
    study = specviz.shift(source, {"new": target}, **settings)
    return study, study.targets[0].held_out


def mistakes_of(analysis, rows, labels):
    return (analysis.transform.apply_to_raw(rows) @ analysis.fitted.weights).argmax(1) != labels


def test_the_bound_is_the_exact_limit_of_the_probes_mistakes_and_leads_the_answer():
    target = draw(400, 2, noise=1.6)
    study, found = shifted(target, tune=True, delta=0.01)
    mistakes = mistakes_of(study.source.analysis, *target).sum()
    assert (found.mistakes, found.count, found.in_doubt) == (mistakes, 400, ())
    assert found.bound == clopper_pearson(mistakes, 400, 0.01)
    assert study.to_dict()["targets"][0]["source_probe"]["bound"] == found.bound
    assert study.answer().startswith("On new the source's probe errs on")
    assert f"0.99, its error there is at most {found.quote.in_sentence(True)}" in study.answer()


def test_harm_is_told_from_an_easier_mix():
    easy = draw(400, 3, noise=0.6, classes=[0, 1])
    study = specviz.shift(SOURCE, {"easy": easy, "blurred": draw(400, 2, noise=2)})
    assert study.answer().startswith("On blurred") and "out of line" not in str(study)
    assert [study.is_worse_on(each) for each in study.targets] == [False, True]


def test_a_probe_of_the_targets_own_is_advised_only_where_it_did_better():
    rows, labels = draw(400, 2)
    advice = next_step(specviz.shift(SOURCE, {"few": draw(12, 3, noise=30)}))
    assert "For few, fitting on the target's labels alone is not shown to help" in advice
    moved, found = shifted((rows + 6 * CENTRES[0], labels), tune=True)
    assert "For new, a probe fitted on the target erred less" in next_step(moved)
    assert specviz.analyze(rows + 6 * CENTRES[0], labels, tune=True).test_error < found.error


@pytest.mark.slow
def test_the_bound_covers_the_true_error_of_groups_and_counting_their_rows_does_not():
    settings = Settings(delta=0.1)
    source = Workbench(loaded(*SOURCE))
    analysis = source.analysis(settings)
    truth = mistakes_of(analysis, *draw(100_000, 5, noise=1.5)).mean()
    groups = np.repeat(np.arange(40), 10)
    failures = np.zeros(2)
    for seed in range(100, 300):
        rows, labels = draw(40, seed, noise=1.5)
        rows = rows[groups] + 1e-3 * np.random.default_rng(seed).normal(size=(400, D))
        for at, named in enumerate([groups, None]):
            target = Workbench(loaded(rows, labels[groups], groups=named))
            found = transfer(source, analysis, target, settings, silent).held_out
            failures[at] += found.bound < truth
            assert found.in_doubt == (() if at == 0 else ("near-copies",))
    assert 0 < failures[0] <= 28 and failures[1] > 50


@pytest.mark.parametrize("delta", [0.2, 0.05, 0.001])
def test_the_rows_to_label_are_enough_for_every_error_and_not_many_more(delta):
    def widest(count):
        return max(clopper_pearson(e, count, delta) - e / count for e in range(count + 1))

    count = rows_to_label(delta)
    assert widest(count) <= 0.05 < widest(int(0.85 * count))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.3, 2.5, 30])
def test_labelling_as_many_rows_as_advised_gives_a_bound_within_the_margin(noise):
    rows, labels = draw(900, 6, noise)
    study, found = shifted(rows)
    count = study.rows_to_label
    assert found is None and "certificate does not carry over to new" in study.answer()
    assert f"Label {count} random rows and run the shift again" in study.answer()
    assert not any("No probe" in each for each in study.warnings) and "–" not in str(study)
    picked = np.random.default_rng(0).permutation(900) < count
    study, found = shifted(table(rows, pd.Series(labels, dtype="Int64").where(picked)))
    assert found.count == count and not found.in_doubt
    assert float(found.quote.text()[:5]) - round(found.error, 3) <= 0.05
    assert "like the labelled rows" in study.answer() and "For a bound within" not in str(study)


def test_few_rows_are_told_how_many_are_missing():
    assert "There are fewer in new" in shifted(draw(50, 2)[0])[0].answer()
    study, found = shifted(draw(6, 2))
    assert found.count == 6 and f"label {study.rows_to_label} random" in " ".join(
        str(study).split()
    )


@pytest.mark.parametrize("all_labels", [False, True])
def test_rows_that_the_probe_saw_are_left_out(all_labels):
    copy = SOURCE[0].astype(np.float32)[::-1], SOURCE[1][::-1]
    study, found = shifted(copy, all_labels=all_labels)
    assert (found.count, found.error) == (100, study.source.analysis.test_error)
    assert found.in_doubt == ("duplicates",) and "leaves out 400 labelled" in study.warnings[0]
    assert "at most" not in study.answer()
    assert not shifted(copy, repeats="drop")[1].in_doubt


def test_groups_that_the_probe_saw_are_left_out():
    source = table(*SOURCE, patient=[f"p{at // 2}" for at in range(500)])
    names = [f"p{at // 2}" for at in range(700)]
    study, found = shifted(table(*draw(700, 2), patient=names), source, groups="patient")
    assert found.count == 100 + len(study.source.analysis.test_rows) and not found.in_doubt
    assert "each group counts once" in study.answer()
    assert shifted(table(*draw(700, 2), patient=names))[1].in_doubt == ("ungrouped",)


def test_a_target_of_seen_rows_alone_has_no_bound():
    seen = specviz.analyze(*SOURCE).train_rows
    study, found = shifted((SOURCE[0][seen], SOURCE[1][seen]))
    assert found is None and "has seen every labelled row" in study.answer()


@pytest.mark.parametrize(("change", "step"), [(0.02, -1), (1.0, 1)])
def test_altered_copies_of_the_source_are_in_doubt(change, step):
    rows = SOURCE[0] + change * np.random.default_rng(9).normal(size=SOURCE[0].shape)
    study, found = shifted((rows[::step], SOURCE[1][::step]))
    assert found.in_doubt == ("altered-copies",) and "which is in doubt" in study.answer()


def test_a_class_that_the_source_lacks_is_a_mistake():
    rows, labels = draw(300, 2, noise=0.3, classes=range(K + 1))
    study, found = shifted((rows, labels))
    assert found.unknown == np.sum(labels == K) and not found.in_doubt
    wrong = mistakes_of(study.source.analysis, rows, labels)
    assert found.mistakes == wrong.sum()
    assert study.targets[0].source_probe_error == wrong[labels < K].mean()
    assert "no class has the name" in shifted((rows, labels + 10))[0].answer()


def test_classes_numbered_afresh_are_noticed():
    rows, labels = draw(200, 2, classes=[2, 3])
    study, found = shifted((rows, labels - 2))
    assert found.error > 0.85 and found.in_doubt == ("renumbered",)
    other = study.targets[0].transfer.renumbering
    assert int(other.predicted) == int(other.given) + 2 and other.error < 0.3
    assert "numbered or named otherwise" in study.warnings[0]
    assert not shifted((rows, labels))[1].in_doubt


def test_another_encoders_features_are_not_said_to_have_moved():
    source, target = loaded(*SOURCE), loaded(*draw(200, 2))
    source = replace(source, provenance={"checkpoint": "a"})
    for other in ({"checkpoint": "b"}, {"layer": 3}, {"weights": {"sha256": "0f"}}):
        study, _ = shifted(replace(target, provenance=source.provenance | other), source)
        assert study.answer().startswith("The features of new were not made as the source's")
        assert "at most" not in study.answer()
    rows, labels = draw(700, 2)
    rows = rows * 0.7 ** np.arange(D)
    study, _ = shifted(rows[500:, ::-1], (rows[:500], labels[:500]))
    assert "as another encoder's" in study.warnings[0]
    assert not shifted(rows[500:], (rows[:500], labels[:500]))[0].warnings


def test_bfloat16_on_one_side_alone_is_named():
    source, target = loaded(*SOURCE), loaded(*draw(200, 2))
    fast = {"precision": "mixed bfloat16"}
    fast_source, fast_target = (replace(each, provenance=fast) for each in (source, target))
    (warning,) = shifted(fast_target, source)[0].warnings
    assert "bfloat16 is recorded only for new." in warning
    (warning,) = shifted(target, fast_source)[0].warnings
    assert f"bfloat16 is recorded only for {source.name}." in warning
    assert not shifted(fast_target, fast_source)[0].warnings


def test_the_mix_of_a_hundred_classes_shows_the_largest_changes():
    target = draw(300, 2, noise=0.2, classes=[7, 7, 7, 42])[0]
    study, _ = shifted(target, draw(1500, 1, noise=0.2, classes=range(100)), C=100)
    shown = next(each for each in study.sections() if getattr(each, "rows", None))
    assert [row["class"] for row in shown.rows[:2]] == ["7", "42"]
    assert len(shown.rows) == 13 and shown.rows[-1]["class"] == "(the other 88)"
    assert shown.rows[0]["share in new"] == pytest.approx(0.75, abs=0.08)
    assert sum(row["share in source (source)"] for row in shown.rows) == pytest.approx(1)
    assert "differs most in the class 7" in study.answer()
    assert predicted_mix(study, study.targets).layout.yaxis.ticktext[:2] == ("7", "42")
