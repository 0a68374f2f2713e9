"""safetensors, read a run of rows at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy the name bfloat16)
import numpy as np
from safetensors import safe_open

from specviz.data.readers.entry import Entries, Entry, reading
from specviz.data.views import Sliced

_KINDS = {"F": "f", "I": "i", "U": "u"}


def read_safetensors(path: Path) -> Entries:
    entries = {}
    with reading(path.name, "safetensors"):
        file: Any = safe_open(path, framework="numpy")
        for key in file.keys():  # noqa: SIM118  (it is not a dict)
            part = file.get_slice(key)
            shape = tuple(part.get_shape())
            name = part.get_dtype()
            if name in ("BF16", "BOOL"):
                dtype = np.dtype(np.float32 if name == "BF16" else bool)
            elif name[0] in _KINDS and name[1:].isdigit():
                dtype = np.dtype(f"{_KINDS[name[0]]}{int(name[1:]) // 8}")
            else:
                continue
            entries[key] = Entry(shape, dtype, partial(_read, file, key, shape, dtype))
    return entries


def _read(file: Any, key: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    if len(shape) < 2:
        return file.get_tensor(key).astype(dtype)
    return Sliced(file.get_slice(key), shape, dtype)
