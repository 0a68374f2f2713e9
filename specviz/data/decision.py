"""What the user may choose about reading, and what was decided: plain values that can be shown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from specviz.arrays import Ints
from specviz.data.views import POOLINGS
from specviz.errors import InputError
from specviz.text import listed, option

NONE = "none"
_MOST_NAMED = 8


def _choice(title: str, meaning: str, *options: str) -> Any:
    return field(default=None, metadata={"title": title, "meaning": meaning, "options": options})


@dataclass(frozen=True)
class Choices:
    """Each is a keyword, a flag and a control. None leaves it to be worked out."""

    features_key: str | None = _choice("Features", "their array, or columns as 'a,b,c' or 'a to z'")
    labels_key: str | None = _choice("Labels", "their array or column, or 'none'")
    ids_key: str | None = _choice("Row ids", "the one that names the feature rows, or 'none'")
    groups_key: str | None = _choice("Groups", "the one that tells each row's patient, or 'none'")
    split_key: str | None = _choice("Split", "the one that says train or test, or 'none'")
    pooling: str | None = _choice("Pooling", "how tokens or maps become one vector", *POOLINGS)
    channels: str | None = _choice(
        "Channels", "where tokens or maps have their features", "first", "last"
    )
    pieces: str | None = _choice(
        "Pieces", "whether like arrays are runs of rows, or one sample each", "stack", "samples"
    )
    join: str | None = _choice("Join", "how labels and groups find their rows", "id", "position")
    minus_one: str | None = _choice("Label −1", "what the label -1 means", "unlabelled", "class")
    spellings: str | None = _choice(
        "Spellings", "what to do with labels such as Cat and cat", "merge", "keep"
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            options = each.metadata["options"]
            if value is not None and (
                value not in options if options else not isinstance(value, str)
            ):
                wanted = f"one of {', '.join(options)}" if options else "a name"
                raise InputError(f"Unknown {each.name} {value!r}; give {wanted}.")

    def idle(self, names: Sequence[str], reason: str) -> list[str]:
        """A note on those of `names` that were given, since for this `reason` they do nothing."""
        given = [name for name in names if getattr(self, name) is not None]
        return [not_used(given, reason)] if given else []


def not_used(options: Sequence[str], reason: str) -> str:
    """It is no fault, since one script or command may serve inputs of several kinds."""
    these = "this choice is" if len(options) == 1 else "these choices are"
    return f"{reason}, so {these} not used (" + listed([option(name) for name in options]) + ")."


@dataclass(frozen=True)
class Part:
    """The rows of one file or split. `given_as` is the argument of `load` that names the file."""

    given_as: str
    source: str
    split: str  # train, val, test, prior, or "" if it is not said
    title: str
    features: tuple[str, ...]  # one array, or a table's columns
    shape: tuple[int, ...]
    transposed: bool = False
    pooling: str | None = None
    channels: str | None = None
    ids: str | None = None

    @property
    def rows(self) -> int:
        return self.shape[1 if self.transposed else 0]


@dataclass(frozen=True)
class Join:
    """An array or column that gives the labels, the groups or the split of some parts' rows."""

    what: str
    parts: tuple[int, ...]
    given_as: str
    source: str
    key: str
    by: str  # "id" or "position"
    how: str  # in words; empty where it lies beside the features
    their_ids: str | None = None
    class_names: str | None = None
    # For each row, its place in the array or -1. None if they are in the same order.
    places: Ints | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Unused:
    source: str
    key: str
    reason: str


@dataclass(frozen=True)
class Decision:
    parts: tuple[Part, ...]
    joins: tuple[Join, ...]
    remarks: tuple[str, ...]  # such as how pieces are joined
    unused: tuple[Unused, ...]
    possible_groups: tuple[Join, ...] = ()  # how each identifier would join, if it were named

    def sentences(self) -> list[str]:
        found = [self._about(index) for index in range(len(self.parts))]
        found += [
            f"{join.what.capitalize()}: {join.key!r} of {join.source}{self._names(join)}, "
            f"{join.how}."
            for join in self.joins
            if join.how
        ]
        keys = defaultdict(list)
        for each in self.unused:
            keys[each.source, each.reason].append(repr(each.key))
        for (source, reason), own in keys.items():
            shown = ", ".join(own[:_MOST_NAMED])
            if len(own) > _MOST_NAMED:
                shown += f" and {len(own) - _MOST_NAMED:,} more"
            found.append(f"Not used in {source}: {shown} (" + reason + ").")
        return [*found, *self.remarks]

    def to_dict(self) -> dict[str, Any]:
        return {
            "parts": [vars(part) | {"rows": part.rows} for part in self.parts],
            "joins": [
                {k: v for k, v in vars(join).items() if k != "places"} for join in self.joins
            ],
            "remarks": self.remarks,
            "unused": [vars(each) for each in self.unused],
        }

    def _about(self, index: int) -> str:
        part = self.parts[index]
        features = f"features {part.title!r} {part.shape}"
        if part.transposed:
            features += ", transposed to fit the labels"
        if part.pooling:
            features += f" pooled by {part.pooling}, with channels {part.channels}"
        beside = [
            f"{join.what} {join.key!r}{self._names(join)}"
            for join in self.joins
            if index in join.parts and not join.how
        ]
        if part.ids:
            beside.append(f"ids {part.ids!r}")
        split = f" ({part.split})" if part.split else ""
        return f"From {part.source}{split}: {'; '.join([features, *beside])}."

    @staticmethod
    def _names(join: Join) -> str:
        return f" named by {join.class_names!r}" if join.class_names else ""
