import numpy as np
import pytest

import specviz
from specviz.data.synthetic import Synthetic
from tests.helpers import blobs, run_json

ROWS, LABELS = blobs(2400, 20, 3, 3)
SOURCE, SAME = (ROWS[:1600], LABELS[:1600]), (ROWS[1600:], LABELS[1600:])
TURNED = ROWS[1600:, ::-1], LABELS[1600:]


def test_classes_are_matched_by_name():
    names, some = np.array(["a", "b", "c"])[LABELS], np.flatnonzero(LABELS[800:] > 0) + 800
    targets = {
        "same": (ROWS[800:], names[800:]),
        "subset": (ROWS[some], names[some]),
        "turned": (ROWS[800:, ::-1], names[800:]),
        "other classes": (ROWS[800:], LABELS[800:]),
        "unlabelled": ROWS[800:],
    }
    study = specviz.shift((ROWS[:800], names[:800]), targets)
    same, subset, turned, other, bare = study.targets
    assert same.shift.delta_shift < 0.1 < 0.5 < turned.shift.delta_shift
    assert (
        max(same.source_probe_error, subset.source_probe_error) < 0.02 < turned.source_probe_error
    )
    assert turned.bound == pytest.approx(same.bound, abs=1e-3)  # its own probe is as good
    assert other.source_probe_error is None and bare.analysis is None
    assert "so it is overstated" in study.warnings[-1]
    with pytest.raises(specviz.InputError, match="one encoder"):
        specviz.shift(SOURCE, ROWS[:, :5])


@pytest.mark.parametrize("size", [50, 400])
def test_the_baseline_is_what_new_unshifted_rows_read(size):
    made = Synthetic(d=40, alpha=0.7)
    fresh = [made.draw(size, stream)[0] for stream in range(1, 41)]
    frame = specviz.shift(made.draw(3000)[0], fresh).to_frame()
    for measure in ("delta_shift", "outside_mass", "d_eff", "d_eff_centered"):
        assert frame[measure].mean() == pytest.approx(frame[f"noise.{measure}"][0], rel=0.2)
    assert frame["delta_shift"].min() > 0.03 and frame["beyond_noise"].sum() <= 2


def test_the_headline_names_a_real_shift_and_not_a_small_sample():
    tiny = ROWS[1600:1604]
    calm = specviz.shift(SOURCE, {"same": SAME[0], "tiny": tiny})
    assert "of same and tiny lie no further from source" in calm.answer()
    answer = specviz.shift(SOURCE, {"tiny": tiny, "turned": TURNED[0]}).answer()
    assert "The features of turned differ from those of source" in answer


@pytest.mark.slow
def test_probes_follow_the_settings_and_the_measures_of_shift_do_not():
    settings = {"tune": True, "beta": 0.5, "prior_share": 0.3, "train_on_bound": True}
    settings |= {"all_labels": True, "test_share": 0.4}
    source, target = (SOURCE[0] + 5, SOURCE[1]), (SAME[0] + 5, SAME[1])
    (plain,), (own,) = (specviz.shift(source, target, **each).targets for each in ({}, settings))
    assert own.bound == specviz.analyze(*target, **settings).randomized.bound != plain.bound
    assert own.source_probe_error < 0.02 and own.shift.delta_shift == plain.shift.delta_shift
    assert own.d_eff_centered == pytest.approx(plain.analysis.spectrum.d_eff_centered)


def test_the_command_gives_the_functions_document_and_a_report(tmp_path, capsys):
    files = [tmp_path / f"{name}.npz" for name in ("source", "same", "turned")]
    for file, (rows, labels) in zip(files, (SOURCE, SAME, TURNED), strict=True):
        np.savez(file, features=rows, labels=labels)
    printed = run_json(capsys, "shift", *files, "--report", tmp_path / "report.html")
    assert printed == specviz.shift(files[0], files[1:]).to_dict()
    assert [target["beyond_noise"] for target in printed["targets"]] == [False, True]
    assert "turned</strong> the source" in (tmp_path / "report.html").read_text()
