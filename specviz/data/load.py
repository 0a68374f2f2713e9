"""Opening a feature set, whatever it is stored as: list, decide, build."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from specviz.brief import Brief
from specviz.data import memory
from specviz.data.build import build
from specviz.data.decide import decide
from specviz.data.decision import NONE, Choices, Decision
from specviz.data.featureset import Caveat, FeatureSet, Role
from specviz.data.groups import group_names, named_groups, possible_group, with_groups
from specviz.data.keywords import CHOICES, FurtherChoices, ReadingKeywords
from specviz.data.labels import decode_labels
from specviz.data.limits import check_shape
from specviz.data.listing import Listing, Location, list_source, name_of
from specviz.data.memory import as_values
from specviz.data.pandas_order import Order, aligned
from specviz.data.plausibility import check_plausible
from specviz.data.sources import are_values, is_in_memory, list_sources, names_a_column, orders_of
from specviz.errors import InputError
from specviz.keywords import checks_keywords

if TYPE_CHECKING:
    import pandas as pd

FILES = ("labels", "test", "test_labels", "prior", "groups")
_FIRST_ROWS = 5
_FIRST_FEATURES = 4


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
            "caveats": [vars(caveat) for caveat in found.caveats],
            "possible_groups": list(found.possible_groups),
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


@checks_keywords(*CHOICES)
def load(
    path: Location | Sequence[Location] | FeatureSet | pd.DataFrame,
    *,
    labels: Location | None = None,
    test: Location | None = None,
    test_labels: Location | None = None,
    prior: Location | None = None,
    features_key: str | None = None,
    labels_key: str | None = None,
    pooling: str | None = None,
    groups: Location | None = None,
    **choices: Unpack[FurtherChoices],
) -> FeatureSet:
    """Open a feature file, a folder or list of them, a DataFrame, `demo:NAME` or `synthetic:d=9`.

    `labels`, `test` and `prior` name further files. `groups` names the column that tells which
    rows belong together, or else a file that does, or is "none". The result's `notes` say what was
    taken and what was not. The other keywords, the fields of `Choices`, choose otherwise.
    """
    files = {"labels": labels, "test": test, "test_labels": test_labels, "prior": prior}
    keys = {"features_key": features_key, "labels_key": labels_key, "pooling": pooling}
    return _list_files(path, groups=groups, **files, **keys, **choices).feature_set()


@checks_keywords(*FILES, *CHOICES)
def inspect(path: Any, **options: Unpack[ReadingKeywords]) -> Reading:
    """What `load` makes of the same arguments, with the decision behind it."""
    return _list_files(path, **options).reading()


def from_arrays(
    features: Any,
    labels: Any = None,
    test: Any = None,
    prior: Any = None,
    pooling: str | None = None,
    **options: Any,
) -> FeatureSet:
    """A feature set from a DataFrame, arrays, tensors or lists, with the options of `load`.

    `labels` may also name a column of a DataFrame, or a file. Whether they are plausible is left
    to the analysis, since a bare probe may well be fitted on one row a class.
    """
    if isinstance(test, tuple | list) and len(test) == 2:
        test, options["test_labels"] = test
        if memory.is_frame(test) and options["test_labels"] is None:
            options["test_labels"] = NONE
    elif test is not None:
        raise InputError("Give the test rows as a pair: (features, labels) or (features, None).")
    more = {"labels": labels, "test": test, "prior": prior, "pooling": pooling}
    given = _list(features, "the features", **more, **options)
    return replace(given, is_checked=False).feature_set()


@dataclass(frozen=True)
class _Listed:
    """What the arguments hold. The other two steps, to decide and to build, follow from it."""

    name: str
    listings: dict[str, Listing]
    choices: Choices
    groups: Any  # one for each row, if they were given in memory
    is_checked: bool = True  # whether an implausible reading is refused

    @property
    def finished(self) -> FeatureSet | None:
        """A stored set without further files leaves nothing to decide or build."""
        return self.listings["path"].stored if len(self.listings) == 1 else None

    def feature_set(self) -> FeatureSet:
        if self.finished:
            check_shape(self.finished.n, self.finished.d)
            return self._with_groups(self._with_unused_choices(self.finished))
        return self.reading().feature_set

    def reading(self) -> Reading:
        decision, listings = decide(self.listings, self.choices)
        if self.finished:
            found = self._with_unused_choices(self.finished)
        else:
            found = build(self.name, decision, listings, self.choices)
            if self.is_checked:
                check_plausible(found)
        return Reading(decision, self._with_groups(found))

    def _with_groups(self, found: FeatureSet) -> FeatureSet:
        if self.groups is not None:
            by_ids = [] if found.ids is None else [Order("the rows' ids", [found.ids])]
            groups = aligned(self.groups, "groups", by_ids, self.choices.join)
            found = with_groups(found, group_names(as_values(groups)))
        key = self.choices.groups_key
        if key == NONE or (key is not None and found.groups is None):
            found = named_groups(found, key)
        return found

    def _with_unused_choices(self, stored: FeatureSet) -> FeatureSet:
        names = [name for name in CHOICES if name not in ("groups_key", "join")]
        idle = self.choices.idle(names, f"{stored.name} is a stored set, and is read as it is")
        return replace(stored, notes=(*stored.notes, *idle)) if idle else stored


def _list_files(path: Any, **options: Any) -> _Listed:
    if is_in_memory(path) and not memory.is_frame(path):
        raise InputError(
            f"This opens files, and got a {type(path).__name__}. Give arrays to analyze."
        )
    return _list(path, "the table", **options)


def _list(path: Any, name: str, **options: Any) -> _Listed:
    """`name` is for rows in memory, which have none of their own."""
    sources = {"path": path}
    sources |= {key: given for key in FILES if (given := options.pop(key, None)) is not None}
    if "test_labels" in sources and "test" not in sources:
        raise InputError("Test labels were given without the test features.")
    if names_a_column(sources.get("groups"), path) and options.get("groups_key") is None:
        options["groups_key"] = str(sources.pop("groups"))
    choices = Choices(**options)
    groups = None
    if are_values(sources.get("groups"), path):
        given = sources.pop("groups")
        groups = aligned(given, "groups", orders_of(sources, given), choices.join)
    listings = list_sources(sources, groups, choices)
    if "groups" not in listings:
        listings = {key: _grouped(each, choices.groups_key) for key, each in listings.items()}
    main = listings["path"]
    if not main.in_memory and not isinstance(path, Listing):
        name = main.name if main.stored else name_of(path)
    return _Listed(name, listings, choices, groups)


def _grouped(listing: Listing, name: str | None) -> Listing:
    """A stored set has no columns left but its possible groups."""
    stored = listing.stored
    if stored is None or name is None or name in (NONE, "groups"):
        return listing
    if possible_group(stored, name):
        return list_source(named_groups(stored, name))
    if stored.groups is None:
        return listing
    message = f"{stored.name} keeps the groups that it was stored with, which may not be {name!r}."
    return list_source(replace(stored, caveats=(*stored.caveats, Caveat("stored_groups", message))))
