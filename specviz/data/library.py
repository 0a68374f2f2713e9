"""The user's feature sets under SPECVIZ_HOME: stored copies, and links to files elsewhere."""

import json
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from specviz.data import store
from specviz.data.atomic import write_json
from specviz.data.featureset import FeatureSet
from specviz.data.home import home_folder
from specviz.data.load import load
from specviz.errors import InputError

PREFIX = "library:"
_LINK = "link.json"
_LINK_VERSION = 1
_adding = threading.Lock()


def names() -> list[str]:
    root = home_folder("library")
    folders = sorted(root.glob("[!.]*"))
    return [f.name for f in folders if store.is_stored_folder(f) or (f / _LINK).is_file()]


def claim(wanted: str) -> Path:
    """An empty folder for a new entry. A name that is taken gets a number: nothing is replaced."""
    safe = _safe(wanted)
    root = home_folder("library")
    root.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = root / (safe if number == 1 else f"{safe} ({number})")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def folder_for(name: str) -> Path:
    """Where the entry lies that first claimed this name, whether or not there is one."""
    return home_folder("library") / _safe(name)


def _safe(name: str) -> str:
    safe = re.sub(r"[^\w +=(),.-]", "_", name).strip(". ")[:80] or "features"
    return re.sub(r"\.(npz|partial)$", r"_\1", safe, flags=re.IGNORECASE)


def _add_once(name: str, is_same: Callable[[Path], bool], add: Callable[[], str]) -> str:
    """The same thing under the same name, as from a double click, is not added again."""
    with _adding:
        with suppress(InputError):
            if is_same(_folder(_safe(name))):
                return _safe(name)
        return add()


def add_copy(feature_set: FeatureSet, name: str) -> str:
    def is_same(folder: Path) -> bool:
        return store.is_stored_folder(folder) and _identity(load(folder)) == _identity(feature_set)

    return _add_once(name, is_same, lambda: _copy(feature_set, name))


def _identity(found: FeatureSet) -> tuple[Any, ...]:
    return found.digest, found.columns, found.reordered, found.caveats, list(found.possible_groups)


def _copy(feature_set: FeatureSet, name: str) -> str:
    """It is written beside the library first, so that a copy that is killed takes no name."""
    remove_killed_copies()
    draft = home_folder("library") / f".draft-{uuid.uuid4().hex}"
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{draft}.lock"):
            store.save(feature_set, draft)
            return _moved(draft, name)
    except OSError as error:
        raise InputError(
            f"The library in {draft.parent} could not be written to: {error.strerror}."
        ) from None
    finally:
        remove_killed_copies()


def remove_killed_copies() -> None:
    for draft in home_folder("library").glob(".draft-*"):
        with suppress(Timeout, OSError):
            if draft.is_dir():
                with FileLock(f"{draft}.lock", timeout=0):
                    shutil.rmtree(draft)
            elif not draft.with_suffix("").exists() and time.time() - draft.stat().st_mtime > 60:
                draft.unlink()


def rename(name: str, wanted: str) -> str:
    return name if wanted == name else _moved(_folder(name), wanted)


def _moved(folder: Path, name: str) -> str:
    """File by file, and last the one that marks an entry as whole."""
    target = claim(name)
    for file in sorted(folder.iterdir(), key=lambda file: file.name in (store.MANIFEST, _LINK)):
        file.rename(target / file.name)
    folder.rmdir()
    return target.name


def add_link(name: str, options: dict[str, Any]) -> str:
    """Remember the arguments of `load`, so that a large file is mapped where it lies."""

    def add() -> str:
        folder = claim(name)
        write_json(folder / _LINK, {"version": _LINK_VERSION, "load": options})
        return folder.name

    return _add_once(name, lambda folder: _link(folder) == options, add)


def open_entry(name: str) -> FeatureSet:
    folder = _folder(name)
    options = _link(folder)
    # Whoever added the link has seen its classes, so their spellings are not asked about again.
    return load(folder) if options is None else load(**{"spellings": "keep"} | options)


def resolved(source: Any) -> Any:
    """The set behind `library:NAME`. Any other source is left as it is."""
    if not isinstance(source, str) or not source.startswith(PREFIX):
        return source
    name = source.removeprefix(PREFIX)
    return replace(open_entry(name), name=name)


def paths_of(name: str) -> list[Path]:
    """The entry's own folder, and then what it links to."""
    folder = _folder(name)
    linked = [value for value in (_link(folder) or {}).values() if os.path.isabs(value)]
    return [folder, *map(Path, linked)]


def stamp(name: str) -> tuple[tuple[str, int, int], ...]:
    """Changes whenever a file behind the entry does."""
    return stamp_of(paths_of(name))


def stamp_of(paths: Iterable[Path | str]) -> tuple[tuple[str, int, int], ...]:
    """Of these files, and of what lies at the top of these folders and of their subfolders."""
    found = [
        each
        for path in map(Path, paths)
        for each in (path, *path.glob("*"), *islice(path.glob("*/*"), 1000))
    ]
    return tuple((str(f), f.stat().st_mtime_ns, f.stat().st_size) for f in found if f.exists())


def remove(name: str) -> None:
    """Delete the entry. The files that a link points to are left alone."""
    try:
        shutil.rmtree(_folder(name))
    except PermissionError:
        raise InputError(f"{name} is in use or protected, so it cannot be removed now.") from None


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
