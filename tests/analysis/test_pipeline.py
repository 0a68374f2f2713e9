import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import specviz
from specviz import InputError
from specviz.analysis.fitting import fit_with_anchor
from specviz.analysis.prepare import read_rows
from specviz.data.load import from_arrays
from specviz.errors import Cancelled
from specviz.progress import silent
from specviz.studies.workbench import Workbench
from tests.helpers import blobs, bounds_of

ROWS, LABELS = blobs(500, 10, 3)
seeded = settings(max_examples=8, derandomize=True, deadline=None, database=None)


def figures(analysis):
    spectrum = analysis.spectrum
    return bounds_of(analysis) | {
        "d_eff": spectrum.d_eff,
        "centred": spectrum.d_eff_centered,
        "alpha": spectrum.alpha,
        "S": analysis.score,
        "error": analysis.test_error,
        "paper": analysis.paper.bound,
    }


def assert_unchanged(rows, labels, **options):
    expected = figures(specviz.analyze(ROWS, LABELS, **options))
    assert figures(specviz.analyze(rows, labels, **options)) == pytest.approx(expected, rel=1e-3)


@seeded
@given(st.integers(0, 2**31), st.booleans())
@pytest.mark.slow
def test_rotating_the_features_changes_nothing(seed, center):
    assert_unchanged(ROWS @ stats.ortho_group.rvs(10, random_state=seed), LABELS, center=center)


@seeded
@given(st.permutations(["zebra", "10", "9"]))
@pytest.mark.slow
def test_renaming_the_classes_changes_nothing_but_the_order_of_the_cluster_search(names):
    expected = figures(specviz.analyze(ROWS, LABELS))
    found = figures(specviz.analyze(ROWS, np.array(names)[LABELS]))
    assert found.pop("clusters") == pytest.approx(expected.pop("clusters"), abs=0.03)
    assert found == pytest.approx(expected, rel=1e-3)


@seeded
@given(st.integers(0, 2**31))
@pytest.mark.slow
def test_rescaling_rows_changes_nothing(seed):
    assert_unchanged(ROWS * 10 ** np.random.default_rng(seed).uniform(-60, 60, (500, 1)), LABELS)


def with_value(row, value):
    rows = ROWS.copy()
    rows[row] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (with_value(7, np.nan), LABELS, "1 row holds NaN .the first is row 7"),
        (with_value(3, np.inf), LABELS, "infinite"),
        (with_value([4, 9], 0), LABELS, "2 rows hold only zeros .the first is row 4"),
        (ROWS, np.zeros(500), "only one class"),
        (ROWS[:9], LABELS[:9], "Too few rows"),
        (ROWS[:2], [0, 1], "Too few rows"),
        (ROWS[:1], None, "Too few rows"),
        (ROWS[:0], LABELS[:0], "no rows"),
        (ROWS, LABELS[:-1], "500 rows.*499 labels"),
        (ROWS[:, 0], LABELS, "shape .500,."),
        (ROWS, LABELS + 0.5, "not a whole number"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (np.tile(ROWS[:3], (50, 1)), np.tile([0, 1, 2], 50), "147 repeated rows"),
    ],
)
def test_bad_input_names_its_cause(rows, labels, message):
    with pytest.raises(InputError, match=message):
        specviz.analyze(rows, labels)


@pytest.mark.parametrize(
    "bad", [{"C": 0}, {"C": np.nan}, {"delta": 1}, {"seed": -1}, {"beta": 0.3}, {"ablate": ["x"]}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError):
        specviz.analyze(ROWS, LABELS, **bad)


@pytest.mark.parametrize("shape", [(60, 300, 3), (400, 8, 2), (14, 2, 2), (40, 5, 30)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"center": True, "ablate": ["hard-pca", "no-l2"]},
        {"train_on_bound": True, "cross_validate": True},
    ],
)
@pytest.mark.slow
def test_awkward_shapes_work(shape, options):
    analysis = specviz.analyze(*blobs(*shape), **options)
    assert all(0 < bound <= 1 for bound in bounds_of(analysis).values())
    assert analysis.n_train + analysis.n_prior + analysis.n_test == shape[0]
    assert analysis.to_dict()["k"] == analysis.fitted.weights.shape[1]


def test_the_input_is_left_as_it_was():
    rows = ROWS.copy()
    specviz.analyze(rows, LABELS, center=True)
    np.testing.assert_array_equal(rows, ROWS)


def test_unlabelled_rows_give_the_spectrum_alone():
    spectrum = specviz.analyze(ROWS)
    assert spectrum.d_eff == pytest.approx(specviz.analyze(ROWS, LABELS).spectrum.d_eff)
    assert spectrum.to_dict()["certificates"] is None


@pytest.mark.parametrize(
    ("extra", "sizes"),
    [
        ({}, (240, 80, 80)),
        ({"test": (ROWS[400:], LABELS[400:])}, (320, 80, 100)),
        ({"prior": ROWS[450:]}, (320, 50, 80)),
    ],
)
def test_own_files_replace_their_share(extra, sizes):
    analysis = specviz.analyze(ROWS[:400], LABELS[:400], **extra)
    assert (analysis.n_train, analysis.n_prior, analysis.n_test) == sizes


def test_unlabelled_rows_join_the_prior():
    analysis = specviz.analyze(ROWS, np.where(np.arange(500) < 100, -1, LABELS))
    assert (analysis.n_train, analysis.n_prior, analysis.n_test) == (240, 180, 80)


