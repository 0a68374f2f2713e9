"""The split and the class that a file's folders give it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from specviz.data.names import SPLIT_OF, split_in
from specviz.data.plausibility import check_class_folders
from specviz.errors import InputError
from specviz.text import option

ALL_LEVELS = "all"
_Folder = tuple[str, ...]


def classes_of_folders(
    paths: Sequence[str], level: str | None = None, is_strict: bool = True
) -> tuple[list[str], list[str]]:
    """The class is the folder that tells files apart. `level` counts those that do from 1.

    Where several levels could be meant, it is refused if `is_strict`, and else the first is taken.
    """
    own = [tuple(path.split("/")[:-1]) for path in paths]
    folders = sorted(set(own))
    split_of = _splits(folders)
    by_split: dict[str, dict[_Folder, _Folder]] = defaultdict(dict)
    for folder in folders:
        by_split[split_of[folder][0]][folder] = split_of[folder][1]
    inner = {split: _without_wrappers(below) for split, below in by_split.items()}
    known = {name for below in inner.values() for parts in below.values() for name in parts}
    telling: dict[_Folder, _Folder] = {}
    for split, below in inner.items():
        for folder, parts in below.items():
            if not split and len(inner) > 1:  # it lies outside every split
                telling[folder] = ()
            elif len(below) > 1:
                telling[folder] = parts
            else:  # a split's single folder is a class if other splits have it too
                telling[folder] = tuple(name for name in split_of[folder][1] if name in known)
    name_of = _class_names(set(telling.values()), level, is_strict)
    if is_strict and level is None:
        check_class_folders(name_of.values())
    names = [name_of[telling[folder]] for folder in own]
    names = ["" if SPLIT_OF.get(name.casefold()) == "prior" else name for name in names]
    return [split_of[folder][0] for folder in own], names


def _splits(folders: list[_Folder]) -> dict[_Folder, tuple[str, _Folder]]:
    """Each folder's split, and its path without that."""
    inside = _without_wrappers({folder: folder for folder in folders})
    for depth in range(max(map(len, inside.values()))):
        names = {parts[depth] for parts in inside.values() if len(parts) > depth}
        found = {name: SPLIT_OF.get(name.casefold(), "") for name in names}
        if len(set(map(split_in, names)) - {""}) > 1:  # such as seg_train and seg_test
            found = {name: split_in(name) for name in names}
        # Beside "bus", a folder "train" is a class, unless it has class folders of its own.
        has_classes = depth == 0 and any(len(p) > 1 and found[p[0]] for p in inside.values())
        is_only_splits = all(found.values()) and (
            len(names) == len(set(found.values())) or depth == 0
        )
        if has_classes or is_only_splits:
            return {
                folder: (found[parts[depth]], parts[:depth] + parts[depth + 1 :])
                if len(parts) > depth
                else ("", parts)
                for folder, parts in inside.items()
            }
    return {folder: ("", parts) for folder, parts in inside.items()}


def _without_wrappers(paths: dict[_Folder, _Folder]) -> dict[_Folder, _Folder]:
    """Leave out the first and last folders for as long as all share them."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(paths.values()) and len({parts[end] for parts in paths.values()}) == 1:
            paths = {folder: parts[rest] for folder, parts in paths.items()}
    return paths


def _class_names(folders: set[_Folder], level: str | None, is_strict: bool) -> dict[_Folder, str]:
    if level == ALL_LEVELS:
        return {parts: "/".join(parts) for parts in folders}
    deepest = max(map(len, folders))
    if level is not None and not (level.isdecimal() and 1 <= int(level) <= deepest):
        raise InputError(
            f"The class level must be {ALL_LEVELS} or from 1 to {deepest}, not {level}."
        )
    nested = sorted(parts for parts in folders if len(parts) > 1)
    if level is None and nested:
        if all(
            len(parts) > 1
            and len(parts[0]) == 1
            and parts[1].casefold().startswith(parts[0].casefold())
            for parts in folders - {()}
        ):
            return {parts: "/".join(parts[1:]) for parts in folders}  # filed under their initials
        if is_strict and _is_in_doubt(folders - {()}):
            outer, inner, *_ = nested[0]
            raise InputError(
                f"The folders are nested, as in {outer}/{inner}, so the classes could be at "
                f"level 1 ({outer}), at level 2 ({inner}), or {ALL_LEVELS} levels together. "
                "Choose one (" + option("class_level") + ")."
            )
    at = int(level or 1) - 1
    return {parts: parts[at] if len(parts) > at else "" for parts in folders}


def _is_in_doubt(folders: set[_Folder]) -> bool:
    """Not where outer folders hold files themselves, or just one folder each, or numbered ones."""
    outer = {parts[0] for parts in folders}
    pairs = {parts[:2] for parts in folders}
    if any(len(parts) == 1 for parts in folders) or len(pairs) == len(outer):
        return False
    inner = [name for _, name in pairs]
    are_serial = len(set(inner)) == len(inner) and all(re.search(r"\d$", name) for name in inner)
    return not are_serial or all(re.search(r"\d$", name) for name in outer)
