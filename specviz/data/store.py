"""The stored format of a feature set: a folder that is memory-mapped, or a single .npz."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from specviz.arrays import Array, Matrix, row_slices
from specviz.data.atomic import atomic_file, write_json
from specviz.data.featureset import FeatureSet
from specviz.errors import InputError

FORMAT = "specviz-features"
VERSION = 1
MANIFEST = "manifest.json"
NPZ_MANIFEST = "specviz_manifest"


def is_stored_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def save(feature_set: FeatureSet, path: Path) -> None:
    """Write `feature_set` as one .npz if `path` ends so, and else as a folder."""
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "rows": feature_set.n,
        "width": feature_set.d,
        "classes": feature_set.classes,
        "provenance": feature_set.provenance,
        "notes": feature_set.notes,
    }
    columns: dict[str, Any] = {"labels": feature_set.labels, "roles": feature_set.roles}
    if feature_set.ids is not None:
        columns["ids"] = np.char.encode(feature_set.ids.astype(str), "utf-8", "surrogateescape")
    if path.suffix.lower() == ".npz":
        path.parent.mkdir(parents=True, exist_ok=True)
        columns[NPZ_MANIFEST] = np.array(json.dumps(manifest))
        columns["classes"] = np.array(feature_set.classes, dtype=str)
        with atomic_file(path) as file:
            np.savez_compressed(file, features=feature_set.features[:], **columns)
        return
    path.mkdir(parents=True, exist_ok=True)
    with atomic_file(path / "features.npy") as file:
        _stream_npy(file, feature_set.features)
    with atomic_file(path / "rows.npz") as file:
        np.savez_compressed(file, **columns)
    write_json(path / MANIFEST, manifest)  # last, since it is what marks the folder complete


def read_manifest(text: str | bytes, name: str) -> dict[str, Any]:
    try:
        manifest = json.loads(text)
    except ValueError:
        raise InputError(f"The manifest of {name} is cut short or is not JSON.") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"The manifest of {name} does not describe a specviz feature set.")
    if manifest.get("version") != VERSION:
        raise InputError(
            f"{name} is stored in format version {manifest.get('version')}, and this release "
            f"reads version {VERSION}. Upgrade specviz."
        )
    return manifest


def assemble(
    name: str, manifest: Mapping[str, Any], features: Matrix, columns: Mapping[str, Array]
) -> FeatureSet:
    """Build a feature set from its stored parts, checking that they belong together."""
    try:
        labels, roles, classes = columns["labels"], columns["roles"], tuple(manifest["classes"])
        ids = columns.get("ids")
        whole = (
            features.shape == (manifest["rows"], manifest["width"])
            and features.dtype.kind in "fiu"
            and labels.shape == roles.shape == features.shape[:1]
            and labels.dtype.kind == roles.dtype.kind == "i"
            and (ids is None or (ids.shape == labels.shape and ids.dtype.kind == "S"))
            and -1 <= labels.min() <= labels.max() < len(classes)
            and np.isin(roles, (0, 1, 2)).all()
        )
        provenance, notes = dict(manifest["provenance"]), tuple(map(str, manifest["notes"]))
        whole = whole and isinstance(provenance.get("images", {}), dict)
    except (KeyError, TypeError, ValueError):
        whole = False
    if not whole:
        raise InputError(f"{name} is damaged: its arrays do not match its manifest.")
    if ids is not None:
        ids = np.char.decode(ids, "utf-8", "surrogateescape")
    return FeatureSet(
        name, features, labels, tuple(map(str, classes)), roles, ids, provenance, notes
    )


def _stream_npy(file: IO[bytes], features: Matrix) -> None:
    header = {
        "descr": np.lib.format.dtype_to_descr(features.dtype),
        "fortran_order": False,
        "shape": tuple(features.shape),
    }
    np.lib.format.write_array_header_1_0(file, header)
    for rows in row_slices(*features.shape):
        file.write(np.ascontiguousarray(features[rows]).tobytes())
