"""Reading, step 3: build the feature set that a decision describes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.arrays import Array, Ints, Matrix
from specviz.data.caveats import caveats_of
from specviz.data.column_matching import sorted_on_reading
from specviz.data.decision import Choices, Decision, Join, Part
from specviz.data.featureset import NO_FINGERPRINT, Caveat, FeatureSet, Role
from specviz.data.groups import (
    group_names,
    groups_in_paths,
    looks_like_groups,
    with_groups,
    with_possible_groups,
)
from specviz.data.id_matching import as_ids
from specviz.data.labels import common_spellings, encode_labels, label_names, name_classes, text_of
from specviz.data.limits import check_shape
from specviz.data.listing import Listing
from specviz.data.names import (
    as_titled,
    is_untitled,
    roles_of_splits,
    split_in,
    title_of,
    without_split,
)
from specviz.data.plausibility import check_split_values
from specviz.data.readers.entry import Entries
from specviz.data.split_flags import spelled_out
from specviz.data.views import Stacked, pool, reversed_axes
from specviz.errors import InputError
from specviz.text import option

_ROLES = {"path": None, "test": Role.TEST, "prior": Role.PRIOR}


@dataclass
class Block:
    """The rows of one part. Classes go by name until all blocks are known."""

    source: str
    features: Matrix
    role: Role | None  # that of a test or prior file
    names: Array  # (n,) "" where unlabelled
    splits: Array  # (n,) train, val, test, prior or ""
    ids: Array | None = None

    @classmethod
    def of(cls, source: str, features: Matrix, role: Role | None, split: str = "") -> "Block":
        count = features.shape[0]
        return cls(source, features, role, np.full(count, ""), np.full(count, split))


def build(
    name: str, decision: Decision, listings: Mapping[str, Listing], choices: Choices
) -> FeatureSet:
    blocks = [_block(part, decision.parts[0], listings[part.given_as]) for part in decision.parts]
    stored = listings["path"].stored
    notes = decision.sentences()
    if all(each.in_memory and len(each.entries) == 1 for each in listings.values()):
        notes = []  # of bare arrays, nothing was decided
    if not stored and not any(part.pooling for part in decision.parts):
        notes += choices.idle(["pooling", "channels"], "Each row is one vector already")
    caveats = list(caveats_of(decision, listings, choices))
    for doubt in _doubtful_orders(decision, listings):
        notes.append(doubt.message)
        caveats.append(doubt)
    groups: dict[tuple[int, ...], Array] = {}
    labels = _labels(decision, listings, choices, notes)
    for join in decision.joins:
        listing = listings[join.given_as]
        values = labels[join] if join in labels else values_of(join, listing.entries)
        if "spellings" in listing.said and (caveat := _doubtful_spelling(join, values)):
            notes.append(caveat.message)
            caveats.append(caveat)
        if join.what == "groups":
            groups[join.parts] = values
            continue
        ends = np.cumsum([decision.parts[at].rows for at in join.parts])[:-1]
        for at, own in zip(join.parts, np.split(values, ends), strict=True):
            setattr(blocks[at], "names" if join.what == "labels" else "splits", own)
    known = stored.classes if stored and "labels" not in listings else ()
    built = combine(name, blocks, choices.minus_one, known)
    if not built.classes and any(join.what == "labels" for join in decision.joins):
        notes.append("Every label is missing, so there are no classes.")
    earlier = with_possible_groups(stored, {}).notes if stored else ()
    built = replace(
        built,
        notes=(*earlier, *notes, *built.notes),
        caveats=tuple(dict.fromkeys([*caveats, *built.caveats])),
        columns=_columns(decision.parts[0], listings["path"]),
        reordered=_is_reordered(decision.parts[0], listings["path"]),
    )
    paths = [_paths(part, listings[part.given_as]) for part in decision.parts]
    in_paths = groups_in_paths(np.concatenate(paths))
    built = with_possible_groups(built, _possible_groups(decision, listings) | in_paths)
    if groups:
        rest = {
            (at,): np.full(len(b.names), "")
            for at, b in enumerate(blocks)
            if not any(at in own for own in groups)
        }
        built = with_groups(
            built, np.concatenate([own for _, own in sorted((groups | rest).items())])
        )
    return _with_origin(built, stored) if stored else built


def _with_origin(built: FeatureSet, stored: FeatureSet) -> FeatureSet:
    """The stored rows come first. Those of further files have no fingerprints."""
    if stored.fingerprints is not None:
        added = np.full(built.n - stored.n, NO_FINGERPRINT, np.uint64)
        built = replace(built, fingerprints=np.append(stored.fingerprints, added))
    return replace(
        built, provenance=stored.provenance, folder=stored.folder, stored_at=stored.stored_at
    )


def _columns(part: Part, listing: Listing) -> tuple[str, ...] | None:
    if listing.stored:
        return listing.stored.columns
    if len(part.features) == 1 or all(map(is_untitled, part.features)):
        return None
    return tuple(as_titled(title_of(key)) for key in part.features)


def _is_reordered(part: Part, listing: Listing) -> bool:
    if listing.stored:
        return listing.stored.reordered
    taken = set(part.features)
    return part.features != tuple(key for key in listing.entries if key in taken)


def _doubtful_orders(decision: Decision, listings: Mapping[str, Listing]) -> Iterator[Caveat]:
    """Rows without titles go by position, and may be in a table's order or the sorted one."""
    first, *others = decision.parts
    for other in others:
        for table, bare in ((first, other), (other, first)):
            listing = listings[table.given_as]
            titles = _columns(table, listing)
            is_bare = _columns(bare, listings[bare.given_as]) is None
            if titles and is_bare and _is_reordered(table, listing):
                yield Caveat(
                    "column_order",
                    f"The features of {bare.source} have no names, so they go by position, but "
                    f"those of {table.source} {sorted_on_reading(titles)}. Give both with their "
                    "titles to match them by name.",
                )


