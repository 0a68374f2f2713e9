"""Adding features from uploads or from paths on this machine."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from specviz.data import library, limits, pick, store
from specviz.data.featureset import FeatureSet
from specviz.data.load import list_entries, load
from specviz.data.readers.entry import Entries
from specviz.data.scan import scan
from specviz.data.views import POOLINGS
from specviz.errors import InputError
from specviz.ui import catalog, escape, sidebar
from specviz.ui.access import is_read_only
from specviz.ui.shell import explained
from specviz.ui.waiting import wait_for

_VISITOR_BYTES = 256 << 20
_VISITOR_SETS = 5
_AUTOMATIC = "work it out"
_EXTRA_FILES = {
    "labels": "Labels file",
    "test": "Test file",
    "test_labels": "Test labels file",
    "prior": "Prior (unlabelled) file",
    "groups": "Groups file",
}
_FORMATS = ".npy, .npz, .pt, safetensors, HDF5, Parquet, Arrow, CSV or TSV"


def upload_form() -> None:
    most = _VISITOR_BYTES >> 20 if is_read_only() else None
    label = f"One file, or several (labels, one file a split): {_FORMATS}"
    uploads = st.file_uploader(label, accept_multiple_files=True, max_upload_size=most)
    if not uploads:
        st.session_state.pop("_upload", None)
        return
    files = _on_disk(uploads)
    extra: dict[str, Path] = {}
    if len(files) > 1:
        for column, (option, title) in zip(st.columns(5), _EXTRA_FILES.items(), strict=True):
            if (name := column.selectbox(title, [_AUTOMATIC, *files])) != _AUTOMATIC:
                extra[option] = files[name]
    main = [path for path in files.values() if path not in extra.values()]
    limit = _VISITOR_BYTES if is_read_only() else limits.MAX_UNPACKED_BYTES
    with explained(stop=False):
        if not main:
            raise InputError("Every file has another role, so none is left for the features.")
        _, feature_set = _review({"path": main, **extra}, "upload", limit)
        name = st.text_input("Name", feature_set.name, max_chars=80)
        st.button("Add and use it", type="primary", on_click=_add_upload, args=(feature_set, name))


def path_form() -> None:
    st.caption(f"A file or a folder of files ({_FORMATS}). It is read where it lies, not copied.")
    path = st.text_input("Path of the features")
    given = {"path": path}
    for column, (option, title) in zip(st.columns(5), _EXTRA_FILES.items(), strict=True):
        given[option] = column.text_input(title, placeholder="none")
    if not path.strip():
        return
    paths = {k: str(Path(v.strip()).expanduser().absolute()) for k, v in given.items() if v.strip()}
    with explained(stop=False):
        options, feature_set = _review(paths, "path", limits.MAX_UNPACKED_BYTES)
        name = st.text_input("Name", feature_set.name, max_chars=80)
        st.button("Add and use it", type="primary", on_click=add_link, args=(name, options))


def add_link(name: str, options: dict[str, Any]) -> None:
    with explained(stop=False):
        use(catalog.library_title(library.add_link(name, options)))


def use(title: str) -> None:
    st.session_state[sidebar.SET_KEY] = title
    st.session_state["_added"] = title


def _review(files: dict[str, Any], form: str, limit: int) -> tuple[dict[str, Any], FeatureSet]:
    """Show what was taken from the files, and let the user choose otherwise."""

    def kept(slot: str, options: dict[str, Any], work: Any) -> Any:
        def limited(progress: Any) -> Any:
            with limits.unpacked_limit(limit):
                return work(progress)

        key = slot, options, _stamps(files)
        if st.session_state.get(f"_{slot}", (None,))[0] != key:
            st.session_state[f"_{slot}"] = key, wait_for(key, limited)
        return st.session_state[f"_{slot}"][1]

    entries: Entries = kept("entries", files, lambda progress: list_entries(files["path"]))

    def entries_of(option: str) -> Entries:
        if option not in files:
            return entries
        own: Entries = kept(f"{option}_entries", files, lambda _: list_entries(files[option]))
        return own

    options = files | _choices(entries, entries_of("labels"), entries_of("groups"), form)

    def checked(progress: Any) -> FeatureSet:
        progress("Reading the files", 0)
        feature_set = load(**options)
        scan(feature_set, progress)
        return feature_set

    feature_set: FeatureSet = kept("preview", options, checked)
    unlabelled = int(np.sum(feature_set.labels < 0))
    examples = escape.markdown(", ".join(feature_set.classes[:6]))
    classes = f"{len(feature_set.classes)} classes ({examples})" if examples else "no labels"
    if feature_set.groups is not None:
        classes += f", {len(np.unique(feature_set.group_codes)):,} groups"
    notes = "".join(f"\n- {escape.message(note)}" for note in feature_set.notes)
    st.success(
        f"**{feature_set.n:,} rows of {feature_set.d:,} features**, {classes}, "
        f"{unlabelled:,} rows unlabelled.{notes}"
    )
    return options, feature_set


def _choices(entries: Entries, labels: Entries, groups: Entries, form: str) -> dict[str, str]:
    shapes = {key: f"{key} {entry.shape}" for key, entry in (entries | labels | groups).items()}
    matrices = [key for key, entry in entries.items() if pick.could_be_features(entry)]

    def columns(own: Entries) -> list[str]:
        return [key for key, entry in own.items() if pick.could_be_labels(entry)]

    offered = {
        "features_key": ("Features", matrices),
        "labels_key": ("Labels", [*columns(labels), pick.NO_LABELS]),
        "groups_key": ("Groups (patient, video)", columns(groups)),
    }
    hints = {"pooling": "choose one"} | ({"groups_key": "none"} if groups is entries else {})
    if store.NPZ_MANIFEST in entries:  # it says what its own arrays are
        offered = {} if groups is entries else {"groups_key": offered["groups_key"]}
    elif any(len(entries[key].shape) > 2 for key in matrices):
        offered["pooling"] = "Pooling", list(POOLINGS)
    chosen = {
        option: column.selectbox(
            title,
            keys,
            index=None,
            placeholder=hints.get(option, _AUTOMATIC),
            format_func=lambda key: shapes.get(key, key),
            key=f"_{form}_{option}",
        )
        for column, (option, (title, keys)) in zip(st.columns(4), offered.items(), strict=False)
    }
    return {option: key for option, key in chosen.items() if key is not None}


def _stamps(files: dict[str, Any]) -> list[int]:
    paths = [
        Path(p) for value in files.values() for p in (value if isinstance(value, list) else [value])
    ]
    return [path.stat().st_mtime_ns for path in paths if path.exists()]


def _on_disk(uploads: list[Any]) -> dict[str, Path]:
    """In a private folder that goes when the uploads change or the session ends."""
    ids = [upload.file_id for upload in uploads]
    if st.session_state.get("_upload", (None,))[0] != ids:
        folder = tempfile.TemporaryDirectory(prefix="specviz-", ignore_cleanup_errors=True)
        files: dict[str, Path] = {}
        for index, upload in enumerate(uploads):
            name = upload.name.replace("\\", "/").rpartition("/")[2].lstrip(".")[-120:] or "upload"
            name = f"{index} {name}" if name in files else name
            files[name] = Path(folder.name) / name
            files[name].write_bytes(upload.getbuffer())
        st.session_state["_upload"] = ids, files, folder
    stored: dict[str, Path] = st.session_state["_upload"][1]
    return stored


def _add_upload(feature_set: FeatureSet, name: str) -> None:
    # What an upload says of itself must not lead to files on this machine.
    provenance = {k: v for k, v in feature_set.public_provenance.items() if k != "synthetic"}
    feature_set = replace(feature_set, provenance=provenance, folder=None)
    with explained(stop=False), st.spinner("Storing the features"):
        if not is_read_only():
            use(catalog.library_title(library.add_copy(feature_set, name)))
            return
        uploads = catalog.private_uploads()
        if len(uploads) >= _VISITOR_SETS:
            raise InputError(f"A visitor can hold {_VISITOR_SETS} uploads; remove one first.")
        with limits.unpacked_limit(_VISITOR_BYTES):
            limits.check_unpacked(
                name, feature_set.features.shape, feature_set.features.dtype.itemsize
            )
        titles = (f"{name} [your upload{f' {n}' if n > 1 else ''}]" for n in range(1, 99))
        title = next(title for title in titles if title not in uploads)
        uploads[title] = replace(
            feature_set, name=title, features=np.array(feature_set.features[:])
        )
        use(title)
