"""Whether sets that are already stored still answer an extraction, or can be brought to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from specviz.data.featureset import FeatureSet, Role
from specviz.data.images import ImageSet
from specviz.data.images.containers import Folder
from specviz.data.images.imageset import content_digest
from specviz.data.load import load
from specviz.errors import InputError
from specviz.extract.request import DELETE_OR_MOVE
from specviz.text import option

_UPDATE = (
    "Bring it up to date ("
    + option("update", True)
    + "), or choose another place for the features ("
    + option("out")
    + ")."
)


def advice(stored: FeatureSet, images: ImageSet) -> str:
    """For a set of this very encoder, but not of these very images."""
    return DELETE_OR_MOVE if obstacle_to_update(stored, images) else _UPDATE


def obstacle_to_update(stored: FeatureSet, images: ImageSet) -> str:
    """Why replacing `stored` by a set of these images would lose something; else nothing."""
    origin = stored.provenance.get("images")
    if not origin or stored.ids is None:
        return "it was not extracted from images by specviz."
    extracted = origin.get("count", stored.n) - len(stored.provenance.get("skipped", ()))
    if stored.n != extracted or stored.groups is not None:
        return "rows or groups were added to it after its extraction, and they would be lost."
    if not _is_of(stored, images):
        return f"it is of other images altogether, which were at {origin.get('path')}."
    if stored.is_labelled and not (images.labels >= 0).any():
        return "it has labels, and these images have none (" + option("labels") + ")."
    if (stored.roles == Role.TEST).any() and not (images.roles == Role.TEST).any():
        return "it has test images, and these images have none (" + option("test") + ")."
    return ""


def _is_of(stored: FeatureSet, images: ImageSet) -> bool:
    """In their old place, one image in common will do. Elsewhere most of the set must be there."""
    assert stored.ids is not None and stored.folder is not None
    origin = stored.provenance["images"]
    is_in_place = (stored.folder / str(origin.get("path"))).resolve() == images.path.resolve()
    if is_in_place and np.isin(stored.ids, images.ids).any():
        return True
    if stored.fingerprints is None:
        return bool(origin.get("digest") == images.digest)
    now = np.array(images.fingerprints(range(len(images))), np.uint64)
    found = np.isin(stored.fingerprints, now)
    return bool(found.any() if is_in_place else found.mean() > 0.5)


def check_images_unchanged(paths: Sequence[Path], images: ImageSet) -> None:
    if not paths:
        return
    now = images.fingerprints(range(len(images)))
    for path in paths:
        stored = load(path)
        content = stored.provenance["images"].get("content")
        if content is None:
            _check_untouched(path, stored, images)
        elif content != content_digest(now):
            raise InputError(
                f"{path} holds the features of images that have changed since, such as "
                f"{_first_changed(stored, images, now)}. " + advice(stored, images)
            )


def _first_changed(stored: FeatureSet, images: ImageSet, now: list[int]) -> str:
    assert stored.ids is not None and stored.fingerprints is not None
    by_name = dict(zip(images.ids.tolist(), now, strict=True))
    for name, then in zip(stored.ids.tolist(), stored.fingerprints.tolist(), strict=True):
        if by_name[name] != then:
            return str(name)
    return "one that could not be read then"


def _check_untouched(path: Path, stored: FeatureSet, images: ImageSet) -> None:
    """Without fingerprints. The listing of a zip or IDX file has checksums, and those agree."""
    if not isinstance(images.container, Folder):
        return
    for name in images.ids.tolist():
        file = images.container.path_of(name)
        # The second time also tells of an older file that was moved here.
        if file.exists() and max(file.stat().st_mtime, file.stat().st_ctime) > stored.stored_at:
            raise InputError(
                f"{name} is newer than {path}, which an earlier release stored without a record of "
                f"the images' contents, so its features may be out of date. "
                + advice(stored, images)
            )
