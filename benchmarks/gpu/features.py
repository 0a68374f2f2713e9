"""Extraction on the device against extraction on the CPU."""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist

from benchmarks.gpu import inputs
from benchmarks.gpu.session import Session, careless_caller
from specviz import FeatureSet, load
from specviz.extract.models import load_runner
from specviz.extract.request import ALL_LAYERS, Request
from specviz.extract.run import extract

# The most by which a row may be off, as a share of its length. float32 rounds to 6e-8, and both
# float16 and TF32 to 5e-4. Rounding so in these networks moves their rows by 2e-4 to 9e-4.
_FULL = 1e-4
_MIXED = 1e-2


def check(session: Session) -> None:
    sizes, folder = session.sizes, session.folder
    images = inputs.write_photos(folder / "checked", sizes.checked_images)
    convolutional = inputs.timm_request(sizes.convolutional, images, folder)
    vit = inputs.timm_request(sizes.vit, images, folder)
    requests = {
        sizes.convolutional: convolutional,
        sizes.vit: vit,
        "a ViT of transformers": inputs.transformers_request(
            sizes.transformers_width, images, folder
        ),
        f"all layers of {sizes.convolutional}": replace(convolutional, layers=[ALL_LAYERS]),
        f"all layers of {sizes.vit}": replace(vit, layers=[ALL_LAYERS]),
    }
    for name, request in requests.items():
        expected = extracted(replace(request, device="cpu"), folder)
        # Several batches, of which the last is short.
        request = replace(request, device=session.device, batch_size=sizes.checked_images // 2 + 1)
        mixed = extracted(request, folder)
        _compare(session, f"{name}, mixed precision", mixed, expected, _MIXED)
        with careless_caller():
            full = extracted(replace(request, full_precision=True), folder)
        _compare(session, f"{name}, full precision", full, expected, _FULL)


@dataclass(frozen=True)
class Extracted:
    sets: list[FeatureSet]  # one a layer
    device: torch.device  # where the network ended up
    images_a_second: float  # from the files to the stored set, without loading the network


def extracted(request: Request, folder: Path) -> Extracted:
    request = replace(request, out=str(Path(tempfile.mkdtemp(dir=folder)) / "set"))
    runner = load_runner(request)
    start = time.perf_counter()
    outcome = extract(request, runner=runner)
    seconds = time.perf_counter() - start
    sets = [load(path) for path in outcome.sets]
    return Extracted(sets, runner.device, sets[0].n / seconds)


def _compare(
    session: Session, what: str, found: Extracted, expected: Extracted, most: float
) -> None:
    gaps = []
    confused = 0
    for ours, theirs in zip(found.sets, expected.sets, strict=True):
        reference = theirs.features[:]
        distances = cdist(ours.features[:], reference)
        gaps.append(distances.diagonal() / np.linalg.norm(reference, axis=1))
        confused += int(np.sum(distances.argmin(axis=1) != np.arange(len(reference))))
    session.expect_close(what, float(np.max(gaps)), most)
    # Random weights give all images much the same row, so a small gap alone would not show this.
    session.expect(f"{what}, order", confused == 0, f"{confused} rows are nearer another image's")
    session.expect_on_the_device(what, {found.device.type})
