"""Certifying the user's own head, and applying the certified weights."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC

import specviz
from specviz import InputError
from specviz.analysis.export import certified_weights
from specviz.data.head import read_head
from specviz.data.load import from_arrays
from specviz.theory.rows import unit_length
from tests.helpers import ROOT, blobs, patients, run_json
from tests.released import surface

ROWS, CODES = blobs(1500, 12, 3)
ROWS = 7 * ROWS * np.geomspace(1, 20, 12) + 3
NAMES = np.array(["b", "c", "a"])[CODES]
TRAIN, TEST = (ROWS[:1000], NAMES[:1000]), (ROWS[1000:], NAMES[1000:])
FITTED = RidgeClassifier().fit(*TRAIN)


def saved(analysis, folder, certificate=None):
    (folder / "weights.npz").write_bytes(certified_weights(analysis))
    return specviz.load_probe(folder / "weights.npz", certificate)


def linear_layer():
    layer = torch.nn.Linear(12, 3)
    layer.weight.data, layer.bias.data = (
        torch.tensor(each, dtype=torch.float32) for each in (FITTED.coef_, FITTED.intercept_)
    )
    return layer


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        RidgeClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(MinMaxScaler(), StandardScaler(), LinearSVC()),
    ],
)
@pytest.mark.slow
def test_a_scikit_learn_model_keeps_its_predictions(model, classes, tmp_path):
    names = np.array(["b", "c", "a"])[CODES % classes]
    model.fit(ROWS[:1000], names[:1000])
    analysis = specviz.analyze(
        ROWS[:1000], names[:1000], test=(ROWS[1000:], names[1000:]), head=model
    )
    np.testing.assert_array_equal(saved(analysis, tmp_path).predict(ROWS), model.predict(ROWS))
    assert analysis.test_error == pytest.approx(1 - model.score(ROWS[1000:], names[1000:]))
    assert analysis.test_error < analysis.holdout.bound < analysis.vacuous_at


@pytest.mark.slow
def test_a_layer_arrays_and_files_are_the_same_head(tmp_path):
    weight, bias = FITTED.coef_, FITTED.intercept_
    np.savez(tmp_path / "head.npz", weight=weight, bias=bias)
    torch.save(linear_layer().state_dict(), tmp_path / "head.pt")
    table = pd.DataFrame(weight).add_prefix("weight_").assign(bias=bias)
    table.to_csv(tmp_path / "head.csv", index=False)
    files = [tmp_path / f"head.{suffix}" for suffix in ("npz", "pt", "csv")]
    for head in (linear_layer(), (weight, bias), (weight.T, bias), *files):
        analysis = specviz.analyze(*TRAIN, test=TEST, head=head)
        assert analysis.test_error == pytest.approx(1 - FITTED.score(*TEST))


def test_without_a_test_file_a_head_gets_only_the_certificates_that_hold_for_any_weights(
    tmp_path, capsys
):
    np.savez(tmp_path / "rows.npz", features=ROWS, labels=NAMES)
    np.savez(tmp_path / "head.npz", weight=FITTED.coef_, bias=FITTED.intercept_)
    document = run_json(capsys, "analyze", tmp_path / "rows.npz", "--head", tmp_path / "head.npz")
    given = [kind for kind, each in document["certificates"].items() if each["bound"]]
    assert given == ["randomized", "drawn", "deployed"]
    assert document["probe"]["test_error"] is None and "test file" in document["warnings"][0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RandomForestClassifier(3).fit(*TRAIN), "RandomForestClassifier"),
        (lambda: SVC().fit(*TRAIN), "SVC, is not linear"),
        (lambda: make_pipeline(PolynomialFeatures(), FITTED.__class__()).fit(*TRAIN), "Polynomial"),
        (lambda: torch.nn.Sequential(torch.nn.ReLU(), linear_layer()), "ReLU"),
        (LogisticRegression, "not fitted"),
        (lambda: (np.ones((3, 11)), np.ones(3)), "12 wide"),
        (lambda: (np.ones((4, 12)), np.ones(4)), "4 outputs"),
        (lambda: RidgeClassifier().fit(ROWS, CODES), "only the head know"),
    ],
)
def test_any_other_head_is_refused_by_name(make, message):
    with pytest.raises(InputError, match=message):
        specviz.analyze(*TRAIN, head=make())


def with_a_rare_class(seed, classes=2):
    """64 features, and 0.5% of the rows in the last class."""
    generator = np.random.default_rng(seed)
    labels = generator.integers(classes - 1, size=4000)
    labels[generator.choice(4000, 20, replace=False)] = classes - 1
    rows = generator.standard_normal((4000, 64))
    rows[np.arange(4000), labels] += 2
    return rows, labels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.501),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9, pos_label=0),
        make_pipeline(StandardScaler(), FixedThresholdClassifier(LinearSVC(), threshold=-0.5)),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        LinearDiscriminantAnalysis(priors=[0.5, 0.5]),
    ],
)
def test_a_model_is_certified_at_its_own_threshold(model, seed):
    rows, labels = with_a_rare_class(seed)
    head = read_head(model.fit(rows, labels), from_arrays(rows, labels))
    across = np.outer(np.linspace(-12, 12, 40_001), unit_length(head.weights.T[1:]))
    expected = model.predict(across)
    assert set(expected) == {0, 1}
    np.testing.assert_array_equal((across @ head.weights + head.bias).argmax(axis=1), expected)


class WithPriors(LogisticRegression):
    """It predicts the last class a little less readily than its scores say."""

    def predict(self, rows):
        scores = self.decision_function(rows)
        scores[:, -1] -= 0.01
        return self.classes_[scores.argmax(axis=1)]


class SureOnlyOfSome(LogisticRegression):
    """Its threshold depends on the row."""

    def predict(self, rows):
        return (self.decision_function(rows) > 0.01 * (rows[:, 5] > 0)).astype(int)


@pytest.mark.parametrize(
    ("model", "classes", "message"),
    [
        (WithPriors(), 3, "highest of its linear scores"),
        (WithPriors(), 12, "highest of its linear scores"),
        (SureOnlyOfSome(), 2, "highest of its linear scores"),
        (CalibratedClassifierCV(LogisticRegression(), cv=2), 2, "not a linear classifier"),
    ],
)
def test_a_model_that_decides_otherwise_than_its_scores_is_refused(model, classes, message):
    rows, labels = with_a_rare_class(0, classes)
    with pytest.raises(InputError, match=message):
        read_head(model.fit(rows, labels), from_arrays(rows, labels))


def test_nothing_may_change_a_head():
    with pytest.raises(InputError, match="as it is"):
        specviz.analyze(*TRAIN, head=FITTED, tune=True)


@pytest.mark.parametrize(
    "settings",
    [{}, {"tune": True}, {"center": True, "ablate": ["top-r"], "top_r": 6, "train_on_bound": True}],
)
@pytest.mark.slow
def test_a_loaded_probe_makes_the_reported_errors(settings, tmp_path):
    analysis = specviz.analyze(*TRAIN, test=TEST, **settings)
    for kind in analysis.certificates.keys() - {"randomized"}:
        probe = saved(analysis, tmp_path, kind)
        assert np.mean(probe.predict(TEST[0]) != TEST[1]) == analysis.classifier(kind).test_error
        assert probe.statements[kind] == analysis.statement(kind)
    with pytest.warns(UserWarning, match="only its centre"):
        saved(analysis, tmp_path, "randomized")


def test_the_export_holds_the_randomized_classifier(tmp_path):
    rows, labels = blobs()
    analysis = specviz.analyze(rows[:1000], labels[:1000], top_r=10)
    saved(analysis, tmp_path)
    arrays = np.load(tmp_path / "weights.npz")
    noise = (
        np.random.default_rng(0).standard_normal((300, 24, 4)) * arrays["posterior_std"][:, None]
    )
    drawn = arrays["scale"] * arrays["weights_randomized"] + arrays["basis"] @ noise
    error = np.mean((rows[1000:] @ drawn).argmax(axis=2) != labels[1000:])
    assert analysis.randomized.empirical_loss - 0.05 < error < analysis.randomized.bound
    assert json.loads(str(arrays["about"]))["settings"]["top_r"] == 10


def test_weights_of_the_first_release_open():
    path = ROOT / "tests/stored/version-1-weights.npz"
    arrays = np.load(path)
    rows = unit_length(unit_length(unit_length(surface.X) - arrays["mean"]) @ arrays["projection"])
    expected = arrays["classes"][(rows @ arrays["weights_deployed"]).argmax(axis=1)]
    for probe in (specviz.load_probe(path), specviz.load_probe(path, "deployed")):
        np.testing.assert_array_equal(probe.predict(surface.X), expected)
    with pytest.raises(InputError, match="has no 'drawn'"):
        specviz.load_probe(path, "drawn")


def test_a_loaded_probe_refuses_bad_rows_and_repeats_its_doubts(tmp_path):
    with pytest.warns(UserWarning, match="Every certificate is in doubt.*groups="):
        probe = saved(specviz.analyze(*patients(np.random.default_rng(0))[:2]), tmp_path)
    assert probe.predict(np.ones(64)).shape == (1,)
    for rows, message in ((np.ones((2, 63)), "64 numbers"), (np.full((2, 64), np.nan), "NaN")):
        with pytest.raises(InputError, match=message):
            probe.predict(rows)
