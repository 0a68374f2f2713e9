"""What the server keeps for all visitors, under keys that follow from what it is made of.

Whatever is kept is shared, so nobody may change it.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import threading
import weakref
from collections.abc import Callable, Hashable
from types import FunctionType, MethodType
from typing import Any, TypeVar, TypeVarTuple

import numpy as np
import plotly.graph_objects as go
from cachetools import LRUCache, cached

from specviz.text import Text

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")

MOST_BYTES = 512 << 20  # most of them are results, whose arrays the result cache holds as well
_BYTES_AN_ENTRY = 32 << 10  # for its key, and so that the number of entries is bounded too
_BYTES_AN_OBJECT = 100

_serials: dict[int, int] = {}
_next_serial = itertools.count()


def serial(thing: object) -> int:
    """A number that no other object has had or will have. It does not keep `thing` alive."""
    address = id(thing)
    if address not in _serials:
        _serials.setdefault(address, next(_next_serial))
        weakref.finalize(thing, _serials.pop, address, None)
    return _serials[address]


def _key(value: Any) -> Any:
    """Equal for two values only if nothing can tell them apart."""
    kind = type(value)
    if isinstance(value, Text):
        return kind, value.parts
    if value is None or isinstance(value, str | int | float | range | np.generic):
        return kind, value
    if isinstance(value, list | tuple):
        return kind, *map(_key, value)
    if isinstance(value, dict):
        return kind, *map(_key, value.items())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, MethodType):
        return kind, _key(value.__func__), _key(value.__self__)
    if isinstance(value, FunctionType | type) or _is_frozen(value):
        return serial(value)  # a result is too large to read on every run
    return object()  # it may change unseen, so what is made from it is never found again


def _is_frozen(value: Any) -> bool:
    return hasattr(value, "__dataclass_params__") and value.__dataclass_params__.frozen


def _bytes_in(value: Any, seen: set[int]) -> int:
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return _BYTES_AN_OBJECT + value.nbytes
    if isinstance(value, str):
        return _BYTES_AN_OBJECT + len(value)
    if isinstance(value, go.Figure):
        return _BYTES_AN_OBJECT * len(value.to_json()) // 4  # an object for every few characters
    parts: Any = ()
    if isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, dict):
        parts = value.values()
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    return _BYTES_AN_OBJECT + sum(_bytes_in(part, seen) for part in parts)


def _weight(value: Any) -> int:
    return _BYTES_AN_ENTRY + _bytes_in(value, set())


_store: LRUCache[Hashable, Any] = LRUCache(MOST_BYTES, _weight)
_turn = threading.Condition()


@cached(_store, key=lambda *call: _key(call), condition=_turn)
def _made(maker: Callable[..., Any], *arguments: Any) -> Any:
    return maker(*arguments)


def made(maker: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
    """`maker(*arguments)`, made once. The maker must read nothing but its arguments.

    A result, like a function, counts as the same only if it is the very same object.
    """
    value: Value = _made(maker, *arguments)
    return value


def under_name(name: str, find: Callable[[], Value]) -> Value:
    """For slow work, whose `name` is a digest of its inputs. Each caller does its own waiting."""
    value: Value
    with _turn, contextlib.suppress(KeyError):
        value = _store[name]
        return value
    value = find()
    with _turn, contextlib.suppress(ValueError):  # larger than the whole store
        value = _store.setdefault(name, value)
    return value
