"""What is recorded of the user's own weights."""

import hashlib
from pathlib import Path


def describe_weights(path: Path) -> dict[str, str]:
    hasher = hashlib.sha256()
    parts = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    for part in parts:
        with part.open("rb") as file:
            while block := file.read(1 << 20):
                hasher.update(block)
    return {"file": path.name, "sha256": hasher.hexdigest()}
