"""An extraction in progress: fixed runs of images, each written once and whole.

A part's content depends on its images alone. That is what lets a killed run resume, and lets any
number of shards or Ray workers fill the same folder. It holds their fingerprints, so that it is
encoded again if one of them changes.
"""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from specviz.arrays import Array
from specviz.data import store
from specviz.data.atomic import atomic_file, write_json
from specviz.data.featureset import FeatureSet
from specviz.data.images import ImageSet
from specviz.data.images.imageset import content_digest
from specviz.data.load import load
from specviz.data.views import Stacked
from specviz.errors import InputError
from specviz.extract.fast_mode import check_one_precision
from specviz.extract.overrides import as_texts
from specviz.extract.renewal import renew
from specviz.extract.replacement import save_over
from specviz.extract.request import CHOOSE_ANOTHER, DELETE_OR_MOVE
from specviz.extract.staleness import advice, check_images_unchanged
from specviz.text import option

OTHER_IMAGES = "images or labels, or another split"
_PLAN = "plan.json"
_LOCK = "merge.lock"
_PARTS = "part-*.npz"
# These may differ between the runs that share one output without changing what it means.
_MAY_DIFFER = (
    "library",
    "precision",  # but see check_one_precision
    "parameters",
    "images_per_second",
    "device",
    "place",
    "weights_path",
    "normalise",  # its values are in the preprocessing
)


@dataclass(frozen=True)
class EncodedPart:
    index: int
    features: Array  # (images read, d)
    skipped: dict[int, str]  # position in the image list -> why it could not be read
    fingerprints: list[int]  # of all its images, the skipped ones too
    timing: tuple[str, float] | None = None  # the device, and the network's seconds on it
    notes: Sequence[str] = ()  # on how it was encoded, which only its own process knows


@dataclass(frozen=True)
class Output:
    """One of the feature sets that the parts become."""

    path: Path
    columns: slice
    provenance: dict[str, Any]

    @property
    def key(self) -> str:
        """Of its array in a part."""
        return f"features {self.provenance.get('layer', '')}".strip()


