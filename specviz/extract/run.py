"""One extraction, or one shard of it, from the request to the stored feature set."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from specviz.data.images import ImageSet
from specviz.errors import InputError
from specviz.extract.parts import Workspace
from specviz.extract.request import Request

if TYPE_CHECKING:
    from specviz.extract.encoder import Runner

Counter = Callable[[int, int], None]
"""Called with the images done and the images in all. May raise `Cancelled`."""


@dataclass(frozen=True)
class Outcome:
    finished: bool  # False while other shards are still to come
    parts_missing: int


def extract(
    request: Request,
    count: Counter = lambda done, total: None,
    shard: tuple[int, int] = (0, 1),
    ray_address: str | None = None,
) -> Outcome:
    """Encode what is still missing of `request.out`, and merge it once nothing is."""
    images = request.find_images()
    runner = _load_runner(request)
    out = Path(request.out).expanduser().resolve()
    workspace = Workspace(out, images, _provenance(request, images, runner, out))
    try:
        if not workspace.is_finished():
            workspace.open()
            _fill(workspace, request, images, runner, count, shard, ray_address)
        finished = workspace.finish()
    except OSError as error:
        if workspace.is_finished():  # another shard merged, and took the folder from under this one
            return Outcome(True, 0)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"The disk is full. What was written is kept in {workspace.folder}: "
            "make room and run the same extraction again to go on."
        ) from None
    return Outcome(finished, 0 if finished else len(workspace.missing()))


def _fill(
    workspace: Workspace,
    request: Request,
    images: ImageSet,
    runner: "Runner",
    count: Counter,
    shard: tuple[int, int],
    ray_address: str | None,
) -> None:
    from specviz.extract.encode import encode_parts

    mine = {i: workspace.positions(i) for i in range(shard[0], workspace.part_count, shard[1])}
    to_do = {index: mine[index] for index in workspace.missing() if index in mine}
    total = sum(map(len, mine.values()))
    done = total - sum(map(len, to_do.values()))
    count(done, total)

    def advance(more: int) -> None:
        nonlocal done
        done += more
        count(done, total)

    if ray_address is None:
        parts = encode_parts(images, runner, to_do, request.half, request.workers, advance)
    else:
        from specviz.extract.on_ray import encode_on_ray

        parts = encode_on_ray(ray_address, request, images, to_do, advance)
    for part in parts:
        workspace.write(part)


def _load_runner(request: Request) -> "Runner":
    try:
        from specviz.extract.models import load_runner

        return load_runner(request)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Extraction needs {error.name}, which is not installed. "
            "Install specviz with its extract extra: pip install '.[extract]' in its folder."
        ) from None


def _provenance(request: Request, images: ImageSet, runner: "Runner", out: Path) -> dict[str, Any]:
    # Images kept beside the features are named relatively, so that the two can move together.
    beside = images.path.parent == out.parent
    return {
        **runner.encoder.provenance,
        "parameters": sum(each.numel() for each in runner.encoder.network.parameters()),
        "precision": "mixed float16" if runner.mixed_precision else "float32",
        "stored_as": "float16" if request.half else "float32",
        **({"pixel_range": images.pixel_range} if images.pixel_range else {}),
        "images": {
            "path": images.path.name if beside else str(images.path),
            "count": len(images),
            "digest": images.digest,
        },
    }