def _paths(part: Part, listing: Listing) -> Array:
    """The piece that each row is from, and its id. Those of a stored set have been judged."""
    paths = np.full(part.rows, "")
    if listing.stored:
        return paths
    pieces = listing.entries[part.features[0]].pieces
    if pieces and not part.transposed:
        names, lengths = zip(*pieces, strict=True)
        paths = np.repeat(names, lengths)
    if part.ids is not None:
        ids = np.array(as_ids(listing.entries[part.ids].values), dtype=str)
        paths = np.char.add(np.char.add(paths, "/"), ids)
    return paths


def _possible_groups(decision: Decision, listings: Mapping[str, Listing]) -> dict[str, Array]:
    """Columns of one title in several files or splits make one."""
    starts = np.cumsum([0, *(part.rows for part in decision.parts)])
    pieces = []
    known = set()
    for join in decision.possible_groups:
        names = values_of(join, listings[join.given_as].entries)
        pieces.append((join.key, join.parts[0], names))
    for at, part in enumerate(decision.parts):
        if stored := listings[part.given_as].stored:
            pieces += [(title, at, names) for title, names in stored.possible_groups.items()]
            known |= set(stored.possible_groups)
    titles: dict[tuple[str, ...], str] = {}
    columns: dict[str, Array] = {}
    for key, at, names in pieces:
        title = titles.setdefault(without_split(as_titled(key)), as_titled(key))
        column = np.full(starts[-1], "", names.dtype)
        column[starts[at] : starts[at] + len(names)] = names
        so_far = columns.get(title, column)
        columns[title] = np.where(so_far == "", column, so_far)
        if looks_like_groups(key, names) or looks_like_groups(key, columns[title]):
            known.add(title)
    return {title: names for title, names in columns.items() if title in known}


def _block(part: Part, first: Part, listing: Listing) -> Block:
    block = Block.of(
        part.source, _features(part, first, listing.entries), _ROLES[part.given_as], part.split
    )
    if part.ids is not None:
        block.ids = np.array(as_ids(listing.entries[part.ids].values), dtype=str)
    if listing.stored:
        block.splits = np.array(["train", "prior", "test"])[listing.stored.roles]
    return block


def _features(part: Part, first: Part, entries: Entries) -> Matrix:
    if len(part.features) == 1:
        array = entries[part.features[0]].read()
        array = reversed_axes(array) if part.transposed else array
        return pool(array, part.pooling, part.channels) if part.pooling else array
    keys = {title_of(key): key for key in part.features}
    order = list(map(title_of, first.features))
    are_titled = (
        len(order) == len(keys) and not is_untitled(order[0]) and not is_untitled(part.features[0])
    )
    if are_titled and set(order) != set(keys) and set(order) & set(keys):
        raise InputError(
            f"{part.source} has the feature {min(set(keys) - set(order))!r}, which {first.source} "
            "lacks."
        )
    if set(order) != set(keys):
        order = list(keys)
    columns = [entries[keys[title]] for title in order]
    if fault := next(filter(None, (column.fault for column in columns)), ""):
        raise InputError(fault)
    return np.column_stack([column.values for column in columns])


