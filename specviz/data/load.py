"""Opening a feature set, whatever it is stored as: list, decide, build."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.brief import Brief
from specviz.data.build import Block, build, combine
from specviz.data.decide import decide
from specviz.data.decide.axes import how_to_pool
from specviz.data.decision import NONE, Choices, Decision
from specviz.data.featureset import FeatureSet, Role
from specviz.data.groups import named_groups, possible_group
from specviz.data.labels import decode_labels, label_names
from specviz.data.listing import Listing, Location, is_location, list_source, name_of
from specviz.data.readers.entry import Entry
from specviz.data.readers.torch_files import as_matrix
from specviz.data.views import pool
from specviz.errors import InputError

FILES = ("labels", "test", "test_labels", "prior", "groups")
_FIRST_ROWS, _FIRST_FEATURES = 5, 4


@dataclass(frozen=True)
class Reading(Brief):
    """What was decided about the files, and the feature set that follows from it."""

    decision: Decision
    feature_set: FeatureSet

    def __str__(self) -> str:
        return "\n".join([str(self.feature_set), *self.feature_set.notes])

    def first_rows(self) -> list[dict[str, Any]]:
        found = self.feature_set
        rows = slice(min(found.n, _FIRST_ROWS))
        columns = {
            "id": None if found.ids is None else found.ids[rows],
            "label": decode_labels(found.labels[rows], found.classes),
            "group": None if found.groups is None else found.groups[rows],
            "features": np.asarray(found.features[rows])[:, :_FIRST_FEATURES].astype(float),
        }
        known = {title: own.tolist() for title, own in columns.items() if own is not None}
        return [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz inspect --json`."""
        found = self.feature_set
        return {
            "name": found.name,
            "d": found.d,
            **tally(found.labels, found.classes, found.roles),
            "n_groups": None if found.groups is None else len(np.unique(found.group_codes)),
            **self.decision.to_dict(),
            "notes": found.notes,
            "first_rows": self.first_rows(),
        }


def tally(labels: Any, classes: Sequence[str], roles: Any) -> dict[str, Any]:
    counts = np.bincount(labels[labels >= 0], minlength=len(classes)).tolist()
    return {
        "n": len(labels),
        "class_counts": dict(zip(classes, counts, strict=True)),
        "unlabelled": int(np.sum(labels < 0)),
        "roles": {role.name.lower(): int(np.sum(roles == role)) for role in Role},
    }


def load(
    path: Location | Sequence[Location] | FeatureSet,
    *,
    labels: Location | None = None,
    test: Location | None = None,
    test_labels: Location | None = None,
    prior: Location | None = None,
    features_key: str | None = None,
    labels_key: str | None = None,
    pooling: str | None = None,
    groups: Location | None = None,
    **choices: str | None,
) -> FeatureSet:
    """Open a feature file, a folder or list of them, `demo:NAME` or `synthetic:alpha=1,...`.

    `labels`, `test` and `prior` name further files. `groups` names the column that tells which
    rows belong together, or else a file that does, or is "none". The result's `notes` say what was
    taken and what was not. The other keywords, the fields of `Choices`, choose otherwise.
    """
    files = {"labels": labels, "test": test, "test_labels": test_labels, "prior": prior}
    keys = {"features_key": features_key, "labels_key": labels_key, "pooling": pooling}
    return inspect(path, groups=groups, **files, **keys, **choices).feature_set


def inspect(path: Any, **options: Any) -> Reading:
    """What `load` makes of the same arguments, with the decision behind it."""
    files = {name: file for name in FILES if (file := options.pop(name, None)) is not None}
    if "test_labels" in files and "test" not in files:
        raise InputError("Test labels were given without the test features.")
    is_column = is_location(files.get("groups")) and not os.path.exists(
        os.path.expanduser(files["groups"])
    )
    if is_column and options.get("groups_key") is None:
        options["groups_key"] = os.fspath(files.pop("groups"))
    choices = Choices(**options)
    listings = {name: list_source(file) for name, file in {"path": path, **files}.items()}
    listings = {name: _grouped(each, choices.groups_key) for name, each in listings.items()}
    decision, listings = decide(listings, choices)
    main = listings["path"]
    if main.stored and not files:
        found = main.stored
    else:
        name = main.name if main.stored or hasattr(path, "iloc") else name_of(path)
        found = build(name, decision, listings, choices)
    if choices.groups_key == NONE or (choices.groups_key is not None and found.groups is None):
        found = named_groups(found, choices.groups_key)
    return Reading(decision, found)


