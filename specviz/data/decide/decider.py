"""One pass over the listings, which gives each entry a use or a reason for having none."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from specviz.data.decide import pick
from specviz.data.decide.axes import check_not_pictures, how_to_pool
from specviz.data.decide.columns import all_features, could_be_groups, doubtful_label, set_title
from specviz.data.decide.joins import Ids, Pairing, id_columns, pair_up
from specviz.data.decide.pieces import gather
from specviz.data.decision import NONE, Choices, Decision, Join, Part, Unused
from specviz.data.groups import IN_PATH
from specviz.data.id_matching import as_ids
from specviz.data.listing import Listing
from specviz.data.names import (
    Identifies,
    Kind,
    identifies,
    is_split_flag,
    is_the_split,
    is_untitled,
    kind_of,
    may_name_classes,
    parent_of,
    split_of,
    title_of,
    without_split,
)
from specviz.data.readers.entry import Entries, Entry, describe
from specviz.data.readers.libsvm_files import with_one_width
from specviz.errors import InputError
from specviz.text import option

_LABELS_OF = {"path": "labels", "test": "test_labels", "prior": ""}
_OWN_FORM = Choices(features_key="features", split_key=NONE)


def decide(
    listings: Mapping[str, Listing], choices: Choices
) -> tuple[Decision, dict[str, Listing]]:
    """`listings` go by the arguments of `load`. They come back with their pieces gathered."""
    decider = _Decider(listings, choices)
    for given_as in (each for each in _LABELS_OF if each in listings):
        decider.add_rows(given_as)
    if "groups" in listings:
        entries = decider.listings["groups"].entries
        name = listings["groups"].name
        if choices.groups_key == NONE:
            raise InputError(
                f"{name} is given as the groups, so their key cannot be {NONE} ("
                + option("groups_key")
                + ")."
            )
        key = (
            decider.find("groups", choices.groups_key)[0]
            if choices.groups_key
            else pick.pick_groups(entries, name)
        )
        decider.join("groups", tuple(range(len(decider.parts))), "groups", key)
    return decider.decision(), decider.listings


class _Decider:
    def __init__(self, listings: Mapping[str, Listing], choices: Choices) -> None:
        self.choices = choices
        self.listings: dict[str, Listing] = {}
        widened = with_one_width([each.entries for each in listings.values()])
        for (given_as, each), entries in zip(listings.items(), widened, strict=True):
            own = choices if given_as in _LABELS_OF and not each.stored else Choices()
            self.listings[given_as] = replace(each, entries=gather(entries, own, each.name))
        self.parts: list[Part] = []
        self.joins: list[Join] = []
        self._ids: list[list[Ids]] = []  # for each part, the columns that could name its rows
        self._near: list[tuple[tuple[int, ...], str, Entries]] = []  # what may serve which parts

    def find(self, given_as: str, key: str | None, required: bool = True) -> list[str]:
        """The entry that the user names, with its twins in the other splits."""
        listing = self.listings[given_as]
        found = None if key in (None, NONE) else pick.meant_by(listing.entries, str(key))
        # Groups in the rows' paths are no entry, and are named once the set is built.
        is_in_path = key == self.choices.groups_key and str(key).startswith(IN_PATH)
        may_be_absent = key in (None, NONE) or is_in_path
        if found is None and required and not may_be_absent:
            raise InputError(
                f"{listing.name} has no array {key!r}; it has {describe(listing.entries)}."
            )
        return [] if found is None else pick.with_twins(listing.entries, found)

    def add_rows(self, given_as: str) -> None:
        listing = self.listings[given_as]
        label_file = _LABELS_OF[given_as]
        entries = listing.entries
        first = len(self.parts)
        choices = replace(self.choices, **listing.said)
        if listing.stored:
            choices = replace(_OWN_FORM, groups_key="groups" if "groups" in entries else None)
        is_labelled_apart = label_file in self.listings
        reads_labels = given_as != "prior" and not is_labelled_apart and choices.labels_key != NONE
        # The groups and the split may lie in the labels file, and prior rows need none of them.
        must_hold = given_as != "prior" and not is_labelled_apart
        wanted = {
            "labels": self.find(given_as, choices.labels_key, reads_labels),
            "groups": []
            if "groups" in self.listings
            else self.find(given_as, choices.groups_key, must_hold),
            "split": self.find(given_as, choices.split_key, must_hold and given_as == "path"),
            "ids": self.find(given_as, choices.ids_key, given_as == "path"),
        }
        splits = {key: split_of(key) for key in entries} | pick.splits_by_place(entries)
        features = self._features(given_as, choices, splits, wanted)
        taken = {key for keys in features.values() for key in keys}
        for title, keys in sorted(
            features.items(), key=lambda item: splits[item[1][0]] not in ("", "train")
        ):
            split = splits[keys[0]] if len(features) > 1 else ""
            beside = {
                k: e
                for k, e in entries.items()
                if k not in taken and (len(features) == 1 or splits[k] == split)
            }
            own = {
                what: next((k for k in found if k in beside), None)
                for what, found in wanted.items()
            }
            part = Part(
                given_as, listing.name, split, title, tuple(keys), pick.shape_of(entries, keys)
            )
            self._add_part(part, beside, own, choices, reads_labels and split != "prior")
        own_parts = tuple(range(first, len(self.parts)))
        if len(own_parts) > 1:
            for_all = {k: e for k, e in entries.items() if k not in taken and not splits[k]}
            self._near.append((own_parts, given_as, for_all))
        if is_labelled_apart:
            self._add_label_file(label_file, own_parts, wanted)

    def _features(
        self,
        given_as: str,
        choices: Choices,
        splits: Mapping[str, str],
        wanted: Mapping[str, list[str]],
    ) -> dict[str, list[str]]:
        listing = self.listings[given_as]
        claimed = {key for keys in wanted.values() for key in keys}
        if self.parts and len(titles := list(map(title_of, self.parts[0].features))) > 1:
            # A second table gives the first one's columns, whatever else it holds.
            is_alike = all(title in listing.entries for title in titles)
            if is_alike and (
                not is_untitled(titles[0])
                or len(listing.entries) == len(self.listings["path"].entries)
            ):
                return {set_title(titles): titles}
        has_matrix = any(entry.is_matrix for entry in listing.entries.values())
        if listing.is_all_features and choices.features_key is None and not has_matrix:
            keys = all_features(listing.entries, claimed)
            if len(keys) > 1:
                return {set_title(keys): keys}
        return pick.pick_features(
            listing.entries,
            choices.features_key,
            splits,
            claimed,
            bool(wanted["labels"]),
            listing.name,
        )

    def _add_part(
        self,
        part: Part,
        beside: Entries,
        own: dict[str, str | None],
        choices: Choices,
        reads_labels: bool,
    ) -> None:
        name = f"{part.title!r} in {part.source}"
        index = len(self.parts)
        if not part.rows:
            raise InputError(f"{name} has no rows.")
        free = {key: entry for key, entry in beside.items() if key not in own.values()}
        if not reads_labels:
            own["labels"] = None
        elif choices.labels_key is None:
            own["labels"] = self._pick_labels(part, free)
        if choices.split_key is None:
            own["split"] = next(
                (k for k, e in free.items() if is_the_split(k) and len(e.shape) == 1), None
            )
        ids = id_columns({k: e for k, e in free.items() if k != own["labels"]}, part.rows)
        # Ids in the features' own file or table come first.
        ids.sort(key=lambda each: (not each.is_sure, parent_of(each.key) != parent_of(part.title)))
        if choices.ids_key is not None:
            ids = [Ids(key, as_ids(beside[key].values), True) for key in filter(None, [own["ids"]])]
            if ids and len(ids[0].names) != part.rows:
                raise InputError(
                    f"{name} has {part.rows:,} rows, but {ids[0].key!r} has {len(ids[0].names):,} "
                    "ids."
                )
        self.parts.append(replace(part, ids=next((each.key for each in ids if each.is_sure), None)))
        self._ids.append(ids)
        self._near.append(((index,), part.given_as, beside))
        for what in ("labels", "groups", "split"):
            if (key := own[what]) is not None:
                self.join(what, (index,), part.given_as, key)

    def _pick_labels(self, part: Part, free: Entries) -> str | None:
        listing = self.listings[part.given_as]
        if listing.in_memory:  # a DataFrame's index is the labels only if it is called so
            free = {k: e for k, e in free.items() if e.is_column or kind_of(k) is not Kind.UNKNOWN}
        key = pick.pick_labels(free, part.rows, part.source)
        others = {k: e for k, e in free.items() if e.file != listing.entries[part.features[0]].file}
        named = {
            k: e
            for k, e in others.items()
            if kind_of(e.file) is Kind.LABELS and not may_name_classes(e.file)
        }
        if key is None and named:
            key = pick.pick_labels(named, None, part.source)
        if key is None and not listing.is_folder:
            # A file that was given on purpose is meant as something, whatever its name or length.
            unknown = (k for k, e in others.items() if kind_of(k) is Kind.UNKNOWN and e.shape)
            key = next((k for k in unknown if pick.repeats(others[k])), None)
        if key is None and (doubtful := doubtful_label(listing.entries, list(part.features))):
            entry = listing.entries[doubtful]
            raise InputError(
                f"In {part.source}, {doubtful!r} has only {entry.distinct} values, so it could "
                f"be the labels or a feature. Name it as the labels, or say {NONE} ("
                + option("labels_key")
                + ")."
            )
        return key

    def _add_label_file(
        self, given_as: str, parts: tuple[int, ...], found_beside: Mapping[str, list[str]]
    ) -> None:
        listing = self.listings[given_as]
        choices = replace(self.choices, **listing.said)
        # Labels in memory are no table, so a column that is missing is not missing from them.
        holds_groups = not listing.in_memory
        self._near.append((parts, given_as, listing.entries))
        others = {
            what: self.find(
                given_as, key, holds_groups if what == "groups" else given_as == "labels"
            )
            for what, key in (("groups", choices.groups_key), ("split", choices.split_key))
            if not found_beside[what] and what not in self.listings
        }
        claimed = {key for keys in others.values() for key in keys}
        free = {key: entry for key, entry in listing.entries.items() if key not in claimed}
        if choices.labels_key != NONE:
            key = next(iter(self.find(given_as, choices.labels_key)), None)
            others["labels"] = [key or str(pick.pick_labels(free, None, listing.name))]
        for what, keys in others.items():
            if keys:
                self.join(what, parts, given_as, keys[0])

    def join(self, what: str, parts: tuple[int, ...], given_as: str, key: str) -> None:
        listing = self.listings[given_as]
        first = self.parts[parts[0]]
        entry = listing.entries[key]
        source = listing.name
        if len(entry.shape) not in (1, 2):
            raise InputError(
                f"{key!r} in {source} has shape {entry.shape}; give one value for each row."
            )
        pairing = self._pairing(what, parts, given_as, key)
        if pairing.places is None:
            theirs = f"{key!r} of {source}" if self._is_apart(first, given_as, key) else repr(key)
            self._check_lengths(what, parts, listing, key, pairing, theirs)
        if pairing.ours and len(parts) == 1 and what == "labels":
            self.parts[parts[0]] = replace(self.parts[parts[0]], ids=pairing.ours)
        names = pick.pick_class_names(listing.entries, key, source) if what == "labels" else None
        self.joins.append(self._joined(what, parts, given_as, key, pairing, names))

    def _joined(
        self,
        what: str,
        parts: tuple[int, ...],
        given_as: str,
        key: str,
        pairing: Pairing,
        class_names: str | None = None,
    ) -> Join:
        source = self.listings[given_as].name
        by = "id" if pairing.ours else "position"
        how = pairing.how
        theirs = pairing.theirs
        places = pairing.places
        return Join(what, parts, given_as, source, key, by, how, theirs, class_names, places)

    def _is_apart(self, part: Part, given_as: str, key: str) -> bool:
        """Whether the entry lies in another file than the part's features."""
        entries = self.listings[given_as].entries
        return given_as != part.given_as or entries[key].file != entries[part.features[0]].file

    def _pairing(self, what: str, parts: tuple[int, ...], given_as: str, key: str) -> Pairing:
        listing = self.listings[given_as]
        first = self.parts[parts[0]]
        if given_as == first.given_as and parent_of(key) == parent_of(first.title):
            is_apart = self._is_apart(first, given_as, key)
            return Pairing("joined by position, since neither has ids" if is_apart else "")
        entry = listing.entries[key]
        table = {
            k: e for k, e in listing.entries.items() if k != key and parent_of(k) == parent_of(key)
        }
        ours = self._ids_of(parts, set(table) if given_as == first.given_as else set())
        theirs = id_columns(table, entry.length)
        if listing.in_memory and not (ours and theirs):
            return Pairing("in the order of the rows")  # an index has been aligned already
        return pair_up(ours, theirs, entry.values, self.choices.join, what, listing.name)

    def _possible_groups(self) -> list[Join]:
        """Identifiers that have no other use than to name rows. Their values are judged later."""
        taken = {
            (join.given_as, key) for join in self.joins for key in (join.key, join.class_names)
        }
        free = [
            (parts, given_as, key, entry)
            for parts, given_as, entries in self._near
            for key, entry in entries.items()
            if entry.is_vector and (given_as, key) not in taken
            if not self.listings[given_as].stored
        ]
        # A patient may have one row here and another in the test file.
        spanning = (Identifies.A_SOURCE, Identifies.SOMETHING)
        titles = {
            without_split(key)
            for _, _, key, entry in free
            if identifies(key) in spanning or could_be_groups(key, entry)
        }
        found = []
        for parts, given_as, key, entry in free:
            if without_split(key) in titles and entry.is_readable:
                with suppress(InputError):  # then it says nothing about these rows
                    pairing = self._pairing("groups", parts, given_as, key)
                    rows = sum(self.parts[at].rows for at in parts)
                    # Several splits have no one order, so only ids can serve them.
                    if pairing.ours or (len(parts) == 1 and entry.length == rows):
                        found.append(self._joined("groups", parts, given_as, key, pairing))
        return found

    def _ids_of(self, parts: tuple[int, ...], without: set[str]) -> list[Ids]:
        own = [[ids for ids in self._ids[at] if ids.key not in without] for at in parts]
        if len(parts) == 1 or not own[0]:
            return own[0]
        names: list[str] = []
        for at, found in zip(parts, own, strict=True):
            names += found[0].names if found else [""] * self.parts[at].rows
        return [] if own[0][0].counts else [replace(own[0][0], names=names)]

    def _check_lengths(
        self,
        what: str,
        parts: tuple[int, ...],
        listing: Listing,
        key: str,
        pairing: Pairing,
        theirs: str,
    ) -> None:
        part = self.parts[parts[0]]
        rows = sum(self.parts[at].rows for at in parts)
        entry = listing.entries[key]
        if len(parts) > 1 and what != "groups" and not pairing.ours:
            raise InputError(
                f"{part.source} holds several splits, so one file can serve it only by ids."
            )
        if entry.length == rows or (what == "groups" and "groups" in self.listings):
            return  # a groups file may leave out the prior rows, which only the built set knows
        advice = ""
        is_in_memory = self.listings[part.given_as].in_memory
        if len(part.features) == 1 and part.shape[1:] == (entry.length,) and not part.ids:
            if not is_in_memory:
                self.parts[parts[0]] = replace(part, transposed=True)
                return
            advice = " Are the features transposed?"  # the probe would not fit the user's array
        elif entry.length == rows + 1 and what == "labels" and not listing.in_memory:
            advice = " If its first line is a title, call it label."
        ours = part.source if is_in_memory else f"{part.title!r} in {part.source}"
        theirs = "there are" if listing.in_memory else f"{theirs} has"
        raise InputError(
            f"The lengths do not match: {ours} has {rows:,} rows, but {theirs} {entry.length:,} "
            f"{what}.{advice}"
        )

    def decision(self) -> Decision:
        parts = []
        for part in self.parts:
            shape = part.shape[::-1] if part.transposed else part.shape
            name = f"{part.title!r} in {part.source}"
            if self.choices.pooling is None:
                entry = self.listings[part.given_as].entries[part.features[0]]
                check_not_pictures(shape, entry.dtype, name)
            pooling, channels = how_to_pool(
                shape, self.choices.pooling, self.choices.channels, name
            )
            parts.append(replace(part, pooling=pooling, channels=channels))
        used = {(p.given_as, key) for p in parts for key in (*p.features, p.ids)}
        used |= {
            (j.given_as, key) for j in self.joins for key in (j.key, j.their_ids, j.class_names)
        }
        remarks, unused = [], []
        for given_as, listing in self.listings.items():
            for key, entry in listing.entries.items():
                if (given_as, key) in used:
                    remarks.append(entry.note)
                else:
                    unused.append(Unused(listing.name, key, _why_unused(key, entry, given_as)))
            unused += [Unused(listing.name, *item) for item in listing.passed_over.items()]
        return Decision(
            tuple(parts),
            tuple(self.joins),
            tuple(filter(None, dict.fromkeys(remarks))),
            tuple(unused),
            tuple(self._possible_groups()),
        )


def _why_unused(key: str, entry: Entry, given_as: str) -> str:
    kind = kind_of(key)
    if kind is Kind.LABELS:
        return "prior rows need no labels" if given_as == "prior" else "not the chosen labels"
    if kind is Kind.SPLIT:
        advice = "to split the rows by it, choose it (" + option("split_key") + ")"
        if is_split_flag(key):
            advice += "; if it is the class, choose it as that (" + option("labels_key") + ")"
        return advice
    if kind is Kind.IDS:
        return "by its name it names rows, and it is not needed for that"
    if entry.is_matrix:
        return "not the chosen features"
    if entry.is_column and entry.is_numeric:
        return (
            "by its name or its values it is no feature; to take it, list the columns ("
            + option("features_key")
            + ")"
        )
    return "neither the features nor the labels"
