"""Adding features from uploads or from paths on this machine."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from specviz.data import library, limits
from specviz.data.featureset import FeatureSet
from specviz.data.readers.formats import READ
from specviz.errors import InputError
from specviz.ui import catalog, memo, review, sidebar
from specviz.ui.access import is_read_only
from specviz.ui.shell import explained

_VISITOR_BYTES = 256 << 20
_VISITOR_SETS = 5
_AUTOMATIC = "work it out"
_ADDITIONS = "_additions"
_EXTRA_FILES = {
    "labels": "Labels file",
    "test": "Test file",
    "test_labels": "Test labels file",
    "prior": "Prior (unlabelled) file",
    "groups": "Groups file",
}


def upload_form() -> None:
    most = _VISITOR_BYTES >> 20 if is_read_only() else None
    label = f"One file, or several (labels, one file a split): {READ}"
    form = _form_key("upload")
    uploads = st.file_uploader(
        label, accept_multiple_files=True, max_upload_size=most, key=f"_{form}"
    )
    if not uploads:
        memo.forget("upload")
        return
    files = _on_disk(uploads)
    extra: dict[str, Path] = {}
    if len(files) > 1:
        for column, (option, title) in zip(st.columns(5), _EXTRA_FILES.items(), strict=True):
            name = column.selectbox(title, [_AUTOMATIC, *files], key=f"_{form}_{option}_file")
            if name != _AUTOMATIC:
                extra[option] = files[name]
    main = [path for path in files.values() if path not in extra.values()]
    limit = _VISITOR_BYTES if is_read_only() else limits.MAX_UNPACKED_BYTES
    with explained(stop=False):
        if not main:
            raise InputError("Every file has another role, so none is left for the features.")
        _, feature_set = review.of_files({"path": main, **extra}, form, limit)
        _add_button(feature_set.name, partial(_add_upload, feature_set))


def path_form() -> None:
    st.caption(f"A file or a folder of files ({READ}). It is read where it lies, not copied.")
    form = _form_key("path")
    path = st.text_input("Path of the features", key=f"_{form}")
    given = {"path": path}
    for column, (option, title) in zip(st.columns(5), _EXTRA_FILES.items(), strict=True):
        given[option] = column.text_input(title, placeholder="none", key=f"_{form}_{option}_file")
    if not path.strip():
        return
    paths = {k: str(Path(v.strip()).expanduser().absolute()) for k, v in given.items() if v.strip()}
    with explained(stop=False):
        options, feature_set = review.of_files(paths, form, limits.MAX_UNPACKED_BYTES)
        _add_button(feature_set.name, partial(add_link, options=options))


def _form_key(form: str) -> str:
    """New after each addition, so that the next set inherits no file and no choice."""
    return f"{form}{st.session_state.get(_ADDITIONS, 0)}"


def _add_button(suggested: str, add: Callable[[str], None]) -> None:
    """In a form, so that a name counts without Enter."""
    key = f"_name_of_{suggested}"

    def add_as_typed() -> None:
        add(st.session_state[key].strip() or suggested)

    with st.form("add", border=False):
        st.text_input("Name", suggested, max_chars=80, key=key)
        st.form_submit_button("Add and use it", type="primary", on_click=add_as_typed)


def add_link(name: str, options: dict[str, Any]) -> None:
    with explained(stop=False):
        use(catalog.library_title(library.add_link(name, options)))


def use(title: str) -> None:
    st.session_state[sidebar.SET_KEY] = title
    st.session_state["_added"] = title
    st.session_state[_ADDITIONS] = st.session_state.get(_ADDITIONS, 0) + 1


def _on_disk(uploads: list[Any]) -> dict[str, Path]:
    """In a private folder that goes when the uploads change or the session ends."""

    def write() -> tuple[dict[str, Path], tempfile.TemporaryDirectory[str]]:
        folder = tempfile.TemporaryDirectory(prefix="specviz-", ignore_cleanup_errors=True)
        files: dict[str, Path] = {}
        for index, upload in enumerate(uploads):
            name = upload.name.replace("\\", "/").rpartition("/")[2].lstrip(".")[-120:] or "upload"
            name = f"{index} {name}" if name in files else name
            files[name] = Path(folder.name) / name
            files[name].write_bytes(upload.getbuffer())
        return files, folder

    files, _ = memo.kept("upload", [upload.file_id for upload in uploads], write)
    return files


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
        title = next(t for t in titles if uploads.get(t, feature_set).digest == feature_set.digest)
        uploads[title] = replace(
            feature_set, name=title, features=np.array(feature_set.features[:])
        )
        use(title)
