"""Programs written against a release keep working. Later releases may only add."""

import json
from pathlib import Path

import numpy as np
import pytest

import specviz
from specviz import figures
from tests.helpers import run_json
from tests.released import surface
from tests.released.differences import differences

RELEASES = {
    path.stem: json.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).parent.glob("*.json"))
}
each_release = pytest.mark.parametrize("released", RELEASES.values(), ids=RELEASES)


def recorded(part, name):
    """What each release that has it recorded under this name."""
    return [each[part][name] for each in RELEASES.values() if name in each.get(part, ())]


def names_in(part):
    return sorted({name for each in RELEASES.values() for name in each.get(part, ())})


def assert_takes_the_same_calls(old, new):
    required = {name for name, _, default in old if default is None}  # may have got a default
    new = [[name, kind, None if name in required else default] for name, kind, default in new]
    by_position = [each for each in old if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert new[: len(by_position)] == by_position
    assert [each for each in old if each not in new] == []
    added = [each for each in new if each not in old and each[1] != "VAR_KEYWORD"]
    assert [each for each in added if each[2] is None] == []  # newly required


@pytest.fixture
def rows_file(tmp_path):
    np.savez(tmp_path / "rows.npz", features=surface.X, labels=surface.Y)
    return tmp_path / "rows.npz"


def test_the_comparison_of_documents_sees_losses_and_changes_but_not_additions():
    old = {"a": [{"bound": 0.5}], "nu": 1.0}
    assert not list(differences(old, {"a": [{"bound": 0.5, "more": 1}], "nu": 2.0, "b": 0}))
    assert len(list(differences(old, {"a": [{"bound": 0.51}]}))) == 2


def test_checks_and_candidates_may_join_but_not_leave():
    def document(checks, among, bound):
        return {
            "checks": [{"cause": cause, "touches": touches} for cause, touches in checks.items()],
            "best_without_test_labels": {"among": among, "bound": bound},
        }

    old = document({"a": ["x"]}, 3, 0.5)
    assert not list(differences(old, document({"b": [], "a": ["y", "x"]}, 4, 0.6)))
    assert len(list(differences(old, document({"a": ["y"]}, 3, 0.6)))) == 2
    assert len(list(differences(old, document({"b": ["x"]}, 2, 0.5)))) == 2


def test_the_choice_of_an_encoder_keeps_its_keys_but_not_its_values():
    old = {"recommendation": {"best": "a", "tied_with": []}}
    assert not list(differences(old, {"recommendation": {"best": "b", "tied_with": ["a"]}}))
    assert len(list(differences(old, {"recommendation": {"best": "a"}}))) == 1


@pytest.mark.parametrize("name", names_in("documents"))
@pytest.mark.slow
def test_json_keys_and_values(name):
    # Training stops after a fixed number of steps, so the release itself varies with the processor.
    # The folds are fitted loosely, so one of their 288 rows may fall on the other side.
    slacks = {"trained on the bound": 0.03, "remedies": 0.03}
    slacks |= {"cross-validated": 1 / 280, "tuned": 1 / 140}
    for old in recorded("documents", name):
        found = differences(old, surface.document(name), (name,), slacks.get(name, 1e-4))
        assert list(found) == []


def test_analyze_prints_the_same_document(rows_file, capsys):
    printed = run_json(capsys, "analyze", rows_file)
    for old in recorded("documents", "defaults"):
        assert list(differences(old, printed)) == []


def test_inspect_prints_the_same_document(tmp_path, capsys):
    surface.table().to_csv(tmp_path / "rows.csv", index=False)
    printed = run_json(capsys, "inspect", tmp_path / "rows.csv", "--groups", "patient")
    for old in recorded("documents", "inspect"):
        assert list(differences(old, printed)) == []


@pytest.mark.parametrize("name", names_in("functions"))
def test_exported_names_and_their_parameters(name):
    for old in recorded("functions", name):
        assert_takes_the_same_calls(old, surface.functions()[name])


@each_release
@pytest.mark.slow
def test_attributes_of_results(released):
    found = surface.objects()
    wanted = [(of, name) for of, names in released["attributes"].items() for name in names]
    assert [(of, name) for of, name in wanted if not hasattr(found[of], name)] == []
    assert all(isinstance(c, specviz.Certificate) for c in found["analysis"].certificates.values())
    assert isinstance(found["paper"], specviz.PaperEstimate)


@pytest.mark.slow
def test_methods_of_results_and_their_parameters():
    methods = surface.methods()
    for name in names_in("methods"):
        for old in recorded("methods", name):
            assert_takes_the_same_calls(old, methods[name])


@pytest.mark.slow
def test_columns_of_data_frames():
    columns = surface.frame_columns()
    for name in names_in("frames"):
        for old in recorded("frames", name):
            assert set(old) <= set(columns[name]), name


@each_release
def test_flags(released):
    flags = surface.flags()
    for flag, old in released["flags"].items():
        new = flags[flag]
        assert (new["takes"], new["default"]) == (old["takes"], old["default"]), flag
        assert set(old["choices"]) <= set(new["choices"]), flag
    required = {flag for flag, new in flags.items() if new["required"]}
    commands = {flag.split()[0] for flag in released["flags"]}
    assert {f for f in required if f.split()[0] in commands} <= set(released["flags"])


@pytest.mark.parametrize("kind", ["randomized", "deployed", "deployed_gap"])
def test_figures_take_the_certificates_keys(analysis, kind):
    for draw in (figures.waterfall, figures.margin_histogram, figures.loss_by_class):
        assert draw(analysis, kind).data
    assert figures.margin_histogram(analysis, "paper formula").data


@pytest.mark.parametrize(
    ("sample", "flag"),
    [("version-1-weights.npz", "--center"), ("version-2-weights.npz", "--intercept")],
)
def test_exported_weights_keep_their_arrays(sample, flag, rows_file, tmp_path, capsys):
    flags = "--center", flag, "--ablate", "top-r", "--top-r", 6
    run_json(capsys, "analyze", rows_file, *flags, "--save-weights", tmp_path / "w.npz")
    old, new = np.load(surface.STORED / sample), np.load(tmp_path / "w.npz")
    assert {key: new[key].shape for key in old} == {key: old[key].shape for key in old}
    assert json.loads(str(old["about"])).keys() <= json.loads(str(new["about"])).keys()
    # The drawn probe's noise lies along eigenvectors, whose signs are arbitrary.
    for key in (key for key in old if key.startswith("weights") and key != "weights_drawn"):
        # Both factors carry those signs, and their product does not.
        products = (each["projection"] @ each[key][:6] for each in (old, new))
        np.testing.assert_allclose(*products, atol=2e-3)


@pytest.mark.filterwarnings("ignore:The randomized certificate")
@pytest.mark.parametrize("sample", ["version-2-weights.npz", "version-2-head-weights.npz"])
def test_stored_weights_predict_what_their_release_did(sample):
    predictions = json.loads((surface.STORED / "version-2-predictions.json").read_text())[sample]
    for certificate, expected in predictions.items():
        probe = specviz.load_probe(surface.STORED / sample, certificate or None)
        assert "".join(probe.predict(surface.X[:200])) == expected
