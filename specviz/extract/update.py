"""Bringing stored sets up to date with their images, by filling the parts from their own rows.

A row depends on the encoder and on the image's bytes alone, so it is found by its fingerprint. All
else comes from the present listing, through the same merge as in a first extraction.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.data.featureset import NO_FINGERPRINT, FeatureSet
from specviz.data.images import ImageSet
from specviz.data.images.imageset import content_digest
from specviz.data.load import load
from specviz.errors import InputError
from specviz.extract.fast_mode import check_one_precision
from specviz.extract.parts import OTHER_IMAGES, EncodedPart, Output, difference, stored_manifest
from specviz.extract.request import DELETE_OR_MOVE
from specviz.extract.staleness import obstacle_to_update
from specviz.words import counted

NEW_BOUND = (
    "The rows may now have other roles, so analyse the updated set again. A bound from before is "
    "a bound of the earlier probe only."
)
_SPEED = ("images_per_second", "device")


@dataclass(frozen=True)
class Changes:
    """In images. The first four add up to the rows of the updated set."""

    kept: int
    encoded: int  # new or changed
    moved: int
    copied: int  # further copies of an image that the set had
    removed: int
    replaced: bool  # whether a stored set gave way to another
    had_no_fingerprints: bool

    def __str__(self) -> str:
        text = (
            f"{counted(self.kept, 'image')} kept, {self.encoded:,} encoded, {self.moved:,} moved, "
            f"{self.copied:,} copied and {self.removed:,} removed."
        )
        if self.had_no_fingerprints:
            text += (
                " An earlier release stored the set without a record of the images' contents, so "
                "all were encoded again. The next update will encode only what has changed."
            )
        return text


class Update:
    """What the sets that are stored at the outputs can give to their successors."""

    def __init__(self, outputs: list[Output], images: ImageSet, notes: Sequence[str]) -> None:
        self._images = images
        self._stored = {
            output.path: _updatable(output, images)
            for output in outputs
            if stored_manifest(output.path) is not None
        }
        self._now = images.fingerprints(range(len(images)))
        self._rows = [_rows_by_fingerprint(self._stored.get(output.path)) for output in outputs]
        self._reusable = set(self._rows[0]).intersection(*self._rows[1:])
        first = next(iter(self._stored.values()), None)
        self._before = [] if first is None else _named_fingerprints(first)
        self._had_no_fingerprints = first is not None and first.fingerprints is None
        self.outputs = [self._with_stored_record(output) for output in outputs]
        self.outdated = {
            output.path
            for output in outputs
            if output.path in self._stored and not self._is_current(output, notes)
        }

    def _with_stored_record(self, output: Output) -> Output:
        """The reused rows keep their precision, and a few new ones are no measure of the speed."""
        if not self._reusable:
            return output
        then = self._stored[output.path].provenance
        record = {key: then[key] for key in _SPEED if key in then}
        precisions = [*then["precision"].split(" and "), output.provenance["precision"]]
        record["precision"] = " and ".join(dict.fromkeys(precisions))
        return replace(output, provenance=output.provenance | record)

    def _is_current(self, output: Output, encoder_notes: Sequence[str]) -> bool:
        stored = self._stored[output.path]
        origin = output.provenance["images"] | {"content": content_digest(self._now)}
        if stored.provenance["images"] != origin:
            return False
        assert stored.ids is not None
        rows = self._images.subset(np.flatnonzero(np.isin(self._images.ids, stored.ids)))
        return stored.notes == (*rows.notes, *encoder_notes)

    def to_encode(self, parts: Mapping[int, range]) -> dict[int, list[int]]:
        """Of each part, the images that no stored row stands for."""
        return {index: self._lacking(positions) for index, positions in parts.items()}

    def _lacking(self, positions: range) -> list[int]:
        return [at for at in positions if self._now[at] not in self._reusable]

    def completed(
        self, parts: Mapping[int, range], encoded: Iterator[EncodedPart]
    ) -> Iterator[EncodedPart]:
        """All of `parts`, given those of them that had images to encode."""
        for part in encoded:
            yield self._completed(part, parts[part.index])
        for index, positions in parts.items():
            if not self._lacking(positions):
                yield self._completed(EncodedPart(index, np.empty((0, 0)), {}, []), positions)

    def _completed(self, part: EncodedPart, positions: range) -> EncodedPart:
        read = dict(zip(self._lacking(positions), part.fingerprints, strict=True))
        reused = [at for at in positions if at not in read]
        if not reused:
            return part
        blocks = [
            self._stored[output.path].features[np.array([rows[self._now[at]] for at in reused])]
            for output, rows in zip(self.outputs, self._rows, strict=True)
        ]
        features = np.hstack(blocks)
        if fresh := [at for at in read if at not in part.skipped]:
            features = np.vstack([features, part.features])[np.argsort(reused + fresh)]
        fingerprints = [read.get(at, self._now[at]) for at in positions]
        return EncodedPart(part.index, features, part.skipped, fingerprints)

    def close(self) -> None:
        """Windows does not move a file that is still mapped."""
        self._stored.clear()

    def changes(self) -> Changes:
        """Once the outputs are written."""
        after = _named_fingerprints(load(self.outputs[0].path))
        encoded = {name for name, content in after if content not in self._reusable}
        reused = {row for row in after if row[0] not in encoded}
        kept = reused.intersection(self._before)
        gone = [row for row in self._before if row not in kept]
        arrived = Counter(content for _, content in reused - kept)
        moved = removed = 0
        for name, content in gone:
            if arrived[content]:
                arrived[content] -= 1
                moved += 1
            elif name not in encoded:
                removed += 1
        return Changes(
            kept=len(kept),
            encoded=len(encoded),
            moved=moved,
            copied=arrived.total(),
            removed=removed,
            replaced=bool(self.outdated),
            had_no_fingerprints=self._had_no_fingerprints,
        )


def _updatable(output: Output, images: ImageSet) -> FeatureSet:
    stored = load(output.path)
    other = difference(stored.provenance, output.provenance)
    if other in ("", OTHER_IMAGES):
        obstacle = obstacle_to_update(stored, images)
    else:
        obstacle = f"it holds features from other {other}, which cannot be mixed with these."
    if obstacle:
        raise InputError(f"{output.path} cannot be updated: " + obstacle + " " + DELETE_OR_MOVE)
    check_one_precision(output.path, stored.provenance, output.provenance)
    return stored


def _named_fingerprints(stored: FeatureSet) -> list[tuple[str, int]]:
    assert stored.ids is not None
    if stored.fingerprints is None:
        return [(name, NO_FINGERPRINT) for name in stored.ids.tolist()]
    return list(zip(stored.ids.tolist(), stored.fingerprints.tolist(), strict=True))


def _rows_by_fingerprint(stored: FeatureSet | None) -> dict[int, int]:
    if stored is None or stored.fingerprints is None:
        return {}
    rows = {content: row for row, content in enumerate(stored.fingerprints.tolist())}
    rows.pop(NO_FINGERPRINT, None)
    return rows
