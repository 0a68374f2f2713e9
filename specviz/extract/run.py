"""One extraction, or one shard of it, from the request to the stored feature set."""

import errno
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from specviz.data.images import ImageSet
from specviz.errors import InputError
from specviz.extract.destination import check_destination, is_one_set, out_path, parts_folder
from specviz.extract.fast_mode import FailsInBfloat16, LongJobHint, Remark, changed_nothing
from specviz.extract.parts import Output, Workspace
from specviz.extract.request import Request
from specviz.extract.update import Changes, Update
from specviz.progress import Progress, silent
from specviz.text import option

if TYPE_CHECKING:
    from specviz.extract.encoder import Runner

Counter = Callable[[int, int], None]
"""Called with the images done and the images in all. May raise `Cancelled`."""


@dataclass(frozen=True)
class Outcome:
    finished: bool  # False while other shards are still to come
    parts_missing: int
    sets: list[Path]
    changes: Changes | None = None  # of an update
    encoder_notes: Sequence[str] = ()  # such as what was assumed for a checkpoint


def extract_all(
    requests: Sequence[Request],
    count: Callable[[Request], Counter],
    shard: tuple[int, int] = (0, 1),
    ray_address: str | None = None,
    *,
    progress: Progress = silent,
    remark: Remark = lambda sentence: None,
) -> list[Outcome]:
    """One after the other, on the same images."""
    for request in requests:
        _check(request, shard, ray_address)
    images = requests[0].find_images(progress)
    waiting = [parts_folder(request) for request in requests[1:]]
    try:
        for folder in waiting:  # so that the sets cannot be compared before all are there
            folder.mkdir(parents=True, exist_ok=True)
        return [
            extract(each, count(each), shard, ray_address, images, progress=progress, remark=remark)
            for each in requests
        ]
    except InputError:
        for folder in waiting:
            with suppress(OSError):  # it has parts
                folder.rmdir()
        raise


def extract(
    request: Request,
    count: Counter = lambda done, total: None,
    shard: tuple[int, int] = (0, 1),
    ray_address: str | None = None,
    images: ImageSet | None = None,
    runner: "Runner | None" = None,
    *,
    progress: Progress = silent,
    remark: Remark = lambda sentence: None,
) -> Outcome:
    """Encode what is still missing of `request.out`, and merge it once nothing is.

    `progress` follows all that comes before the first image, and `count` the rest.
    """
    _check(request, shard, ray_address)
    folder = parts_folder(request)
    images = images or request.find_images(progress)
    progress("Loading the encoder", 0)
    # Ray's driver needs the model only to describe it, so it leaves the GPU to the workers.
    runner = runner or load_runner(replace(request, device="cpu") if ray_address else request)
    remark_if_not_fast(request, runner, remark)
    progress("Looking for earlier work", 0)
    outputs = _outputs(request, _provenance(request, images, runner, folder, ray_address), runner)
    notes = runner.encoder.notes
    update = Update(outputs, images, notes) if request.update else None
    if update:
        workspace = Workspace(folder, update.outputs, images, notes, update.outdated)
    else:
        workspace = Workspace(folder, outputs, images, notes)
    sets = [output.path for output in outputs]
    fill = partial(_fill, workspace, request, images, runner, count, remark, ray_address, update)
    try:
        if not update:
            workspace.check_written()
        if not workspace.is_finished():
            workspace.open(follow_images=request.update)
            every = range(workspace.part_count)
            fill(every[shard[0] :: shard[1]])
            # The last shard also answers for the images that changed after their shard had ended.
            if not workspace.missing() and workspace.outstanding(every):
                fill(every)
        if update:
            update.close()
        finished = workspace.finish()
    except FailsInBfloat16:
        workspace.discard_if_empty()
        raise
    except OSError as error:
        if workspace.is_finished():  # another shard merged, and took the folder from under this one
            return Outcome(True, 0, sets)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"The disk is full. What was written is kept in {workspace.folder}: "
            "make room and run the same extraction again to go on."
        ) from None
    if not finished:
        return Outcome(False, len(workspace.missing()), sets)
    return Outcome(True, 0, sets, update.changes() if update else None, notes)


