"""A linear classifier that the user already has, as the matrix that it applies to raw rows."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.data.column_matching import are_names, as_titles, places_of, sorted_on_reading
from specviz.data.decide.columns import column_sets, is_series
from specviz.data.featureset import FeatureSet
from specviz.data.labels import label_names, natural_key
from specviz.data.linear_map import WHAT_FITS, linear_map
from specviz.data.memory import frame_entries, is_pandas
from specviz.data.names import as_titled, may_name_classes, numbered_stem, plain_words
from specviz.data.readers import read_entries
from specviz.data.readers.columns import as_key
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.torch_files import as_matrix
from specviz.errors import InputError


@dataclass(frozen=True)
class Head:
    """It predicts argmax(x @ weights + bias), in the feature set's order of columns and classes."""

    digest: str
    weights: Floats = field(compare=False, repr=False)  # (d, k)
    bias: Floats = field(compare=False, repr=False)  # (k,)
    columns: tuple[str, ...] | None = field(default=None, compare=False, repr=False)
    warning: str = ""  # where its weights went by position, and that order may be the wrong one


@dataclass(frozen=True)
class GivenHead:
    """A head in its own order, with whatever names it has."""

    weight: Any  # (k, d) or (d, k)
    bias: Any = None
    classes: Any = None
    columns: Sequence[str] | None = None


def read_head(source: Any, feature_set: FeatureSet) -> Head:
    """From a fitted scikit-learn model, a torch module, a probe, (weight, bias), or a file."""
    if not feature_set.is_labelled:
        raise InputError(f"{feature_set.name} has no labels, so no head can be certified on it.")
    given = _given(source, feature_set)
    places = _column_order(given.columns, feature_set)
    weights, bias = _as_columns(given.weight, given.bias, feature_set)
    order = _class_order(given.classes, len(bias), feature_set.classes)
    weights, bias = weights[np.argsort(places)][:, order], bias[order]
    digest = hashlib.sha256(weights.tobytes() + bias.tobytes()).hexdigest()
    return Head(digest, weights, bias, feature_set.columns, _warning(given.columns, feature_set))


def _given(source: Any, feature_set: FeatureSet) -> GivenHead:
    if isinstance(source, Head):
        return GivenHead(source.weights.T, source.bias, None, source.columns)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return _from_entries(read_entries(path), path.name, feature_set)
    if isinstance(source, Mapping):  # such as a state dict
        entries = {key: Entry.of(np.asarray(as_matrix(value))) for key, value in source.items()}
        return _from_entries(entries, "The head", feature_set)
    if is_pandas(source):
        return _from_pandas(source, feature_set)
    if isinstance(source, tuple | list) and len(source) == 2:
        weight, bias = source
        if is_pandas(weight):
            return replace(_from_pandas(weight, feature_set), bias=bias)
        return GivenHead(weight, bias)
    if hasattr(source, "as_head"):
        own: GivenHead = source.as_head()
        return own
    if hasattr(source, "fit") or hasattr(source, "forward"):
        names = getattr(source, "feature_names_in_", None)
        columns = None if names is None else as_titles(names)
        weight, bias = linear_map(source, feature_set, _column_order(columns, feature_set))
        return GivenHead(weight, bias, getattr(source, "classes_", None), columns)
    return GivenHead(source)


def _column_order(columns: Sequence[str] | None, feature_set: FeatureSet) -> Ints:
    """The set's column for each input of the head."""
    if columns is None or feature_set.columns is None:
        return np.arange(feature_set.d)
    return places_of(columns, feature_set.columns, "the head", feature_set.name)


def _warning(columns: Sequence[str] | None, feature_set: FeatureSet) -> str:
    if columns is not None and feature_set.columns is None:
        return (
            "The head names its columns and the features do not, so they were taken to be in the "
            f"head's order: {', '.join(columns[:3])} and so on."
        )
    if columns is None and feature_set.reordered:
        return (
            "The head does not name its columns, so its weights went by position, but the features "
            f"{sorted_on_reading(feature_set.columns)}. Every figure is about the head applied in "
            "the sorted order. To match by name, title the weights' columns as the features' are."
        )
    return ""


