"""Ordinary ways round the proofs. Unasked, no false figure may pass for a proved one.

Each case counts the false figures that are stated as proved, and as its control all false figures.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import specviz

pytestmark = pytest.mark.slow
DRAWS, ALLOWED = 12, 3  # more false ones would have a chance of 0.002 at delta = 0.05


def false_counts(experiment):
    """`experiment` gives an entry of the JSON, with its `bound`, and the true error."""
    stated = computed = 0
    for seed in range(DRAWS):
        entry, truth = experiment(np.random.default_rng(seed))
        computed += entry["bound"] < truth
        stated += entry["bound"] < truth and not entry["in_doubt"]
    return stated, computed


def scans(generator, patients, each):
    """Scans of one patient have a correlation of 0.7, too little for the check of near-copies."""
    ill = (generator.random(patients) < 0.15).repeat(each)
    rows = np.sqrt(0.7) * generator.standard_normal((patients, 64)).repeat(each, axis=0)
    rows += np.sqrt(0.3) * generator.standard_normal(rows.shape)
    rows[:, 0] += 0.8 * ill
    frame = pd.DataFrame(rows).add_prefix("f")
    frame["patient"] = np.arange(patients).repeat(each)
    frame["label"] = np.where(ill, "ill", "well")
    return frame


def missed_patients(generator, tmp_path, **options):
    scans(generator, 150, 8).to_csv(tmp_path / "scans.csv", index=False)
    settings = {"center": True, "intercept": True, "balanced": True, "C": 100}
    analysis = specviz.analyze(tmp_path / "scans.csv", **settings, **options)
    new = scans(generator, 6000, 1).query("label == 'ill'").filter(regex="^f").to_numpy()
    scores = analysis.transform.apply_to_raw(new) @ analysis.fitted.weights
    return analysis.to_dict()["per_class"][0], np.mean(scores.argmax(axis=1) != 0)


def test_an_unused_column_of_patients(tmp_path):
    def experiment(**options):
        return lambda generator: missed_patients(generator, tmp_path, **options)

    stated, computed = false_counts(experiment())
    assert stated == 0 and computed > 2 * ALLOWED
    assert false_counts(experiment(groups="patient"))[1] <= ALLOWED
    assert false_counts(experiment(groups="none"))[0] == computed  # the user's word is taken


def rare_class_with_blanks(generator, **settings):
    """Half of a class of 1.5% is one blank vector, which looks like the common class."""
    labels = (generator.random(12_000) < 0.015).astype(int)
    rows = generator.standard_normal((12_000, 8)) + np.outer(8 * labels - 4, np.eye(8)[0])
    rows[(labels == 1) & (generator.random(12_000) < 0.5)] = -4 * np.eye(8)[0] + 0.1
    return specviz.analyze(rows, labels, C=100, **settings).to_dict()["per_class"][1], 0.5


def test_repeats_that_are_few_overall_and_many_in_one_class():
    assert false_counts(rare_class_with_blanks) == (0, DRAWS)
    assert false_counts(lambda g: rare_class_with_blanks(g, repeats="keep"))[1] <= ALLOWED


def patients_with_one_blank_row(generator, **settings):
    """30% of the patients, with 0.7% of the rows, have only a blank with a coin-flip label."""
    sizes = np.where(generator.random(500) < 0.3, 1, 60)
    labels, groups = generator.integers(2, size=500).repeat(sizes), np.arange(500).repeat(sizes)
    rows = generator.standard_normal((len(labels), 8)) + np.outer(8 * labels - 4, np.eye(8)[0])
    rows[sizes[groups] == 1] = 1
    analysis = specviz.analyze(rows, labels, groups=groups, **settings)
    return analysis.to_dict()["certificates"]["holdout"], 0.15


def test_repeats_that_are_few_among_the_rows_and_many_among_the_groups():
    assert false_counts(patients_with_one_blank_row) == (0, DRAWS)
    assert false_counts(lambda g: patients_with_one_blank_row(g, repeats="keep"))[1] <= ALLOWED


def blanks_under_one_percent(generator, **settings):
    labels = generator.integers(2, size=30_000)
    rows = generator.standard_normal((30_000, 6)) + np.outer(12 * labels - 6, np.eye(6)[0])
    rows[generator.random(30_000) < 0.008] = 1
    return specviz.analyze(rows, labels, **settings).to_dict()["certificates"]["holdout"], 0.004


def test_repeats_that_are_few_but_matter_to_a_low_bound():
    assert false_counts(blanks_under_one_percent) == (0, DRAWS)
    assert false_counts(lambda g: blanks_under_one_percent(g, repeats="keep"))[1] <= ALLOWED


def leaked_prior(generator, is_copy):
    """The classes differ in their spread, which the top directions of these very rows betray."""

    def draw(count):
        labels = generator.integers(2, size=count)
        return 1 + generator.standard_normal((count, 384)) * (0.6 + 0.4 * labels[:, None]), labels

    rows, labels = draw(200)
    prior = rows.astype(np.float16) if is_copy else draw(200)[0]
    settings = {"ablate": ["top-r"], "top_r": 20, "intercept": True, "C": 100}
    analysis = specviz.analyze(rows, labels, prior=prior, **settings)
    new, truth = draw(4000)
    scores = analysis.transform.apply_to_raw(new) @ analysis.fitted.weights
    return analysis.to_dict()["certificates"]["holdout"], np.mean(scores.argmax(axis=1) != truth)


def test_a_prior_file_that_holds_the_labelled_rows_again():
    stated, computed = false_counts(lambda generator: leaked_prior(generator, True))
    assert stated == 0 and computed > 2 * ALLOWED
    assert false_counts(lambda generator: leaked_prior(generator, False))[1] <= ALLOWED


def test_the_noisy_probe_stands_beside_its_own_error():
    """Two Gaussian classes, on which every drawn classifier's true error is known."""
    generator, centre = np.random.default_rng(0), 0.3 * np.ones(40) / np.sqrt(4)

    def draw(count):
        labels = generator.integers(2, size=count)
        return generator.standard_normal((count, 40)) + np.outer(2 * labels - 1, centre), labels

    analysis = specviz.analyze(*draw(400), test=draw(20_000))
    choice = analysis.randomized.choice
    spread = np.sqrt(2 * analysis.family.posterior(choice.beta, choice.nu))
    noise = generator.standard_normal((4000, 40)) * spread @ analysis.prior_vectors.T
    normals = choice.scale * analysis.fitted.weights @ (-1, 1) + noise
    truth = special.ndtr(-normals @ centre / np.linalg.norm(normals, axis=1)).mean()
    shown = analysis.to_frame().set_index("key").loc["randomized", "test_error"]
    assert shown == pytest.approx(truth, abs=0.01) and shown > analysis.test_error + 0.03
    assert analysis.to_dict()["certificates"]["randomized"]["noisy_test_error"] == shown
