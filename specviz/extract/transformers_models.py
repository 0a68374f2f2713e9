"""Encoders from transformers."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from specviz.errors import InputError
from specviz.extract.checkpoint import Tensors, check_not_needed, load_backbone
from specviz.extract.encoder import LoadedEncoder, chosen_layers, pool_tokens
from specviz.extract.overrides import NO_OVERRIDES, Normalisation, Overrides, assumptions
from specviz.extract.resampling import POSITIONS, resampling_note
from specviz.extract.transformers_network import fetch
from specviz.text import option

# The tests hold each of these against the library's own call.
CHECKED_FAMILIES = (
    *("vit", "deit", "beit", "vit_mae", "vit_msn", "ijepa", "dinov2", "dinov2_with_registers"),
    *("dinov3_vit", "clip", "clip_vision_model", "siglip", "swin", "cvt", "convnext", "resnet"),
)
_Forward = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class _Preprocess:
    processor: Any

    def __call__(self, image: Image.Image) -> torch.Tensor:
        pixels: torch.Tensor = self.processor(images=image, return_tensors="pt")["pixel_values"]
        return pixels[0]


def load_transformers(
    name: str,
    size: int | None,
    pooling: str | None,
    crop_share: float | None = None,
    weights: Path | None = None,
    weights_key: str | None = None,
    layers: Sequence[str] = (),
    overrides: Overrides = NO_OVERRIDES,
) -> LoadedEncoder:
    """`name` is OWNER/MODEL on the hub, or a folder written by `save_pretrained`.

    The file `weights` replaces the weights that come with it.
    """
    network, processor, missing = fetch(
        name, overrides.options, has_own_weights=weights is not None
    )
    notes = []
    if weights is not None:
        missing, told = load_backbone(network, weights, weights_key, [partial(_renamed, network)])
        notes += told
        if any("position_embedding" in key for key in missing):
            raise InputError(
                f"The position embedding in {weights.name} is missing, or is for another input "
                "size. Give that size in pixels as the model option image_size ("
                + option("model_option")
                + ")."
            )
    if network.config.model_type not in CHECKED_FAMILIES:
        notes.append(
            f"specviz has not checked its pooling of the family {network.config.model_type}."
        )
    if crop_share is not None:
        processor.size = {"shortest_edge": round(224 / crop_share)}
        processor.crop_size = {"height": 224, "width": 224}
        processor.do_center_crop = True
        processor.resample = Image.Resampling.BICUBIC
        processor = type(processor).from_dict(processor.to_dict())
    if overrides.normalisation is not None:
        processor = _normalising(name, processor, overrides.normalisation)
    blank = Image.new("RGB", (64, 64))
    native = _Preprocess(processor)(blank).shape[-1]
    size = size or overrides.options.get("image_size")
    vision = getattr(network.config, "vision_config", network.config)
    if weights is not None:
        notes += assumptions(
            None if overrides.normalisation else _normalisation_of(processor),
            _assumed_heads(vision, overrides),
            None if size else native,
        )
    size = size or native
    patch = getattr(vision, "patch_size", 1)
    if size != native:
        if isinstance(patch, int) and size % patch:
            raise InputError(f"The size must be a multiple of {name}'s patch size, {patch}.")
        processor = _rescaled(processor, size / native)
    preprocess = _Preprocess(processor)
    if preprocess(Image.new("RGB", (96, 64))).shape != preprocess(blank).shape:
        raise InputError(f"{name} keeps each image's shape, so its images cannot be batched.")
    trained_at = getattr(vision, "image_size", size)
    is_resampled = isinstance(trained_at, int) and size != trained_at and _has_positions(network)
    if is_resampled:
        notes.append(resampling_note(trained_at))
    call = _Call(network, resized=size != native or is_resampled)
    pixels = preprocess(blank)[None]
    widths: dict[str, int] = {}
    with torch.no_grad():
        asked = pooling
        pooling = _check_pooling(name, call, pixels, pooling, missing)
        forward: _Forward = partial(call.pooled, pooling=pooling)
        if layers:
            forward, pooling, widths = _of_layers(name, call, pixels, pooling, layers)
    if asked not in (None, pooling):
        raise InputError(f"The layers of {name} do not give out a class token; pool by mean.")
    check_not_needed(network, missing, lambda: forward(pixels), weights.name if weights else name)
    provenance = {
        "library": f"transformers {transformers.__version__}",
        "checkpoint": name,
        "pooling": pooling,
        "size": size,
        "preprocessing": json.loads(processor.to_json_string()),
    }
    return LoadedEncoder(network, preprocess, forward, provenance, widths, notes)


def _normalising(name: str, processor: Any, wanted: Normalisation) -> Any:
    settings = {"do_normalize": True, "image_mean": wanted.mean, "image_std": wanted.std}
    processor = type(processor).from_dict(processor.to_dict() | settings)
    # Some processors skip this step, or add one of their own.
    pixels = _Preprocess(processor)(Image.new("RGB", (64, 64), (255, 51, 0)))
    expected = (torch.tensor([1, 0.2, 0]) - torch.tensor(wanted.mean)) / torch.tensor(wanted.std)
    if not torch.allclose(pixels.flatten(1).median(dim=1).values, expected, 1e-3, 1e-3):
        raise InputError(
            f"{name} prepares its pixels in a way of its own, so it takes no normalisation ("
            + option("normalise")
            + ")."
        )
    return processor


def _normalisation_of(processor: Any) -> Normalisation:
    if not getattr(processor, "do_normalize", False):
        return Normalisation((0, 0, 0), (1, 1, 1))
    mean, std = (
        np.broadcast_to(each, 3).tolist() for each in (processor.image_mean, processor.image_std)
    )
    return Normalisation(tuple(mean), tuple(std))


def _assumed_heads(config: Any, overrides: Overrides) -> tuple[str, list[int]] | None:
    for key in ("num_heads", "num_attention_heads"):
        if key in config.to_dict() and key not in overrides.options:
            return key, np.ravel(getattr(config, key)).tolist()
    return None


def _has_positions(network: Any) -> bool:
    """Whether it has learnt weights for the positions in a whole image, and not in a window."""
    tower = getattr(network, "vision_model", network)
    names = [name for name, _ in tower.named_parameters() if POSITIONS.search(name)]
    if hasattr(tower.config, "window_size"):
        return any("relative" not in name for name in names)
    return bool(names)


def _renamed(network: Any, tensors: Tensors) -> Tensors:
    """By transformers' own loader, which knows the names of its earlier versions."""
    loaded, report = type(network).from_pretrained(
        None,
        config=network.config,
        state_dict=tensors,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    lacking = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    found = {k: v for k, v in loaded.state_dict().items() if k not in lacking}
    return found | dict.fromkeys(report["unexpected_keys"], torch.empty(0))


def _rescaled(processor: Any, factor: float) -> Any:
    settings = processor.to_dict()
    for key in ("size", "crop_size"):
        if settings.get(key):
            edges = dict(settings[key]).items()
            settings[key] = {edge: round(length * factor) for edge, length in edges if length}
    return type(processor).from_dict(settings)


class _Call:
    """One way to call any of the many vision models."""

    def __init__(self, network: Any, resized: bool) -> None:
        self._network = network
        self.tower = getattr(network, "vision_model", network)
        self.has_projection = hasattr(network, "get_image_features") or hasattr(
            network, "visual_projection"
        )
        self._accepts = set(inspect.signature(self.tower.forward).parameters)
        self._options: dict[str, Any] = {}
        if resized and (self.has_projection or "interpolate_pos_encoding" in self._accepts):
            self._options["interpolate_pos_encoding"] = True
        names = [key for key, _ in self.tower.named_parameters()]
        self.has_class_token = any("cls_token" in k or "class_embedding" in k for k in names)
        self.prefix = self.has_class_token + any("distillation_token" in name for name in names)
        self.prefix += getattr(self.tower.config, "num_register_tokens", 0)

    def output(self, batch: torch.Tensor, **options: Any) -> Any:
        options |= self._options
        if "noise" in self._accepts and self.has_class_token:
            # MAE orders its patches by this noise; a fixed order makes runs repeat exactly.
            patches = (batch.shape[-1] // self.tower.config.patch_size) ** 2
            options["noise"] = torch.arange(patches, device=batch.device).expand(len(batch), -1)
        return self.tower(pixel_values=batch, **options)

    def pooled(self, batch: torch.Tensor, pooling: str) -> torch.Tensor:
        return torch.as_tensor(self._pooled(batch, pooling))

    def _pooled(self, batch: torch.Tensor, pooling: str) -> Any:
        if pooling == "projection" and not hasattr(self._network, "get_image_features"):
            return self._network(pixel_values=batch, **self._options).image_embeds
        if pooling == "projection":
            projected = self._network.get_image_features(pixel_values=batch, **self._options)
            return getattr(projected, "pooler_output", projected)
        output = self.output(batch)
        # CLIP gives its final norm to the class token alone, as it pools.
        if pooling == "default" or (pooling == "cls" and hasattr(self.tower, "post_layernorm")):
            return output.pooler_output.flatten(1)
        if pooling == "cls" and hasattr(output, "cls_token_value"):  # CvT keeps it beside its maps
            return output.cls_token_value[:, 0]
        return pool_tokens(output.last_hidden_state, pooling, self.prefix)


def _of_layers(
    name: str, call: _Call, pixels: torch.Tensor, pooling: str, wanted: Sequence[str]
) -> tuple[_Forward, str, dict[str, int]]:
    """A layer is named after its place in the hidden states, where 0 is mostly the embeddings."""
    states = list(call.output(pixels, output_hidden_states=True).hidden_states or ())
    first = 0 if states and states[0].ndim == 4 else 1
    names = [f"hidden_states.{at}" for at in range(first, len(states))]
    places = chosen_layers(names, wanted, name)
    has_token = call.has_class_token and all(
        each.ndim == 3 and each.shape == states[0].shape for each in states
    )
    pooling = "cls" if has_token and pooling in ("cls", "projection") else "mean"

    def each_layer(batch: torch.Tensor) -> list[torch.Tensor]:
        found = call.output(batch, output_hidden_states=True).hidden_states[first:]
        return [pool_tokens(found[at], pooling, call.prefix * has_token) for at in places]

    widths = {names[at]: own.shape[1] for at, own in zip(places, each_layer(pixels), strict=True)}
    return lambda batch: torch.cat(each_layer(batch), dim=1), pooling, widths


def _check_pooling(
    name: str, call: _Call, batch: torch.Tensor, pooling: str | None, untrained: list[str]
) -> str:
    if pooling == "cls" and not call.has_class_token:
        raise InputError(f"{name} has no class token; pool by mean.")
    try:
        output = call.output(batch)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot encode an image by itself: {error}") from None
    if pooling is not None:
        return pooling
    if call.has_projection:
        return "projection"
    if call.has_class_token and getattr(call.tower.config, "use_mean_pooling", False) is False:
        return "cls"
    trained_pooler = not any("pooler" in key for key in untrained)
    has_pooler = getattr(output, "pooler_output", None) is not None
    return "default" if has_pooler and trained_pooler else "mean"