def _check(request: Request, shard: tuple[int, int], ray_address: str | None) -> None:
    if request.update and (shard != (0, 1) or ray_address):
        raise InputError(
            "An update runs on one machine. Leave out the "
            + ("cluster (" + option("ray") if ray_address else "shards (" + option("shard"))
            + "), or extract afresh to another place ("
            + option("out")
            + ")."
        )
    if request.fast and ray_address and request.device != "cpu":
        raise InputError(
            "The fast mode is for CPUs, and Ray's workers take a GPU if there is one. Keep them "
            "to the CPU ("
            + option("device", "cpu")
            + "), or leave out the fast mode ("
            + option("fast", True)
            + ")."
        )
    check_destination(request)


def remark_if_not_fast(request: Request, runner: "Runner", remark: Remark) -> None:
    if request.fast and not runner.in_bfloat16:
        remark(changed_nothing(runner.obstacle_to_bfloat16()))


def _fill(
    workspace: Workspace,
    request: Request,
    images: ImageSet,
    runner: "Runner",
    count: Counter,
    remark: Remark,
    ray_address: str | None,
    update: Update | None,
    indices: range,
) -> None:
    from specviz.extract.part_encoder import PartEncoder

    mine = {index: workspace.positions(index) for index in indices}
    to_do = {index: mine[index] for index in workspace.outstanding(mine)}
    to_encode = update.to_encode(to_do) if update else to_do
    total = sum(map(len, mine.values()))
    done = total - sum(map(len, to_encode.values()))
    count(done, total)
    # Work that is already there would be lost, and Ray's driver does not know the workers' CPUs.
    is_fresh = done == 0 and not (update and update.outdated)
    is_free_to_choose = is_fresh and not (request.fast or request.full_precision or ray_address)
    hint = None
    if is_free_to_choose and not runner.obstacle_to_bfloat16():
        hint = LongJobHint(total, remark)

    def advance(more: int) -> None:
        nonlocal done
        done += more
        count(done, total)
        if hint:
            hint.see(done)

    if ray_address is None:
        encoder = PartEncoder(images, runner, request.half, request.workers)
        parts = encoder.encode(to_encode, advance)
    else:
        from specviz.extract.on_ray import encode_on_ray

        parts = encode_on_ray(
            ray_address, request, runner.encoder.provenance, images, to_do, advance
        )
    for part in update.completed(to_do, parts) if update else parts:
        workspace.write(part)


def load_runner(request: Request, from_mirror: bool = False) -> "Runner":
    try:
        from specviz.extract import models

        return models.load_runner(request, from_mirror)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Extraction needs {error.name}, which is not installed. "
            "Install specviz with its extract extra: pip install '.[extract]' in its folder."
        ) from None


def _outputs(request: Request, provenance: dict[str, Any], runner: "Runner") -> list[Output]:
    out, is_one = out_path(request), is_one_set(request)
    outputs = []
    start = 0
    for at, (layer, width) in enumerate(runner.encoder.layers.items() or [("", None)]):
        # All but a last layer need only a part of the network, which is not counted.
        own = (
            {k: v for k, v in provenance.items() if k != "parameters"} | {"layer": layer}
            if layer
            else provenance
        )
        path = out if is_one else out / "-".join(filter(None, (request.name, layer)))
        columns = slice(start, width and start + width)
        outputs.append(
            Output(path, columns, own if is_one else own | {"place": [request.place, at]})
        )
        start += width or 0
    return outputs


def _provenance(
    request: Request, images: ImageSet, runner: "Runner", folder: Path, ray_address: str | None
) -> dict[str, Any]:
    # Images kept beside the features are named relatively, so that the two can move together.
    beside = images.path.parent == folder.parent
    precision = runner.precision
    if ray_address and request.device != "cpu" and not request.full_precision:
        precision = "mixed float16 on a GPU, else float32"
    return {
        **runner.encoder.provenance,
        "parameters": sum(each.numel() for each in runner.encoder.network.parameters()),
        "precision": precision,
        "stored_as": "float16" if request.half else "float32",
        **({"pixel_range": images.pixel_range} if images.pixel_range else {}),
        "images": {
            "path": images.path.name if beside else str(images.path),
            "count": len(images),
            "digest": images.digest,
            **({"benchmark": images.benchmark} if images.benchmark else {}),
        },
    }
