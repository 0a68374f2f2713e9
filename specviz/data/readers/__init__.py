"""Any supported file as a set of named arrays. The format is told from the content."""

import importlib
import zipfile
from pathlib import Path

from specviz.data.readers.entry import Entries, refuse_pickle
from specviz.errors import InputError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_OLD_TORCH = b"\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"
_SIGNATURES = {
    b"\x93NUMPY": "npy",
    _HDF5: "hdf5",
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
}
# A format's library is imported only when a file needs it.
_MODULES = {
    "npy": "numpy_files",
    "npz": "numpy_files",
    "torch": "torch_files",
    "safetensors": "safetensors_files",
    "hdf5": "hdf5_files",
    "parquet": "arrow_files",
    "arrow": "arrow_files",
    "text": "text_files",
}


def read_entries(path: Path) -> Entries:
    kind = sniff(path)
    reader = getattr(importlib.import_module(f"{__name__}.{_MODULES[kind]}"), f"read_{kind}")
    entries: Entries = reader(path)
    if not entries:
        raise InputError(f"{path.name} holds no arrays.")
    return entries


def sniff(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not head:
        raise InputError(f"{path.name} is empty.")
    if head[8:9] == b"{" and head[4:8] == bytes(4):
        return "safetensors"
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    if head[512:].startswith(_HDF5):  # MATLAB 7.3 puts a header of its own first
        return "hdf5"
    if head.startswith(b"PK\x03\x04"):
        return _zip_kind(path)
    if head[:1] == b"\x80" and head[1:2] in b"\x02\x03\x04\x05":
        if _OLD_TORCH in head[:32]:
            return "torch"
        raise refuse_pickle(path.name, "pickle")
    if b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(
            f"{path.name} is not in a format that specviz reads: "
            ".npy, .npz, .pt, safetensors, HDF5, Parquet, Arrow, CSV or TSV. "
            "If it is compressed, unpack it; if it holds images, use specviz extract."
        )
    return "text"


def _zip_kind(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{path.name} is cut short or damaged: its zip index is gone.") from None
    if any(name.endswith("data.pkl") for name in names):
        return "torch"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise InputError(f"{path.name} is a spreadsheet's own format; save it as CSV.")
    raise InputError(f"{path.name} is a zip with no arrays in it. For images, use specviz extract.")
