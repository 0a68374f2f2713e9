"""The arrays and columns that each choice could name."""

from collections.abc import Mapping
from contextlib import suppress

from specviz.data.decide.columns import column_sets, set_title
from specviz.data.decide.pieces import gather
from specviz.data.decision import NONE, Choices
from specviz.data.listing import Listing
from specviz.data.readers.entry import Entries
from specviz.errors import InputError

_MOST_COLUMNS = 200


def offers(listings: Mapping[str, Listing], choices: Choices) -> dict[str, list[str]]:
    def entries_of(*names: str) -> Entries:
        listing = next(listings[name] for name in (*names, "path") if name in listings)
        if listing.stored:  # it says what its own arrays are
            return {}
        with suppress(InputError):
            return gather(listing.entries, choices, listing.name)
        return listing.entries

    def columns(entries: Entries) -> list[str]:
        keys = [key for key, entry in entries.items() if len(entry.shape) in (1, 2)]
        if len(keys) > _MOST_COLUMNS:  # in a wide table, what is no feature lies near an edge
            keys = keys[: _MOST_COLUMNS // 2] + keys[-_MOST_COLUMNS // 2 :]
        return keys

    own = entries_of()
    groups = columns(entries_of("groups") | entries_of("groups", "labels"))
    if (stored := listings["path"].stored) and "groups" not in listings:
        groups = list(dict.fromkeys([*stored.possible_groups, *groups]))
    matrices = [key for key, entry in own.items() if entry.is_matrix][:_MOST_COLUMNS]
    return {
        "features_key": matrices + [set_title(keys) for keys in column_sets(own, (), False)],
        "labels_key": [*columns(entries_of("labels")), NONE],
        "ids_key": [*columns(own), NONE],
        "groups_key": [*groups, NONE],
        "split_key": [*columns(own | entries_of("labels")), NONE],
    }
