"""Extraction against the bare forward pass, a plain DataLoader loop and ONNX Runtime."""

import io
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import timm.data
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torch.utils.data import DataLoader

from benchmarks import onnx_peer
from benchmarks.measure import Options, report
from specviz.extract import bfloat16
from specviz.extract.request import Request
from specviz.extract.run import extract

# Small networks, where decoding weighs most. Their weights are random, so nothing is downloaded.
_MODELS: dict[str, tuple[int, dict[str, Any]]] = {
    "resnet18": (80, {}),
    "vit_small_patch14_dinov2": (40, {"img_size": 224}),
}
_ROUNDS = 3
_PNG_FILES = 60_000


def run(options: Options) -> None:
    _first_output(options.scratch)
    for name, (count, shape) in _MODELS.items():
        count *= 1 if options.device == "cpu" else 64
        speed = _speeds(name, shape, _photos(options.scratch / name, count), count, options)
        _report_float(name, speed)
        if options.device == "cpu":
            _report_fast(name, speed)


def _first_output(scratch: Path) -> None:
    png = io.BytesIO()
    Image.new("L", (28, 28)).save(png, "PNG")
    for index in range(_PNG_FILES):
        folder = scratch / "png" / f"class {index % 10}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.png").write_bytes(png.getvalue())
    command = [sys.executable, "-m", "specviz", "extract", str(scratch / "png")]
    command += ["--model", "pixels", "--out", str(scratch / "png-set")]
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        shown = process.stderr.read(1)
        first = time.perf_counter() - start
        while b"Loading the encoder" not in shown:
            more = process.stderr.read(1)
            if not more:
                raise RuntimeError(f"The command ended with: {shown.decode()}")
            shown += more
        checked = time.perf_counter() - start
        process.kill()
    measured = f"{first:.1f} s, and {checked:.1f} s until all are listed and checked"
    report(f"first output on {_PNG_FILES:,} PNG files", measured, "at most 2 s", first <= 2)


def _photos(folder: Path, count: int) -> Path:
    """JPEGs of ImageNet's usual 500 x 375."""
    (folder / "photos").mkdir(parents=True)
    photos, generator = load_sample_images().images, np.random.default_rng(0)
    for index in range(count):
        top, left = generator.integers(50), generator.integers(140)
        crop = photos[index % 2][top : top + 375, left : left + 500]
        Image.fromarray(crop).save(folder / "photos" / f"{index}.jpg", quality=90)
    return folder


def _speeds(
    name: str, shape: dict[str, Any], folder: Path, count: int, options: Options
) -> dict[str, float]:
    """Images a second, of each rival that can run here."""
    device, on_cpu = torch.device(options.device), options.device == "cpu"
    model = timm.create_model(name, num_classes=0, **shape).eval().to(device)
    weights = str(options.scratch / f"{name}.pt")
    torch.save(model.state_dict(), weights)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)}
    dataset = timm.data.ImageDataset(str(folder), transform=timm.data.create_transform(**config))
    size, runs = 8 if on_cpu else 128, itertools.count()

    @torch.inference_mode()
    def plain(batch: torch.Tensor) -> Any:
        with torch.autocast(device.type, torch.float16, enabled=not on_cpu):
            return model(batch.to(device)).cpu()

    def loop(forward: Callable[[torch.Tensor], Any], batches: Iterable[Any]) -> float:
        start = time.perf_counter()
        for batch, _ in batches:
            forward(batch)
        return count / (time.perf_counter() - start)

    def ours(**choices: Any) -> float:
        started: list[float] = []  # from the first image on, as for the others: no model loading
        out = str(options.scratch / f"{name}-{next(runs)}")
        request = Request(str(folder), name, out, weights=weights, device=options.device, **choices)
        extract(request, lambda done, total: started.append(time.perf_counter()))
        return count / (time.perf_counter() - started[0])

    ready = [next(iter(DataLoader(dataset, size)))] * (count // size)
    last = model.feature_info[-1]["module"]
    workers = 2 if on_cpu else 8
    rivals: dict[str, Callable[[], float]] = {
        "ours": ours,
        "last layer": lambda: ours(layers=[last]),
        "all layers": lambda: ours(layers=["all"]),
        "bare": lambda: loop(plain, ready),
        "loop": lambda: loop(plain, DataLoader(dataset, size)),
        "workers": lambda: loop(plain, DataLoader(dataset, size, num_workers=workers)),
    }
    if on_cpu and bfloat16.processor_gains():
        rivals["fast"] = lambda: ours(fast=True)
    if on_cpu and onnx_peer.is_installed():
        peer = onnx_peer.exported(model, ready[0][0], options.scratch / f"{name}.onnx")
        rivals["onnx"] = lambda: loop(peer, DataLoader(dataset, size))
    rounds = [{key: work() for key, work in rivals.items()} for _ in range(_ROUNDS)]
    speed = {key: statistics.median(each[key] for each in rounds) for key in rivals}
    speed["loop"] = max(speed["loop"], speed.pop("workers"))
    return speed


def _against(speed: dict[str, float], one: str, other: str) -> tuple[str, float]:
    ratio = speed[one] / speed[other]
    return f"{speed[one]:.1f} images/s against {speed[other]:.1f}: {ratio:.2f}", ratio


def _report_float(name: str, speed: dict[str, float]) -> None:
    for title, rival, least in (("bare forward pass", "bare", 0.9), ("loop", "loop", 1)):
        measured, ratio = _against(speed, "ours", rival)
        report(f"{name} against the {title}", measured, f"at least {least}", ratio >= least)
    ratio = speed["last layer"] / speed["all layers"]
    report(
        f"{name}, all layers", f"{ratio:.2f} times the last alone", "at most 1.15", ratio <= 1.15
    )


def _report_fast(name: str, speed: dict[str, float]) -> None:
    work = f"{name}, --fast against the loop"
    if "fast" in speed:
        measured, ratio = _against(speed, "fast", "loop")
        report(work, measured, "at least 1.8", ratio >= 1.8)
    else:
        report(work, "NOT MEASURED, since this processor has no bfloat16")
    work = f"{name}, ONNX Runtime against"
    if "onnx" not in speed:
        report(f"{work} ours", "NOT MEASURED, since the bench extra is not installed")
        return
    report(f"{work} our float32", _against(speed, "onnx", "ours")[0])
    if "fast" in speed:
        measured, ratio = _against(speed, "onnx", "fast")
        report(f"{work} --fast", measured, "under 1.5, or it is worth adopting", ratio < 1.5)
