"""Encoders from timm."""

import difflib
import inspect
import itertools
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import timm
import timm.data
import torch

from specviz.errors import InputError, first_line
from specviz.extract.checkpoint import Converter, check_not_needed, load_backbone
from specviz.extract.encoder import LoadedEncoder, chosen_layers, pool_tokens
from specviz.extract.overrides import NO_OVERRIDES, Normalisation, Overrides, assumptions, refusal
from specviz.extract.presets import PRESETS, Preset
from specviz.extract.request import ENCODER_POOLINGS
from specviz.extract.timm_network import create_network, settings_of

_Forward = Callable[[torch.Tensor], torch.Tensor]
_IN_TIMM = {"cls": "token", "mean": "avg"}


def load_timm(
    name: str,
    preset: Preset | None,
    size: int | None,
    pooling: str | None,
    weights: str | None,
    weights_key: str | None = None,
    layers: Sequence[str] = (),
    overrides: Overrides = NO_OVERRIDES,
) -> LoadedEncoder:
    if ":" not in name and not timm.is_model(name):
        close = difflib.get_close_matches(name, [*PRESETS, *timm.list_models()], n=3)
        hint = f" Did you mean {', '.join(close)}?" if close else ""
        raise InputError(f"{name} is not a preset, a timm model or hf:OWNER/MODEL.{hint}")
    notes: list[str] = []
    missing: list[str] = []
    if (
        twin := name.replace("_clip_", "_clip_quickgelu_")
    ) != name and twin in timm.list_pretrained():
        notes.append(f"{name} was trained with QuickGELU, so it runs as {twin}.")
        name = twin
    if "dinov2" in name and preset is None:
        preset = Preset(name, name, 0, "cls", 224 / 256)  # its own config says 518 px
    is_size_given = size is not None
    size = size or (preset.size if preset else None)
    own_pooling = overrides.options.get("global_pool")
    pooling = pooling or (preset.pooling if preset and own_pooling is None else "default")
    has_head = preset is not None and preset.pooling == "projection"
    has_head = has_head and pooling not in ENCODER_POOLINGS
    network, resampled = create_network(name, size, has_head, weights, overrides.options)
    notes += resampled
    if pooling == "default" and own_pooling is None and "dinov3" in name and _class_tokens(network):
        pooling = "cls"  # as its authors do; timm averages
    if weights is not None and not weights.endswith(".npz"):
        missing, told = load_backbone(network, Path(weights), weights_key, _converters(network))
        notes += told
    config = _data_config(name, network, size, preset)
    if overrides.normalisation is not None:
        config["mean"], config["std"] = overrides.normalisation
    if weights is not None:
        used = Normalisation(tuple(config["mean"]), tuple(config["std"]))
        notes += assumptions(
            None if overrides.normalisation else used,
            None if "num_heads" in overrides.options else _heads(network),
            None if is_size_given else config["input_size"][1],
        )
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules()):
        network.to(memory_format=torch.channels_last)  # convolutions run faster so

    blank = torch.zeros(1, *config["input_size"])
    if pooling == "cls" and not _class_tokens(network):
        raise InputError(f"{name} has no class token; pool by mean.")
    widths: dict[str, int] = {}
    with torch.no_grad():
        if layers:
            try:
                forward, pooling, widths = _of_layers(name, network, pooling, layers, blank)
            except (AssertionError, TypeError, IndexError, RuntimeError) as error:
                reason = first_line(error, 160)
                raise InputError(f"timm cannot give out the layers of {name}: {reason}") from None
        else:
            forward = _of_last(name, network, pooling, blank)
    if own_pooling is not None and _IN_TIMM.get(pooling, own_pooling) != own_pooling:
        raise refusal("global_pool", f"has no effect, since the features are pooled by {pooling}")
    check_not_needed(network, missing, lambda: forward(blank), Path(weights or "").name)
    tag = network.pretrained_cfg.get("tag")
    provenance = {
        "library": f"timm {timm.__version__}",
        "checkpoint": f"{name}.{tag}" if tag and "." not in name else name,
        "pooling": pooling,
        "size": config["input_size"][1],
        "preprocessing": config,
    }
    return LoadedEncoder(
        network, timm.data.create_transform(**config), forward, provenance, widths, notes
    )


