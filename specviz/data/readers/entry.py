"""An array in a file, known by its shape before it is read."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from specviz.arrays import Array
from specviz.data.readers.conversions import UNPICKLING, in_python
from specviz.errors import InputError, first_line


@dataclass(frozen=True)
class Entry:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Any]  # gives an array, or something that is indexed like one
    note: str = ""  # worth telling the user if this entry is taken
    is_column: bool = False  # of a table, so that several may make up the features
    fault: str = ""  # why this column cannot be a feature
    file: str = ""  # the start of its key, where several files are listed
    pieces: tuple[tuple[str, int], ...] = ()  # the name and length of each that was stacked
    sparse: Any = None  # the rows of a libsvm file, whose width depends on the files beside it

    @classmethod
    def of(cls, array: Any, note: str = "") -> "Entry":
        return cls(tuple(array.shape), array.dtype, lambda: array, note)

    @classmethod
    def refused(cls, shape: tuple[int, ...], dtype: Any, error: InputError) -> "Entry":
        """An entry whose fault matters only if it is the one that is wanted."""

        def read() -> Any:
            raise error

        return cls(shape, np.dtype(dtype), read)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "fiub"

    @property
    def is_matrix(self) -> bool:
        """Whether it could be the features."""
        return self.is_numeric and 2 <= len(self.shape) <= 4 and self.shape[1:] != (1,)

    @property
    def is_vector(self) -> bool:
        return len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)

    @property
    def length(self) -> int:
        """How many rows it has something for."""
        return math.prod(self.shape) if self.is_vector else self.shape[0]

    @cached_property
    def values(self) -> Array:
        """All of a small entry, read once."""
        values = np.asarray(self.read())
        return values.reshape(-1) if self.is_vector else values

    @property
    def is_readable(self) -> bool:
        try:
            return self.values is not None
        except InputError:
            return False

    @cached_property
    def is_whole(self) -> bool:
        if self.dtype.kind != "f" or self.values.dtype.kind != "f":
            return self.dtype.kind in "iub"
        return not any(
            np.any(np.modf(part)[0][~np.isnan(part)]) for part in (self.values[:64], self.values)
        )

    @cached_property
    def distinct(self) -> int:
        values = self.values
        is_numeric = values.dtype.kind in "fiub"
        return len(np.unique(values) if is_numeric else set(map(str, values.tolist())))


Entries = dict[str, Entry]


def describe(entries: Entries, keys: Iterable[str] | None = None) -> str:
    if keys is None:
        keys = entries
    shown = [f"{key!r} {entries[key].shape}" for key in keys]
    if len(shown) > 12:
        shown[12:] = ["..."]
    return ", ".join(shown) or "nothing else"


def refuse_pickle(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} holds pickled Python objects, which can run code, so specviz does not load it. "
        "Go on only if you trust it. " + in_python(UNPICKLING[kind], name)
    )


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into one clear message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = first_line(error, 160) or type(error).__name__
        raise InputError(f"{name} is cut short or is a damaged {kind} file ({reason}).") from None