def _labels(
    decision: Decision, listings: Mapping[str, Listing], choices: Choices, notes: list[str]
) -> dict[Join, Array]:
    """Those of all files at once, since one file may show how another numbers its classes."""
    joins = [j for j in decision.joins if j.what == "labels" and not listings[j.given_as].stored]
    files = []
    for join in joins:
        entries = listings[join.given_as].entries
        names = list(map(text_of, entries[join.class_names].values)) if join.class_names else None
        files.append((label_names(entries[join.key].values), names))
    found = {}
    for join, labels in zip(joins, name_classes(files, notes), strict=True):
        spellings = listings[join.given_as].said.get("spellings", choices.spellings)
        found[join] = placed(common_spellings(labels, spellings, join.source), join)
    return found


def values_of(join: Join, entries: Entries) -> Array:
    """As text, in the order of the rows."""
    raw = entries[join.key].values
    if join.what == "groups":
        values = group_names(raw)
    elif join.what == "split":
        distinct, inverse = np.unique(as_ids(raw), return_inverse=True)
        words = spelled_out(distinct.tolist(), join.key, join.source)
        check_split_values(words, join.key, join.source)
        values = np.array([split_in(word) for word in words])[inverse]
    else:
        values = raw  # the labels of a stored set
    return placed(values, join)


def placed(values: Array, join: Join) -> Array:
    return values if join.places is None else np.append(values, "")[join.places]


def _doubtful_spelling(join: Join, names: Array) -> Caveat | None:
    try:
        common_spellings(names, None, join.source)
    except InputError as doubt:
        return Caveat("spellings", doubt.message + " Until then they count as two classes.")
    return None


def combine(
    name: str,
    blocks: Sequence[Block],
    minus_one: str | None = None,
    known: Sequence[str] = (),
) -> FeatureSet:
    """`known` classes are kept even if no row has them."""
    first = blocks[0]
    for block in blocks[1:]:
        if block.features.shape[1] != first.features.shape[1]:
            raise InputError(
                f"{block.source} has {block.features.shape[1]} features a row and {first.source} "
                f"has {first.features.shape[1]}; they must come from one encoder."
            )
    features = first.features if len(blocks) == 1 else Stacked([b.features for b in blocks])
    check_shape(*features.shape)
    names = np.concatenate([_without_hidden_labels(block, minus_one) for block in blocks])
    roles = _roles(blocks, names != "")
    names[roles == Role.PRIOR] = ""
    known = [*known, "-1"] if minus_one == "class" and "-1" in names else known
    labels, classes = encode_labels(names, known)
    ids = None
    if first.ids is not None:
        ids = np.concatenate(
            [np.full(len(b.names), "") if b.ids is None else b.ids for b in blocks]
        )
    notes: list[str] = []
    caveats = []
    if classes == ("0", "1") and (count := np.sum((names == "-1") & (roles == Role.FREE))):
        notes.append(
            f"The labels are −1, 0 and 1, and the {count:,} rows with −1 count as unlabelled. If "
            "−1 is a class, say so (" + option("minus_one", "class") + ")."
        )
        caveats.append(Caveat("minus_one", notes[-1]))
    elif classes and (count := np.sum((labels < 0) & (roles != Role.PRIOR))):
        notes.append(f"{count:,} rows are unlabelled, since their label is missing, NaN or −1.")
    return FeatureSet(
        name, features, labels, classes, roles, ids, {}, tuple(notes), caveats=tuple(caveats)
    )


def _without_hidden_labels(block: Block, minus_one: str | None) -> Array:
    """A held-out split in which every label is -1 has had its labels hidden."""
    names = block.names.copy()
    if minus_one == "unlabelled":
        names[names == "-1"] = ""
    for rows in (block.splits == "test", np.full(len(names), block.role == Role.TEST)):
        if minus_one is None and np.all(names[rows] == "-1"):
            names[rows] = ""
    return names


def _roles(blocks: Sequence[Block], is_labelled: Array) -> Ints:
    """A test or prior file takes that role from the main rows, which go back to be shared out."""
    given = np.concatenate(
        [np.full(len(b.names), -1 if b.role is None else b.role) for b in blocks]
    )
    splits = np.concatenate([block.splits for block in blocks])
    is_main = given < 0
    present, labelled = (
        set(np.unique(splits[rows]).tolist()) for rows in (is_main, is_main & is_labelled)
    )
    roles: Ints = np.maximum(given, 0).astype(np.int8)
    for split, role in roles_of_splits(present, labelled).items():
        roles[is_main & (splits == split)] = Role.FREE if role in given else role
    return roles
