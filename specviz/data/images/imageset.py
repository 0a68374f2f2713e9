"""A list of images with their labels, in a fixed order."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from specviz.arrays import Array, Ints
from specviz.data.images.containers import Container


@dataclass(frozen=True, eq=False)
class ImageSet:
    path: Path
    container: Container
    ids: Array  # (n,) names inside the container
    labels: Ints  # (n,)
    classes: tuple[str, ...]
    roles: Ints  # (n,)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    def open(self, index: int) -> Image.Image:
        return self.container.open(str(self.ids[index]))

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
