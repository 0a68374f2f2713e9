"""Encoding parts on Ray Data, with one model for each worker.

Workers need the images at the same path as the driver. Only the driver writes.
"""

import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from specviz.data.encoder_record import encoder_difference, encoder_record, is_in_bfloat16
from specviz.data.images import ImageSet
from specviz.errors import InputError
from specviz.extract.parts import EncodedPart
from specviz.extract.presets import is_from_mirror
from specviz.extract.request import Request
from specviz.text import option, with_flags

if TYPE_CHECKING:
    from specviz.extract.encoder import Runner
    from specviz.extract.part_encoder import PartEncoder


def encode_on_ray(
    address: str,
    request: Request,
    provenance: Mapping[str, Any],
    images: ImageSet,
    parts: Mapping[int, range],
    advance: Callable[[int], None],
) -> Iterator[EncodedPart]:
    """`provenance` is that of the driver's encoder, which every worker must have too."""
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
            fn_constructor_args=(request, provenance, ray.put(images), gpus > 0),
            compute=ray.data.ActorPoolStrategy(size=workers),
            **({"num_gpus": 1} if gpus else {"num_cpus": 1}),
        )
        for batch in encoded.iter_batches(batch_size=None, prefetch_batches=0):
            for index, features, record in zip(*(batch[k] for k in _COLUMNS), strict=True):
                yield _received(int(index), features, json.loads(record))
                advance(len(parts[int(index)]))
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"A Ray worker failed: {reason} Finished parts are kept.") from None
    finally:
        ray.shutdown()


_COLUMNS = ("part", "features", "record")


def _received(index: int, features: str, record: dict[str, Any]) -> EncodedPart:
    if "error" in record:
        raise InputError(f"A Ray worker failed: {record['error']} Finished parts are kept.")
    rows = np.load(io.BytesIO(bytes.fromhex(features)))
    skipped = {int(at): why for at, why in record["skipped"].items()}
    device, seconds = record["timing"]
    return EncodedPart(
        index, rows, skipped, record["fingerprints"], (device, seconds), record["notes"]
    )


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

    def __init__(
        self, request: Request, provenance: Mapping[str, Any], images: Any, has_gpu: bool
    ) -> None:
        self._request = request
        self._provenance = provenance
        self._images = images
        self._has_gpu = has_gpu

    @cached_property
    def _encoder(self) -> "PartEncoder":
        """Loaded for the first part, so that a refusal reaches the driver as an answer."""
        import ray

        from specviz.extract.part_encoder import PartEncoder

        runner = workers_runner(self._request, self._provenance, self._has_gpu)
        decoders = None if self._has_gpu else 0
        return PartEncoder(ray.get(self._images), runner, self._request.half, decoders)

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        index = int(item["part"])
        file = io.BytesIO()
        try:
            wanted = {index: range(item["start"], item["stop"])}
            (part,) = self._encoder.encode(wanted, lambda count: None)
        except InputError as error:  # only its words reach the command
            record = {"error": with_flags(error.message)}
        else:
            np.save(file, part.features)
            record = {key: each for key, each in vars(part).items() if key != "features"}
        # As text, since Ray's NumPy batches would drop the trailing zeros of bytes.
        values = index, file.getvalue().hex(), json.dumps(record)
        return dict(zip(_COLUMNS, values, strict=True))


def workers_runner(request: Request, provenance: Mapping[str, Any], has_gpu: bool) -> "Runner":
    """The very encoder that the driver describes in `provenance`, or a refusal."""
    from specviz.extract.models import load_runner

    device = request.device.partition(":")[0]  # Ray shows a worker only its own GPU
    if device == "auto" and not has_gpu:
        device = "cpu"
    fast = is_in_bfloat16(provenance)
    runner = load_runner(replace(request, device=device, fast=fast), is_from_mirror(provenance))
    if fast and not runner.in_bfloat16:
        raise InputError(
            f"It cannot run in bfloat16 as the driver does, since {runner.obstacle_to_bfloat16()}. "
            "Leave out that machine, or start afresh without the fast mode ("
            + option("fast", True)
            + ")."
        )
    drivers, own = encoder_record(provenance), encoder_record(runner.encoder.provenance)
    assert drivers is not None and own is not None
    if difference := encoder_difference(drivers, own, whose="the driver's"):
        raise InputError(
            f"It loaded another encoder, whose features cannot be mixed with the rest: "
            f"{difference}. Give every machine the same weights and libraries."
        )
    if has_gpu and runner.device.type == "cpu" and not runner.device_notes:
        runner.device_notes.append("A Ray worker could not use its GPU, so it ran on the CPU.")
    return runner
