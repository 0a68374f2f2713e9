"""Which axis of tokens or maps holds the features."""

from typing import Any

import numpy as np

from specviz.data.limits import check_shape
from specviz.errors import InputError
from specviz.text import option

_LEAST_SIDE = 8  # of a picture, in pixels


def how_to_pool(
    shape: tuple[int, ...], pooling: str | None, channels: str | None, name: str
) -> tuple[str | None, str | None]:
    """The pooling, and whether the channels are first or last; None twice for plain rows."""
    if len(shape) == 2:
        check_shape(*shape)
        return None, None
    if sum(length > 1 for length in shape[1:]) <= 1:  # one token or one cell: nothing to choose
        pooling = "mean"
        channels = "first" if shape[1] > 1 else "last"
    if pooling is None:
        tokens = "tokens (n, tokens, d). Choose a pooling: cls, mean, mean-patches or max"
        maps = "maps. Choose a pooling: mean or max"
        raise InputError(
            f"{name} has shape {shape}, read as {tokens if len(shape) == 3 else maps} ("
            + option("pooling")
            + "). If its second axis holds layers, the compare command can take those apart ("
            + option("by_layer", True)
            + ")."
        )
    channels = channels or ("last" if len(shape) == 3 else _channels_of_maps(shape, name))
    check_shape(shape[0], shape[1 if channels == "first" else -1])
    return pooling, channels


def check_not_pictures(shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
    """Pooling, the advice for any other array of this shape, would leave only a mean colour."""
    sides = shape[1:]
    has_colours = len(sides) == 3 and min(sides) in (1, 3) and sorted(sides)[1] >= _LEAST_SIDE
    if has_colours and min(sides) == 1:  # or else it is tokens, saved in batches of one
        has_colours = dtype == np.uint8 or len(set(sides)) == 2
    is_grey = len(sides) == 2 and dtype == np.uint8 and min(sides) >= _LEAST_SIDE
    if has_colours or is_grey:
        raise InputError(
            f"{name} has shape {shape}, so it seems to hold pictures and no features. Save them "
            "as image files, in one folder for each class, and extract their features. If they are "
            "features after all, choose a pooling (" + option("pooling") + ")."
        )


def _channels_of_maps(shape: tuple[int, ...], name: str) -> str:
    """They are the axis beside a square, or else the longest."""
    _, first, middle, last = shape
    if (first == middle) != (middle == last):
        return "last" if first == middle else "first"
    if max(first, last) > max(middle, min(first, last)):
        return "last" if last > first else "first"
    raise InputError(
        f"{name} has shape {shape}, which could be (n, d, h, w) or (n, h, w, d). Say where the "
        "channels are (" + option("channels", "first") + ", or " + option("channels", "last") + ")."
    )
