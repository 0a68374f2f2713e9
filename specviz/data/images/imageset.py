"""A list of images with their labels, in a fixed order."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from specviz.arrays import Array, Ints
from specviz.data.featureset import Caveat
from specviz.data.groups import with_hint
from specviz.data.images.containers import Container, open_image, why_unreadable
from specviz.data.images.decode import PixelRange, range_of
from specviz.errors import InputError
from specviz.progress import Progress, silent
from specviz.text import option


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
    caveats: tuple[Caveat, ...] = ()  # this and the next are as in `FeatureSet`
    possible_groups: dict[str, Array] = field(default_factory=dict)
    benchmark: str | None = None  # the name of torchvision's reader, if that listed them

    @property
    def name(self) -> str:
        return self.benchmark or self.path.name

    def __len__(self) -> int:
        return len(self.ids)

    def open(self, index: int) -> Image.Image:
        return open_image(self.container, str(self.ids[index]), self.pixel_range)

    def check_readable(self) -> None:
        """Single unreadable images are skipped later, so one that can be read is enough."""
        reasons = []
        for index in range(len(self)):
            try:
                self.open(index)
            except Exception as error:  # decoders raise many kinds, and any means "unreadable"
                reasons.append(why_unreadable(error))
            else:
                return
        raise InputError(f"None of the {len(self):,} images could be read: {reasons[0]}.")

    def scaled(
        self, pixel_range: PixelRange | None = None, progress: Progress = silent
    ) -> "ImageSet":
        """With one scale for all images of more than 8 bits: this one, or else their own."""
        found = pixel_range or range_of(self.ids.tolist(), self.container.file, progress)
        if found is None:
            return self
        note = (
            f"In images of more than 8 bits, {found[0]:g} becomes black and {found[1]:g} white. "
            "Give other sets of the same kind the same scale (" + option("pixel_range") + ")."
        )
        return replace(self, pixel_range=found, notes=(*self.notes, note))

    def sample(self, count: int) -> "ImageSet":
        """A seeded sample, since the first images of class folders would all be of one class."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self))[:count])
        if len(kept) == len(self):
            return self
        note = f"A sample of {count:,} images was drawn from the whole set of {len(self):,}."
        return replace(self, notes=(*self.notes, note)).subset(kept)

    def subset(self, kept: Ints) -> "ImageSet":
        """A column stays among the possible groups if some of these images still share a value."""
        possible = {}
        for title, names in self.possible_groups.items():
            given = names[kept][names[kept] != ""]
            if len(np.unique(given)) < len(given):
                possible[title] = names[kept]
        return replace(
            self,
            ids=self.ids[kept],
            labels=self.labels[kept],
            roles=self.roles[kept],
            notes=with_hint(self.notes, self.possible_groups, possible),
            possible_groups=possible,
        )

    @cached_property
    def digest(self) -> str:
        return listing_digest(self.container, self.ids, self.labels, self.classes, self.roles)

    def fingerprints(self, positions: Iterable[int]) -> list[int]:
        """Of the images as they are now. This reads them."""
        return [self.container.fingerprint(str(self.ids[at])) for at in positions]


def listing_digest(
    container: Container, ids: Array, labels: Ints, classes: tuple[str, ...], roles: Ints
) -> str:
    """Tells two lists apart by names, labels, roles and file sizes or checksums."""
    hasher = hashlib.sha256(repr(classes).encode())
    for name, label, role in zip(ids.tolist(), labels.tolist(), roles.tolist(), strict=True):
        hasher.update(f"{name!a},{label},{role},{container.stamp(name)}\n".encode())
    return hasher.hexdigest()


def content_digest(fingerprints: Sequence[int]) -> str:
    """Tells two lists apart by what their images hold."""
    return hashlib.sha256(np.array(fingerprints, "<u8").tobytes()).hexdigest()
