"""Whether sets that are already stored still answer an extraction of the same list of images."""

from collections.abc import Sequence
from pathlib import Path

from specviz.data.featureset import FeatureSet
from specviz.data.images import ImageSet
from specviz.data.images.containers import Folder
from specviz.data.images.imageset import content_digest
from specviz.data.load import load
from specviz.errors import InputError
from specviz.extract.request import DELETE_OR_MOVE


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
                f"{_first_changed(stored, images, now)}. " + DELETE_OR_MOVE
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
                f"the images' contents, so its features may be out of date. " + DELETE_OR_MOVE
            )
