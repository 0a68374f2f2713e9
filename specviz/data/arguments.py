"""The feature sets that the arguments of the Python functions stand for."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from specviz.data import library
from specviz.data.decision import Choices
from specviz.data.featureset import FeatureSet
from specviz.data.listing import is_location, sets_in
from specviz.data.load import from_arrays, load
from specviz.errors import InputError


def take_choices(keywords: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords about reading out of `keywords`, which leaves the settings."""
    return {each.name: keywords.pop(each.name) for each in fields(Choices) if each.name in keywords}


def one_set(
    source: Any, labels: Any = None, test: Any = None, prior: Any = None, **reading: Any
) -> FeatureSet:
    """`reading` holds the groups and the fields of `Choices`."""
    if not isinstance(source, FeatureSet) and not is_location(source):
        return from_arrays(source, labels, test, prior, **reading)
    if any(more is not None for more in (labels, test, prior)):
        raise InputError("For files, give labels, test and prior to specviz.load.")
    source = library.resolved(source)
    chosen = {name for name, value in reading.items() if value is not None}
    if isinstance(source, FeatureSet) and (late := chosen - {"groups", "groups_key", "join"}):
        raise InputError(f"{source.name} is read already; give {min(late)} to specviz.load.")
    return source if isinstance(source, FeatureSet) and not chosen else load(source, **reading)


def several_sets(sources: Any, noun: str, **reading: Any) -> tuple[list[FeatureSet], list[str]]:
    """The sets of a list, a dict or a folder, and where each came from."""
    if is_location(sources) and len(inside := sets_in(sources)) > 1:
        sources = inside
    if isinstance(sources, str | os.PathLike | FeatureSet) or hasattr(sources, "shape"):
        raise InputError(f"Give the {noun}s in a list, or by name in a dict.")
    if isinstance(sources, Mapping):
        origins = [str(name) for name in sources]
        given = list(sources.values())
    else:
        given = [each for source in sources for each in sets_in(source)]
        origins = [
            os.fspath(each) if is_location(each) else f"{noun} {place}"
            for place, each in enumerate(given, 1)
        ]
    if not given:
        raise InputError("There is nothing to compare.")
    sets = [named_set(*pair, **reading) for pair in zip(given, origins, strict=True)]
    if isinstance(sources, Mapping):
        sets = [replace(each, name=name) for each, name in zip(sets, origins, strict=True)]
    return sets, origins


def named_set(source: Any, name: str, **reading: Any) -> FeatureSet:
    """One of several. `name` serves if it has none of its own."""
    if isinstance(source, FeatureSet) or is_location(source):
        return one_set(source, **reading)
    try:
        return replace(one_set(*(source if is_pair(source) else [source]), **reading), name=name)
    except InputError as error:
        raise InputError(f"In {name}: " + error.message) from None


def is_pair(source: Any) -> bool:
    """Whether it is `(features, labels)`, and not two sets."""
    if not isinstance(source, tuple | list) or len(source) != 2 or isinstance(source[0], tuple):
        return False
    first, second = source
    has_shapes = hasattr(first, "shape") and (isinstance(source, tuple) or np.ndim(second) < 2)
    return has_shapes or (isinstance(first, list) and isinstance(source, tuple))
