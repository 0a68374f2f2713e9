"""Results to and from .npz, without pickle: only specviz's own dataclasses can be rebuilt."""

import dataclasses
import importlib
import json
from pathlib import Path
from typing import IO, Any

import numpy as np

from specviz.arrays import Array
from specviz.text import Text


def dump(result: Any, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}
    np.savez(file, tree=np.array(json.dumps(_encode(result, arrays))), **arrays)


def restore(path: Path) -> Any:
    with np.load(path, allow_pickle=False) as arrays:
        return _decode(json.loads(str(arrays["tree"])), arrays)


def size_of(result: Any) -> int:
    """Roughly the bytes that a result holds."""
    arrays: dict[str, Array] = {}
    _encode(result, arrays)
    return 4096 + sum(array.nbytes for array in arrays.values())


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, Text):
        return {"text": [_encode(part, arrays) for part in value.parts]}
    if dataclasses.is_dataclass(value):
        kind = type(value)
        fields = {
            f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)
        }
        return {"class": [kind.__module__, kind.__name__], "fields": fields}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_encode(v, arrays) for v in value]}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, arrays: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    if "text" in node:
        return Text(*(_decode(part, arrays) for part in node["text"]))
    if "dict" in node:
        return {key: _decode(item, arrays) for key, item in node["dict"].items()}
    if "list" in node:
        return [_decode(item, arrays) for item in node["list"]]
    if "tuple" in node:
        return tuple(_decode(item, arrays) for item in node["tuple"])
    module, name = node["class"]
    kind = getattr(importlib.import_module(module), name) if module.startswith("specviz.") else None
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise ValueError(f"{module}.{name} is not a result of specviz")
    return kind(**{key: _decode(item, arrays) for key, item in node["fields"].items()})
