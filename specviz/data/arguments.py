"""The feature sets that the arguments of the Python functions stand for."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from specviz.data import library
from specviz.data.featureset import FeatureSet
from specviz.data.keywords import CHOICES
from specviz.data.listing import is_location, sets_in
from specviz.data.load import from_arrays, load
from specviz.errors import InputError


def take_choices(keywords: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords about reading out of `keywords`, which leaves the settings."""
    return {name: keywords.pop(name) for name in CHOICES if name in keywords}


def one_set(
    source: Any, labels: Any = None, test: Any = None, prior: Any = None, **reading: Any
) -> FeatureSet:
    """`reading` holds the groups and the fields of `Choices`."""
    if not isinstance(source, FeatureSet) and not is_location(source):
        return from_arrays(source, labels, test, prior, **reading)
    if any(more is not None for more in (labels, test, prior)):
        raise InputError("For files, give labels, test and prior to specviz.load.")
    source = library.resolved(source)
    if isinstance(source, FeatureSet):
        chosen = {name for name, value in reading.items() if value is not None}
        if not chosen:
            return source
        too_late = chosen - {"groups", "groups_key", "join"}
        if too_late:
            name = min(too_late)
            raise InputError(f"{source.name} is read already; give {name} to specviz.load.")
    return load(source, **reading)


def several_sets(sources: Any, noun: str, **reading: Any) -> tuple[list[FeatureSet], list[str]]:
    """The sets of a list, a dict or a folder, and where each came from."""
    if is_location(sources):
        inside = sets_in(sources)
        if len(inside) > 1:
            sources = inside
    if isinstance(sources, str | os.PathLike | FeatureSet) or hasattr(sources, "shape"):
        raise InputError(f"Give the {noun}s in a list, or by name in a dict.")
    sets, origins = [], []
    if isinstance(sources, Mapping):
        for name, source in sources.items():
            origins.append(str(name))
            sets.append(replace(named_set(source, str(name), **reading), name=str(name)))
    else:
        given = [each for source in sources for each in sets_in(source)]
        for place, source in enumerate(given, 1):
            origin = os.fspath(source) if is_location(source) else f"{noun} {place}"
            origins.append(origin)
            sets.append(named_set(source, origin, **reading))
    if not sets:
        raise InputError("There is nothing to compare.")
    return sets, origins


def named_set(source: Any, name: str, labels: Any = None, **reading: Any) -> FeatureSet:
    """One of several. `name` serves if it has none of its own."""
    if isinstance(source, FeatureSet) or is_location(source):
        return one_set(source, labels, **reading)
    if is_pair(source):
        if labels is not None:
            raise InputError(f"There are labels for all the sets, but {name} has its own too.")
        source, labels = source
    try:
        return replace(one_set(source, labels, **reading), name=name)
    except InputError as error:
        raise InputError(f"In {name}: " + error.message) from None


def is_pair(source: Any) -> bool:
    """Whether it is `(features, labels)`, and not two sets."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    first, second = source
    if isinstance(source, tuple):
        return hasattr(first, "shape") or isinstance(first, list)
    return hasattr(first, "shape") and np.ndim(second) < 2
