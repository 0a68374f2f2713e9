"""Coverage where rows are not plain independent draws. Each case has a control that fails."""

import numpy as np
import pytest

import specviz
from specviz.data.load import from_arrays
from specviz.studies.comparison import compare
from specviz.studies.workbench import Workbench
from tests.helpers import blobs, patients

pytestmark = pytest.mark.slow
DRAWS, ALLOWED = 20, 4  # more false ones would have a chance of 0.003 at delta = 0.05


def false_counts(experiment):
    """In how many draws a certificate is false: among those stated, and among all figures."""
    stated, computed = [], []
    for seed in range(DRAWS):
        analysis, truth = experiment(np.random.default_rng(seed))
        stated.append([c.bound < truth and not c.in_doubt for c in analysis.certificates.values()])
        computed.append([c.bound < truth for c in analysis.certificates.values()])
    return np.sum(stated, axis=0).max(), np.sum(computed, axis=0).max()


def blank_frames(generator, **settings):
    """No classifier errs on less than half of the 30% that are blank."""
    rows, labels = blobs(1500, 16, 2, separation=6, seed=int(generator.integers(1e6)))
    blank = generator.random(1500) < 0.3
    rows[blank], labels[blank] = 1.0, generator.integers(2, size=blank.sum())
    return specviz.analyze(rows, labels, **settings), 0.15


def scans(generator, grouped=False, **settings):
    rows, labels, groups = patients(generator, width=200)
    settings = settings or {"C": 100}
    analysis = specviz.analyze(rows, labels, groups=groups if grouped else None, **settings)
    return analysis, 0.5


def exact_copies(generator, **settings):
    rows, labels = generator.standard_normal((60, 100)), generator.integers(2, size=60)
    return specviz.analyze(rows.repeat(20, 0), labels.repeat(20), C=100, **settings), 0.5


@pytest.mark.parametrize("experiment", [blank_frames, scans])
def test_unasked_the_false_figures_are_all_in_doubt(experiment):
    assert false_counts(experiment) == (0, DRAWS)


@pytest.mark.parametrize(
    ("experiment", "right", "wrong"),
    [(blank_frames, "keep", "drop"), (exact_copies, "drop", "keep")],
)
def test_the_right_reading_of_repeats_holds_and_the_wrong_one_fails(experiment, right, wrong):
    assert false_counts(lambda generator: experiment(generator, repeats=right))[1] <= ALLOWED
    assert false_counts(lambda generator: experiment(generator, repeats=wrong))[1] == DRAWS


@pytest.mark.parametrize("settings", [{}, {"tune": True, "balanced": True}])
def test_with_their_groups_named_the_scans_hold(settings):
    assert false_counts(lambda generator: scans(generator, True, **settings))[1] <= ALLOWED


def test_with_random_labels_on_200_patients_every_certificate_is_vacuous():
    analysis, _ = scans(np.random.default_rng(0), grouped=True)
    assert all(each["vacuous"] for each in analysis.to_dict()["certificates"].values())
    assert analysis.to_dict()["n_groups"] == {"prior": 40, "train": 120, "test": 40}
    assert analysis.n_train == 960


def collapsed_by_the_other_encoder(generator, shared):
    """The first encoder errs on half of the hard 40%, which the second maps to one vector."""
    rows, labels = blobs(1000, 16, 2, separation=6, seed=int(generator.integers(1e6)))
    hard = generator.random(1000) < 0.4
    labels[hard] = generator.integers(2, size=hard.sum())
    other = np.where(hard[:, None], 1.0, rows)
    if shared:  # the control: the rows that one encoder repeats are left out of both
        return specviz.analyze(rows[~hard], labels[~hard]), 0.2
    benches = [Workbench(from_arrays(each, labels)) for each in (rows, other)]
    return compare(benches, specviz.Settings(), scored=False).encoders[0].analysis, 0.2


def test_rows_that_one_encoder_collapses_stay_in_a_comparison():
    assert false_counts(lambda g: collapsed_by_the_other_encoder(g, False))[1] <= ALLOWED
    assert false_counts(lambda g: collapsed_by_the_other_encoder(g, True))[1] == DRAWS


def test_a_test_file_from_elsewhere_gives_no_false_certificate_of_its_rows():
    """On the test rows' distribution every classifier errs on half."""

    def experiment(generator):
        rows, labels = blobs(1000, 16, 2, separation=6, seed=int(generator.integers(1e6)))
        test = rows[700:] + 0.5 * np.eye(16)[9], generator.integers(2, size=300)
        return specviz.analyze(rows[:700], labels[:700], test=test), 0.5

    stated, computed = false_counts(experiment)
    assert stated <= ALLOWED and computed == DRAWS


def test_a_head_that_learnt_its_rows_by_heart_gets_no_false_certificate():
    def experiment(generator, as_test=False):
        rows, labels = generator.standard_normal((150, 300)), generator.integers(2, size=150)
        head = np.linalg.lstsq(rows, 2.0 * labels - 1)[0][None], [0.0]
        test = (rows[100:], labels[100:]) if as_test else None
        return specviz.analyze(rows[:100], labels[:100], head=head, test=test), 0.5

    assert false_counts(experiment)[1] <= ALLOWED
    assert false_counts(lambda generator: experiment(generator, as_test=True))[1] == DRAWS
