"""Encoders from transformers."""

import inspect
import json
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from PIL import Image

from specviz.errors import InputError
from specviz.extract.encoder import Encoder, UnreachableModel


@dataclass(frozen=True)
class _Preprocess:
    processor: Any

    def __call__(self, image: Image.Image) -> torch.Tensor:
        pixels: torch.Tensor = self.processor(images=image, return_tensors="pt")["pixel_values"]
        return pixels[0]


def load_transformers(
    name: str, size: int | None, pooling: str | None, crop_share: float | None = None
) -> Encoder:
    """`name` is OWNER/MODEL on the hub, or a folder written by `save_pretrained`."""
    network, processor, untrained = _fetch(name)
    if crop_share is not None:
        processor.size = {"shortest_edge": round(224 / crop_share)}
        processor.crop_size = {"height": 224, "width": 224}
        processor.do_center_crop, processor.resample = True, Image.Resampling.BICUBIC
        processor = type(processor).from_dict(processor.to_dict())
    blank = Image.new("RGB", (64, 64))
    native = _Preprocess(processor)(blank).shape[-1]
    size = size or native
    vision = getattr(network.config, "vision_config", network.config)
    patch = getattr(vision, "patch_size", 1)
    if size != native:
        if isinstance(patch, int) and size % patch:
            raise InputError(f"The size must be a multiple of {name}'s patch size, {patch}.")
        processor = _rescaled(processor, size / native)
    preprocess = _Preprocess(processor)
    if preprocess(Image.new("RGB", (96, 64))).shape != preprocess(blank).shape:
        raise InputError(f"{name} keeps each image's shape, so its images cannot be batched.")
    call = _Call(network, resized=size != native)
    with torch.inference_mode():
        pooling = _check_pooling(name, call, preprocess(blank)[None], pooling, untrained)
    provenance = {
        "library": f"transformers {transformers.__version__}",
        "checkpoint": name,
        "pooling": pooling,
        "size": size,
        "preprocessing": json.loads(processor.to_json_string()),
    }
    return Encoder(network, preprocess, lambda batch: call.pooled(batch, pooling), provenance)


def _fetch(name: str) -> tuple[Any, Any, set[str]]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if hasattr(config, "mask_ratio"):
            config.mask_ratio = 0.0  # MAE drops three patches in four even in eval mode
        network, report = transformers.AutoModel.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except OSError:
        raise UnreachableModel(name) from None
    except Exception as error:  # transformers passes on whatever a weight reader raised
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{name} could not be loaded: {reason}") from None
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError):
        raise InputError(f"{name} has no image processor; is it a vision model?") from None
    untrained = {key for key in report["missing_keys"] if "num_batches_tracked" not in key}
    if lost := sorted(key for key in untrained if "pooler" not in key and "mask_token" not in key):
        raise InputError(f"The checkpoint {name} lacks {len(lost)} weights, such as {lost[0]}.")
    return network.eval(), processor, untrained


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
        self.has_projection = hasattr(network, "get_image_features")
        self._accepts = set(inspect.signature(self.tower.forward).parameters)
        self._options: dict[str, Any] = {}
        if resized and (self.has_projection or "interpolate_pos_encoding" in self._accepts):
            self._options["interpolate_pos_encoding"] = True
        names = [key for key, _ in self.tower.named_parameters()]
        self.has_class_token = any("cls_token" in k or "class_embedding" in k for k in names)

    def output(self, batch: torch.Tensor) -> Any:
        options = dict(self._options)
        if "noise" in self._accepts:
            # MAE orders its patches by this noise; a fixed order makes runs repeat exactly.
            patches = (batch.shape[-1] // self.tower.config.patch_size) ** 2
            options["noise"] = torch.arange(patches, device=batch.device).expand(len(batch), -1)
        return self.tower(pixel_values=batch, **options)

    def pooled(self, batch: torch.Tensor, pooling: str) -> torch.Tensor:
        if pooling == "projection":
            projected = self._network.get_image_features(pixel_values=batch, **self._options)
            features = getattr(projected, "pooler_output", projected)
        elif pooling == "default":
            features = self.output(batch).pooler_output.flatten(1)
        else:
            hidden = self.output(batch).last_hidden_state
            extra = self.has_class_token + getattr(self.tower.config, "num_register_tokens", 0)
            if hidden.ndim == 4:
                features = hidden.mean(dim=(2, 3))
            else:
                features = hidden[:, 0] if pooling == "cls" else hidden[:, extra:].mean(dim=1)
        return torch.as_tensor(features)


def _check_pooling(
    name: str, call: _Call, batch: torch.Tensor, pooling: str | None, untrained: set[str]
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
