"""The first release, taken from this repository's history, as a baseline."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

COMMIT = "a828a66"
REPOSITORY = Path(__file__).parent.parent


def unpacked(scratch: Path) -> Path:
    """The folder that holds its files."""
    missing = f"This benchmark needs git, and a clone whose history holds the commit {COMMIT}."
    if shutil.which("git") is None:
        raise SystemExit(missing)
    archive = subprocess.run(["git", "archive", COMMIT], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"{missing}\n{archive.stderr.decode().strip()}")
    folder = scratch / COMMIT
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
