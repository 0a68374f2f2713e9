"""A bounded store of results, in memory and on disk, that computes each result once."""

import contextlib
import dataclasses
import hashlib
import json
import os
import threading
from collections.abc import Callable, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path, PurePath
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from specviz.data.atomic import atomic_file
from specviz.studies import codec

Result = TypeVar("Result")
MEMORY_BYTES = 512 << 20
DISK_BYTES = 4 << 30


class ResultCache:
    def __init__(
        self,
        folder: Path | None = None,
        memory_bytes: int = MEMORY_BYTES,
        disk_bytes: int = DISK_BYTES,
    ) -> None:
        self._folder = folder
        self._disk_bytes = disk_bytes
        self._memory: LRUCache[str, Any] = LRUCache(memory_bytes, codec.size_of)
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self.computed = 0  # results that were in neither place

    def get(self, key: object, compute: Callable[[], Result], on_disk: bool = True) -> Result:
        """`key` must hold all that the result depends on."""
        name = exact_key((code_digest(), key))
        path = None
        if self._folder is not None and on_disk:
            path = self._folder / f"{name}.npz"
        with self._lock:
            turn = self._turns.setdefault(name, threading.Semaphore())
        with turn:  # whoever asks second waits here, and then finds the result
            with self._lock:
                result: Result | None = self._memory.get(name)
            if result is None and path is not None:
                result = _read(path)
            if result is None:
                result = compute()
                self.computed += 1
                if path is not None:
                    self._write(path, result)
            with self._lock, contextlib.suppress(ValueError):  # larger than the whole cache
                if name not in self._memory:
                    self._memory[name] = result
        return result

    def _write(self, path: Path, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full or read-only disk only costs time later
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(path) as file:
                codec.dump(result, file)
            newest_first = sorted(path.parent.glob("*.npz"), key=os.path.getmtime, reverse=True)
            sizes = accumulate(map(os.path.getsize, newest_first))
            for old, size in zip(newest_first, sizes, strict=True):
                if size > self._disk_bytes and old != path:
                    old.unlink()


def exact_key(value: object) -> str:
    """A digest of all that `value` holds. A `repr` would leave out most of a long array."""
    return hashlib.sha256(json.dumps(_in_full(value)).encode()).hexdigest()


def _in_full(value: object) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    content: Any
    if isinstance(value, np.ndarray):
        cells = value.tolist() if value.dtype.hasobject else value.tobytes()
        content = [str(value.dtype), value.shape, _in_full(cells)]
    elif isinstance(value, bytes):
        content = hashlib.sha256(value).hexdigest()
    elif isinstance(value, PurePath):
        content = str(value)
    elif isinstance(value, list | tuple):
        content = [_in_full(each) for each in value]
    elif isinstance(value, Mapping):
        content = [_in_full(item) for item in value.items()]
    elif dataclasses.is_dataclass(value):
        content = [_in_full(getattr(value, each.name)) for each in dataclasses.fields(value)]
    else:
        raise TypeError(f"A {type(value).__name__} cannot be part of a key.")
    return [type(value).__module__, type(value).__qualname__, content]


def _read(path: Path) -> Any:
    try:
        result = codec.restore(path)
    except Exception:  # absent or damaged: compute it again
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return result


@cache
def code_digest(package: Path = Path(__file__).parent.parent) -> str:
    """Part of every key, so that no result outlives the code that computed it."""
    hasher = hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        hasher.update(source.read_bytes())
    return hasher.hexdigest()
