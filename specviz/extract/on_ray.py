"""Encoding parts on Ray Data, with one model for each worker.

Workers need the images at the same path as the driver. Only the driver writes.
"""

import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from specviz.data.images import ImageSet
from specviz.errors import InputError
from specviz.extract.parts import EncodedPart
from specviz.extract.request import Request
from specviz.text import with_flags


def encode_on_ray(
    address: str,
    request: Request,
    images: ImageSet,
    parts: Mapping[int, range],
    advance: Callable[[int], None],
) -> Iterator[EncodedPart]:
    if not parts:
        return
    ray = _connect(address)
    try:
        resources = ray.cluster_resources()
        gpus = 0 if request.device == "cpu" else int(resources.get("GPU", 0))
        workers = min(request.workers or gpus or int(resources.get("CPU", 1)), len(parts))
        if workers > (gpus or resources.get("CPU", 1)):
            raise InputError(f"The Ray cluster has too few CPUs or GPUs for {workers} workers.")
        if request.weights is not None:
            request = replace(request, weights=str(Path(request.weights).resolve()))
        items = [{"part": i, "start": run.start, "stop": run.stop} for i, run in parts.items()]
        encoded = ray.data.from_items(items, override_num_blocks=len(items)).map(
            _Worker,
            fn_constructor_args=(request, ray.put(images), gpus > 0),
            compute=ray.data.ActorPoolStrategy(size=workers),
            **({"num_gpus": 1} if gpus else {"num_cpus": 1}),
        )
        for batch in encoded.iter_batches(batch_size=None, prefetch_batches=0):
            for index, features, record in zip(*(batch[k] for k in _COLUMNS), strict=True):
                skipped, fingerprints, (device, seconds) = json.loads(record)
                rows = np.load(io.BytesIO(bytes.fromhex(features)))
                reasons = {int(at): why for at, why in skipped.items()}
                yield EncodedPart(int(index), rows, reasons, fingerprints, (device, seconds))
                advance(len(parts[int(index)]))
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"A Ray worker failed: {reason} Finished parts are kept.") from None
    finally:
        ray.shutdown()


_COLUMNS = ("part", "features", "record")


def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
        import ray.data
    except ModuleNotFoundError:
        raise InputError(
            "Running on Ray needs the ray extra: pip install '.[ray]' in its folder."
        ) from None
    local = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    try:
        ray.init(address, log_to_driver=False, **(local if address == "local" else {}))
    except (ConnectionError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None
    ray.data.DataContext.get_current().enable_progress_bars = False
    return ray


class _Worker:
    """Ray restarts a worker that dies, and gives its part out again."""

    def __init__(self, request: Request, images: Any, has_gpu: bool) -> None:
        import ray

        from specviz.extract.models import load_runner
        from specviz.extract.part_encoder import PartEncoder

        runner = load_runner(replace(request, device="auto" if has_gpu else "cpu"))
        self._encoder = PartEncoder(ray.get(images), runner, request.half, None if has_gpu else 0)

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        wanted = {int(item["part"]): range(item["start"], item["stop"])}
        try:
            (part,) = self._encoder.encode(wanted, lambda count: None)
        except InputError as error:  # only its words reach the command
            raise InputError(with_flags(error.message)) from None
        file = io.BytesIO()
        np.save(file, part.features)
        # As text, since Ray's NumPy batches would drop the trailing zeros of bytes.
        record = json.dumps([part.skipped, part.fingerprints, part.timing])
        values = part.index, file.getvalue().hex(), record
        return dict(zip(_COLUMNS, values, strict=True))
