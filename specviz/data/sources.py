"""The arguments of `load`, each listed alike, whether it names a file or lies in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from specviz.arrays import Array
from specviz.data import memory
from specviz.data.decision import Choices
from specviz.data.featureset import FeatureSet
from specviz.data.groups import group_names
from specviz.data.listing import Listing, is_location, list_source
from specviz.data.pandas_order import Order, aligned
from specviz.data.readers.entry import Entry

if TYPE_CHECKING:
    import pandas as pd

_ROWS = {
    "path": ("the input", "labels"),
    "test": ("the test set", "test_labels"),
    "prior": ("the prior set", ""),
}


def is_in_memory(source: Any) -> bool:
    if isinstance(source, list | tuple) and source:
        return not all(is_location(each) or isinstance(each, FeatureSet) for each in source)
    return not is_location(source) and not isinstance(source, FeatureSet | Listing)


def names_a_column(name: Any, rows: Any) -> bool:
    """Whether `name` stands for a column of `rows`, and neither for a file nor for values."""
    titles = [*rows.columns, *rows.index.names] if memory.is_frame(rows) else []
    if isinstance(name, str | int) and name in titles:
        return True
    return is_location(name) and not os.path.exists(os.path.expanduser(name))


def are_values(given: Any, rows: Any) -> bool:
    """Whether the labels or groups are themselves in memory. Beside files, texts name files."""
    if given is None or is_location(given) or isinstance(given, FeatureSet):
        return False
    if is_in_memory(rows) or is_in_memory(given):
        return True
    return not all(os.path.exists(os.path.expanduser(each)) for each in given)


def list_sources(sources: Mapping[str, Any], groups: Any, choices: Choices) -> dict[str, Listing]:
    """`groups` are the rows' groups if they came as values, so that their column is no feature."""
    listings = {}
    of_groups = []
    for given_as, (name, labels_as) in _ROWS.items():
        if given_as not in sources:
            continue
        rows = sources[given_as]
        labels = sources.get(labels_as)
        if memory.is_pandas(rows) and rows.ndim == 1:
            rows = rows.to_frame("features")
        said = {}
        if memory.is_frame(rows) and names_a_column(labels, rows):
            said = {"labels_key": str(labels)}
            labels = None
        if are_values(labels, rows):
            own = _of_labels(labels, rows, labels_as.replace("_", " "), choices)
            if memory.is_frame(rows):
                titles = _columns_equal_to(own.entries["labels"].values, rows)
                said = {"labels_key": str(titles[0])} if titles else {}
            if not said:
                listings[labels_as] = own
        elif labels is not None:
            listings[labels_as] = list_source(labels)
        if memory.is_frame(rows):
            if given_as == "path" and groups is not None:
                titles = _columns_equal_to(group_names(memory.as_values(groups))[: len(rows)], rows)
                of_groups = [title for title in titles if str(title) not in said.values()]
            if of_groups and given_as != "prior":  # there it may show patients that are shared
                rows = rows.drop(columns=of_groups, errors="ignore")
            listings[given_as] = _of_frame(rows, name, said, listings.get(labels_as))
        elif is_in_memory(rows):
            entries = {"features": memory.matrix_entry(rows, name)}
            listings[given_as] = Listing(name, entries, in_memory=True)
        else:
            listings[given_as] = list_source(rows)
    if "groups" in sources:
        listings["groups"] = list_source(sources["groups"])
    return {given_as: listings[given_as] for given_as in sources if given_as in listings}


def orders_of(sources: Mapping[str, Any], groups: Any) -> list[Order]:
    """The indexes that the groups could share: the features', and else the labels'."""
    if not memory.is_pandas(groups):
        return []
    orders = []
    for owner, names in (
        ("the features' index", ("path", "test", "prior")),
        ("the labels' index", ("labels", "test_labels")),
    ):
        pieces: list[Any] = []
        for source in (sources[name] for name in names if name in sources):
            if memory.is_pandas(source) and sum(map(len, pieces)) < len(groups):
                pieces.append(source.index)
        orders.append(Order(owner, pieces, is_of_features="path" in names))
    return orders


def _of_frame(
    frame: pd.DataFrame, name: str, said: dict[str, str], labels: Listing | None
) -> Listing:
    is_x = labels is not None and labels.in_memory  # as in scikit-learn's fit(X, y)
    entries = memory.frame_entries(memory.with_distinct_titles(frame) if is_x else frame, name)
    return Listing(name, entries, in_memory=True, said=said, is_all_features=is_x)


def _of_labels(labels: Any, rows: Any, what: str, choices: Choices) -> Listing:
    if memory.is_pandas(rows):
        labels = aligned(labels, what, [Order("the features' index", [rows.index])], choices.join)
    entries = memory.index_entries(labels.index) if memory.is_pandas(labels) else {}
    entries["labels"] = Entry.of(memory.as_values(labels))
    said = {"labels_key": "labels"}
    if choices.spellings is None:
        said["spellings"] = "keep"  # the probe must give back the caller's own labels
    return Listing(f"the {what}", entries, in_memory=True, said=said)


def _columns_equal_to(values: Array, frame: pd.DataFrame) -> list[Any]:
    import pandas as pd

    if values.shape != (len(frame),) or not len(frame) or not pd.api.types.is_scalar(values[0]):
        return []
    first = group_names(values[:1])
    found = []
    for title, column in frame.items():
        cell = column.iloc[0]
        starts_alike = pd.api.types.is_scalar(cell) and group_names([cell]) == first
        if starts_alike and np.all(group_names(memory.as_values(column)) == group_names(values)):
            found.append(title)
    return found
