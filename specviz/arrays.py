"""Names for the array types used throughout."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


class Matrix(Protocol):
    """Rows that can be read a few at a time: an array, a memory map, or a view of several."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: Any, /) -> Any: ...


def row_slices(count: int, width: int, elements: int = 1 << 20) -> list[slice]:
    """Cut `count` rows of `width` values into runs of about `elements` values."""
    size = max(1, elements // max(width, 1))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
