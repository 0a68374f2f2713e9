"""Encoders from timm."""

import difflib
from typing import Any

import timm
import timm.data
import torch

from specviz.errors import InputError
from specviz.extract.encoder import Encoder, UnreachableModel
from specviz.extract.presets import PRESETS, Preset


def load_timm(
    name: str,
    preset: Preset | None,
    size: int | None,
    pooling: str | None,
    weights: str | None,
    pretrained: bool = True,
) -> Encoder:
    if ":" not in name and not timm.is_model(name):
        close = difflib.get_close_matches(name, [*PRESETS, *timm.list_models()], n=3)
        hint = f" Did you mean {', '.join(close)}?" if close else ""
        raise InputError(f"{name} is not a preset, a timm model or hf:OWNER/MODEL.{hint}")
    if "dinov2" in name and preset is None:
        preset = Preset(name, name, 0, "cls", 224 / 256)  # its own config says 518 px
    pooling = pooling or (preset.pooling if preset else "default")
    size = size or (preset.size if preset else None)
    network = _create(name, size, pooling, weights, pretrained)
    config = timm.data.resolve_model_data_config(network)
    if size is not None:
        config["input_size"] = (3, size, size)
    if preset is not None and preset.crop_share is not None:
        config["crop_pct"] = preset.crop_share
    patch = getattr(getattr(network, "patch_embed", None), "patch_size", (1,))
    if isinstance(patch, tuple) and config["input_size"][1] % patch[0]:
        raise InputError(f"The size must be a multiple of {name}'s patch size, {patch[0]}.")
    if pooling == "cls" and not getattr(network, "num_prefix_tokens", 0):
        raise InputError(f"{name} has no class token; pool by mean.")
    if pooling == "mean" and hasattr(network, "num_prefix_tokens"):
        # Set after building: asking timm for "avg" would move the trained final norm away.
        network.global_pool = "avg"
    elif pooling == "cls":
        network.global_pool = "token"
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules()):
        network.to(memory_format=torch.channels_last)  # convolutions run faster so
    tag = network.pretrained_cfg.get("tag")
    provenance = {
        "library": f"timm {timm.__version__}",
        "checkpoint": f"{name}.{tag}" if tag and "." not in name else name,
        "pooling": pooling,
        "size": config["input_size"][1],
        "preprocessing": config,
    }
    return Encoder(network, timm.data.create_transform(**config), network, provenance)


def _create(
    name: str, size: int | None, pooling: str, weights: str | None, pretrained: bool
) -> Any:
    options: dict[str, Any] = {} if pooling == "projection" else {"num_classes": 0}
    if weights is not None:
        custom = weights.endswith(".npz")
        options["pretrained_cfg_overlay"] = {"file": weights, "custom_load": custom}
    try:
        config = None if ":" in name else timm.get_pretrained_cfg(name)
        if size is not None and config is not None and config.fixed_input_size:
            options["img_size"] = size
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # timm passes on whatever the hub or the unpickler raised
        reason = str(error).strip().partition("\n")[0][:200]
        if weights is not None:
            raise InputError(f"{weights} could not be loaded into {name}: {reason}") from None
        if isinstance(error, OSError) or "hub" in type(error).__module__:
            raise UnreachableModel(name) from None
        raise InputError(f"{name} could not be built: {reason}") from None
