"""One encoder's features on one set of images."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from specviz.arrays import Array, Ints, Matrix, row_slices
from specviz.brief import Brief

UNLABELLED = -1
NO_FINGERPRINT = 0


class Role(IntEnum):
    """The part that the user's files gave a row. FREE rows are shared out by the seeded split."""

    FREE = 0
    PRIOR = 1
    TEST = 2


@dataclass(frozen=True)
class Caveat:
    """Something about how the rows were read that bears on what a guarantee covers."""

    cause: str  # such as minus_one or unused_split
    message: str


@dataclass(frozen=True, eq=False)
class FeatureSet(Brief):
    """Feature rows with their labels and origin. The rows are as stored, not yet unit length."""

    name: str
    features: Matrix  # (n, d)
    labels: Ints  # (n,) positions in `classes`, or UNLABELLED
    classes: tuple[str, ...]
    roles: Ints  # (n,) values of Role
    ids: Array | None = None  # (n,) the image or record behind each row
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the reader took, assumed or left out
    folder: Path | None = None  # where it is stored, for finding images that are kept beside it
    groups: Array | None = None  # (n,) the patient or video behind each row; "" if it stands alone
    columns: tuple[str, ...] | None = None  # (d,) the features' titles, if a table gave them any
    caveats: tuple[Caveat, ...] = ()
    # By title, the groups that each repeated identifier would give, while none are named.
    possible_groups: dict[str, Array] = field(default_factory=dict)
    reordered: bool = False  # whether the columns stand otherwise than in their table
    fingerprints: Array | None = None  # (n,) of each image as it was encoded, or NO_FINGERPRINT
    stored_at: float = 0  # when its file was written, in seconds since 1970

    def __str__(self) -> str:
        labels = f"in {len(self.classes):,} classes" if self.is_labelled else "without labels"
        return f"FeatureSet {self.name!r}: {self.n:,} rows of {self.d:,} features, {labels}"

    @property
    def n(self) -> int:
        return self.features.shape[0]

    @property
    def d(self) -> int:
        return self.features.shape[1]

    @property
    def is_labelled(self) -> bool:
        return bool(self.classes)

    @property
    def is_synthetic(self) -> bool:
        return "synthetic" in self.provenance

    @property
    def public_provenance(self) -> dict[str, Any]:
        """The provenance without the paths of images and weights, which mean nothing to others."""
        images = {k: v for k, v in self.provenance.get("images", {}).items() if k != "path"}
        rest = {k: v for k, v in self.provenance.items() if k != "weights_path"}
        return rest | ({"images": images} if images else {})

    @cached_property
    def group_codes(self) -> Ints:
        """For each row, the first row of its group. Without groups, that is the row itself."""
        own = np.arange(self.n)
        if self.groups is None:
            return own
        _, first, inverse = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.where(self.groups == "", own, first[inverse])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of every value that an analysis reads."""
        header = [self.n, self.d, self.features.dtype.name, self.classes]
        hasher = hashlib.sha256(json.dumps(header).encode())
        for rows in row_slices(self.n, self.d):
            hasher.update(np.ascontiguousarray(self.features[rows]).view(np.uint8).data)
        hasher.update(self.labels.astype("<i8").tobytes())
        hasher.update(self.roles.astype("i1").tobytes())
        if self.groups is not None:
            hasher.update(self.group_codes.astype("<i8").tobytes())
        return hasher.hexdigest()
