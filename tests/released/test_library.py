"""Programs written against a release keep working. Later releases may only add."""

import json
from pathlib import Path

import numpy as np
import pytest

import specviz
from specviz import figures
from tests.helpers import ROOT, run_json
from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("a828a66.json").read_text("utf-8"))
PROSE = {"statement", "message", "advice", "warnings"}  # may be reworded
# These follow from where a search or a fit happens to stop, which rounding can move.
INCIDENTAL = {"iterations", "beta", "nu", "scale", "theta", "tau"}
INCIDENTAL |= {"kl_mean", "kl_variance", "empirical_loss", "correction"}


def differences(old, new, path=(), slack=1e-4):
    """Where `new` lacks or changes something of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{(*path, key)} is gone"
            elif key in PROSE or key in INCIDENTAL:
                if type(new[key]) is not type(value):
                    yield f"{(*path, key)} has another type"
            elif key == "diagnoses":  # further causes may join
                own = {each["cause"]: each for each in new[key]}
                yield from differences({each["cause"]: each for each in value}, own, (*path, key))
            else:
                yield from differences(value, new[key], (*path, key), slack)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index), slack)
    elif new != (pytest.approx(old, rel=2e-3, abs=slack) if isinstance(old, float) else old):
        yield f"{path} was {old} and is {new}"


def test_the_comparison_of_documents_sees_losses_and_changes_but_not_additions():
    old = {"a": [{"bound": 0.5}], "nu": 1.0}
    assert not list(differences(old, {"a": [{"bound": 0.5, "more": 1}], "nu": 2.0, "b": 0}))
    assert len(list(differences(old, {"a": [{"bound": 0.51}]}))) == 2


@pytest.mark.parametrize("name", RELEASED["documents"])
@pytest.mark.slow
def test_json_keys_and_values(name):
    # Training stops after a fixed number of steps, so the release itself varies with the processor.
    # The folds are fitted loosely, so one of their 288 rows may fall on the other side.
    slack = {"trained on the bound": 0.03, "cross-validated": 1 / 280}.get(name, 1e-4)
    document = surface.RESULTS[name]().to_dict()
    assert list(differences(RELEASED["documents"][name], document, slack=slack)) == []


def test_the_command_prints_the_same_document(tmp_path, capsys):
    np.savez(tmp_path / "rows.npz", features=surface.X, labels=surface.Y)
    printed = run_json(capsys, "analyze", tmp_path / "rows.npz")
    assert list(differences(RELEASED["documents"]["defaults"], printed)) == []


@pytest.mark.parametrize("name", RELEASED["functions"])
def test_exported_names_and_their_parameters(name):
    old, new = RELEASED["functions"][name], surface.functions()[name]
    by_position = [each for each in old if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert new[: len(by_position)] == by_position
    assert [each for each in old if each not in new] == []
    added = [each for each in new if each not in old and each[1] != "VAR_KEYWORD"]
    assert [each for each in added if each[2] is None] == []  # newly required


@pytest.mark.slow
def test_attributes_of_results():
    found = surface.objects()
    wanted = [(of, name) for of, names in RELEASED["attributes"].items() for name in names]
    assert [(of, name) for of, name in wanted if not hasattr(found[of], name)] == []
    assert all(isinstance(c, specviz.Certificate) for c in found["analysis"].certificates.values())
    assert isinstance(found["paper"], specviz.PaperEstimate)


def test_flags():
    flags = surface.flags()
    for flag, old in RELEASED["flags"].items():
        new = flags[flag]
        assert (new["takes"], new["default"]) == (old["takes"], old["default"]), flag
        assert set(old["choices"]) <= set(new["choices"]), flag
    required = {flag for flag, new in flags.items() if new["required"]}
    commands = {flag.split()[0] for flag in RELEASED["flags"]}
    assert {f for f in required if f.split()[0] in commands} <= set(RELEASED["flags"])


@pytest.mark.parametrize("kind", ["randomized", "deployed", "deployed_gap"])
def test_figures_take_the_certificates_keys(analysis, kind):
    for draw in (figures.waterfall, figures.margin_histogram, figures.loss_by_class):
        assert draw(analysis, kind).data
    assert figures.margin_histogram(analysis, "paper formula").data


def test_exported_weights_keep_their_arrays(tmp_path, capsys):
    np.savez(tmp_path / "rows.npz", features=surface.X, labels=surface.Y)
    flags = "--center", "--ablate", "top-r", "--top-r", 6, "--save-weights", tmp_path / "w.npz"
    run_json(capsys, "analyze", tmp_path / "rows.npz", *flags)
    old, new = np.load(ROOT / "tests/stored/version-1-weights.npz"), np.load(tmp_path / "w.npz")
    assert {key: new[key].shape for key in old} == {key: old[key].shape for key in old}
    assert json.loads(str(old["about"])).keys() <= json.loads(str(new["about"])).keys()
    for key in (key for key in old if key.startswith("weights_")):
        # Both factors carry the arbitrary signs of eigenvectors, and their product does not.
        products = (each["projection"] @ each[key] for each in (old, new))
        np.testing.assert_allclose(*products, atol=2e-3)