def _grouped(listing: Listing, name: str | None) -> Listing:
    """A stored set has no columns left but its possible groups."""
    if listing.stored and name not in (None, NONE) and possible_group(listing.stored, str(name)):
        return list_source(named_groups(listing.stored, str(name)))
    return listing


def from_arrays(
    features: Any,
    labels: Any = None,
    test: tuple[Any, Any] | None = None,
    prior: Any = None,
    pooling: str | None = None,
    channels: str | None = None,
    minus_one: str | None = None,
) -> FeatureSet:
    """A feature set from arrays, tensors or lists in memory.

    `labels` may also name a column of a DataFrame, or a file.
    """
    choices = Choices(pooling=pooling, channels=channels, minus_one=minus_one)
    blocks = [_block("the input", None, choices, features, labels)]
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise InputError(
                "Give the test rows as a pair: (features, labels) or (features, None)."
            )
        blocks.append(_block("the test rows", Role.TEST, choices, *test))
    if prior is not None:
        blocks.append(_block("the prior rows", Role.PRIOR, choices, prior, None))
    return combine("the features", blocks, minus_one)


def _block(name: str, role: Role | None, choices: Choices, rows: Any, labels: Any) -> Block:
    if is_location(labels):
        is_column = hasattr(rows, "iloc") and not os.path.exists(labels)
        given = vars(choices) | {"labels_key" if is_column else "labels": labels}
        table = (
            rows
            if hasattr(rows, "iloc")
            else from_arrays(rows, pooling=choices.pooling, channels=choices.channels)
        )
        found = inspect(table, **given).feature_set
        rows, labels = found.features, decode_labels(found.labels, found.classes)
    entry = Entry.of(_as_array(rows, name))
    if entry.shape[:1] == (0,):
        raise InputError(f"{name.capitalize()} has no rows.")
    if not entry.is_matrix:
        raise InputError(
            f"{name.capitalize()} has shape {entry.shape} and type {entry.dtype}; features are "
            "numbers of shape (rows, width), with a width of at least 2."
        )
    pooling, channels = how_to_pool(
        entry.shape, choices.pooling, choices.channels, name.capitalize()
    )
    block = Block.of(name, pool(entry.read(), pooling, channels) if pooling else entry.read(), role)
    if labels is not None:
        values = _as_array(list(labels) if isinstance(labels, Iterator) else labels, "labels")
        block.names = label_names(values)
        if len(block.names) != entry.shape[0]:
            turned = " Are the features transposed?" * (len(block.names) == entry.shape[1])
            raise InputError(
                f"The lengths do not match: {name} has {entry.shape[0]:,} rows, but there are "
                f"{len(block.names):,} labels.{turned}"
            )
        _check_not_among(rows, values)
    return block


def _check_not_among(rows: Any, labels: Any) -> None:
    for title, column in rows.items() if hasattr(rows, "iloc") else ():
        if np.array_equal(column.to_numpy(), labels):
            raise InputError(
                f"The features' column {title!r} is the labels. Drop it, or give its name as the "
                "labels."
            )


def _as_array(values: Any, name: str) -> Any:
    values = as_matrix(values)
    if isinstance(getattr(values, "dtype", None), np.dtype) and not hasattr(values, "iloc"):
        return values.toarray() if hasattr(values, "toarray") else values
    try:
        return np.asarray(values)
    except ValueError:
        if name != "labels":
            raise InputError(f"The rows of {name} differ in length.") from None
        return np.array(values, dtype=object)