def test_the_split_looks_at_neither_features_nor_labels():
    one, other = specviz.analyze(ROWS, LABELS), specviz.analyze(ROWS[::-1], np.sort(LABELS))
    np.testing.assert_array_equal(one.train_rows, other.train_rows)
    assert set(one.train_rows) != set(specviz.analyze(ROWS, LABELS, seed=1).train_rows)


def test_test_rows_choose_nothing():
    options = {"cross_validate": True, "center": True, "ablate": ["top-r"], "top_r": 6}
    one, other = (
        specviz.analyze(ROWS[:400], LABELS[:400], test=(test, LABELS[400:]), **options)
        for test in (ROWS[400:], ROWS[400:] ** 3 + 1)
    )
    np.testing.assert_array_equal(one.fitted.weights, other.fitted.weights)
    assert one.deployed_gap.choice == other.deployed_gap.choice
    assert one.deployed.bound == other.deployed.bound


def test_only_holdout_needs_test_labels():
    labelled, bare = (
        specviz.analyze(ROWS[:400], LABELS[:400], test=(ROWS[400:], labels))
        for labels in (LABELS[400:], None)
    )
    assert bare.holdout is None and bare.test_error is None
    assert bounds_of(bare) == {k: v for k, v in bounds_of(labelled).items() if k != "holdout"}


def test_the_prior_comes_from_the_prior_rows_alone():
    one, other = (specviz.analyze(rows, LABELS, prior=ROWS[:50] + 1) for rows in (ROWS, ROWS**3))
    np.testing.assert_array_equal(one.family.values, other.family.values)


def test_the_anchor_knows_nothing_of_the_rows_that_check_it():
    generator = np.random.default_rng(0)
    noise = generator.standard_normal((400, 600)), generator.integers(2, size=400)
    analysis = specviz.analyze(*noise, ablate=["no-l2"])
    assert analysis.train_error == 0
    assert analysis.anchored.anchor_error > 0.35


def test_the_anchor_knows_nothing_of_the_sizes_of_the_groups_that_check_it():
    def anchor_and_split(picked):
        feature_set = from_arrays(ROWS[picked], LABELS[picked], groups=groups[picked])
        layout = Workbench(feature_set).layout(specviz.Settings())
        fits = fit_with_anchor(read_rows(layout, silent), specviz.Settings(), silent)
        return fits.anchor_on_test, layout.split

    groups = np.arange(len(ROWS))
    before, split = anchor_and_split(np.arange(200))
    groups[200:] = split.train[-1]
    after, _ = anchor_and_split(np.arange(len(ROWS)))
    np.testing.assert_allclose(after.margins, before.margins, atol=1e-6)


def test_repeats_are_left_out_even_in_the_test_file():
    copies = np.concatenate([ROWS, ROWS[:30], ROWS[:5]])
    labels = np.concatenate([LABELS, LABELS[:30], (LABELS[:5] + 1) % 3])
    assert_unchanged(copies, labels)
    document = specviz.analyze(copies, labels).to_dict()
    assert document["repeats"] == {"dropped": 35, "kept": 0, "conflicting": 5}
    assert "35 repeated rows" in document["warnings"][0]
    assert specviz.analyze(ROWS[:400], LABELS[:400], test=(ROWS[380:], LABELS[380:])).n_test == 100


def test_copying_every_row_does_not_fool_the_holdout():
    generator = np.random.default_rng(0)
    rows, labels = generator.standard_normal((100, 200)), generator.integers(2, size=100)
    assert specviz.analyze(rows.repeat(20, 0), labels.repeat(20), C=100).holdout.bound > 0.5


@pytest.mark.slow
def test_progress_rises_and_can_cancel():
    shares = []
    specviz.analyze(
        ROWS, LABELS, train_on_bound=True, progress=lambda _, share: shares.append(share)
    )
    assert 0 <= min(shares) < 0.1 and 0.9 < max(shares) <= 1

    def cancel(stage, share):
        if share > 0.3:
            raise Cancelled

    bench = Workbench(from_arrays(ROWS, LABELS))
    with pytest.raises(Cancelled):
        bench.analysis(specviz.Settings(), cancel)
    assert figures(bench.analysis(specviz.Settings())) == figures(specviz.analyze(ROWS, LABELS))


def test_a_synthetic_set_knows_its_true_error():
    noisy = specviz.analyze("synthetic:d=32,k=4,n=2000,separation=20,label_noise=0.4")
    assert noisy.fitted.true_error == pytest.approx(0.4 * 3 / 4, abs=0.01)
    assert specviz.analyze(ROWS, LABELS).fitted.true_error is None


def test_classes_that_differ_only_in_case_get_a_warning():
    warnings = specviz.analyze(ROWS, np.array(["dog", "Dog", "cat"])[LABELS]).to_dict()["warnings"]
    assert warnings == ["Dog and dog differ only in letter case, and count as two classes."]


@pytest.mark.parametrize("count", range(14, 30, 3))
@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.slow
def test_the_smallest_sets_of_noise_are_analysed(count, tune):
    for seed in range(3):
        generator = np.random.default_rng(seed)
        rows, labels = generator.standard_normal((count, 5)), np.arange(count) % 2
        assert specviz.analyze(rows, labels, tune=tune).deployed.bound >= 0.5
