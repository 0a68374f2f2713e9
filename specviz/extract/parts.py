"""An extraction in progress: fixed runs of images, each written once and whole.

A part's content depends on its images alone. That is what lets a killed run resume, and lets any
number of shards or Ray workers fill the same folder.
"""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from specviz.arrays import Array
from specviz.data import store
from specviz.data.atomic import atomic_file, remove_drafts, write_json
from specviz.data.featureset import FeatureSet
from specviz.data.images import ImageSet
from specviz.data.views import Stacked
from specviz.errors import InputError

# These may differ between the runs that share one output without changing what it means.
_MAY_DIFFER = ("library", "precision", "parameters", "images_per_second", "device")


@dataclass(frozen=True)
class Part:
    index: int
    features: Array  # (images read, d)
    skipped: dict[int, str]  # position in the image list -> why it could not be read
    timing: tuple[str, float] | None = None  # the device, and the network's seconds on it


class Workspace:
    """The folder OUT.partial, which becomes OUT once it holds every part."""

    def __init__(self, out: Path, images: ImageSet, provenance: dict[str, Any]) -> None:
        self.out = out
        self.folder = out.with_name(out.name + ".partial")
        self._images = images
        self._provenance = json.loads(json.dumps(provenance))
        # About 64 parts, so that shards balance and little is lost to a kill.
        self.part_size = int(np.clip(2 ** np.ceil(np.log2(len(images) / 64)), 8, 1024))
        self.part_count = -(-len(images) // self.part_size)

    def positions(self, index: int) -> range:
        start = index * self.part_size
        return range(start, min(start + self.part_size, len(self._images)))

    def is_finished(self) -> bool:
        """Whether OUT already holds this very extraction. Anything else there is refused."""
        if not self.out.exists():
            return False
        # In this order, since a merging shard writes the manifest and then removes the folder.
        is_ours = self.out.is_dir() and (self.folder.exists() or not any(self.out.iterdir()))
        manifest = _stored_manifest(self.out)
        if manifest is not None and _identity(manifest["provenance"]) == self._identity:
            return True
        if manifest is None and is_ours:
            return False
        raise InputError(f"{self.out} exists and holds something else. Choose another --out.")

    def open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        plan = self.folder / "plan.json"
        if not plan.exists():
            write_json(plan, self._provenance)
        if _identity(json.loads(plan.read_text())) != self._identity:
            raise InputError(
                f"{self.folder} holds an unfinished extraction of other images or settings. "
                "Run that one again to finish it, delete the folder, or choose another --out."
            )

    def missing(self) -> list[int]:
        return [index for index in range(self.part_count) if not self._path(index).exists()]

    def write(self, part: Part) -> None:
        with atomic_file(self._path(part.index)) as file:
            skipped, timing = (np.array(json.dumps(each)) for each in (part.skipped, part.timing))
            np.savez(file, features=part.features, skipped=skipped, timing=timing)

    def finish(self) -> bool:
        """Merge the parts into OUT if all are there. They are deleted only after OUT is whole."""
        if not self.is_finished():
            with FileLock(self.folder / "merge.lock"):
                if not self.is_finished():
                    if self.missing():
                        return False
                    self._merge()
        shutil.rmtree(self.folder, ignore_errors=True)
        return True

    def _merge(self) -> None:
        # A merge that was killed leaves a draft as large as the features.
        for target in (self.out, self.out / "features.npy"):
            remove_drafts(target)
        store.save(self._merged(), self.out)

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return _identity(self._provenance)

    def _path(self, index: int) -> Path:
        return self.folder / f"part-{index:06d}.npz"

    def _merged(self) -> FeatureSet:
        images = self._images
        parts = [_StoredPart(self._path(index)) for index in range(self.part_count)]
        skipped = {int(at): why for part in parts for at, why in part.skipped.items()}
        kept = np.setdiff1d(np.arange(len(images)), list(skipped))
        if not len(kept):
            shutil.rmtree(self.folder, ignore_errors=True)
            raise InputError(f"None of the {len(images)} images could be read: {skipped[0]}.")
        listed = [{"image": str(images.ids[at]), "reason": why} for at, why in skipped.items()]
        return FeatureSet(
            self.out.stem,
            Stacked([part for part in parts if part.shape[0]]),
            images.labels[kept],
            images.classes,
            images.roles[kept],
            images.ids[kept],
            {**self._provenance, **_speed(parts), "skipped": listed},
            images.notes,
        )


class _StoredPart:
    """A part that is read when asked for, so that merging holds one at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with np.load(path) as arrays:
            features = arrays["features"]
            self.skipped: dict[str, str] = json.loads(str(arrays["skipped"]))
            self.timing: list[Any] | None = json.loads(str(arrays.get("timing", "null")))
        self.shape: tuple[int, ...] = features.shape
        self.dtype: np.dtype[Any] = features.dtype

    def __getitem__(self, rows: Any) -> Any:
        with np.load(self._path) as arrays:
            return arrays["features"][rows]


def _speed(parts: list[_StoredPart]) -> dict[str, Any]:
    """The median over the parts, so that the slow first batch does not count."""
    timed = [(*part.timing, part.shape[0]) for part in parts if part.timing and part.shape[0]]
    if len({device for device, _, _ in timed}) != 1:
        return {}
    rate = np.median([images / seconds for _, seconds, images in timed])
    return {"images_per_second": float(f"{rate:.3g}"), "device": timed[0][0]}


def _identity(provenance: dict[str, Any]) -> dict[str, Any]:
    identity = {k: v for k, v in provenance.items() if k not in (*_MAY_DIFFER, "skipped")}
    return {**identity, "images": provenance.get("images", {}).get("digest")}


def _stored_manifest(out: Path) -> dict[str, Any] | None:
    if store.is_stored_folder(out):
        return store.read_manifest((out / store.MANIFEST).read_bytes(), out.name)
    try:
        with np.load(out) as arrays:
            return store.read_manifest(str(arrays[store.NPZ_MANIFEST]), out.name)
    except Exception:  # whatever it is, it is not a feature set of ours
        return None
