"""Whether the image behind a stored row is still the one that was encoded."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from weakref import ref

from specviz.data.featureset import NO_FINGERPRINT, FeatureSet
from specviz.data.images.containers import Container, Folder
from specviz.data.images.imageset import listing_digest


class State(Enum):
    SAME = auto()
    CHANGED = auto()
    UNSURE = auto()  # the set has no fingerprints, and its images were touched or copied
    ABSENT = auto()


def states(feature_set: FeatureSet, container: Container, rows: Iterable[int]) -> dict[int, State]:
    if feature_set.ids is None:
        return dict.fromkeys(rows, State.ABSENT)
    found = {}
    for row in rows:
        name = str(feature_set.ids[row])
        now = container.fingerprint(name)
        if now == NO_FINGERPRINT or row >= _extracted_rows(feature_set):
            found[row] = State.ABSENT
        elif feature_set.fingerprints is None:
            is_same = _is_untouched(feature_set, container, name)
            found[row] = State.SAME if is_same else State.UNSURE
        else:
            found[row] = State.SAME if now == feature_set.fingerprints[row] else State.CHANGED
    return found


def _extracted_rows(feature_set: FeatureSet) -> int:
    """Rows of a test or prior file come after these. Their ids name images of another place."""
    provenance = feature_set.provenance
    count: int = provenance["images"].get("count", feature_set.n)
    return count - len(provenance.get("skipped", ()))


def _is_untouched(feature_set: FeatureSet, container: Container, name: str) -> bool:
    """For a set without fingerprints, by the digest of its listing and by the file's time."""
    is_older = container.path_of(name).stat().st_mtime <= feature_set.stored_at
    if feature_set.provenance.get("skipped") or feature_set.n != _extracted_rows(feature_set):
        return is_older  # the rows are not the listing, so its digest cannot be made again
    # The listing has a checksum for each image of a zip or IDX file, but only a size for a file.
    is_listed = _has_same_listing(ref(feature_set), container)
    return is_listed and (is_older or not isinstance(container, Folder))


@lru_cache(maxsize=8)
def _has_same_listing(weak: ref[FeatureSet], container: Container) -> bool:
    """The reference is weak, so that the cache keeps no file mapped."""
    stored = weak()
    assert stored is not None and stored.ids is not None
    digest = listing_digest(container, stored.ids, stored.labels, stored.classes, stored.roles)
    return bool(digest == stored.provenance["images"].get("digest"))
