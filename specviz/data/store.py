"""The stored format of a feature set: a folder that is memory-mapped, or a single .npz."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from specviz.arrays import Array, Matrix, row_slices
from specviz.data.atomic import atomic_file, write_json
from specviz.data.decision import Choices
from specviz.data.featureset import Caveat, FeatureSet
from specviz.data.groups import group_names, groups_in_paths, looks_like_groups
from specviz.display.documents import strict
from specviz.errors import InputError
from specviz.text import from_flags

FORMAT = "specviz-features"
VERSION = 2  # it adds groups; a set without them is still written as version 1
MANIFEST = "manifest.json"
FILES = ("features.npy", "rows.npz", MANIFEST)
NPZ_MANIFEST = "specviz_manifest"
_POSSIBLE = "possible_groups_{}"
_OPTIONS_IN_NOTES = {"groups", "labels", "pixel_range", *(each.name for each in fields(Choices))}
_OPTIONS_IN_NOTES |= {"normalise", "model_option", "size", "test", "class_names", "class_level"}


def is_stored_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def save(feature_set: FeatureSet, path: Path) -> None:
    """Write `feature_set` as one .npz if `path` ends so, and else as a folder."""
    manifest = {
        "format": FORMAT,
        "version": 1 if feature_set.groups is None else 2,
        "rows": feature_set.n,
        "width": feature_set.d,
        "classes": feature_set.classes,
        "provenance": feature_set.provenance,
        "notes": strict(feature_set.notes),
        "columns": feature_set.columns,
        "reordered": feature_set.reordered,
        "caveats": strict([vars(caveat) for caveat in feature_set.caveats]),
        "possible_groups": list(feature_set.possible_groups),
    }
    columns: dict[str, Any] = {"labels": feature_set.labels, "roles": feature_set.roles}
    named = {"ids": feature_set.ids, "groups": feature_set.groups}
    for place, names in enumerate(feature_set.possible_groups.values()):
        named[_POSSIBLE.format(place)] = names
    for key, texts in named.items():
        if texts is not None:
            columns[key] = np.char.encode(texts.astype(str), "utf-8", "surrogateescape")
    if feature_set.fingerprints is not None:
        columns["fingerprints"] = feature_set.fingerprints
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
    if manifest.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{name} is stored in format version {manifest.get('version')}, and this release "
            f"reads up to version {VERSION}. Upgrade specviz."
        )
    return manifest


def assemble(
    name: str, manifest: Mapping[str, Any], features: Matrix, columns: Mapping[str, Array]
) -> FeatureSet:
    """Build a feature set from its stored parts, checking that they belong together."""
    try:
        labels = columns["labels"]
        roles = columns["roles"]
        classes = tuple(manifest["classes"])
        texts = {"ids": columns["ids"]} if "ids" in columns else {}
        if manifest["version"] > 1:
            texts["groups"] = columns["groups"]
        titles = manifest.get("possible_groups", ())
        possible = {str(title): _POSSIBLE.format(place) for place, title in enumerate(titles)}
        texts |= {key: columns[key] for key in possible.values()}
        feature_titles = tuple(map(str, manifest.get("columns") or ())) or None
        caveats = tuple(
            Caveat(str(each["cause"]), _sentence(each["message"]))
            for each in manifest.get("caveats", ())
        )
        whole = (
            features.shape == (manifest["rows"], manifest["width"])
            and features.dtype.kind in "fiu"
            and labels.shape == roles.shape == features.shape[:1]
            and labels.dtype.kind == roles.dtype.kind == "i"
            and all(
                each.shape == labels.shape and each.dtype.kind == "S" for each in texts.values()
            )
            and -1 <= labels.min() <= labels.max() < len(classes)
            and (feature_titles is None or len(feature_titles) == manifest["width"])
            and np.isin(roles, (0, 1, 2)).all()
            and columns.get("fingerprints", labels).shape == labels.shape
        )
        provenance = dict(manifest["provenance"])
        notes = tuple(map(_sentence, manifest["notes"]))
        whole = whole and isinstance(provenance.get("images", {}), dict)
    except (KeyError, TypeError, ValueError):
        whole = False
    if not whole:
        raise InputError(f"{name} is damaged: its arrays do not match its manifest.")
    texts = {key: np.char.decode(own, "utf-8", "surrogateescape") for key, own in texts.items()}
    possible_groups = {title: texts[key] for title, key in possible.items()}
    # Earlier releases took a column such as patient_id for the rows' ids, and said no more of it.
    is_unjudged = "possible_groups" not in manifest and "groups" not in texts and "ids" in texts
    if is_unjudged and looks_like_groups("ids", texts["ids"]):
        possible_groups = {"ids": group_names(texts["ids"])}
    elif is_unjudged:
        possible_groups = groups_in_paths(texts["ids"])
    return FeatureSet(
        name,
        features,
        labels,
        tuple(map(str, classes)),
        roles,
        texts.get("ids"),
        provenance,
        notes,
        groups=texts.get("groups"),
        columns=feature_titles,
        reordered=bool(manifest.get("reordered")),
        caveats=caveats,
        possible_groups=possible_groups,
        fingerprints=columns.get("fingerprints"),
    )


def _sentence(stored: object) -> str:
    return from_flags(str(stored), _OPTIONS_IN_NOTES)


def _stream_npy(file: IO[bytes], features: Matrix) -> None:
    header = {
        "descr": np.lib.format.dtype_to_descr(features.dtype),
        "fortran_order": False,
        "shape": tuple(features.shape),
    }
    np.lib.format.write_array_header_1_0(file, header)
    for rows in row_slices(*features.shape):
        file.write(np.ascontiguousarray(features[rows]).tobytes())
