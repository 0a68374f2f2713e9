"""The three kinds of place that images are read from."""

import gzip
import io
import math
import os
import struct
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Protocol

import numpy as np
from PIL import Image

from specviz.arrays import Array
from specviz.data.images.decode import decode
from specviz.data.limits import check_unpacked
from specviz.errors import InputError

_EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
    | {".ppm", ".pgm", ".pbm", ".jp2", ".heic"}
)
_LARGEST_IMAGE_BYTES = 1 << 29


class Container(Protocol):
    def names(self) -> list[str]: ...

    def open(self, name: str) -> Image.Image: ...

    def stamp(self, name: str) -> int:
        """A cheap number that changes when the image is replaced."""
        ...


def is_hidden(part: str) -> bool:
    return part.startswith(".") or part in ("__MACOSX", "__pycache__", "@eaDir")


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in _EXTENSIONS and not any(map(is_hidden, path.parts))


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def names(self) -> list[str]:
        found: list[str] = []
        for folder, children, files in os.walk(self._root, followlinks=True):
            here = Path(folder)
            # A link to a folder above would be walked for ever.
            above = {here.resolve(), *here.resolve().parents, self._root.resolve()}
            children[:] = [
                child
                for child in children
                if not is_hidden(child) and (here / child).resolve() not in above
            ]
            prefix = here.relative_to(self._root)
            found += [name for file in files if _is_image(name := (prefix / file).as_posix())]
        return sorted(found)

    def open(self, name: str) -> Image.Image:
        with (self._root / name).open("rb") as file:
            return decode(file)

    def stamp(self, name: str) -> int:
        try:
            return (self._root / name).stat().st_size
        except OSError:
            return -1


class Zip:
    def __init__(self, path: Path) -> None:
        self._path = path

    def _archive(self) -> zipfile.ZipFile:
        return _open_zip(self._path, self._path.stat().st_mtime_ns, os.getpid())

    def names(self) -> list[str]:
        return sorted(set(filter(_is_image, self._archive().namelist())))

    def open(self, name: str) -> Image.Image:
        if self._archive().getinfo(name).file_size > _LARGEST_IMAGE_BYTES:
            raise ValueError("the file unpacks to more than 512 MiB")
        return decode(io.BytesIO(self._archive().read(name)))

    def stamp(self, name: str) -> int:
        member = self._archive().NameToInfo.get(name)
        return -1 if member is None else member.CRC


@cache
def _open_zip(path: Path, modified: int, process: int) -> zipfile.ZipFile:
    """One handle for each process, since forked readers would share a file position."""
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path.name} is cut short or damaged: its zip index is gone.") from None


class Idx:
    """IDX files, as MNIST comes in. An image is named "file name/position"."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._images = {path.name: read_idx(path) for path in paths}
        for name, images in self._images.items():
            if images.ndim != 3 and not (images.ndim == 4 and images.shape[3] == 3):
                raise InputError(f"{name} has shape {images.shape}, so it holds no images.")

    def names(self) -> list[str]:
        return [f"{file}/{i}" for file, images in self._images.items() for i in range(len(images))]

    def _pixels(self, name: str) -> Array:
        file, _, position = name.partition("/")
        return np.asarray(self._images[file][int(position)])

    def open(self, name: str) -> Image.Image:
        return Image.fromarray(self._pixels(name)).convert("RGB")

    def stamp(self, name: str) -> int:
        return zlib.crc32(self._pixels(name).tobytes())


def read_idx(path: Path) -> Array:
    """Read an IDX file of unsigned bytes, gzipped or not."""
    with path.open("rb") as raw:
        gzipped = raw.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if gzipped else path.open("rb") as file:
            magic = file.read(4)
            if len(magic) < 4 or magic[:3] != b"\0\0\x08" or not 1 <= magic[3] <= 4:
                raise InputError(
                    f"{path.name} is not a folder of images, a zip or an IDX file of bytes."
                )
            shape = struct.unpack(f">{magic[3]}I", file.read(4 * magic[3]))
            check_unpacked(path.name, shape)
            return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)
    except InputError:
        raise
    except (EOFError, ValueError, struct.error, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path.name} is cut short: it ends before its last entry.") from None
