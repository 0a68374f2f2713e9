"""A list of images with their labels, in a fixed order."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from specviz.arrays import Array, Ints
from specviz.data.images.containers import Container, open_image
from specviz.data.images.decode import PixelRange, range_of


@dataclass(frozen=True, eq=False)
class ImageSet:
    path: Path
    container: Container
    ids: Array  # (n,) names inside the container
    labels: Ints  # (n,)
    classes: tuple[str, ...]
    roles: Ints  # (n,)
    notes: tuple[str, ...] = ()
    pixel_range: PixelRange | None = None  # for images of more than 8 bits

    def __len__(self) -> int:
        return len(self.ids)

    def open(self, index: int) -> Image.Image:
        return open_image(self.container, str(self.ids[index]), self.pixel_range)

    def scaled(self, pixel_range: PixelRange | None = None) -> "ImageSet":
        """With one scale for all images of more than 8 bits: this one, or else their own."""
        found = pixel_range or range_of(self.ids.tolist(), self.container.file)
        if found is None:
            return self
        note = (
            f"In images of more than 8 bits, {found[0]:g} becomes black and {found[1]:g} white. "
            "Give other sets of the same kind the same scale (--pixel-range)."
        )
        return replace(self, pixel_range=found, notes=(*self.notes, note))

    def sample(self, count: int) -> "ImageSet":
        """A seeded sample, since the first images of class folders would all be of one class."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self))[:count])
        return replace(self, ids=self.ids[kept], labels=self.labels[kept], roles=self.roles[kept])

    @cached_property
    def digest(self) -> str:
        """Tells two lists apart by names, labels, roles and file sizes or checksums."""
        hasher = hashlib.sha256(repr(self.classes).encode())
        for name, label, role in zip(self.ids.tolist(), self.labels, self.roles, strict=True):
            hasher.update(f"{name!a},{label},{role},{self.container.stamp(name)}\n".encode())
        return hasher.hexdigest()