class Workspace:
    """A folder NAME.partial, which becomes the outputs once it holds every part."""

    def __init__(
        self,
        folder: Path,
        outputs: list[Output],
        images: ImageSet,
        notes: list[str],
        outdated: Iterable[Path] = (),
    ) -> None:
        """The sets at the paths in `outdated` may be replaced."""
        self._outdated = set(outdated)
        self.folder = folder
        self.outputs = outputs
        self._images = images
        self._notes = notes
        self._plan = outputs[0].provenance
        if "layer" in self._plan:
            self._plan = self._plan | {"layer": [each.provenance["layer"] for each in outputs]}
        # About 64 parts, so that shards balance and little is lost to a kill.
        self.part_size = int(np.clip(2 ** np.ceil(np.log2(len(images) / 64)), 8, 1024))
        self.part_count = -(-len(images) // self.part_size)
        self._current: set[int] = set()  # the parts that are known to be of the images as they are

    def positions(self, index: int) -> range:
        start = index * self.part_size
        return range(start, min(start + self.part_size, len(self._images)))

    def is_finished(self) -> bool:
        return not self._unwritten()

    def check_written(self) -> None:
        """Refuse outputs of this very extraction whose images have changed since."""
        unwritten = [output.path for output in self._unwritten()]
        written = [output.path for output in self.outputs if output.path not in unwritten]
        check_images_unchanged(written, self._images)

    def _unwritten(self) -> list[Output]:
        """Those that do not yet hold this very extraction. Anything else there is refused."""
        found = []
        for output in self.outputs:
            out = output.path
            exists = output.path.exists()
            # In this order, since a merging shard writes the manifest and then removes the folder.
            is_ours = out.is_dir() and ((self.folder / _PLAN).exists() or not any(out.iterdir()))
            manifest = stored_manifest(out) if exists else None
            if not exists or out in self._outdated or (manifest is None and is_ours):
                found.append(output)
            elif manifest is None:
                raise InputError(f"{out} exists and holds something else. " + CHOOSE_ANOTHER)
            elif other := difference(manifest["provenance"], output.provenance):
                raise InputError(
                    f"{out} exists and holds something else: features from other {other}. "
                    + (advice(load(out), self._images) if other == OTHER_IMAGES else DELETE_OR_MOVE)
                )
            else:
                check_one_precision(out, manifest["provenance"], output.provenance)
        return found

    def open(self, follow_images: bool = False) -> None:
        """With `follow_images`, unfinished work on an earlier state of the images is taken over."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / _PLAN).exists():
            with FileLock(self.folder / _LOCK):  # shards that start together must read one plan
                if not (self.folder / _PLAN).exists():
                    write_json(self.folder / _PLAN, self._plan)
        try:
            planned = json.loads((self.folder / _PLAN).read_text())
            other = difference(planned, self._plan)
        except (ValueError, AttributeError):
            raise InputError(
                f"{self.folder / _PLAN} is damaged, so it is not known what the parts beside it "
                "hold. If they are of this very extraction, delete that file; if not, delete the "
                "folder."
            ) from None
        if other in ("", OTHER_IMAGES):
            check_one_precision(self.folder, planned, self._plan)
        is_in_place = planned.get("images", {}).get("path") == self._plan["images"]["path"]
        if follow_images and other == OTHER_IMAGES and is_in_place:
            write_json(self.folder / _PLAN, self._plan)  # each part is judged by its fingerprints
        elif other:
            raise InputError(
                f"{self.folder} holds an unfinished extraction of other images or settings. Run "
                "that one again to finish it, delete the folder, or choose another place for "
                "the features (" + option("out") + ")."
            )
        for path in self.folder.glob(_PARTS):
            try:
                for output in self.outputs:
                    _StoredPart(path, output.key)
            except Exception:  # damaged, or without fingerprints, so it is encoded again
                path.unlink(missing_ok=True)

    def discard_if_empty(self) -> None:
        """So that a plan which cannot be carried out does not stand in the way of another."""
        if not any(self.folder.glob(_PARTS)):
            shutil.rmtree(self.folder, ignore_errors=True)

    def missing(self) -> list[int]:
        return [index for index in range(self.part_count) if not self._path(index).exists()]

    def outstanding(self, indices: Iterable[int]) -> list[int]:
        """Those of these parts that are missing, or whose images have changed."""
        unknown = [index for index in indices if index not in self._current]
        self._current.update(filter(self._is_current, unknown))
        return [index for index in unknown if index not in self._current]

    def _is_current(self, index: int) -> bool:
        if not self._path(index).exists():
            return False
        with np.load(self._path(index)) as arrays:
            stored: list[int] = arrays["fingerprints"].tolist()
        return stored == self._images.fingerprints(self.positions(index))

    def write(self, part: EncodedPart) -> None:
        with atomic_file(self._path(part.index)) as file:
            skipped, timing = (np.array(json.dumps(each)) for each in (part.skipped, part.timing))
            arrays: dict[str, Any] = {
                each.key: part.features[:, each.columns] for each in self.outputs
            }
            arrays["fingerprints"] = np.array(part.fingerprints, np.uint64)
            arrays["notes"] = np.array(json.dumps(part.notes))
            np.savez(file, skipped=skipped, timing=timing, **arrays)
        self._current.add(part.index)

    def finish(self) -> bool:
        """Merge the parts into OUT if all are current. They are deleted once OUT is whole."""
        if self.is_finished():
            for output in self.outputs:
                renew(output.path, self._images, self._notes)
        else:
            with FileLock(self.folder / _LOCK):
                if not self.is_finished():
                    if len(self._current) < self.part_count:
                        return False
                    self._merge()
        shutil.rmtree(self.folder, ignore_errors=True)
        return True

    def _merge(self) -> None:
        for output in self._unwritten():
            save_over(self._merged(output), output.path)
            self._outdated.discard(output.path)

    def _path(self, index: int) -> Path:
        return self.folder / f"part-{index:06d}.npz"

    def _merged(self, output: Output) -> FeatureSet:
        images = self._images
        parts = [_StoredPart(self._path(index), output.key) for index in range(self.part_count)]
        skipped = {int(at): why for part in parts for at, why in part.skipped.items()}
        kept = np.setdiff1d(np.arange(len(images)), list(skipped))
        if not len(kept):
            shutil.rmtree(self.folder, ignore_errors=True)
            raise InputError(f"None of the {len(images)} images could be read: {skipped[0]}.")
        listed = [{"image": str(images.ids[at]), "reason": why} for at, why in skipped.items()]
        speed = _speed(parts) if len(self.outputs) == 1 else {}  # layers share one pass
        fingerprints = [each for part in parts for each in part.fingerprints]
        origin = output.provenance["images"] | {"content": content_digest(fingerprints)}
        notes = [*self._notes, *(note for part in parts for note in part.notes)]
        rows = images.subset(kept)
        return FeatureSet(
            output.path.stem,
            Stacked([part for part in parts if part.shape[0]]),
            rows.labels,
            rows.classes,
            rows.roles,
            rows.ids,
            {**output.provenance, **speed, "images": origin, "skipped": listed},
            (*rows.notes, *dict.fromkeys(notes)),
            caveats=rows.caveats,
            possible_groups=rows.possible_groups,
            fingerprints=np.array(fingerprints, np.uint64)[kept],
        )


def is_workspace_file(file: Path) -> bool:
    return file.name in (_PLAN, _LOCK) or file.match(_PARTS)


class _StoredPart:
    """A part that is read when asked for, so that merging holds one at a time."""

    def __init__(self, path: Path, key: str) -> None:
        self._path = path
        self._key = key
        with np.load(path) as arrays:
            features = arrays[key]
            self.skipped: dict[str, str] = json.loads(str(arrays["skipped"]))
            self.fingerprints: list[int] = arrays["fingerprints"].tolist()
            self.timing: list[Any] | None = json.loads(str(arrays.get("timing", "null")))
            self.notes: list[str] = json.loads(str(arrays.get("notes", "[]")))
        self.shape: tuple[int, ...] = features.shape
        self.dtype: np.dtype[Any] = features.dtype

    def __getitem__(self, rows: Any) -> Any:
        with np.load(self._path) as arrays:
            return arrays[self._key][rows]


def _speed(parts: list[_StoredPart]) -> dict[str, Any]:
    """The median over the parts, so that the slow first batch does not count."""
    timed = [(*part.timing, part.shape[0]) for part in parts if part.timing and part.shape[0]]
    if len({device for device, _, _ in timed}) != 1:
        return {}
    rate = np.median([images / seconds for _, seconds, images in timed])
    return {"images_per_second": float(f"{rate:.3g}"), "device": timed[0][0]}


def _identity(provenance: dict[str, Any]) -> dict[str, Any]:
    plain = json.loads(json.dumps(provenance))
    identity = {k: v for k, v in plain.items() if k not in (*_MAY_DIFFER, "skipped")}
    return {**identity, "images": provenance.get("images", {}).get("digest")}


def difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str:
    """In what two extractions differ; nothing if they are the same. The encoder comes first."""
    ours, theirs = _identity(stored), _identity(wanted)
    keys = {key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)}
    if keys == {"images"} or ours["images"] is None:
        return OTHER_IMAGES
    if "weights" in keys:
        return "weights"
    if not keys:
        return ""
    key = min(keys - {"images"}, key=lambda key: (key != "model", key == "preprocessing", key))
    then, now = ours.get(key, "none"), theirs.get(key, "none")
    if key == "model_option":
        then, now = (", ".join(as_texts(each.get(key, {}))) or "none" for each in (ours, theirs))
    if isinstance(then, dict) and isinstance(now, dict):
        inner = sorted(name for name in then | now if then.get(name) != now.get(name))
        return f"settings ({key}: {', '.join(inner)})"
    return f"settings ({key.replace('_', ' ')} {then}, and not {now})"


def stored_manifest(out: Path) -> dict[str, Any] | None:
    if store.is_stored_folder(out):
        return store.read_manifest((out / store.MANIFEST).read_bytes(), out.name)
    try:
        with np.load(out) as arrays:
            return store.read_manifest(str(arrays[store.NPZ_MANIFEST]), out.name)
    except Exception:  # whatever it is, it is not a feature set of ours
        return None
