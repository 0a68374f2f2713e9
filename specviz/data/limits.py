"""Sizes beyond which a file is refused, before any memory is set aside for it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from specviz.errors import InputError

MAX_ROWS = 20_000_000
MAX_WIDTH = 16_384
MAX_CLASSES = 25_000
MAX_UNPACKED_BYTES = 16 << 30

_unpacked_limit = ContextVar("unpacked_limit", default=MAX_UNPACKED_BYTES)


@contextmanager
def unpacked_limit(size: int) -> Iterator[None]:
    """A lower limit for a while, as for the uploads of a shared server's visitors."""
    token = _unpacked_limit.set(size)
    try:
        yield
    finally:
        _unpacked_limit.reset(token)


def check_shape(rows: int, width: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"There are {rows:,} rows; the limit is {MAX_ROWS:,}. Take a sample.")
    if width > MAX_WIDTH:
        raise InputError(
            f"The features are {width:,} wide; the limit is {MAX_WIDTH:,}. "
            "Check that rows are examples, and pool tokens rather than flatten them."
        )


def check_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The labels name {count:,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that they are not row ids."
        )


def check_unpacked(what: str, shape: Sequence[int], item_bytes: int = 1) -> None:
    """Refuse something that would have to be held in memory whole."""
    size = math.prod(int(length) for length in shape) * item_bytes
    if size > (limit := _unpacked_limit.get()):
        raise InputError(
            f"{what} unpacks to {size / 2**30:,.1f} GiB; the limit is "
            f"{limit / 2**30:g} GiB. Take a sample, or open it as .npy, which is memory-mapped."
        )