def _as_columns(weight: Any, bias: Any, feature_set: FeatureSet) -> tuple[Floats, Floats]:
    try:
        matrix = np.atleast_2d(np.asarray(as_matrix(weight), dtype=float))
        offsets = None if bias is None else np.asarray(as_matrix(bias), dtype=float).reshape(-1)
    except (TypeError, ValueError):
        raise InputError(f"A {type(weight).__name__} is no head. {WHAT_FITS}") from None
    if matrix.ndim != 2 or feature_set.d not in matrix.shape:
        raise InputError(
            f"The head's weight has shape {matrix.shape}, but the features are {feature_set.d} "
            f"wide; it must be ({len(feature_set.classes)}, {feature_set.d}), a row for each class."
        )
    weights = matrix.T if matrix.shape[1] == feature_set.d else matrix
    offsets = np.zeros(weights.shape[1]) if offsets is None else offsets
    if len(offsets) != weights.shape[1]:
        raise InputError(f"The head has {weights.shape[1]} outputs but {len(offsets)} biases.")
    if not (np.isfinite(weights).all() and np.isfinite(offsets).all()):
        raise InputError("The head holds NaN or infinite values.")
    if len(offsets) == 1:  # one logit, which names the second class where it is positive
        return weights * (0, 1), offsets * (0, 1)
    return weights, offsets


def _class_order(names: Any, outputs: int, classes: Sequence[str]) -> list[int]:
    """The head's output for each of `classes`."""
    own = list(classes) if names is None else label_names(names).tolist()
    if unshared := sorted(set(own) ^ set(classes)):
        side = "head" if unshared[0] in own else "labels"
        raise InputError(f"Of the head and the labels, only the {side} know {unshared[0]!r}.")
    if outputs != len(own) or outputs != len(classes):
        raise InputError(f"The head has {outputs} outputs, and there are {len(classes)} classes.")
    return [own.index(name) for name in classes]


def _from_pandas(weight: Any, feature_set: FeatureSet) -> GivenHead:
    """The features may run across or down, and the classes the other way."""
    table = weight.to_frame().T if weight.ndim == 1 else weight
    if len(table) == feature_set.d and table.shape[1] < feature_set.d:
        if not set(as_titles(table.index)).isdisjoint(feature_set.columns or ()):
            table = table.T
        elif table.shape[1] <= len(feature_set.classes):
            return GivenHead(table)
    if not are_names(as_titles(table.columns)):
        return GivenHead(table)
    entries = frame_entries(table.reset_index(drop=True), "the head")
    given = _from_entries(entries, "The head", feature_set)
    if given.classes is None and set(as_titles(table.index)) == set(feature_set.classes):
        return replace(given, classes=np.array(as_titles(table.index)))
    return given


def _from_entries(entries: Entries, name: str, feature_set: FeatureSet) -> GivenHead:
    # A feature may be titled "b" or "class", so the features' own titles come first.
    known = {as_key(title) for title in feature_set.columns or ()}
    named = [key for key, entry in entries.items() if entry.is_column and key in known]
    rest = [key for key in entries if key not in named]
    biases = [key for key in rest if plain_words(key)[-1:] in (["bias"], ["b"], ["intercept"])]
    names = [key for key in rest if may_name_classes(key) or plain_words(key) == ["class"]]
    for key in [*biases, *(key for key in rest if numbered_stem(key) == "weight")]:
        if not entries[key].is_numeric:
            raise InputError(f"In {name}, {key!r} holds something that is not a number.")
    others = [key for key in rest if key not in (*biases, *names) and entries[key].is_numeric]
    series = sorted((key for key in others if numbered_stem(key) == "weight"), key=natural_key)
    if named:
        stems = {numbered_stem(key) for key in named} - {None}
        sets = [named + [key for key in others if numbered_stem(key) in stems]]
    elif series:
        sets = [series]
    else:
        sets = column_sets(entries, {*biases, *names}, has_labels=True)
    others = [
        key
        for key in others
        if entries[key].shape and not entries[key].is_column and key not in series
    ]
    columns = None
    if len(biases) < 2 and len(sets) == 1 and not others:
        if fault := next(filter(None, (entries[key].fault for key in sets[0])), ""):
            raise InputError(fault)
        weight = np.column_stack([entries[key].values for key in sets[0]])
        if named or not (series or _only_count(sets[0], entries)):
            columns = tuple(as_titled(key) for key in sets[0])
    elif len(biases) < 2 and len(others) == 1 and not sets:
        weight = np.asarray(entries[others[0]].read())
        if "columns" in entries:
            columns = as_titles(entries["columns"].values)
    else:
        raise InputError(
            f"{name} holds {', '.join(list(entries)[:8])}; a head is one weight and one bias. "
            + WHAT_FITS
        )
    bias, classes = (
        np.asarray(entries[keys[0]].read()) if keys else None for keys in (biases, names)
    )
    return GivenHead(weight, bias, classes, columns)


def _only_count(keys: list[str], entries: Entries) -> bool:
    """Whether the titles give nothing but the columns' places, as coef_0, coef_1, ... do."""
    taken = set(keys)
    in_table_order = keys == [key for key in entries if key in taken]
    return not are_names(keys) or (is_series(keys) and in_table_order)
