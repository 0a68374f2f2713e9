"""Decoding images in parallel and encoding them, part by part."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from specviz.arrays import Array
from specviz.data.images import ImageSet
from specviz.data.images.containers import why_unreadable
from specviz.errors import InputError
from specviz.extract.encoder import Runner
from specviz.extract.parts import EncodedPart
from specviz.text import option

_Batch = tuple[torch.Tensor | Array | None, dict[int, str], list[int]]
_SHARED_MEMORY = Path("/dev/shm")
_BATCHES_A_WORKER = 4


class _Batches(Dataset[_Batch]):
    def __init__(self, images: ImageSet, preprocess: Callable[[Image.Image], torch.Tensor]) -> None:
        self._images = images
        self._preprocess = preprocess
        self.as_arrays = False  # they leave a worker through a pipe, and tensors in shared memory

    def __getitem__(self, positions: Sequence[int]) -> _Batch:
        # First, so that an image that is replaced just now counts as changed later.
        fingerprints = self._images.fingerprints(positions)
        tensors = []
        skipped = {}
        for position in positions:
            try:
                image = self._images.open(position)
            except Exception as error:  # decoders raise many kinds, and any means "unreadable"
                skipped[position] = why_unreadable(error)
            else:
                tensors.append(self._preprocess(image))
        if not tensors:
            return None, skipped, fingerprints
        pixels = torch.stack(tensors)
        return (pixels.numpy() if self.as_arrays else pixels), skipped, fingerprints


class PartEncoder:
    """Its decoding processes live as long as it does."""

    def __init__(self, images: ImageSet, runner: Runner, half: bool, workers: int | None) -> None:
        self._runner = runner
        self._half = half
        self._wanted: list[Sequence[int]] = []
        workers = _default_workers(runner) if workers is None else workers
        batches = _Batches(images, runner.encoder.preprocess)
        if workers and _SHARED_MEMORY.is_dir():
            each = (
                runner.encoder.preprocess(Image.new("RGB", (256, 256))).nbytes * runner.batch_size
            )
            batches.as_arrays = (
                shutil.disk_usage(_SHARED_MEMORY).free < each * workers * _BATCHES_A_WORKER
            )
        self._loader: Any = DataLoader(
            batches,
            batch_size=None,
            sampler=self._wanted,
            collate_fn=tuple,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=runner.device.type == "cuda",
        )

    def encode(
        self, parts: Mapping[int, Sequence[int]], advance: Callable[[int], None]
    ) -> Iterator[EncodedPart]:
        """Yield each part as it is done. `advance` is told how many more images were handled."""
        runner = self._runner
        size = self._runner.batch_size
        batches = [
            (index, positions[start : start + size])
            for index, positions in parts.items()
            for start in range(0, len(positions), size)
        ]
        self._wanted[:] = [positions for _, positions in batches]
        done: list[Array] = []
        skipped: dict[int, str] = {}
        fingerprints: list[int] = []
        seconds = 0.0
        for (index, positions), batch in zip(batches, self._loader, strict=True):
            pixels, unreadable, read = batch
            fingerprints += read
            if pixels is not None:
                start = time.perf_counter()
                done.append(runner(torch.as_tensor(pixels)))
                seconds += time.perf_counter() - start
            skipped |= unreadable
            if positions[-1] == parts[index][-1]:
                timing = runner.device_name, seconds
                features = _stored(done, self._half)
                notes = tuple(runner.device_notes)
                yield EncodedPart(index, features, skipped, fingerprints, timing, notes)
                done = []
                skipped = {}
                fingerprints = []
                seconds = 0.0
            advance(len(positions))


def _default_workers(runner: Runner) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    # On a CPU the network needs the cores. The faster it runs, the more decoding holds things up.
    if runner.device.type != "cpu":
        return min(cores, 16)
    return min(cores // 2, 8) if runner.in_bfloat16 else min(cores // 4, 4)


def _stored(batches: list[Array], half: bool) -> Array:
    features = np.concatenate(batches) if batches else np.empty((0, 0), np.float32)
    if half and np.abs(features).max(initial=0) > np.finfo(np.float16).max:
        raise InputError(
            "These features are too large for float16. Extract them without asking for it ("
            + option("half", True)
            + ")."
        )
    return features.astype(np.float16) if half else features