def _heads(network: Any) -> tuple[str, list[int]]:
    counts = [getattr(layer, "num_heads", None) for layer in network.modules()]
    key = "num_heads" if "num_heads" in settings_of(network) else ""
    return key, [count for count, _ in itertools.groupby(n for n in counts if isinstance(n, int))]


def _converters(network: Any) -> list[Converter]:
    """timm's own, which rename the authors' weights and fit them to another size."""
    found: list[Converter] = []
    for name, function in vars(sys.modules[type(network).__module__]).items():
        if name.endswith("filter_fn"):
            accepts = inspect.signature(function).parameters
            options = {"model": network, "adapt_layer_scale": True}
            found.append(partial(function, **{k: v for k, v in options.items() if k in accepts}))
    return found


def _data_config(name: str, network: Any, size: int | None, preset: Preset | None) -> Any:
    config = timm.data.resolve_model_data_config(network)
    patch = getattr(getattr(network, "patch_embed", None), "patch_size", None)
    if size not in (None, config["input_size"][1]) and isinstance(patch, tuple) and size % patch[0]:
        raise InputError(f"The size must be a multiple of {name}'s patch size, {patch[0]}.")
    if size is not None:
        config["input_size"] = (3, size, size)
    if preset is not None and preset.crop_share is not None:
        config["crop_pct"] = preset.crop_share
    return config


def _class_tokens(network: Any) -> int:
    token = getattr(network, "cls_token", None)
    return token.shape[1] if isinstance(token, torch.Tensor) else 0


def _of_last(name: str, network: Any, pooling: str, blank: torch.Tensor) -> _Forward:
    averages = getattr(network, "global_pool", None) == "avg" or any(
        getattr(layer, "pool_type", None) == "avg" for layer in network.modules()
    )
    has_attention_pool = getattr(network, "attn_pool", None) is not None
    if pooling not in ("cls", "mean") or (
        pooling == "mean" and averages and not has_attention_pool
    ):
        return network  # type: ignore[no-any-return]
    prefix = getattr(network, "num_prefix_tokens", _class_tokens(network))
    # A model that was trained to pool has its last norm after the pooling.
    norm = None if has_attention_pool else getattr(network, "fc_norm", None)
    states = network.forward_features(blank)
    axis = {3: 2, 4: 1}.get(getattr(states, "ndim", 0))
    if (
        axis is None
        or states.shape[axis] != network.num_features
        or (pooling == "mean" and states.shape[1] <= prefix)
    ):
        raise InputError(f"{name} cannot be pooled by {pooling}; leave the pooling to the model.")

    def forward(batch: torch.Tensor) -> torch.Tensor:
        pooled = pool_tokens(network.forward_features(batch), pooling, prefix)
        return pooled if norm is None else torch.as_tensor(norm(pooled))

    return forward


def _of_layers(
    name: str, network: Any, pooling: str, wanted: Sequence[str], blank: torch.Tensor
) -> tuple[_Forward, str, dict[str, int]]:
    """Tokens pass the model's final norm, as in the DINO papers."""
    call: Any = getattr(network, "forward_intermediates", None)
    accepts = inspect.signature(call).parameters if call else {}
    has_token = _class_tokens(network) and "return_prefix_tokens" in accepts
    if pooling == "cls" and call and not has_token:
        raise InputError(f"The layers of {name} do not give out a class token; pool by mean.")
    if pooling not in ("cls", "mean"):
        pooling = "cls" if has_token and network.global_pool == "token" else "mean"
    options: dict[str, Any] = {"norm": True, "intermediates_only": True}
    if "return_prefix_tokens" in accepts:
        options |= {"output_fmt": "NLC", "return_prefix_tokens": pooling == "cls"}
    try:
        count = len(call(blank, **options)) if call else 0
    except AssertionError:  # the Hieras have no norm that fits their stages
        options["norm"] = False
        count = len(call(blank, **options))
    names = [each["module"] for each in getattr(network, "feature_info", ())]
    if len(set(names) - {""}) != count or len(names) != count:
        names = [f"stage.{at}" for at in range(count)]
    places = chosen_layers(names, wanted, name)

    def each_layer(batch: torch.Tensor) -> list[torch.Tensor]:
        found = call(batch, indices=places, stop_early=True, **options)
        return [pool_tokens(own[1] if pooling == "cls" else own, pooling, 0) for own in found]

    widths = {names[at]: own.shape[1] for at, own in zip(places, each_layer(blank), strict=True)}
    return lambda batch: torch.cat(each_layer(batch), dim=1), pooling, widths
