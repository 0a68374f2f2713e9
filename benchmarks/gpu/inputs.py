"""Generated images and networks with random weights, so that nothing is downloaded."""

from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image

from specviz.extract.request import Request


def write_photos(folder: Path, count: int) -> str:
    """JPEGs of ImageNet's usual size, so unlike that a random network tells them apart."""
    folder.mkdir()
    generator = np.random.default_rng(0)
    for index in range(count):
        colours = generator.integers(128, size=3) + generator.integers(128, size=(6, 8, 3))
        image = Image.fromarray(colours.astype(np.uint8)).resize((500, 375))
        image.save(folder / f"{index:05d}.jpg", quality=90)
    return str(folder)


def timm_request(name: str, images: str, folder: Path) -> Request:
    weights = folder / f"{name}.pt"
    if not weights.exists():
        torch.manual_seed(0)
        network = timm.create_model(name)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.reset_parameters()  # timm's zeros would hide every residual branch
        torch.save(network.state_dict(), weights)
    return Request(images, name, "", weights=str(weights))


def transformers_request(width: int, images: str, folder: Path) -> Request:
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=width // 16,
        num_attention_heads=width // 16,
    )
    place = folder / "transformers"
    transformers.ViTModel(config).save_pretrained(place)
    transformers.ViTImageProcessor().save_pretrained(place)
    return Request(images, f"hf:{place}", "")
