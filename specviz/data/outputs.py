"""Checks, before any work, that each output can be written and would replace nothing in use."""

import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from specviz.data import demo, library, store
from specviz.data.atomic import is_stream, try_writing
from specviz.data.listing import list_source, sets_in
from specviz.data.names import is_hidden
from specviz.errors import InputError


def check_outputs(outputs: Mapping[str, Path], sources: Iterable[str]) -> None:
    """`outputs` are named by what they hold. `sources` are the files, folders and sets to read."""
    for path in outputs.values():
        _check_writable(path)
    files = {what: path for what, path in outputs.items() if not is_stream(path)}
    for (what, path), (other, other_path) in combinations(files.items(), 2):
        if is_same_file(path, other_path):
            raise InputError(
                f"The {what} and the {other} would both be written to {path}. Give each a file of "
                "its own."
            )
    inputs = [path for source in sources for path in _behind(source)]
    for what, path in files.items():
        if path.exists() and any(_is_read(path, each) for each in inputs):
            raise InputError(
                f"{path} is one of the inputs, and the {what} would replace it. Choose another "
                f"file for the {what}."
            )


def is_same_file(one: Path, other: Path) -> bool:
    """Through symbolic and hard links, and whether or not they exist yet."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def _check_writable(path: Path) -> None:
    try:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: it is a folder, or its folder is missing.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} cannot be written: it is write-protected.")
        try_writing(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _behind(source: str) -> list[Path]:
    if source.startswith(library.PREFIX):
        folder, *linked = library.paths_of(source.removeprefix(library.PREFIX))
        return [*folder.iterdir(), *(path for each in linked for path in _behind(str(each)))]
    if source.startswith(demo.PREFIX):
        return [demo.demo_path(source)]
    return [Path(each).expanduser() for each in sets_in(source)]


def _is_read(file: Path, source: Path) -> bool:
    """Whether reading `source` reads `file`. An earlier report in the same folder is not read."""
    if not source.is_dir():
        return is_same_file(file, source)
    if store.is_stored_folder(source):
        return any(is_same_file(file, source / name) for name in store.FILES)
    top = list(source.iterdir())
    below = [each for item in top if item.is_dir() for each in item.rglob("*")]
    places = [each.relative_to(source) for each in top + below if is_same_file(file, each)]
    places = [place for place in places if not any(map(is_hidden, place.parts))]
    if not places:
        return False
    unread = list_source(source).passed_over.keys()
    return any(unread.isdisjoint({place.as_posix(), f"{place.parts[0]}/"}) for place in places)
