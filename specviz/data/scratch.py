"""Rows that are too many for memory, in a nameless file."""

import mmap
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from specviz.arrays import Array, Floats
from specviz.data.home import home_folder
from specviz.errors import InputError

_READ_AT_ONCE: dict[str, Any] = (
    {"flags": mmap.MAP_SHARED | mmap.MAP_POPULATE, "prot": mmap.PROT_READ}
    if hasattr(mmap, "MAP_POPULATE")  # Linux; it saves a fault for every few pages
    else {"access": mmap.ACCESS_READ}
)


class ScratchFile:
    """One block is mapped at a time, so that its pages never pile up."""

    def __init__(self, blocks: Iterable[Array]) -> None:
        folder = home_folder("scratch")  # not /tmp, which is often memory
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for block in blocks:
                self._file.write(np.ascontiguousarray(block, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Features this large need a scratch file in {folder}, which failed: "
                f"{error.strerror}. Make room there, or point SPECVIZ_HOME at a larger disk."
            ) from None

    def __call__(self, run: slice, width: int) -> Floats:
        start, stop = 4 * width * run.start, 4 * width * run.stop
        first = start - start % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(self._file.fileno(), stop - first, offset=first, **_READ_AT_ONCE)
        return np.frombuffer(pages, np.float32, offset=start - first).reshape(-1, width)
