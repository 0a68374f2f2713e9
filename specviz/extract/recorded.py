"""Encoding new images exactly as a recorded encoder did. Nothing is written to disk."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from specviz.data.encoder_record import (
    EncoderRecord,
    encoder_difference,
    encoder_record,
    encoder_title,
    is_in_bfloat16,
)
from specviz.data.featureset import FeatureSet
from specviz.data.images import ImageSet
from specviz.errors import InputError
from specviz.extract.fast_mode import IN_BFLOAT16
from specviz.extract.presets import is_from_mirror
from specviz.extract.request import ENCODER_POOLINGS, Request
from specviz.extract.run import load_runner
from specviz.extract.weights_record import describe_weights
from specviz.progress import Progress, within
from specviz.text import option

if TYPE_CHECKING:
    from specviz.extract.encoder import Runner


def encode_as_recorded(
    images: ImageSet,
    record: EncoderRecord,
    checkpoint: Path | None,
    device: str,
    workers: int | None,
    progress: Progress,
) -> FeatureSet:
    """`checkpoint` is where the record's own weights are now. Unreadable images are `skipped`."""
    progress("Loading the encoder", 0)
    runner = _runner(record, _request(record, checkpoint, device, workers))
    from specviz.extract.part_encoder import PartEncoder

    if scale := record.get("pixel_range"):
        images = replace(images, pixel_range=(scale[0], scale[1]))
    else:
        images = images.scaled(progress=within(progress, 0, 0))
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        progress("Encoding the images", done / len(images))

    (part,) = PartEncoder(images, runner, False, workers).encode({0: range(len(images))}, advance)
    kept = np.setdiff1d(np.arange(len(images)), list(part.skipped))
    if not len(kept):
        raise InputError(f"No image could be read. {images.ids[0]}: {part.skipped[0]}.")
    skipped = [{"image": str(images.ids[at]), "reason": why} for at, why in part.skipped.items()]
    rows = images.subset(kept)
    return FeatureSet(
        images.name,
        part.features,
        rows.labels,
        rows.classes,
        rows.roles,
        rows.ids,
        record | {"skipped": skipped},
        (*rows.notes, *_notes(record, runner)),
    )


def _notes(record: EncoderRecord, runner: "Runner") -> list[str]:
    notes = [note for note in runner.encoder.notes if note != IN_BFLOAT16]
    if is_in_bfloat16(record) and not runner.in_bfloat16:
        notes.append(
            "The probe was fitted on features that were computed in bfloat16. These images were "
            f"encoded in {runner.precision}, since {runner.obstacle_to_bfloat16()}. The rounding "
            "differs, so a few predictions may differ from those that the bound is about."
        )
    return notes


def _request(
    record: EncoderRecord, checkpoint: Path | None, device: str, workers: int | None
) -> Request:
    request = Request(
        "",
        record["model"],
        "",
        size=record["size"],
        pooling=record["pooling"] if record["pooling"] in ENCODER_POOLINGS else None,
        layers=[record["layer"]] if "layer" in record else (),
        device=device,
        full_precision=record.get("precision") == "float32",
        fast=is_in_bfloat16(record),
        workers=workers,
        normalise=record.get("normalise"),
        model_option=record.get("model_option"),
    )
    if "weights" not in record:
        if checkpoint is not None:
            raise InputError(
                f"The probe was fitted on {encoder_title(record)} as it is published, so it takes "
                "no checkpoint of your own (" + option("checkpoint") + ")."
            )
        return request
    path = _own_checkpoint(record, checkpoint)
    if path.is_dir():
        return replace(request, model=f"{request.model.partition(':')[0]}:{path}")
    return replace(request, weights=str(path), weights_key=record["weights"].get("key"))


def _own_checkpoint(record: EncoderRecord, given: Path | None) -> Path:
    weights = record["weights"]
    path = given or Path(record.get("weights_path", weights["file"]))
    if not path.exists():
        raise InputError(
            f"The probe was fitted on features from the checkpoint {weights['file']}, and there is "
            f"no {path}. Say where it is now (" + option("checkpoint") + ")."
        )
    if describe_weights(path)["sha256"] != weights["sha256"]:
        raise InputError(
            f"{path} is not the checkpoint that the probe was fitted on: its content has changed. "
            "Name a copy of the earlier one (" + option("checkpoint") + "), or extract the "
            "features and fit the probe again."
        )
    return path


def _runner(record: EncoderRecord, request: Request) -> "Runner":
    runner = load_runner(request, from_mirror=is_from_mirror(record))
    loaded = encoder_record(runner.encoder.provenance)
    assert loaded is not None
    if request.layers:
        loaded["layer"] = request.layers[0]
    if difference := encoder_difference(record, loaded):
        raise InputError(
            f"{encoder_title(record)} does not load here as it did for the probe's features: "
            f"{difference}. Extract the features and fit the probe again on this machine."
        )
    return runner
