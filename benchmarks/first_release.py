"""The first release, taken from this repository's history, as a baseline."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

from benchmarks.measure import report

COMMIT = "a828a66"
REPOSITORY = Path(__file__).parent.parent


def unpacked(scratch: Path) -> Path | None:
    """The folder that holds its files. Without them it says so, and other benchmarks go on."""
    if shutil.which("git") is None:
        report(f"against {COMMIT}", "not measured, since git is not installed")
        return None
    archive = subprocess.run(["git", "archive", COMMIT], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        report(f"against {COMMIT}", "not measured, since this copy's history lacks that commit")
        return None
    folder = scratch / COMMIT
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
