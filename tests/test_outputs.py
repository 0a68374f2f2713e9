"""An output replaces no input and no other output, and is checked before the work."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from specviz.cli import main
from specviz.data import library, store
from specviz.data.atomic import write_json
from specviz.data.load import from_arrays
from specviz.studies.workbench import Workbench
from tests.helpers import blobs


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, labels = blobs(200, 8, 2)
    for name in ("in", "other"):
        np.savez(f"{name}.npz", features=rows, labels=labels)
    np.savez("head.npz", weight=np.eye(2, 8), bias=np.zeros(2))
    np.save("rows.npy", rows)
    np.savetxt("labels.csv", labels, "%d")
    for folder in ("run", "deep/train"):
        Path(folder).mkdir(parents=True)
        np.save(f"{folder}/features.npy", rows)
        np.save(f"{folder}/labels.npy", labels)
    for name in ("a", "b"):
        store.save(from_arrays(rows, labels), Path("sets", name))
    Path("soft.npz").symlink_to("in.npz")
    Path("hard.npz").hardlink_to("in.npz")
    Path("outside.npy").hardlink_to("run/labels.npy")
    Path("ahead.html").symlink_to("new")
    library.add_copy(from_arrays(rows, labels), "copied")
    link = {"path": str(tmp_path / "rows.npy"), "labels": str(tmp_path / "labels.csv")}
    library.add_link("linked", link)


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def refusal(command, capsys, monkeypatch):
    monkeypatch.setattr(Workbench, "__init__", lambda *_, **__: pytest.fail("the work began"))
    before = contents()
    assert main(command.split()) == 2
    assert contents() == before
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "analyze in.npz --save-weights in.npz",
        "analyze in.npz --save-weights run/../in.npz",
        "analyze in.npz --save-weights soft.npz",
        "analyze soft.npz --save-weights in.npz",
        "analyze in.npz --save-weights hard.npz",
        "analyze rows.npy --labels labels.csv --report labels.csv",
        "analyze in.npz --test other.npz --report other.npz",
        "analyze in.npz --test rows.npy --test-labels labels.csv --report labels.csv",
        "analyze in.npz --prior rows.npy --report rows.npy",
        "analyze in.npz --groups labels.csv --report labels.csv",
        "analyze in.npz --head head.npz --save-weights head.npz",
        "analyze run --save-weights run/labels.npy",
        "analyze run --save-weights outside.npy",
        "analyze deep --report deep/train/features.npy",
        "analyze sets/a --save-weights sets/a/rows.npz",
        "analyze library:copied --report home/library/copied/manifest.json",
        "analyze library:linked --report labels.csv",
        "analyze library:linked --report home/library/linked/link.json",
        "compare in.npz other.npz --report other.npz",
        "compare sets --report sets/b/features.npy",
        "shift in.npz other.npz --report in.npz",
        "shift in.npz library:linked --report rows.npy",
    ],
)
def test_an_input_is_never_replaced(command, capsys, monkeypatch):
    assert "is one of the inputs" in refusal(command, capsys, monkeypatch)


@pytest.mark.parametrize("report", ["new", "run/../new", "ahead.html"])
def test_two_outputs_cannot_share_a_file(report, capsys, monkeypatch):
    command = f"analyze in.npz --report {report} --save-weights new"
    assert "would both be written" in refusal(command, capsys, monkeypatch)


@pytest.mark.slow
def test_an_output_cannot_share_a_file_with_what_is_printed():
    command = [sys.executable, "-m", "specviz", "analyze", "in.npz", "--json", "--report", "out"]
    with Path("out").open("w") as out:
        run = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 2 and "printed result" in run.stderr


@pytest.mark.parametrize("report", ["lost.html", "x" * 250, "locked/report.html", "kept.html"])
def test_what_cannot_be_written_is_refused_before_the_work(report, capsys, monkeypatch):
    Path("lost.html").symlink_to("no/folder/report.html")
    Path("locked").mkdir(0o500)
    Path("kept.html").touch(0o400)
    if report in ("locked/report.html", "kept.html") and os.access("locked", os.W_OK):
        pytest.skip("permissions do not bind this user")
    assert "cannot be written" in refusal(f"analyze in.npz --report {report}", capsys, monkeypatch)


@pytest.mark.parametrize(
    "command",
    [
        "analyze run --report run/report.html",
        "analyze run --save-weights run/results/probe.npz",
        "analyze sets/a --save-weights sets/a/probe.npz",
    ],
)
def test_an_earlier_output_beside_the_inputs_is_replaced(command):
    Path("run/results").mkdir()
    output = Path(command.split()[-1])
    output.write_text("earlier")
    assert main(command.split()) == 0
    assert output.stat().st_size > 1000


def test_a_link_is_followed_and_a_private_file_stays_private():
    Path("new").touch(0o600)
    write_json(Path("ahead.html"), 7)
    assert Path("ahead.html").is_symlink() and Path("new").read_text() == "7"
    assert stat.S_IMODE(Path("new").stat().st_mode) == 0o600


def test_a_pipe_is_written_to():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDWR), "rb") as pipe:
        assert main(["analyze", "in.npz", "--save-weights", "pipe"]) == 0
        assert Path("pipe").is_fifo()
        assert pipe.read(2) == b"PK"
