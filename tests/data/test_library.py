import errno
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import specviz
from specviz.cli import main
from specviz.data import library, store
from specviz.data.home import home_folder
from specviz.data.load import from_arrays
from tests.helpers import blobs

ROWS, LABELS = blobs(60, 5, 3)
SET = from_arrays(ROWS, np.array(["a", "b", "c"])[LABELS])


def test_a_stored_folder_without_its_manifest_is_refused(tmp_path):
    store.save(SET, tmp_path / "set")
    (tmp_path / "set" / store.MANIFEST).unlink()
    with pytest.raises(specviz.InputError, match="lost its manifest"):
        specviz.load(tmp_path / "set")


@pytest.mark.slow
def test_a_killed_copy_takes_no_name_and_is_cleared_away():
    code = (
        "import os, numpy; from specviz.data import library, load; os.fsync = lambda _: "
        "os._exit(9);library.add_copy(load.from_arrays(numpy.eye(3)), 'mine')"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert list(home_folder("library").rglob("*.tmp")) and not library.names()
    assert library.add_copy(SET, "mine") == "mine"
    assert not list(home_folder("library").rglob("*.tmp"))


@pytest.mark.slow
def test_processes_that_want_one_name_each_get_their_own():
    with ProcessPoolExecutor(4) as pool:
        assert len(set(pool.map(library.claim, ["mine"] * 200))) == 200


def test_renaming_keeps_the_set_and_replaces_no_other():
    for name in ("old", "taken"):
        library.add_copy(SET, name)
    assert library.rename("old", "taken") == "taken (2)"
    assert library.names() == ["taken", "taken (2)"]
    assert library.open_entry("taken (2)").digest == SET.digest


def test_a_name_that_is_not_utf_8_and_a_full_disk(tmp_path, monkeypatch, capsys):
    file, report = tmp_path / os.fsdecode(b"caf\xe9.npz"), tmp_path / "report.html"
    np.savez(file, features=ROWS, labels=LABELS)
    arguments = ["analyze", str(file), "--report", str(report)]
    assert main(arguments) == 0 and "caf\ufffd" in report.read_text("utf-8")

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert main(arguments) == 2 and f"{report}: No space" in capsys.readouterr().err


def test_too_little_memory_is_told_with_the_width(monkeypatch):
    def fail(matrix):
        raise MemoryError

    monkeypatch.setattr(np.linalg, "eigvalsh", fail)
    for labels in (LABELS, None):
        with pytest.raises(specviz.InputError, match=r"too little memory.*5 features"):
            specviz.analyze(ROWS, labels)
