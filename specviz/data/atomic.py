"""Writes that either happen whole or leave the old file alone."""

import glob
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk.

    A symbolic link is followed, and a file keeps its permissions. A pipe or device is written to.
    """
    if is_stream(path):
        with path.open("wb") as file:
            yield file
        return
    target, draft = _target_and_draft(path)
    try:
        with draft.open("wb") as file:
            with suppress(OSError):  # the file is new, or its disk has no permissions
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


def try_writing(path: Path) -> None:
    """Raise the error that `atomic_file` would meet on opening, and change nothing."""
    if not is_stream(path):
        _, draft = _target_and_draft(path)
        draft.touch()
        draft.unlink()


def _target_and_draft(path: Path) -> tuple[Path, Path]:
    target = Path(os.path.realpath(path))
    return target, target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")


def remove_drafts(path: Path) -> None:
    """Delete what killed writers of `path` left behind. No writer of it may be running."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.????????.tmp"):
        draft.unlink()


def write_json(path: Path, document: Any) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(document, indent=1, allow_nan=False).encode())
