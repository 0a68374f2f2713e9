"""The user's feature sets under SPECVIZ_HOME: stored copies, and links to files elsewhere."""

import json
import os
import re
import shutil
import threading
from pathlib import Path
from typing import Any

from specviz.data import store
from specviz.data.atomic import write_json
from specviz.data.featureset import FeatureSet
from specviz.data.home import home_folder
from specviz.data.load import load
from specviz.errors import InputError

_LINK = "link.json"
_LINK_VERSION = 1
_claiming = threading.Lock()


def names() -> list[str]:
    root = home_folder("library")
    folders = sorted(root.iterdir()) if root.is_dir() else []
    return [f.name for f in folders if store.is_stored_folder(f) or (f / _LINK).is_file()]


def claim(wanted: str) -> Path:
    """An empty folder for a new entry. A name that is taken gets a number: nothing is replaced."""
    safe = re.sub(r"[^\w +=(),.-]", "_", wanted).strip(". ")[:80] or "features"
    safe = re.sub(r"\.(npz|partial)$", r"_\1", safe, flags=re.IGNORECASE)
    root = home_folder("library")
    with _claiming:
        root.mkdir(parents=True, exist_ok=True)
        folder, number = root / safe, 1
        while folder.exists():
            number += 1
            folder = root / f"{safe} ({number})"
        folder.mkdir()
    return folder


def add_copy(feature_set: FeatureSet, name: str) -> str:
    folder = claim(name)
    try:
        store.save(feature_set, folder)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"The library could not be written to: {error.strerror}.") from None
    return folder.name


def add_link(name: str, options: dict[str, Any]) -> str:
    """Remember the arguments of `load`, so that a large file is mapped where it lies."""
    folder = claim(name)
    write_json(folder / _LINK, {"version": _LINK_VERSION, "load": options})
    return folder.name


def open_entry(name: str) -> FeatureSet:
    folder = _folder(name)
    options = _link(folder)
    return load(folder) if options is None else load(**options)


def stamp(name: str) -> tuple[tuple[str, int, int], ...]:
    """Changes whenever a file behind the entry does."""
    folder = _folder(name)
    linked = [Path(value) for value in (_link(folder) or {}).values() if os.path.isabs(value)]
    files = [f for path in (folder, *linked) for f in (path.iterdir() if path.is_dir() else [path])]
    return tuple((str(f), f.stat().st_mtime_ns, f.stat().st_size) for f in files if f.is_file())


def remove(name: str) -> None:
    """Delete the entry. The files that a link points to are left alone."""
    shutil.rmtree(_folder(name))


def _folder(name: str) -> Path:
    if name not in names():
        raise InputError(f"The library has no feature set named {name}.")
    return home_folder("library") / name


def _link(folder: Path) -> dict[str, Any] | None:
    if not (folder / _LINK).is_file():
        return None
    try:
        return dict(json.loads((folder / _LINK).read_text())["load"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"The library's link {folder.name} is damaged; add it again.") from None
