"""A head that the visitor uploads. It lives in their session only."""

import tempfile
from pathlib import Path

import streamlit as st

from specviz.analysis.settings import Settings
from specviz.data import limits
from specviz.data.head import Head, read_head
from specviz.ui import memo
from specviz.ui.catalog import Source

_UPLOAD = "_head_upload"
_MOST_BYTES = 256 << 20


def controls() -> None:
    # The uploader's script is large, so it is fetched only for those who ask.
    if st.toggle("Certify my own head", key="_wants_head"):
        st.file_uploader(
            "A file with its weight (k × d) and bias",
            key=_UPLOAD,
            max_upload_size=_MOST_BYTES >> 20,
        )
        st.caption(
            "Overview, Water-filling, Complexity and Debugger then show it as it is, so the "
            "probe's settings do not apply there."
        )


def is_uploaded() -> bool:
    return bool(st.session_state.get("_wants_head") and st.session_state.get(_UPLOAD))


def settings_for(source: Source, settings: Settings) -> Settings:
    """With the head, and without all that would change a probe."""
    upload = st.session_state[_UPLOAD]

    def read() -> Head:
        feature_set = source.open()
        with tempfile.TemporaryDirectory(prefix="specviz-", ignore_cleanup_errors=True) as folder:
            path = Path(folder) / "The head's file"
            path.write_bytes(upload.getbuffer())
            with limits.unpacked_limit(_MOST_BYTES):
                return read_head(path, feature_set)

    head = memo.kept("head", (upload.file_id, source.key), read)
    return settings.for_head(head)
