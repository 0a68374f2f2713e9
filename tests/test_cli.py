import re
import socket
import subprocess
import sys

import numpy as np
import pytest

import specviz
from specviz.cli import main
from tests.helpers import blobs, run_json

ROWS, LABELS = blobs(400, 12, 3)


@pytest.fixture
def file(tmp_path):
    np.savez(tmp_path / "mine.npz", features=ROWS, labels=LABELS)
    return tmp_path / "mine.npz"


def test_the_json_of_analyze_keeps_its_keys(file, capsys):
    document = run_json(capsys, "analyze", file, "--C", 1, "--delta", 0.01, "--seed", 3)
    top = "n_train n_prior n_test d k classes score warnings diagnoses"
    spectral = "bound empirical_loss kl_mean kl_variance beta nu scale theta"
    certificates = document["certificates"]
    for part, keys in (
        (document, top),
        (document["spectrum"], "d_eff d_eff_centered alpha"),
        (document["probe"], "C train_error test_error mean_margin converged"),
        (document["paper"], "margin_loss phi bound kl_bound"),
        (certificates["randomized"], spectral),
        (certificates["deployed"], spectral),
        *((certificates[kind], "bound") for kind in ("deployed_gap", "anchored", "holdout")),
    ):
        assert all(part[key] is not None for key in keys.split())
    assert document == specviz.analyze(ROWS, LABELS, C=1, delta=0.01, seed=3).to_dict()


@pytest.mark.slow
def test_flags_reach_the_pipeline(file, capsys, tmp_path):
    flags = "--ablate no-l2 --ablate top-r --top-r 5 --center --train-on-bound --save-weights"
    document = run_json(capsys, "analyze", file, *flags.split(), tmp_path / "w.npz")
    assert (document["d"], document["probe"]["C"]) == (5, None)
    assert document["certificates"]["deployed"]["trained_on_bound"]
    assert np.load(tmp_path / "w.npz")["projection"].shape == (12, 5)
    own = run_json(capsys, "analyze", file, "--tune", "--balanced", "--repeats", "keep")["settings"]
    assert (own["intercept"], own["balanced"], own["repeats"]) == (True, True, "keep")
    assert len(run_json(capsys, "analyze", file, "--C", "cv")["probe"]["path"]["C"]) == 11


def test_the_summary_tells_estimates_from_guarantees(capsys):
    assert main(["analyze", "demo:dinov2-small"]) == 0
    text = capsys.readouterr().out
    assert text.index("certificate") < text.index("held-out bound") < text.index("paper formula")
    assert "The paper formula, which is an estimate and not a guarantee" in text


def test_unlabelled_features(tmp_path, capsys):
    np.save(tmp_path / "x.npy", ROWS)
    document = run_json(capsys, "analyze", tmp_path / "x.npy", "--report", tmp_path / "r.html")
    assert document["spectrum"]["d_eff"] > 1 and document["certificates"] is None
    assert main(["analyze", str(tmp_path / "x.npy")]) == 0
    assert "only the spectrum" in capsys.readouterr().out


@pytest.mark.slow
def test_compare_keeps_the_order_given(file, tmp_path, capsys):
    np.savez(tmp_path / "better.npz", features=blobs(400, 12, 3, 2)[0], labels=LABELS)
    files = str(file), str(tmp_path / "better.npz")
    models = run_json(capsys, "compare", *files, "--report", tmp_path / "r.html")["models"]
    assert [model["name"] for model in models] == ["mine", "better"]
    assert list(models[0]["scores"]) == [
        "S",
        "loo",
        "logme",
        "hscore",
        "nleep",
        "pactran",
        "rankme",
        "alpha_req",
    ]
    assert models[1]["test_error"] < models[0]["test_error"]
    assert specviz.load(file).digest in (tmp_path / "r.html").read_text()
    assert main(["compare", *files]) == 0
    short = capsys.readouterr().out
    assert short.startswith("Use better.") and len(short.splitlines()) <= 25
    assert main(["compare", *files, "--details"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith(short.partition("Next:")[0])
    assert "weighted Kendall" in printed and "Kendall" not in short

    quick = run_json(
        capsys, "compare", *files, "--quick", "--ordered", "--report", tmp_path / "q.html"
    )
    assert (
        quick["recommendation"]["best"] == "better"
        and "Use <strong>better</strong>." in (tmp_path / "q.html").read_text()
    )
    for own, full in zip(quick["models"], models, strict=True):
        assert (own["tuned"], own["scores"]["S"]) == (full["tuned"], full["scores"]["S"])
        assert own["scores"]["logme"] is None


@pytest.mark.parametrize("command", ["compare", "shift"])
@pytest.mark.slow
def test_a_sets_name_cannot_steer_the_terminal(file, tmp_path, capsys, command):
    np.savez(tmp_path / "a\x1b[2Jb.npz", features=blobs(400, 12, 3, 2)[0], labels=LABELS)
    assert main([command, str(file), str(tmp_path / "a\x1b[2Jb.npz")]) == 0
    printed = "".join(capsys.readouterr())
    assert "\x1b" not in printed and r"a\x1b[2Jb" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze nowhere.npz", "no file"),
        ("analyze demo:other", "demo:dinov2-small"),
        ("analyze synthetic:d=1", "d must be from 2"),
        ("analyze demo:pixels --tune --C 1", "--tune chooses C"),
        ("analyze demo:pixels --budget 5", "between 0 and 1"),
        ("analyze demo:pixels --groups ward", "ward"),
        ("analyze demo:pixels --delta 2", "delta"),
        ("analyze demo:pixels --report no/folder/r.html", "cannot be written"),
        ("compare demo:pixels --max-labels 2", "at least 4"),
        ("extract nowhere --model pixels --out x", "no file or folder"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message, capsys):
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and message in printed.err


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 2
    assert "Try --port" in capsys.readouterr().err


@pytest.mark.slow
def test_the_library_and_the_command_import_nothing_heavy():
    script = (
        "import sys, specviz, specviz.cli; specviz.analyze('synthetic:n=200');"
        "print({'torch', 'streamlit', 'plotly', 'timm', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.slow
def test_a_certificate_in_doubt_is_marked_and_printed_after_its_reason(capsys):
    assert main(["analyze", "demo:dinov2-small", "--test", "demo:shift/noise", "--details"]) == 0
    text = capsys.readouterr().out
    answer, _, rest = text.partition("Warning: The runner-up bound and the second-probe bound are")
    assert "like the labelled test rows" in " ".join(answer.split())
    assert re.search(r"second-probe bound +[\d.]+ \(in doubt\)", rest)
    assert re.search("Near-copies +passed", text) and re.search("elsewhere +FAILED", text)


def test_a_class_name_cannot_steer_the_terminal(tmp_path, capsys):
    np.savez(tmp_path / "x.npz", features=ROWS, labels=np.array(["\x1b[2J", "b", "c"])[LABELS])
    assert main(["analyze", str(tmp_path / "x.npz"), "--details"]) == 0
    text = capsys.readouterr().out
    assert "\x1b" not in text and "\\x1b[2J" in text
