"""Weights that fit a network only after resampling, which timm's loaders do without a word."""

import math
import re
from collections.abc import Mapping, Sequence

import timm
import torch

from specviz.errors import InputError
from specviz.text import option

POSITIONS = re.compile(r"pos_?emb|position|rel_pos")
_Tensors = Mapping[str, torch.Tensor]


def first_convolution(network: torch.nn.Module) -> tuple[str, torch.nn.Conv2d] | None:
    """The layer that reads the pixels, and the name of its weight."""
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.in_channels == 3 and layer.groups == 1:
            return f"{name}.weight", layer
    return None


def check_first_layer(network: torch.nn.Module, saved: _Tensors, source: str) -> None:
    """Refuse other patches or channels. `saved` is as in the file, under whatever names."""
    if (first := first_convolution(network)) is None:
        return
    name, layer = first
    alike = [
        each.shape
        for each in ([saved[name]] if name in saved else saved.values())
        if each.ndim == 4 and each.shape[0] == layer.out_channels
    ]
    if not alike or layer.weight.shape in alike:
        return
    _, channels, *patch = min(alike, key=lambda shape: shape[1] != 3)
    if channels != 3 and tuple(patch) == layer.kernel_size:
        raise InputError(
            f"The number of input channels in {source} is {channels}, and specviz gives a named "
            "model three: red, green and blue. In Python, give specviz.extract your own module."
        )
    if channels == 3 and layer.kernel_size == layer.stride and patch[0] == patch[1]:
        raise InputError(
            f"{source} is for patches of {patch[0]} px, and this model has patches of "
            f"{layer.kernel_size[0]} px. The model that would fit is the same one with patches of "
            f"{patch[0]} px ("
            + option("model_option", f"patch_size={patch[0]}")
            + ")."
            + _sibling(network, patch[0])
        )


def _sibling(network: torch.nn.Module, patch: int) -> str:
    """A sentence on timm's own name for the network with these patches, if it has one."""
    own = getattr(network, "pretrained_cfg", {}).get("architecture", "")
    name = re.sub(r"patch\d+", f"patch{patch}", own)
    return f" timm calls it {name}." if name != own and timm.is_model(name) else ""


def resampled_positions(saved: _Tensors, loaded: _Tensors) -> list[str]:
    """Those loaded tables of positions that are neither a saved one nor a part of one."""
    tables = [each for name, each in saved.items() if POSITIONS.search(name)]
    sizes = {each.numel() for each in tables}
    memory = {each.untyped_storage().data_ptr() for each in tables}
    return [
        name
        for name, each in loaded.items()
        if POSITIONS.search(name) and each.numel() not in sizes
        if each.untyped_storage().data_ptr() not in memory
    ]


def positions_note(network: torch.nn.Module, saved: _Tensors, names: Sequence[str]) -> str:
    """For the tables `names`, which were resampled from a checkpoint's."""
    first = first_convolution(network)
    table = saved.get(names[0])
    if len(names) == 1 and first is not None and table is not None and table.ndim == 3:
        # The root rounds away the class and register tokens.
        return resampling_note(math.isqrt(table.shape[1]) * first[1].stride[0])
    return resampling_note(None)


def resampling_note(trained_at: int | None) -> str:
    size = f"an input size of {trained_at} px" if trained_at else "another input size or window"
    return (
        f"The weights that encode positions are for {size}, so they were resampled. To avoid "
        "that, run the model as it was trained (" + option("size") + ")."
    )
