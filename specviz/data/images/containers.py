"""The kinds of place that images are read from."""

import gzip
import hashlib
import io
import math
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

import numpy as np
from PIL import Image, UnidentifiedImageError

from specviz.arrays import Array
from specviz.data.featureset import NO_FINGERPRINT
from specviz.data.images.decode import PixelRange, bands_of_tiff, decode
from specviz.data.limits import check_unpacked
from specviz.data.names import is_hidden
from specviz.errors import InputError

_EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
    | {".jpe", ".jif", ".mpo", ".apng", ".dib", ".tga", ".pcx", ".sgi", ".qoi", ".heic", ".heif"}
    | {".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".j2k", ".jpx"}
)
_LARGEST_IMAGE_BYTES = 1 << 29


class Container(Hashable, Protocol):
    def names(self) -> list[str]:
        """Of all that it holds, but hidden files."""
        ...

    def file(self, name: str) -> IO[bytes]: ...

    def stamp(self, name: str) -> int:
        """A cheap number for the listing: a size or a checksum. An edit may leave it as it is."""
        ...

    def fingerprint(self, name: str) -> int:
        """64 bits of the SHA-256 of its content, or NO_FINGERPRINT if that cannot be read."""
        ...

    def path_of(self, name: str) -> Path:
        """The file on disk that holds it."""
        ...


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _EXTENSIONS


def open_image(container: Container, name: str, pixel_range: PixelRange | None) -> Image.Image:
    with container.file(name) as file:
        try:
            return decode(file, pixel_range)
        except UnidentifiedImageError:
            if name.lower().endswith((".heic", ".heif")):
                raise ValueError(
                    "Pillow cannot read HEIC; convert it to JPEG with heif-convert"
                ) from None
            if (bands := bands_of_tiff(file)) > 1:
                raise ValueError(
                    f"Pillow cannot read a TIFF of {bands} bands of this kind; choose three bands "
                    "and save them as 8-bit RGB"
                ) from None
            raise


def why_unreadable(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "not an image that Pillow can read"
    if isinstance(error, FileNotFoundError | KeyError):
        return "no such file"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def _fingerprint(read: Callable[[], bytes]) -> int:
    try:
        return int.from_bytes(hashlib.sha256(read()).digest()[:8])
    except Exception:  # gone or damaged in whatever way, so it cannot be encoded either
        return NO_FINGERPRINT


class Folder:
    """Its files' paths are joined as strings, since pathlib costs more than the disk does."""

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
            prefix = "".join(f"{part}/" for part in here.relative_to(self._root).parts)
            found += [prefix + file for file in files if not is_hidden(file)]
        return sorted(found)

    def file(self, name: str) -> IO[bytes]:
        return open(os.path.join(self._root, name), "rb")

    def stamp(self, name: str) -> int:
        try:
            return os.path.getsize(os.path.join(self._root, name))
        except OSError:
            return -1

    def fingerprint(self, name: str) -> int:
        return _fingerprint(self.path_of(name).read_bytes)

    def path_of(self, name: str) -> Path:
        return self._root / name


class Zip:
    def __init__(self, path: Path) -> None:
        self._path = path

    def _archive(self) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
        return _open_zip(self._path, self._path.stat().st_mtime_ns, os.getpid())

    def names(self) -> list[str]:
        names = (name for name in self._archive()[1] if not name.endswith("/"))
        return sorted(name for name in names if not any(map(is_hidden, PurePosixPath(name).parts)))

    def file(self, name: str) -> IO[bytes]:
        archive, members = self._archive()
        if members[name].file_size > _LARGEST_IMAGE_BYTES:
            raise ValueError("the file unpacks to more than 512 MiB")
        return io.BytesIO(archive.read(members[name]))

    def stamp(self, name: str) -> int:
        member = self._archive()[1].get(name)
        return -1 if member is None else member.CRC

    def fingerprint(self, name: str) -> int:
        return _fingerprint(lambda: self.file(name).read())

    def path_of(self, name: str) -> Path:
        return self._path


@cache
def _open_zip(
    path: Path, modified: int, process: int
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """One handle for each process, since forked readers would share a file position."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path.name} is cut short or damaged: its zip index is gone.") from None
    # Windows PowerShell writes its own separator.
    return archive, {each.filename.replace("\\", "/"): each for each in archive.infolist()}


class Arrays:
    """Images that lie in arrays. An image is named "array's name/position"."""

    def __init__(self, images: Mapping[str, Array], paths: Mapping[str, Path]) -> None:
        self._images = images
        self._paths = paths

    def names(self) -> list[str]:
        return [f"{file}/{i}" for file, images in self._images.items() for i in range(len(images))]

    def _pixels(self, name: str) -> Array:
        file, _, position = name.partition("/")
        return np.asarray(self._images[file][int(position)])

    def file(self, name: str) -> IO[bytes]:
        file = io.BytesIO()
        Image.fromarray(self._pixels(name)).save(file, "BMP")
        return file

    def stamp(self, name: str) -> int:
        try:
            return zlib.crc32(self._pixels(name).tobytes())
        except LookupError:
            return -1

    def fingerprint(self, name: str) -> int:
        return _fingerprint(lambda: self._pixels(name).tobytes())

    def path_of(self, name: str) -> Path:
        return self._paths[name.partition("/")[0]]


class Idx(Arrays):
    """IDX files, as MNIST comes in. Each array has the name of its file."""

    def __init__(self, paths: Sequence[Path]) -> None:
        arrays = {path.name: read_idx(path) for path in paths}
        for name, images in arrays.items():
            if images.ndim != 3 and not (images.ndim == 4 and images.shape[3] == 3):
                raise InputError(f"{name} has shape {images.shape}, so it holds no images.")
        super().__init__(arrays, {path.name: path for path in paths})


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
