"""Whether feature sets hold the same rows, and making their repeats agree if they do."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from specviz.arrays import Ints
from specviz.data.featureset import FeatureSet
from specviz.data.id_matching import counts_rows, fills_a_range, match
from specviz.data.repeats import equal_under_all
from specviz.data.scan import as_float
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.text import listed
from specviz.theory.rows import unit_length
from specviz.theory.same_inputs import are_paired

_PAIRED_ROWS = 256


def align(benches: Sequence[Workbench], progress: Progress = silent) -> list[Workbench]:
    """Where all sets are of the same rows, only those that repeat in every set are repeats."""
    if mismatches([bench.feature_set for bench in benches]):
        return list(benches)
    own = [bench.twins(step(progress, i, len(benches))) for i, bench in enumerate(benches)]
    shared = equal_under_all(own)
    return [
        bench if np.array_equal(rows, shared) else bench.with_twins(shared)
        for bench, rows in zip(benches, own, strict=True)
    ]


def mismatches(feature_sets: Sequence[FeatureSet]) -> list[str]:
    """A sentence for each set that differs from an earlier one, which itself is in line."""
    found = []
    in_line = list(feature_sets[:1])
    for other in feature_sets[1:]:
        for one in in_line:
            if differences := list(_differences(one, other)):
                found.append(
                    f"{other.name} and {one.name} have different {listed(differences)}, so their "
                    "figures are not directly comparable."
                )
                break
        else:
            in_line.append(other)
    return found


def unchecked_rows(feature_sets: Sequence[FeatureSet]) -> list[str]:
    """A sentence, if no ids show that the sets hold the same inputs in the same order."""
    if not (bare := _without_ids(feature_sets)):
        return []
    return [
        f"There are no row ids in {listed(bare)}. The counts and labels agree, but it cannot be "
        "checked that all sets hold the same inputs in the same order, which the ties assume."
    ]


def unpaired_rows(feature_sets: Sequence[FeatureSet]) -> list[str]:
    """A sentence, if neither ids, the order of the labels nor the features show that."""
    first, *others = feature_sets
    if not _without_ids(feature_sets) or not first.is_labelled or not _is_orderly(first.labels):
        return []
    rows = _some_of_each_class(first.labels)
    ours = unit_length(as_float(first.features[rows]))
    labels = first.labels[rows]
    order = np.argsort(labels, kind="stable")
    strangers = [
        each.name
        for each in others
        if not are_paired(
            ours[order], unit_length(as_float(each.features[rows]))[order], labels[order]
        )
    ]
    if not strangers:
        return []
    return [
        f"Nothing shows that {listed([first.name, *strangers])} hold the same inputs in the same "
        "order. There are no row ids, the labels are sorted, and rows that are alike in one set "
        "are not alike in the other. Encode the same inputs, and store their ids with them."
    ]


def _without_ids(feature_sets: Sequence[FeatureSet]) -> list[str]:
    """Their names, where the sets seem to hold the same rows."""
    bare = [
        each.name
        for each in feature_sets
        if not _images(each) and (each.ids is None or counts_rows(each.ids[:100].tolist()))
    ]
    return [] if len(feature_sets) < 2 or not bare or mismatches(feature_sets) else bare


def _is_orderly(labels: Ints) -> bool:
    """Labels in a random order agree only if the inputs do. Sorted ones agree anyway."""
    known = labels[labels >= 0][:100_000]
    shuffled = np.random.default_rng(0).permutation(known)
    return len(zlib.compress(known.tobytes())) < 0.7 * len(zlib.compress(shuffled.tobytes()))


def _some_of_each_class(labels: Ints) -> Ints:
    """Ascending, from the largest classes."""
    largest = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")[:_PAIRED_ROWS]
    each = max(32, _PAIRED_ROWS // len(largest))
    rows = np.concatenate([np.flatnonzero(labels == label)[:each] for label in largest])
    return np.sort(rows[:_PAIRED_ROWS])


def named_apart(feature_sets: Sequence[FeatureSet], origins: Sequence[str]) -> list[FeatureSet]:
    """Sets that share a name are named by their origins, and if need be numbered as well."""
    counts = Counter(each.name for each in feature_sets)
    pairs = zip(feature_sets, origins, strict=True)
    names = [origin if counts[each.name] > 1 else each.name for each, origin in pairs]
    names = [
        f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)
    ]
    return [
        each if each.name == name else replace(each, name=name)
        for each, name in zip(feature_sets, names, strict=True)
    ]


def _differences(one: FeatureSet, other: FeatureSet) -> Iterator[str]:
    if one.n != other.n:
        yield f"numbers of rows ({other.n:,} and {one.n:,})"
    if len(one.classes) != len(other.classes):
        yield f"numbers of classes ({len(other.classes):,} and {len(one.classes):,})"
    elif one.classes != other.classes:
        yield "class names"
    digests = [(_images(one, key), _images(other, key)) for key in ("digest", "content")]
    if any(ours and theirs and ours != theirs for ours, theirs in digests):
        yield "images"
    if one.n != other.n:
        return
    if not np.array_equal(one.labels, other.labels):
        yield "labels"
    if not np.array_equal(one.roles, other.roles):
        yield "splits"
    if not np.array_equal(one.group_codes, other.group_codes):
        yield "groups"
    if not _have_the_same_ids(one, other):
        yield "row ids"


def _have_the_same_ids(one: FeatureSet, other: FeatureSet) -> bool:
    """As far as can be told. Row numbers beside real ids tell nothing."""
    if one.ids is None or other.ids is None or np.array_equal(one.ids, other.ids):
        return True
    ours, theirs = one.ids.tolist(), other.ids.tolist()
    if any(
        counts_rows(a) and (counts_rows(b) or not fills_a_range(b))
        for a, b in ((ours, theirs), (theirs, ours))
    ):
        return True
    return np.array_equal(np.append(other.ids, "")[match(ours, theirs)], other.ids)


def _images(feature_set: FeatureSet, key: str = "digest") -> object:
    return feature_set.provenance.get("images", {}).get(key)
