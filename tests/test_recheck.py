"""The script with which a reviewer need not trust us."""

import io
import json
import re
import runpy
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import specviz
from specviz.analysis.export import certified_weights
from tests.helpers import ROOT, blobs

SCRIPT = ROOT / "docs" / "recheck.py"
ROWS, LABELS = blobs(900, 16, 4)
recheck = runpy.run_path(str(SCRIPT))["recheck"]


def files(folder, arrays, rows=ROWS, labels=LABELS):
    np.savez(folder / "w.npz", **arrays)
    np.savez(folder / "x.npz", features=rows, labels=labels)
    return str(folder / "w.npz"), str(folder / "x.npz")


def exported(analysis):
    return dict(np.load(io.BytesIO(certified_weights(analysis))))


def printed_bounds(text):
    return {kind: float(bound) for kind, bound in re.findall(r"(\w+): ([\d.]+) at delta", text)}


@cache
def centred():
    return specviz.analyze(ROWS, LABELS, center=True, ablate=["top-r"], top_r=12)


@pytest.mark.slow
def test_it_runs_on_numpy_alone_and_confirms_the_demo(tmp_path):
    demo = specviz.load("demo:dinov2-small")
    analysis = specviz.analyze(demo)
    paths = files(
        tmp_path, exported(analysis), demo.features[:], np.array(demo.classes)[demo.labels]
    )
    without_us = (
        "import runpy, sys; sys.modules.update(specviz=None, scipy=None); del sys.argv[0]; "
    )
    without_us += "runpy.run_path(sys.argv[0], run_name='__main__')"
    text = subprocess.check_output([sys.executable, "-c", without_us, SCRIPT, *paths], text=True)
    ours = {kind: analysis.certificates[kind].bound for kind in ("clusters", "drawn", "holdout")}
    assert printed_bounds(text) == pytest.approx(ours, abs=2e-4)


def test_it_confirms_fewer_rows_than_features(tmp_path, capsys):
    rows, labels = blobs(150, 200, 3)
    analysis = specviz.analyze(rows, labels)
    recheck(*files(tmp_path, exported(analysis), rows, labels))
    ours = {kind: analysis.certificates[kind].bound for kind in ("clusters", "drawn", "holdout")}
    assert printed_bounds(capsys.readouterr().out) == pytest.approx(ours, abs=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"tune": True, "delta": 0.01, "seed": 3},
        {"train_on_bound": True, "beta": 1},
        {"center": True, "ablate": ["top-r", "no-water-filling"], "top_r": 6},
        {"groups": np.arange(900) // 3},
        {"head": np.eye(4, 16)},
        {"ablate": ["top-r"], "top_r": 1},
        {"all_labels": True, "center": True},
        {"max_train": 40, "prior_share": 0.01},
    ],
)
def test_it_agrees_under_other_settings(options, tmp_path, capsys):
    analysis = specviz.analyze(ROWS, LABELS, **options)
    recheck(*files(tmp_path, exported(analysis)))
    kinds = {"clusters", "drawn", "holdout"} & analysis.certificates.keys()
    ours = {kind: analysis.certificates[kind].bound for kind in kinds}
    assert printed_bounds(capsys.readouterr().out) == pytest.approx(ours, abs=2e-4)


def lowered(kind):
    def change(saved):
        about = json.loads(str(saved["about"]))
        about["certificates"][kind]["bound"] -= 0.002
        return {"about": json.dumps(about)}

    return change


def without_wrong_test_rows(saved):
    return {"rows_test": saved["rows_test"][~centred().fitted.test.wrong]}


def with_a_far_member(saved):
    clusters = saved["naming_clusters"].copy()
    clusters[0, -1] = np.setdiff1d(clusters[-1], clusters[0])[0]
    return {"naming_clusters": clusters}


def with_infinite_weights(saved):
    weights = np.full_like(saved["weights"], np.inf)
    return {"weights": weights, "weights_holdout": weights}


TAMPERED = [
    *((lowered(kind), f"{kind} bound is too low") for kind in ("clusters", "drawn", "holdout")),
    (lambda saved: {"weights_clusters": saved["weights"]}, "not the one that its rows name"),
    (lambda saved: {"weights_drawn": saved["scale"] * saved["weights"]}, "none of the seed's"),
    (lambda saved: {"weights": -saved["weights"]}, "two fitted probes"),
    (lambda saved: {"rows_test": saved["rows_train"]}, "two roles"),
    (lambda saved: {"mean": 0.9 * saved["mean"]}, "wrong mean"),
    (lambda saved: {"projection": np.eye(16, 12)}, "wrong projection"),
    (lambda saved: {"naming_rows": saved["rows_train"][: len(saved["naming_rows"])]}, "cluster"),
    (without_wrong_test_rows, "left out for no reason"),
    (with_a_far_member, "not the rows nearest"),
    (with_infinite_weights, "not all numbers"),
]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(("change", "reason"), TAMPERED)
def test_it_rejects_a_tampered_file(change, reason, tmp_path):
    saved = exported(centred())
    with pytest.raises(SystemExit, match=f"REJECTED: .*{reason}"):
        recheck(*files(tmp_path, saved | change(saved)))


@pytest.mark.parametrize("kind", ["clusters", "drawn", "holdout"])
def test_it_rejects_a_claim_whose_weights_were_taken_out(kind, tmp_path):
    saved = exported(centred())
    del saved[f"weights_{kind}"]
    with pytest.raises(SystemExit, match=f"REJECTED: the {kind} bound has no weights"):
        recheck(*files(tmp_path, saved))


def test_it_says_that_the_train_file_alone_is_not_enough(tmp_path):
    analysis = specviz.analyze(ROWS[:600], LABELS[:600], test=(ROWS[600:], LABELS[600:]))
    with pytest.raises(SystemExit, match="all roles in one file"):
        recheck(*files(tmp_path, exported(analysis), ROWS[:600], LABELS[:600]))


def test_it_rejects_other_labels(tmp_path):
    with pytest.raises(SystemExit, match="too low"):
        recheck(*files(tmp_path, exported(centred()), labels=np.roll(LABELS, 1)))


def test_the_cluster_probe_opens_and_errs_as_stated(tmp_path):
    probe = specviz.load_probe(files(tmp_path, exported(centred()))[0], certificate="clusters")
    tested = centred().test_rows
    assert 1 - probe.score(ROWS[tested], LABELS[tested]) == pytest.approx(
        centred().clusters.own_error
    )
    assert list(probe.statements) == ["clusters"]
