"""The user's own module as an encoder, and their own dataset as the images."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

from specviz.data.featureset import FeatureSet
from specviz.data.labels import label_names
from specviz.data.load import from_arrays
from specviz.devices import DevicePicker
from specviz.errors import InputError
from specviz.extract.encoder import LoadedEncoder, Runner, chosen_layers, pool_tokens
from specviz.extract.request import TABLE_CHOICES, Request
from specviz.text import listed, option

_OF_FILES = ("labels", "test", "limit", "class_names", "class_level", "pixel_range", *TABLE_CHOICES)


@contextmanager
def lent(module: Any, transform: Any, request: Request) -> Iterator[Runner]:
    """The module is given back on its device and in its modes."""
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"The model must be a name or an nn.Module, not a {type(module).__name__}."
        )
    if request.weights or request.size:
        raise InputError("A module of your own runs as it is, so it takes no weights and no size.")
    if request.normalise or request.model_option:
        raise InputError(
            "A module of your own runs as it is, behind your own transform, so it takes no "
            "normalisation ("
            + option("normalise")
            + ") and no model options ("
            + option("model_option")
            + ")."
        )
    layers = {name: each for name, each in module.named_modules() if name}
    if request.layers:
        chosen_layers(list(layers), request.layers, request.model)
    tapped = layers[request.layers[0]] if request.layers else module
    outputs: list[Any] = []

    def keep(layer: Any, inputs: Any, output: Any) -> None:
        outputs[:] = [_pooled(output, request.pooling)]  # at once, before an in-place step follows

    def forward(batch: torch.Tensor) -> torch.Tensor:
        module(batch)
        if not outputs:
            raise InputError(f"The layer {request.layers[0]!r} is never called.")
        return torch.as_tensor(outputs.pop())

    def preprocess(image: Image.Image) -> torch.Tensor:
        pixels = None if transform is None else transform(image)
        if not isinstance(pixels, torch.Tensor):
            raise InputError("A module of your own needs a transform from a PIL image to a tensor.")
        return pixels

    provenance = {"checkpoint": request.model, "pooling": request.pooling or "default"}
    if request.layers:
        provenance["layer"] = request.layers[0]
    modes = {each: each.training for each in module.modules()}
    home = next((each.device for each in module.parameters()), torch.device("cpu"))
    picker = DevicePicker()
    picker.pick(request.device, at_hand=str(home))
    try:
        with tapped.register_forward_hook(keep):
            encoder = LoadedEncoder(module, preprocess, forward, provenance)
            yield Runner(encoder, picker, request.batch_size, request.full_precision, request.fast)
    finally:
        module.to(home)
        for each, is_training in modes.items():
            each.training = is_training


def _pooled(output: Any, pooling: str | None) -> torch.Tensor:
    if not isinstance(output, torch.Tensor) or output.ndim not in (2, 3, 4):
        got = f"shape {tuple(output.shape)}" if hasattr(output, "shape") else type(output).__name__
        raise InputError(
            f"The module must give a tensor of rows, tokens or maps, and gave a {got}."
        )
    if output.ndim == 2 and pooling is not None:
        raise InputError("The module gives one vector an image, so there is nothing to pool.")
    if output.ndim == 2 or output.shape[2:] == (1, 1):
        return output.flatten(1).clone()
    if pooling is None or (pooling == "cls" and output.ndim == 4):
        raise InputError(
            f"The module gives shape {tuple(output.shape)}. For tokens (n, tokens, d) choose the "
            "pooling cls or mean, and for maps (n, d, h, w) mean."
        )
    return pool_tokens(output, pooling, 0).clone()


def of_dataset(dataset: Any, runner: Runner, request: Request) -> FeatureSet:
    if not isinstance(dataset, torch.utils.data.Dataset | list):
        raise InputError(
            f"The images must be a path or a torch Dataset, not a {type(dataset).__name__}."
        )
    if given := [option(name) for name in _OF_FILES if getattr(request, name) is not None]:
        raise InputError(
            "A dataset brings its own labels and length; use a Subset to limit it. Leave out what "
            "applies only to files (" + listed(given) + ")."
        )
    done = []
    labels = []
    source = cast(Any, dataset)
    for items in DataLoader(
        source, runner.batch_size, collate_fn=list, num_workers=request.workers or 0
    ):
        pairs = [item if isinstance(item, tuple | list) else (item, None) for item in items]
        done.append(runner(torch.stack([_pixels(pair[0], runner.encoder) for pair in pairs])))
        labels += [pair[1].tolist() if hasattr(pair[1], "tolist") else pair[1] for pair in pairs]
    if not done:
        raise InputError("The dataset is empty.")
    names = label_names(labels, getattr(dataset, "classes", None))
    parameters = sum(each.numel() for each in runner.encoder.network.parameters())
    provenance = runner.encoder.provenance | {
        "parameters": parameters,
        "precision": runner.precision,
    }
    if request.layers:
        provenance["layer"] = request.layers[0]
    found = from_arrays(np.concatenate(done, dtype=np.float16 if request.half else None), names)
    notes = (*found.notes, *runner.encoder.notes)
    return replace(found, name=request.model, provenance=provenance, notes=notes)


def _pixels(image: Any, encoder: LoadedEncoder) -> torch.Tensor:
    if isinstance(image, torch.Tensor) and image.is_floating_point():
        if "normalise" in encoder.provenance:
            raise InputError(
                "The dataset gives tensors, which count as normalised already. Let it give PIL "
                "images, or leave out the normalisation (" + option("normalise") + ")."
            )
        return image
    if not isinstance(image, Image.Image):
        raise InputError(
            "A dataset must give PIL images or transformed tensors of floats, not a "
            f"{type(image).__name__}."
        )
    # A named encoder's transform needs RGB. The user's own gets what their dataset gives.
    return encoder.preprocess(image.convert("RGB") if "size" in encoder.provenance else image)
