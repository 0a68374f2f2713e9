"""Images whose folders say nothing about their classes."""

from pathlib import Path

import numpy as np

from specviz.data.featureset import UNLABELLED, Role
from specviz.data.images.containers import Container, Folder, Idx, is_image
from specviz.data.images.find import open_container
from specviz.data.images.imageset import ImageSet


def unlabelled_images(path: Path) -> ImageSet:
    """One image file, or all that lie at any depth in a folder, a zip or an IDX file."""
    container: Container
    if path.is_file() and is_image(path.name):
        container = Folder(path.parent)
        held = [path.name]
    else:
        container = open_container(path)
        held = container.names()
    ids = held if isinstance(container, Idx) else list(filter(is_image, held))
    notes = []
    if others := sorted(set(held) - set(ids)):
        notes.append(f"Files that are not read as images: {len(others):,}, such as {others[0]}.")
    labels = np.full(len(ids), UNLABELLED)
    roles = np.full(len(ids), Role.FREE)
    return ImageSet(path, container, np.array(ids, dtype=str), labels, (), roles, tuple(notes))
