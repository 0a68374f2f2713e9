"""The encoders known by a short name, among them the paper's twelve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Preset:
    title: str
    checkpoint: str  # a timm name
    width: int
    pooling: str  # cls, mean, projection, or default for the model's own
    crop_share: float | None = None  # None keeps the checkpoint's
    mirror: str = ""  # the same weights for transformers, tried if timm's cannot be had
    size: int = 224


_RESIZE_256 = 224 / 256


def _dinov2(letter: str, word: str, width: int) -> Preset:
    checkpoint = f"vit_{word}_patch14_dinov2.lvd142m"
    mirror = f"facebook/dinov2-{word}"
    return Preset(f"DINOv2-{letter}", checkpoint, width, "cls", _RESIZE_256, mirror)


def _mae(letter: str, word: str, width: int) -> Preset:
    checkpoint = f"vit_{word}_patch16_224.mae"
    mirror = f"facebook/vit-mae-{word}"
    return Preset(f"MAE-{letter}", checkpoint, width, "mean", _RESIZE_256, mirror)


PRESETS = {
    "dinov2-small": _dinov2("S", "small", 384),
    "dinov2-base": _dinov2("B", "base", 768),
    "dinov2-large": _dinov2("L", "large", 1024),
    "dinov2-giant": _dinov2("g", "giant", 1536),
    "ijepa-huge": Preset(
        "I-JEPA-H", "vit_huge_patch14_gap_224.in1k_ijepa", 1280, "mean", _RESIZE_256
    ),
    "ijepa-giant": Preset(
        "I-JEPA-g", "vit_giant_patch16_gap_224.in22k_ijepa", 1408, "mean", _RESIZE_256
    ),
    "clip-base": Preset(
        "CLIP-B", "vit_base_patch16_clip_quickgelu_224.openai", 512, "projection", 1.0
    ),
    "clip-large": Preset(
        "CLIP-L", "vit_large_patch14_clip_quickgelu_224.openai", 768, "projection", 1.0
    ),
    "vit-base": Preset("Sup-ViT-B", "vit_base_patch16_224.augreg_in21k_ft_in1k", 768, "cls"),
    "vit-large": Preset("Sup-ViT-L", "vit_large_patch16_224.augreg_in21k_ft_in1k", 1024, "cls"),
    "mae-base": _mae("B", "base", 768),
    "mae-large": _mae("L", "large", 1024),
    "resnet18": Preset("ResNet-18", "resnet18.a1_in1k", 512, "default"),
    "resnet50": Preset("ResNet-50", "resnet50.a1_in1k", 2048, "default"),
}

PIXELS = "pixels"
"""Not a network: the grey values of a small copy of the image, as a baseline."""

# By the first word of a preset's name, in the terms of the paper's table.
_PARADIGMS = {
    "dinov2": "discriminative SSL",
    "ijepa": "predictive SSL",
    "clip": "language-supervised",
    "vit": "supervised",
    "mae": "generative SSL",
    "resnet18": "supervised",
    "resnet50": "supervised",
}
_OTHER_CHECKPOINTS = {"google/vit-base-patch16-224": "supervised"}


def is_from_mirror(provenance: Mapping[str, Any]) -> bool:
    preset = PRESETS.get(provenance["model"])
    return preset is not None and provenance["checkpoint"] == preset.mirror


def paradigm_of(provenance: Mapping[str, Any]) -> str | None:
    """How a set's encoder was trained. That is known only of published weights."""
    checkpoint = provenance.get("checkpoint")
    if not checkpoint or provenance.get("weights"):
        return None
    for name, preset in PRESETS.items():
        if checkpoint in (preset.checkpoint, preset.mirror):
            return _PARADIGMS[name.partition("-")[0]]
    return _OTHER_CHECKPOINTS.get(checkpoint)
