"""From a model's name to a loaded encoder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from specviz.devices import DevicePicker
from specviz.errors import InputError
from specviz.extract.encoder import LoadedEncoder, Runner, UnreachableModel
from specviz.extract.presets import PIXELS, PRESETS, Preset
from specviz.extract.request import Request
from specviz.extract.weights_record import describe_weights
from specviz.text import option


def load_runner(request: Request, from_mirror: bool = False) -> Runner:
    picker = DevicePicker()
    picker.pick(request.device)  # first, so that a wrong name costs no download
    encoder = load_encoder(request, from_mirror)
    return Runner(encoder, picker, request.batch_size, request.full_precision, request.fast)


def load_encoder(request: Request, from_mirror: bool = False) -> LoadedEncoder:
    encoder = _load_mirror(PRESETS[request.model], request) if from_mirror else _load(request)
    encoder.provenance["model"] = request.model
    if request.normalise is not None:
        encoder.provenance["normalise"] = request.normalise
    if options := request.overrides.options:
        encoder.provenance["model_option"] = options
    if weights := request.weights or request.model_folder:
        encoder.provenance["weights"] = describe_weights(Path(weights))
        encoder.provenance["weights_path"] = str(Path(weights).absolute())
        if request.weights_key:
            encoder.provenance["weights"]["key"] = request.weights_key
    return encoder


def _load(request: Request) -> LoadedEncoder:
    # Each library takes seconds to import, so only the one in use is loaded.
    name = request.model
    size = request.size
    pooling = request.pooling
    if name == PIXELS:
        if request.weights or request.layers or pooling:
            raise InputError("Raw pixels have no weights, no layers and no pooling.")
        if request.normalise or request.model_option:
            raise InputError(
                "Raw pixels take no normalisation ("
                + option("normalise")
                + ") and no model options ("
                + option("model_option")
                + ")."
            )
        return _pixel_encoder(size or 28)
    if name.startswith("hf:"):
        from specviz.extract.transformers_models import load_transformers

        name = name.removeprefix("hf:")
        file = Path(request.weights) if request.weights else None
        if file is not None and file.is_dir():
            name = str(request.weights)
            file = None
        return load_transformers(
            name, size, pooling, None, file, request.weights_key, request.layers, request.overrides
        )
    from specviz.extract.timm_models import load_timm

    preset = PRESETS.get(name)
    try:
        checkpoint = preset.checkpoint if preset else name
        return load_timm(
            checkpoint,
            preset,
            size,
            pooling,
            request.weights,
            request.weights_key,
            request.layers,
            request.overrides,
        )
    except UnreachableModel:
        # The mirror's library has other names for its options.
        if preset is None or not preset.mirror or request.model_option:
            raise
    return _load_mirror(preset, request)


def _load_mirror(preset: Preset, request: Request) -> LoadedEncoder:
    from specviz.extract.transformers_models import load_transformers

    pooling = request.pooling or preset.pooling
    return load_transformers(
        preset.mirror,
        request.size,
        pooling,
        preset.crop_share,
        layers=request.layers,
        overrides=request.overrides,
    )


@dataclass(frozen=True)
class _GreyPixels:
    size: int

    def __call__(self, image: Image.Image) -> torch.Tensor:
        small = image.convert("L").resize((self.size, self.size), Image.Resampling.BICUBIC)
        return torch.from_numpy(np.array(small, dtype=np.float32))[None]


def _pixel_encoder(size: int) -> LoadedEncoder:
    flatten = torch.nn.Flatten()
    provenance = {
        "checkpoint": "none (raw pixels)",
        "pooling": "none",
        "size": size,
        "preprocessing": {"colour": "grey", "resize": "bicubic", "range": [0, 255]},
    }
    return LoadedEncoder(flatten, _GreyPixels(size), flatten, provenance)
