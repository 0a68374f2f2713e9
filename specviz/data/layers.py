"""Activations of several layers, taken apart into one source of features for each."""

from dataclasses import replace
from functools import cache
from typing import Any

from specviz.data import memory
from specviz.data.arguments import is_pair, several_sets
from specviz.data.featureset import FeatureSet
from specviz.data.listing import Listing, list_source, sets_in
from specviz.data.names import NUMBERED_LAYER, Kind, kind_of
from specviz.data.readers.entry import Entries, Entry, describe
from specviz.data.sources import is_in_memory
from specviz.data.views import one_layer
from specviz.errors import InputError


def layer_sets(source: Any, **reading: Any) -> tuple[list[FeatureSet], list[str]]:
    """`source` is an array (n, layers, d), or files that hold one or hold `layer_N` arrays."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if is_pair(source):
        source, reading["labels"] = source
    is_apart = is_in_memory(source) and not hasattr(source, "shape")
    if is_apart or len(sets_in(source)) > 1:  # there is a set for each layer already
        return several_sets(source, "layer", **reading)
    if hasattr(source, "shape"):
        entries = {"features": memory.matrix_entry(source, "the input")}
        listing = Listing("the input", entries, in_memory=True)
    else:
        listing = list_source(source)
    layers = _named(listing) or _sliced(listing)
    named = {f"layer {at}": layers[at] for at in sorted(layers)}
    return several_sets(named, "layer", **reading)


def _named(listing: Listing) -> dict[int, Listing]:
    """The numbers are taken out of the names, so that all layers get the same notes."""
    rest: Entries = {}
    layers: dict[int, Entries] = {}
    for key, entry in listing.entries.items():
        match = NUMBERED_LAYER.search(key)
        if match is None:
            rest[key] = entry
            continue
        own = layers.setdefault(int(match[2]), {})
        if _unnumbered(key) in own:
            raise InputError(f"{listing.name} holds layer {int(match[2])} twice; rename one.")
        own[_unnumbered(key)] = replace(entry, file=_unnumbered(entry.file))
    if len(layers) < 2:
        return {}
    return {at: _with_rest(listing, own, rest) for at, own in layers.items()}


def _unnumbered(key: str) -> str:
    return NUMBERED_LAYER.sub(r"\1N", key, count=1)


def _sliced(listing: Listing) -> dict[int, Listing]:
    stacks: Entries = {}
    rest: Entries = {}
    for key, entry in listing.entries.items():
        if entry.is_matrix and len(entry.shape) > 2:
            stacks[key] = replace(entry, read=cache(entry.read))
        else:
            rest[key] = entry
    if not stacks:
        raise InputError(
            f"There are no layers in {listing.name}, which holds {describe(rest)}. Give an array "
            "(n, layers, d), or arrays called layer_0, layer_1 and so on."
        )
    counts = {entry.shape[1] for entry in stacks.values()}
    if len(counts) > 1 or max(counts) > sum(entry.shape[0] for entry in stacks.values()):
        raise InputError(
            f"In {listing.name}, the second axis of {describe(stacks)} cannot be the layers. The "
            "shape must be (n, layers, d). If yours is (layers, n, d), use array.swapaxes(0, 1)."
        )
    layers = {}
    for at in range(max(counts)):
        own = {key: _layer(stack, at) for key, stack in stacks.items()}
        layers[at] = _with_rest(listing, own, rest)
    return layers


def _layer(stack: Entry, at: int) -> Entry:
    shape = (stack.shape[0], *stack.shape[2:])
    return replace(stack, shape=shape, read=lambda: one_layer(stack.read(), at))


def _with_rest(listing: Listing, own: Entries, rest: Entries) -> Listing:
    """Labels and ids serve every layer. Another matrix must not be taken for this layer's."""
    entries = dict(own)
    passed_over = dict(listing.passed_over)
    for key, entry in rest.items():
        if entry.is_matrix and kind_of(key) is not Kind.LABELS:
            passed_over[key] = "it is no layer"
        else:
            entries[key] = entry
    return replace(listing, entries=entries, passed_over=passed_over)
