"""Extraction against the bare forward pass and a plain DataLoader loop."""

import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import timm.data
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torch.utils.data import DataLoader

from benchmarks.measure import Options, report
from specviz.extract.request import Request
from specviz.extract.run import extract

# Small networks, where decoding weighs most. Their weights are random, so nothing is downloaded.
_MODELS = {"resnet18": 256, "vit_small_patch16_224": 128}


def run(options: Options) -> None:
    for name, count in _MODELS.items():
        count *= 1 if options.device == "cpu" else 32
        _compare(name, _photos(options.scratch / name, count), count, options)


def _photos(folder: Path, count: int) -> Path:
    """JPEGs of ImageNet's usual 500 x 375."""
    (folder / "photos").mkdir(parents=True)
    photos, generator = load_sample_images().images, np.random.default_rng(0)
    for index in range(count):
        top, left = generator.integers(50), generator.integers(140)
        crop = photos[index % 2][top : top + 375, left : left + 500]
        Image.fromarray(crop).save(folder / "photos" / f"{index}.jpg", quality=90)
    return folder


def _compare(name: str, folder: Path, count: int, options: Options) -> None:
    device, on_cpu = torch.device(options.device), options.device == "cpu"
    model = timm.create_model(name, num_classes=0).eval().to(device)
    weights = str(options.scratch / f"{name}.pt")
    torch.save(timm.create_model(name).state_dict(), weights)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    dataset = timm.data.ImageDataset(str(folder), transform=transform)
    size, runs = 8 if on_cpu else 128, itertools.count()

    @torch.inference_mode()
    def forward(batches: Any) -> float:
        start = time.perf_counter()
        for batch, _ in batches:
            with torch.autocast(device.type, torch.float16, enabled=not on_cpu):
                model(batch.to(device)).cpu()
        return count / (time.perf_counter() - start)

    def ours(*layers: str) -> float:
        started: list[float] = []  # from the first image on, as for the others: no model loading
        out = str(options.scratch / f"{name}-{next(runs)}")
        request = Request(
            str(folder), name, out, weights=weights, device=options.device, layers=layers
        )
        extract(request, lambda done, total: started.append(time.perf_counter()))
        return count / (time.perf_counter() - started[0])

    ready = [next(iter(DataLoader(dataset, size)))] * (count // size)
    last = model.feature_info[-1]["module"]
    rivals: dict[str, Callable[[], float]] = {
        "ours": ours,
        "last layer": lambda: ours(last),
        "all layers": lambda: ours("all"),
        "bare": lambda: forward(ready),
        "loop": lambda: forward(DataLoader(dataset, size)),
        "workers": lambda: forward(DataLoader(dataset, size, num_workers=2 if on_cpu else 8)),
    }
    rounds = [{key: work() for key, work in rivals.items()} for _ in range(5)]
    speed = {key: statistics.median(each[key] for each in rounds) for key in rivals}
    loop = max(speed["loop"], speed["workers"])
    for against, theirs, least in (("bare forward pass", speed["bare"], 0.9), ("loop", loop, 1)):
        ratio = speed["ours"] / theirs
        measured = f"{speed['ours']:.1f} images/s against {theirs:.1f}: {ratio:.2f}"
        report(f"{name} against the {against}", measured, f"at least {least}", ratio >= least)
    ratio = speed["last layer"] / speed["all layers"]
    report(
        f"{name}, all layers", f"{ratio:.2f} times the last alone", "at most 1.15", ratio <= 1.15
    )
